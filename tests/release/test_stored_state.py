"""A cluster that a release has left, at rest or in the middle of a change, is taken over whole."""

import time

import pytest

from controller.sandbox.arm.faults import Role
from tests.release import snapshots
from tests.release.fixtures import RELEASES, read
from tests.release.interface import lacking
from tests.support.clocked import clocked_operator
from tests.support.examples import patched


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
async def restore(release, cluster_at, sandbox):
    """Loads a snapshot, with the clock set back to when it was taken, and with only the release's rights in Azure."""

    async def load(name):
        saved = snapshots.read(release, name)
        resource = saved["resource"]
        cluster = await cluster_at(resource["metadata"]["namespace"], resource["spec"]["subscriptionID"])
        cluster.azure.forget_calls()
        cluster.azure.fault(Role, actions=read(release, "azure-role")["Actions"])
        cluster.azure.cloud.clock_offset = saved["time"] - time.time()
        await snapshots.restore(cluster, saved)
        return cluster, saved

    yield load
    sandbox.azure.cloud.clock_offset = 0


def node_specs(objects):
    return {each["metadata"]["uid"]: each["spec"] for each in objects if each["kind"] == "Node"}


async def assert_secrets_are_kept(cluster, saved):
    secrets = await snapshots.secrets(cluster)
    assert lacking(saved["secrets"], secrets) == []
    assert secrets.keys() - saved["secrets"].keys() <= {f"{cluster.name}-azurecluster-state"}


async def test_a_cluster_at_rest_is_taken_over_without_a_write(restore, sandbox, monkeypatch):
    cluster, saved = await restore("at-rest")
    azure, machines = cluster.azure, snapshots.machines(cluster.azure)
    assert saved["resource"]["metadata"]["annotations"]["azurecluster.dev/replace"] in machines.values()

    async with clocked_operator(sandbox, monkeypatch, cluster.operator):
        # A pass may only note what it means to do, and leave the write to the next.
        for _ in range(3):
            await cluster.one_pass()
            assert [(call.request.method, call.request.path) for call in azure.writes()] == []
        await cluster.ready()
    assert azure.reads()
    assert snapshots.machines(azure) == machines
    assert list(cluster.fake.etcd) == saved["etcd"]
    assert node_specs(cluster.fake.objects.all("Node")) == node_specs(saved["workload"].values())
    await assert_secrets_are_kept(cluster, saved)

    resource, before = await cluster.get(), saved["resource"]
    assert resource["metadata"]["finalizers"] == before["metadata"]["finalizers"]
    # Messages are for people, and may be reworded.
    conditions = [patched(each, {"message": None}) for each in before["status"]["conditions"]]
    kept = patched(before["status"], {"lastHandledReconcile": None, "conditions": conditions})
    assert lacking(kept, resource["status"]) == []


@pytest.mark.parametrize("name", ["mid-join", "mid-leave", "mid-surge"])
@pytest.mark.sampled(*(f"{release}-mid-leave" for release in RELEASES))
async def test_a_change_that_was_under_way_is_finished_with_no_further_machine(restore, name, sandbox, monkeypatch):
    cluster, saved = await restore(name)
    azure, by_the_release = cluster.azure, saved["finished"]
    before, ever = snapshots.machines(azure), {}

    async def note_machines(request):
        if request.method != "GET":
            ever.update(snapshots.machines(azure))

    azure.simulator.after.append(note_machines)
    async with clocked_operator(sandbox, monkeypatch, cluster.operator):
        status = await cluster.repaired()
        assert [call.request.path for call in azure.calls if call.status == 403] == []
        await cluster.assert_at_rest()
        workload = await cluster.workload()
        nodes, cordoned, with_pods = await workload.nodes(), await workload.cordoned(), await workload.nodes_with_pods()

    after = snapshots.machines(azure)
    assert before.keys() - after.keys(), "nothing was under way"
    assert before.keys() & after.keys() == before.keys() & by_the_release["machines"].keys()
    assert ever.keys() <= before.keys() | after.keys()
    assert all(status[group]["upToDate"] == status[group]["desired"] for group in ("controlPlane", "nodes"))
    assert set(cluster.fake.etcd) == {vm for vm in azure.names("vm") if "-control-plane-" in vm}

    assert snapshots.inventory(azure) == by_the_release["inventory"]
    assert not any("azurecluster-surge" in each["tags"] for each in azure.all("vmss"))
    assert len(nodes) == status["controlPlane"]["desired"] + status["nodes"]["desired"]
    assert with_pods <= nodes.keys(), "a node went undrained"
    assert not cordoned
    # Whether a Run Command is created again depends on how soon a leaver's Node falls silent.
    events = {each["reason"] for each in await snapshots.items(cluster, "events")}
    assert set(by_the_release["events"]) - {"Created"} <= events
    await assert_secrets_are_kept(cluster, saved)
