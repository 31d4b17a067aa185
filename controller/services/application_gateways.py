"""An application gateway. Its ingress controller owns the listeners and rules, so we state only the first ones."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.engine.model import ABSENT, Body, Initially, Kind, Resource
from controller.machines.desired import DesiredMachines

APPLICATION_GATEWAY = Kind(
    names.APPLICATION_GATEWAYS,
    operations="application_gateways",
    found_by="id",
    entries={"gatewayIPConfigurations": "name", "frontendIPConfigurations": "name"},
    immutable=("gatewayIPConfigurations*",),
    read_only=("operationalState", "privateEndpointConnections", "backendAddressPools.backendIPConfigurations"),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    if not (spec := cluster.spec.application_gateway):
        return
    gateway, tier = cluster.network.appliances["gateway"], "WAF_v2" if spec.firewall_policy_id else "Standard_v2"

    def one(**properties: object) -> list[Body]:
        return [{"name": "default", "properties": properties}]

    def the(collection: str) -> Body:
        return gateway.id.child(collection, "default").reference()

    listener = one(
        protocol="Http", frontendIPConfiguration=the("frontendIPConfigurations"), frontendPort=the("frontendPorts")
    )
    backend = {
        "backendAddressPool": the("backendAddressPools"),
        "backendHttpSettings": the("backendHttpSettingsCollection"),
    }
    properties = {
        "sku": {"name": tier, "tier": tier, "capacity": spec.capacity},
        "firewallPolicy": {"id": spec.firewall_policy_id} if spec.firewall_policy_id else ABSENT,
        "gatewayIPConfigurations": one(subnet=gateway.subnet.id.reference()),
        "frontendIPConfigurations": one(publicIPAddress=gateway.ip.id.reference()),
        "frontendPorts": Initially(one(port=80)),
        "backendAddressPools": Initially(one()),
        "backendHttpSettingsCollection": Initially(one(port=80, protocol="Http")),
        "httpListeners": Initially(listener),
        "requestRoutingRules": Initially(
            one(ruleType="Basic", priority=20000, httpListener=the("httpListeners"), **backend)
        ),
    }
    body = {**cluster.regional(), "zones": Initially(list(desired.catalog.zones) or ABSENT), "properties": properties}
    yield Resource(APPLICATION_GATEWAY, gateway.id, body)
