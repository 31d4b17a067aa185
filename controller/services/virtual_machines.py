"""VMs of the control plane and of pools, and the jumpbox, with the disks that are made and deleted with them."""

from collections.abc import Iterator
from dataclasses import replace

from controller.api import names
from controller.api.cluster import Cluster
from controller.engine.model import ABSENT, Initially, Kind, Resource
from controller.lifecycle.catalog import Size
from controller.lifecycle.roster import Roster
from controller.services.parts.access import ASSIGNED, identity
from controller.services.parts.profiles import must_come_first, os_profile, pricing, ssh_access
from controller.services.parts.storage import default_image, purchase_plan, storage_profile

VIRTUAL_MACHINE = Kind(
    names.VIRTUAL_MACHINES,
    operations="virtual_machines",
    entries={"networkProfile.networkInterfaces": "id", ASSIGNED: ""},
    read_only=("vmId", "resources", "instanceView", "storageProfile.imageReference.exactVersion"),
    write_only=("osProfile.customData", "osProfile.adminPassword"),
    patchable=("tags",),
)


def build(cluster: Cluster, roster: Roster) -> Iterator[Resource]:
    """A machine is never rebuilt in place, so most of it is stated only initially."""
    yield from _jumpbox(cluster, roster)
    for member in roster.vms:
        config, storage = member.template.config, storage_profile(member.template, member.vm)
        os_disk = {
            key: value if key == "deleteOption" else Initially(value) for key, value in storage["osDisk"].items()
        }
        properties = {
            "hardwareProfile": Initially({"vmSize": config.machine.vm_size}),
            "storageProfile": {key: Initially(value) for key, value in storage.items()} | {"osDisk": os_disk},
            "osProfile": Initially({"computerName": member.vm.name, **os_profile(config, member.first)}),
            "networkProfile": {"networkInterfaces": [{**member.nic.reference(), "properties": {"primary": True}}]},
            "availabilitySet": Initially(member.availability_set.reference() if member.availability_set else ABSENT),
            "diagnosticsProfile": Initially({"bootDiagnostics": {"enabled": True}}),
            **{key: Initially(value) for key, value in pricing(config).items()},
        }
        body = {
            **cluster.placed(dict(member.stamp)),
            "zones": Initially([member.zone] if member.zone else ABSENT),
            "plan": Initially(purchase_plan(member.template)),
            **identity(cluster, config.machine, member.vm, member.current),
            "properties": properties,
        }
        after = () if member.exists else (*must_come_first(config), names.storage_account(member.vm))
        yield Resource(VIRTUAL_MACHINE, member.vm, body, after=after, frozen=member.frozen)


def _jumpbox(cluster: Cluster, roster: Roster) -> Iterator[Resource]:
    if (spec := cluster.spec.jumpbox) and roster.jumpbox:
        vm, on_hub = cluster.network.appliances["jumpbox"].id, cluster.spec.on_stack_hub
        disk = {"name": f"{vm.name}_OSDisk", "createOption": "FromImage", "deleteOption": "Delete"}
        disk_size = {
            "diskSizeGB": spec.os_disk_size_gb,
            "managedDisk": {"storageAccountType": "Standard_LRS" if on_hub else "StandardSSD_LRS"},
        }
        size = roster.catalog.size(spec.vm_size) or Size.guessed(spec.vm_size, ())
        image = default_image(replace(size, second_generation=False) if on_hub else size).model_dump(
            exclude={"third_party_image"}
        )
        properties = {
            "hardwareProfile": Initially({"vmSize": spec.vm_size}),
            "storageProfile": Initially({"imageReference": image, "osDisk": disk | disk_size}),
            "osProfile": Initially({"computerName": vm.name, **ssh_access(cluster, roster.credentials.ssh_key)}),
            "networkProfile": {"networkInterfaces": [names.nic_of(vm).reference()]},
        }
        yield Resource(VIRTUAL_MACHINE, vm, {**cluster.placed(dict(roster.jumpbox)), "properties": properties})
