"""On Azure Stack Hub: an account for each VM whose disks are blobs. Deleting it is what deletes them."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.engine.model import Initially, Kind, Resource
from controller.machines.desired import DesiredMachines

STORAGE_ACCOUNT = Kind(
    names.STORAGE_ACCOUNTS,
    read_only=("primaryEndpoints", "primaryLocation", "statusOfPrimary", "creationTime", "keyCreationTime"),
    patchable=("tags",),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    for vm in desired.vms:
        account = names.storage_account(vm.id)
        if cluster.built.get(account) if vm.exists else vm.template.spec.storage_profile == "StorageAccount":
            sku = {"name": "Premium_LRS" if vm.template.size.premium_disks else "Standard_LRS"}
            yield Resource(STORAGE_ACCOUNT, account, {**cluster.regional(), "kind": "Storage", "sku": Initially(sku)})
