"""What was recorded of each release, in a folder named for its commit."""

import json
from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/interface.json"))


def read(release, name):
    return json.loads((HERE / release / f"{name}.json").read_text())


def write(release, name, value, depth=2):
    (HERE / release).mkdir(exist_ok=True)
    (HERE / release / f"{name}.json").write_text(_lines(value, depth) + "\n")


def _lines(value, depth):
    """JSON with one line for each entry down to this depth, so that it is short and can still be compared."""
    if depth and value and isinstance(value, dict):
        return "{\n" + ",\n".join(f"{json.dumps(k)}:{_lines(v, depth - 1)}" for k, v in value.items()) + "\n}"
    if depth and value and isinstance(value, list):
        return "[\n" + ",\n".join(_lines(item, 0) for item in value) + "\n]"
    return json.dumps(value, separators=(",", ":"))
