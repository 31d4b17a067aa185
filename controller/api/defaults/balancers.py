"""Load balancers, with their frontends and public IPs."""

from __future__ import annotations

from dataclasses import replace

from controller.api import names
from controller.api import network as stated
from controller.api.defaults.context import NetworkContext
from controller.api.machines import NodePool
from controller.api.topology import Frontend, LoadBalancer, Role, Subnet
from controller.engine.ids import ResourceId
from controller.engine.ownership import owner_of

_MOST_TRIED = 32


def api_server(context: NetworkContext, subnet: Subnet) -> tuple[LoadBalancer, LoadBalancer | None]:
    """The second is a public cluster's internal endpoint."""
    spec = context.stated.api_server_lb
    lb = _id(context, spec, f"{context.name}-{spec.type.lower()}-lb")
    pool = lb.child("backendAddressPools", spec.backend_pool.name or names.fit(f"{lb.name}-backendPool"))
    if spec.type == "Internal":
        first = next(iter(spec.frontend_ips), None) or stated.FrontendIP(name=names.fit(f"{lb.name}-frontEnd"))
        address = first.private_ip or _private_address(context, lb, subnet)
        frontend = Frontend(lb.child("frontendIPConfigurations", first.name), private_ip=address)
        return LoadBalancer(lb, "apiserver", [frontend], pool, spec), None
    public = spec.model_copy(update={"frontend_ips": [each for each in spec.frontend_ips if not each.private_ip]})
    main = _public(context, lb, "apiserver", pool, public, f"pip-{context.name}-apiserver")
    if not (private := next((each for each in spec.frontend_ips if each.private_ip), None)):
        return main, None
    second = context.group.resource(names.LOAD_BALANCERS, names.fit(f"{lb.name}-internal"))
    frontend = Frontend(second.child("frontendIPConfigurations", private.name), private_ip=private.private_ip)
    second_pool = second.child("backendAddressPools", names.fit(f"{pool.name}-internal"))
    return main, LoadBalancer(second, "internal", [frontend], second_pool, spec)


def usual_addresses(subnet: Subnet) -> list[str]:
    """For an internal load balancer, in the order in which they are tried. Azure hands out the lowest ones itself."""
    cidr = next(iter(subnet.cidrs), subnet.ranges[0])
    first = min(100, cidr.num_addresses - 2)
    offsets = (*range(first, min(first + _MOST_TRIED, cidr.num_addresses - 1)), *range(first - 1, 3, -1))
    return [str(cidr[offset]) for offset in offsets[:_MOST_TRIED] or [first]]


def _private_address(context: NetworkContext, lb: ResourceId, subnet: Subnet) -> str:
    """Certificates name it, so once there are machines it stays, even if the load balancer is lost."""
    usual, snapshot = usual_addresses(subnet), context.snapshot
    vms = (vm for vm in snapshot.of_type(names.VIRTUAL_MACHINES) if owner_of(vm) == context.owner)
    if recorded := [vm.tag(names.API_ADDRESS_TAG) or "" for vm in vms if vm.id.name != names.jumpbox(context.name)]:
        return next((each for each in recorded if each in usual), usual[0])
    built = (each.get("privateIPAddress") for each in snapshot.entries(lb, "frontendIPConfigurations").values())
    free = (each for each in usual if each not in context.taken_addresses)
    return next((each for each in (*built, *free) if each and each in usual), usual[0])


def node_outbound(context: NetworkContext) -> LoadBalancer | None:
    # A NAT gateway cannot be placed in an edge zone or on Azure Stack Hub, and carries no IPv6.
    no_gateway = context.spec.extended_location or context.spec.on_stack_hub or context.dual_stack
    by_default = no_gateway and context.needs_egress
    spec = context.stated.node_outbound_lb or (stated.LoadBalancer() if by_default else None)
    return _outbound(context, spec, "nodeOutbound", context.name, "node") if spec else None


def control_plane_outbound(context: NetworkContext, api: LoadBalancer, subnet: Subnet) -> LoadBalancer | None:
    has_way_out = api.public or (subnet.nat_gateway and not context.dual_stack) or not context.needs_egress
    spec = context.stated.control_plane_outbound_lb or (None if has_way_out else stated.LoadBalancer())
    return (
        _outbound(context, spec, "controlPlaneOutbound", f"{context.name}-outbound-lb", "controlplane")
        if spec
        else None
    )


def of_pool(context: NetworkContext, pool: NodePool) -> LoadBalancer:
    name = names.scale_set(context.name, pool.name)
    lb = context.group.resource(names.LOAD_BALANCERS, f"{name}-ports-lb")
    made = _public(
        context, lb, "pool", lb.child("backendAddressPools", "nodes"), stated.LoadBalancer(), f"pip-{name}-ports"
    )
    (frontend,), label = made.frontends, pool.dns_label
    labelled = frontend.public_ip and replace(frontend.public_ip, dns_label=label or frontend.public_ip.dns_label)
    return replace(made, frontends=[replace(frontend, public_ip=labelled)], ports=pool.ports)


def _id(context: NetworkContext, spec: stated.LoadBalancer, default: str) -> ResourceId:
    return ResourceId(spec.id) if spec.id else context.group.resource(names.LOAD_BALANCERS, spec.name or default)


def _outbound(context: NetworkContext, spec: stated.LoadBalancer, role: Role, name: str, word: str) -> LoadBalancer:
    lb = _id(context, spec, name)
    pool = lb.child("backendAddressPools", spec.backend_pool.name or names.fit(f"{lb.name}-outboundBackendPool"))
    return _public(context, lb, role, pool, spec, f"pip-{context.name}-{word}-outbound")


def _public(
    context: NetworkContext, lb: ResourceId, role: Role, pool: ResourceId, spec: stated.LoadBalancer, ip_name: str
) -> LoadBalancer:
    def exists(name: str) -> bool:
        return context.snapshot.get(context.group.resource(names.PUBLIC_IPS, name)) is not None

    total, is_named = spec.frontend_ips_count or len(spec.frontend_ips) or 1, role in ("apiserver", "pool")
    # The first address keeps the name that it has when the count changes, so that it is not given up.
    first_is_plain = is_named or exists(ip_name) or (total == 1 and not exists(f"{ip_name}-1"))
    frontends, zones = [], spec.availability_zones
    for index in range(total):
        suffix = "" if index == 0 and first_is_plain else f"-{index + 1}"
        given = spec.frontend_ips[index] if index < len(spec.frontend_ips) else None
        name = given.name if given else names.fit(f"{lb.name}-frontEnd{suffix}")
        ip = context.public_ip(given.public_ip if given else None, ip_name + suffix, zones, is_named and index == 0)
        frontends.append(Frontend(lb.child("frontendIPConfigurations", name), ip))
    frontend_v6 = lb.child("frontendIPConfigurations", names.fit(f"{lb.name}-frontEnd-IPv6"))
    ip_v6 = context.public_ip(None, f"{ip_name}-IPv6", zones, version="IPv6") if context.dual_stack else None
    return LoadBalancer(lb, role, frontends, pool, spec, Frontend(frontend_v6, ip_v6) if ip_v6 else None)
