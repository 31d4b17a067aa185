"""Two replicas, shards, and a management cluster that goes away."""

import asyncio
import signal
from itertools import groupby

import pytest

from controller.sandbox.arm.faults import FailRequest
from tests.support.fleet import fleet_in
from tests.support.monitoring import metric, probe
from tests.support.waiting import until

LEASES = "/apis/coordination.k8s.io/v1/namespaces/azurecluster-system/leases"


@pytest.fixture
async def replicas(sandbox, operator, monkeypatch):
    """Starts a leader, then a standby, each as if on a machine of its own."""
    started = []

    async def start(seconds):
        for name in ("a", "b"):
            flags = ("--default-identity", f"--selector=operator={operator.label}", f"--lease-duration={seconds}")
            place = f"{operator.label}-{name}"
            monkeypatch.setitem(sandbox.settings, "AZURE_CLIENT_ID", name)
            started.append(await sandbox.start_operator(*flags, log=place, temporary=place))
            await until(lambda: metric(sandbox, started[0][1], "azurecluster_leader"))
        return started

    yield start
    for child, _ in started:
        await child.stop()


def writers(azure):
    """In the order in which they took turns."""
    return [name for name, _ in groupby(call.client_id for call in azure.writes())]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.sampled("frozen")
async def test_a_leader_that_falls_mid_create_never_writes_beside_its_successor(own_cluster, azure, replicas, blow):
    (leader, _), _ = await replicas(9)

    async def strike(request):
        # At a read that a write follows, so that the leader wakes with that write in hand.
        if request.method == "GET" and request.path.endswith("/loadBalancers/demo-public-lb"):
            azure.simulator.before.remove(strike)
            leader.process.send_signal(blow)

    azure.simulator.before.append(strike)
    await own_cluster.apply()
    await until(lambda: len(writers(azure)) > 1)
    if blow is signal.SIGSTOP:
        leader.process.send_signal(signal.SIGCONT)
        await until(lambda: "lost the Lease" in leader.log.read_text())
    await own_cluster.ready()
    assert writers(azure) == ["a", "b"]
    assert len(azure.names("vm")) == 3
    await own_cluster.assert_at_rest()


@pytest.mark.sampled
async def test_sigterm_hands_over_without_waiting_for_the_lease(sandbox, own_cluster, azure, replicas):
    # The Lease would outlast the wait below.
    (leader, _), (_, standby) = await replicas(300)
    await own_cluster.converge("network-only")
    assert not await metric(sandbox, standby, "azurecluster_leader")
    await leader.stop(grace=30)
    await own_cluster.converge(additionalTags={"by": "the second"})
    assert writers(azure) == ["a", "b"]


@pytest.mark.sampled
async def test_each_shard_has_a_lease_and_clusters_of_its_own(kube, cluster, own_cluster, operator, azure):
    async def held():
        return {each["metadata"]["name"] async for each in kube.items(LEASES) if each["spec"].get("holderIdentity")}

    await cluster.converge("network-only")
    await own_cluster.apply("network-only", resourceGroup="second")
    await cluster.assert_at_rest()
    assert not (await own_cluster.get()).get("status", {}).get("conditions")
    before = await held()
    await operator.start()
    await own_cluster.ready()
    assert len(await held() - before) == 1
    await cluster.assert_at_rest()


@pytest.mark.sampled
async def test_it_goes_on_after_the_management_cluster_was_away(tmp_path):
    async with fleet_in(tmp_path) as fleet:
        sandbox, operator, cluster = fleet.sandbox, fleet.operator, fleet.cluster()
        azure = cluster.azure
        await operator.start("--default-identity", "--resync=2", "--lease-duration=6")
        await cluster.converge("network-only")
        async with sandbox.api_server_down():
            await until(lambda: "lost the Lease" in operator.child.log.read_text())
            await asyncio.sleep(300)  # The outage itself.
            assert await probe(sandbox, operator.url) == 200
        azure.remove(azure.all("lb")[0]["id"])
        await until(lambda: azure.names("lb"))
        await cluster.ready()
        await operator.kill()
        await operator.start("--default-identity")
        await cluster.assert_at_rest()
        async with sandbox.api_server_down():
            pass
        # With no resync due, only a watch that has come back can tell of this.
        await cluster.converge(additionalTags={"after": "outage"})


async def test_liveness_fails_when_a_pass_is_stuck_and_not_when_azure_is_down(sandbox, own_cluster, operator, azure):
    async def answers(status):
        return await probe(sandbox, operator.url) == status

    await operator.start("--default-identity", "--stuck-after=5")
    azure.fault(FailRequest, status=503)
    await own_cluster.apply("network-only")
    await own_cluster.condition("Reconciling", reason="AzureUnavailable")
    await until(lambda: len(azure.calls) > 3)
    assert await answers(200)
    release = asyncio.Event()
    azure.simulator.before.append(lambda _: release.wait())
    azure.lift()
    await own_cluster.annotate("azurecluster.dev/reconcile", "now")
    await until(lambda: answers(503))
    release.set()
    await until(lambda: answers(200))
