"""Rules that an earlier release did not have. Each refuses a new cluster, or the edit that breaks it.

A cluster that already runs against one goes on as it was, with a warning.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from controller.api.cluster import Cluster
from controller.api.problems import InvalidInputError, Objection
from controller.api.validation import parse_cluster
from controller.machines.catalog import Catalog
from controller.machines.observed import ObservedState, Review
from controller.planning.admission import (
    addresses,
    bodies,
    cloud_provider,
    images,
    public_names,
    raw_flags,
    sizes,
    ssh_keys,
)
from controller.planning.fallback import accepted_spec

Rule = Callable[[Cluster, Catalog], Iterator[Objection]]
RULES: tuple[Rule, ...] = (
    public_names.reserved_words,
    addresses.hidden,
    raw_flags.beyond_azure,
    bodies.own_tags,
    bodies.unwritable,
    *cloud_provider.RULES,
    sizes.retired,
    sizes.enough_for_kubeadm,
    sizes.still_on_offer,
    sizes.capabilities,
    images.by_name,
    ssh_keys.usable,
)
_POOL = re.compile(r"(?<=^spec\.nodePools\[)[0-9]+")


def objections(cluster: Cluster, catalog: Catalog) -> list[Objection]:
    """Offline, `cluster.built` is empty and the catalog is guessed."""
    return [objection for rule in RULES for objection in rule(cluster, catalog)]


def review(observed: ObservedState) -> Review:
    if not (found := objections(observed.cluster, observed.catalog)):
        return Review()
    before = _in_force_until_now(observed)
    known = {_identity(each, before) for each in objections(before, observed.catalog)} if before else set()
    refused = tuple(each for each in found if not each.is_advice and _identity(each, observed.cluster) not in known)
    return Review(refused, tuple(each for each in found if each not in refused))


def _in_force_until_now(observed: ObservedState) -> Cluster | None:
    """Without a record of it, no edit can be blamed, so the spec is taken to have run as it is."""
    cluster = observed.cluster
    if not cluster.has_been_written:
        return None
    if (accepted := accepted_spec(observed.state, observed.meta)) not in (None, observed.spec):
        with suppress(InvalidInputError):
            metadata = {"name": cluster.name, "namespace": cluster.namespace}
            return parse_cluster({"metadata": metadata, "spec": accepted}).as_built(cluster.built)
    return cluster


def _identity(objection: Objection, cluster: Cluster) -> tuple[str, str]:
    """The same wherever its pool stands in the list."""
    return _POOL.sub(lambda index: cluster.spec.node_pools[int(index[0])].name, objection.path), objection.message
