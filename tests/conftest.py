import os
from collections import Counter
from uuid import uuid4

import pytest
from hypothesis import settings

from controller.cli.sandbox import installation
from controller.clients.kube import Kube
from controller.clients.workload import Workloads
from controller.sandbox.sandbox import Sandbox
from tests.support.azure import Azure
from tests.support.clocked import clocked_operator
from tests.support.cluster import SHARED_OPERATOR, Cluster, Operator
from tests.support.examples import SHARED_DATA

LONGEST = ("test_real_nodes", "test_chaos")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every slow case, not a sample")
    parser.addoption("--require-real-nodes", action="store_true", help="fail, not skip, where real nodes cannot run")
    parser.addoption("--require-data", action="store_true", help="fail, not skip, without other projects' data files")
    parser.addoption("--chaos-seeds", type=int, default=1, help="how many storms to draw")
    parser.addoption("--chaos-clusters", type=int, default=3, help="how many clusters go through each")


def pytest_configure(config):
    examples = 100 if config.getoption("--full") else 40
    settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=examples)
    settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    if "chaos_seed" in metafunc.fixturenames:
        metafunc.parametrize("chaos_seed", range(metafunc.config.getoption("--chaos-seeds")))
        metafunc.parametrize("chaos_clusters", [metafunc.config.getoption("--chaos-clusters")])


def pytest_collection_modifyitems(config, items):
    for item in items:
        sample = item.get_closest_marker("sampled")
        case = item.callspec.id if hasattr(item, "callspec") else ""
        if sample and case not in sample.args and not config.getoption("--full"):
            item.add_marker(pytest.mark.skip("not in the sample; make test-full runs every case"))
    start_the_longest_at_once(items, getattr(config, "workerinput", {}).get("workercount", 1))


def start_the_longest_at_once(items, workers):
    """xdist deals each worker an equal stretch of the list, so each long file goes to the head of its own."""
    files = [[item for item in items if item.path.stem == name] for name in LONGEST]
    share = len(items) // workers
    items[:] = [item for item in items if item.path.stem not in LONGEST]
    for worker, tests in enumerate(files):
        items[worker * share : worker * share] = tests


# Ahead of pytest's own skipping: without the files, a test that has a case for each has no cases.
@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for needed in item.iter_markers("needs_data"):
        if missing := [name for name in needed.args if not (SHARED_DATA / name).exists()]:
            reason = f"{SHARED_DATA} lacks {', '.join(missing)}"
            if item.config.getoption("--require-data"):
                pytest.fail(reason, pytrace=False)
            pytest.skip(reason)


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    if reasons:
        terminalreporter.section("skipped")
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:5}  {reason.removeprefix('Skipped: ')}")


@pytest.fixture(scope="session")
def full(request):
    return request.config.getoption("--full")


@pytest.fixture(scope="session")
async def sandbox(tmp_path_factory):
    async with Sandbox(tmp_path_factory.mktemp("sandbox"), installation()) as running:
        yield running


@pytest.fixture
async def kube(sandbox):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "KUBECONFIG", sandbox.settings["KUBECONFIG"])
        client = await Kube.from_environment()
    yield client
    await client.close()


@pytest.fixture(scope="session")
async def shared_operator(sandbox):
    child, url = await sandbox.start_operator("--default-identity", f"--selector=operator={SHARED_OPERATOR}")
    yield url
    assert "Traceback" not in child.log.read_text()


@pytest.fixture
async def azure(sandbox):
    """A subscription of the test's own."""
    subscription = Azure(sandbox, str(uuid4()))
    yield subscription
    subscription.reset()


@pytest.fixture
async def clusters(kube, azure, sandbox):
    """Makes handles for clusters, each in a new namespace. None is applied yet."""
    made, workloads = [], Workloads(sandbox.settings["AZURECLUSTER_WORKLOAD_PROXY"])

    async def make(operator=SHARED_OPERATOR, name="demo", subscription=azure):
        namespace = f"test-{uuid4().hex[:8]}"
        await kube.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        made.append(Cluster(kube, subscription, namespace, name, operator, workloads))
        return made[-1]

    yield make
    for cluster in made:
        await cluster.discard()
    await workloads.close()


@pytest.fixture
async def cluster(clusters, shared_operator):
    return await clusters()


@pytest.fixture
async def operator(sandbox):
    """An operator that the test starts, stops and kills itself."""
    own = Operator(sandbox, uuid4().hex[:8])
    yield own
    await own.kill()


@pytest.fixture
async def own_cluster(clusters, operator):
    return await clusters(operator.label)


@pytest.fixture
async def clocked_cluster(own_cluster, sandbox, monkeypatch):
    """One whose operator follows `azure.cloud.clock_offset`."""
    async with clocked_operator(sandbox, monkeypatch, own_cluster.operator):
        yield own_cluster
