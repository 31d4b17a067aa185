"""Subnets, with their ranges, security groups, route tables and NAT gateways.

Defaults go by position, so a subnet that exists keeps its own when the list around it changes. A borrowed subnet
keeps whatever it has.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_network
from itertools import count

from controller.api import names
from controller.api import network as stated
from controller.api.defaults.context import NetworkContext
from controller.api.defaults.ranges import free_range
from controller.api.topology import NatGateway, Range, Subnet
from controller.engine import graph
from controller.engine.ids import ResourceId
from controller.engine.model import Body, Sharing, dig
from controller.engine.ownership import owner_of

BASTION_SUBNET = "AzureBastionSubnet"
_WORD = {"control-plane": "controlplane-", "cluster": ""}
_APPLIANCE_RANGES = {"bastion": "10.255.255.192/26", "gateway": "10.255.254.0/24", "jumpbox": "10.255.255.176/28"}


@dataclass(frozen=True)
class _Draft:
    id: ResourceId
    role: str
    spec: stated.Subnet
    path: str
    existing: Body
    borrowed: bool

    @property
    def word(self) -> str:
        return _WORD.get(self.role, f"{self.role}-")

    @property
    def for_machines(self) -> bool:
        return self.role not in _APPLIANCE_RANGES

    def current(self, link: str) -> ResourceId | None:
        found = dig(self.existing, link, "id")
        return ResourceId(found) if found else None


def prefixes(subnet: Body) -> list[Range]:
    return [ip_network(prefix) for prefix in subnet.get("addressPrefixes") or [subnet["addressPrefix"]]]


class Subnets:
    def __init__(
        self, context: NetworkContext, vnet: ResourceId, space: list[Range], outbound_pools: set[ResourceId]
    ) -> None:
        """`outbound_pools` holds the node outbound load balancer's pool and the pools' own, if there is the first."""
        self.context, self.vnet, self.space, self.outbound_pools = context, vnet, space, outbound_pools
        self.drafts = list(self._drafts())

    def resolve(self) -> list[Subnet]:
        ranges, gateways, table = self._ranges(), self._nat_gateways(), self._shared_table()
        return [
            Subnet(
                draft.id,
                draft.role,
                ranges[draft.id],
                self._attached(draft, "networkSecurityGroup", names.SECURITY_GROUPS, draft.spec.security_group)
                or self.context.group.resource(names.SECURITY_GROUPS, f"{self.context.name}-{draft.word}nsg"),
                self._route_table(draft, table),
                gateways.get(draft.id),
                draft.spec,
                draft.path,
            )
            for draft in self.drafts
        ]

    def _drafts(self) -> Iterator[_Draft]:
        context, spec, path = self.context, self.context.spec, "spec.networkSpec.subnets"

        def plain(role: str, *cidrs: str | None) -> stated.Subnet:
            name = BASTION_SUBNET if role == "bastion" else f"{context.name}-{_WORD.get(role, f'{role}-')}subnet"
            return stated.Subnet(name=name, role="node").model_copy(
                update={"role": role, "cidr_blocks": [*filter(None, cidrs)]}
            )

        found = [(each, f"{path}[{index}]") for index, each in enumerate(context.stated.subnets)]
        roles = {each.role for each in context.stated.subnets}
        found += [(plain(role), path) for role in ("control-plane", "node") if not roles & {role, "cluster"}]
        if bastion := spec.bastion_spec.azure_bastion:
            found.append((bastion.subnet or plain("bastion"), "spec.bastionSpec.azureBastion.subnet"))
        if spec.application_gateway:
            found.append((plain("gateway", spec.application_gateway.subnet_cidr), "spec.applicationGateway"))
        if spec.jumpbox:
            found.append((plain("jumpbox"), "spec.jumpbox"))
        for each, where in found:
            subnet = ResourceId(each.id) if each.id else self.vnet.child("subnets", each.name)
            if each.id:
                context.share(subnet.parent, Sharing.ALWAYS)
            existing = context.snapshot.entries(subnet.parent, "subnets").get(subnet.name.lower(), {})
            yield _Draft(subnet, each.role, each, where, existing, context.is_borrowed(subnet.parent))

    def _ranges(self) -> dict[ResourceId, list[Range]]:
        context, kubernetes = self.context, self.context.spec.kubernetes
        ranges: dict[ResourceId, list[Range]] = {d.id: [ip_network(c) for c in d.spec.cidr_blocks] for d in self.drafts}
        taken = [cidr for cidrs in ranges.values() for cidr in cidrs]
        taken += [cidr for each in context.snapshot.entries(self.vnet, "subnets").values() for cidr in prefixes(each)]
        taken += map(ip_network, (*kubernetes.pod_ranges, *kubernetes.service_cidrs) if kubernetes else ())
        node_numbers, share = count(1), len(self.drafts)
        for draft in sorted(self.drafts, key=lambda draft: (draft.for_machines, draft.role == "node")):
            usual = (
                _APPLIANCE_RANGES.get(draft.role) or f"10.{next(node_numbers) if draft.role == 'node' else 0}.0.0/16"
            )
            own, current = ranges[draft.id], prefixes(draft.existing) if draft.existing else []
            own += () if own else current
            if not own:
                own.append(free_range(usual, self.space, taken, share if draft.for_machines else 0))
            if context.dual_stack and draft.for_machines and all(cidr.version == 4 for cidr in own):
                own += [c for c in current if c.version == 6] or [free_range("::/64", self.space, taken, 0)]
            taken += own
        return ranges

    def _attached(
        self, draft: _Draft, link: str, arm_type: str, part: stated.SecurityGroup | stated.RouteTable
    ) -> ResourceId | None:
        """What the spec names, or else what a borrowed subnet came with."""
        context, current = self.context, draft.current(link) if draft.borrowed else None
        observed = context.snapshot.get(current) if current else None
        is_theirs = current and not (observed and owner_of(observed) == context.owner)
        if current and is_theirs and not part.id and (part.name or current.name).lower() == current.name.lower():
            return context.share(current, Sharing.ALWAYS)
        return context.locate(arm_type, part.id, part.name, "") if part.id or part.name else None

    def _shared_table(self) -> ResourceId:
        machines = sorted((d for d in self.drafts if d.for_machines), key=lambda draft: draft.role == "control-plane")
        named = (self._attached(draft, "routeTable", names.ROUTE_TABLES, draft.spec.route_table) for draft in machines)
        default = self.context.group.resource(names.ROUTE_TABLES, f"{self.context.name}-{machines[0].word}routetable")
        return next(filter(None, named), default)

    def _route_table(self, draft: _Draft, shared: ResourceId) -> ResourceId | None:
        if draft.for_machines:
            return self._attached(draft, "routeTable", names.ROUTE_TABLES, draft.spec.route_table) or shared
        # A gateway needs the routes to kubenet's pods. The others must answer the internet directly.
        kubernetes = self.context.spec.kubernetes
        return shared if draft.role == "gateway" and kubernetes and kubernetes.network_plugin == "kubenet" else None

    def _nat_gateways(self) -> dict[ResourceId, NatGateway]:
        context, chosen = self.context, {}
        wanting = [draft for draft in self.drafts if draft.spec.nat_gateway or self._needs_gateway(draft)]
        for draft in wanting:
            spec, current = draft.spec.nat_gateway or stated.NatGateway(), draft.current("natGateway")
            if spec.id or spec.name:
                same = current and draft.borrowed and current.name.lower() == (spec.name or "").lower()
                group = current.group if current and same else None
                chosen[draft.id] = context.locate(names.NAT_GATEWAYS, spec.id, spec.name, "", group)
            elif current and current.name.lower().startswith(f"{context.name}-{draft.word}natgw"):
                chosen[draft.id] = context.group.resource(names.NAT_GATEWAYS, current.name.lower())
        for draft in wanting:
            base, numbered = (
                f"{context.name}-{draft.word}natgw",
                draft.role == "node" and draft.spec in context.stated.subnets,
            )
            candidates = (
                context.group.resource(names.NAT_GATEWAYS, f"{base}-{n}" if numbered else base) for n in count(1)
            )
            chosen.setdefault(
                draft.id, next(each for each in candidates if not numbered or each not in chosen.values())
            )
        return {draft.id: self._nat_gateway(draft, chosen[draft.id]) for draft in wanting}

    def _nat_gateway(self, draft: _Draft, gateway: ResourceId) -> NatGateway:
        spec, borrowed = draft.spec.nat_gateway or stated.NatGateway(), self.context.is_borrowed(gateway)
        ip = None if borrowed else self.context.public_ip(spec.ip, f"pip-{gateway.name}", spec.zones or None)
        return NatGateway(gateway, spec.zones, ip)

    def _needs_gateway(self, draft: _Draft) -> bool:
        context, current = self.context, draft.current("natGateway")
        if draft.role not in ("node", "cluster") or not context.needs_egress:
            return False
        if current and draft.borrowed and not current.name.lower().startswith(f"{context.name}-{draft.word}natgw"):
            return False
        if context.spec.node_pools and all(pool.backend_pool_ids for pool in context.spec.node_pools):
            return draft.role == "cluster" and context.stated.api_server_lb.type == "Internal"
        if self.outbound_pools:
            # Nodes that were made before there was an outbound load balancer have no other way out.
            nics = (nic for nic in context.snapshot.of_type(names.NETWORK_INTERFACES) if nic.tag(names.POOL_TAG))
            used = (graph.ids_in(each.writable) for each in (*context.snapshot.of_type(names.INSTANCES), *nics))
            return bool(current) and any(draft.id in ids and not ids & self.outbound_pools for ids in used)
        # A subnet that is given by its id is taken to have a way out, unless Azure says that it has none.
        return not draft.spec.id or draft.existing.get("defaultOutboundAccess") is False
