"""NAT gateways: the nodes' way out to the internet."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.engine.model import ABSENT, Kind, Resource
from controller.machines.desired import DesiredMachines

NAT_GATEWAY = Kind(
    names.NAT_GATEWAYS,
    operations="nat_gateways",
    entries={"publicIpAddresses": "id"},
    immutable=("sku.*", "zones"),
    read_only=("subnets",),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    for gateway in cluster.network.nat_gateways:
        body = {
            **cluster.regional(),
            "sku": {"name": "Standard"},
            "zones": gateway.zones or ABSENT,
            "properties": {"publicIpAddresses": [gateway.ip.id.reference()] if gateway.ip else []},
        }
        yield Resource(NAT_GATEWAY, gateway.id, body)
