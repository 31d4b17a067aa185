"""Public IPs, for load balancers and NAT gateways."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.engine.model import ABSENT, Body, Initially, Kind, Resource
from controller.machines.desired import DesiredMachines

PUBLIC_IP = Kind(
    names.PUBLIC_IPS,
    operations="public_ip_addresses",
    immutable=("sku.*", "zones", "publicIPAddressVersion", "ipTags"),
    read_only=("ipConfiguration", "natGateway", "dnsSettings.fqdn"),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    everywhere = [] if cluster.spec.extended_location else list(desired.catalog.zones)
    for ip in cluster.network.public_ips():
        properties: Body = {"publicIPAllocationMethod": "Static", "publicIPAddressVersion": ip.version}
        if ip.dns_label:
            properties["dnsSettings"] = {"domainNameLabel": ip.dns_label}
        if ip.ip_tags:
            properties["ipTags"] = [{"ipTagType": tag.type, "tag": tag.tag} for tag in ip.ip_tags]
        zones = everywhere if ip.zones is None else ip.zones
        # Azure widens any two zones to all that the region has, so only one zone, or none, can be compared.
        exact = ip.zones is not None and len(zones) < 2
        stated_zones = zones or ABSENT if exact else Initially(zones or ABSENT)
        body = {
            **cluster.placed(),
            "sku": {"name": cluster.spec.network_sku},
            "zones": stated_zones,
            "properties": properties,
        }
        yield Resource(PUBLIC_IP, ip.id, body)
