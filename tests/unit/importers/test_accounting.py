"""Each field of an input is carried over, or named in a notice."""

import re
from copy import deepcopy
from io import BytesIO

import pytest

from controller.api.documents import read_documents
from controller.api.problems import InvalidInputError
from controller.importers import Options, convert
from tests.support.examples import SHARED_DATA
from tests.support.imports import needs_data

IDENTIFYING = re.compile(
    r"(ref|configref)\.(apiversion|apigroup|kind|name|namespace)$|clustername$|^\w+/[^.]*\.(apiversion|kind)$"
)
"""These say which object is meant, and nothing of the cluster."""


def leaves(value, path):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(key, int):
            here = f"{path}[{item['name'] if path.endswith('Args') else key}]"
        else:
            here = f"{path}[{key}]" if key.startswith("--") or path.endswith("Args") else f"{path}.{key}".lstrip(".")
        if isinstance(item, dict | list):
            yield from leaves(item, here)
        elif item not in (None, ""):
            yield here.replace("[--", "[").lower(), value, key


def outcome(documents):
    try:
        result = convert(deepcopy(documents), Options())
    except InvalidInputError as error:
        return None, error.faults
    return result.manifests, result.notices


def is_named(path, notices):
    """A notice on what holds a field counts only if it says that the whole is left out."""
    for notice in notices:
        named = notice.path.replace("[--", "[").lower()
        if path == named or (path.startswith((f"{named}.", f"{named}[")) and "not carried over" in notice.message):
            return True
    return False


def other(value):
    if isinstance(value, str):
        return (
            re.sub(r"[0-9]+(?=[^0-9]*$)", lambda found: str(int(found[0]) + 1), value)
            if re.search("[0-9]", value)
            else f"{value}x"
        )
    return not value if isinstance(value, bool) else value + 2


@needs_data
@pytest.mark.parametrize("pattern", ["apimodels/*.json", "capz-manifests/*.yaml", "capz-built/objects.yaml"])
def test_a_field_that_no_notice_names_changes_the_result_when_it_is_changed(pattern, full):
    tried, left_over = set(), []
    for file in sorted(SHARED_DATA.glob(pattern)):
        documents = read_documents(BytesIO(file.read_bytes()), file.name)
        before = manifests, notices = outcome(documents)
        for document in documents if manifests else ():
            root = f"{document['kind']}/{document['metadata']['name']}" if "kind" in document else ""
            for path, holder, key in leaves(document, root):
                value = holder[key]
                case = (re.sub(r"\[\d+\]|/[^.]*", "", path), value if full else None)
                if is_named(path, notices) or IDENTIFYING.search(path) or case in tried:
                    continue
                tried.add(case)
                holder[key] = other(value)
                left_over += [f"{file.stem}: {path} = {value}"] if outcome(documents) == before else []
                holder[key] = value
    assert len(tried) > 20
    assert not left_over, "\n".join(left_over)
