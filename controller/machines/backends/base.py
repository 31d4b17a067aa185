"""What a back end is: it turns Azure's bodies into machines, and a group's plan into what should exist."""

from __future__ import annotations

from typing import Protocol

from controller.api.machines import NodePool
from controller.engine.ids import ResourceId
from controller.machines.desired import DesiredGroup
from controller.machines.machine import Machine
from controller.machines.plan import GroupPlan
from controller.machines.template import MachineTemplate


class Backend(Protocol):
    @property
    def id(self) -> ResourceId: ...

    @property
    def machines(self) -> tuple[Machine, ...]: ...

    @property
    def replaces_stopped_at_once(self) -> bool: ...

    @property
    def has_unlisted_machines(self) -> bool:
        """Azure has been asked for more than it shows yet."""

    def size(self, spec: NodePool) -> int:
        """How many machines the pool should have."""

    def has_recorded_size(self, spec: NodePool) -> bool:
        """Until it has, deleting a machine would look like the autoscaler's wish."""

    def desired(self, template: MachineTemplate | None, plan: GroupPlan) -> DesiredGroup:
        """Without a template, the pool has been dropped from the spec."""
