"""What one group of machines is made from, and the hash by which a machine is known to be outdated."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from controller.api.cluster import Cluster
from controller.api.machines import ControlPlane, NodePool
from controller.api.topology import Subnet
from controller.api.versions import Version
from controller.bootstrap.credentials import Credentials
from controller.engine.ids import ResourceId

_ROLLS_NOTHING = {
    "name",
    "count",
    "rollout",
    "autoscaling",
    "subnet_name",
    "allowed_cidrs",
    "first_static_ip",
    "ports",
    "dns_label",
}
_FIXED = {"pod_cidrs", "service_cidrs", "dns_service_ip", "network_plugin", "encryption_at_rest"}
"""These can change only before the cluster is initialised."""


@dataclass(frozen=True)
class BootstrapConfig:
    cluster: Cluster
    machine: ControlPlane | NodePool
    version: Version
    credentials: Credentials
    stack_endpoint: str = ""

    @property
    def is_control_plane(self) -> bool:
        return isinstance(self.machine, ControlPlane)

    @property
    def endpoint(self) -> str:
        return f"{self.cluster.node_host}:{self.cluster.spec.control_plane_endpoint.port}"

    @property
    def subnet(self) -> Subnet:
        network = self.cluster.network
        return network.control_plane_subnet if self.is_control_plane else network.node_subnet(self.machine.subnet_name)

    @property
    def identity(self) -> ResourceId | None:
        return self.cluster.identity_of(self.machine)

    @property
    def primary_pool(self) -> dict[str, str]:
        """A Basic load balancer serves only one pool, which the cloud provider must be told."""
        spec = self.cluster.spec
        pool = next((each for each in spec.node_pools if not each.ports), None) if spec.network_sku == "Basic" else None
        field = "primaryAvailabilitySetName" if pool and pool.on_vms else "primaryScaleSetName"
        return {field: self.cluster.pool_id(pool).name} if pool else {}

    def image(self, default: str) -> str:
        mirror = self.cluster.kubernetes.image_repository
        return f"{mirror}/{default.rpartition('/')[2]}" if mirror else default

    @cached_property
    def hash(self) -> str:
        """Of what the user has stated, and not of what we make of it, so that a new release replaces nothing."""
        spec, network = self.cluster.spec, self.cluster.network
        machine = self.machine.model_dump(exclude=_ROLLS_NOTHING, exclude_defaults=True, by_alias=True)
        stated: dict[str, Any] = {
            "version": str(self.version),
            "machine": machine | {"vmSize": self.machine.vm_size.lower(), "zones": sorted(self.machine.zones or ())},
            "spot": (isinstance(self.machine, NodePool) and self.machine.on_vms and bool(self.machine.spot)) or None,
            "zoneless": self.machine.zones == [] or None,
            "kubernetes": self.cluster.kubernetes.for_machines(self.machine),
            "fixed": self.cluster.kubernetes.model_dump(include=_FIXED, exclude_defaults=True, by_alias=True),
            "ssh": [spec.ssh.admin_username, sorted(key.strip() for key in spec.ssh.public_keys)],
            "subnet": self.subnet.id.name.lower(),
        }
        outbound = network.outbound_lb(self.machine) if isinstance(self.machine, NodePool) else network.node_outbound_lb
        if self.is_control_plane:
            # These are in the cloud provider's configuration.
            nodes = network.node_subnet(None)
            lb_name = outbound.id.name if outbound else self.cluster.name
            parts = (nodes.id, nodes.security_group, nodes.route_table)
            stated["network"] = [*(part.name.lower() for part in parts if part), lb_name]
            stated["primary"] = self.primary_pool
            stated["vault"] = self.cluster.vault and self.cluster.vault.name
            stated["internal"] = network.internal_lb and network.internal_lb.frontends[0].private_ip
            stated["overrides"] = spec.cloud_provider_config_overrides.model_dump(exclude_defaults=True, by_alias=True)
        elif outbound:
            stated["outbound"] = [outbound.id.name, outbound.pool.name]
        if self.machine.is_windows:
            stated["windows"] = spec.windows.model_dump(
                exclude={"password_ref", "allowed_cidrs"}, exclude_defaults=True, by_alias=True
            )
        return hashlib.sha256(json.dumps(_pruned(stated), sort_keys=True).encode()).hexdigest()[:12]


def _pruned(value: Any) -> Any:
    """Without what is empty, which says the same as leaving it out."""
    if not isinstance(value, dict):
        return value
    pruned = {key: _pruned(item) for key, item in value.items()}
    return {key: item for key, item in pruned.items() if item not in (None, {}, [])}
