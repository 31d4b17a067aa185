"""What the operator would change in Azure by the end: its own pure steps, played out on a copy of what is there."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from controller import services
from controller.api.cluster import Cluster
from controller.api.problems import Fault, InvalidInputError
from controller.clients.arm import Subscription
from controller.engine.ids import ResourceId
from controller.engine.model import Snapshot
from controller.engine.plan import Action, Plan, Planner
from controller.forecast.changes import Changes, Forecast
from controller.forecast.world import World
from controller.machines import quota
from controller.machines.catalog import Catalog
from controller.machines.observed import ObservedState
from controller.machines.plan import Delete
from controller.observe import observe_for_deletion
from controller.planning import compute_plan
from controller.planning.drift import is_routine

_MOST_PASSES = 2000


async def of_deleting(subscription: Subscription, cluster: Cluster, elsewhere: set[ResourceId], now: float) -> Forecast:
    spec, owner, kinds = cluster.spec, cluster.owner, services.kinds_in(cluster.spec, deleting=True)
    built, snapshot = await observe_for_deletion(subscription, owner, cluster.group, kinds, cluster, elsewhere)
    world = World(cluster, snapshot, now, initialized=False)
    changes = Changes(world.snapshot)
    while not (spec.deletion_protection or spec.deletion_policy == "Orphan"):
        snapshot = world.snapshot
        plan = Planner(owner, (), snapshot, services.claims_at_deletion(owner, snapshot, built)).plan()
        if not _carry_out(plan, world, changes):
            return changes.result(snapshot, plan)
    return changes.result(world.snapshot, ())


def play(observed: ObservedState, limits: quota.Quota) -> Forecast:
    world = World(observed.cluster, observed.azure, observed.now, observed.initialized)
    changes, catalog, state = Changes(world.snapshot), observed.catalog, world.first_state()
    others = limits.used - _cores(world.snapshot, catalog)
    for _ in range(_MOST_PASSES):
        snapshot = world.snapshot
        cluster = observed.cluster.as_built(snapshot)
        plan = compute_plan(
            replace(observed, cluster=cluster, initialized=world.initialized, workload=world.seen, state=state)
        )
        left = replace(limits, used=others + _cores(snapshot, catalog))
        steps = quota.within(left, plan.steps, snapshot, catalog, plan.machines.leaving)
        if short := [Fault(step.id.label, step.detail) for step in steps if step.reason == "QuotaExceeded"]:
            raise InvalidInputError(short)
        steps, machines = tuple(step for step in steps if not is_routine(step)), plan.machines
        changes.outdated |= machines.outdated
        removals = (each for group in machines.groups for each in group.machines if isinstance(each.action, Delete))
        changes.reasons = {p.machine.id: p.cause.message for p in removals if p.machine and p.cause} | changes.reasons
        for action in machines.actions:
            world.act(action)
        written = _carry_out(steps, world, changes)
        changes.gone |= world.skip_ahead(machines.outdated)
        if not (written or machines.actions or (machines.state and machines.state != state)):
            return changes.result(snapshot, steps)
        state = machines.state or state
    raise InvalidInputError([Fault("spec", f"has not settled after {_MOST_PASSES} passes, so it cannot be forecast")])


def _carry_out(plan: Plan, world: World, changes: Changes) -> bool:
    due = [
        step for step in plan if step.action in (Action.CREATE, Action.UPDATE, Action.DELETE) and not step.blocked_by
    ]
    for step in due:
        changes.note(step)
        world.write(step)
    return bool(due)


def _cores(snapshot: Snapshot, catalog: Catalog) -> Counter[str]:
    total = Counter[str]()
    for resource in snapshot.resources.values():
        total.update({name.lower(): cores for name, cores in quota.cores_in(resource, catalog).items()})
    return total
