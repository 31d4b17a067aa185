"""The private DNS zone, link and record that name an internal API load balancer."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.engine.model import Kind, Resource
from controller.machines.desired import DesiredMachines

_API_VERSION, _TAG_LIMIT = "2024-06-01", 15
_COUNTED = ("RecordSets", "VirtualNetworkLinks", "VirtualNetworkLinksWithRegistration")
ZONE = Kind(
    names.PRIVATE_ZONES,
    api_version=_API_VERSION,
    found_by="id",
    read_only=("internalId", *(f"{count}{what}" for count in ("numberOf", "maxNumberOf") for what in _COUNTED)),
    tag_limit=_TAG_LIMIT,
)
LINK = Kind(
    f"{names.PRIVATE_ZONES}/virtualNetworkLinks",
    api_version=_API_VERSION,
    found_by="parent",
    immutable=("virtualNetwork.id",),
    read_only=("virtualNetworkLinkState",),
    shared=True,
    tag_limit=_TAG_LIMIT,
)
RECORD = Kind(
    f"{names.PRIVATE_ZONES}/A",
    api_version=_API_VERSION,
    found_by="parent",
    read_only=("fqdn", "isAutoRegistered"),
    owner_field="metadata.azureclusterowner",
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    network = cluster.network
    if (name := network.private_name) and name.record:
        everywhere = cluster.regional() | {"location": "global"}
        yield Resource(ZONE, name.record.parent, everywhere)
        for vnet, link in name.links.items():
            properties = {"virtualNetwork": vnet.reference(), "registrationEnabled": False}
            yield Resource(LINK, link, {**everywhere, "properties": properties})
        address = {"ipv4Address": network.api_server_lb.frontends[0].private_ip}
        yield Resource(RECORD, name.record, {"properties": {"ttl": 300, "aRecords": [address]}})
