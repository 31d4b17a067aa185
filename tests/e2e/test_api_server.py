"""What the real API server makes of the CRDs and the shipped manifests."""

import pytest

from controller.clients.kube import KubeError
from controller.sandbox.processes import SandboxError
from tests.support.bad_specs import REFUSED_BY_THE_API_SERVER, REFUSED_BY_THE_OPERATOR
from tests.support.examples import ROOT


@pytest.fixture
async def unhandled(clusters):
    return await clusters(operator="none")


@pytest.mark.parametrize("changes", [changes for changes, _ in REFUSED_BY_THE_API_SERVER])
async def test_what_schema_and_cel_can_see_is_refused_on_apply(unhandled, changes):
    with pytest.raises(KubeError, match=r"is invalid|failed to create typed patch"):
        await unhandled.apply(**changes)


async def test_the_rest_is_left_to_the_operator(clusters):
    for changes, _ in REFUSED_BY_THE_OPERATOR:
        assert await (await clusters(operator="none")).apply(**changes)


@pytest.mark.parametrize(
    ("first", "then", "path"),
    [
        ({}, {"location": "eastus"}, "spec.location"),
        ({}, {"subscriptionID": "99999999-0000-0000-0000-000000000000"}, "spec.subscriptionID"),
        ({}, {"resourceGroup": "other"}, "spec.resourceGroup"),
        ({"resourceGroup": "other"}, {"resourceGroup": None}, "spec.resourceGroup"),
        ({}, {"extendedLocation": {"name": "losangeles", "type": "EdgeZone"}}, "spec.extendedLocation"),
        ({}, {"controlPlaneEndpoint": {"port": 443}}, "spec.controlPlaneEndpoint.port"),
        ({}, {"networkSpec": {"apiServerLB": {"type": "Internal"}}}, "spec.networkSpec.apiServerLB.type"),
        ({"networkSpec": {"vnet": {"name": "mine"}}}, {"networkSpec": None}, "spec.networkSpec.vnet.name"),
        ({}, {"controlPlane": None, "kubernetes": None, "nodePools": None}, "spec.controlPlane"),
    ],
)
async def test_an_immutable_field_cannot_be_changed_added_or_removed(unhandled, first, then, path):
    await unhandled.apply(**first)
    with pytest.raises(KubeError, match=f"{path}.*cannot"):
        await unhandled.apply(**then)


async def test_spelling_out_a_default_is_no_change(unhandled):
    await unhandled.apply()
    network = {"vnet": {"name": "demo-vnet"}, "apiServerLB": {"name": "demo-public-lb", "type": "Public"}}
    applied = await unhandled.apply(location="Sweden Central", resourceGroup="DEMO", networkSpec=network)
    assert applied["metadata"]["generation"] == 2


async def test_a_name_too_long_for_azure_is_refused(clusters):
    with pytest.raises(KubeError, match=r"metadata\.name"):
        await (await clusters(operator="none", name="x" * 45)).apply()


async def test_the_kustomize_base_applies_under_restricted_pod_security(sandbox):
    applied = await sandbox.kubectl("apply", "-k", str(ROOT / "manifests"), "--server-side", "--warnings-as-errors")
    assert "deployment.apps/azurecluster" in applied


@pytest.mark.parametrize(
    "action", ["list secrets", "delete azureclusters", "create pods", "delete azureclusteridentities"]
)
async def test_the_operator_has_no_right_that_it_does_not_need(sandbox, action):
    operator = f"--kubeconfig={sandbox.folder / 'operator.kubeconfig'}"
    assert await sandbox.kubectl(operator, "auth", "can-i", "watch", "azureclusters") == "yes\n"
    with pytest.raises(SandboxError):
        await sandbox.kubectl(operator, "auth", "can-i", *action.split())
