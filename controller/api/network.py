"""`spec.networkSpec`, spelled as in Cluster API Provider Azure."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from controller.api.base import (
    Address,
    AnyCidr,
    AzureId,
    AzureName,
    Cidr,
    DnsName,
    GroupName,
    Model,
    Port,
    Tags,
    Zones,
    cel,
    keyed_by,
    text,
)

__all__ = [
    "AdditionalPort",
    "ApplicationGateway",
    "BackendPool",
    "Bastion",
    "BastionSpec",
    "FrontendIP",
    "IPTag",
    "LoadBalancer",
    "Named",
    "NatGateway",
    "NetworkSpec",
    "Peering",
    "PeeringProperties",
    "PrivateEndpoint",
    "PrivateLink",
    "PublicIP",
    "Route",
    "RouteTable",
    "SecurityGroup",
    "SecurityRule",
    "ServiceEndpoint",
    "Subnet",
    "VirtualNetwork",
]

PortRanges = Annotated[
    str,
    text(
        r"^(\*|[0-9]{1,5}(-[0-9]{1,5})?(, ?[0-9]{1,5}(-[0-9]{1,5})?)*)$",
        200,
        '\'*\', or ports and ranges in quotes, such as "443" or "80,8000-8080"',
    ),
]
Prefix = Annotated[str, text(r"^[A-Za-z0-9*.:/_-]+$", 80, "'*', an address, a CIDR or a service tag")]


class IPTag(Model):
    type: AzureName
    """The tag's type, such as RoutingPreference."""
    tag: str = Field(max_length=80)
    """The tag's value, such as Internet."""


class Named(Model):
    """One that is named, and exists without being this cluster's, is borrowed."""

    id: AzureId | None = None
    """Its Azure id, if it exists already, in any resource group of the subscription."""


class PublicIP(Named):
    name: AzureName
    """Name of the public IP."""
    dns_name: DnsName | None = None
    """Its DNS name. Azure takes the first label, and adds the region's domain."""
    ip_tags: list[IPTag] = Field(default=[], max_length=8)
    """Azure IP tags. They cannot change once the address is allocated."""


class SecurityRule(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(("!(has(self.source) && has(self.sources))", "give source or sources, not both"))
    )

    name: AzureName
    """Name of the rule, unique in its security group."""
    description: str = Field(default="", max_length=140)
    """What the rule is for."""
    protocol: Literal["Tcp", "Udp", "Icmp", "*"]
    """The protocol that it matches."""
    direction: Literal["Inbound", "Outbound"]
    """The direction that it matches."""
    priority: int | None = Field(default=None, ge=100, le=4096)
    """Lower numbers win. Unique for each direction. The cloud provider counts up from 500, so stay below that.
    Default: the first free number from 100."""
    action: Literal["Allow", "Deny"] = "Allow"
    """What happens to matching traffic. Default: Allow."""
    source: Prefix | None = None
    """An address, a CIDR, a service tag or '*'. Default: '*'."""
    sources: list[Prefix] | None = Field(default=None, min_length=1, max_length=200)
    """Several addresses or CIDRs, in place of source."""
    source_ports: PortRanges = "*"
    """Ports and ranges, separated by commas. Default: '*'."""
    destination: Prefix = "*"
    """An address, a CIDR, a service tag or '*'. Default: '*'."""
    destination_ports: PortRanges = "*"
    """Ports and ranges, separated by commas. Default: '*'."""


class SecurityGroup(Named):
    name: AzureName | None = None
    """Name of the security group. Default: <cluster>-controlplane-nsg, <cluster>-node-nsg or <cluster>-nsg."""
    tags: Tags = {}
    """Tags for the security group alone."""
    security_rules: list[SecurityRule] = Field(default=[], max_length=500, json_schema_extra=keyed_by("name"))
    """Your rules. Rules that others add in Azure are kept."""


class Route(Model):
    name: AzureName
    """Name of the route."""
    address_prefix: AnyCidr
    """The destinations that it is for."""
    next_hop_type: Literal["VirtualAppliance", "VirtualNetworkGateway", "VnetLocal", "Internet", "None"]
    """Where their traffic goes."""
    next_hop_ip: Annotated[str, text(r"^[0-9a-fA-F.:]+$", 39, "an IP address")] | None = None
    """For VirtualAppliance: its address."""


class RouteTable(Named):
    name: AzureName | None = None
    """Name of the route table. Default: <cluster>-node-routetable, shared by all subnets."""
    routes: list[Route] = Field(default=[], max_length=100, json_schema_extra=keyed_by("name"))
    """Your routes. Those that others add, such as one for each node, are kept."""


class NatGateway(Named):
    name: AzureName | None = None
    """Name of the NAT gateway. Default: <cluster>-node-natgw, numbered for declared subnets."""
    zones: Zones = []
    """The one zone to place it in. Default: none."""
    ip: PublicIP | None = None
    """Its public IP. Default name: pip-<gateway>."""


class ServiceEndpoint(Model):
    service: Annotated[str, text(r"^Microsoft\.[A-Za-z][A-Za-z0-9.]*$", 64, "a service such as Microsoft.Storage")]
    """The service, such as Microsoft.Storage."""
    locations: list[Annotated[str, text(r"^(\*|[a-z0-9]+)$", 40, "a region, or '*'")]] = Field(
        min_length=1, max_length=64
    )
    """Its regions, or '*'. Azure may add the paired region."""


class PrivateLink(Model):
    name: AzureName | None = None
    """Name of the connection. Default: the endpoint's, numbered."""
    private_link_service_id: AzureId
    """The resource that it leads to."""
    group_ids: list[AzureName] = Field(default=[], max_length=8)
    """The part of that resource, such as blob or vault."""
    request_message: str | None = Field(default=None, max_length=140)
    """For its owner, where approval is manual."""


class PrivateEndpoint(Model):
    name: AzureName = Field(min_length=2, max_length=64)
    """Name of the private endpoint."""
    location: AzureName | None = None
    """Its region, which Azure requires to be the VNet's."""
    custom_network_interface_name: AzureName | None = None
    """Name of the NIC that Azure makes for it."""
    manual_approval: bool = False
    """Whether the target's owner must approve the connection."""
    application_security_groups: list[AzureId] = Field(default=[], max_length=8)
    """Ids of the application security groups that it is in."""
    private_ip_addresses: list[Address] = Field(default=[], max_length=8)
    """Static addresses in the subnet. Default: one that Azure chooses."""
    private_link_service_connections: list[PrivateLink] = Field(min_length=1, max_length=4)
    """What it connects to."""


class Subnet(Named):
    name: AzureName
    """Name of the subnet."""
    role: Literal["node", "control-plane", "cluster", "bastion"]
    """Which machines it is for; cluster means both. bastion is for the subnet in bastionSpec."""
    cidr_blocks: list[AnyCidr] = Field(default=[], max_length=4)
    """Its address ranges. Default: 10.0.0.0/16 for the control plane and 10.<n>.0.0/16 for nodes, or else the first
    free part of the VNet."""
    security_group: SecurityGroup = SecurityGroup.model_construct()
    """Its network security group."""
    route_table: RouteTable = RouteTable.model_construct()
    """Its route table."""
    nat_gateway: NatGateway | None = None
    """Its NAT gateway. Subnets for nodes get one unless they have another way out."""
    service_endpoints: list[ServiceEndpoint] = Field(default=[], max_length=16, json_schema_extra=keyed_by("service"))
    """Azure services that are reached over Azure's own network."""
    private_endpoints: list[PrivateEndpoint] = Field(default=[], max_length=16, json_schema_extra=keyed_by("name"))
    """Private endpoints to place in it."""


class PeeringProperties(Model):
    allow_forwarded_traffic: bool | None = None
    """Accepts traffic that did not start in the other VNet, as that of kubenet's pods does not."""
    allow_gateway_transit: bool | None = None
    """Lets the other VNet use this one's gateway."""
    allow_virtual_network_access: bool | None = None
    """Counts the other VNet as VirtualNetwork in security rules. Default: true."""
    use_remote_gateways: bool | None = None
    """Uses the other VNet's gateway."""


class Peering(Model):
    remote_vnet_name: AzureName
    """Name of the other VNet, which must exist."""
    resource_group: GroupName | None = None
    """Its resource group. Default: the cluster's."""
    forward_peering_properties: PeeringProperties = PeeringProperties.model_construct()
    """Of the peering from this VNet."""
    reverse_peering_properties: PeeringProperties = PeeringProperties.model_construct()
    """Of the peering from the other."""


class VirtualNetwork(Named):
    name: AzureName | None = Field(default=None, min_length=2, max_length=64)
    """Name of the VNet. Cannot change. Default: <cluster>-vnet."""
    resource_group: GroupName | None = None
    """Its resource group, which must exist. Cannot change. Default: the cluster's."""
    cidr_blocks: list[AnyCidr] = Field(default=[], max_length=16)
    """Its address space. A borrowed VNet keeps its own. Default: 10.0.0.0/8, and a private /48 for IPv6."""
    dns_servers: list[Address] = Field(default=[], max_length=8)
    """Your own DNS servers. A machine learns of a change when it is made or restarted. Default: Azure's."""
    peerings: list[Peering] = Field(default=[], max_length=16)
    """Other VNets to peer with, in both directions."""
    tags: Tags = {}
    """Tags for the VNet alone."""


class BackendPool(Model):
    name: AzureName | None = None
    """Name of the pool. Default: <load balancer>-backendPool, or -outboundBackendPool."""


class FrontendIP(Model):
    name: AzureName
    """Name of the frontend."""
    private_ip: Address | None = None
    """For an Internal load balancer: its address in the control plane's subnet. Default: the 100th. On a Public
    apiServerLB, a frontend with this gives the API a second, internal endpoint."""
    public_ip: PublicIP | None = None
    """For a Public load balancer: its public IP."""


class LoadBalancer(Named):
    name: AzureName | None = None
    """Name of the load balancer."""
    sku: Literal["Standard", "Basic"] = "Standard"
    """Its SKU. Basic is only for apiServerLB on Azure Stack Hub, and then holds for every load balancer and public IP.
    Cannot change. Default: Standard."""
    type: Literal["Public", "Internal"] = "Public"
    """Whether its frontends are public or in the VNet. Only the API server's can be Internal. Default: Public."""
    idle_timeout_in_minutes: int = Field(default=4, ge=4, le=30)
    """How long an idle connection is kept. Default: 4."""
    frontend_ips_count: int | None = Field(default=None, ge=1, le=16)
    """How many public IPs carry outbound traffic. Default: as many as frontendIPs lists, or 1."""
    frontend_ips: list[FrontendIP] = Field(default=[], max_length=16, json_schema_extra=keyed_by("name"))
    """Its frontends, where you want to name them. The API server is served on the first."""
    backend_pool: BackendPool = BackendPool.model_construct()
    """Its backend pool."""
    availability_zones: Zones | None = None
    """Zones of its frontends or public IPs. Cannot change. Default: all that the region has."""


class AdditionalPort(Model):
    name: AzureName = Field(max_length=60)
    """Name of its rule."""
    port: Port
    """The port, on the load balancer and on the machines."""


class Bastion(Model):
    name: AzureName | None = None
    """Its name. Default: <cluster>-azure-bastion."""
    sku: Literal["Basic", "Standard"] = "Basic"
    """Its SKU, which can only rise. Default: Basic."""
    enable_tunneling: bool = False
    """Allows native SSH clients. Needs Standard."""
    public_ip: PublicIP | None = None
    """Its public IP. Default name: <cluster>-azure-bastion-pip."""
    subnet: Subnet | None = None
    """Its subnet, which Azure requires to be AzureBastionSubnet, and a /26 or larger. Default: 10.255.255.192/26."""


class BastionSpec(Model):
    azure_bastion: Bastion | None = None
    """Azure Bastion, for SSH to machines that have no public address. {} gives the defaults."""


class ApplicationGateway(Model):
    subnet_cidr: Cidr | None = None
    """The range of its own subnet. Default: 10.255.254.0/24."""
    capacity: int = Field(default=2, ge=1, le=125)
    """How many instances it has. Default: 2."""
    firewall_policy_id: AzureId | None = None
    """A web application firewall policy. With it the SKU is WAF_v2, and without it Standard_v2."""


class NetworkSpec(Model):
    vnet: VirtualNetwork = VirtualNetwork.model_construct()
    """The virtual network."""
    subnets: list[Subnet] = Field(default=[], max_length=32, json_schema_extra=keyed_by("name"))
    """Its subnets. One for the control plane and one for nodes are added where none has that role."""
    api_server_lb: LoadBalancer = LoadBalancer.model_construct()
    """The load balancer in front of the API servers. Default name: <cluster>-public-lb or <cluster>-internal-lb."""
    additional_api_server_lb_ports: list[AdditionalPort] = Field(
        default=[], max_length=8, json_schema_extra=keyed_by("name")
    )
    """More ports that are forwarded to the control plane, and opened to the same sources as the API."""
    outbound: Literal["Managed", "UserDefinedRouting", "Blocked"] = "Managed"
    """Managed: through NAT gateways or load balancers. UserDefinedRouting: by your route for 0.0.0.0/0, with no
    outbound address. Blocked: only to the VNet and Azure's own API. Default: Managed."""
    private_dns_zone: Literal["System", "None"] = "System"
    """With None, an Internal apiServerLB gets no DNS name, and the kubeconfig has its address. Default: System."""
    private_dns_zone_resource_group: GroupName | None = None
    """The zone's resource group, which must exist. Cannot change. Default: the cluster's."""
    private_dns_zone_name: Annotated[DnsName, Field(max_length=190)] | None = None
    """The private DNS zone for an Internal apiServerLB, in which the API is <cluster>-apiserver. Cannot change.
    Default: <cluster>.capz.io, in which it is apiserver."""
    node_outbound_lb: LoadBalancer | None = None
    """Sends the nodes' outbound traffic through a load balancer, in place of NAT gateways. The cloud provider puts
    Services on the same one. Default name: <cluster>."""
    control_plane_outbound_lb: LoadBalancer | None = None
    """Outbound traffic of a control plane behind an Internal load balancer, which gets one unless its subnet has a
    NAT gateway. Default name: <cluster>-outbound-lb."""
