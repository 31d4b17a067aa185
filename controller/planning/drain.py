"""Draining a node: cordon it, evict its pods, and wait for them and for their volumes to leave."""

from __future__ import annotations

import math
from dataclasses import replace

from controller.api.base import seconds
from controller.api.machines import Draining
from controller.engine.errors import Problem
from controller.engine.words import join_truncated
from controller.machines.machine import Machine
from controller.machines.node import Pod
from controller.machines.plan import Cordon, Evict, MachinePhase, MachinePlan, Uncordon
from controller.machines.state import Cause

_PAST_GRACE, _SLOW_DETACH = 30, 300
"""Seconds after which a wait is no longer an ordinary one."""


def next_drain_step(machine: Machine, cause: Cause | None, rollout: Draining, now: float) -> MachinePlan | None:
    """None once the machine may go."""
    if not (node := machine.node):
        return None
    plan = MachinePlan(machine.name, machine, MachinePhase.DRAINING, "draining", cause=cause)
    if node.cordoned_at is None:
        return replace(plan, action=Cordon(node.name, now, cause.message if cause else "it is being removed"))
    # Only its kubelet can finish deleting a pod, or unmount a volume.
    pods = [pod for pod in node.pods if machine.alive or not pod.terminating]
    volumes = node.volumes if machine.alive else ()
    timeout = node.cordoned_at + seconds(rollout.drain_timeout) if rollout.drain_timeout else math.inf
    if not (pods or volumes) or now >= timeout:
        return None
    plan = plan.waking(timeout, now)
    if running := tuple(pod for pod in pods if not pod.terminating):
        again = now + min(max((now - node.cordoned_at) / 5, 0.5), 15)
        plan = replace(plan, action=Evict(node.name, running)).waking(again, now)
    if terminating := [pod for pod in pods if pod.terminating]:
        oldest = min(terminating, key=lambda pod: pod.grace_ends or 0)
        return _waiting(plan, _why_terminating(oldest), (oldest.grace_ends or 0) + _PAST_GRACE, now)
    if running:
        return plan
    return _waiting(
        plan, f"volumes are still attached: {join_truncated(volumes)}", node.cordoned_at + _SLOW_DETACH, now
    )


def uncordon(machine: Machine) -> MachinePlan:
    assert machine.node
    return MachinePlan(machine.name, machine, MachinePhase.RUNNING, "being uncordoned", Uncordon(machine.node.name))


def _why_terminating(pod: Pod) -> str:
    return f"{pod} is still terminating" + (
        f", with the finalizers {join_truncated(pod.finalizers)}" if pod.finalizers else ""
    )


def _waiting(plan: MachinePlan, why: str, overdue_at: float, now: float) -> MachinePlan:
    problem = Problem("DrainBlocked", f"{plan.name}: {why}") if now >= overdue_at else None
    return replace(plan, blocked_by=why, problem=problem).waking(overdue_at, now)
