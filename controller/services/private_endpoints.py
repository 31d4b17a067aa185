"""Private endpoints, which bring an Azure service or a private link service into a subnet."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.api.network import PrivateEndpoint, PrivateLink
from controller.engine.model import ABSENT, Body, Kind, Resource
from controller.machines.desired import DesiredMachines

_AUTOMATIC, _MANUAL = "privateLinkServiceConnections", "manualPrivateLinkServiceConnections"
PRIVATE_ENDPOINT = Kind(
    names.PRIVATE_ENDPOINTS,
    operations="private_endpoints",
    found_by="id",
    entries={_AUTOMATIC: "name", _MANUAL: "name", "ipConfigurations": "name", "applicationSecurityGroups": "id"},
    immutable=(
        "subnet.id",
        "customNetworkInterfaceName",
        "*Connections",
        "*.privateLinkServiceId",
        "*.groupIds",
        "ipConf*",
    ),
    read_only=("networkInterfaces",),
    case_sensitive=(f"{_MANUAL}.requestMessage",),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    for subnet in cluster.network.subnets:
        for endpoint in subnet.spec.private_endpoints:
            links = enumerate(endpoint.private_link_service_connections)
            properties = {
                "subnet": subnet.id.reference(),
                _MANUAL if endpoint.manual_approval else _AUTOMATIC: [_connection(endpoint, *each) for each in links],
                "customNetworkInterfaceName": endpoint.custom_network_interface_name or ABSENT,
                "ipConfigurations": list(_addresses(endpoint)),
                "applicationSecurityGroups": [{"id": group} for group in endpoint.application_security_groups],
            }
            body = {**cluster.placed(), "properties": properties}
            # One that takes any free address must not take a load balancer's fixed one.
            fixed = tuple(lb.id for lb in cluster.network.load_balancers if not lb.public)
            yield Resource(PRIVATE_ENDPOINT, cluster.private_endpoint(endpoint.name), body, after=fixed)


def _connection(endpoint: PrivateEndpoint, index: int, link: PrivateLink) -> Body:
    properties: Body = {"privateLinkServiceId": link.private_link_service_id, "groupIds": link.group_ids}
    properties |= {"requestMessage": link.request_message} if link.request_message else {}
    return {"name": link.name or f"{endpoint.name}-{index}", "properties": properties}


def _addresses(endpoint: PrivateEndpoint) -> Iterator[Body]:
    groups = [group for link in endpoint.private_link_service_connections for group in link.group_ids]
    for index, address in enumerate(endpoint.private_ip_addresses):
        group = groups[min(index, len(groups) - 1)] if groups else None
        vm = {"groupId": group, "memberName": "default" if group == "vault" else group} if group else {}
        yield {"name": f"address-{index}", "properties": {"privateIPAddress": address, **vm}}
