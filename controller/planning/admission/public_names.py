"""Names that Azure puts in public DNS may not hold its trademarks."""

from __future__ import annotations

from collections.abc import Iterator

from pydantic import BaseModel

from controller.api import names
from controller.api.cluster import Cluster
from controller.api.network import PublicIP
from controller.api.problems import Objection
from controller.machines.catalog import Catalog


def reserved_words(cluster: Cluster, catalog: Catalog) -> Iterator[Objection]:
    spec = cluster.spec
    stated = {f"spec.nodePools[{index}].dnsLabel": pool.dns_label for index, pool in enumerate(spec.node_pools)}
    stated |= dict(_dns_names(spec.network_spec, "spec.networkSpec"))
    stated |= dict(_dns_names(spec.bastion_spec, "spec.bastionSpec"))
    if spec.kubernetes and spec.kubernetes.kms:
        stated["spec.kubernetes.kms.vaultName"] = spec.kubernetes.kms.vault_name
    # An address that exists keeps its own name.
    shared = {ip.dns_label: ip.id for ip in cluster.network.public_ips() if ip.id in cluster.network.shared}
    for path, name in stated.items():
        address = shared.get(name) if path.endswith(".dnsName") else None
        if address and cluster.is_borrowed(address):
            continue
        if name and (word := names.reserved_word_in(name)):
            message = f"Azure reserves '{word}' in public names, and would refuse {name}; choose another"
            yield Objection(path, message, is_certain=not address)


def _dns_names(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, PublicIP) and value.dns_name:
        yield f"{path}.dnsName", value.dns_name.partition(".")[0]
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _dns_names(item, f"{path}[{index}]")
    elif isinstance(value, BaseModel):
        for field in value.model_fields_set:
            yield from _dns_names(getattr(value, field), f"{path}.{type(value).model_fields[field].alias}")
