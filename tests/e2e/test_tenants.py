"""The lines of docs/security.md that no other file covers."""

import re

import pytest
from aiohttp import web

from controller.api.identity import IdentitySpec
from controller.api.problems import InvalidInputError
from controller.api.validation import parse_cluster
from controller.clients.kube import KubeError
from controller.sandbox.arm import server
from controller.sandbox.processes import free_ports
from tests.support.cluster import API
from tests.support.examples import EXAMPLES, ROOT, example

NAMES_AND_IDS = re.compile(r"(?i)(name|id|ids|group|suffix)$")


def with_each_name_changed(value, change, path="", key=""):
    if isinstance(value, dict):
        for name, item in value.items():
            for where, changed in with_each_name_changed(item, change, f"{path}.{name}", name):
                yield where, value | {name: changed}
    elif isinstance(value, list):
        for index, item in enumerate(value):
            for where, changed in with_each_name_changed(item, change, path, key):
                yield where, [*value[:index], changed, *value[index + 1 :]]
    elif isinstance(value, str) and (NAMES_AND_IDS.search(key) or value.startswith("/subscriptions/")):
        yield path, change(value)


@pytest.mark.parametrize("ending", ["/../other", "?api-version=1", "#", "%2f..", "\\..", "\n"])
@pytest.mark.sampled("/../other", "?api-version=1")
def test_no_name_or_id_can_lead_to_another_path(ending):
    tried, accepted = set(), set()
    for resource in (example(path.stem) for path in EXAMPLES):
        for path, spec in with_each_name_changed(resource["spec"], lambda text: text + ending):
            tried.add(path)
            try:
                parse_cluster(resource | {"spec": spec})
            except InvalidInputError:
                continue
            accepted.add(path)
    assert len(tried) > 30
    # These are flags of the API server, and reach no URL.
    assert {path for path in accepted if not path.startswith(".kubernetes.oidc.")} == set()


async def test_an_identity_can_name_no_file_and_no_address(kube, cluster):
    assert set(IdentitySpec.model_json_schema()["properties"]) == {
        *("type", "clientID", "tenantID", "clientSecret", "allowedNamespaces")
    }
    guid = cluster.azure.subscription
    identity = {"apiVersion": API.removeprefix("/apis/"), "kind": "AzureClusterIdentity", "metadata": {"name": "team"}}
    collection = f"{API}/namespaces/{cluster.namespace}/azureclusteridentities"
    for fields in ({"certPath": "/etc/passwd"}, {"tenantID": "../elsewhere"}):
        spec = {"type": "WorkloadIdentity", "clientID": guid, "tenantID": guid, **fields}
        with pytest.raises(KubeError, match=next(iter(fields))):
            await kube.call("POST", collection, identity | {"spec": spec}, query={"fieldValidation": "Strict"})


async def test_another_clusters_resources_cannot_be_adopted_or_deleted(cluster, clusters, azure):
    await cluster.converge("network-only")
    before, thief = azure.all(), await clusters(name="thief")
    taken = [azure.id("vnet", "demo-vnet")]
    await thief.apply("network-only", resourceGroup="demo", adopt=taken, networkSpec={"vnet": {"name": "demo-vnet"}})
    await thief.stalled()
    await thief.delete()
    assert azure.all() == before


@pytest.mark.parametrize("link", ["nextLink", "Azure-AsyncOperation", "redirect"])
async def test_a_link_in_a_reply_gets_no_token(cluster, azure, monkeypatch, link):
    seen, port, honest = [], free_ports(1)[0], server.route
    elsewhere = f"http://127.0.0.1:{port}/"

    async def listen(request):
        seen.append(request)
        return web.json_response({"value": []})

    def route(cloud, request):
        reply = honest(cloud, request)
        if request.path.startswith(azure.root) and request.path.endswith("/loadBalancers"):
            if link == "nextLink":
                reply.body["nextLink"] = elsewhere
            elif link == "redirect":
                reply.status, reply.headers["Location"] = 307, elsewhere
        elif link in reply.headers:
            reply.headers[link] = elsewhere
        return reply

    runner = web.ServerRunner(web.Server(listen))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    monkeypatch.setattr(server, "route", route)
    await cluster.apply("network-only")
    # An operation's address is only a hint, so it does without.
    await (cluster.ready() if link == "Azure-AsyncOperation" else cluster.stalled())
    await runner.cleanup()
    assert not seen


def test_each_line_of_the_threat_model_names_a_test_that_exists():
    rows = re.findall(r"(?m)^\|(?!-).*", (ROOT / "docs/security.md").read_text())[1:]
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = [re.findall(r"`(test_\w+)`", row) for row in rows]
    assert len(named) > 8
    assert all(named)
    assert [name for names in named for name in names if f"def {name}(" not in tests] == []
