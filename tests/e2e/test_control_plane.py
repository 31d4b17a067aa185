"""Growing, upgrading, repairing and recovering the control plane."""

from datetime import datetime

import pytest

from controller.clients.kube import KubeError
from controller.sandbox.arm.faults import BrokenImage, FailOperation, StuckRunCommand
from tests.support.clocked import DAY
from tests.support.examples import pool
from tests.support.waiting import until

OLD, NEW = {"version": "1.33.4"}, {"version": "1.34.3"}
KEYS = ("ca", "etcd", "proxy", "sa", "ssh", "kubeconfig")


def machines(azure):
    return {view["properties"]["vmId"] for kind in ("vm", "instance") for view in azure.all(kind)}


async def assert_nothing_left_over(cluster, azure, members, workers):
    counts = [len(azure.all(kind)) for kind in ("vm", "nic", "disk", "instance")]
    assert counts == [members, members, 2 * members, workers]
    assert [each.id for each in azure.cloud.store.under(azure.group()) if "/runCommands/" in each.id] == []
    assert set(cluster.fake.etcd) == azure.names("vm")
    assert len(await (await cluster.workload()).nodes()) == members + workers


@pytest.mark.sampled
async def test_it_grows_and_shrinks_among_1_3_and_5(cluster, azure):
    await cluster.converge(controlPlane={"count": 1}, nodePools=None, ssh={"allowedCIDRs": ["192.0.2.0/24"]})
    for count in (5, 3, 1):
        await cluster.converge(controlPlane={"count": count})
        await assert_nothing_left_over(cluster, azure, count, 0)
        assert len({vm["zones"][0] for vm in azure.all("vm")}) == min(count, 3)
        assert len(azure.entries(azure.id("lb", "demo-public-lb"), "inboundNatRules")) == count


async def test_an_upgrade_adds_before_it_removes_and_pools_and_add_ons_follow(cluster, azure):
    await cluster.converge(kubernetes=OLD)
    before, fake, seen = machines(azure), cluster.fake, set()

    async def look(_):
        workers = (node for node in fake.objects.all("Node") if "workers" in node["metadata"]["name"])
        newest_worker = max(node["status"]["nodeInfo"]["kubeletVersion"] for node in workers)
        proxy = fake.objects.get("DaemonSet", "kube-proxy", "kube-system")["spec"]["template"]["spec"]["containers"][0]
        oldest_server = min(member.api_version for member in fake.etcd.values())
        seen.add((len(fake.etcd), max(newest_worker, proxy["image"].rpartition(":")[2]) <= oldest_server))

    azure.simulator.before.append(look)
    await cluster.apply(kubernetes=NEW)
    status = await cluster.wait(lambda status: status["controlPlane"]["upToDate"] == 1)
    assert (status["phase"], status["version"], status["nodes"]["upToDate"]) == ("Upgrading", "1.33.4", 0)
    status = await cluster.ready()
    assert (status["phase"], status["version"]) == ("Running", "1.34.3")
    assert seen == {(3, True), (4, True)}
    assert not before & machines(azure)
    assert {member.api_version for member in fake.etcd.values()} == {"v1.34.3"}
    assert sorted(vm["zones"] for vm in azure.all("vm")) == [["1"], ["2"], ["3"]]
    workload = await cluster.workload()
    for kind, name, tag in (("daemonset", "cloud-node-manager", "v1.34.9"), ("deployment", "coredns", "v1.12.1")):
        assert (await workload.pod_of(kind, name))["containers"][0]["image"].endswith(tag)
    await assert_nothing_left_over(cluster, azure, 3, 2)


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.timeout(1200)
@pytest.mark.sampled
async def test_killed_again_and_again_through_an_upgrade_it_finishes(own_cluster, operator, azure, moment):
    await operator.start()
    await own_cluster.converge(kubernetes=OLD)
    fake, members = own_cluster.fake, set()

    async def look(_):
        members.add(sum(map(fake.is_healthy, fake.etcd.values())))

    azure.simulator.before.append(look)
    await own_cluster.apply(kubernetes=NEW)
    await operator.killed_at_writes(getattr(azure.simulator, moment), 1, own_cluster.ready(900))
    assert operator.kills >= 6
    assert members == {3, 4}
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in fake.objects.all("Node")} == {"v1.34.3"}
    await assert_nothing_left_over(own_cluster, azure, 3, 2)


@pytest.mark.sampled
async def test_a_machine_lost_in_an_upgrade_is_restored_first(own_cluster, operator, azure):
    await operator.start()
    await own_cluster.converge(kubernetes=OLD, nodePools=None)
    await operator.kill()
    await own_cluster.apply(kubernetes=NEW)
    azure.remove(azure.id("vm", "demo-control-plane-1"))
    azure.fault(FailOperation, "/runCommands/", times=1)
    fake, states = own_cluster.fake, []

    async def look(_):
        states.append((len(fake.etcd), sum(map(fake.is_healthy, fake.etcd.values()))))

    azure.simulator.before.append(look)
    await operator.start()
    await own_cluster.ready()
    assert list(dict.fromkeys(states)) == [(3, 2), (2, 2), (3, 3), (4, 4)]
    await assert_nothing_left_over(own_cluster, azure, 3, 0)


@pytest.mark.sampled
async def test_a_member_that_stays_down_leaves_etcd_before_its_successor_joins(own_cluster, operator, azure):
    await operator.start("--default-identity", "--unhealthy-after=1", "--resync=1")
    await own_cluster.converge(nodePools=None)
    dead = azure.cloud.find(azure.id("vm", "demo-control-plane-0"))
    azure.cloud.power(dead, "deallocated")
    await until(lambda: azure.cloud.store.get(dead.id) is not dead)
    await own_cluster.ready()
    await assert_nothing_left_over(own_cluster, azure, 3, 0)


@pytest.mark.sampled
async def test_a_failed_upgrade_leaves_the_old_machines_serving_and_can_be_taken_back(cluster, azure):
    await cluster.converge(kubernetes=OLD)
    before = machines(azure)
    azure.fault(BrokenImage, "control-plane-3$", step="postKubeadmCommands")
    await cluster.apply(kubernetes=NEW)
    await cluster.stalled("BootstrapFailed", "demo-control-plane-3")
    await cluster.converge(kubernetes=OLD)
    assert machines(azure) == before
    assert cluster.fake.configuration["kubernetesVersion"] == "v1.33.4"
    await assert_nothing_left_over(cluster, azure, 3, 2)


async def test_changes_that_would_break_the_cluster_are_refused(cluster, azure):
    await cluster.converge(controlPlane={"count": 1}, nodePools=None)
    with pytest.raises(KubeError, match=r"encryptionAtRest.*cannot change"):
        await cluster.apply(kubernetes={"encryptionAtRest": True})
    with pytest.raises(KubeError, match=r"spec.kubernetes.version.*minor version"):
        await cluster.apply(kubernetes={"version": "1.36.0"})
    azure.forget_calls()
    for kubernetes, message in (
        (OLD, "spec.kubernetes.version: cannot go back to 1.33.4"),
        (NEW | {"dnsServiceIP": "10.96.0.53"}, "spec.kubernetes.dnsServiceIP: cannot change"),
    ):
        await cluster.apply(kubernetes=kubernetes)
        await cluster.stalled("InvalidSpec", message)
    await cluster.apply(deletionPolicy="Orphan", kubernetes={"dnsServiceIP": None})
    await cluster.delete()
    await cluster.apply(kubernetes={"encryptionAtRest": True})
    await cluster.stalled("InvalidSpec", "stored Secrets would be unreadable")
    assert not azure.writes()


@pytest.mark.sampled
async def test_the_annotation_replaces_one_named_node_once(cluster, azure):
    await cluster.converge(controlPlane={"count": 1})
    for name in ("demo-workers000001", "demo-control-plane-0", "nobody"):
        before = machines(azure)
        await cluster.annotate("azurecluster.dev/replace", name)
        await cluster.repaired()
        assert len(before - machines(azure)) == (name != "nobody")
        assert name not in await (await cluster.workload()).nodes()
        await cluster.assert_at_rest()
    assert await cluster.events("NoSuchNode") == ["There is no node nobody to replace"]


@pytest.mark.sampled
async def test_what_is_deleted_comes_back_but_a_lost_control_plane_is_reported(cluster, azure):
    await cluster.converge()
    azure.edit(azure.id("nsg", "demo-controlplane-nsg"), lambda body: body["properties"].update(securityRules=[]))
    await cluster.repaired()
    for nic in azure.all("nic"):
        azure.change(nic["id"], "ipConfigurations", "primary", loadBalancerBackendAddressPools=[])
    azure.remove(azure.id("lb", "demo-public-lb"))
    await cluster.repaired()
    azure.remove(azure.all("instance")[0]["id"])
    await cluster.repaired()
    await assert_nothing_left_over(cluster, azure, 3, 2)

    azure.remove(azure.group())
    await cluster.one_pass()
    await cluster.stalled("ControlPlaneLost", "never makes an empty cluster")
    await cluster.condition("LoadBalancersReady")
    await cluster.condition("VirtualNetworkReady")
    assert not azure.all("vm") + azure.all("vmss")
    await cluster.delete()
    await cluster.converge()


async def test_another_management_cluster_picks_it_up_with_its_secrets_and_stalls_without(own_cluster, operator, azure):
    cluster = own_cluster
    await operator.start()
    await cluster.converge()
    before, backup = machines(azure), {suffix: await cluster.secret(suffix) for suffix in KEYS}
    await operator.kill()
    await cluster.forget()
    for suffix in KEYS:
        await cluster.kube.call("DELETE", f"/api/v1/namespaces/{cluster.namespace}/secrets/demo-{suffix}")
    azure.forget_calls()
    cluster.fake.requests.clear()

    await operator.start()
    await cluster.apply()
    await cluster.stalled("SecretsMissing", "demo-ca, demo-etcd, demo-proxy, demo-sa")
    assert not await cluster.secret("ca")
    await cluster.delete()

    await cluster.restore_secret(backup["etcd"] | {"data": backup["proxy"]["data"]})
    for suffix in set(KEYS) - {"etcd"}:
        await cluster.restore_secret(backup[suffix])
    await cluster.apply()
    await cluster.stalled("SecretsDiffer", "other keys than those in demo-etcd")

    await cluster.restore_secret(backup["etcd"])
    await cluster.repaired()
    assert not azure.writes()
    assert {method for method, _ in cluster.fake.requests} == {"GET"}
    assert machines(azure) == before


@pytest.mark.sampled
async def test_deleting_needs_the_clusters_ca_or_its_fingerprint_in_status(cluster, azure):
    await cluster.converge(controlPlane={"count": 1})
    path = f"/api/v1/namespaces/{cluster.namespace}/secrets/demo-ca"
    await cluster.kube.call("DELETE", path)
    fingerprint = (await cluster.status())["caFingerprint"]
    await cluster.patch_status(caFingerprint="another")
    azure.forget_calls()
    await cluster.start_deleting()
    await cluster.stalled("SecretsMissing", "deletionPolicy to Orphan")
    assert not azure.writes()
    await cluster.patch_status(caFingerprint=fingerprint)
    await cluster.gone()
    assert not azure.all()


def days_left(status, cloud):
    return (datetime.fromisoformat(status["certificatesExpireAt"]).timestamp() - cloud.wall()) / DAY


@pytest.mark.parametrize("days", [335, 400])
@pytest.mark.sampled
async def test_certificates_are_renewed_ahead_and_after_they_have_run_out(clocked_cluster, azure, days):
    cluster, cloud = clocked_cluster, azure.cloud
    assert 364 < days_left(await cluster.converge(nodePools=[pool(count=1)]), cloud) <= 365
    before, kubeconfig = machines(azure), (await cluster.secret("kubeconfig"))["data"]
    cloud.clock_offset = days * DAY
    assert cluster.fake.has_quorum == (days < 365)
    assert round(days_left(await cluster.one_pass(), cloud)) == 365 - days
    assert 364 < days_left(await cluster.ready(), cloud) <= 365
    assert (await cluster.secret("kubeconfig"))["data"] != kubeconfig
    assert len(before & machines(azure)) == 1
    assert len(azure.writes("renew-certificates")) == (3 if days > 365 else 0)
    await assert_nothing_left_over(cluster, azure, 3, 1)


@pytest.mark.sampled
async def test_a_run_command_that_never_ends_is_deleted_and_another_machine_runs_it(clocked_cluster, azure):
    cluster = clocked_cluster
    await cluster.converge(nodePools=[])
    stuck = azure.fault(StuckRunCommand, "etcd-remove", times=1)
    await cluster.apply(controlPlane={"count": 1})
    await until(lambda: stuck.times == 0)
    (first,) = azure.writes("etcd-remove")
    azure.cloud.clock_offset = 720
    await cluster.repaired()
    assert len(cluster.fake.etcd) == 1
    assert [call.request.method for call in azure.writes(f"{first.request.path}$")][:2] == ["PUT", "DELETE"]
