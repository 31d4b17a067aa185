"""One list of each type in a subscription, shared by an identity's clusters there."""

from __future__ import annotations

import asyncio
import logging
import math
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field

from pydantic_core import from_json, to_json

from controller.clients import replies, tags
from controller.clients.arm import Subscription
from controller.clients.reads import Reads
from controller.clients.replies import expecting
from controller.clients.together import all_of
from controller.engine.errors import THROTTLED, ArmError
from controller.engine.ids import ResourceId
from controller.engine.model import Body, Kind, Observed
from controller.engine.plan import GROUP_TYPE
from controller.engine.tracker import Clock

FEWEST_CLUSTERS = 4
_LEAST_PATIENCE = 60
_INVENTORY, _GROUPS = "resources", "resourcegroups"
Packed = dict[str, tuple[bytes, ...]]
"""Bodies by their resource group, compressed: as objects they would take thirty times the memory."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listing(Reads):
    """What it lacks is read directly."""

    source: Subscription
    since: float
    """When its reads began."""
    expires: float
    lists: Mapping[str, Packed]
    """By path in the subscription. Only those that were read to their end."""

    async def get(self, kind: Kind, resource_id: ResourceId) -> Observed | None:
        if kind.type == GROUP_TYPE and (found := self._in(_GROUPS, resource_id)):
            return tags.received(Observed(kind, resource_id, found[0]))
        return await self.source.get(kind, resource_id)

    async def bodies_in(self, kind: Kind, parent: ResourceId) -> list[Body]:
        found = self._in(_path_of(kind), parent.group)
        return await self.source.bodies_in(kind, parent) if found is None else found

    async def inventory(self, group: ResourceId) -> list[Body]:
        found = self._in(_INVENTORY, group)
        return await self.source.inventory(group) if found is None else found

    def _in(self, path: str, group: ResourceId) -> list[Body] | None:
        key = _key_of(str(group))
        if path not in self.lists or key not in self.lists.get(_GROUPS, ()):
            return None
        return [body for part in self.lists[path].get(key, ()) for body in from_json(zlib.decompress(part))]


class NotListedYetError(Exception):
    """A reconcile that waited for the lists would keep its cluster's next edit waiting too."""


@dataclass(eq=False)
class Lister:
    """For the clusters that have one identity and one subscription."""

    clock: Clock
    lifetime: float
    spawn: Callable[[Lister, Subscription, Iterable[Kind]], None]
    """Has `refresh` run in the background, and then ends `is_listing`."""
    clusters: int = 0
    is_listing: bool = False
    latest: Listing | None = None
    _too_long: dict[str, int] = field(default_factory=dict)
    """By path: for how many clusters it was."""

    def listing(self, subscription: Subscription, kinds: Iterable[Kind], since: float) -> Listing | None:
        """None where it is older than what the cluster last read, or where so few clusters gain nothing by it."""
        if self.clusters < FEWEST_CLUSTERS:
            self.latest = None
            return None
        if (latest := self.latest) and latest.source is subscription and self.clock() < latest.expires:
            return latest if latest.since >= since and latest.lists else None
        if not self.is_listing:
            self.is_listing, self.latest = True, None
            self.spawn(self, subscription, kinds)
        raise NotListedYetError

    async def refresh(self, subscription: Subscription, kinds: Iterable[Kind], turns: asyncio.Semaphore) -> None:
        """Whatever goes wrong, it ends in time with a listing, if only an empty one."""
        started, lists = self.clock(), dict[str, Packed]()
        try:
            async with asyncio.timeout(max(self.lifetime / 2, _LEAST_PATIENCE)), turns:
                started = self.clock()
                lists = await self._read_all(subscription, kinds)
        except Exception as error:
            log.warning("the subscription %s was not listed: %r", subscription.id, error)
        # The next begins early enough to end within the resync. However slow, this one serves as long as it took.
        now = self.clock()
        took = now - started
        expires = max(started + self.lifetime - took, now + max(self.lifetime / 2, took))
        self.latest = Listing(subscription, started, expires, lists)

    async def _read_all(self, subscription: Subscription, kinds: Iterable[Kind]) -> dict[str, Packed]:
        if not (groups := await self._read_patiently(subscription, _GROUPS)):
            return {}
        paths = [
            _INVENTORY,
            *(_path_of(kind) for kind in kinds if kind.found_by == "group" and kind.type != GROUP_TYPE),
        ]
        found = await all_of(self._read_patiently(subscription, path) for path in paths)
        return {_GROUPS: groups} | {path: each for path, each in zip(paths, found, strict=True) if each is not None}

    async def _read_patiently(self, subscription: Subscription, path: str) -> Packed | None:
        """Throttling is waited out, as each cluster's own reads would only add to it."""
        while True:
            try:
                return await self._read(subscription, path)
            except ArmError as error:
                if error.retry_policy is not THROTTLED:
                    log.info("%s is read for each cluster, as it cannot be for the subscription: %s", path, error)
                    return None
                await asyncio.sleep(max(error.delay(1), 1))

    async def _read(self, subscription: Subscription, path: str) -> Packed | None:
        """Given up once it has cost half of what each cluster's own list would, until there are twice the clusters."""
        if self.clusters < 2 * self._too_long.get(path, -math.inf):
            return None
        packed, pages = Packed(), 0
        async with aclosing(subscription.read_pages(f"/subscriptions/{subscription.id}/{path}")) as listed:
            async for page in listed:
                if (pages := pages + 1) > self.clusters // 2:
                    self._too_long[path] = self.clusters
                    return None
                for group, bodies in _by_group(page).items():
                    packed[group] = (*packed.get(group, ()), zlib.compress(to_json(bodies), 1))
        return packed


def _path_of(kind: Kind) -> str:
    return f"providers/{kind.type}"


def _key_of(resource_id: str) -> str:
    """Its group's id, as one string for all lists."""
    return sys.intern(str(ResourceId(resource_id).group).lower())


def _by_group(page: list[Body]) -> dict[str, list[Body]]:
    found = defaultdict[str, list[Body]](list)
    with expecting("a list of resources"):
        for body in page:
            found[_key_of(replies.ListedResource.checked(body)["id"])].append(body)
    return found
