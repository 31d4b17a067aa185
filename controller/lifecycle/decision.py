"""From a situation to the roster, and to what is done in the workload cluster."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from controller.api import names
from controller.api.problems import InvalidInputError
from controller.api.versions import Version
from controller.bootstrap.config import BootstrapConfig
from controller.engine.ids import ResourceId
from controller.engine.ownership import owner_of, short_hash
from controller.lifecycle import commands, guards, virtual_machines
from controller.lifecycle.control_plane import ControlPlaneStep, expiry, machines_in, vm_id
from controller.lifecycle.machines import TEMPLATE_TAG, Machine
from controller.lifecycle.pools import PoolStep, Setting, too_many
from controller.lifecycle.roster import Roster, Template
from controller.lifecycle.scale_set_pools import ScaleSetStep
from controller.lifecycle.situation import Doing, Report, Situation
from controller.lifecycle.vm_pools import VmPoolStep
from controller.lifecycle.workload import Action, DeleteNode, Node, PublishToken, Record, SaveRecord


@dataclass
class Decision:
    roster: Roster
    control_plane: Report | None = None
    pools: dict[ResourceId, Report] = field(default_factory=dict)
    """By scale set or availability set, with those that are on their way out."""
    cluster_wide: Report | None = None
    version: Version | None = None
    """The control plane's oldest."""
    addon_config: BootstrapConfig | None = None
    upgrading: bool = False
    expiry: float = math.inf
    """Of the first control-plane certificate to run out."""

    outdated: set[ResourceId] = field(default_factory=set)

    @property
    def reports(self) -> list[Report]:
        return [report for report in (self.control_plane, *self.pools.values(), self.cluster_wide) if report]

    @property
    def actions(self) -> list[Action]:
        """In order: the record comes last, as it allows what the others prepare."""
        return [action for report in self.reports for action in report.actions]


def further_reads(situation: Situation) -> Iterator[ResourceId]:
    """What a decision needs that the lists do not show. At rest, nothing."""
    cluster, workload = situation.cluster, situation.workload
    record = (workload and workload.record) or Record()
    seats = record.seats
    for machine in machines_in(cluster, situation.snapshot, workload).values():
        if not situation.initialised or (machine.name in seats and seats[machine.name].state == "joining"):
            yield names.bootstrap_extension(machine.id)
        if record.commands_left or any(seat.state == "leaving" for seat in seats.values()):
            yield commands.command_id(cluster, machine.id, commands.ETCD_REMOVE)
        if situation.now >= expiry(machine):
            yield commands.command_id(cluster, machine.id, commands.RENEW_CERTIFICATES)
    for vm in situation.snapshot.of_type(names.VIRTUAL_MACHINES):
        yield from virtual_machines.extensions_to_read(situation, vm) if owner_of(vm) == cluster.owner else ()
    # A list may lag, and nothing is taken for dead on its word alone.
    yield from (vm_id(cluster, name) for name in seats)
    for node in situation.nodes.values():
        held = ResourceId.parse(node.provider_id)
        is_machine = held and (
            (held.is_a(names.INSTANCES) and held.name.isdecimal()) or held.is_a(names.VIRTUAL_MACHINES)
        )
        if node.pool and held and is_machine and cluster.group.contains(held):
            yield held


def decide(situation: Situation) -> Decision:
    cluster, roster = situation.cluster, Roster(situation.catalog, situation.credentials)
    if not cluster.spec.control_plane:
        return Decision(roster)
    if situation.workload and cluster.kubernetes.network_plugin == "none":
        situation = replace(situation, workload=situation.workload.allowing_for_plugin())
    roster.jumpbox = _jumpbox(situation)
    plane = ControlPlaneStep(situation, cluster.spec.control_plane, roster)
    refused = guards.refused_changes(cluster, plane.seated("member"), plane.versions("member"))
    if faults := [*guards.unavailable(situation), *refused]:
        raise InvalidInputError(faults)
    guards.check_stores(situation)
    plane.decide()

    wanted, serving = cluster.kubernetes.release, plane.versions("member", "leaving")
    version = min(serving, default=wanted)
    setting = _setting(situation, plane)
    pools = list(_pools(situation, setting, version, roster))
    for pool in pools:
        pool.decide()
    machines = [*plane.machines.values(), *(machine for pool in pools for machine in pool.all)]
    current = {member.vm for member in roster.vms if member.current}
    roster.former_principals = {each for m in machines if m.id not in current for each in m.principals}
    return Decision(
        roster,
        plane.report,
        {pool.id: pool.report for pool in pools},
        _cluster_wide(situation, setting, plane.next_record, machines),
        version if serving else None,
        replace(plane.template.config, version=version),
        upgrading=version != wanted or any(n.version not in (None, wanted) for n in situation.nodes.values()),
        expiry=min(map(expiry, plane.machines.values()), default=math.inf),
        outdated={m.id for m in plane.machines.values() if plane.is_outdated(m)}
        | {m.id for pool in pools for m in pool.all if pool.is_outdated(m)},
    )


def _jumpbox(situation: Situation) -> dict[str, str] | None:
    spec, appliance = situation.cluster.spec, situation.cluster.network.appliances.get("jumpbox")
    if not (spec.jumpbox and appliance):
        return None
    stated = (
        spec.jumpbox.vm_size,
        spec.jumpbox.os_disk_size_gb,
        spec.ssh.admin_username,
        *sorted(spec.ssh.public_keys),
    )
    template, observed = short_hash(" ".join(map(str, stated))), situation.snapshot.get(appliance.id)
    return None if observed and observed.tag(TEMPLATE_TAG) not in (None, template) else {TEMPLATE_TAG: template}


def _setting(situation: Situation, plane: ControlPlaneStep) -> Setting:
    members = [machine.node for machine in plane.seated("member") if machine.node]
    workers = [node for node in situation.nodes.values() if node.pool]
    is_open = members and (workers or len(members) >= plane.spec.count)
    return Setting(
        open_since=max(node.created for node in members) if is_open else math.inf,
        may_roll=set(plane.versions("member", "leaving")) <= {situation.cluster.kubernetes.release},
        many_unhealthy=too_many(sum(not node.up and not node.new for node in workers), len(workers)),
    )


def _pools(situation: Situation, setting: Setting, version: Version, roster: Roster) -> Iterator[PoolStep]:
    """`version` is the control plane's oldest, as no kubelet may be newer than an API server."""
    cluster = situation.cluster
    templates: dict[ResourceId, Template | None] = {
        cluster.pool_id(pool): Template.of(situation, pool, version) for pool in cluster.spec.node_pools
    }
    for observed in situation.snapshot.of_type(names.SCALE_SETS):
        if owner_of(observed) == cluster.owner:
            templates.setdefault(observed.id, None)
    for observed in situation.snapshot.of_type(names.VIRTUAL_MACHINES):
        if owner_of(observed) == cluster.owner and (name := observed.tag(names.POOL_TAG)):
            templates.setdefault(cluster.vm_pool(name), None)
    for pool_id, template in templates.items():
        step = ScaleSetStep if pool_id.is_a(names.SCALE_SETS) else VmPoolStep
        yield step(situation, setting, pool_id, template, roster)


def _cluster_wide(situation: Situation, setting: Setting, record: Record, machines: list[Machine]) -> Report:
    report, cluster, workload = Report(situation), situation.cluster, situation.workload
    if not workload:
        return report
    token = situation.credentials.token(cluster.owner, "pools", situation.now)
    if cluster.spec.node_pools and setting.open_since < math.inf and token.id not in workload.tokens:
        report.actions.append(PublishToken(token))
    by_name = {machine.name: machine for machine in machines}
    for node in workload.nodes.values():
        if node.pool and node.template and node.name not in by_name:
            report.doing.append(Doing(node.name, "has lost its machine"))
            report.actions += [DeleteNode(node.name)] if _is_stale(node, report) else []
    if situation.replace != record.replace:
        target = by_name.get(situation.replace.lower())
        record = record.model_copy(update={"replace": situation.replace, "replace_uid": target.uid if target else ""})
        report.doing += [Doing(target.name, "to be replaced")] if target else []
    if record != workload.record:
        report.actions.append(SaveRecord(record))
    return report


def _is_stale(node: Node, report: Report) -> bool:
    """One that has no provider id could not be looked up, and may be newer than the list of machines."""
    return bool(node.provider_id) or report.has_come(node.created + report.situation.deadlines.join)
