"""Route tables. The cloud provider adds a route per node; the merge keeps those."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.api.network import Route
from controller.engine.model import ABSENT, Body, Kind, Resource
from controller.machines.desired import DesiredMachines

ROUTE_TABLE = Kind(
    names.ROUTE_TABLES,
    operations="route_tables",
    entries={"routes": "name"},
    borrowed_entries=("routes",),
    read_only=("subnets",),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    subnets = cluster.network.subnets
    for table in dict.fromkeys(subnet.route_table for subnet in subnets if subnet.route_table):
        stated = {route.name: route for s in subnets if s.route_table == table for route in s.spec.route_table.routes}
        properties = {"routes": [_route(route) for route in stated.values()]} if stated else {}
        yield Resource(ROUTE_TABLE, table, {**cluster.regional(), "properties": properties})


def _route(route: Route) -> Body:
    hop = {"nextHopType": route.next_hop_type, "nextHopIpAddress": route.next_hop_ip or ABSENT}
    return {"name": route.name, "properties": {"addressPrefix": route.address_prefix, **hop}}
