"""Network security groups. The cloud provider adds its rules from priority 500 up; ours stay below."""

import re
from collections.abc import Iterable, Iterator
from ipaddress import ip_network
from itertools import count

from controller.api import names, rules
from controller.api.cluster import Cluster
from controller.api.network import SecurityRule
from controller.engine.model import ABSENT, Body, Kind, Resource
from controller.machines.desired import DesiredMachines

SECURITY_GROUP = Kind(
    names.SECURITY_GROUPS,
    operations="network_security_groups",
    entries={"securityRules": "name"},
    borrowed_entries=("securityRules",),
    read_only=("defaultSecurityRules", "subnets", "networkInterfaces", "flowLogs"),
    case_sensitive=("securityRules.description",),
)
_FIRST_STATED, _FIRST_PORT, _FIRST_BUILT_IN = 100, 300, 470


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    for group in dict.fromkeys(subnet.security_group for subnet in cluster.network.subnets):
        subnets = [subnet for subnet in cluster.network.subnets if subnet.security_group == group]
        stated = _by_name(rule for subnet in subnets for rule in subnet.spec.security_group.security_rules)
        ports = _by_name(rule for subnet in subnets for rule in rules.pool_ports(cluster, subnet))
        built_in = _by_name(rule for subnet in subnets for rule in rules.built_in(cluster, subnet, stated.values()))
        # A borrowed group may serve other clusters and other subnets.
        prefix = f"{cluster.name}-" if cluster.is_borrowed(group) else ""
        batches = [(_FIRST_STATED, "", stated), (_FIRST_PORT, prefix, ports), (_FIRST_BUILT_IN, prefix, built_in)]
        wanted = {f"{start}{name}" for _, start, batch in batches for name in batch}
        others = (rule for rule in cluster.borrowed_entries(group, "securityRules") if rule["name"] not in wanted)
        taken = {(rule["direction"], rule["priority"]) for rule in others}
        taken |= {(rule.direction, rule.priority) for rule in stated.values()}
        bodies = []
        for first, start, batch in batches:
            for rule in (each for name, each in batch.items() if batch is stated or name not in stated):
                priority = rule.priority or next(p for p in count(first) if (rule.direction, p) not in taken)
                taken.add((rule.direction, priority))
                bodies.append(_rule(rule, priority) | {"name": names.fit(f"{start}{rule.name}")})
        tags = {name: value for subnet in subnets for name, value in subnet.spec.security_group.tags.items()}
        yield Resource(SECURITY_GROUP, group, {**cluster.regional(tags), "properties": {"securityRules": bodies}})


def _by_name(found: Iterable[SecurityRule]) -> dict[str, SecurityRule]:
    return {rule.name.lower(): rule for rule in found}


def _rule(rule: SecurityRule, priority: int) -> Body:
    properties = {
        "description": rule.description or ABSENT,
        "protocol": rule.protocol,
        "direction": rule.direction,
        "access": rule.action,
        "priority": priority,
        **_one_or_many("sourceAddressPrefix", "es", _widest(rule.sources or [rule.source or "*"])),
        **_one_or_many("destinationAddressPrefix", "es", [rule.destination]),
        **_one_or_many("sourcePortRange", "s", rule.source_ports.replace(" ", "").split(",")),
        **_one_or_many("destinationPortRange", "s", rule.destination_ports.replace(" ", "").split(",")),
        "sourceApplicationSecurityGroups": ABSENT,
        "destinationApplicationSecurityGroups": ABSENT,
    }
    return {"name": rule.name, "properties": properties}


def _widest(prefixes: list[str]) -> list[str]:
    """Azure refuses a rule in which one prefix holds another."""
    ranges = {each: ip_network(each, strict=False) for each in prefixes if re.fullmatch(r"[\d./]+|.*:.*", each)}
    inner = {
        text
        for text, each in ranges.items()
        for name, other in ranges.items()
        if each.network_address in other and (other.prefixlen, name) < (each.prefixlen, text)
    }
    return [each for each in prefixes if each not in inner]


def _one_or_many(field: str, plural: str, values: list[str]) -> Body:
    # Azure refuses a rule that has both forms, and takes '*' and service tags only in the singular.
    values = list(dict.fromkeys(values))
    return {field: values[0], field + plural: ABSENT} if len(values) == 1 else {field: ABSENT, field + plural: values}
