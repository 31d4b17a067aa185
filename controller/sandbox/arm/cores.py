"""Core quota. A machine counts against its region's limit and its family's, or else against the one for spot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from controller.sandbox.arm.faults import Quota
from controller.sandbox.arm.sizes import SIZES, Size
from controller.sandbox.arm.store import Stored
from controller.sandbox.arm.wire import Json, dig, require, subscription_of

if TYPE_CHECKING:
    from controller.sandbox.arm.cloud import Cloud

_REGIONAL, _SPOT = "cores", "lowPriorityCores"
_AMPLE = 100_000


def check(cloud: Cloud, new: Stored, size: Size, machines: int) -> None:
    """`machines` are those that the write adds. A VM that is resized gives back what it had."""
    if machines <= 0 or not (quota := cloud.faults.trigger(Quota, "PUT", new.id)):
        return
    used, old = _used(cloud, new.id, new.body["location"]), cloud.store.get(new.id)
    profile = new.properties.get("virtualMachineProfile") or new.properties
    added = _counted(size, machines, profile) - (_held_by(old) if old else Counter())
    for name, cores in added.items():
        what = {_REGIONAL: "Total Regional", _SPOT: "LowPriority"}.get(name, name)
        message = (
            f"Operation could not be completed as it results in exceeding approved {what} Cores quota. "
            f"Current Limit: {_limit(quota, name)}, Current Usage: {used[name]}, Additional Required: {cores}."
        )
        require(used[name] + cores <= _limit(quota, name), "OperationNotAllowed", message, 409)


def usages(cloud: Cloud, path: str) -> Iterator[Json]:
    quota, used = cloud.faults.trigger(Quota, "GET", path) or Quota(), _used(cloud, path, path.split("/")[-2])
    for name in (_REGIONAL, _SPOT, *dict.fromkeys(size.family for size in SIZES.values())):
        yield {
            "name": {"value": name, "localizedValue": name},
            "currentValue": used[name],
            "limit": _limit(quota, name),
            "unit": "Count",
        }


def _limit(quota: Quota, name: str) -> int:
    by_family = {family.lower(): limit for family, limit in quota.families.items()}
    own = {_REGIONAL: None, _SPOT: quota.spot_cores}.get(name, by_family.get(name.lower(), quota.other_families))
    return next(limit for limit in (own, quota.cores, _AMPLE) if limit is not None)


def _used(cloud: Cloud, path: str, region: str) -> Counter[str]:
    here = (each for each in cloud.store.under(subscription_of(path)) if each.body.get("location") == region.lower())
    return sum(map(_held_by, here), Counter[str]())


def _held_by(stored: Stored) -> Counter[str]:
    """A scale set's cores are its instances', which keep their size when the model's changes."""
    if not (name := dig(stored.body, "properties", "hardwareProfile", "vmSize")):
        return Counter()
    return _counted(SIZES[name.lower()], 1, dig(stored.hidden, "model", "profile") or stored.properties)


def _counted(size: Size, machines: int, profile: Json) -> Counter[str]:
    limits = [_SPOT] if profile.get("priority") == "Spot" else [size.family, _REGIONAL]
    return Counter(dict.fromkeys(limits, size.cores * machines))
