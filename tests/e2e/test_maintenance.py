"""Pools' own versions, pauses, windows and newer images."""

import json
import time

import pytest

from controller.clients.kube import KubeError
from controller.sandbox.arm.faults import FailRequest, Image
from controller.status.result import timestamp
from tests.support.backups import backed_up, fails, succeeds, uids
from tests.support.cluster import condition
from tests.support.examples import pool
from tests.support.maintenance import NEW, OLD, ONE, closed, held, up_to_date
from tests.support.monitoring import metric, risen

ON_VMS = {"availabilityProfile": "AvailabilitySet"}
MAINTAIN_NOW = "azurecluster.dev/maintain-now"


def machines(azure):
    return uids(azure, "vm") | uids(azure, "instance")


def images(azure, *kinds):
    made = (each for kind in kinds or ("vm", "instance") for each in azure.all(kind))
    return {each["properties"]["storageProfile"]["imageReference"]["exactVersion"] for each in made}


async def versions(cluster):
    """By pool, with None for the control plane."""
    found = {}
    for node in (await (await cluster.workload()).nodes()).values():
        version = node["status"]["nodeInfo"]["kubeletVersion"].removeprefix("v")
        found.setdefault(node["metadata"]["labels"].get("azurecluster.dev/pool"), []).append(version)
    return found


@pytest.mark.sampled("0")
@pytest.mark.parametrize("kind", [{}, ON_VMS, {"osType": "Windows"}], ids=range(3))
async def test_a_pinned_pool_stays_behind_and_is_still_scaled_and_repaired(cluster, azure, kind):
    plugin = {"networkPlugin": "azure"} if "osType" in kind else {}
    pools = [pool("slow", 1, **kind), pool("apps", 1)]
    await cluster.converge(kubernetes={"version": OLD} | plugin, controlPlane=ONE, nodePools=pools)
    before, pools[0]["version"] = machines(azure), OLD
    await cluster.converge(nodePools=pools)
    assert machines(azure) == before
    status = await cluster.converge(kubernetes={"version": NEW})
    assert (len(machines(azure) & before), "upgradingTo" in status) == (1, False)
    assert [each["version"] for each in status["nodePools"]] == [OLD, NEW]
    await up_to_date(cluster)

    pools[0]["count"] = 2
    await cluster.converge(nodePools=pools)
    azure.remove(next(m["id"] for m in azure.all("vm") + azure.all("instance") if m["properties"]["vmId"] in before))
    await cluster.repaired()
    assert await versions(cluster) == {None: [NEW], "slow": [OLD, OLD], "apps": [NEW]}
    await cluster.assert_at_rest()
    for refused, why in (("1.34.4", "cannot be newer"), ("1.30.0", "at most 3 minor")):
        with pytest.raises(KubeError, match=why):
            await cluster.apply(nodePools=[pools[0] | {"version": refused}])


async def test_a_window_holds_a_change_but_neither_repair_nor_scaling_until_it_is_let_through_once(
    own_cluster, operator, azure, sandbox
):
    cluster, labels = own_cluster, {"namespace": own_cluster.namespace, "name": "demo"}
    await operator.start()
    await cluster.put_secret("first", text="1")
    await cluster.put_secret("second", text="2")

    def pools(count, secret, **changes):
        files = [{"path": "/etc/note", "secretRef": {"name": secret, "key": "text"}}]
        return [pool(count=count, files=files, **changes)]

    await cluster.converge(
        kubernetes={"version": OLD},
        controlPlane=ONE,
        nodePools=pools(1, "first", identity={"type": "UserAssigned"}),
        maintenance=closed(),
        jumpbox={},
        driftPolicy="Report",
    )
    before = machines(azure)
    edit = {"kubernetes": {"version": NEW}, "jumpbox": {"osDiskSizeGB": 40}}
    edit["nodePools"] = pools(1, "second", vmSize="Standard_D2s_v5")
    _, text = await cluster.plan(**edit)
    assert "= held: nodePools/workers: maintenance.windows holds it until " in text
    assert "3 machines are held." in text
    azure.forget_calls()
    await cluster.apply(**edit)
    status = await held(cluster, "OutsideWindow", "3 machines are to be replaced")
    assert (azure.writes(), status["version"], status["targetVersion"]) == ([], OLD, NEW)
    assert (status["nodes"]["upToDate"], status["phase"], "upgradingTo" in status) == (0, "Running", False)
    assert await risen(sandbox, operator.url, "azurecluster_outdated_nodes", **labels) == 3
    since = await risen(sandbox, operator.url, "azurecluster_held_since_timestamp_seconds", **labels)
    assert 0 < time.time() - since < 99
    (row,) = json.loads((await cluster.command("status", "-o", "json"))[1])
    assert row == labels | {
        "ready": True,
        "upToDate": False,
        "version": OLD,
        "targetVersion": NEW,
        "reason": "OutsideWindow",
    }

    await operator.kill()
    azure.remove(azure.all("instance")[0]["id"])
    await cluster.apply(nodePools=pools(2, "second", vmSize="Standard_D2s_v5"))
    await operator.start()
    await held(cluster, "OutsideWindow", "4 machines")
    assert {each["properties"]["hardwareProfile"]["vmSize"] for each in azure.all("instance")} == {"Standard_D4s_v5"}
    guests = [guest for guest in cluster.fake.guests.values() if guest.running and "workers" in guest.name]
    assert [(guest.version, guest.files["/etc/note"]) for guest in guests] == [(f"v{OLD}", "1")] * 2
    assert len(machines(azure) & before) == 2
    await cluster.assert_at_rest()

    await cluster.annotate(MAINTAIN_NOW, "1")
    await up_to_date(cluster)
    assert (await versions(cluster), machines(azure) & before) == ({None: [NEW], "workers": [NEW, NEW]}, set())
    assert await metric(sandbox, operator.url, "azurecluster_version_info", **labels) == 1
    assert not await cluster.events("DriftCorrected")
    assert [each["sku"]["name"] for each in azure.all("vmss")] == ["Standard_D2s_v5"]
    await cluster.apply(kubernetes={"version": "1.34.4"})
    await held(cluster, "OutsideWindow", "3 machines")
    await cluster.kube.call("DELETE", f"/api/v1/namespaces/{cluster.namespace}/secrets/demo-azurecluster-state")
    await cluster.assert_at_rest(2)


@pytest.mark.sampled
async def test_work_starts_by_itself_when_an_exclusion_ends_and_when_rollout_after_has_come(cluster, azure):
    await cluster.converge(controlPlane=ONE, nodePools=[pool(count=1)])
    before, end = uids(azure, "instance"), time.time() + 6
    frozen = {"exclusions": [{"from": "2020-01-01", "until": timestamp(end)}]}
    await cluster.apply(maintenance=frozen, nodePools=[pool(count=1, labels={"a": "b"})])
    await held(cluster, "Excluded")
    await up_to_date(cluster)
    assert time.time() > end - 1
    assert not uids(azure, "instance") & before

    before, after = machines(azure), {"after": timestamp(time.time() + 4)}
    await cluster.converge(controlPlane={"rollout": after}, nodePools=[pool(count=1, labels={"a": "b"}, rollout=after)])
    assert machines(azure) == before
    await cluster.wait(lambda status: condition(status, "UpToDate")["status"] == "False")
    await up_to_date(cluster)
    assert not machines(azure) & before
    await cluster.assert_at_rest()


@pytest.mark.sampled
@pytest.mark.parametrize("kind", [{}, ON_VMS, {"autoscaling": {"minCount": 1, "maxCount": 5}}], ids=range(3))
async def test_a_pause_takes_back_a_replacement_whose_drain_is_blocked(own_cluster, operator, azure, sandbox, kind):
    cluster = own_cluster
    await operator.start()
    await cluster.converge(controlPlane=ONE, nodePools=[pool(**kind)])
    before, workload = machines(azure), await cluster.workload()
    await workload.run_pods(await workload.nodes("workers"))
    await workload.protect(2)
    await cluster.apply(nodePools=[pool(labels={"a": "b"}, **kind)])
    await cluster.condition("Ready", "False", "DrainBlocked")
    assert await risen(sandbox, operator.url, "azurecluster_blocked_drain_since_timestamp_seconds") > time.time() - 99

    paused = pool(labels={"a": "b"}, rollout={"paused": True, "maxSurge": "100%"}, **kind)
    await cluster.apply(nodePools=[paused])
    await held(cluster, "RolloutPaused", "2 machines")
    assert not await workload.cordoned()
    assert machines(azure) == before
    await cluster.annotate(MAINTAIN_NOW, "1")
    await cluster.wait(lambda status: status.get("lastHandledMaintainNow") == "1")
    await cluster.assert_at_rest()


@pytest.mark.sampled
async def test_a_held_upgrade_takes_no_snapshot_and_stays_out_of_a_rotation_and_a_restore(cluster, azure):
    await backed_up(cluster, kubernetes={"version": OLD}, controlPlane=ONE, nodePools=[pool(count=1)])
    await cluster.apply(kubernetes={"version": NEW}, maintenance=closed(), controlPlane={"rollout": {"paused": True}})
    await held(cluster, "RolloutPaused", f"(upgrade to {NEW})")
    assert "= held: nodePools/workers: the control plane goes first" in (await cluster.plan())[1]
    workers, plane = uids(azure, "instance"), uids(azure, "vm")
    assert "gave up waiting" in await fails(cluster, "rotate", "service-account", "--timeout=8")
    assert ((await cluster.one_pass())["rotation"]["stage"], uids(azure, "vm")) == ("Trust", plane)
    await cluster.apply(controlPlane={"rollout": None})
    await cluster.wait(lambda status: status["rotation"]["stage"] == "RenewTokens")
    await succeeds(cluster, "rotate", "service-account", "--continue")
    await succeeds(cluster, "restore", "--snapshot=latest")
    await held(cluster, "OutsideWindow")
    assert (await versions(cluster), uids(azure, "instance")) == ({None: [OLD], "workers": [OLD]}, workers)
    assert not [each for each in await cluster.events("SnapshotTaken") if "upgrade" in each]


GALLERIES = {
    "own": {"computeGallery": {"gallery": "shop", "name": "patched", "resourceGroup": "images"}},
    "community": {"computeGallery": {"gallery": "shop-1234", "name": "patched"}},
    "marketplace": {"marketplace": {"publisher": "Debian", "offer": "patched", "sku": "13-gen2"}},
}


@pytest.mark.sampled
@pytest.mark.parametrize("source", GALLERIES)
async def test_nodes_follow_their_images_latest_version_in_the_window_to_a_fixed_target(
    own_cluster, operator, azure, source
):
    cluster, image = own_cluster, {"image": GALLERIES[source]}
    await operator.start("--default-identity", "--resync=2")
    decoys = {"own": {"excluded": ("9.0.0",), "replicating": ("9.1.0",)}, "community": {"excluded": ("9.0.0",)}}

    def publish(*published):
        hidden = decoys.get(source, {})
        listed = (*published, *(version for each in hidden.values() for version in each))
        azure.fault(Image, name="patched", versions=listed, **hidden)

    publish("8.9.0")
    pools = [pool(**image), pool("single", 1, **image, **ON_VMS)]
    await cluster.converge(controlPlane=ONE | image, nodePools=pools)
    before = machines(azure)
    publish("8.9.0", "8.10.0")
    await cluster.assert_at_rest()
    assert not [call for call in azure.reads() if "patched" in call.request.path]

    await cluster.apply(maintenance=closed() | {"nodeImage": "Latest"})
    status = await held(cluster, "OutsideWindow", "4 machines")
    assert {each["imageVersion"] for each in (status["controlPlane"], *status["nodePools"])} == {"8.9.0"}
    assert status["controlPlane"]["oldestNode"] == "demo-control-plane-0"
    assert "its image has a newer version, 8.10.0" in (await cluster.plan())[1]
    pools[0]["count"] = 3
    await cluster.converge(nodePools=pools)
    assert (images(azure), machines(azure) > before) == ({"8.9.0"}, True)

    await cluster.annotate(MAINTAIN_NOW, "1")
    await cluster.wait(lambda status: status.get("lastHandledMaintainNow") == "1")
    publish("8.9.0", "8.10.0", "8.11.0")
    await cluster.wait(lambda _: "8.9.0" not in images(azure))
    await held(cluster, "OutsideWindow", "5 machines")
    assert images(azure) == {"8.10.0"}

    # Repair does not hang on a version that has been withdrawn.
    publish("8.11.0")
    azure.remove(azure.all("instance")[0]["id"])
    await cluster.wait(lambda _: images(azure) == {"8.10.0", "8.11.0"})
    await cluster.apply(maintenance={"windows": None})
    await up_to_date(cluster)
    assert images(azure) == {"8.11.0"}
    assert not await cluster.events("DriftCorrected")

    azure.fault(FailRequest, "patched", method="GET", status=403, code="AuthorizationFailed")
    await cluster.wait(lambda status: condition(status, "UpToDate")["reason"] == "ImageLookupFailed", 20)
    await cluster.assert_at_rest()
