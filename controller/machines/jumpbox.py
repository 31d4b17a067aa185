"""The jumpbox's size. Its default has changed, and one that was made under another stays as it is."""

from controller.api import stored
from controller.api.cluster import Cluster
from controller.engine.model import dig
from controller.machines.catalog import Catalog

_FIRST_DEFAULT = stored.JUMPBOX["vmSize"]
_DEFAULTS = ("Standard_B2als_v2", "Standard_B2ls_v2", "Standard_B2s_v2", _FIRST_DEFAULT)


def jumpbox_size(cluster: Cluster, catalog: Catalog) -> str:
    assert cluster.spec.jumpbox
    built = cluster.built.get(cluster.network.appliances["jumpbox"].id)
    running = dig(built and built.properties, "hardwareProfile", "vmSize")
    return str(cluster.spec.jumpbox.vm_size or running or _default(cluster, catalog))


def jumpbox_hash(cluster: Cluster, catalog: Catalog, made_from: str | None) -> str:
    """The hash that it was made from, if that is the spec's under any default."""
    if made_from and made_from in (stored.jumpbox_hash(cluster.spec, size) for size in _DEFAULTS):
        return made_from
    return stored.jumpbox_hash(cluster.spec, _default(cluster, catalog))


def _default(cluster: Cluster, catalog: Catalog) -> str:
    return str(_FIRST_DEFAULT if cluster.spec.on_stack_hub else next(filter(catalog.size, _DEFAULTS), _DEFAULTS[0]))
