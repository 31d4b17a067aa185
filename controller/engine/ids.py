"""ARM resource ids. Azure changes their letter case at will, so they compare without it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

_ID = re.compile(r"(?!.*/\.\.?(/|$))/subscriptions/[^/]+/resourcegroups/[^/]+(/[^/]+/[^/]+)*", re.IGNORECASE)
_GROUP_SEGMENTS = 5


class ResourceId:
    """A resource group, or anything in one."""

    __slots__ = ("_key", "_text")

    def __init__(self, text: str) -> None:
        self._text = text
        self._key = text.lower()

    @classmethod
    def parse(cls, text: str) -> ResourceId | None:
        return cls(text) if _ID.fullmatch(text) else None

    @classmethod
    def of_group(cls, subscription: str, name: str) -> ResourceId:
        return cls(f"/subscriptions/{subscription}/resourceGroups/{name}")

    def resource(self, arm_type: str, name: str) -> ResourceId:
        return ResourceId(f"{self}/providers/{arm_type}/{name}")

    def child(self, collection: str, name: str) -> ResourceId:
        return ResourceId(f"{self}/{collection}/{name}")

    def reference(self) -> dict[str, str]:
        """The form in which one ARM body points at another resource."""
        return {"id": self._text}

    @property
    def name(self) -> str:
        return self._text.rpartition("/")[2]

    @property
    def names(self) -> list[str]:
        """The group's name and each name below it: the positional arguments of an SDK operation."""
        segments = self._text.split("/")
        return [segments[4], *segments[8::2]]

    @property
    def type(self) -> str:
        segments = self._text.split("/")[_GROUP_SEGMENTS:]
        parts = ["Microsoft.Resources", "resourceGroups"]
        for label, value in zip(segments[::2], segments[1::2], strict=True):
            parts = [value] if label.lower() == "providers" else [*parts, label]
        return "/".join(parts)

    @property
    def label(self) -> str:
        """A short form for messages: `loadBalancers/demo-public-lb`."""
        segments = self._text.split("/")
        return "/".join(segments[_GROUP_SEGMENTS + 2 :] or segments[-2:])

    @property
    def parent(self) -> ResourceId:
        """What contains it. A group is its own."""
        return next(islice(self.lineage(), 1, None), self)

    @property
    def group(self) -> ResourceId:
        return ResourceId("/".join(self._text.split("/")[:_GROUP_SEGMENTS]))

    @property
    def top(self) -> ResourceId:
        """The resource directly in the group that is, or contains, this one."""
        return ResourceId("/".join(self._text.split("/")[: _GROUP_SEGMENTS + 4]))

    def is_a(self, arm_type: str) -> bool:
        return self.type.lower() == arm_type.lower()

    def lineage(self) -> Iterator[ResourceId]:
        """This id, then each one that contains it, up to the group."""
        segments = self._text.split("/")
        for end in range(len(segments), _GROUP_SEGMENTS - 1, -2):
            if segments[end - 2].lower() != "providers":
                yield ResourceId("/".join(segments[:end]))

    def contains(self, other: ResourceId) -> bool:
        return other._key.startswith(self._key + "/")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ResourceId) and self._key == other._key

    def __lt__(self, other: ResourceId) -> bool:
        return self._key < other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"ResourceId({self._text!r})"
