"""The workload cluster as a pass sees it, and what a pass may do to it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from controller.api import names
from controller.api.versions import Version
from controller.bootstrap.credentials import Token
from controller.engine.model import dig

Object = dict[str, Any]

RETIRING = f"{names.DOMAIN}/retiring-since"
_UNINITIALISED = "node.cloudprovider.kubernetes.io/uninitialized"
_REGISTRATION_SECONDS = 10


def epoch(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


@dataclass(frozen=True)
class Pod:
    namespace: str
    name: str
    terminating: bool = False


@dataclass(frozen=True)
class Node:
    name: str
    template: str | None
    """None for a Node that is not of our making."""
    pool: str | None = None
    provider_id: str = ""
    version: Version | None = None
    created: float = 0
    up: bool = True
    since: float = 0
    """When its readiness last changed."""
    new: bool = False
    """It has never been up."""
    lacks_plugin: bool = False
    retiring_since: float | None = None
    """When we cordoned it."""
    pods: tuple[Pod, ...] = ()
    """For a retiring Node: those that have yet to leave."""

    @classmethod
    def of(cls, node: Object) -> Node:
        metadata, spec = node["metadata"], node.get("spec") or {}
        labels, created = metadata.get("labels") or {}, epoch(metadata["creationTimestamp"])
        conditions = {each["type"]: each for each in dig(node, "status", "conditions") or ()}
        ready, routes = conditions.get("Ready", {}), conditions.get("NetworkUnavailable", {})
        initialised = all(taint["key"] != _UNINITIALISED for taint in spec.get("taints") or ())
        unrouted, kubelet = routes.get("status") == "True", ready.get("status", "False")
        decisive = routes if unrouted and kubelet == "True" else ready
        since = epoch(decisive.get("lastTransitionTime") or metadata["creationTimestamp"])
        up = kubelet == "True" and initialised and not unrouted
        cordoned = spec.get("unschedulable") and (metadata.get("annotations") or {}).get(RETIRING)
        version = re.match(r"v\d+\.\d+\.\d+", dig(node, "status", "nodeInfo", "kubeletVersion") or "")
        return cls(
            metadata["name"],
            labels.get(names.TEMPLATE_LABEL),
            labels.get(names.POOL_LABEL),
            spec.get("providerID", "").removeprefix("azure://"),
            Version.parse(version[0]) if version and names.TEMPLATE_LABEL in labels else None,
            created,
            up,
            since,
            new=not initialised or (not up and kubelet != "Unknown" and since - created <= _REGISTRATION_SECONDS),
            lacks_plugin=initialised and kubelet == "False" and "NetworkPluginNotReady" in ready.get("message", ""),
            retiring_since=float(cordoned) if cordoned and cordoned.isdigit() else None,
        )

    def with_pods(self, pods: Iterable[Object]) -> Node:
        leaving = (pod["metadata"] for pod in pods if self._must_leave(pod))
        return replace(self, pods=tuple(Pod(m["namespace"], m["name"], "deletionTimestamp" in m) for m in leaving))

    def _must_leave(self, pod: Object) -> bool:
        metadata = pod["metadata"]
        owners = {owner["kind"] for owner in metadata.get("ownerReferences") or ()}
        tolerated = {each.get("key") for each in pod["spec"].get("tolerations") or ()}
        # A pod that tolerates the cordon may come back for ever, so it is evicted only once.
        came_back = tolerated & {None, "node.kubernetes.io/unschedulable"} and epoch(metadata["creationTimestamp"]) >= (
            self.retiring_since or 0
        )
        finished = dig(pod, "status", "phase") in ("Succeeded", "Failed")
        return not (owners & {"DaemonSet", "Node"} or came_back or finished)


class Seat(BaseModel, frozen=True):
    state: Literal["joining", "member", "leaving", "left"]
    since: float


class Record(BaseModel, frozen=True):
    """What neither Azure nor the Nodes can tell. It is kept in the workload cluster, in step with etcd."""

    seats: dict[str, Seat] = {}
    """Each control-plane machine that may be in etcd, written before it is let in."""
    commands_left: bool = False
    """Whether a machine may still hold the Run Command that took another out of etcd. No list shows one."""
    kubeadm: str = ""
    """The template whose configuration kubeadm has stored."""
    replace: str = ""
    """The latest value of the annotation, and the machine that it meant then: names are used again."""
    replace_uid: str = ""


@dataclass(frozen=True)
class Workload:
    """It is made only while the API answers and etcd has quorum."""

    nodes: Mapping[str, Node] = field(default_factory=dict)
    record: Record | None = None
    tokens: frozenset[str] = frozenset()

    def allowing_for_plugin(self) -> Workload:
        """Where the user installs the network plugin, nodes count as up until it has reached the first of them."""
        arrived = min((node.since for node in self.nodes.values() if node.up), default=None)
        waiting = (node for node in self.nodes.values() if node.lacks_plugin and node.new)
        allowed = (replace(n, up=True) if arrived is None else replace(n, since=max(n.since, arrived)) for n in waiting)
        return replace(self, nodes={**self.nodes, **{node.name: node for node in allowed}})


@dataclass(frozen=True)
class Cordon:
    node: str
    since: float | None
    """None lifts it."""


@dataclass(frozen=True)
class Evict:
    node: str
    pods: tuple[Pod, ...]


@dataclass(frozen=True)
class DeleteNode:
    node: str


@dataclass(frozen=True)
class PublishToken:
    token: Token


@dataclass(frozen=True)
class StoreKubeadmConfig:
    content: str


@dataclass(frozen=True)
class SaveRecord:
    record: Record


Action = Cordon | Evict | DeleteNode | PublishToken | StoreKubeadmConfig | SaveRecord
