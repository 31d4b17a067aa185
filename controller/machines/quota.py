"""Whether the subscription has the cores that a plan would add. What does not fit is held back alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from controller.api import names
from controller.engine.model import Body, Observed, Snapshot, dig
from controller.engine.plan import Action, Plan, Step
from controller.machines.catalog import Catalog

_REGIONAL, _SPOT = "cores", "lowPriorityCores"


@dataclass(frozen=True)
class Quota:
    used: Counter[str]
    limits: Mapping[str, int]

    @classmethod
    def from_usages(cls, usages: Iterable[Body]) -> Quota:
        by_name = {each["name"]["value"].lower(): each for each in usages}
        return cls(
            Counter({n: each["currentValue"] for n, each in by_name.items()}),
            {n: each["limit"] for n, each in by_name.items()},
        )


def cores_in(resource: Observed, catalog: Catalog) -> Counter[str]:
    """By each limit that they count against."""
    if resource.kind.type not in (names.VIRTUAL_MACHINES, names.SCALE_SETS):
        return Counter()
    profile, sku = (
        resource.properties.get("virtualMachineProfile") or resource.properties,
        resource.body.get("sku") or {},
    )
    size = catalog.size(sku.get("name") or dig(profile, "hardwareProfile", "vmSize") or "")
    limits = [_SPOT] if profile.get("priority") == "Spot" else [size.family, _REGIONAL] if size else []
    return Counter(dict.fromkeys(limits, size.cores * (sku.get("capacity", 1) or 0) if size else 0))


def added_by(step: Step, snapshot: Snapshot, catalog: Catalog) -> Counter[str]:
    if step.blocked_by or not step.body:
        return Counter()
    if step.action is Action.CREATE:
        return cores_in(Observed(step.kind, step.id, step.body), catalog)
    changes = step.changes if step.id.is_a(names.SCALE_SETS) else ()
    if not (growth := next((change.new - change.old for change in changes if change.shape == "sku.capacity"), 0)):
        return Counter()
    before = snapshot.resources[step.id].body
    return cores_in(
        Observed(step.kind, step.id, {**before, "sku": {**before["sku"], **step.body["sku"], "capacity": growth}}),
        catalog,
    )


def within(quota: Quota, plan: Plan, snapshot: Snapshot, catalog: Catalog) -> Plan:
    """In the plan's order, which has the control plane first."""
    used, steps = Counter(quota.used), []
    for step in plan:
        need = added_by(step, snapshot, catalog)
        over = [
            name for name, cores in need.items() if used[name.lower()] + cores > quota.limits.get(name.lower(), 2**31)
        ]
        if not over:
            used.update({name.lower(): cores for name, cores in need.items()})
            steps.append(step)
            continue
        name = over[0]
        what = {_REGIONAL: "regional", _SPOT: "spot"}.get(name, name)
        detail = (
            f"needs {need[name]} more {what} cores, "
            f"and {used[name.lower()]} of the limit of {quota.limits[name.lower()]} are in use"
        )
        steps.append(
            Step(
                Action.CONFLICT,
                step.kind,
                step.id,
                reason="QuotaExceeded",
                detail=f"{detail}; raise the quota, or ask for less",
            )
        )
    return tuple(steps)
