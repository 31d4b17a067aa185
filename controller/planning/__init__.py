"""From what was observed to all that is to be done. Pure: it calls nothing, and changes nothing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from controller import services
from controller.api.cluster import Cluster
from controller.bootstrap.credentials import Credentials
from controller.engine.ids import ResourceId
from controller.engine.model import Observed, Snapshot
from controller.engine.plan import Plan, Planner
from controller.machines.catalog import assumed
from controller.machines.observed import ObservedState
from controller.machines.state import Cause
from controller.planning import drift
from controller.planning.extension_tags import retagging
from controller.planning.machines import ClusterMachinesPlan, plan_machines


@dataclass(frozen=True)
class ClusterPlan:
    machines: ClusterMachinesPlan
    steps: Plan
    """For Azure."""
    planner: Planner
    """Decides each step again, from a fresh read, just before it is sent."""
    causes: Mapping[ResourceId, Cause | None]
    """Of the steps that make or remove machines."""
    repairs: frozenset[ResourceId]
    """The steps that undo someone else's change."""
    drift: Plan
    """The repairs that driftPolicy Report holds back."""
    elsewhere: frozenset[ResourceId]
    """What holds something of this cluster's in other resource groups."""
    to_retag: tuple[Observed, ...] = ()
    """Extensions whose tags are behind, by the inventory. They wait until all else is done."""


def compute_plan(observed: ObservedState, *, finished: bool = False) -> ClusterPlan:
    """With `finished`, each new VM is shown with all that it will have been given by the end."""
    cluster, machines, status = observed.cluster, plan_machines(observed), observed.meta.status
    if finished:
        machines = replace(machines, desired=machines.desired.finished())
    wanted = services.build(cluster, machines.desired)
    planner = Planner(cluster.owner, wanted, observed.azure, services.claims(cluster, machines.desired))
    steps, causes = planner.plan(), drift.machine_causes(machines)
    was_ready = bool(steps) and (drift.has_been_ready(observed.spec, status) or drift.is_taken_as_ready(observed))
    repairs = [step for step in steps if was_ready and drift.is_drift(step, machines, causes)]
    reporting = cluster.spec.drift_policy == "Report"
    held = tuple(step for step in repairs if reporting and not drift.is_needed_for_repair(step, machines))
    return ClusterPlan(
        machines,
        tuple(step for step in steps if step not in held),
        planner,
        causes,
        frozenset(step.id for step in repairs if drift.is_same_revision(status)),
        held,
        _elsewhere(planner, cluster.group),
        () if steps else tuple(each for each in observed.azure.tagged_children if retagging(cluster, each)),
    )


def finished_steps(cluster: Cluster, *, any_size: bool = False) -> Plan:
    """All that a new cluster would be given, in a region that has whatever it asks for.

    With `any_size`, not even what a size's name rules out is refused.
    """
    credentials = Credentials(f"<public key in Secret {cluster.name}-ssh>")
    catalog = assumed(cluster.spec.on_stack_hub)
    zones = {*catalog.zones, *(zone for group in cluster.groups for zone in group.zones or ())}
    catalog = replace(catalog, zones=tuple(sorted(zones)))
    sizes = filter(None, (catalog.size(group.vm_size) for group in cluster.groups if any_size))
    able = (replace(size, premium_disks=True, accelerated_networking=True, arm=False) for size in sizes)
    catalog = replace(catalog, sizes={size.name.lower(): size for size in able})
    observed = ObservedState(replace(cluster, built=Snapshot()), catalog, credentials)
    return tuple(step for step in compute_plan(observed, finished=True).steps if step.reason != "NotFound")


def _elsewhere(planner: Planner, group: ResourceId) -> frozenset[ResourceId]:
    marked = (
        each.id for each in planner.snapshot.resources.values() if planner.is_ours(each) or planner.is_borrowed(each)
    )
    outside = (each for each in (*planner.wanted, *marked) if each.group != group)
    return frozenset(each.parent if services.kind_of(each).found_by == "parent" else each for each in outside)
