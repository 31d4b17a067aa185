"""The private DNS zone, link and record that name an internal API load balancer."""

import re
from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.engine.ids import ResourceId
from controller.engine.model import Body, Kind, Resource
from controller.engine.ownership import TAG_PREFIX
from controller.machines.desired import DesiredMachines

_TAG_LIMIT, _OWNERSHIP_TAGS = 15, 2
_KEPT_TAG_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
"""Azure DNS drops any other without a word."""
_COUNTED = ("RecordSets", "VirtualNetworkLinks", "VirtualNetworkLinksWithRegistration")
ZONE = Kind(
    names.PRIVATE_ZONES,
    found_by="id",
    read_only=("internalId", *(f"{count}{what}" for count in ("numberOf", "maxNumberOf") for what in _COUNTED)),
    tag_limit=_TAG_LIMIT,
)
LINK = Kind(
    f"{names.PRIVATE_ZONES}/virtualNetworkLinks",
    found_by="parent",
    immutable=("virtualNetwork.id",),
    read_only=("virtualNetworkLinkState",),
    shared=True,
    tag_limit=_TAG_LIMIT,
)
RECORD = Kind(
    f"{names.PRIVATE_ZONES}/A",
    found_by="parent",
    read_only=("fqdn", "isAutoRegistered"),
    owner_field="metadata.azureclusterowner",
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    network = cluster.network
    if (name := network.private_name) and name.record:
        yield Resource(ZONE, name.record.parent, _global(cluster, name.record.parent))
        for vnet, link in name.links.items():
            properties = {"virtualNetwork": vnet.reference(), "registrationEnabled": False}
            yield Resource(LINK, link, {**_global(cluster, link), "properties": properties})
        address = {"ipv4Address": network.api_server_lb.frontends[0].private_ip}
        yield Resource(RECORD, name.record, {"properties": {"ttl": 300, "aRecords": [address]}})


def _global(cluster: Cluster, resource_id: ResourceId) -> Body:
    """With the tags that it has already, and as many more as DNS takes, by name."""
    wanted, built = cluster.regional()["tags"], cluster.built.get(resource_id)
    present = {name.lower() for name in (built.body.get("tags") or {} if built else ())}
    ours = {name for name in present if name.startswith(TAG_PREFIX)}
    room = _TAG_LIMIT - len(present - ours) - max(len(ours), _OWNERSHIP_TAGS)
    new = sorted(name for name in wanted if name.lower() not in present and _KEPT_TAG_NAME.fullmatch(name))
    kept = {name: value for name, value in wanted.items() if name.lower() in present or name in new[: max(room, 0)]}
    return {"location": "global", "tags": kept}
