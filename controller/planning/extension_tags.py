"""Keeps additionalTags true on VMs' extensions. Writing one whole would run it again, so the tags API does it."""

from __future__ import annotations

from controller.api.cluster import Cluster
from controller.engine.merge import merge
from controller.engine.model import Observed
from controller.engine.ownership import TAG_PREFIX, Record, owner_of, read_record, with_ownership, without_ownership
from controller.engine.pieces import TagsWrite, tags_writes


def retagging(cluster: Cluster, extension: Observed) -> list[TagsWrite]:
    vm, owner = cluster.built.get(extension.id.parent), cluster.owner
    if not (vm and owner_of(vm) == owner == owner_of(extension)) or vm.busy or extension.busy:
        return []
    record, before = read_record(extension, owner), extension.body["tags"]
    current = without_ownership({"tags": before}, owner)
    own = {name: value for name, value in current.get("tags", {}).items() if name.startswith(TAG_PREFIX)}
    merged = merge(extension.kind, {"tags": cluster.regional(own)["tags"]}, current, record.entries)
    # The VM's tags are as the spec has them unless driftPolicy holds a change back, which then holds here too.
    changes = [each for each in merged.changes if each.path[5:-1] not in own]
    if not changes or any(vm.tag(each.path[5:-1]) != each.new for each in changes if each.new is not None):
        return []
    body = with_ownership(extension.kind, merged.body, owner, Record(record.created, frozenset(merged.entries)))
    return tags_writes(before, body["tags"], changes)
