"""A pool of single VMs, each with its own NIC and script extension."""

from __future__ import annotations

from collections import Counter
from itertools import count

from controller.api import names
from controller.engine import graph
from controller.engine.ids import ResourceId
from controller.engine.ownership import owner_of
from controller.lifecycle import virtual_machines
from controller.lifecycle.machines import Machine
from controller.lifecycle.pools import PoolStep
from controller.lifecycle.roster import Member, Template


class VmPoolStep(PoolStep):
    def machines(self) -> list[Machine]:
        situation, cluster = self.situation, self.situation.cluster
        return [
            Machine.of(vm, situation.nodes, situation.snapshot.get(names.bootstrap_extension(vm.id)))
            for vm in situation.snapshot.of_type(names.VIRTUAL_MACHINES)
            if (pool := vm.tag(names.POOL_TAG)) and cluster.vm_pool(pool) == self.id and owner_of(vm) == cluster.owner
        ]

    def hold(self) -> None:
        self._freeze(self.live)

    def want(self, growth: int, replaced: list[Machine], deleting: bool) -> None:
        staying = [machine for machine in self.live if machine.id not in self.roster.retired]
        if not (self.spec and (template := self.template)):
            return self._freeze(staying)
        # One that is to go keeps the network and identity that it has.
        self._freeze([machine for machine in staying if machine.template != template.config.hash])
        members = [self._existing(m, template) for m in staying if m.template == template.config.hash]
        for _ in range(growth):
            members.append(self._new(members, template))
        self.roster.workers += members
        return None

    def _freeze(self, machines: list[Machine]) -> None:
        parts = [part for m in machines for part in (m.id, names.nic_of(m.id), names.storage_account(m.id))]
        self.roster.frozen += filter(self.situation.snapshot.get, [*parts, *([self.id] if machines else ())])

    def _existing(self, machine: Machine, template: Template) -> Member:
        member = virtual_machines.existing(machine.number, machine, template).in_set(self._set(template))
        if not machine.is_bootstrapping:
            return virtual_machines.completing(member, machine, self.situation)
        return virtual_machines.bootstrapping(member, machine.script, self.token, machine.created)

    def _new(self, others: list[Member], template: Template) -> Member:
        assert self.spec
        situation, cluster = self.situation, self.situation.cluster
        prefix, snapshot = cluster.host_prefix(self.spec), situation.snapshot
        taken = {*situation.nodes, *(m.name for m in self.all), *(member.vm.name for member in others)}

        def vm_at(slot: int) -> ResourceId:
            return cluster.group.resource(names.VIRTUAL_MACHINES, f"{prefix}-{slot}")

        def is_free(slot: int) -> bool:
            nic = snapshot.get(names.nic_of(vm_at(slot)))
            usable = not nic or (nic.state != "Deleting" and template.config.subnet.id in graph.ids_in(nic.writable))
            return usable and vm_at(slot).name not in taken

        # A machine whose NIC has been made goes first, so that each pass chooses as the last did.
        begun = (nic.id.name.removeprefix(f"{prefix}-")[:-4] for nic in snapshot.of_type(names.NETWORK_INTERFACES))
        slot = next(filter(is_free, sorted(map(int, filter(str.isdigit, begun)))), None)
        slot = next(filter(is_free, count())) if slot is None else slot
        crowd = Counter(member.zone for member in others)
        zone = min(template.zones, key=crowd.__getitem__, default=None)
        stamp = virtual_machines.new_stamp(situation, template) | {names.POOL_TAG: self.spec.name}
        return Member(slot, vm_at(slot), template, stamp, zone).in_set(self._set(template))

    def _set(self, template: Template) -> ResourceId | None:
        return None if template.zones or self.situation.cluster.spec.extended_location else self.id
