"""Machines' identities and roles, the key in Key Vault, and etcd off the machines."""

import json
import math

import pytest

from controller.sandbox.arm.tokens import TENANT_ID
from controller.sandbox.nodes.tier import custom_data
from controller.services.parts.access import CONTRIBUTOR, READER
from tests.support.examples import example, pool
from tests.support.hub import make_hub

SYSTEM = {"identity": {"type": "SystemAssigned"}}
PRINCIPAL = example("node-identities")["spec"]["nodePools"][2]["identity"]


def roles(azure):
    found = (each["properties"] for each in azure.all("role"))
    return {(each["principalId"], each["roleDefinitionId"][-36:], each["scope"]) for each in found}


def cloud_config(cluster, node):
    return json.loads(cluster.fake.guests[node].files["/etc/kubernetes/azure.json"])


async def test_a_system_identity_gets_its_role_once_it_is_known_and_loses_it_with_its_machine(cluster, azure):
    def expected():
        holders = (*azure.all("vm"), *azure.all("vmss"))
        role = {True: CONTRIBUTOR, False: READER}
        return {(each["identity"]["principalId"], role["control" in each["name"]], azure.group()) for each in holders}

    async def unknown_until_refused(request):
        if request.method == "PUT" and request.path.startswith(f"{azure.group()}/providers/Microsoft.Authorization"):
            refused = any(call.code == "PrincipalNotFound" for call in azure.writes())
            for holder in (each for each in azure.cloud.store.under(azure.group()) if "principal" in each.hidden):
                holder.hidden["known_from"] = 0 if refused else math.inf

    azure.simulator.before.append(unknown_until_refused)
    on_vms = pool("vms", availabilityProfile="AvailabilitySet", **SYSTEM)
    await cluster.converge(controlPlane={"count": 1, **SYSTEM}, nodePools=[pool(**SYSTEM), on_vms])
    assert "PrincipalNotFound" in {call.code for call in azure.writes()}
    assert not azure.all("identity")
    assert roles(azure) == expected()
    await cluster.converge(nodePools=[on_vms | {"count": 1}])
    assert roles(azure) == expected()
    assert len(roles(azure)) == 2


@pytest.mark.sampled
async def test_a_machine_keeps_its_identity_and_role_until_it_has_been_replaced(cluster, azure):
    await cluster.converge(controlPlane={"count": 1}, nodePools=[])
    old, before, lapses = azure.all("vm")[0], roles(azure), []

    async def check(_):
        if (vm := azure.get(old["id"])) and vm["properties"]["provisioningState"] != "Deleting":
            lapses.append(vm["identity"] != old["identity"] or not before <= roles(azure))

    azure.simulator.after.append(check)
    await cluster.converge(controlPlane=SYSTEM)
    assert set(lapses) == {False}
    assert not azure.all("identity")
    assert not before & roles(azure)


@pytest.mark.sampled
async def test_a_pools_identity_comes_and_goes_and_a_role_that_the_user_gave_stays(cluster, azure):
    make_hub(azure)
    puller = azure.get(azure.id("identity", "puller", "hub"))
    await cluster.converge(controlPlane={"count": 1})
    definition = f"{azure.root}/providers/Microsoft.Authorization/roleDefinitions/{READER}"
    theirs = f"{azure.group()}/providers/Microsoft.Authorization/roleAssignments/{TENANT_ID}"
    azure.put(theirs, principalId=puller["properties"]["principalId"], roleDefinitionId=definition)

    await cluster.converge(nodePools=[pool(identity={"type": "UserAssigned", "id": puller["id"]})])
    assert cloud_config(cluster, "demo-workers000002")["userAssignedIdentityID"] == puller["properties"]["clientId"]
    await cluster.converge(nodePools=[pool()])
    assert "identity" not in azure.all("vmss")[0]
    assert (bool(azure.get(theirs)), azure.get(puller["id"])) == (True, puller)


async def test_a_service_principals_secret_comes_from_key_vault_and_travels_protected(cluster, azure):
    make_hub(azure)
    path = f"{azure.id('vault', 'hub-vault', 'hub')}/secrets/nodes"
    identity = PRINCIPAL | {"clientSecret": {"keyVault": path}}
    await cluster.apply(controlPlane={"count": 1, "identity": identity}, nodePools=[], kubernetes={"kms": {}})
    await cluster.stalled("SecretUnusable", "spec.controlPlane.identity.clientSecret: SecretNotFound")
    azure.put(path, value="canary\n")
    await cluster.repaired()
    config = cloud_config(cluster, "demo-control-plane-0")
    assert (config["aadClientId"], config["aadClientSecret"]) == (PRINCIPAL["clientID"], "canary")
    assert {principal for principal, _, _ in roles(azure)} == {PRINCIPAL["objectID"]}
    vm = azure.cloud.find(azure.all("vm")[0]["id"])
    assert "canary" not in str(custom_data(vm))


@pytest.mark.sampled
async def test_a_deleted_vault_is_recovered_with_its_key_and_never_purged(cluster, azure):
    def key():
        return azure.all("Microsoft.KeyVault/vaults/keys")[0]["properties"]

    await cluster.converge("kms", controlPlane=SYSTEM)
    (vault,), first = azure.all("vault"), key()
    assert (first["kty"], vault["properties"]["sku"]["name"]) == ("RSA-HSM", "premium")
    azure.remove(vault["id"])
    await cluster.repaired()
    assert key() == first

    await cluster.apply(kubernetes={"kms": None})
    await cluster.stalled("InvalidSpec", "spec.kubernetes.kms: cannot change")
    await cluster.delete()
    await cluster.converge("kms")
    assert key() == first
    assert not azure.writes("purge")

    azure.remove(vault["id"])
    del azure.cloud.providers["microsoft.keyvault/vaults"].soft_deleted[vault["name"]]
    await cluster.one_pass()
    await cluster.stalled("DataLost", vault["name"])
    assert not azure.all("vault")


@pytest.mark.sampled
async def test_a_new_version_of_the_key_does_not_reach_a_new_machine(cluster, azure):
    await cluster.converge("kms", nodePools=[])
    key = azure.cloud.find(azure.all("Microsoft.KeyVault/vaults/keys")[0]["id"])
    first = key.properties["keyUriWithVersion"]
    key.hidden["older"], key.properties["keyUriWithVersion"] = [first], f"{key.properties['keyUri']}/{'0' * 32}"
    await cluster.converge(controlPlane={"vmSize": "Standard_D4s_v5"})
    plugin = cluster.fake.guests["demo-control-plane-1"].files["/etc/kubernetes/manifests/azure-kms.yaml"]
    assert f"--key-version={first[-32:]}" in plugin


@pytest.mark.sampled
async def test_with_external_etcd_machines_have_no_etcd_disk_and_roll_without_commands(cluster, azure):
    await cluster.converge("external-etcd", nodePools=[])
    await cluster.converge(controlPlane={"vmSize": "Standard_D4s_v5"})
    assert azure.names("disk") == {"demo-control-plane-1_OSDisk"}
    assert not azure.writes("runCommands")
    await cluster.apply(controlPlane={"etcd": None})
    await cluster.stalled("InvalidSpec", "spec.controlPlane.etcd: cannot change")
