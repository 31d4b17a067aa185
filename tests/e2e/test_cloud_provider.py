"""The operator beside what the real cloud provider wrote (kubernetes-sigs/cloud-provider-azure v1.34.9)."""

import json
import re

import pytest

from controller.engine.ownership import OWNER_TAG
from controller.sandbox.arm.faults import Role
from controller.sandbox.arm.routes import Request, route
from controller.sandbox.nodes.routes import synced
from tests.release.fixtures import read
from tests.support.examples import OPERATOR_ROLE, example, patched, pool
from tests.support.hub import state
from tests.support.provider_writes import FOLDER, Replay, recording, services_in

needs_recordings = pytest.mark.needs_data(FOLDER.name)
LOCATION = example()["spec"]["location"]
SMALL = {"controlPlane": {"count": 1}, "nodePools": [pool(count=1)]}
REMOVALS = ("service-removal", "deletion")


def put(azure, kind, name, group, **properties):
    return azure.put(azure.id(kind, name, group), {"location": LOCATION}, **properties)


def put_vnet(azure, name, group, space, **subnets):
    listed = [{"name": key, "properties": {"addressPrefix": prefix}} for key, prefix in subnets.items()]
    azure.put(azure.group(group))
    return put(azure, "vnet", name, group, addressSpace={"addressPrefixes": [space]}, subnets=listed)["id"]


def far_subnet(azure):
    vnet = put_vnet(azure, "far-vnet", "far", "172.31.0.0/16", apps="172.31.1.0/24")
    far = {"name": "apps", "role": "node", "id": f"{vnet}/subnets/apps", "natGateway": {}}
    network = {"subnets": [{"name": "nodes", "role": "node"}, far]}
    return {"nets": {"networkSpec": network, "nodePools": [pool("far", 1, subnetName="apps")]}}


def shared_network(azure):
    """Two clusters that own neither their group nor their network."""
    put_vnet(azure, "shared-vnet", "hub", "172.24.0.0/16")
    azure.put(azure.group("both"))
    group, table = put(azure, "nsg", "shared-nsg", "hub"), put(azure, "routes", "shared-rt", "hub")

    def spec(name, first):
        plane = {"name": f"{name}-cp", "role": "control-plane", "cidrBlocks": [f"172.24.{first}.0/24"]}
        nodes = {"name": f"{name}-nodes", "role": "node", "cidrBlocks": [f"172.24.{first + 1}.0/24"]}
        subnets = [plane, nodes | {"securityGroup": group, "routeTable": table}]
        vnet = {"name": "shared-vnet", "resourceGroup": "hub"}
        return {"resourceGroup": "both", "networkSpec": {"vnet": vnet, "subnets": subnets}}

    return {"one": spec("one", 1), "two": spec("two", 3)}


SHAPES = {
    "default": lambda _: {"demo": {"nodePools": [pool(count=2), pool("extra", 1)]}},
    "dual-stack": lambda _: {"dual": {"kubernetes": example("dual-stack")["spec"]["kubernetes"]}},
    "named-outbound-lb": lambda _: {"named": {"networkSpec": {"nodeOutboundLB": {"name": "egress"}}}},
    "private-link": lambda _: {"later": {"nodePools": [pool(count=2)]}},
    "private-vm-pool": lambda _: {
        "vms": {
            "networkSpec": {"apiServerLB": {"type": "Internal"}},
            "nodePools": [pool(count=2, availabilityProfile="AvailabilitySet")],
        }
    },
    "several-subnets": far_subnet,
    "two-clusters-shared-nsg-and-routes": shared_network,
}
EDITS = {("dual-stack", "service-removal"): {"networkSpec": {"nodeOutboundLB": {"frontendIPsCount": 2}}}}
"""What had been changed in the spec before a step, where that shows in the step's bodies."""
WARNED = {"nets", "one", "two"}
"""Only an earlier release would have begun these."""


def begin_as_an_earlier_release(cluster, group):
    azure, tags = cluster.azure, {OWNER_TAG: f"{cluster.namespace}/{cluster.name}"}
    azure.put(azure.id("identity", f"{cluster.name}-control-plane", group), {"location": LOCATION, "tags": tags})


@pytest.fixture
async def replayed(clusters, azure, shared_operator):
    """Returns the shape's clusters, and what the subscription held before them."""

    async def build(shape, skipped=()):
        specs, recorded = SHAPES[shape](azure), recording(shape)
        for name in WARNED & specs.keys():
            azure.put(azure.group(specs[name].get("resourceGroup", name)))
        before, made = state(azure), []
        # The first release's role cannot delete a private link service.
        azure.fault(
            Role, actions=OPERATOR_ROLE if shape == "private-link" else read("d5bd83b", "azure-role")["Actions"]
        )
        for name, spec in specs.items():
            made.append(cluster := await clusters(name=name))
            if name in WARNED:
                begin_as_an_earlier_release(cluster, spec.get("resourceGroup", name))
            await cluster.converge(**SMALL | spec)
            given = json.loads(cluster_files(azure, name)["/etc/kubernetes/azure.json"])
            names = {
                key: value for key, value in recorded["azureJson"][name].items() if key.endswith(("Name", "Group"))
            }
            assert names.items() <= given.items()
        replay = Replay(azure, LOCATION)
        for write in (each for each in recorded["writes"] if each["step"] not in skipped):
            if edit := EDITS.get((shape, write["step"])):
                await cluster.converge(**edit)
            await replay.send(write)
        return made, before

    return build


def cluster_files(azure, name):
    guests = azure.cloud.guests.guests.items()
    return next(g.files for vm, g in guests if vm.id.startswith(azure.root) and vm.name == f"{name}-control-plane-0")


def workers(azure):
    return {
        each["properties"]["vmId"]
        for each in (*azure.all("vm"), *azure.all("instance"))
        if "-control-plane-" not in each["name"]
    }


@needs_recordings
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.sampled("named-outbound-lb")
async def test_its_work_is_kept_at_rest_and_through_a_roll_and_goes_with_the_cluster(replayed, azure, shape):
    made, before = await replayed(shape, skipped=REMOVALS)
    services, old = services_in(azure), workers(azure)
    for cluster in made:
        await cluster.assert_at_rest(passes=2)
        assert bool((await cluster.status()).get("warnings")) == (cluster.name in WARNED)

    for cluster in made:
        # The tag makes the operator write everything that it owns.
        pools = [each | {"labels": {"rolled": "yes"}} for each in cluster.manifest["spec"]["nodePools"]]
        await cluster.converge(additionalTags={"team": "a"}, nodePools=pools)
    assert not old & workers(azure)
    assert services_in(azure) == services
    # The stand-in would put routes back, so look at what was sent.
    assert all(call.request.body["properties"]["routes"] for call in azure.writes("/routeTables/"))
    for instance in azure.all("instance"):
        model = services[instance["id"].rsplit("/", 2)[0]]
        assert instance["properties"]["networkProfileConfiguration"] == model

    for cluster in made:
        await cluster.delete()
    assert state(azure) == before


@needs_recordings
@pytest.mark.parametrize("shape", ["default", "dual-stack", "two-clusters-shared-nsg-and-routes"])
@pytest.mark.sampled
async def test_what_it_removes_is_not_put_back(replayed, azure, shape):
    made, before = await replayed(shape)
    for cluster in made:
        await cluster.assert_at_rest()
    for cluster in made:
        await cluster.delete()
    assert state(azure) == before


@needs_recordings
def test_every_recording_is_replayed():
    assert {path.stem for path in FOLDER.glob("*.json")} == {*SHAPES, "reads"}


@needs_recordings
@pytest.mark.parametrize("shape", ["default", "dual-stack"])
def test_the_stand_in_writes_the_routes_that_it_wrote(shape):
    routes = next(w for w in recording(shape)["writes"] if "/routeTables/" in w["path"])["body"]["properties"]["routes"]
    hops = [(each["name"].partition("_")[0], each["properties"]) for each in routes]
    assert synced([], [], [(node, hop["addressPrefix"], hop["nextHopIpAddress"]) for node, hop in hops]) == routes


@needs_recordings
@pytest.mark.sampled
async def test_every_path_that_it_reads_is_served(replayed, azure):
    await replayed("private-link")
    known = "\n".join(each["id"] for each in azure.all())
    parts = {"virtualNetworks": "later-node-subnet", "virtualMachines": "primary"}
    for template in recording("reads"):
        path = template.partition("?")[0].replace("{subscription}", azure.subscription).replace("{group}", "later")
        holder, _, last = path.rpartition("/{name}/")
        if "/operations/" in path:
            continue
        if "{name}" in path:
            is_part = last in ("subnets/{name}", "networkInterfaces/{name}")
            stem = f"{holder}/{{name}}" if is_part else path.removesuffix("/virtualMachines")
            found = re.search(f"(?im)^{stem.replace('{name}', '[^/]+')}$", known)[0]
            path = found + path[len(stem) :].replace("{name}", parts.get(found.split("/")[-2], ""))
        assert route(azure.cloud, Request("GET", path, {"api-version": "1"}, {}, {})).status == 200, template


@pytest.mark.sampled
async def test_a_second_cluster_may_not_share_a_node_security_group(clusters, azure, shared_operator):
    specs = shared_network(azure)
    one, two = await clusters(name="one"), await clusters(name="two")
    await one.converge(**SMALL | specs["one"])
    azure.forget_calls()
    elsewhere = patched(specs["two"], {"resourceGroup": "two", "kubernetes": {"podCIDRs": ["10.245.0.0/16"]}})
    status, output = await two.plan(**SMALL | elsewhere)
    assert (status, f"{one.namespace}/one" in output) == (1, True), output
    await two.apply(**SMALL | elsewhere)
    await two.stalled("InvalidSpec", "shared-nsg")
    assert not azure.writes()
    assert not (await one.one_pass()).get("warnings")


async def test_a_rules_pool_can_be_renamed(cluster, azure):
    await cluster.converge("network-only")
    await cluster.converge(networkSpec={"apiServerLB": {"backendPool": {"name": "other"}}})
    (rule,) = azure.entries(azure.id("lb", "demo-public-lb"), "loadBalancingRules").values()
    assert [each["id"].rpartition("/")[2] for each in rule["backendAddressPools"]] == ["other"]
