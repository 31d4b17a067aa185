"""A Cosmos DB account with the etcd API: a preview of 2019 that Azure may no longer offer."""

from base64 import b64encode
from collections.abc import Iterator

from controller.api import names
from controller.api.cluster import Cluster
from controller.engine.model import Initially, Kind, Resource
from controller.machines.desired import DesiredMachines

COSMOS_ACCOUNT = Kind(
    names.COSMOS_ACCOUNTS,
    found_by="id",
    read_only=("documentEndpoint", "readLocations", "writeLocations", "failoverPolicies", "instanceId"),
    patchable=("tags",),
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    if not cluster.cosmos:
        return
    client = desired.credentials.pairs.get("etcd")
    consistency = {"defaultConsistencyLevel": "BoundedStaleness", "maxStalenessPrefix": 100, "maxIntervalInSeconds": 5}
    properties = {
        "databaseAccountOfferType": "Standard",
        "capabilities": [{"name": "EnableEtcd"}],
        "consistencyPolicy": consistency,
        "locations": [{"locationName": cluster.spec.region, "failoverPriority": 0}],
        "primaryClientCertificatePemBytes": b64encode(client.public_pem).decode() if client else "<etcd's CA>",
    }
    body = {
        **cluster.regional({"defaultExperience": "Etcd"}),
        "kind": "GlobalDocumentDB",
        "properties": {name: Initially(value) for name, value in properties.items()},
    }
    yield Resource(COSMOS_ACCOUNT, cluster.cosmos, body)
