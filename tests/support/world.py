"""A small model of Azure, kubeadm and etcd, on which the lifecycle's decisions are played out one effect at a time.

It asserts, as each effect is applied, what must hold of our own actions.
"""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count

from controller.api import names
from controller.api.validation import parse_cluster
from controller.bootstrap.credentials import Credentials
from controller.engine.model import AtLeast, Observed, Snapshot
from controller.engine.ownership import OWNER_TAG
from controller.lifecycle import workload as w
from controller.lifecycle.catalog import ASSUMED
from controller.lifecycle.control_plane import has_been_initialised
from controller.lifecycle.decision import decide
from controller.lifecycle.situation import Situation
from controller.services import kind_of

FAILED_STEP = {"statuses": [{"message": "azurecluster: step kubeadm failed"}]}


@lru_cache(maxsize=4)
def _parsed(manifest):
    return parse_cluster(json.loads(manifest))


@dataclass
class Box:
    """A VM, or a scale set's instance."""

    id: object
    name: str
    template: str
    size: str
    created: float
    uid: int
    zone: str | None = None
    tags: dict = field(default_factory=dict)
    state: str = "Creating"
    running: bool = True
    in_pool: bool = True
    script: str | None = None
    started: float = 0
    command: object = None
    output: str = ""


class World:
    def __init__(self, manifest):
        self.manifest, self.now, self.uids = manifest, 1_800_000_000.0, count()
        self.vms, self.instances, self.nodes, self.etcd = {}, {}, {}, set()
        self.scale_set = self.record = self.decision = None
        self.tokens, self.initialised, self.replace = set(), False, ""

    @property
    def cluster(self):
        return _parsed(json.dumps(self.manifest))

    def has_quorum(self, without=()):
        alive = [name for name in self.etcd if name in self.vms and self.vms[name].running and name not in without]
        return len(alive) > len(self.etcd) // 2

    def effects(self):
        """What one pass would do, in its order. The process may die after any of them."""
        cluster = self.cluster
        snapshot = Snapshot().plus(self._observed(cluster))
        self.initialised |= has_been_initialised(cluster, snapshot)
        seen = w.Workload(dict(self.nodes), self.record, frozenset(self.tokens))
        workload = seen if self.initialised and self.has_quorum() else None
        situation = Situation(cluster, snapshot, ASSUMED, Credentials(""), self.now, self.initialised, workload)
        self.decision = decide(replace(situation, replace=self.replace))
        roster = self.decision.roster
        yield from (lambda action=action: self._act(action) for action in self.decision.actions)
        yield from (lambda member=member: self._member(member, cluster) for member in roster.members)
        wanted = {member.vm.name for member in roster.members}
        yield from (lambda vm=vm: self._delete(vm) for name, vm in list(self.vms.items()) if name not in wanted)
        yield from (lambda command=command: self._command(command) for command in roster.commands)
        yield from (lambda pool=pool: self._pool(pool) for pool in roster.pools)
        yield from (lambda gone=gone: self._retire(gone) for gone in roster.retired)

    def _act(self, action):
        match action:
            case w.Cordon(name, since):
                self.nodes[name] = replace(self.nodes[name], retiring_since=since)
            case w.Evict(name, _):
                stuck = () if self.nodes[name].up else (w.Pod("default", "app", terminating=True),)
                self.nodes[name] = replace(self.nodes[name], pods=stuck)
            case w.DeleteNode(name):
                assert name not in {box.name for box in self.boxes}, "a Node was deleted while its machine exists"
                del self.nodes[name]
            case w.PublishToken(token):
                self.tokens.add(token.id)
            case w.SaveRecord(record):
                self.record = record

    def _member(self, member, cluster):
        name = member.vm.name
        if not (vm := self.vms.get(name)):
            size, template = member.template.spec.vm_size, member.template.config.hash
            self.vms[name] = Box(
                member.vm, name, template, size, self.now, next(self.uids), member.zone, dict(member.stamp)
            )
            assert member.slot <= cluster.spec.control_plane.count, "more than one machine of surge"
            return
        vm.in_pool = member.serving
        if member.bootstrap and vm.state == "Succeeded" and vm.script is None:
            assert not [other for other in self.vms.values() if other.script == "Creating" and self._may_join(other)]
            vm.script, vm.started = "Creating", member.bootstrap.started

    def _may_join(self, vm):
        seat = self.record and self.record.seats.get(vm.name)
        return vm.state != "Deleting" and (not seat or seat.state == "joining")

    def _delete(self, box):
        if box.state != "Deleting":
            if node := self.nodes.get(box.name):
                drained = node.retiring_since is not None and all(pod.terminating for pod in node.pods)
                assert drained or not self.initialised, f"{box.name} was deleted undrained"
            assert box.name not in self.etcd or not self.initialised, f"{box.name} was deleted while in etcd"
            box.state = "Deleting"

    def _retire(self, gone):
        if gone.is_a(names.RUN_COMMANDS):
            host = self.vms[gone.parent.name]
            assert all(seat.state != "leaving" for seat in self.record.seats.values()), "its result was still needed"
            host.command, host.output = None, ""
        else:
            self._delete(self.instances[gone.name])

    def _command(self, command):
        if not command.frozen:
            self.vms[command.id.parent.name].command, self.vms[command.id.parent.name].output = command, ""

    def _pool(self, pool):
        if any(box.state == "Creating" for box in self.instances.values()):
            return
        wanted = pool.capacity.value if isinstance(pool.capacity, AtLeast) or not self.scale_set else 0
        self.scale_set = pool
        while len(self.instances) < wanted:
            number = str(next(self.uids))
            instance = pool.id.child("virtualMachines", number)
            self.instances[number] = Box(instance, f"node-{number}", pool.template.config.hash, "", self.now, number)
            size = self.decision.pools[pool.id].desired
            assert len(self.instances) <= size + pool.spec.rollout.max_surge, "the surge is past its bound"

    @property
    def boxes(self):
        return [*self.vms.values(), *self.instances.values()]

    def progress(self, box, succeeds=True):
        """The next thing that happens on one machine."""
        if box.state == "Deleting":
            self.vanish(box)
        elif box.command and not box.output:
            self._remove_members(box, *box.command.arguments)
        elif box.name not in self.vms:
            token = self.scale_set.token.id in self.tokens
            if box.state == "Creating" and box.running and token and self.has_quorum():
                box.state = "Succeeded" if succeeds else "Failed"
                self._register(box, "workers", succeeds)
        elif box.state == "Creating":
            box.state = "Succeeded"
        elif box.script == "Creating" and box.running:
            self._kubeadm(box, succeeds)

    def _kubeadm(self, vm, succeeds):
        if "azurecluster-first" in vm.tags:
            assert not self.initialised, "init ran twice"
            self.etcd, self.nodes = {vm.name}, {}
        elif self._may_join(vm) and all(name in self.vms and self.vms[name].running for name in self.etcd):
            self.etcd.add(vm.name)
        else:
            vm.script = "Failed"
            return
        # A script may fail after its machine has joined.
        vm.script = "Succeeded" if succeeds else "Failed"
        self._register(vm, None, True)

    def _register(self, box, pool, up):
        node = w.Node(box.name, box.template, pool, str(box.id), None, self.now, up, self.now, new=not up)
        self.nodes[box.name] = replace(node, pods=(w.Pod("default", "app"),) if up else ())

    def _remove_members(self, host, task, verb, *going):
        assert verb == "etcd-remove"
        staying = self.etcd - set(going)
        healthy = [name for name in staying if name in self.vms and self.vms[name].running]
        safe = host.running and self.has_quorum() and len(healthy) > len(staying) // 2
        if safe:
            leaving = (self.vms[name] for name in going if name in self.vms and name in self.nodes)
            assert not any(vm.in_pool and vm.running for vm in leaving), "it left etcd while it took API traffic"
            self.etcd = staying
        host.output = f"azurecluster: {task} {'done' if safe else 'failed: no quorum'}"

    def stop(self, box):
        box.running = False
        if node := self.nodes.get(box.name):
            self.nodes[box.name] = replace(node, up=False, new=False, since=self.now if node.up else node.since)

    def vanish(self, box):
        self.stop(box)
        del (self.vms if box.name in self.vms else self.instances)[box.id.name]

    def _observed(self, cluster):
        def observed(resource_id, state="Succeeded", tags=None, envelope=None, **properties):
            tags = {OWNER_TAG: cluster.owner, **(tags or {})}
            body = {"tags": tags, **(envelope or {}), "properties": {"provisioningState": state, **properties}}
            return Observed(kind_of(resource_id), resource_id, body)

        for box in self.boxes:
            yield observed(
                box.id,
                box.state,
                box.tags,
                {"zones": [box.zone] if box.zone else []},
                vmId=box.uid,
                timeCreated=datetime.fromtimestamp(box.created, UTC).isoformat(),
                osProfile={"computerName": box.name},
                hardwareProfile={"vmSize": box.size},
                instanceView=FAILED_STEP if box.state == "Failed" else {},
            )
        for vm in self.vms.values():
            pools = [cluster.network.api_server_lb.pool.reference()] if vm.in_pool else []
            yield observed(cluster.group.resource(names.NETWORK_INTERFACES, f"{vm.name}-nic"), pools=pools)
            if vm.script:
                view, tags = FAILED_STEP if vm.script == "Failed" else {}, {"azurecluster-started": str(vm.started)}
                yield observed(names.bootstrap_extension(vm.id), vm.script, tags, instanceView=view)
            if vm.command:
                state = "Succeeded" if vm.output else "Creating"
                yield observed(vm.command.id, state, vm.command.tags, instanceView={"output": vm.output})
        if pool := self.scale_set:
            run = {"name": names.BOOTSTRAP_EXTENSION, "properties": {"forceUpdateTag": pool.template.config.hash}}
            profile = {"extensionProfile": {"extensions": [run]}}
            yield observed(pool.id, "Succeeded", pool.tags, {"sku": {"name": "any"}}, virtualMachineProfile=profile)
