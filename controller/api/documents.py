"""Reads the YAML or JSON files that users hand to the commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, BinaryIO

import yaml

from controller.api.problems import Fault, InvalidInputError

__all__ = ["read_documents"]

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 40
MAX_VALUES = 200_000
"""Counted with every alias expanded."""


class _Loader(yaml.CSafeLoader):
    """Reads as kubectl does: a date stays text, and a key may not be given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_documents(stream: BinaryIO, name: str) -> list[dict[str, Any]]:
    """Every object in the file, with the items of a `List` in its place."""
    content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InvalidInputError([Fault(name, f"is larger than the limit of {MAX_BYTES // 1024} KiB")])
    try:
        _check_size(content)
        return [item for document in yaml.load_all(content, _Loader) for item in _objects(document)]
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        syntax = isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError)
        hint = "is not valid YAML: {}; look for tabs, no-break spaces, or stray text such as a code fence"
        message = hint.format(error.problem) if syntax else str(error.problem)
        raise InvalidInputError([Fault(f"{name}{line}", message)]) from None
    except yaml.reader.ReaderError as error:
        raise InvalidInputError([Fault(name, f"is not UTF-8 text: {error.reason} at byte {error.position}")]) from None


def _check_size(content: bytes) -> None:
    """Works on parser events, so that nothing is built from a file that is past a limit."""
    total = 0
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_nodes) > MAX_DEPTH or total > MAX_VALUES:
            limits = f"is past the limits of {MAX_DEPTH} levels and {MAX_VALUES:,} values, with aliases expanded"
            raise yaml.MarkedYAMLError(problem=limits, problem_mark=event.start_mark)  # type: ignore[arg-type]


def _objects(document: Any) -> Iterator[dict[str, Any]]:
    if isinstance(document, dict) and isinstance(document.get("items"), list):
        for item in document["items"]:
            yield from _objects(item)
    elif isinstance(document, dict):
        yield document
    elif document is not None:
        raise yaml.MarkedYAMLError(problem="holds something that is not a Kubernetes object with apiVersion and kind")
