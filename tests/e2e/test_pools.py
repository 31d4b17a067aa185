"""Scaling, rolling and repairing pools."""

import pytest

from controller.sandbox.arm.faults import BrokenImage, FailOperation, HoldOperation, NodeDown
from tests.support.cluster import condition
from tests.support.examples import pool
from tests.support.waiting import until

SMALL = {"controlPlane": {"count": 1}}
AUTOSCALED = {"autoscaling": {"minCount": 1, "maxCount": 9}}


def image(sku):
    return {"marketplace": {"publisher": "Canonical", "offer": "ubuntu-24_04-lts", "sku": sku}}


def sizes_seen(azure):
    """Grows by the number of instances after each write."""
    seen = []

    async def count(request):
        if request.method != "GET":
            seen.append(len(azure.all("instance")))

    azure.simulator.after.append(count)
    return seen


async def test_growing_from_3_to_50_is_one_write(cluster, azure):
    await cluster.converge(nodePools=[pool(count=3)], **SMALL)
    azure.fault(HoldOperation, "demo-workers$")
    azure.forget_calls()
    await cluster.apply(nodePools=[pool(count=50)])
    for _ in range(3):
        await cluster.one_pass()
    azure.lift()
    status = await cluster.ready()
    assert [(call.request.method, call.request.body) for call in azure.writes()] == [
        ("PATCH", {"sku": {"capacity": 50}})
    ]
    assert status["nodes"] == {"desired": 50, "ready": 50, "upToDate": 50, "summary": "50/50"}
    await cluster.assert_at_rest()
    assert len(azure.reads()) <= 16


async def test_scaling_in_drains_named_instances_and_names_the_budget_that_blocks(cluster, azure):
    await cluster.converge(nodePools=[pool(count=5)], **SMALL)
    workload = await cluster.workload()
    await workload.run_pods(await workload.nodes("workers"))
    await workload.protect(5)
    azure.forget_calls()
    await cluster.apply(nodePools=[pool(count=3)])
    assert (
        "The disruption budget keep-web needs 5"
        in (await cluster.condition("Ready", "False", "DrainBlocked"))["message"]
    )
    blocked = {each["node"] for each in (await cluster.one_pass())["workingOn"] if "keep-web" in each["blockedBy"]}
    assert len(blocked) == 2
    assert await workload.cordoned() == blocked
    assert not azure.writes()

    await cluster.converge(nodePools=[pool(count=5)])
    assert not await workload.cordoned()

    await workload.protect(3)
    await cluster.converge(nodePools=[pool(count=3)])
    assert [call.request.method for call in azure.writes(r"/virtualMachines/\d+$")] == ["DELETE"] * 2
    assert len(azure.writes()) == 2
    assert await workload.nodes_with_pods() == set(await workload.nodes("workers"))
    assert sorted(instance["zones"] for instance in azure.all("instance")) == [["1"], ["2"], ["3"]]

    await cluster.converge(nodePools=[pool(count=0, rollout={"drainTimeout": "1s"})])
    assert not await workload.nodes("workers")
    assert azure.get(azure.id("vmss", "demo-workers"))["sku"]["capacity"] == 0


@pytest.mark.sampled
async def test_a_dropped_pool_is_drained_before_it_goes(cluster, azure):
    await cluster.converge(**SMALL)
    workload = await cluster.workload()
    await workload.run_pods(await workload.nodes("workers"))
    await workload.protect(1)
    await cluster.apply(nodePools=[pool("batch", 3)])
    await cluster.wait(lambda status: (status.get("reason"), status["nodes"]["summary"]) == ("DrainBlocked", "3/3"))
    assert azure.names("vmss") == {"demo-workers", "demo-batch"}
    await workload.protect(0)
    status = await cluster.ready()
    assert azure.names("vmss") == {"demo-batch"}
    assert [(entry["name"], entry["summary"]) for entry in status["nodePools"]] == [("batch", "3/3")]
    assert (len(await workload.nodes()), await workload.nodes_with_pods()) == (4, set())


@pytest.mark.parametrize(("surge", "unavailable"), [(2, 0), (0, 1)])
@pytest.mark.sampled("2-0")
async def test_a_good_roll_reaches_every_node_within_its_bounds(cluster, azure, surge, unavailable):
    rollout = {"maxSurge": surge, "maxUnavailable": unavailable}
    await cluster.converge(nodePools=[pool(count=3, rollout=rollout), pool("other", 1)], **SMALL)
    workload, seen = await cluster.workload(), sizes_seen(azure)
    before = await workload.nodes()
    await cluster.converge(nodePools=[pool(count=3, rollout=rollout, vmSize="Standard_D8s_v5"), pool("other", 1)])
    assert set(await workload.nodes()) & set(before) == {"demo-control-plane-0", "demo-other000000"}
    assert sorted(instance["sku"]["name"] for instance in azure.all("instance")) == [
        "Standard_D4s_v5",
        *["Standard_D8s_v5"] * 3,
    ]
    assert max(seen) == 4 + surge
    assert min(seen) >= 4 - unavailable


@pytest.mark.parametrize("step", ["binaries", "postKubeadmCommands", None])
@pytest.mark.sampled("binaries")
async def test_a_roll_to_a_broken_image_halts_and_reverting_recovers(cluster, azure, step):
    await cluster.converge(nodePools=[pool(count=3)], **SMALL)
    workload = await cluster.workload()
    old = set(await workload.nodes("workers"))
    azure.fault(BrokenImage, sku="broken", step=step)
    await cluster.apply(nodePools=[pool(count=3, image=image("broken"))])
    await until(lambda: [i for i in azure.all("instance")[3:] if i["properties"]["provisioningState"] != "Creating"])
    status = await cluster.one_pass()
    assert (condition(status, "Ready")["status"], status["nodes"]["ready"], status["nodes"]["upToDate"]) == (
        "False",
        3,
        0,
    )
    assert status["workingOn"] == [{"node": "demo-workers000003", "step": f"failed at {step}" if step else "joining"}]
    assert not await workload.cordoned()
    await cluster.converge(nodePools=[pool(count=3)])
    assert set(await workload.nodes("workers")) == old


@pytest.mark.sampled
async def test_capacity_is_the_autoscalers_and_a_roll_keeps_it(cluster, azure):
    scale_set = azure.id("vmss", "demo-workers")
    await cluster.converge(nodePools=[pool(count=3, labels={"a.io/b_c": "d"}, **AUTOSCALED)], **SMALL)
    tags = {"cluster-autoscaler-enabled": "true", "cluster-autoscaler-name": "demo", "min": "1", "max": "9"}
    assert tags.items() <= azure.get(scale_set)["tags"].items()
    assert azure.get(scale_set)["tags"]["k8s.io_cluster-autoscaler_node-template_label_a.io_b~2c"] == "d"
    azure.forget_calls()
    for capacity in (5, 4):
        azure.edit(scale_set, lambda body, capacity=capacity: body["sku"].update(capacity=capacity))
        assert (await cluster.repaired())["nodes"]["summary"] == f"{capacity}/{capacity}"
    assert not azure.writes()

    seen = sizes_seen(azure)
    status = await cluster.converge(nodePools=[pool(count=3, image=image("minimal"), **AUTOSCALED)])
    assert (status["nodes"]["upToDate"], len(azure.all("instance")), max(seen)) == (4, 4, 5)
    assert len(azure.writes(r"/virtualMachines/\d+$")) == 4
    assert not any("azurecluster-surge" in name for name in azure.get(scale_set)["tags"])


@pytest.mark.sampled
async def test_evicted_spot_machines_are_not_counted_and_are_made_again_with_back_off(cluster, azure):
    await cluster.converge(
        nodePools=[pool(count=3, spot={"evictionPolicy": "Deallocate", "maxPrice": "0.05"})], **SMALL
    )
    profile = azure.get(azure.id("vmss", "demo-workers"))["properties"]["virtualMachineProfile"]
    assert (profile["priority"], profile["billingProfile"]) == ("Spot", {"maxPrice": 0.05})
    vanished, stopped, _ = azure.all("instance")
    azure.fault(FailOperation, "demo-workers$", code="AllocationFailed", message="No capacity.")
    azure.remove(vanished["id"])
    azure.cloud.power(azure.cloud.find(stopped["id"]), "deallocated")
    azure.forget_calls()
    assert (await cluster.one_pass())["nodes"]["summary"] == "1/3"
    await cluster.condition("Ready", "False", "NoCapacity")
    workload = await cluster.workload()
    assert set(await workload.nodes("workers")) == {"demo-workers000002"}
    assert len(azure.writes("demo-workers$")) <= 2
    azure.lift()
    assert (await cluster.repaired())["nodes"]["summary"] == "3/3"


@pytest.mark.sampled
async def test_one_node_that_stays_down_is_replaced_and_many_are_not(own_cluster, operator, azure):
    cluster = own_cluster
    await operator.start("--default-identity", "--unhealthy-after=1", "--resync=1")
    await cluster.converge(nodePools=[pool(count=4)], **SMALL)
    azure.forget_calls()
    azure.fault(NodeDown, r"virtualMachines/[012]$")
    await cluster.stalled("RepairHeld", "demo-workers000000, demo-workers000001, demo-workers000002")
    await cluster.one_pass()
    assert not azure.writes()

    azure.lift()
    azure.fault(NodeDown, r"virtualMachines/0$")
    await until(lambda: len(azure.all("instance")) == 4 and "demo-workers_0" not in azure.names("instance"))
    await cluster.ready()
    assert sorted(await (await cluster.workload()).nodes("workers")) == [f"demo-workers00000{n}" for n in range(1, 5)]


@pytest.mark.sampled
async def test_a_stopped_control_plane_is_named_and_nothing_is_replaced_meanwhile(cluster, azure):
    await cluster.converge(**SMALL)
    first = azure.cloud.find(azure.all("vm")[0]["id"])
    azure.cloud.power(first, "stopped")
    azure.forget_calls()
    await cluster.apply(nodePools=[pool(count=1)], additionalTags={"team": "a"})
    message = await cluster.stalled("ControlPlaneStopped", "demo-control-plane-0 is stopped")
    assert message.endswith(f"az vm start --ids {first.id}")
    await cluster.condition("LoadBalancersReady")
    assert azure.get(azure.id("lb", "demo-public-lb"))["tags"]["team"] == "a"
    assert not azure.writes("demo-workers")
    async with azure.sandbox.http.post(f"{azure.simulator.url}/_sandbox/start{first.id}") as reply:
        assert reply.status == 204
    assert (await cluster.ready())["nodes"]["summary"] == "1/1"


@pytest.mark.sampled
async def test_nodes_keep_a_way_out_while_they_move_to_an_outbound_load_balancer_and_back(cluster, azure, sandbox):
    await cluster.converge(**SMALL)
    network = sandbox.nodes.network

    async def check(_):
        for instance in (
            each for each in azure.all("instance") if each["properties"]["provisioningState"] == "Succeeded"
        ):
            ways.add(network.way_out(network.place(azure.cloud.find(instance["id"]))))

    ways = set()
    azure.simulator.before.append(check)
    await cluster.converge(networkSpec={"nodeOutboundLB": {}})
    assert not azure.all("nat")
    await cluster.converge(networkSpec=None)
    assert azure.names("lb") == {"demo-public-lb"}
    assert len(ways) == 3
