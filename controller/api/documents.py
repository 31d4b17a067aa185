"""Reads users' YAML or JSON as kubectl does, for the commands and for add-ons."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, NoReturn

import yaml

from controller.api import go_yaml
from controller.api.problems import Fault, InvalidInputError
from controller.engine.words import clipped

__all__ = ["read_documents"]

MAX_BYTES = 1024 * 1024
MAX_DEPTH, MAX_VALUES, MAX_CHARACTERS = 100, 200_000, 4 * MAX_BYTES
"""Counted with every alias expanded."""
MAX_DOCUMENTS = 5000
_PAST_LIMITS = (
    f"is past the limits of {MAX_DEPTH} levels, {MAX_VALUES:,} values and {MAX_CHARACTERS >> 20} MiB of text, "
    "with aliases expanded"
)
_SEPARATOR = re.compile(r"^---(.*\n)", re.MULTILINE)
_HINTS = {
    r"\{\{": "it is a template; render it first, as with helm template",
    r"^\s*```": "remove the code fence",
    r"^(<{7}|={7}|>{7})": "resolve the merge conflict",
    r"^ *\t": "indent with spaces, not tabs",
    r"[\xa0\u2000-\u200b\u202f\u3000]": "it has a no-break or other special space; use plain ones",
    r"[\u2018\u2019\u201c\u201d]": "it has typographic quotes; use straight ones",
    r"\ufeff": "it has a byte-order mark, as from joining two files; put a line of --- before it",
    r"^\s*/[/*]": "a comment starts with #, and JSON has none",
    r"^---\r\Z": "kubectl sees no --- in lines that end with CR alone; save it with LF or CRLF",
}

Warn = Callable[[Fault], None]


def read_documents(stream: BinaryIO, name: str) -> list[dict[str, Any]]:
    """Every object in the file, with the items of a `List` in its place."""
    return read_objects(stream, name, lambda _: None)


def read_objects(stream: BinaryIO, name: str, warn: Warn, lenient: bool = False) -> list[dict[str, Any]]:
    """The same, for a caller that shows warnings."""
    content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InvalidInputError([Fault(name, f"is larger than the limit of {MAX_BYTES // 1024} KiB")])
    return [item for value in read_values(content, name, warn, lenient) for item in _objects(value, name)]


def read_values(content: bytes, name: str, warn: Warn = lambda _: None, lenient: bool = False) -> list[Any]:
    """One for each document.

    `lenient` is for text inside a resource, which never meets kubectl: of a key that is given twice the last holds, as
    in kubectl, and documents may be parted in any way that YAML has.
    """
    try:
        text = yaml.reader.Reader(content).prefix(len(content)).rstrip("\0").lstrip("\ufeff")
    except yaml.reader.ReaderError as error:
        if error.encoding == "unicode" and error.character:
            why = f"has the control character {error.character:#04x} at position {error.position}; remove it"
        else:
            why = f"is not UTF-8, or UTF-16 with a byte-order mark (at byte {error.position}); save it as UTF-8"
        raise InvalidInputError([Fault(name, why)]) from None
    reader = _Reader(name, warn, lenient)
    return reader.json_values(text) or list(reader.yaml_values(text))


@dataclass
class _Reader:
    name: str
    warn: Warn
    lenient: bool
    first_line: int = 1
    """Of the document in hand."""
    values: int = 0
    characters: int = 0

    def json_values(self, text: str) -> list[Any]:
        """Empty if it is not JSON. YAML has neither its surrogate pairs, nor objects in a row."""
        decoder = json.JSONDecoder(
            object_pairs_hook=self._json_object, parse_float=_json_number, parse_constant=_json_number
        )
        found, position, start = [], 0, re.compile(r"[ \t\r\n]*(?=\{)")
        try:
            while more := start.match(text, position):
                value, position = decoder.raw_decode(text, more.end())
                found.append(value)
            if text[position:].strip():
                return []
            for value in found:
                self._count_json(value, 1)
        except RecursionError:
            self._refuse(self.name, _PAST_LIMITS)
        except UnicodeEncodeError:
            self._refuse(self.name, r"has half of a \u surrogate pair")
        except ValueError:
            return []
        return found

    def _json_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        for key in (key for key, value in pairs if found[key] is not value and found[key] != value):
            self._repeated(key)
        return found

    def _count_json(self, value: Any, depth: int) -> None:
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            self._refuse(self.name, _PAST_LIMITS)
        if isinstance(value, str):
            value.encode()
        for each in (*value, *value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ():
            self._count_json(each, depth + 1)

    def yaml_values(self, text: str) -> Iterator[Any]:
        # kubectl splits the text before it parses, so each document may have a byte-order mark of its own.
        text = text if text.endswith("\n") else f"{text}\n"
        if self.lenient:
            yield from self._yaml_values(re.sub("(?m)^\ufeff", "", text))
            return
        parts = _SEPARATOR.split(text, MAX_DOCUMENTS)
        if len(parts) > 2 * MAX_DOCUMENTS:
            self._refuse(self.name, f"is past the limit of {MAX_DOCUMENTS:,} documents")
        for document, after_separator in zip(parts[::2], [*parts[1::2], ""], strict=True):
            yield from self._yaml_values(document)
            self.first_line += document.count("\n")
            if after_separator.strip()[:1] not in ("", "#"):
                self._refuse(f"{self.name}:{self.first_line}", "only a comment may follow --- on its line")
            self.first_line += 1

    def _yaml_values(self, document: str) -> Iterator[Any]:
        try:
            self._count_yaml(document)
            loader = go_yaml.Loader(document, self._repeated, self._overridden)
            while self.lenient and loader.check_data():  # type: ignore[no-untyped-call]
                yield loader.get_data()
            if not self.lenient:
                yield loader.get_single_data()
        except yaml.MarkedYAMLError as error:
            marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
            # The parser may stumble only a line or two after the one at fault.
            lines, suspects = re.split(r"(?<=\r)(?!\n)|\n", document), [*marks, marks[0] - 1, marks[0] - 2]
            hints = ((n, hint) for n in suspects if 0 <= n < len(lines) for hint in _hints(lines[n]))
            line, hint = next(hints, (marks[0], ""))
            is_too_much = error.problem in (_PAST_LIMITS, "exceeded maximum nesting depth")
            is_ours = type(error) is yaml.MarkedYAMLError
            what = clipped(", ".join(filter(None, (error.context, error.problem))), 200)
            message = f"is not valid YAML: {hint or what}" if hint or not is_ours else what
            self._refuse(f"{self.name}:{self.first_line + line}", _PAST_LIMITS if is_too_much else message)

    def _count_yaml(self, document: str) -> None:
        """Works on parser events, so that nothing is built from a file that is past a limit."""
        sizes: dict[str | None, tuple[int, int, int]] = {}
        opened: list[tuple[str | None, int, int]] = []
        heights = [0]
        for event in yaml.parse(document, yaml.CBaseLoader):
            height = 0
            if (tag := getattr(event, "tag", None)) and tag not in go_yaml.KNOWN_TAGS:
                message = f"Kubernetes knows no tag {tag[:40]}; put a value that starts with ! in quotes"
                raise go_yaml.problem(message, event)
            if isinstance(event, yaml.ScalarEvent):
                if event.implicit[0] and re.fullmatch("0[0-7]{2,9}", event.value) and not self.lenient:
                    why = f"{event.value} is read as the octal number {int(event.value, 8)}"
                    self.warn(Fault(self._place(event), f"{why}; if that is not meant, drop the 0 or add quotes"))
                sizes[event.anchor] = (1, len(event.value), 0)
                self.values, self.characters = self.values + 1, self.characters + len(event.value)
            elif isinstance(event, yaml.AliasEvent):
                values, characters, height = sizes.get(event.anchor, (1, 0, 0))
                self.values, self.characters = self.values + values, self.characters + characters
            elif isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, self.values, self.characters))
                heights.append(0)
                # An alias inside its own anchor never ends.
                sizes[event.anchor], self.values = (MAX_VALUES, 0, 0), self.values + 1
            elif isinstance(event, yaml.CollectionEndEvent):
                (anchor, values, characters), height = opened.pop(), heights.pop() + 1
                sizes[anchor] = (self.values - values, self.characters - characters, height)
            heights[-1] = max(heights[-1], height)
            if len(opened) + height > MAX_DEPTH or self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
                raise go_yaml.problem(_PAST_LIMITS, event)

    def _repeated(self, key: str, node: yaml.Node | None = None) -> None:
        if not self.lenient:
            cure = "put a line of --- between two objects" if node and not node.start_mark.column else "keep one"
            self._refuse(self._place(node), f"{clipped(key, 60)} is given twice, with different values; {cure}")

    def _overridden(self, key: str, node: yaml.Node) -> None:
        why = "kubectl lets the << after it win, and kustomize does not; put << first"
        self.warn(Fault(self._place(node), f"{clipped(key, 60)} is ignored: {why}"))

    def _place(self, node: Any) -> str:
        return f"{self.name}:{self.first_line + node.start_mark.line}" if node else self.name

    def _refuse(self, place: str, message: str) -> NoReturn:
        raise InvalidInputError([Fault(place, message)]) from None


def _json_number(text: str) -> int | float:
    if isinstance(number := go_yaml.plain_value(text), str):
        raise ValueError(text)
    return go_yaml.as_json_number(float(number))


def _hints(line: str) -> Iterator[str]:
    return (hint for pattern, hint in _HINTS.items() if re.search(pattern, line))


def _objects(document: Any, name: str) -> Iterator[dict[str, Any]]:
    if isinstance(document, dict) and isinstance(document.get("items"), list):
        for item in document["items"]:
            yield from _objects(item, name)
    elif isinstance(document, dict):
        yield document
    elif document is not None:
        cure = "put its objects in a kind: List, or between lines of ---" if isinstance(document, list) else ""
        message = "holds something that is not a Kubernetes object with apiVersion and kind"
        raise InvalidInputError([Fault(name, "; ".join(filter(None, (message, cure))))])
