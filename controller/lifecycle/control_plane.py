"""The control plane: one machine initialises it, and from then on machines join and leave one at a time.

A machine waits without a seat, and then goes through joining, member, leaving and left. Each seat is saved before
what it allows is begun, so a pass may stop anywhere.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import count

from controller.api import names
from controller.api.cluster import Cluster
from controller.api.machines import ControlPlane
from controller.api.versions import Version
from controller.bootstrap import kubeadm
from controller.bootstrap.node_data import as_yaml
from controller.bootstrap.pki import YEAR
from controller.engine import graph
from controller.engine.errors import Problem
from controller.engine.ids import ResourceId
from controller.engine.model import Observed, Snapshot
from controller.engine.ownership import owner_of, short_hash
from controller.lifecycle import commands, guards, virtual_machines
from controller.lifecycle.machines import (
    FIRST_TAG,
    FIXED_TAG,
    VERSION_TAG,
    Machine,
    failed_step,
)
from controller.lifecycle.roster import Member, Roster, Template
from controller.lifecycle.situation import Doing, Report, Situation
from controller.lifecycle.workload import DeleteNode, PublishToken, Record, Seat, StoreKubeadmConfig, Workload

RENEW_AHEAD = 60 * 86400
_SLOTS = 7


def vm_id(cluster: Cluster, name: str) -> ResourceId:
    return cluster.group.resource(names.VIRTUAL_MACHINES, name)


def machines_in(cluster: Cluster, snapshot: Snapshot, workload: Workload | None) -> dict[int, Machine]:
    """By slot. A VM with a seat counts even if it has lost our tag: it must not be taken for dead."""
    seats = workload.record.seats if workload and workload.record else {}
    vms = {
        slot: snapshot.get(vm_id(cluster, names.control_plane_machine(cluster.name, slot))) for slot in range(_SLOTS)
    }
    ours = {slot: vm for slot, vm in vms.items() if vm and (owner_of(vm) == cluster.owner or vm.id.name in seats)}
    return {slot: Machine.of(vm, workload.nodes if workload else {}) for slot, vm in ours.items()}


def has_been_initialised(cluster: Cluster, snapshot: Snapshot) -> bool:
    """By Azure's word alone: the first machine's script has succeeded, or another's has begun."""
    for machine in machines_in(cluster, snapshot, None).values():
        extension = snapshot.get(names.bootstrap_extension(machine.id))
        is_first = machine.observed.tag(FIRST_TAG)
        if extension and not machine.deleting and (extension.state == "Succeeded" or not is_first):
            return True
    return False


def expiry(machine: Machine) -> float:
    """kubeadm's certificates last a year, from a little after this."""
    return machine.created + YEAR


class ControlPlaneStep:
    def __init__(self, situation: Situation, spec: ControlPlane, roster: Roster) -> None:
        self.situation, self.cluster, self.spec, self.roster = situation, situation.cluster, spec, roster
        self.template = Template.of(situation, spec, self.cluster.kubernetes.release)
        self.slots = machines_in(self.cluster, situation.snapshot, situation.workload)
        self.machines = {machine.name: machine for machine in self.slots.values()}
        self.report = Report(situation, desired=spec.count)
        self.record = self._record()
        self.seats, self.commands_left = dict(self.record.seats), self.record.commands_left
        self.wanted = {
            m.name: virtual_machines.existing(slot, m, self.template)
            for slot, m in self.slots.items()
            if not m.deleting
        }
        self.availability_set = self._availability_set()

    def _record(self) -> Record:
        workload = self.situation.workload
        if workload and workload.record:
            return workload.record
        joined = [m for m in self.machines.values() if m.node or m.observed.tag(FIRST_TAG)]
        seats = {machine.name: Seat(state="member", since=self.situation.now) for machine in joined}
        return Record(seats=seats if self.situation.initialised else {})

    def seated(self, *states: str) -> list[Machine]:
        return [m for name, m in self.machines.items() if name in self.seats and self.seats[name].state in states]

    def versions(self, *states: str) -> list[Version]:
        tags = (machine.observed.tag(VERSION_TAG) for machine in self.seated(*states))
        return [Version.parse(tag) for tag in tags if tag]

    def is_outdated(self, machine: Machine) -> bool:
        resized = machine.observed.properties["hardwareProfile"]["vmSize"].lower() != self.spec.vm_size.lower()
        changed = resized or machine.template != self.template.config.hash
        return changed or self.situation.asked_to_replace(machine) or self.situation.now > expiry(machine) - RENEW_AHEAD

    def decide(self) -> None:
        if not self.situation.initialised:
            self._found()
        elif not self.wanted:
            message = (
                f"Every control-plane machine is gone{', and the data with them' * self.spec.etcd.is_local}. "
                "The cluster is never initialised twice. To start afresh, delete this resource and apply it again."
            )
            self.report.problems.append(Problem("ControlPlaneLost", message, user_must_act=True))
        elif self._certificates_are_valid() and self.situation.workload:
            self._advance()
        ready = [machine for machine in self.seated("member") if machine.up]
        self.report.ready, self.report.up_to_date = len(ready), sum(not self.is_outdated(m) for m in ready)
        for machine in ready if self.spec.extensions else ():
            self.wanted[machine.name] = virtual_machines.completing(self.wanted[machine.name], machine, self.situation)
        members = (member.in_set(self.availability_set) for member in self.wanted.values())
        self.roster.members = sorted(members, key=lambda member: member.slot)

    def _found(self) -> None:
        first = next((machine for machine in self.machines.values() if machine.observed.tag(FIRST_TAG)), None)
        if first is None:
            self._add(first=True)
        elif not first.deleting:
            # Nobody has been given a kubeconfig yet, so there is nothing to lose.
            extension = self._extension(first)
            started = float((extension and extension.tag(commands.STARTED_TAG)) or self.situation.now)
            if self.is_outdated(first) or self.report.is_late(first.name, started, failed_step(extension)):
                del self.wanted[first.name]
            else:
                self._bootstrap(first, started)
        self._keep_waiting(self.spec.count - 1)

    def _certificates_are_valid(self) -> bool:
        """They have run out only if the operator was away. This works without the API, which they have cut off."""
        now, valid = self.situation.now, True
        for machine in self.machines.values():
            if now >= expiry(machine) and (machine.up or not self.situation.workload) and not machine.deleting:
                task = f"year-{int((now - machine.created) // YEAR)}"
                if not commands.is_done(self.report, self.roster, [machine], task, commands.RENEW_CERTIFICATES):
                    self.report.doing.append(Doing(machine.name, "renewing its certificates"))
                    valid = False
        return valid

    def _advance(self) -> None:
        for name, seat in self.seats.items():
            if name not in self.wanted and seat.state in ("joining", "member"):
                self._seat(name, "leaving")
        for machine in self.seated("joining"):
            self._follow_joiner(machine)
        self._retire_lost()
        self._see_out()
        members = self.seated("member")
        steady = len(members) == len(self.seats) and self.seats == self.record.seats and all(m.up for m in members)
        # A last member cannot be removed first, so it is replaced as if it were outdated.
        alone = len(self.seats) == len(members) == 1 and not members[0].up and self.report.is_lost(members[0])
        rolling = alone or (steady and len(members) == self.spec.count and any(map(self.is_outdated, members)))
        waiting = self._keep_waiting(max(self.spec.count - len(self.seats), int(rolling)))
        if steady and len(members) > self.spec.count:
            self._seat(self._least_needed(members).name, "leaving")
        elif (steady or alone) and (booted := [m for m in waiting if m.observed.state == "Succeeded"]):
            self._seat(booted[0].name, "joining")
        elif steady and not rolling and len(members) == self.spec.count:
            self._clear_commands()
        self._prepare_for_joiners()

    def _follow_joiner(self, machine: Machine) -> None:
        extension, since = self._extension(machine), self.seats[machine.name].since
        # One that is outdated is never let stay, so that a new version can be taken back until one has served.
        if self.is_outdated(machine):
            self._seat(machine.name, "leaving")
        # A kubelet is ready before its machine has joined etcd, so only the script's word counts.
        elif extension and extension.state == "Succeeded" and machine.up:
            self._seat(machine.name, "member")
        elif self.report.is_late(machine.name, since, failed_step(extension)):
            self._seat(machine.name, "leaving")
        else:
            self._bootstrap(machine, since)

    def _retire_lost(self) -> None:
        members = self.seated("member")
        for machine in (member for member in members if not member.up):
            lost = self.report.is_lost(machine) or self.situation.asked_to_replace(machine)
            staying = len(self.seated("member")) - 1
            if lost and sum(member.up for member in members) > (staying // 2 if self.spec.etcd.is_local else 0):
                self._seat(machine.name, "leaving")
                continue
            self.report.doing.append(Doing(machine.name, "not ready"))
            if lost and staying:
                message = f"{machine.name} is not ready, and too few others are for etcd to keep quorum without it."
                self.report.problems.append(Problem("RepairHeld", message, user_must_act=True))

    def _see_out(self) -> None:
        """The next step of each machine whose leaving has been saved."""
        going = []
        for name, seat in self.record.seats.items():
            if seat.state == "left":
                self._remove(name)
            elif seat.state == "leaving" and (name not in self.wanted or self._is_idle(self.machines[name])):
                going.append(name)
        if not going:
            return
        # Run on the machine itself, the script can also stop its API server in good order.
        hosts = [machine for machine in (*self.seated("leaving"), *self.seated("member")) if machine.up]
        hosts = [host for host in hosts if not host.observed.failed]
        task = short_hash(repr([(name, self.seats[name].since) for name in sorted(going)]))
        in_etcd = self.spec.etcd.is_local
        if not in_etcd or commands.is_done(self.report, self.roster, hosts, task, commands.ETCD_REMOVE, *sorted(going)):
            for name in going:
                self._seat(name, "left")
        self.report.doing += [Doing(name, "leaving etcd") for name in going]

    def _clear_commands(self) -> None:
        """Last of all, so that no repair waits for it."""
        ids = (commands.command_id(self.cluster, machine.id, commands.ETCD_REMOVE) for machine in self.slots.values())
        found = (self.situation.snapshot.get(each) for each in ids if each.is_a(names.RUN_COMMANDS))
        spent = [run.id for run in found if run and owner_of(run) == self.cluster.owner]
        self.roster.retired += spent
        self.commands_left = bool(spent)

    def _is_idle(self, machine: Machine) -> bool:
        if not self.report.is_drained(machine, self.spec.rollout):
            return False
        member = self.wanted[machine.name] = replace(self.wanted[machine.name], serving=False, frozen=True)
        nic = self.situation.snapshot.get(member.nic)
        # The probe has already taken a dead machine out.
        if machine.up and nic and (nic.busy or self.cluster.network.api_server_lb.pool in graph.ids_in(nic.writable)):
            self.report.doing.append(Doing(machine.name, "leaving the load balancer"))
            return False
        return True

    def _remove(self, name: str) -> None:
        self.wanted.pop(name, None)
        self.report.doing.append(Doing(name, "being deleted"))
        if name not in self.machines and name in self.situation.nodes:
            self.report.actions.append(DeleteNode(name))
        elif name not in self.machines:
            del self.seats[name]

    def _keep_waiting(self, number: int) -> list[Machine]:
        """Has this many machines booted and without a seat. They have run nothing, so any other simply goes."""
        unseated = [m for m in self.machines.values() if m.name in self.wanted and m.name not in self.seats]
        unseated = [m for m in unseated if self.situation.initialised or not m.observed.tag(FIRST_TAG)]
        kept = [m for m in unseated if not self.is_outdated(m) and not m.observed.tag(FIRST_TAG)][:number]
        for machine in unseated:
            if machine not in kept:
                del self.wanted[machine.name]
        for _ in range(number - len(kept)):
            self._add(first=False)
        self.report.doing += [Doing(machine.name, "waiting for its turn") for machine in kept]
        return kept

    def _add(self, first: bool) -> None:
        taken = {*self.machines, *self.wanted, *self.seats}
        slot = next(n for n in count() if names.control_plane_machine(self.cluster.name, n) not in taken)
        if slot > self.spec.count:
            return
        name = names.control_plane_machine(self.cluster.name, slot)
        stamp = virtual_machines.new_stamp(self.situation, self.template)
        stamp |= {
            FIXED_TAG: guards.as_tag(guards.fixed_settings(self.cluster)),
            **({FIRST_TAG: "true"} if first else {}),
        }
        # It goes where the fewest machines will stay, so that a roll ends as evenly spread as it began.
        staying = [m for n, m in self.wanted.items() if not m.exists or not self.is_outdated(self.machines[n])]
        lasting, present = Counter(m.zone for m in staying), Counter(m.zone for m in self.wanted.values())
        zones = [] if self.availability_set else self.template.zones
        zone = min(zones, key=lambda zone: (lasting[zone], present[zone]), default=None)
        self.wanted[name] = Member(slot, vm_id(self.cluster, name), self.template, stamp, zone, first=first)
        self.report.doing.append(Doing(name, "being made"))

    def _least_needed(self, members: list[Machine]) -> Machine:
        crowd = Counter(machine.zone for machine in members)
        return max(members, key=lambda machine: (self.is_outdated(machine), crowd[machine.zone], machine.name))

    def _prepare_for_joiners(self) -> None:
        """A joiner takes its version and flags from kubeadm's stored configuration, not from its own."""
        situation, config, joining = self.situation, self.template.config, self.seated("joining")
        admitted = any(machine.name not in self.record.seats for machine in joining)
        if admitted or self.record.kubeadm != config.hash:
            self.report.actions.append(StoreKubeadmConfig(as_yaml(kubeadm.cluster_configuration(config))))
        token = situation.credentials.token(self.cluster.owner, "control-plane", situation.now)
        if joining and situation.workload and token.id not in situation.workload.tokens:
            self.report.actions.append(PublishToken(token))

    @property
    def next_record(self) -> Record:
        left = self.commands_left or any(seat.state == "leaving" for seat in self.seats.values())
        update = {"seats": self.seats, "commands_left": left, "kubeadm": self.template.config.hash}
        return self.record.model_copy(update=update)

    def _seat(self, name: str, state: str) -> None:
        self.seats[name] = Seat.model_validate({"state": state, "since": self.situation.now})
        if state != "member":
            self.report.doing.append(Doing(name, state))

    def _extension(self, machine: Machine) -> Observed | None:
        return self.situation.snapshot.get(names.bootstrap_extension(machine.id))

    def _bootstrap(self, machine: Machine, started: float) -> None:
        situation, member = self.situation, self.wanted[machine.name]
        token = (
            situation.credentials.token(self.cluster.owner, "control-plane", situation.now)
            if situation.initialised
            else None
        )
        self.wanted[machine.name] = virtual_machines.bootstrapping(member, self._extension(machine), token, started)

    def _availability_set(self) -> ResourceId | None:
        set_id = self.cluster.group.resource(names.AVAILABILITY_SETS, f"{self.cluster.name}-control-plane")
        # A control plane that began in an availability set stays there when its region gains zones.
        began_in_set = self.spec.zones is None and self.situation.snapshot.get(set_id) is not None
        return set_id if not self.cluster.spec.extended_location and (began_in_set or not self.template.zones) else None
