"""What shows only in the finished resources, such as the tags that each ends up with."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from controller.api.checks.general import stated_fields
from controller.api.cluster import Cluster
from controller.api.problems import InvalidInputError, Objection
from controller.engine.ownership import STORED_TAG_PREFIX
from controller.machines.catalog import Catalog
from controller.planning import finished_steps


def unwritable(cluster: Cluster, catalog: Catalog) -> Iterator[Objection]:
    """Once something is built, each write is refused on its own, and the rest go on."""
    if cluster.has_been_written:
        return
    one_each = [pool.model_copy(update={"count": 1}) if pool.on_vms else pool for pool in cluster.spec.node_pools]
    try:
        steps = finished_steps(replace(cluster, spec=cluster.spec.model_copy(update={"node_pools": one_each})))
    except InvalidInputError as error:
        # These rest on guesses, and a region's real catalog has the last word.
        faults = error.faults if catalog.offers_any_size else ()
        yield from (Objection(fault.path, fault.message, is_certain=True) for fault in faults)
        return
    for step in (each for each in steps if each.body is None):
        # What may turn out to be borrowed gets none of the user's tags.
        yield Objection(step.id.label, step.detail, is_certain=step.id not in cluster.network.shared)


def own_tags(cluster: Cluster, catalog: Catalog) -> Iterator[Objection]:
    for path, _, value in stated_fields(cluster.spec):
        for name in value if path.endswith((".tags", ".additionalTags")) else ():
            if name.lower().startswith(STORED_TAG_PREFIX):
                yield Objection(
                    f"{path}[{name!r}]", f"names that start with {STORED_TAG_PREFIX} are the operator's own"
                )
