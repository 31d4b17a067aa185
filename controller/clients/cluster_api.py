"""The InfraCluster contract, for a network-only cluster that a Cluster API `Cluster` owns."""

from urllib.parse import quote

from controller.clients.kube import Object
from controller.clients.management import Management

_GROUP = "cluster.x-k8s.io"
PAUSED, MANAGED_BY = f"{_GROUP}/paused", f"{_GROUP}/managed-by"


def owner_path(resource: Object) -> str | None:
    for owner in resource["metadata"].get("ownerReferences") or ():
        group, _, version = owner["apiVersion"].partition("/")
        if (group, owner["kind"]) == (_GROUP, "Cluster") and version.isalnum() and owner["name"].strip("."):
            namespace, name = resource["metadata"]["namespace"], quote(owner["name"], safe="")
            return f"/apis/{_GROUP}/{version}/namespaces/{namespace}/clusters/{name}"
    return None


async def why_paused(management: Management, resource: Object) -> str:
    if PAUSED in (resource["metadata"].get("annotations") or {}):
        return f"It has the annotation {PAUSED}"
    path = owner_path(resource)
    owner = await management.kube.get(path) if path else None
    return "Its Cluster is paused" if owner and (owner.get("spec") or {}).get("paused") else ""


async def publish_endpoint(management: Management, resource: Object, status: Object) -> bool:
    """The one thing that is ever written to a spec. True if it was."""
    stated = resource["spec"].get("controlPlaneEndpoint") or {}
    endpoint = status.get("controlPlaneEndpoint")
    if (
        not (endpoint and owner_path(resource))
        or "controlPlane" in resource["spec"]
        or {"host", "port"} <= stated.keys()
    ):
        return False
    await management.patch_spec(resource, {"controlPlaneEndpoint": endpoint | stated})
    return True
