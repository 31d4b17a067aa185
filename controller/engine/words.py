"""Changes and lists of resources as short text, for status and Events."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from controller.engine.ids import ResourceId
from controller.engine.merge import Change

_MOST_NAMED = 5
_LONGEST_VALUE = 120


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def join_truncated(items: Sequence[str], separator: str = ", ") -> str:
    rest = len(items) - _MOST_NAMED
    return separator.join(items[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def listed(ids: Iterable[ResourceId]) -> str:
    return join_truncated([resource_id.label for resource_id in sorted(ids)])


def describe(changes: Iterable[Change]) -> str:
    return join_truncated([f"{change.path}: {shown(change.old)} -> {shown(change.new)}" for change in changes], "; ")


def shown(value: Any) -> str:
    if value is None:
        return "(none)"
    if isinstance(value, dict):
        value = value.get("properties") or value.get("id") or value
    if isinstance(value, str) and (resource_id := ResourceId.parse(value)):
        return resource_id.label
    return clipped(json.dumps(value, default=str), _LONGEST_VALUE)
