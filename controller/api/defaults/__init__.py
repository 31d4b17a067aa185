"""Fills in what `networkSpec` leaves out, with Cluster API Provider Azure's names and ranges where they fit."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import ip_network

from controller.api import names
from controller.api import network as stated
from controller.api.defaults import balancers
from controller.api.defaults.context import NetworkContext
from controller.api.defaults.subnets import Subnets
from controller.api.topology import Appliance, Network, Peering, PrivateName, Range, Subnet
from controller.engine.ids import ResourceId
from controller.engine.model import Sharing, dig
from controller.engine.ownership import read_record, short_hash

_SPACE, _SPACE_V6 = "10.0.0.0/8", "fd5c:a9e1:7b3d::/48"


def resolve_network(context: NetworkContext) -> Network:
    given = context.stated.vnet
    group = context.group_named(given.resource_group)
    vnet = context.locate(names.VIRTUAL_NETWORKS, given.id, given.name, f"{context.name}-vnet", group)
    space, known = _space(context, vnet)
    node_lb = balancers.node_outbound(context)
    pool_lbs = {pool.name: balancers.of_pool(context, pool) for pool in context.spec.node_pools if pool.ports}
    outbound_pools = {lb.pool for lb in (node_lb, *pool_lbs.values())} if node_lb else set()
    subnets = Subnets(context, vnet, space, outbound_pools).resolve()
    control_plane = next(subnet for subnet in subnets if subnet.for_control_plane)
    api, internal = balancers.api_server(context, control_plane)
    remotes = _remotes(context, vnet, subnets)
    return Network(
        vnet,
        space,
        known,
        context.dual_stack,
        subnets,
        _peerings(context, vnet, remotes),
        api,
        internal,
        node_lb,
        balancers.control_plane_outbound(context, api, control_plane),
        pool_lbs,
        None if api.public or not context.spec.control_plane_enabled else _private_name(context, [vnet, *remotes]),
        dict(_appliances(context, subnets)),
        context.shared,
        context.spec.control_plane_enabled,
    )


def _space(context: NetworkContext, vnet: ResourceId) -> tuple[list[Range], bool]:
    given, observed = context.stated.vnet.cidr_blocks, context.snapshot.get(vnet)
    current = dig(observed and observed.properties, "addressSpace", "addressPrefixes")
    if current and context.is_borrowed(vnet):
        return [ip_network(cidr) for cidr in current], True
    # An adopted VNet keeps its space, too.
    usual = current if current and _SPACE not in current else [_SPACE]
    usual = [*usual, *([_SPACE_V6] if context.dual_stack and not any(":" in cidr for cidr in usual) else ())]
    unread = vnet in context.shared or vnet in map(ResourceId, context.spec.adopt)
    return [ip_network(cidr) for cidr in given or usual], bool(given or context.snapshot.resources or not unread)


def _remotes(context: NetworkContext, vnet: ResourceId, subnets: list[Subnet]) -> dict[ResourceId, stated.Peering]:
    """The VNets to peer with. One that holds a pool's subnet need not be listed."""
    forwarded = stated.PeeringProperties.model_construct(allow_forwarded_traffic=True)
    implied = stated.Peering.model_construct(
        remote_vnet_name="", forward_peering_properties=forwarded, reverse_peering_properties=forwarded
    )
    remotes = {subnet.id.parent: implied for subnet in subnets if subnet.id.parent != vnet}
    for peering in context.stated.vnet.peerings:
        remote = context.group_named(peering.resource_group).resource(names.VIRTUAL_NETWORKS, peering.remote_vnet_name)
        remotes[remote] = peering
        context.shared.setdefault(remote, Sharing.FROM_ANYONE)
    return remotes


def _peerings(
    context: NetworkContext, vnet: ResourceId, remotes: dict[ResourceId, stated.Peering]
) -> dict[ResourceId, list[Peering]]:
    found: dict[ResourceId, list[Peering]] = {each: [] for each in (vnet, *remotes)}
    for remote, spec in remotes.items():
        sides = {(vnet, remote): spec.forward_peering_properties, (remote, vnet): spec.reverse_peering_properties}
        existing = {side: _existing_peering(context, *side) for side in sides}
        # Once one side has been deleted, Azure takes no new one until the other has gone as well.
        broken = any(state == "Disconnected" for _, state in existing.values())
        for (source, target), properties in sides.items():
            name = names.fit(f"{source.name}-To-{target.name}")
            current, _ = existing[source, target]
            if current in (None, name.lower()) and not (broken and _is_ours(context, source, current)):
                found[source] += [] if broken and not current else [Peering(name, target, properties)]
    return found


def _existing_peering(context: NetworkContext, source: ResourceId, target: ResourceId) -> tuple[str | None, str | None]:
    for name, properties in context.snapshot.entries(source, "virtualNetworkPeerings").items():
        if ResourceId(properties["remoteVirtualNetwork"]["id"]) == target:
            return name, properties.get("peeringState")
    return None, None


def _is_ours(context: NetworkContext, vnet: ResourceId, peering: str | None) -> bool:
    observed = context.snapshot.get(vnet)
    return bool(
        observed and short_hash(f"virtualNetworkPeerings[{peering}]") in read_record(observed, context.owner).entries
    )


def _private_name(context: NetworkContext, vnets: list[ResourceId]) -> PrivateName:
    given, group = (
        context.stated.private_dns_zone_name,
        context.group_named(context.stated.private_dns_zone_resource_group),
    )
    # A zone that the user names may serve several clusters.
    label, domain = (f"{context.name}-apiserver", given) if given else ("apiserver", f"{context.name}.capz.io")
    if context.stated.private_dns_zone == "None" or context.spec.on_stack_hub:
        return PrivateName(f"{label}.{domain}", None, {})
    zone = context.locate(names.PRIVATE_ZONES, None, given, domain, group)
    existing = context.snapshot.children(zone, f"{names.PRIVATE_ZONES}/virtualNetworkLinks")
    links = {ResourceId(link.properties["virtualNetwork"]["id"]): link.id for link in existing}
    for vnet in (each for each in vnets if each not in links):
        usual = zone.child("virtualNetworkLinks", names.fit(f"{vnet.name}-link"))
        # VNets of other groups may have the same name.
        unique = zone.child("virtualNetworkLinks", names.fit(f"{vnet.name}-{short_hash(str(vnet))}-link"))
        links[vnet] = unique if given or usual in links.values() else usual
    return PrivateName(f"{label}.{domain}", zone.child("A", label), {vnet: links[vnet] for vnet in vnets})


def _appliances(context: NetworkContext, subnets: list[Subnet]) -> Iterator[tuple[str, Appliance]]:
    by_role, name = {subnet.role: subnet for subnet in subnets}, context.name
    if bastion := context.spec.bastion_spec.azure_bastion:
        host = context.group.resource(names.BASTIONS, bastion.name or f"{name}-azure-bastion")
        subnet = by_role.get("bastion", subnets[-1])
        yield "bastion", Appliance(host, subnet, context.public_ip(bastion.public_ip, f"{name}-azure-bastion-pip"))
    for role, arm_type in (("gateway", names.APPLICATION_GATEWAYS), ("jumpbox", names.VIRTUAL_MACHINES)):
        if role in by_role:
            ip = context.public_ip(None, f"pip-{name}-{role}", labelled=True)
            yield role, Appliance(context.group.resource(arm_type, f"{name}-{role}"), by_role[role], ip)
