"""The tags API, which changes a resource's tags and needs no right on the resource itself."""

from controller.sandbox.arm.cloud import Cloud
from controller.sandbox.arm.wire import Json, Reply, require

SUFFIX = "/providers/Microsoft.Resources/tags/default"


def patch(cloud: Cloud, path: str, body: Json) -> Reply:
    stored, given = cloud.find(path[: -len(SUFFIX)]), body["properties"]["tags"]
    require(body["operation"] in ("Merge", "Delete"), "NotSimulated", "Only Merge and Delete are simulated.", 501)
    named = {name.lower(): value for name, value in given.items()}
    is_merge, before = body["operation"] == "Merge", stored.body.get("tags") or {}
    tags = {k: v for k, v in before.items() if k.lower() not in named or not (is_merge or named[k.lower()] == v)}
    tags |= given if is_merge else {}
    cloud.patch(stored.id, {"tags": tags}, {})
    cloud.settle(stored)
    return Reply(200, {"id": path, "name": "default", "type": "Microsoft.Resources/tags", "properties": {"tags": tags}})
