"""What the cloud provider's route controller makes of a route table."""

import re
from collections.abc import Iterable
from ipaddress import ip_network

from controller.sandbox.arm.wire import Json

NodeRoute = tuple[str, str, str]
"""A node's name, one of its pod CIDRs, and its address of that family."""


def synced(present: list[Json], pod_ranges: Iterable[str], nodes: Iterable[NodeRoute]) -> list[Json]:
    """It takes every route that starts or ends in the pods' ranges for its own, whoever made it."""
    ranges = [ip_network(cidr) for cidr in pod_ranges]
    missing = {route["name"]: route for route in map(_route, nodes)}
    kept = []
    for route in present:
        wanted = missing.get(route["name"])
        if wanted and wanted["properties"].items() <= route["properties"].items():
            del missing[route["name"]]
            kept.append(route)
        elif not wanted:
            prefix = route["properties"]["addressPrefix"]
            ends = (ip_network(prefix)[0], ip_network(prefix)[-1]) if "/" in prefix else ()
            kept += [] if any(end in cidr for end in ends for cidr in ranges) else [route]
    return [*kept, *missing.values()]


def _route(node: NodeRoute) -> Json:
    name, cidr, address = node
    hop = {"addressPrefix": cidr, "nextHopType": "VirtualAppliance", "nextHopIpAddress": address}
    return {"name": f"{name}____{re.sub('[.:/]', '', cidr)}", "properties": hop}
