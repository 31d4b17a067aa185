"""Azure Bastion."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.engine.model import Kind, Resource
from controller.machines.desired import DesiredMachines

BASTION = Kind(
    names.BASTIONS,
    operations="bastion_hosts",
    found_by="id",
    entries={"ipConfigurations": "name"},
    immutable=("ipConfigurations*",),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    if spec := cluster.spec.bastion_spec.azure_bastion:
        bastion = cluster.network.appliances["bastion"]
        address = {"subnet": bastion.subnet.id.reference(), "publicIPAddress": bastion.ip.id.reference()}
        name = next(iter(cluster.built.entries(bastion.id, "ipConfigurations")), "primary")
        properties = {
            # A Basic host does not show it.
            **({"enableTunneling": spec.enable_tunneling} if spec.sku == "Standard" else {}),
            "ipConfigurations": [{"name": name, "properties": address}],
        }
        yield Resource(BASTION, bastion.id, {**cluster.regional(), "sku": {"name": spec.sku}, "properties": properties})
