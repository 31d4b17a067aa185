"""What a subscription, a region or a role may refuse, whatever the spec."""

import pytest

from controller.api.validation import parse_cluster
from controller.clients.azure import Azure, Login
from controller.clients.settings import Settings
from controller.engine.ids import ResourceId
from controller.engine.plan import Action, Step
from controller.engine.tracker import OperationTracker, Progress
from controller.sandbox.arm.faults import (
    Adfs,
    AllowedRegions,
    ClosedRegion,
    IgnoredIfNoneMatch,
    NewestVersion,
    ReservedTags,
    Role,
    Unregistered,
)
from controller.sandbox.arm.throttle import Throttle
from controller.services import kind_of
from tests.release.fixtures import read
from tests.support.azure import foreign_rule
from tests.support.examples import OPERATOR_ROLE
from tests.support.hub import make_hub, state

RELEASED_ROLE = read("d5bd83b", "azure-role")["Actions"]
SMALL = {"controlPlane": {"count": 1}}
IN_THE_HUB = {
    "vnet": {"name": "hub-vnet", "resourceGroup": "hub"},
    "subnets": [{"name": "ours", "role": "cluster", "cidrBlocks": ["172.31.9.0/24"]}],
}


@pytest.mark.parametrize(
    ("fault", "fields"), [(ClosedRegion, {"region": "swedencentral"}), (AllowedRegions, {"regions": ["uksouth"]})]
)
@pytest.mark.sampled
async def test_a_region_that_is_closed_is_not_blamed_on_the_identity(cluster, azure, fault, fields):
    azure.fault(fault, **fields)
    await cluster.apply("network-only")
    await cluster.stalled("RegionNotAllowed", "Choose another region")
    await cluster.delete()
    assert not azure.all()


@pytest.mark.sampled
async def test_under_the_released_role_a_provider_is_the_users_to_register(cluster, azure):
    azure.fault(Unregistered, namespaces=["Microsoft.Network"])
    azure.fault(Role, actions=RELEASED_ROLE)
    await cluster.apply("network-only")
    message = await cluster.stalled("AzureRejected", "lacks the right Microsoft.Network/register/action")
    assert f"az provider register --namespace Microsoft.Network --subscription {azure.subscription}" in message


@pytest.mark.sampled
async def test_no_tag_of_a_new_cluster_starts_with_a_reserved_word(cluster, azure):
    azure.fault(ReservedTags)
    await cluster.converge("kms", **SMALL)
    await cluster.assert_at_rest()
    await cluster.delete()
    assert not azure.all()


@pytest.mark.sampled
async def test_an_api_version_that_a_cloud_lacks_is_never_taken_for_absence(cluster, azure):
    await cluster.converge("kms", **SMALL)
    azure.fault(NewestVersion, namespace="Microsoft.KeyVault", version="2024-11-01", type_is_unknown=True)
    await cluster.one_pass()
    await cluster.stalled("AzureRejected", "AZURECLUSTER_API_VERSIONS")


@pytest.mark.sampled
async def test_an_older_api_version_can_be_set(own_cluster, operator, azure, sandbox, monkeypatch):
    azure.fault(NewestVersion, namespace="Microsoft.Network", version="2023-09-01")
    azure.fault(NewestVersion, namespace="Microsoft.Compute", version="2024-07-01")
    older = "Microsoft.Network=2023-09-01,Microsoft.Compute=2024-07-01,Microsoft.Compute/disks=2024-03-02"
    monkeypatch.setitem(sandbox.settings, "AZURECLUSTER_API_VERSIONS", older)
    await operator.start()
    await own_cluster.converge(**SMALL)
    assert not [call for call in azure.calls if call.code == "NoRegisteredProviderFound"]
    await own_cluster.assert_at_rest()


@pytest.mark.sampled
async def test_a_hub_that_signs_in_with_ad_fs_is_refused_by_name(own_cluster, operator, azure):
    number = azure.cloud.faults.add(Adfs())
    try:
        await operator.start()
        await own_cluster.apply("stack-hub")
        await own_cluster.stalled("InvalidSpec", "spec.azureEnvironment: this Azure Stack Hub signs in with AD FS")
    finally:
        azure.cloud.faults.lift(number)


def protect_from_another_subscription(azure):
    """As a company does: one DDoS plan, where the operator has no role."""
    group = f"/subscriptions/{azure.subscription[::-1][:8]}{azure.subscription[8:]}/resourceGroups/ddos"
    azure.put(group)
    plan = azure.put(f"{group}/providers/Microsoft.Network/ddosProtectionPlans/company")
    azure.edit(azure.id("vnet", "hub-vnet", "hub"), lambda body: body["properties"].update(ddosProtectionPlan=plan))


async def test_a_borrowed_vnet_takes_no_right_on_what_it_links_to(cluster, azure):
    make_hub(azure)
    protect_from_another_subscription(azure)
    before = state(azure)
    azure.fault(Role, actions=OPERATOR_ROLE, scopes=[azure.root])
    await cluster.converge("network-only", networkSpec=IN_THE_HUB)
    assert set(azure.entries(azure.id("vnet", "hub-vnet", "hub"), "subnets")) == {"apps", "ours"}
    await cluster.assert_at_rest()
    await cluster.delete()
    assert state(azure) == before
    assert not [call for call in azure.calls if call.status == 403]


@pytest.mark.sampled
async def test_under_the_released_role_a_borrowed_vnet_is_written_whole_or_the_missing_rights_are_named(cluster, azure):
    make_hub(azure)
    azure.fault(Role, actions=RELEASED_ROLE, scopes=[azure.root])
    await cluster.converge("network-only", networkSpec=IN_THE_HUB)
    assert not [call for call in azure.calls if call.status == 403]
    protect_from_another_subscription(azure)
    await cluster.start_deleting()
    await cluster.stalled("Unauthorized", "Microsoft.Network/virtualNetworks/subnets/*")
    azure.lift()
    await cluster.annotate("azurecluster.dev/reconcile", "now")
    await cluster.gone()


@pytest.mark.sampled
async def test_private_dns_gets_the_tags_that_it_keeps(cluster, azure):
    dropped = {"Cost Centre": "1", "1st": "2", "größe": "3", "a(b)": "4"}
    plain = {f"tag{number:02}": "x" for number in range(20)}
    await cluster.converge("internal-api", additionalTags=dropped | plain, **SMALL)
    await cluster.assert_at_rest(passes=3)
    ((zone,), (vnet,)) = azure.all("zone"), azure.all("vnet")
    assert [name for name in zone["tags"] if "azurecluster" not in name] == sorted(plain)[:13]
    assert vnet["tags"].items() >= (dropped | plain).items()


@pytest.mark.sampled
async def test_a_long_wait_on_a_vm_and_its_extension_stays_within_its_reads(cluster, azure, sandbox, monkeypatch):
    """Azure's budget and the operator's pace follow one clock here, and a reconcile reads the VM twice a minute."""
    await cluster.converge(**SMALL)
    await cluster.apply(paused=True)
    await cluster.condition("Ready", "Unknown", "Paused")
    busy = [each for each in azure.cloud.store.under(azure.root) if "/virtualMachines/demo-control-plane" in each.id]
    assert len(busy) == 2
    now = 0.0
    for name, value in sandbox.settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(azure.simulator, "throttle", Throttle(1, lambda: now))
    client, tracker = Azure(Settings.from_environment(), lambda: now), OperationTracker(lambda: now)
    subscription = await client.subscription(Login(), parse_cluster(cluster.manifest).spec)
    for stored in busy:
        stored.state, waited = "Updating", ResourceId(stored.id)
        tracker.begin(Step(Action.WAIT, kind_of(waited), waited), Progress(done=False))
    azure.forget_calls()
    for tick in range(6000):
        now = tick / 10
        assert not await tracker.poll(subscription)
        if tick % 300 == 0:
            await subscription.get(kind_of(waited.top), waited.top)
    await client.close()
    assert len(azure.calls) > 60
    assert not [call for call in azure.calls if call.status == 429]


@pytest.mark.sampled
async def test_without_if_none_match_a_list_that_lags_still_overwrites_nothing(cluster, azure):
    azure.fault(IgnoredIfNoneMatch)
    azure.put(azure.group())
    theirs = azure.id("nsg", "demo-node-nsg")

    async def make_it_after_the_list(request):
        if request.path.endswith("/networkSecurityGroups") and not azure.get(theirs):
            azure.put(theirs, securityRules=[{"name": "theirs", "properties": foreign_rule()}])

    azure.simulator.after.append(make_it_after_the_list)
    await cluster.apply("network-only")
    await cluster.stalled("NotOurs", "demo-node-nsg")
    assert set(azure.entries(theirs, "securityRules")) == {"theirs"}
