"""Splits an update into writes of single entries and of tags.

Writing a resource whole takes rights on all that it links to, such as a company's DDoS plan or its other peerings.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from controller.engine.graph import ids_in
from controller.engine.ids import ResourceId
from controller.engine.merge import Change
from controller.engine.model import Body, Kind, Observed, objects_in
from controller.engine.ownership import owner_of
from controller.engine.plan import Action, Step

TAGS_RIGHT = "Microsoft.Resources/tags/write"


@dataclass(frozen=True)
class EntryWrite:
    kind: Kind
    id: ResourceId
    body: Body | None
    """None deletes it."""
    exists: bool
    changes: tuple[Change, ...]

    @property
    def right(self) -> str:
        return f"{self.kind.type}/{'write' if self.body else 'delete'}"


@dataclass(frozen=True)
class TagsWrite:
    operation: Literal["Merge", "Delete"]
    tags: dict[str, str]
    changes: tuple[Change, ...]
    right: str = TAGS_RIGHT


Piece = EntryWrite | TagsWrite


def in_pieces(step: Step, observed: Observed, owner: str) -> list[Piece]:
    """In the order in which they must go. Empty where the resource is to be written whole."""
    kind, group = step.kind, step.id.group
    if step.action is not Action.UPDATE or not (kind.entry_operations and step.body) or observed.failed:
        return []
    if owner_of(observed) == owner and all(map(group.contains, ids_in(observed.writable))):
        return []
    if any(change.shape.partition(".")[0] not in ("tags", *kind.entry_operations) for change in step.changes):
        return []
    entries = sorted(_entries(step, step.body, observed), key=lambda each: each.body is not None)
    tags = tags_writes(observed.body.get("tags") or {}, step.body.get("tags") or {}, step.changes)
    # The record claims an entry before it is there, and until it has gone.
    first, last = ([each for each in tags if each.operation == operation] for operation in ("Merge", "Delete"))
    return [*first, *entries, *last]


def tags_writes(before: dict[str, str], after: dict[str, str], changes: Iterable[Change]) -> list[TagsWrite]:
    of_tags = [change for change in changes if change.shape == "tags"]
    new = {name: value for name, value in after.items() if before.get(name) != value}
    old = {name: value for name, value in before.items() if name.lower() not in map(str.lower, after)}
    first = [TagsWrite("Merge", new, tuple(each for each in of_tags if each.new is not None))] if new else []
    last = [TagsWrite("Delete", old, tuple(each for each in of_tags if each.new is None))] if old else []
    return [*first, *last]


def _entries(step: Step, body: Body, observed: Observed) -> Iterator[EntryWrite]:
    for collection, operations in step.kind.entry_operations.items():
        kind = Kind(f"{step.kind.type}/{collection}", operations)
        before, after = (
            {entry["name"].lower(): entry for entry in objects_in(properties.get(collection))}
            for properties in (observed.properties, body["properties"])
        )
        for key, entry in (before | after).items():
            changes = tuple(
                each for each in step.changes if each.path.lower().startswith(f"{collection}[{key}]".lower())
            )
            if changes:
                yield EntryWrite(kind, step.id.child(collection, entry["name"]), after.get(key), key in before, changes)
