"""The quickstart, and beliefs about Azure that only Azure can confirm. `make test-azure` runs these, in this order.

It goes wherever the environment says, and has no default. On Azure itself it costs five small VMs for about half an
hour, all in one new resource group, which it deletes.
"""

import asyncio
import os
from types import SimpleNamespace
from uuid import uuid4

import pytest
from azure.core.rest import HttpRequest

from controller.clients.versions import PINNED, type_in, version_of
from controller.clients.workload import Workloads
from tests.support.cluster import Cluster
from tests.support.examples import node_rules, patched, pool, rule
from tests.support.fleet import fleet_in
from tests.support.sdk import stock_clients
from tests.support.waiting import until

NEEDED = [
    "AZURECLUSTER_ARM_ENDPOINT",
    *(f"AZURE_{name}" for name in ("AUTHORITY_HOST", "SUBSCRIPTION_ID", "TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")),
]
PATIENCE = 2400


@pytest.fixture(scope="module")
def settings():
    if missing := [name for name in NEEDED if not os.environ.get(name)]:
        pytest.exit(f"Set {', '.join(missing)}.", 1)
    return {name: value for name, value in os.environ.items() if name.startswith(("AZURE_", "AZURECLUSTER_"))}


@pytest.fixture(scope="module")
async def built(settings, tmp_path_factory):
    """Only the management cluster is the sandbox's."""
    async with fleet_in(tmp_path_factory.mktemp("management")) as fleet:
        local = {name: fleet.sandbox.settings[name] for name in ("KUBECONFIG", "PATH", "no_proxy")}
        fleet.sandbox.settings = local | settings
        await fleet.operator.start()
        subscription, workloads = (
            settings["AZURE_SUBSCRIPTION_ID"],
            Workloads(settings.get("AZURECLUSTER_WORKLOAD_PROXY")),
        )
        azure = SimpleNamespace(subscription=subscription, root=f"/subscriptions/{subscription}")
        cluster = Cluster(fleet.kube, azure, "default", f"confirm-{uuid4().hex[:6]}", fleet.operator.label, workloads)
        cluster.log = fleet.operator.child.log
        await cluster.apply("quickstart", location=os.environ.get("AZURE_LOCATION", "swedencentral"))
        try:
            await cluster.ready(PATIENCE)
            yield cluster
        finally:
            if await cluster.get():
                await cluster.start_deleting()
                await cluster.gone(PATIENCE)
            await workloads.close()


@pytest.fixture(scope="module")
async def arm(settings, built):
    """Calls a path below the cluster's group, or an id."""
    async with stock_clients(settings, built.azure.subscription) as clients:

        async def call(path, method="GET", body=None, **headers):
            path = (
                path if path.startswith(built.azure.root) else f"{built.azure.root}/resourceGroups/{built.name}{path}"
            )
            version = version_of(type_in(path), PINNED)
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            request = HttpRequest(method, f"{path}?api-version={version}", json=body, headers=headers)
            return await clients["resources"].send_request(request)

        yield call


async def listed(arm, kind):
    return (await arm(f"/providers/Microsoft.{kind}")).json()["value"]


async def settled(arm, path):
    async def state():
        await asyncio.sleep(1)  # Polls are rationed.
        found = (await arm(path)).json()["properties"]["provisioningState"]
        return found in ("Succeeded", "Failed") and found

    return await until(state, seconds=600)


async def edit(cluster, **changes):
    await cluster.apply(**changes)
    await cluster.ready(PATIENCE)


async def test_the_quickstart_has_four_nodes(built):
    assert len(await (await built.workload()).nodes()) == 4


async def test_what_azure_returns_is_no_difference(built):
    before = built.log.stat().st_size
    for _ in range(3):
        await built.one_pass()
    assert built.log.read_bytes()[before:] == b""


@pytest.mark.parametrize("kind", ["networkSecurityGroups", "networkInterfaces", "natGateways", "loadBalancers"])
@pytest.mark.parametrize("header", [{"If_Match": f'W/"{uuid4()}"'}, {"If_None_Match": "*"}], ids=["stale", "exists"])
async def test_a_failed_precondition_refuses_the_write(arm, kind, header):
    found = (await listed(arm, f"Network/{kind}"))[0]
    assert (await arm(found["id"], "PUT", found, **header)).status_code == 412


async def test_the_identity_is_told_that_it_may_read_everything(arm):
    roles = await listed(arm, "Authorization/permissions")
    assert {"*", "*/read"} & {action for role in roles for action in role["actions"]}


async def test_a_vm_can_be_written_back_as_it_was_read(arm):
    vm = (await listed(arm, "Compute/virtualMachines"))[0]
    vm.pop("resources", None)
    assert (await arm(vm["id"], "PUT", vm)).status_code == 200
    assert await settled(arm, vm["id"]) == "Succeeded"


async def test_a_subnet_is_written_under_its_vnets_etag(arm):
    (vnet,) = await listed(arm, "Network/virtualNetworks")
    subnet = vnet["properties"]["subnets"][0]
    assert (await arm(subnet["id"], "PUT", subnet, If_Match=f'W/"{uuid4()}"')).status_code == 412
    assert (await arm(subnet["id"], "PUT", subnet, If_Match=vnet["etag"])).status_code == 200
    assert await settled(arm, vnet["id"]) == "Succeeded"


async def test_the_tags_api_changes_only_the_tags_that_it_is_given(arm):
    (vnet,) = await listed(arm, "Network/virtualNetworks")
    for operation, expected in (("Merge", {"probe": "1"}), ("Delete", {})):
        body = {"operation": operation, "properties": {"tags": {"probe": "1"}}}
        assert (await arm(f"{vnet['id']}/providers/Microsoft.Resources/tags/default", "PATCH", body)).status_code < 300
        await settled(arm, vnet["id"])
        assert (await arm(vnet["id"])).json()["tags"] == vnet["tags"] | expected


async def test_the_first_releases_tag_prefix_is_still_accepted(arm):
    (table,) = await listed(arm, "Network/routeTables")
    assert (
        await written(arm, table["id"], "PATCH", {"tags": table["tags"] | {"azurecluster-probe": "1"}}) == "Succeeded"
    )
    assert await written(arm, table["id"], "PATCH", {"tags": table["tags"]}) == "Succeeded"


async def test_a_role_assignments_description_can_change(arm):
    ours = (
        each for each in await listed(arm, "Authorization/roleAssignments") if "/resourcegroups/" in each["id"].lower()
    )
    assignment = next(ours)
    kept = {key: assignment["properties"][key] for key in ("principalId", "roleDefinitionId", "description")}
    for description in (f"{kept['description']} probe/probe", kept["description"]):
        reply = await arm(assignment["id"], "PUT", {"properties": kept | {"description": description}})
        assert reply.json()["properties"]["description"] == description


async def test_an_entry_that_a_write_leaves_out_is_removed(built, arm):
    async def names():
        groups = await listed(arm, "Network/networkSecurityGroups")
        return {each["name"] for group in groups for each in group["properties"]["securityRules"]}

    await edit(built, networkSpec=node_rules(rule("probe", source="VirtualNetwork")))
    assert "probe" in await names()
    await edit(built, networkSpec=node_rules())
    assert "probe" not in await names()


async def test_writing_a_load_balancer_keeps_its_members(built, arm):
    await edit(built, networkSpec={"apiServerLB": {"idleTimeoutInMinutes": 9}})
    pools = [
        each for lb in await listed(arm, "Network/loadBalancers") for each in lb["properties"]["backendAddressPools"]
    ]
    assert max(len(each["properties"].get("backendIPConfigurations", ())) for each in pools) == 3


@pytest.fixture
async def scratch(arm):
    """Makes a scale set like the pool's, which is not the operator's, with only this for its script's settings."""
    (model,) = await listed(arm, "Compute/virtualMachineScaleSets")
    path, profile = f"{model['id']}-probe", model["properties"]["virtualMachineProfile"]

    async def make(capacity, **settings):
        script = {"publisher": "Microsoft.Azure.Extensions", "type": "CustomScript", "typeHandlerVersion": "2.1"}
        changes = {
            "timeCreated": None,
            "osProfile": {"computerNamePrefix": "probe", "requireGuestProvisionSignal": None},
            "extensionProfile": {"extensions": [{"name": "probe", "properties": script | settings}]},
        }
        properties = {"upgradePolicy": {"mode": "Manual"}, "orchestrationMode": "Uniform", "overprovision": False}
        body = {"location": model["location"], "sku": {"name": model["sku"]["name"], "capacity": capacity}}
        body["properties"] = properties | {"virtualMachineProfile": patched(profile, changes)}
        assert (await arm(path, "PUT", body)).status_code == 201
        return path

    async def is_gone():
        await asyncio.sleep(5)  # Polls are rationed.
        return (await arm(path)).status_code == 404

    yield make
    await arm(path, "DELETE")
    await until(is_gone, seconds=600)


async def written(arm, path, method, body):
    assert (await arm(path, method, body)).status_code < 300
    return await settled(arm, path)


async def test_a_write_clears_a_scale_sets_failure_once_the_failed_instance_is_gone(arm, scratch):
    async def is_empty():
        await asyncio.sleep(5)  # Polls are rationed.
        return not (await arm(f"{path}/virtualMachines")).json()["value"]

    # A script extension with nothing to run fails.
    path = await scratch(1, settings={})
    assert await settled(arm, path) == "Failed"
    (instance,) = (await arm(f"{path}/virtualMachines")).json()["value"]
    await arm(instance["id"], "DELETE")
    await until(is_empty, seconds=600)
    await settled(arm, path)
    assert await written(arm, path, "PUT", (await arm(path)).json()) == "Succeeded"


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
async def test_protected_settings_that_a_write_leaves_out_are_kept(arm, scratch, method):
    path = await scratch(0, protectedSettings={"commandToExecute": "true"})
    assert await settled(arm, path) == "Succeeded"
    body = (await arm(path)).json()
    extensions = body["properties"]["virtualMachineProfile"]["extensionProfile"]
    assert "protectedSettings" not in extensions["extensions"][0]["properties"]
    extensions["extensions"][0]["properties"]["forceUpdateTag"] = "again"
    part = {"properties": {"virtualMachineProfile": {"extensionProfile": extensions}}}
    assert await written(arm, path, method, body if method == "PUT" else part) == "Succeeded"
    # Azure never shows them. Without them a new instance has nothing to run, and fails.
    assert await written(arm, path, "PATCH", {"sku": {"capacity": 1}}) == "Succeeded"


async def test_new_tags_and_a_new_count_replace_no_node(built):
    async def nodes():
        return {node["metadata"]["uid"] for node in (await (await built.workload()).nodes()).values()}

    before = await nodes()
    await edit(built, additionalTags={"probe": "tags"}, nodePools=[pool(count=2, vmSize="Standard_D2ds_v6")])
    assert before < await nodes()


async def test_deleting_leaves_no_group(built, arm):
    await built.start_deleting()
    await built.gone(PATIENCE)
    assert (await arm("")).status_code == 404
