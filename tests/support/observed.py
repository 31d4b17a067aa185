"""What would be observed of a cluster at rest, made without Azure by playing its plans to their end."""

from copy import deepcopy
from dataclasses import replace

from controller.api import stored
from controller.api.status import ClusterStatus
from controller.api.validation import parse_cluster
from controller.engine.model import Snapshot
from controller.forecast.world import World, credentials_of
from controller.machines.backends import disowned, find_unclaimed
from controller.machines.catalog import ASSUMED
from controller.machines.observed import ObservedState, ResourceMeta
from controller.planning import compute_plan
from tests.support.examples import patched

NOW = 1_800_000_000.0


class Rehearsal:
    def __init__(self, manifest):
        self.manifest, self.state, self.meta = manifest, None, ResourceMeta()
        cluster = parse_cluster(manifest)
        self.world, self.credentials = World(cluster, Snapshot(), NOW, initialized=False), credentials_of(cluster)
        self.settle()
        self.meta = ResourceMeta(status=ClusterStatus(ready_spec=stored.spec_hash(manifest["spec"])))

    def edit(self, **changes):
        self.manifest = patched(self.manifest, {"spec": changes})

    def observed(self, *more):
        """With these resources added to Azure, or in place of their namesakes."""
        cluster, world = parse_cluster(self.manifest), self.world
        snapshot = world.snapshot.plus(more)
        unclaimed = find_unclaimed(cluster.owner, snapshot)
        return ObservedState(
            cluster.as_built(disowned(cluster.owner, snapshot, unclaimed)),
            ASSUMED,
            self.credentials,
            world.now,
            world.initialized,
            world.seen,
            self.state,
            unclaimed,
            self.manifest["spec"],
            meta=self.meta,
        )

    def settle(self):
        """Returns each plan on the way."""
        plans = []
        while len(plans) < 200:
            plans.append(plan := compute_plan(self.observed()))
            due = [step for step in plan.steps if step.action in ("create", "update", "delete") and not step.blocked_by]
            if not (due or plan.machines.actions or plan.machines.state != self.state):
                return plans
            self.state = plan.machines.state
            for action in plan.machines.actions:
                self.world.act(action)
            for step in due:
                self.world.write(step)
        raise AssertionError("it does not settle")

    def find(self, name):
        return next(each for each in self.world.snapshot.resources.values() if each.id.name == name)

    def changed(self, name, change):
        found = self.find(name)
        change(body := deepcopy(found.body))
        return replace(found, body=body)
