"""The vault and key for encryption at rest. A vault that was deleted is recovered, and never purged."""

from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.bootstrap.encryption import VERSION_TAG, key_version
from controller.engine.model import ABSENT, Initially, Kind, Resource, dig
from controller.engine.ownership import OWNER_TAG
from controller.machines.desired import DesiredMachines
from controller.services.parts.access import identity_value

VAULT = Kind(
    names.VAULTS,
    found_by="id",
    read_only=("vaultUri", "privateEndpointConnections", "hsmPoolResourceId"),
    write_only=("createMode",),
)
KEY = Kind(f"{names.VAULTS}/keys", found_by="id", goes_with_parent=True, tag_limit=15)
DELETED_VAULT = Kind(names.DELETED_VAULTS, found_by="id")


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    plane, vault, key = cluster.spec.control_plane, cluster.vault, cluster.vault_key
    if not (plane and vault and key and (kms := cluster.kubernetes.kms)):
        return
    observed, deleted = (each and cluster.built.get(each) for each in (vault, cluster.deleted_vault))
    # Another owner's vault of this name is not ours to bring back.
    old_tags = dig(deleted and deleted.properties, "tags") or {}
    recovering = not observed and old_tags.get(OWNER_TAG) == cluster.owner
    version = old_tags.get(VERSION_TAG) if recovering else key_version(cluster)
    first = desired.control_plane[0].id if desired.control_plane else cluster.group
    properties = {
        "tenantId": dig(observed and observed.properties, "tenantId")
        or identity_value(cluster, plane, first, "tenantId"),
        "sku": {"family": "A", "name": kms.sku.lower()},
        "enableRbacAuthorization": True,
        "enablePurgeProtection": True,
        "createMode": Initially("recover" if recovering else ABSENT),
    }
    yield Resource(
        VAULT, vault, {**cluster.regional({VERSION_TAG: version} if version else {}), "properties": properties}
    )
    shape = {"kty": "RSA-HSM" if kms.sku == "Premium" else "RSA", "keySize": 2048, "keyOps": ["encrypt", "decrypt"]}
    yield Resource(KEY, key, {"properties": shape}, frozen=True)
