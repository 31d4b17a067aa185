"""Server-side apply, with force. A list is one value, where a real server merges some by key."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from controller.sandbox.arm.wire import Json, dig

Path = tuple[str, ...]
Owners = dict[str, set[Path]]
"""The fields that each manager has applied."""


def applied(old: Json | None, body: Json, manager: str, owners: Owners) -> Json:
    """A field that its last manager leaves out goes."""
    new, stated = deepcopy(old or {}), dict(_leaves(body, ()))
    lose_changed(old or {}, body, owners)
    dropped, owners[manager] = owners.get(manager, set()) - stated.keys(), set(stated)
    for path in dropped.difference(*owners.values()):
        (dig(new, *path[:-1]) or {}).pop(path[-1], None)
    for path, value in stated.items():
        holder = new
        for key in path[:-1]:
            holder = holder.setdefault(key, {})
        holder[path[-1]] = holder.get(path[-1], value) if value == {} else value
    return new


def lose_changed(old: Json, new: Json, owners: Owners) -> None:
    changed = {path for path, value in _leaves(new, ()) if value != {} and dig(old, *path) != value}
    for fields in owners.values():
        fields -= changed


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict) and (value or not path):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    else:
        yield path, value
