import json
import sys
from uuid import uuid4

import pytest

from controller.clients.kube import MERGE_PATCH
from controller.sandbox.arm.tokens import TENANT_ID
from controller.sandbox.management import write_kubeconfig
from tests.support.cluster import API, APPLY
from tests.support.examples import patched
from tests.support.keys import rsa_certificate_with_key
from tests.support.waiting import until


@pytest.fixture
def client_id():
    return str(uuid4())


@pytest.fixture
def identity(kube, cluster, client_id):
    async def apply(secret=None, trusted=False, **spec):
        """Returns the identityRef. A trusted one is in the operator's own namespace, under a name of its own."""
        apply = {"fieldManager": "test"}
        home, name, login = (
            ("azurecluster-system", *[cluster.namespace] * 2) if trusted else (cluster.namespace, "team", "login")
        )
        if secret:
            body = {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": login},
                "stringData": {"clientSecret": secret},
            }
            await kube.call("PATCH", f"/api/v1/namespaces/{home}/secrets/{login}", body, APPLY, apply)
            spec = {"type": "ServicePrincipal", "clientSecret": {"name": login}, **spec}
        spec = patched({"clientID": client_id, "tenantID": TENANT_ID, "allowedNamespaces": {}}, spec)
        body = {"apiVersion": API.removeprefix("/apis/"), "kind": "AzureClusterIdentity", "spec": spec}
        body["metadata"] = {"name": name}
        await kube.call("PATCH", f"{API}/namespaces/{home}/azureclusteridentities/{name}", body, APPLY, apply)
        return {"name": name, "namespace": home}

    return apply


@pytest.mark.parametrize(
    "kind", ["ServicePrincipal", "ServicePrincipalCertificate", "WorkloadIdentity", "UserAssignedMSI"]
)
async def test_each_type_signs_in_as_its_own_client_and_replaces_a_revoked_token(
    sandbox, cluster, azure, identity, client_id, kind
):
    assert sandbox.settings["IDENTITY_ENDPOINT"].startswith("https://127.0.0.1:")
    azure.simulator.tokens.passwords[client_id] = "hunter2"
    secrets = {"ServicePrincipal": "hunter2\n", "ServicePrincipalCertificate": rsa_certificate_with_key()}
    await cluster.converge("network-only", identityRef=await identity(secrets.get(kind), trusted=True, type=kind))
    assert {call.client_id for call in azure.calls} == {client_id}
    azure.simulator.tokens.granted.clear()
    await cluster.assert_at_rest()
    assert 401 in {call.status for call in azure.calls}


async def test_a_wrong_secret_stalls_and_the_right_one_is_used_on_the_next_pass(cluster, azure, identity, client_id):
    azure.simulator.tokens.passwords[client_id] = "right"
    await cluster.apply("network-only", identityRef={"name": "team"})
    await cluster.stalled("IdentityUnusable", "there is no AzureClusterIdentity")
    await identity("canary-wrong")
    assert "canary" not in await cluster.stalled("Unauthorized", "AADSTS7000215")
    await identity("right")
    await cluster.repaired()


@pytest.mark.parametrize(
    ("allowed", "may"),
    [
        (None, False),
        ({"list": ["another"]}, False),
        ({"list": []}, False),
        ({"selector": {}}, False),
        ({"selector": {"matchLabels": {"team": "b"}}}, False),
        ({"selector": {"matchExpressions": [{"key": "team", "operator": "In", "values": ["a"]}]}}, True),
    ],
)
async def test_allowed_namespaces_decide_who_may_use_it(kube, cluster, azure, identity, allowed, may):
    await kube.call(
        "PATCH", f"/api/v1/namespaces/{cluster.namespace}", {"metadata": {"labels": {"team": "a"}}}, MERGE_PATCH
    )
    reference = await identity(trusted=True, type="WorkloadIdentity", allowedNamespaces=allowed)
    await cluster.apply("network-only", identityRef=reference)
    await (cluster.ready() if may else cluster.stalled("IdentityUnusable", "allowedNamespaces"))
    assert bool(azure.calls) == may


async def test_another_namespaces_secret_is_refused(cluster, azure, identity):
    await identity("secret", clientSecret={"name": "login", "namespace": "kube-system"})
    await cluster.apply("network-only", identityRef={"name": "team"})
    await cluster.stalled("IdentityUnusable", "spec.clientSecret.namespace")
    assert not azure.calls


async def test_the_operators_own_identity_is_not_lent_unless_asked(own_cluster, operator, azure):
    await operator.start(f"--namespace={own_cluster.namespace}")
    await own_cluster.apply("network-only")
    await own_cluster.stalled("IdentityUnusable", "spec.identityRef: is required")
    assert not azure.calls


@pytest.mark.sampled
async def test_an_operator_with_rights_in_one_namespace(sandbox, cluster, operator, identity, tmp_path):
    namespace, cluster.operator = cluster.namespace, operator.label
    account = f"--serviceaccount={namespace}:narrow"
    for command in (
        f"serviceaccount narrow -n {namespace}",
        f"rolebinding narrow -n {namespace} --clusterrole=azurecluster {account}",
        f"rolebinding {namespace} -n azurecluster-system --role=azurecluster {account}",
        f"clusterrole {namespace} --verb=list --resource=azureclusters",
        f"clusterrolebinding {namespace} --clusterrole={namespace} {account}",
    ):
        await sandbox.kubectl("create", *command.split())
    server = json.loads(await sandbox.kubectl("config", "view", "--flatten", "-o=json"))["clusters"][0]["cluster"]
    token = await sandbox.kubectl("create", "token", "narrow", "-n", namespace)
    kubeconfig = write_kubeconfig(tmp_path / "kubeconfig", server, token.strip())
    operator.child, _ = await sandbox.start_operator(
        f"--namespace={namespace}",
        f"--identity-namespace={namespace}",
        f"--selector=operator={operator.label}",
        log=operator.label,
        command=("env", f"KUBECONFIG={kubeconfig}", sys.executable, "-m", "controller", "run"),
    )
    await cluster.apply("network-only", identityRef={"name": "team", "namespace": "azurecluster-system"})
    await cluster.stalled("ManagementAPIFailed", 'cannot get resource "azureclusteridentities"')
    await identity(type="WorkloadIdentity")
    await cluster.converge(identityRef={"namespace": None})
    await cluster.delete()
    deleted = await sandbox.kubectl("delete", "azureclusteridentity", "team", "-n", namespace, "--timeout=60s")
    assert "deleted" in deleted


async def test_a_rotated_secret_and_then_another_type_are_used_with_no_restart(cluster, azure, identity, client_id):
    tokens = azure.simulator.tokens
    tokens.passwords[client_id] = "first"
    await cluster.converge("network-only", identityRef=await identity("first", trusted=True))
    for password, change in (("second", {"secret": "second"}), ("withheld", {"type": "WorkloadIdentity"})):
        old = {call.request.headers["Authorization"] for call in azure.calls}
        tokens.passwords[client_id] = password
        await identity(trusted=True, **change)
        await cluster.one_pass()
        await cluster.assert_at_rest()
        assert not old & {call.request.headers["Authorization"] for call in azure.calls}


async def test_identity_and_secret_stay_until_their_last_cluster_has_gone(kube, cluster, clusters, azure, identity):
    await identity("secret")
    other = await clusters(name="other")
    await cluster.converge("network-only", identityRef={"name": "team"})
    await other.converge("network-only", identityRef={"name": "team", "namespace": cluster.namespace})
    held = [
        f"/api/v1/namespaces/{cluster.namespace}/secrets/login",
        f"{API}/namespaces/{cluster.namespace}/azureclusteridentities/team",
    ]

    async def left():
        return [path for path in held if await kube.get(path)]

    async def released():
        return not await left()

    for path in held:
        await kube.call("DELETE", path)
    await cluster.delete()
    await other.assert_at_rest()
    assert await left() == held
    await other.delete()
    await until(released)
    assert not azure.all()


async def test_an_identity_that_rests_on_the_operators_pod_counts_only_where_it_is_trusted(
    own_cluster, cluster, operator, azure, identity
):
    await operator.start("--identity-namespace=azurecluster-system")
    await identity(type="WorkloadIdentity")
    await own_cluster.apply("network-only", identityRef={"name": "team", "namespace": cluster.namespace})
    await own_cluster.stalled("IdentityUnusable", "is allowed only in azurecluster-system")
    assert not azure.calls
    await identity("its own secret")
    await own_cluster.ready()
