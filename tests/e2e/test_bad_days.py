"""Refused edits, dead identities, failing extensions and long waits: machines go on serving, and status says why."""

import json

import pytest

from controller.clients.kube import MERGE_PATCH
from controller.sandbox.arm.faults import BrokenExtension, BrokenImage, HoldOperation, NodeDown, WorkloadRefusal
from controller.services.parts.access import NETWORK_CONTRIBUTOR
from tests.support.cluster import condition
from tests.support.examples import pool
from tests.support.hub import make_hub
from tests.support.waiting import until

SMALL = {"controlPlane": {"count": 1}}
POLICY = {"publisher": "Microsoft.GuestConfiguration", "type": "Baseline", "typeHandlerVersion": "1.0"}


def machines(azure):
    return {each["properties"]["vmId"] for each in (*azure.all("vm"), *azure.all("instance"))}


def waits(status):
    return " ".join(f"{each['node']}: {each.get('blockedBy')}" for each in status.get("workingOn", ()))


@pytest.mark.sampled
async def test_a_network_fault_in_a_halted_roll_costs_no_node(cluster, azure):
    await cluster.converge(nodePools=[pool(count=3)], **SMALL)
    before, image = machines(azure), {"marketplace": {"publisher": "Canonical", "offer": "any", "sku": "broken"}}
    azure.fault(BrokenImage, sku="broken", step="binaries")
    await cluster.apply(nodePools=[pool(count=3, image=image)])
    await cluster.stalled("BootstrapFailed")
    azure.fault(NodeDown, r"virtualMachines/[012]$")
    await cluster.wait(lambda status: status["nodes"]["ready"] == 0)
    for _ in range(3):
        await cluster.one_pass()
    assert not await (await cluster.workload()).cordoned()
    assert not [call for call in azure.writes() if call.request.method == "DELETE"]
    azure.lift()
    await cluster.converge(nodePools=[pool(count=3)])
    assert machines(azure) == before


async def test_a_renamed_pools_nodes_serve_until_the_new_ones_do_and_their_volumes_and_pods_have_left(cluster, azure):
    await cluster.converge(**SMALL)
    workload, (first, second) = await cluster.workload(), (f"demo-workers00000{n}" for n in range(2))
    pod, volume = f"/api/v1/namespaces/default/pods/web-{second}", "kubernetes.io/csi/disk.csi.azure.com^data"
    await workload.call("PATCH", f"/api/v1/nodes/{first}/status", {"status": {"volumesInUse": [volume]}}, MERGE_PATCH)
    await workload.run_pods([second])
    long_ago = {"finalizers": ["example.com/keep"], "deletionTimestamp": "2020-01-01T00:00:00Z"}
    await workload.call("PATCH", pod, {"metadata": long_ago}, MERGE_PATCH)

    azure.fault(HoldOperation, "demo-apps$")
    await cluster.apply(nodePools=[pool("apps")])
    await until(lambda: len(azure.all("vmss")) == 2)
    assert f"{first}: waiting until these pools have all their nodes ready: apps" in waits(await cluster.one_pass())
    assert not await workload.cordoned()

    azure.lift()
    await cluster.condition("Ready", "False", "DrainBlocked", f"pod default/web-{second} is still terminating")
    assert f"{first}: volumes are still attached: {volume}" in waits(await cluster.one_pass())
    assert len(azure.all("instance")) == 4
    await workload.call("PATCH", f"/api/v1/nodes/{first}/status", {"status": {"volumesInUse": None}}, MERGE_PATCH)
    await workload.call("PATCH", pod, {"metadata": {"finalizers": None}}, MERGE_PATCH)
    await cluster.ready()
    assert azure.names("vmss") == {"demo-apps"}


@pytest.mark.sampled
async def test_a_daemon_sets_volume_is_not_waited_for(cluster):
    await cluster.converge(nodePools=[pool(count=1)], **SMALL)
    workload, node, default = await cluster.workload(), "demo-workers000000", "/api/v1/namespaces/default"
    volumes = [{"name": "logs", "persistentVolumeClaim": {"claimName": "logs"}}]
    owned = {"name": "agent", "ownerReferences": [{"kind": "DaemonSet"}]}
    for path, metadata, spec in (
        (f"{default}/pods", owned, {"nodeName": node, "volumes": volumes}),
        (f"{default}/persistentvolumeclaims", {"name": "logs"}, {"volumeName": "pv"}),
        ("/api/v1/persistentvolumes", {"name": "pv"}, {"csi": {"driver": "disk", "volumeHandle": "logs"}}),
    ):
        await workload.call("POST", path, {"metadata": metadata, "spec": spec})
    in_use = {"status": {"volumesInUse": ["kubernetes.io/csi/disk^logs"]}}
    await workload.call("PATCH", f"/api/v1/nodes/{node}/status", in_use, MERGE_PATCH)
    await cluster.apply(nodePools=[pool(count=0)])
    await cluster.ready(30)


@pytest.mark.parametrize("group", ["control-plane", "pool-workers"])
@pytest.mark.sampled("pool-workers")
async def test_machines_are_replaced_when_their_identity_is_made_anew(cluster, azure, group):
    await cluster.converge(nodePools=[pool(count=1, identity={"type": "UserAssigned"})], **SMALL)
    identity, before = azure.id("identity", f"demo-{group}"), machines(azure)
    azure.remove(identity)
    await cluster.repaired()
    guests = [g for g in cluster.fake.guests.values() if g.running and group.removeprefix("pool-") in g.name]
    given = [json.loads(guest.files["/etc/kubernetes/azure.json"])["userAssignedIdentityID"] for guest in guests]
    assert given == [azure.get(identity)["properties"]["clientId"]]
    assert len(before & machines(azure)) == 1
    await cluster.assert_at_rest()


async def test_a_policys_failing_extension_holds_up_neither_a_roll_nor_ready(cluster, azure):
    async def add_to_new_vms(_):
        for vm in azure.all("vm"):
            extension = f"{vm['id']}/extensions/baseline"
            if vm["properties"]["provisioningState"] == "Succeeded" and not azure.get(extension):
                azure.cloud.put(extension, {"location": "swedencentral", "properties": dict(POLICY)}, {})

    def add_to_model(scale_set):
        profile = scale_set["properties"]["virtualMachineProfile"]["extensionProfile"]
        profile["extensions"].append({"name": "baseline", "properties": dict(POLICY)})

    await cluster.converge(kubernetes={"version": "1.33.4"}, nodePools=[pool(count=1)], **SMALL)
    before = machines(azure)
    azure.fault(BrokenExtension, type="Baseline")
    azure.edit(azure.id("vmss", "demo-workers"), add_to_model)
    azure.simulator.before.append(add_to_new_vms)
    await cluster.one_pass()
    await until(lambda: azure.all("vm")[0]["properties"]["provisioningState"] == "Failed")
    await cluster.apply(kubernetes={"version": "1.34.3"})
    await cluster.ready(90)
    assert not before & machines(azure)
    assert {each["properties"]["provisioningState"] for each in (*azure.all("vm"), *azure.all("instance"))} == {
        "Failed"
    }
    await cluster.assert_at_rest()


REFUSED = {
    "version": ({"kubernetes": {"version": "1.33.4"}}, "InvalidSpec", "cannot go back"),
    "size": ({"nodePools": [pool(), pool("new", vmSize="Standard_Z9_v9")]}, "InvalidSpec", "nodePools[1].vmSize"),
    "own-size": ({"nodePools": [pool(vmSize="Standard_Z9_v9")]}, "InvalidSpec", "nodePools[0].vmSize"),
    "flag": ({"kubernetes": {"kubeletConfig": {"not a flag": ""}}}, "InvalidSpec", "kubeletConfig"),
    "zones": ({"nodePools": [pool(zones=["1"])]}, "ImmutableField", "cannot change in place"),
    "ca": ({"kubernetes": {"certificates": {"ca": {"secretName": "none"}}}}, "SecretUnusable", "it does not exist"),
    "secret": (
        {"nodePools": [pool(files=[{"path": "/a", "secretRef": {"name": "none", "key": "a"}}])]},
        "SecretUnusable",
        "needs the Secret none",
    ),
}


@pytest.mark.parametrize("edit", REFUSED)
@pytest.mark.sampled("version")
async def test_repair_and_the_rest_of_an_edit_go_on_while_a_part_of_it_is_refused(cluster, azure, edit):
    changes, reason, message = REFUSED[edit]
    await cluster.converge(**SMALL)
    await cluster.apply(additionalTags={"team": "a"}, **changes)
    await cluster.stalled(reason, message)
    before, dead = machines(azure), azure.all("instance")[0]
    azure.cloud.power(azure.cloud.find(dead["id"]), "deallocated")
    await cluster.one_pass()
    await until(lambda: not azure.get(dead["id"]), seconds=30)
    await cluster.wait(lambda status: status["nodes"]["summary"] == "2/2" and not status.get("workingOn"))
    assert before - machines(azure) == {dead["properties"]["vmId"]}
    assert azure.get(azure.id("lb", "demo-public-lb"))["tags"]["team"] == "a"
    assert azure.names("vmss") == {"demo-workers"}
    await cluster.stalled(reason, message)


@pytest.mark.sampled
async def test_a_lost_member_is_replaced_while_a_new_pool_is_refused(cluster, azure):
    await cluster.converge(nodePools=None)
    await cluster.apply(nodePools=[pool(vmSize="Standard_Z9_v9")])
    await cluster.stalled("InvalidSpec")
    azure.remove(azure.id("vm", "demo-control-plane-1"))
    assert (await cluster.one_pass())["controlPlane"]["summary"] == "2/3"
    await cluster.wait(lambda status: status["controlPlane"]["summary"] == "3/3")
    assert set(cluster.fake.etcd) == azure.names("vm")


async def test_a_machine_without_a_node_is_replaced_when_asked_and_that_is_no_drift(cluster, azure):
    await cluster.converge(ssh={"allowedCIDRs": ["192.0.2.0/24"]}, **SMALL)
    before = machines(azure)
    await (await cluster.workload()).delete("/api/v1/nodes/demo-workers000000")
    for name in ("demo-workers000000", "demo-control-plane-0"):
        await cluster.annotate("azurecluster.dev/replace", name)
        await cluster.one_pass()
        status = await cluster.ready(30)
    assert len(before - machines(azure)) == 2
    assert (status.get("lastDrift"), await cluster.events("DriftCorrected")) == (None, [])
    assert [message for message in await cluster.events("Deleted") if "(Requested: " in message]


async def test_taking_an_edit_back_before_it_is_ready_is_not_held_as_drift(cluster, azure):
    nsg = azure.id("nsg", "demo-controlplane-nsg")
    await cluster.converge(driftPolicy="Report", nodePools=None, **SMALL)
    azure.fault(HoldOperation, "demo-public-lb$")
    await cluster.apply(ssh={"allowedCIDRs": ["192.0.2.0/24"]})
    await until(lambda: "allow_ssh" in azure.entries(nsg, "securityRules"), seconds=30)
    await cluster.apply(ssh=None)
    await cluster.wait(bool)
    azure.lift()
    assert "attemptedSpec" not in await cluster.ready(30)
    assert "allow_ssh" not in azure.entries(nsg, "securityRules")


@pytest.mark.sampled
async def test_each_stage_in_the_workload_cluster_fails_with_its_own_reason(cluster, azure):
    await cluster.converge(**SMALL)
    azure.fault(WorkloadRefusal, method="PATCH", request="/nodes/")
    await cluster.apply(nodePools=[pool(count=1)])
    await cluster.stalled("NodeUpdateFailed", "demo-workers000001")
    assert condition(await cluster.status(), "AddonsReady")["status"] == "True"
    for status, reason in ((403, "WorkloadAPIRefused"), (500, "APIUnreachable")):
        azure.lift()
        azure.fault(WorkloadRefusal, request="/nodes$", status=status)
        assert (await cluster.one_pass())["reason"] == reason
    assert len(azure.all("instance")) == 2
    azure.lift()
    await cluster.repaired()


@pytest.mark.parametrize("given_by", ["a-cluster", "the-user"])
@pytest.mark.sampled("a-cluster")
async def test_clusters_that_share_an_identity_and_a_vnet_share_its_role(cluster, clusters, azure, given_by):
    def roles():
        return [each["id"] for each in azure.all("role") if each["properties"]["scope"].endswith("/hub-vnet")]

    make_hub(azure)
    identity, vnet = azure.get(azure.id("identity", "puller", "hub")), azure.id("vnet", "hub-vnet", "hub")
    if given_by == "the-user":
        definition = f"{azure.root}/providers/Microsoft.Authorization/roleDefinitions/{NETWORK_CONTRIBUTOR}"
        theirs = f"{vnet}/providers/Microsoft.Authorization/roleAssignments/{azure.subscription}"
        azure.cloud.find(identity["id"]).hidden["known_from"] = 0
        azure.put(theirs, principalId=identity["properties"]["principalId"], roleDefinitionId=definition)
    other = await clusters(name="other")
    for number, each in enumerate((cluster, other)):
        subnets = [{"name": each.name, "role": "cluster", "cidrBlocks": [f"172.31.{10 + number}.0/24"]}]
        await each.apply(
            controlPlane={"count": 1, "identity": {"type": "UserAssigned", "id": identity["id"]}},
            nodePools=None,
            networkSpec={"vnet": {"name": "hub-vnet", "resourceGroup": "hub"}, "subnets": subnets},
        )
        await each.ready(40)
    shared = roles()
    assert len(shared) == 1
    await other.assert_at_rest(passes=2)
    await cluster.delete()
    assert roles() == shared
    await other.assert_at_rest()
    await other.delete()
    assert roles() == shared * (given_by == "the-user")
