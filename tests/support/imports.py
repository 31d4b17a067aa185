import json
from io import BytesIO

import pytest

from controller.api.documents import read_documents
from controller.importers import convert
from controller.importers.result import Options
from tests.support.examples import SHARED_DATA

needs_data = pytest.mark.needs_data("apimodels", "apimodels-expected.json", "capz-manifests")
CAPZ_CLUSTERS = [path for path in sorted(SHARED_DATA.glob("capz-manifests/*.yaml")) if path.stem != "aks"]


def imported(content, **options):
    """The manifests as they read back from the output, and the notices as text."""
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    result = convert(read_documents(BytesIO(content), "input"), Options(**options))
    return read_documents(BytesIO(result.as_yaml().encode()), "output"), "\n".join(map(str, result.notices))
