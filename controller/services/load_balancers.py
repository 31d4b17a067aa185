"""Load balancers: the API server's, and those that carry outbound traffic."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.api.topology import Frontend, LoadBalancer
from controller.engine.ids import ResourceId
from controller.engine.model import ABSENT, Body, Initially, Kind, Resource
from controller.machines.desired import DesiredMachines

_LISTS = (
    "frontendIPConfigurations",
    "backendAddressPools",
    "loadBalancingRules",
    "probes",
    "outboundRules",
    "inboundNatRules",
)
_USED_BY = ("loadBalancingRules", "outboundRule", "outboundRules", "inboundNatRules", "inboundNatPools")
LOAD_BALANCER = Kind(
    names.LOAD_BALANCERS,
    operations="load_balancers",
    entries=dict.fromkeys(_LISTS, "name") | {"outboundRules.frontendIPConfigurations": "id"},
    immutable=("sku.*", "frontendIPConfigurations.zones", "frontendIPConfigurations.privateIPAddress"),
    read_only=(
        *(
            f"{used}.{user}"
            for used in ("frontendIPConfigurations", "backendAddressPools", "probes")
            for user in _USED_BY
        ),
        "backendAddressPools.backendIPConfigurations",
        "backendAddressPools.loadBalancerBackendAddresses.networkInterfaceIPConfiguration",
        "inboundNatRules.backendIPConfiguration",
        # Azure repeats a rule's pool here, and refuses a write in which the two differ.
        "loadBalancingRules.backendAddressPools",
    ),
    kept_for="frontendIPConfigurations",
    case_sensitive=("probes.requestPath",),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    for lb in cluster.network.load_balancers:
        frontends = [_frontend(cluster, desired, lb, each) for each in (*lb.frontends, lb.frontend_v6) if each]
        pools = [{"name": pool.name} for pool in (lb.pool, lb.pool_v6) if pool]
        properties: Body = {"frontendIPConfigurations": frontends, "backendAddressPools": pools}
        if lb.public and cluster.spec.network_sku == "Standard":
            properties["outboundRules"] = [_outbound_rule(lb, "OutboundNATAllProtocols", lb.frontends, lb.pool)]
        if lb.frontend_v6 and lb.pool_v6:
            properties["outboundRules"].append(_outbound_rule(lb, "OutboundNATIPv6", [lb.frontend_v6], lb.pool_v6))
        if lb.role in ("apiserver", "internal"):
            properties |= _api_server(cluster, lb)
        if lb.role == "apiserver":
            vms = desired.control_plane if cluster.spec.ssh.allowed_cidrs else []
            properties["inboundNatRules"] = [_ssh_rule(lb, vm.ordinal) for vm in vms]
        if lb.ports:
            properties["probes"] = [_probe(f"tcp-{port}", {"protocol": "Tcp", "port": port}) for port in lb.ports]
            properties["loadBalancingRules"] = [
                _rule(cluster, lb, f"tcp-{port}", port, port, f"tcp-{port}") for port in lb.ports
            ]
        body = {**cluster.placed(), "sku": {"name": cluster.spec.network_sku}, "properties": properties}
        yield Resource(LOAD_BALANCER, lb.id, body)


def _frontend(cluster: Cluster, desired: DesiredMachines, lb: LoadBalancer, frontend: Frontend) -> Body:
    if frontend.public_ip:
        return {"name": frontend.id.name, "properties": {"publicIPAddress": frontend.public_ip.id.reference()}}
    everywhere = [] if cluster.spec.extended_location else list(desired.catalog.zones)
    zones = lb.spec.availability_zones
    properties = {
        "subnet": cluster.network.control_plane_subnet.id.reference(),
        "privateIPAllocationMethod": "Static",
        "privateIPAddress": frontend.private_ip,
    }
    stated_zones = Initially(everywhere or ABSENT) if zones is None else zones or ABSENT
    return {"name": frontend.id.name, "zones": stated_zones, "properties": properties}


def _outbound_rule(lb: LoadBalancer, name: str, frontends: list[Frontend], pool: ResourceId) -> Body:
    properties = {
        "protocol": "All",
        "idleTimeoutInMinutes": lb.spec.idle_timeout_in_minutes,
        "enableTcpReset": True,
        "frontendIPConfigurations": [frontend.id.reference() for frontend in frontends],
        "backendAddressPool": pool.reference(),
    }
    return {"name": name, "properties": properties}


def _api_server(cluster: Cluster, lb: LoadBalancer) -> Body:
    # A Basic load balancer cannot probe over TLS.
    check = (
        {"protocol": "Tcp"} if cluster.spec.network_sku == "Basic" else {"protocol": "Https", "requestPath": "/readyz"}
    )
    probe = _probe("HTTPSProbe", {**check, "port": cluster.api_port})
    rules = [
        _rule(cluster, lb, "LBRuleHTTPS", cluster.spec.control_plane_endpoint.port, cluster.api_port, probe["name"])
    ]
    more = cluster.spec.network_spec.additional_api_server_lb_ports
    rules += [_rule(cluster, lb, each.name, each.port, each.port, probe["name"]) for each in more]
    return {"probes": [probe], "loadBalancingRules": rules}


def _probe(name: str, check: Body) -> Body:
    # Azure stores numberOfProbes but acts on probeThreshold.
    return {"name": name, "properties": {**check, "intervalInSeconds": 15, "probeThreshold": 1}}


def _rule(cluster: Cluster, lb: LoadBalancer, name: str, frontend_port: int, backend_port: int, probe: str) -> Body:
    properties = {
        **_forward(lb, frontend_port, backend_port),
        "backendAddressPool": lb.pool.reference(),
        "probe": lb.id.child("probes", probe).reference(),
        "loadDistribution": "Default",
        # The outbound rule does SNAT, and Azure refuses a frontend on which both do.
        "disableOutboundSnat": cluster.spec.network_sku == "Standard",
    }
    return {"name": name, "properties": properties}


def _ssh_rule(lb: LoadBalancer, ordinal: int) -> Body:
    return {"name": names.ssh_rule(ordinal), "properties": _forward(lb, names.ssh_port(ordinal), 22)}


def _forward(lb: LoadBalancer, frontend_port: int, backend_port: int) -> Body:
    return {
        "protocol": "Tcp",
        "frontendIPConfiguration": lb.frontends[0].id.reference(),
        "frontendPort": frontend_port,
        "backendPort": backend_port,
        "enableFloatingIP": False,
        "idleTimeoutInMinutes": lb.spec.idle_timeout_in_minutes,
    }
