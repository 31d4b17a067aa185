"""Carries out what has been planned for the workload cluster."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from controller.bootstrap.credentials import Token
from controller.clients.arm import all_of
from controller.clients.kube import MERGE_PATCH, Object
from controller.clients.workload import WorkloadApi, WorkloadError
from controller.engine.errors import Problem
from controller.machines.node import RETIRING, Pod
from controller.machines.plan import (
    Cordon,
    DeleteNode,
    Event,
    Evict,
    NodeAction,
    PublishToken,
    SaveRecord,
    StoreKubeadmConfig,
    Uncordon,
    WorkloadAction,
)
from controller.workload.nodes import RECORD, SYSTEM, TOKEN_TYPE, config_map

_LASTING = (400, 403, 422)


@dataclass
class NodeClient:
    api: WorkloadApi
    events: list[Event] = field(default_factory=list)
    blocked: dict[str, str] = field(default_factory=dict)
    """By Node: why a pod on it could not be evicted."""
    problems: list[Problem] = field(default_factory=list)

    async def carry_out(self, actions: Iterable[WorkloadAction]) -> None:
        """Raises only where no answer comes. One Node's refusal holds up no other."""
        for action in actions:
            try:
                await self._carry_out(action)
            except WorkloadError as error:
                if not error.status:
                    raise
                must_act = error.status in _LASTING
                if not isinstance(action, NodeAction):
                    message = f"A write to kube-system was refused, so no machine can join: {error}"
                    # The record would let a machine in without what it needs.
                    return self.problems.append(Problem("WorkloadAPIRefused", message, must_act))
                if error.status != 404:
                    message = f"{action.node}: the cluster refused to change the Node: {error}"
                    self.problems.append(Problem("NodeUpdateFailed", message, must_act))
        return None

    async def _carry_out(self, action: WorkloadAction) -> None:
        api = self.api
        match action:
            case Cordon(node, since, why):
                await self._set_cordon(node, str(int(since)))
                self.events.append(Event("Cordoned", f"Draining {node}: {why}"))
            case Uncordon(node):
                await self._set_cordon(node, None)
                self.events.append(Event("Uncordoned", f"{node} takes pods again, as it is no longer due for removal"))
            case Evict(node, pods):
                await all_of(self._evict(node, pod) for pod in pods)
            case DeleteNode(node):
                await api.delete(f"/api/v1/nodes/{node}")
                self.events.append(Event("NodeDeleted", f"Removed the Node {node}, whose machine has been deleted"))
            case PublishToken(token):
                await api.apply(f"{SYSTEM}/secrets/bootstrap-token-{token.id}", _token_secret(token))
            case StoreKubeadmConfig(content):
                await self._apply_config_map("kubeadm-config", {"ClusterConfiguration": content})
            case SaveRecord(record):
                await self._apply_config_map(RECORD, {"record": record.model_dump_json()})

    async def _set_cordon(self, node: str, since: str | None) -> None:
        patch = {"metadata": {"annotations": {RETIRING: since}}, "spec": {"unschedulable": since is not None}}
        await self.api.call("PATCH", f"/api/v1/nodes/{node}", patch, MERGE_PATCH)

    async def _apply_config_map(self, name: str, data: dict[str, str]) -> None:
        await self.api.apply(f"{SYSTEM}/configmaps/{name}", config_map(name, data))

    async def _evict(self, node: str, pod: Pod) -> None:
        metadata = {"name": pod.name, "namespace": pod.namespace}
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
        try:
            await self.api.call("POST", f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/eviction", eviction)
        except WorkloadError as error:
            if not error.status:
                raise
            if error.status != 404:
                self.blocked[node] = min(filter(None, (self.blocked.get(node), f"{pod}: {error}")))


def _token_secret(token: Token) -> Object:
    data = {
        "token-id": token.id,
        "token-secret": token.secret,
        "expiration": datetime.fromtimestamp(token.expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "usage-bootstrap-authentication": "true",
        "usage-bootstrap-signing": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": f"bootstrap-token-{token.id}"},
        "type": TOKEN_TYPE,
        "data": {key: b64encode(value.encode()).decode() for key, value in data.items()},
    }
