"""The VNet, and those that hold a pool or a peering. Subnets are inline: one write carries them all, complete."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.api.network import ServiceEndpoint
from controller.api.topology import Peering, Subnet
from controller.engine.model import ABSENT, Body, Initially, Kind, Resource
from controller.machines.desired import DesiredMachines

_USERS = ("ipConfigurations", "ipConfigurationProfiles", "privateEndpoints", "applicationGatewayIPConfigurations")
VIRTUAL_NETWORK = Kind(
    names.VIRTUAL_NETWORKS,
    operations="virtual_networks",
    entries={
        "subnets": "name",
        "subnets.serviceEndpoints": "service",
        "virtualNetworkPeerings": "name",
        "addressSpace.addressPrefixes": "",
        "dhcpOptions.dnsServers": "",
    },
    entry_operations={"subnets": "subnets", "virtualNetworkPeerings": "virtual_network_peerings"},
    links=("subnets.natGateway", "subnets.networkSecurityGroup", "subnets.routeTable"),
    borrowed_entries=("subnets", "virtualNetworkPeerings", "dhcpOptions.dnsServers"),
    read_only=(
        "flowLogs",
        "subnets.serviceEndpoints.provisioningState",
        *(f"subnets.{field}" for field in (*_USERS, "resourceNavigationLinks", "serviceAssociationLinks")),
    ),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    network, spec = cluster.network, cluster.spec.network_spec.vnet
    for vnet, peerings in network.peerings.items():
        properties: Body = {"subnets": [_subnet(cluster, each) for each in network.subnets if each.id.parent == vnet]}
        if peerings:
            properties["virtualNetworkPeerings"] = [_peering(peering) for peering in peerings]
        if vnet == network.vnet:
            properties["addressSpace"] = {"addressPrefixes": [str(cidr) for cidr in network.ranges]}
            properties |= {"dhcpOptions": {"dnsServers": spec.dns_servers}} if spec.dns_servers else {}
        yield Resource(VIRTUAL_NETWORK, vnet, {**cluster.placed(spec.tags), "properties": properties})


def _subnet(cluster: Cluster, subnet: Subnet) -> Body:
    prefixes = [str(cidr) for cidr in subnet.ranges]
    existing = cluster.built.entries(subnet.id.parent, "subnets").get(subnet.id.name.lower(), {})
    as_list = len(prefixes) > 1 or existing.get("addressPrefixes")
    links = {
        "networkSecurityGroup": subnet.security_group,
        "routeTable": subnet.route_table,
        "natGateway": subnet.nat_gateway.id if subnet.nat_gateway else None,
    }
    properties: Body = {
        "addressPrefix": ABSENT if as_list else prefixes[0],
        "addressPrefixes": prefixes if as_list else ABSENT,
        **{name: target.reference() for name, target in links.items() if target},
    }
    if subnet.for_nodes or subnet.for_control_plane:
        # The default depends on the API version. Machines have a way out of their own.
        properties["defaultOutboundAccess"] = Initially(False)
    if subnet.spec.service_endpoints:
        properties["serviceEndpoints"] = [_service_endpoint(each, existing) for each in subnet.spec.service_endpoints]
    return {"name": subnet.id.name, "properties": properties}


def _service_endpoint(endpoint: ServiceEndpoint, subnet: Body) -> Body:
    # Azure adds the paired region to some services' locations, and turns others' into '*'.
    found = (
        each for each in subnet.get("serviceEndpoints") or () if each["service"].lower() == endpoint.service.lower()
    )
    current: list[str] = dict(next(found, {})).get("locations") or []
    covered = "*" in current or set(endpoint.locations) <= set(current)
    return {"service": endpoint.service, "locations": current if covered else endpoint.locations}


def _peering(peering: Peering) -> Body:
    allowed = {"allowForwardedTraffic": False, "allowGatewayTransit": False, "useRemoteGateways": False}
    allowed |= {"allowVirtualNetworkAccess": True, **peering.properties.model_dump(by_alias=True, exclude_none=True)}
    return {"name": peering.name, "properties": {"remoteVirtualNetwork": peering.remote.reference(), **allowed}}
