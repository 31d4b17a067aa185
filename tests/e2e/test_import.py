"""What `import` prints goes through real kubectl, and becomes a cluster."""

import json

import pytest

from controller.api.problems import InvalidInputError
from tests.support.examples import DEFINITION, SHARED_DATA, patched
from tests.support.imports import CAPZ_CLUSTERS, imported, needs_data

DEFINITIONS = [
    "ex-e2e-tests-kubernetes-windows-hybrid-definition",
    "own-jumpbox-managed",
    "own-kms-system-identity",
    "own-azure-stack",
    "own-dualstack-standard",
]


async def reaches_ready(cluster, sandbox, content):
    manifests, notices = imported(content, name="demo", subscription_id=cluster.azure.subscription)
    placed = {"metadata": {"namespace": cluster.namespace, "labels": {"operator": cluster.operator}}}
    manifests = [patched(each, placed) for each in manifests]
    await sandbox.kubectl("apply", "-f-", stdin="\n".join(map(json.dumps, manifests)))
    if "move it to azurecluster-system" in notices:
        await cluster.stalled("IdentityUnusable", "is allowed only in azurecluster-system")
        moved = {"namespace": "azurecluster-system", "name": cluster.namespace}
        identity = next(each for each in manifests if each["kind"] == "AzureClusterIdentity")
        changed = (patched(identity, {"metadata": moved}), patched(manifests[-1], {"spec": {"identityRef": moved}}))
        await sandbox.kubectl("apply", "-f-", stdin="\n".join(map(json.dumps, changed)))
    return await cluster.ready()


async def test_an_aks_engine_definition_becomes_a_cluster(cluster, sandbox):
    status = await reaches_ready(cluster, sandbox, DEFINITION)
    assert (status["controlPlane"]["summary"], status["nodes"]["summary"]) == ("3/3", "4/4")


@needs_data
@pytest.mark.parametrize(
    "path",
    [*CAPZ_CLUSTERS, *(SHARED_DATA / f"apimodels/{name}.json" for name in DEFINITIONS)],
    ids=lambda path: path.stem,
)
@pytest.mark.sampled
async def test_the_peers_own_clusters_reach_ready(cluster, sandbox, path):
    status = await reaches_ready(cluster, sandbox, path.read_bytes())
    assert status["nodes"]["ready"] >= 2


@needs_data
def test_a_managed_cluster_is_refused_by_name():
    with pytest.raises(InvalidInputError, match="managed AKS"):
        imported((SHARED_DATA / "capz-manifests/aks.yaml").read_bytes())
