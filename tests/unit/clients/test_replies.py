"""Whatever a server sends, a client returns what was asked for or raises its own error."""

import asyncio
import itertools
import json
from contextlib import suppress
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import given, settings
from hypothesis import strategies as st
from kubernetes.aio.client import Configuration

from controller.api.identity import IdentitySpec
from controller.api.spec import Handling
from controller.clients.azure import Azure, Login
from controller.clients.kube import Kube, KubeError
from controller.clients.settings import Settings
from controller.clients.workload import Access, WorkloadApi, WorkloadError, Workloads
from controller.engine.errors import ArmError
from controller.engine.ids import ResourceId
from controller.engine.model import Kind
from controller.engine.plan import GROUP_TYPE
from controller.sandbox.tls import KeyPair

GUID = "11111111-1111-1111-1111-111111111111"
GROUP = ResourceId.of_group(GUID, "demo")
BY_SDK = Kind("Microsoft.Network/routeTables", operations="route_tables")
BY_ID = Kind("Microsoft.KeyVault/vaults")
TABLE, VAULT = GROUP.resource(BY_SDK.type, "a"), GROUP.resource(BY_ID.type, "a")
PUBLIC = Handling.model_validate({"subscriptionID": GUID})
HUB = Handling.model_validate({"subscriptionID": GUID, "azureEnvironment": "AzureStackCloud"})
IDENTITY = {"type": "ServicePrincipal", "tenantID": GUID, "clientID": GUID, "clientSecret": {"name": "login"}}
LOGIN = Login("test", IdentitySpec.model_validate(IDENTITY), b"password")
NODES = "/api/v1/nodes"


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)

    def response(self):
        body = self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()
        return web.Response(body=body, status=self.status, headers={"Content-Type": "application/json"} | self.headers)


class Clients:
    """Every client, with one server on loopback as all of its endpoints."""

    async def start(self, folder):
        ca = KeyPair.issue("ca")
        pair, bundle = KeyPair.issue("server", ca, ("127.0.0.1",)), str(ca.save(folder / "ca")[0])
        self.server = RawTestServer(self.answer)
        await self.server.start_server(ssl=pair.server_context(folder / "server"))
        self.url = f"https://127.0.0.1:{self.server.port}"
        values = dict.fromkeys(("ARM_ENDPOINT", "AUTHORITY", "VAULT_ENDPOINT"), self.url) | {"CA_BUNDLE": bundle}
        # The clock races, so that no call waits for the request budget.
        self.azure, self.hub = (Azure(Settings(values), itertools.count(step=10**10).__next__) for _ in range(2))
        self.arm = await self.azure.subscription(LOGIN, PUBLIC)
        self.kube, self.workloads = Kube(Configuration(host=self.url, ssl_ca_cert=bundle)), Workloads(None)
        access = Access(self.url, ca.certificate_pem, pair.certificate_pem + pair.key_pem)
        self.workload = WorkloadApi(self.workloads, access)

    async def close(self):
        for each in (self.azure, self.hub, self.kube, self.workloads, self.server):
            await each.close()

    async def answer(self, request):
        if request.path == f"/{GUID}/oauth2/v2.0/token":
            return web.json_response({"access_token": "token", "expires_in": 3600, "token_type": "Bearer"})
        if request.path.lower() == str(GROUP).lower():
            return web.json_response({"id": str(GROUP)})
        return self.reply.response()

    async def hub_metadata(self):
        self.hub._endpoints.clear()
        await self.hub.subscription(LOGIN, HUB)

    async def sign_in(self):
        elsewhere = IdentitySpec.model_validate(IDENTITY | {"tenantID": GUID.replace("1", "2")})
        subscription = await self.azure.subscription(
            Login("other", elsewhere, self.reply.response().body.hex().encode() + b"x"), PUBLIC
        )
        await subscription.get(BY_ID, VAULT)

    async def kube_items(self):
        return [item async for item in self.kube.items(NODES)]


AZURE = {
    "get by SDK": lambda c: c.arm.get(BY_SDK, TABLE),
    "get by id": lambda c: c.arm.get(BY_ID, VAULT),
    "list by SDK": lambda c: c.arm.list_in(BY_SDK, GROUP),
    "list by id": lambda c: c.arm.list_in(BY_ID, GROUP),
    "inventory": lambda c: c.arm.observe(GROUP, [Kind(GROUP_TYPE, operations="resource_groups")], (), "a/b"),
    "poll": lambda c: c.arm.poll(f"{c.url}/operation"),
    "catalog": lambda c: c.arm.catalog("westeurope"),
    "quota": lambda c: c.arm.quota("westeurope"),
    "permissions": lambda c: c.arm.rights(str(GROUP)),
    "vault secret": lambda c: c.azure.vault_secret(LOGIN, PUBLIC, f"{VAULT}/secrets/ca"),
    "hub metadata": Clients.hub_metadata,
}
AZURE_LISTS = ["list by SDK", "list by id", "inventory", "catalog", "quota", "permissions"]
KUBERNETES = {
    "workload get": (WorkloadError, lambda c: c.workload.get(f"{NODES}/a")),
    "workload apply": (WorkloadError, lambda c: c.workload.apply(f"{NODES}/a", {})),
    "workload items": (WorkloadError, lambda c: c.workload.items(NODES)),
    "management get": (KubeError, lambda c: c.kube.get(f"{NODES}/a")),
    "management items": (KubeError, Clients.kube_items),
    "finalizer": (KubeError, lambda c: c.kube.set_finalizer(NODES, {"metadata": {"resourceVersion": "1"}}, "a", True)),
}
EVERY_CALL = [
    *((ArmError, call) for call in AZURE.values()),
    (ArmError, lambda c: c.arm.send("PUT", BY_SDK, TABLE, {}, {})),
    (ArmError, Clients.sign_in),
    *KUBERNETES.values(),
]
MALFORMED = {
    "cut off": Reply(b'{"value": [{"id": "/subscr'),
    "html": Reply(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}),
    "empty object": Reply({}),
    "array": Reply([1]),
    "null": Reply(None),
    "not UTF-8": Reply(b'{"a": "\xff"}'),
    "too deep": Reply(b"[" * 100_000),
    "not gzip": Reply(b"plain", headers={"Content-Encoding": "gzip"}),
}

WORDS = """value nextLink id name type tags properties status error code message details causes items metadata continue
    kind actions notActions resourceType capabilities locationInfo zones restrictions limit currentValue authentication
    audiences loginEndpoint access_token expires_in"""
KEYS = st.sampled_from(WORDS.split())
# No text here names a host, so no link leads away from the test's server.
LEAVES = st.sampled_from([None, True, 0, 1.5, "", "x", "/{", "{0}", "\ud800", "Failed", "virtualMachines", str(TABLE)])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=8)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)
PAGES = st.fixed_dictionaries(
    {"value": st.lists(OBJECTS, max_size=2), "items": st.lists(OBJECTS, max_size=2), "metadata": OBJECTS},
    optional={"nextLink": LEAVES},
)
HEADERS = [
    {},
    {"Content-Type": "text/plain"},
    {"Content-Type": "application/json; charset=utf-16"},
    {"Content-Encoding": "deflate"},
    {"Retry-After": "²", "x-ms-ratelimit-remaining-subscription-reads": "9" * 400},
    {"WWW-Authenticate": 'Bearer error="insufficient_claims", claims="%"'},
]
REPLIES = st.builds(
    Reply,
    st.one_of(st.binary(max_size=12), VALUES, OBJECTS, PAGES, st.fixed_dictionaries({"error": VALUES})),
    st.sampled_from([200, 200, 200, 201, 202, 304, 400, 401, 404, 429, 502]),
    st.sampled_from(HEADERS),
)


@pytest.fixture(scope="module")
async def clients(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        made = Clients()
        await made.start(tmp_path_factory.mktemp("tls"))
        yield made
        await made.close()


@pytest.fixture(scope="module")
async def loop():
    return asyncio.get_running_loop()


async def refusal(clients, reply, error, call):
    clients.reply = reply
    with pytest.raises(error) as raised:
        await asyncio.wait_for(call(clients), 20)
    return raised.value


@settings(max_examples=60)
@given(REPLIES)
def test_any_reply_ends_as_a_result_or_as_the_clients_own_error(clients, loop, reply):
    clients.reply = reply
    for error, call in EVERY_CALL:
        with suppress(error):
            loop.run_until_complete(asyncio.wait_for(call(clients), 20))


@pytest.mark.parametrize("reply", MALFORMED)
@pytest.mark.parametrize("call", AZURE)
async def test_a_malformed_success_from_azure_is_retried_as_an_outage(clients, call, reply):
    assert (await refusal(clients, MALFORMED[reply], ArmError, AZURE[call])).retry_policy.reason == "AzureUnavailable"


@pytest.mark.parametrize(
    "page",
    [
        {"value": None},
        {"value": [None]},
        {"value": [{"name": "a"}]},
        {"value": [], "nextLink": 1},
        {"value": [], "nextLink": "/the-same-page"},
        {"value": [], "nextLink": "https://127.0.0.1:port/"},
    ],
    ids=str,
)
@pytest.mark.parametrize("call", AZURE_LISTS)
async def test_a_malformed_list_is_never_taken_for_a_short_one(clients, call, page):
    assert (await refusal(clients, Reply(page), ArmError, AZURE[call])).retry_policy.reason == "AzureUnavailable"


@pytest.mark.parametrize("reply", MALFORMED)
@pytest.mark.parametrize("call", KUBERNETES)
async def test_a_malformed_success_from_kubernetes_counts_as_no_answer(clients, call, reply):
    assert (await refusal(clients, MALFORMED[reply], *KUBERNETES[call])).status == 0


@pytest.mark.parametrize(
    "page",
    [{"metadata": {}}, {"metadata": {}, "items": [{}]}, {"metadata": {"continue": "same"}, "items": []}],
    ids=str,
)
@pytest.mark.parametrize("call", ["workload items", "management items"])
async def test_so_does_a_malformed_kubernetes_list(clients, call, page):
    assert (await refusal(clients, Reply(page), *KUBERNETES[call])).status == 0


@pytest.mark.parametrize("reply", [Reply(b"<html>", 404, {"Content-Type": "text/html"}), Reply({"error": "no"}, 404)])
@pytest.mark.parametrize("call", ["workload get", "management get"])
async def test_a_404_that_is_not_kubernetes_own_is_not_absence(clients, call, reply):
    assert (await refusal(clients, reply, *KUBERNETES[call])).status == 0


async def test_a_health_check_answers_in_text(clients):
    clients.reply = Reply(b"ok", headers={"Content-Type": "text/plain"})
    assert await clients.workload.call("GET", "/readyz/etcd") == {"message": "ok"}


async def test_a_secret_in_a_malformed_reply_is_not_quoted(clients):
    assert "hunter2" not in str(await refusal(clients, Reply({"value": ["hunter2"]}), ArmError, AZURE["vault secret"]))


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ({"error": "no route"}, "HTTP502: no route"),
        ({"error": [{"code": "Down", "message": "no route"}]}, "Down: no route"),
        ({"error": {"message": "no", "details": ["route", None]}}, "HTTP502: no route"),
        ({"error": {"message": "no", "details": {"message": "route"}}}, "HTTP502: no route"),
        ({"error": 7}, "HTTP502: no details"),
    ],
)
def test_an_error_of_any_shape_keeps_its_words(body, text):
    assert str(ArmError.from_body(502, body)) == text


@pytest.mark.parametrize(
    ("code", "request_id", "absent"),
    [
        ("ResourceNotFound", "", True),
        ("VaultNotFound", "a", True),
        ("RouteNotFound", "", False),
        ("HTTP404", "a", False),
    ],
)
def test_only_azures_own_not_found_means_absence(code, request_id, absent):
    assert ArmError(404, code, "", request_id).means_absent == absent


def test_a_role_assignment_that_exists_is_looked_for_again_soon():
    assert ArmError(409, "RoleAssignmentExists", "It exists.").retry_policy.reason == "AzureBusy"
