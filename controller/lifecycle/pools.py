"""A node pool: which of its machines go, and how many are added. Each pass works that out afresh."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from controller.api import names
from controller.api.machines import NodePool, Rollout
from controller.bootstrap.credentials import Token
from controller.engine.errors import Problem
from controller.engine.ids import ResourceId
from controller.engine.words import some
from controller.lifecycle.machines import Machine, failed_step
from controller.lifecycle.roster import Roster, Template
from controller.lifecycle.situation import Doing, Report, Situation
from controller.lifecycle.workload import Cordon

_MOST_UNHEALTHY = 0.4


@dataclass(frozen=True)
class Setting:
    """What the rest of the cluster means for its pools."""

    open_since: float = math.inf
    """When pools could first join."""
    may_roll: bool = False
    many_unhealthy: bool = False


def too_many(unhealthy: int, total: int) -> bool:
    """Then the cause is likely to be one that new machines would share, such as the network."""
    return unhealthy > max(1, total * _MOST_UNHEALTHY)


class PoolStep(ABC):
    def __init__(
        self, situation: Situation, setting: Setting, pool: ResourceId, template: Template | None, roster: Roster
    ) -> None:
        """Without a template, the pool has been dropped from the spec, and shrinks to nothing."""
        self.situation, self.setting, self.id, self.template, self.roster = situation, setting, pool, template, roster
        self.spec = template.spec if template and isinstance(template.spec, NodePool) else None
        self.rollout = self.spec.rollout if self.spec else Rollout()
        self.all = self.machines()
        self.live = sorted((m for m in self.all if not m.deleting), key=lambda machine: machine.number)
        self.report = Report(situation)

    @abstractmethod
    def machines(self) -> list[Machine]: ...

    @abstractmethod
    def hold(self) -> None:
        """Keeps all as it is."""

    @abstractmethod
    def want(self, growth: int, replaced: list[Machine], deleting: bool) -> None:
        """Puts what stays, and this many more, on the roster."""

    @property
    def size(self) -> int:
        return self.spec.first_count if self.spec else 0

    @cached_property
    def token(self) -> Token:
        return self.situation.credentials.token(self.situation.cluster.owner, "pools", self.situation.now)

    def has_successor(self, machine: Machine) -> bool:
        return False

    def may_go(self, machine: Machine) -> bool:
        return True

    def is_outdated_unjoined(self, machine: Machine) -> bool:
        return self.is_outdated(machine)

    def is_outdated(self, machine: Machine) -> bool:
        changed = bool(self.template and machine.template != self.template.config.hash)
        return changed or self.situation.asked_to_replace(machine)

    def decide(self) -> None:
        report, size = self.report, self.size
        up = [machine for machine in self.live if machine.up]
        report.desired, report.ready = size, len(up)
        report.up_to_date = sum(not self.is_outdated(machine) for machine in up) if self.setting.may_roll else 0
        if self.situation.initialised and not self.situation.workload:
            self.hold()
            return
        doomed = self._doomed()
        rest = [machine for machine in self.live if machine.id not in doomed]
        old = {m.id: m for m in rest if m.node and self.is_outdated(m) and self._may_replace(m)}
        new = [machine for machine in rest if machine.id not in old]
        replaced = [*doomed.values(), *self._in_leaving_order(list(old.values()), len(old))]
        going = {**doomed, **{m.id: m for m in self._in_leaving_order(new, len(new) - size)}}
        remaining = [machine for machine in rest if machine.id not in going]
        spare = sum(machine.up for machine in remaining) - (size - self.rollout.max_unavailable)
        surplus = len(remaining) - size
        for machine in replaced[len(doomed) :]:
            if (spare if machine.up else surplus) > 0:
                going[machine.id] = machine
                spare, surplus = spare - machine.up, surplus - 1
        deleting = self._retire({key: machine for key, machine in going.items() if self.may_go(machine)})
        growth = min(size - len(new), size + (self.rollout.max_surge if replaced else 0) - len(self.live))
        self.want(0 if deleting else max(growth, 0), replaced, deleting)

    def _may_replace(self, machine: Machine) -> bool:
        return self.setting.may_roll or self.situation.asked_to_replace(machine)

    def _doomed(self) -> dict[ResourceId, Machine]:
        """The machines that go whatever the pool's size, as they serve nothing."""
        report, doomed, sick = self.report, [], []
        for machine in (each for each in self.live if not each.up):
            since = max(machine.created, self.setting.open_since)
            evicted = machine.stopped and self.spec and self.spec.spot
            outdated = self.is_outdated(machine) if machine.node else self.is_outdated_unjoined(machine)
            if evicted:
                doomed.append(machine)
            elif machine.stopped or self._has_joined(machine, since):
                sick.append(machine)
            elif outdated or report.is_late(machine.name, since, failed_step(machine.script or machine.observed)):
                doomed.append(machine)
        held = self.setting.many_unhealthy or too_many(len(sick), len(self.live))
        for machine in sick:
            if self.situation.asked_to_replace(machine) or (report.is_lost(machine) and not held):
                doomed.append(machine)
            else:
                report.doing.append(Doing(machine.name, "not ready"))
        if held and sick:
            message = f"So many nodes are not ready that none is replaced: {some([machine.name for machine in sick])}."
            hint = f"Look for a common cause, or replace one with the annotation {names.REPLACE_ANNOTATION}."
            report.problems.append(Problem("RepairHeld", f"{message} {hint}", user_must_act=True))
        return {machine.id: machine for machine in doomed}

    def _has_joined(self, machine: Machine, since: float) -> bool:
        """One whose script succeeded, and that has had its time, is counted as ill rather than as slow."""
        if machine.is_bootstrapping:
            return False
        has_been_up = machine.node is not None and not machine.node.new
        succeeded = machine.observed.state == "Succeeded" and not (machine.node and self.is_outdated(machine))
        return has_been_up or (succeeded and self.report.has_come(since + self.situation.deadlines.join))

    def _in_leaving_order(self, machines: list[Machine], number: int) -> list[Machine]:
        """Those that serve least go first, and the zones stay even."""
        crowd, ranks = Counter[str | None](), {}
        for machine in sorted(machines, key=lambda machine: (machine.cordoned, not machine.up)):
            crowd[machine.zone] += 1
            ranks[machine.id] = (not machine.up, machine.cordoned, self.has_successor(machine), crowd[machine.zone])
        return sorted(machines, key=lambda m: (ranks[m.id], m.number), reverse=True)[: max(number, 0)]

    def _retire(self, going: dict[ResourceId, Machine]) -> bool:
        """True while any instance is being deleted."""
        drained = [machine for machine in going.values() if self.report.is_drained(machine, self.rollout)]
        self.roster.retired += [machine.id for machine in drained]
        self.report.actions += [Cordon(m.name, None) for m in self.live if m.cordoned and m.id not in going]
        deleting = [*drained, *(machine for machine in self.all if machine.deleting)]
        self.report.doing += [Doing(machine.name, "being deleted") for machine in deleting]
        return bool(deleting)
