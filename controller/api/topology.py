"""The network with every default resolved: which resources there are, and what each is called."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network
from typing import Literal

from controller.api import network as stated
from controller.api.machines import NodePool
from controller.engine.ids import ResourceId
from controller.engine.model import Sharing

Role = Literal["apiserver", "internal", "nodeOutbound", "controlPlaneOutbound", "pool"]
Range = IPv4Network | IPv6Network


@dataclass(frozen=True)
class PublicIP:
    id: ResourceId
    zones: list[str] | None
    """None: all that the region has."""
    dns_label: str | None
    ip_tags: list[stated.IPTag]
    version: Literal["IPv4", "IPv6"] = "IPv4"


@dataclass(frozen=True)
class NatGateway:
    id: ResourceId
    zones: list[str]
    ip: PublicIP | None
    """None for a borrowed gateway, which has its own."""


@dataclass(frozen=True)
class Subnet:
    id: ResourceId
    role: str
    """As stated, or bastion, gateway or jumpbox."""
    ranges: list[Range]
    security_group: ResourceId
    route_table: ResourceId | None
    nat_gateway: NatGateway | None
    spec: stated.Subnet
    path: str
    """Where the spec describes it."""

    @property
    def cidrs(self) -> list[IPv4Network]:
        return [cidr for cidr in self.ranges if isinstance(cidr, IPv4Network)]

    @property
    def for_control_plane(self) -> bool:
        return self.role in ("control-plane", "cluster")

    @property
    def for_nodes(self) -> bool:
        return self.role in ("node", "cluster")


@dataclass(frozen=True)
class Peering:
    """One direction."""

    name: str
    remote: ResourceId
    properties: stated.PeeringProperties


@dataclass(frozen=True)
class Frontend:
    id: ResourceId
    public_ip: PublicIP | None = None
    private_ip: str | None = None


@dataclass(frozen=True)
class LoadBalancer:
    id: ResourceId
    role: Role
    frontends: list[Frontend]
    pool: ResourceId
    spec: stated.LoadBalancer
    frontend_v6: Frontend | None = None
    ports: list[int] = field(default_factory=list)
    """A pool's."""

    @property
    def public(self) -> bool:
        return self.frontends[0].public_ip is not None

    @property
    def pool_v6(self) -> ResourceId | None:
        return self.id.child("backendAddressPools", f"{self.pool.name[:75]}-IPv6") if self.frontend_v6 else None

    @property
    def public_ips(self) -> list[PublicIP]:
        return [each.public_ip for each in (*self.frontends, self.frontend_v6) if each and each.public_ip]


@dataclass(frozen=True)
class PrivateName:
    """The DNS name of an internal API load balancer."""

    host: str
    record: ResourceId | None
    """None where only the machines' own hosts files know the name."""
    links: Mapping[ResourceId, ResourceId]
    """By VNet."""


@dataclass(frozen=True)
class Appliance:
    """Something with a subnet and a public address of its own: Bastion, an application gateway or a jumpbox."""

    id: ResourceId
    subnet: Subnet
    ip: PublicIP


@dataclass(frozen=True)
class Network:
    vnet: ResourceId
    ranges: list[Range]
    ranges_known: bool
    """False while the VNet may be a borrowed one that has not been read."""
    dual_stack: bool
    subnets: list[Subnet]
    peerings: Mapping[ResourceId, list[Peering]]
    """By the VNet that holds them."""
    api_server_lb: LoadBalancer
    internal_lb: LoadBalancer | None
    """A public cluster's second endpoint."""
    node_outbound_lb: LoadBalancer | None
    control_plane_outbound_lb: LoadBalancer | None
    pool_lbs: Mapping[str, LoadBalancer]
    private_name: PrivateName | None
    appliances: Mapping[str, Appliance]
    """By the role of each one's subnet."""
    shared: Mapping[ResourceId, Sharing]
    serves_api: bool

    @property
    def machine_subnets(self) -> list[Subnet]:
        return [subnet for subnet in self.subnets if subnet.for_nodes or subnet.for_control_plane]

    @property
    def control_plane_subnet(self) -> Subnet:
        return next(subnet for subnet in self.subnets if subnet.for_control_plane)

    @property
    def load_balancers(self) -> list[LoadBalancer]:
        fixed = (self.api_server_lb, self.internal_lb, self.node_outbound_lb, self.control_plane_outbound_lb)
        return [*filter(None, fixed if self.serves_api else [self.node_outbound_lb]), *self.pool_lbs.values()]

    @property
    def nat_gateways(self) -> list[NatGateway]:
        return list({s.nat_gateway.id: s.nat_gateway for s in self.subnets if s.nat_gateway}.values())

    def egress_ips(self) -> Iterator[PublicIP]:
        yield from (ip for lb in self.load_balancers for ip in lb.public_ips)
        yield from (gateway.ip for gateway in self.nat_gateways if gateway.ip)

    def public_ips(self) -> list[PublicIP]:
        return [*self.egress_ips(), *(appliance.ip for appliance in self.appliances.values())]

    def node_subnet(self, name: str | None) -> Subnet:
        return next(s for s in self.subnets if s.for_nodes and (name is None or s.id.name.lower() == name.lower()))

    def outbound_lb(self, pool: NodePool) -> LoadBalancer | None:
        """A NIC can be on only one public load balancer."""
        return None if pool.backend_pool_ids else self.pool_lbs.get(pool.name) or self.node_outbound_lb
