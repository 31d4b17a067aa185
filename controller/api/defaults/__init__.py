"""Fills in what `networkSpec` leaves out, with Cluster API Provider Azure's names and ranges where they fit."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import ip_network

from controller.api import names
from controller.api import network as stated
from controller.api.defaults import balancers
from controller.api.defaults.site import Site
from controller.api.defaults.subnets import Subnets
from controller.api.topology import Appliance, Network, Peering, PrivateName, Range, Subnet
from controller.engine.ids import ResourceId
from controller.engine.model import Sharing, dig
from controller.engine.ownership import read_record, short_hash

_SPACE, _SPACE_V6 = "10.0.0.0/8", "fd5c:a9e1:7b3d::/48"


def resolve_network(site: Site) -> Network:
    given = site.stated.vnet
    group = site.group_named(given.resource_group)
    vnet = site.locate(names.VIRTUAL_NETWORKS, given.id, given.name, f"{site.name}-vnet", group)
    space, known = _space(site, vnet)
    node_lb = balancers.node_outbound(site)
    pool_lbs = {pool.name: balancers.of_pool(site, pool) for pool in site.spec.node_pools if pool.ports}
    outbound_pools = {lb.pool for lb in (node_lb, *pool_lbs.values())} if node_lb else set()
    subnets = Subnets(site, vnet, space, outbound_pools).resolve()
    control_plane = next(subnet for subnet in subnets if subnet.for_control_plane)
    api, internal = balancers.api_server(site, control_plane)
    remotes = _remotes(site, vnet, subnets)
    return Network(
        vnet,
        space,
        known,
        site.dual_stack,
        subnets,
        _peerings(site, vnet, remotes),
        api,
        internal,
        node_lb,
        balancers.control_plane_outbound(site, api, control_plane),
        pool_lbs,
        None if api.public or not site.spec.control_plane_enabled else _private_name(site, [vnet, *remotes]),
        dict(_appliances(site, subnets)),
        site.shared,
        site.spec.control_plane_enabled,
    )


def _space(site: Site, vnet: ResourceId) -> tuple[list[Range], bool]:
    given, observed = site.stated.vnet.cidr_blocks, site.snapshot.get(vnet)
    current = dig(observed and observed.properties, "addressSpace", "addressPrefixes")
    if current and site.is_borrowed(vnet):
        return [ip_network(cidr) for cidr in current], True
    # An adopted VNet keeps its space, too.
    usual = current if current and _SPACE not in current else [_SPACE]
    usual = [*usual, *([_SPACE_V6] if site.dual_stack and not any(":" in cidr for cidr in usual) else ())]
    unread = vnet in site.shared or vnet in map(ResourceId, site.spec.adopt)
    return [ip_network(cidr) for cidr in given or usual], bool(given or site.snapshot.resources or not unread)


def _remotes(site: Site, vnet: ResourceId, subnets: list[Subnet]) -> dict[ResourceId, stated.Peering]:
    """The VNets to peer with. One that holds a pool's subnet need not be listed."""
    forwarded = stated.PeeringProperties.model_construct(allow_forwarded_traffic=True)
    implied = stated.Peering.model_construct(
        remote_vnet_name="", forward_peering_properties=forwarded, reverse_peering_properties=forwarded
    )
    remotes = {subnet.id.parent: implied for subnet in subnets if subnet.id.parent != vnet}
    for peering in site.stated.vnet.peerings:
        remote = site.group_named(peering.resource_group).resource(names.VIRTUAL_NETWORKS, peering.remote_vnet_name)
        remotes[remote] = peering
        site.shared.setdefault(remote, Sharing.FROM_ANYONE)
    return remotes


def _peerings(
    site: Site, vnet: ResourceId, remotes: dict[ResourceId, stated.Peering]
) -> dict[ResourceId, list[Peering]]:
    found: dict[ResourceId, list[Peering]] = {each: [] for each in (vnet, *remotes)}
    for remote, spec in remotes.items():
        sides = {(vnet, remote): spec.forward_peering_properties, (remote, vnet): spec.reverse_peering_properties}
        existing = {side: _existing_peering(site, *side) for side in sides}
        # Once one side has been deleted, Azure takes no new one until the other has gone as well.
        broken = any(state == "Disconnected" for _, state in existing.values())
        for (source, target), properties in sides.items():
            name = names.fit(f"{source.name}-To-{target.name}")
            current, _ = existing[source, target]
            if current in (None, name.lower()) and not (broken and _is_ours(site, source, current)):
                found[source] += [] if broken and not current else [Peering(name, target, properties)]
    return found


def _existing_peering(site: Site, source: ResourceId, target: ResourceId) -> tuple[str | None, str | None]:
    for name, properties in site.snapshot.entries(source, "virtualNetworkPeerings").items():
        if ResourceId(properties["remoteVirtualNetwork"]["id"]) == target:
            return name, properties.get("peeringState")
    return None, None


def _is_ours(site: Site, vnet: ResourceId, peering: str | None) -> bool:
    observed = site.snapshot.get(vnet)
    return bool(
        observed and short_hash(f"virtualNetworkPeerings[{peering}]") in read_record(observed, site.owner).entries
    )


def _private_name(site: Site, vnets: list[ResourceId]) -> PrivateName:
    given, group = site.stated.private_dns_zone_name, site.group_named(site.stated.private_dns_zone_resource_group)
    # A zone that the user names may serve several clusters.
    label, domain = (f"{site.name}-apiserver", given) if given else ("apiserver", f"{site.name}.capz.io")
    if site.stated.private_dns_zone == "None" or site.spec.on_stack_hub:
        return PrivateName(f"{label}.{domain}", None, {})
    zone = site.locate(names.PRIVATE_ZONES, None, given, domain, group)
    existing = site.snapshot.children(zone, f"{names.PRIVATE_ZONES}/virtualNetworkLinks")
    links = {ResourceId(link.properties["virtualNetwork"]["id"]): link.id for link in existing}
    for vnet in (each for each in vnets if each not in links):
        usual = zone.child("virtualNetworkLinks", names.fit(f"{vnet.name}-link"))
        # VNets of other groups may have the same name.
        unique = zone.child("virtualNetworkLinks", names.fit(f"{vnet.name}-{short_hash(str(vnet))}-link"))
        links[vnet] = unique if given or usual in links.values() else usual
    return PrivateName(f"{label}.{domain}", zone.child("A", label), {vnet: links[vnet] for vnet in vnets})


def _appliances(site: Site, subnets: list[Subnet]) -> Iterator[tuple[str, Appliance]]:
    by_role, name = {subnet.role: subnet for subnet in subnets}, site.name
    if bastion := site.spec.bastion_spec.azure_bastion:
        host = site.group.resource(names.BASTIONS, bastion.name or f"{name}-azure-bastion")
        subnet = by_role.get("bastion", subnets[-1])
        yield "bastion", Appliance(host, subnet, site.public_ip(bastion.public_ip, f"{name}-azure-bastion-pip"))
    for role, arm_type in (("gateway", names.APPLICATION_GATEWAYS), ("jumpbox", names.VIRTUAL_MACHINES)):
        if role in by_role:
            ip = site.public_ip(None, f"pip-{name}-{role}", labelled=True)
            yield role, Appliance(site.group.resource(arm_type, f"{name}-{role}"), by_role[role], ip)
