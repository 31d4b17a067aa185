"""Deletion removes what is ours, and nothing else."""

import pytest

from controller.sandbox.arm.faults import FailOperation, FailRequest, HoldOperation, Quota, Role
from controller.services import DISK, KINDS
from tests.support.waiting import until


@pytest.mark.sampled
async def test_deletion_finishes_when_the_group_is_already_gone(cluster, azure):
    await cluster.converge()
    await cluster.apply(paused=True)
    await cluster.condition("Ready", "Unknown", "Paused")
    azure.remove(azure.group())
    await cluster.start_deleting()
    await cluster.apply(paused=None)
    await cluster.gone()
    assert not azure.all()


async def test_deletion_finishes_when_the_subscription_was_mistyped(cluster, azure):
    azure.fault(FailRequest, status=404, code="SubscriptionNotFound")
    await cluster.apply()
    assert "SubscriptionNotFound" in await cluster.stalled("Unauthorized")
    await cluster.delete()


@pytest.mark.sampled
async def test_deletion_finishes_when_creation_had_failed(cluster, azure):
    azure.fault(FailOperation, "virtualNetworks/", method="PUT")
    await cluster.apply()
    await cluster.condition("VirtualNetworkReady", "False", message="InternalServerError")
    await cluster.delete()
    assert not azure.all()


@pytest.mark.parametrize(("status", "code"), [(403, "AuthorizationFailed"), (404, "SubscriptionNotFound")])
async def test_lost_access_is_no_proof_of_absence(cluster, azure, status, code):
    await cluster.converge("network-only")
    before = azure.all()
    azure.fault(FailRequest, status=status, code=code)
    await cluster.start_deleting()
    message = await cluster.stalled("Unauthorized")
    assert code in message
    assert "deletionPolicy to Orphan" in message
    await cluster.apply(deletionPolicy="Orphan")
    await cluster.gone()
    assert azure.all() == before


async def test_a_refused_vm_leaks_no_nic_and_volumes_are_untouched(cluster, azure):
    await cluster.converge(controlPlane={"count": 1, "dataDisks": [{"nameSuffix": "logs", "diskSizeGB": 8}]})
    volume = azure.put(azure.id("disk", "pvc-1"), creationData={"createOption": "Empty"}, diskSizeGB=8)
    attached = {"name": "pvc-1", "lun": 9, "createOption": "Attach", "managedDisk": volume}
    azure.edit(
        azure.all("vm")[0]["id"], lambda body: body["properties"]["storageProfile"]["dataDisks"].append(attached)
    )
    # The list of usages does not show it, as when someone else takes the cores first.
    azure.fault(Quota, method="PUT", cores=10)
    await cluster.apply(controlPlane={"count": 3})
    assert "exceeding approved" in await cluster.stalled("QuotaExceeded")
    for nic in azure.all("nic")[1:]:
        azure.cloud.find(nic["id"]).hidden["reserved_until"] = azure.cloud.now() + 180

    await cluster.converge(controlPlane={"count": 1})
    assert "NicReservedForAnotherVm" in [call.code for call in azure.writes()]
    assert azure.names("nic") == {"demo-control-plane-0-nic"}

    await cluster.delete()
    assert azure.names() == {"demo", "pvc-1"}
    assert not azure.get(azure.group()).get("tags")
    assert await cluster.events("Kept") == ["Not this cluster's, so left in place: disks/pvc-1"]


def internal_balancer(azure, name):
    subnet = {"id": azure.id("vnet", "demo-vnet") + "/subnets/demo-node-subnet"}
    frontends = [{"name": "a2", "properties": {"subnet": subnet}}]
    return azure.put(azure.id("lb", name), {"sku": {"name": "Standard"}}, frontendIPConfigurations=frontends)["id"]


async def test_teardown_goes_in_order_names_its_blocker_and_creates_nothing(cluster, azure):
    await cluster.converge("internal-api")
    internal_balancer(azure, "demo-internal")
    blocker = internal_balancer(azure, "the-users-own")
    address = azure.put_ip("demo-a1", tags={"k8s-azure-cluster-name": "demo"})
    frontends = [{"name": "a1", "properties": {"publicIPAddress": address}}]
    azure.put(azure.id("lb", "demo"), {"sku": {"name": "Standard"}}, frontendIPConfigurations=frontends)
    azure.forget_calls()

    await cluster.annotate("azurecluster.dev/reconcile", "now")
    await cluster.start_deleting()
    await cluster.stalled("InUse", "virtualNetworks/demo-vnet: is still used by loadBalancers/the-users-own; remove")
    await until(lambda: azure.names("lb") == {"the-users-own"})
    azure.remove(blocker)
    await cluster.annotate("azurecluster.dev/reconcile", "again")
    await cluster.gone()
    assert not azure.all()
    assert {call.request.method for call in azure.writes()} == {"DELETE"}
    # Azure holds a zone to be linked for a moment after its link has gone, and no read tells for how long.
    refused = {(call.request.path.split("/")[-2], call.code) for call in azure.writes() if call.code}
    assert {each for each in refused if each[1] != "PreconditionFailed"} <= {
        ("privateDnsZones", "CannotDeleteResource")
    }


async def test_a_load_balancer_with_the_providers_name_but_not_its_work_stays(cluster, azure):
    await cluster.converge("network-only")
    frontends = [{"name": "shop", "properties": {"publicIPAddress": azure.put_ip("shop")}}]
    azure.put(azure.id("lb", "demo"), {"sku": {"name": "Standard"}}, frontendIPConfigurations=frontends)
    await cluster.delete()
    assert {view["type"].rpartition("/")[2] for view in azure.all()} == {
        "resourceGroups",
        "loadBalancers",
        "publicIPAddresses",
    }


async def test_a_group_that_holds_a_kind_we_never_read_stays(cluster, azure):
    await cluster.converge("network-only")
    azure.put(azure.id("storage", azure.subscription[:8]), {"kind": "StorageV2", "sku": {"name": "Standard_LRS"}})
    await cluster.delete()
    assert azure.names() == {"demo", azure.subscription[:8]}
    assert not await cluster.events("DriftCorrected")


async def test_a_group_stays_if_the_operator_may_not_see_all_that_it_holds(cluster, azure):
    await cluster.converge("network-only")
    hidden = azure.put(azure.id("asg", "theirs"))["id"]
    reads = [f"{kind.type}/read" for kind in (*KINDS, DISK)] + ["*/operations/read", "*/permissions/read"]
    azure.fault(
        Role, actions=[*reads, "Microsoft.Resources/*", "Microsoft.Compute/*", "*/write", "*/delete", "*/action"]
    )
    await cluster.delete()
    assert [each["id"] for each in azure.all()] == [azure.group(), hidden]
    assert "*/read" in (await cluster.events("Kept"))[0]


async def test_the_users_own_group_is_never_written_or_deleted(cluster, azure):
    group = azure.put(azure.group("Theirs"), {"location": "eastus", "tags": {"a": "b"}})["id"]
    before = azure.get(group)
    await cluster.converge("network-only", resourceGroup="theirs", additionalTags={"team": "a"})
    await cluster.delete()
    assert azure.all() == [before]


async def test_protection_holds_deletion_until_it_is_lifted(cluster, azure):
    await cluster.converge("network-only", deletionProtection=True)
    azure.forget_calls()
    await cluster.start_deleting()
    await cluster.stalled("DeletionProtected")
    assert not azure.writes()
    await cluster.apply(deletionProtection=False)
    await cluster.gone()
    assert not azure.all()


@pytest.mark.sampled
async def test_an_orphaned_cluster_is_picked_up_again_with_no_write(cluster, azure):
    await cluster.converge(deletionPolicy="Orphan")
    azure.forget_calls()
    await cluster.delete()
    await cluster.converge()
    assert not azure.writes()


@pytest.mark.sampled
async def test_a_cluster_whose_spec_has_become_invalid_can_be_deleted(cluster, azure):
    await cluster.converge("network-only")
    await cluster.apply(networkSpec={"subnets": [{"name": "far", "role": "node", "cidrBlocks": ["192.168.0.0/24"]}]})
    await cluster.stalled("InvalidSpec")
    await cluster.delete()
    assert not azure.all()


async def test_a_resource_taken_over_just_before_its_delete_stays(cluster, azure):
    table = azure.id("routes", "demo-node-routetable")
    await cluster.converge("network-only")
    azure.before_next_write(table, lambda: azure.edit(table, lambda body: body.update(tags={})))
    await cluster.delete()
    assert azure.names() == {"demo", "demo-node-routetable"}


async def test_deleting_in_the_middle_of_creating_leaves_nothing(cluster, azure):
    azure.fault(HoldOperation, "virtualMachine", method="PUT")
    await cluster.apply()
    await until(lambda: azure.all("vm"))
    await cluster.delete()
    assert not azure.all()
