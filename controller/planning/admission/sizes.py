"""What a VM size must be able to do for the machines that are to have it."""

from __future__ import annotations

from collections.abc import Iterator

from controller.api.checks.machines import machine_groups
from controller.api.cluster import Cluster
from controller.api.problems import Objection
from controller.machines.catalog import Catalog
from controller.machines.sizes import RETIRED, SizeName


def retired(cluster: Cluster, catalog: Catalog) -> Iterator[Objection]:
    """An older subscription may go on using one. Other clouds keep their own calendars."""
    spec = cluster.spec
    stated = {path: group.vm_size for path, group in machine_groups(cluster)}
    stated |= {"spec.jumpbox": spec.jumpbox.vm_size} if spec.jumpbox and spec.jumpbox.vm_size else {}
    for path, name in stated.items() if spec.azure_environment == "AzurePublicCloud" else ():
        if SizeName.parse(name).is_retired:
            message = f"{name} {RETIRED}; prefer a current size, such as Standard_D2ds_v6 or Standard_B2s_v2"
            yield Objection(f"{path}.vmSize", message, is_advice=True)
