"""A pool on a scale set. It grows by its capacity, and shrinks by deleting named instances."""

from __future__ import annotations

from functools import cached_property

from controller.api import names
from controller.engine.model import AtLeast, Initially, Observed, dig
from controller.lifecycle import guards
from controller.lifecycle.machines import KEYS_TAG, SURGE_TAG, Machine, failed_step
from controller.lifecycle.pools import PoolStep
from controller.lifecycle.roster import Pool


class ScaleSetStep(PoolStep):
    def machines(self) -> list[Machine]:
        instances = self.situation.snapshot.children(self.id, names.INSTANCES)
        return [Machine.of(each, self.situation.nodes) for each in instances]

    @cached_property
    def observed(self) -> Observed | None:
        return self.situation.snapshot.get(self.id)

    @cached_property
    def _surge(self) -> tuple[int | None, set[str]]:
        """An autoscaled pool's size when we added to it, and the instances that we have added successors for."""
        floor, _, ids = ((self.observed and self.observed.tag(SURGE_TAG)) or "").partition(":")
        return int(floor) if floor.isdigit() else None, set(ids.split(","))

    @cached_property
    def _model_is_old(self) -> bool:
        return bool(
            self.template
            and self.observed
            and bootstrap_run(self.observed).partition(".")[0] != self.template.config.hash
        )

    @property
    def size(self) -> int:
        """The autoscaler's is what there is, less our surge. A tag holds that, written with the surge itself."""
        if not (self.spec and self.spec.autoscaling and self.observed):
            return super().size
        return max(sum(not self.has_successor(machine) for machine in self.live), self._surge[0] or 0)

    def has_successor(self, machine: Machine) -> bool:
        return machine.id.name in self._surge[1]

    def is_outdated_unjoined(self, machine: Machine) -> bool:
        # Without a Node, only the model says what it was made from, so that is not written until it has gone.
        return self._model_is_old

    def may_go(self, machine: Machine) -> bool:
        # Until the size is on record, a deletion would look like the autoscaler's wish.
        return not (self.spec and self.spec.autoscaling and self._surge[0] is None and machine.node)

    def hold(self) -> None:
        self.roster.frozen += [self.id] if self.observed else []

    def want(self, growth: int, replaced: list[Machine], deleting: bool) -> None:
        observed = self.observed
        # Azure counts capacity down as instances go, and a write would run a failed script again.
        broken = observed and observed.failed and any(failed_step(machine.observed) for machine in self.live)
        if not (self.spec and self.template) or deleting or (broken and not self._model_is_old):
            return self.hold() if self.spec or self.all else None
        tags = {KEYS_TAG: guards.as_tag(self.situation.credentials.fingerprints)}
        if self.spec.autoscaling and observed and (replaced or len(self.live) != self.size):
            surge = len(self.live) + growth - self.size
            tags[SURGE_TAG] = f"{self.size}:{','.join(machine.id.name for machine in replaced[: max(surge, 0)])}"
        capacity = AtLeast(len(self.live) + growth) if growth else Initially(self.size)
        return self.roster.pools.append(Pool(self.spec, self.id, self.template, capacity, self.token, tags))


def bootstrap_run(scale_set: Observed) -> str:
    """The template and the token that its model has, with a dot between."""
    extensions = dig(scale_set.properties, "virtualMachineProfile", "extensionProfile", "extensions") or ()
    runs = (
        each["properties"].get("forceUpdateTag") for each in extensions if each["name"] == names.BOOTSTRAP_EXTENSION
    )
    return str(next(runs, None) or "")
