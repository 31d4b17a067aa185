from contextlib import AsyncExitStack
from uuid import uuid4

import pytest

from controller.clients.workload import Workloads
from tests.release.interface import shown_by_a_cluster
from tests.support.azure import Azure
from tests.support.cluster import APPLY, SHARED_OPERATOR, Cluster


@pytest.fixture
async def cluster_at(kube, sandbox):
    """Makes a handle in a given namespace and subscription, as stored names and hashes are derived from those."""
    async with AsyncExitStack() as stack:

        async def make(namespace, subscription, operator=None):
            path, body = f"/api/v1/namespaces/{namespace}", {"apiVersion": "v1", "kind": "Namespace"}
            await kube.call("PATCH", path, body | {"metadata": {"name": namespace}}, APPLY, {"fieldManager": "test"})
            azure, workloads = Azure(sandbox, subscription), Workloads(sandbox.settings["AZURECLUSTER_WORKLOAD_PROXY"])
            cluster = Cluster(kube, azure, namespace, "demo", operator or uuid4().hex[:8], workloads)
            stack.push_async_callback(workloads.close)
            for plural in ("secrets", "events"):
                stack.push_async_callback(kube.call, "DELETE", f"{path}/{plural}")
            stack.push_async_callback(cluster.discard)
            stack.callback(azure.reset)
            return cluster

        yield make


@pytest.fixture
async def shown(cluster_at, shared_operator):
    return await shown_by_a_cluster(
        await cluster_at("release-interface", str(uuid4()), SHARED_OPERATOR), shared_operator
    )
