"""Each control-plane machine's next step, given its membership."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from controller.engine.errors import Problem
from controller.machines.machine import BootstrapState, Machine
from controller.machines.plan import Create, DeleteNode, LeaveLoadBalancer, MachinePhase, MachinePlan
from controller.machines.state import Cause, Membership, Reason
from controller.planning import health
from controller.planning.control_plane.transitions import is_out_of_service, kept_on_standby, removal_of, standby_needed
from controller.planning.control_plane.view import ControlPlaneView
from controller.planning.drain import next_drain_step, uncordon

_UNNEEDED = Cause(reason=Reason.SCALE_DOWN, message="it is no longer needed, and never joined")


def follow_members(plane: ControlPlaneView) -> Iterator[MachinePlan]:
    for machine in plane.in_state("member"):
        if machine.cordoned:
            yield uncordon(machine)
        elif not machine.ready:
            plan = health.unhealthy(machine, health.lost_at(machine, plane.deadlines), plane.now)
            if plane.why_lost(machine) and len(plane.in_state("member")) > 1 and not plane.may_leave(machine):
                message = (
                    f"{machine.name} is not ready, but removing it would cost etcd its quorum. Recover a member first."
                )
                plan = replace(plan.held("etcd would lose quorum"), problem=Problem("RepairHeld", message, True))
            yield plan


def follow_joiners(plane: ControlPlaneView) -> Iterator[MachinePlan]:
    for machine in plane.in_state("joining"):
        member, record = plane.members[machine.uid], plane.record
        plan = health.joining(machine, member.since, plane.deadlines, plane.now)
        # The record is written after the token, and the configuration that a joiner takes its flags from.
        seat = (
            record and plane.target and record.kubeadm == plane.target.template_hash and record.seats.get(member.name)
        )
        has_begun = machine.bootstrap.state in (BootstrapState.RUNNING, BootstrapState.SUCCEEDED)
        may_start = (seat and seat.since == member.since) or (has_begun and plane.target)
        if not may_start:
            plan = replace(plan, action=None).waking(plane.now + 1 if plane.target else 0, plane.now)
        yield plan


def remove_members(plane: ControlPlaneView) -> Iterator[MachinePlan]:
    """Drain, leave the load balancer, leave etcd, delete the VM, delete the Node."""
    idle = []
    for key, member in plane.members.items():
        machine = plane.machine(key)
        if member.state == "left":
            yield _delete(plane, member, machine)
        elif member.state == "leaving" and is_out_of_service(plane, key):
            idle.append(
                MachinePlan(member.name, machine, MachinePhase.LEAVING_ETCD, "leaving etcd", cause=member.cause)
            )
        elif member.state == "leaving" and machine:
            step, action = "leaving the load balancer", LeaveLoadBalancer()
            leaving = MachinePlan(member.name, machine, MachinePhase.LEAVING_ETCD, step, action, member.cause)
            yield next_drain_step(machine, member.cause, plane.rollout, plane.now) or leaving
    if not plane.local_etcd:
        yield from idle
    elif idle:
        # The dead go first, as each that goes makes quorum easier to keep.
        first, *others = sorted(idle, key=lambda plan: (bool(plan.machine and plan.machine.alive), plan.name))
        yield _leave_etcd(plane, first)
        yield from (replace(plan, blocked_by=f"{first.name} leaves etcd first") for plan in others)


def _leave_etcd(plane: ControlPlaneView, plan: MachinePlan) -> MachinePlan:
    for machine, until in plane.running_scripts:
        return replace(plan, blocked_by=f"{machine.name} is still joining etcd").waking(until, plane.now)
    member = next(each for each in plane.members.values() if each.name == plan.name)
    # Run on the machine itself, the script can also stop its API server in good order.
    hosts = [machine for machine in (plan.machine, *plane.in_state("member")) if machine and machine.ready]
    return removal_of(member).next_step(plan, plane.machines, hosts, plane.now)


def _delete(plane: ControlPlaneView, member: Membership, machine: Machine | None) -> MachinePlan:
    if not machine:
        has_node = any(node.name == member.name for node in plane.orphans)
        action = DeleteNode(member.name) if has_node else None
        return MachinePlan(member.name, None, MachinePhase.DELETING, "being deleted", action, member.cause)
    # An old state may say that it was drained, and its Node otherwise.
    draining = None if machine.deleting else next_drain_step(machine, member.cause, plane.rollout, plane.now)
    return draining or MachinePlan.deletion(machine, member.cause)


def keep_standby(plane: ControlPlaneView) -> Iterator[MachinePlan]:
    """Machines boot side by side, and then wait for their turn to join."""
    (number, cause), kept = standby_needed(plane), kept_on_standby(plane)
    yield from (MachinePlan(m.name, m, MachinePhase.WAITING, "waiting for its turn", cause=cause) for m in kept)
    yield from delete_standby(plane, kept)
    yield from create(plane, kept, number - len(kept), cause)


def delete_standby(plane: ControlPlaneView, kept: list[Machine]) -> Iterator[MachinePlan]:
    for machine in plane.machines:
        if machine.uid not in plane.members and machine not in kept:
            yield MachinePlan.deletion(machine, None if machine.deleting else plane.why_outdated(machine) or _UNNEEDED)


def create(
    plane: ControlPlaneView, kept: list[Machine], number: int, cause: Cause | None, with_first: bool = False
) -> Iterator[MachinePlan]:
    taken = {*(machine.name for machine in plane.machines), *(member.name for member in plane.members.values())}
    present = [*plane.in_state("joining", "member", "leaving"), *kept]
    # Each goes where the fewest machines will stay, so that a rolling update ends as evenly spread as it began.
    crowd = Counter(machine.zone for machine in present)
    lasting = Counter(machine.zone for machine in present if not plane.why_outdated(machine))
    free = [name for name in plane.names if name not in taken]
    for index, name in enumerate(free[:number]):
        zone = min(plane.zones, key=lambda zone: (lasting[zone], crowd[zone]), default=None)
        crowd[zone] += 1
        lasting[zone] += 1
        action = Create(plane.names[name], zone, is_init_node=with_first and not index)
        yield MachinePlan(name, None, MachinePhase.PROVISIONING, "being made", action, cause)


STEPS = (follow_members, follow_joiners, remove_members, keep_standby)
