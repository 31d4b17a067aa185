"""A cluster among other people's things: in their subnets, behind their load balancer, under their policies."""

import sys

import pytest

from controller.sandbox.arm.faults import Policy, Role
from controller.sandbox.processes import output_of
from tests.support.examples import OPERATOR_ROLE, pool
from tests.support.hub import make_hub

SMALL = {"controlPlane": {"count": 1}, "nodePools": None}


def in_subnet(name, **lb):
    vnet, subnets = {"name": "shared-vnet", "resourceGroup": "hub"}, [{"name": name, "role": "cluster"}]
    return {"vnet": vnet, "subnets": subnets, "apiServerLB": {"type": "Internal", **lb}}


def api_address(azure, name):
    (frontend,) = azure.entries(azure.id("lb", f"{name}-internal-lb", name), "frontendIPConfigurations").values()
    return frontend["privateIPAddress"]


@pytest.mark.sampled
async def test_each_clash_with_a_cluster_in_the_same_subnet_is_named_before_any_write(cluster, clusters, azure):
    make_hub(azure)
    await cluster.converge(networkSpec=in_subnet("servers"), **SMALL)
    second, address = await clusters(name="second"), {"frontendIPs": [{"name": "api", "privateIP": "172.24.0.100"}]}
    changes = {"networkSpec": in_subnet("servers", **address), **SMALL}
    azure.forget_calls()
    status, planned = await second.plan(**changes)
    await second.apply(**changes)
    for said in (planned, await second.stalled("InvalidSpec")):
        assert "frontendIPs: 172.24.0.100 is in use" in said
        assert "spec.kubernetes.podCIDRs: shared-routes has other routes" in said
        assert "shared-nsg also serves another cluster" in said
    assert (status, azure.writes(), "could not be checked" in planned) == (1, [], False)


async def test_a_default_address_avoids_those_in_use_and_then_never_moves(cluster, azure):
    make_hub(azure)
    subnet = {"id": f"{azure.id('vnet', 'shared-vnet', 'hub')}/subnets/servers"}
    theirs = {"subnet": subnet, "privateIPAllocationMethod": "Static", "privateIPAddress": "172.24.0.100"}
    nic = azure.put(azure.id("nic", "theirs", "hub"), ipConfigurations=[{"name": "a", "properties": theirs}])
    await cluster.converge(networkSpec=in_subnet("servers"), **SMALL)
    assert api_address(azure, "demo") == "172.24.0.101"
    await cluster.assert_at_rest()
    assert not [call for call in azure.calls if "Availability" in call.request.path.removesuffix("Sets")[-12:]]

    azure.remove(nic["id"])
    own = azure.id("nic", "demo-control-plane-0-nic")
    pools = azure.entries(own, "ipConfigurations")
    (name,) = pools
    outbound = [each for each in pools[name]["loadBalancerBackendAddressPools"] if "internal" not in each["id"]]
    azure.change(own, "ipConfigurations", name, loadBalancerBackendAddressPools=outbound)
    azure.remove(azure.id("lb", "demo-internal-lb"))
    await cluster.repaired()
    assert api_address(azure, "demo") == "172.24.0.101"

    tree = await output_of(
        sys.executable, "-m", "controller", "status", "demo", "-n", cluster.namespace, env=azure.sandbox.environment
    )
    shown = {line.split()[1] for line in tree.splitlines() if line.startswith("    ok") and "/" in line}
    assert {"networkSecurityGroups/shared-nsg", "routeTables/shared-routes"} <= shown
    assert {label.rpartition("/")[2] for label in shown} <= azure.names()


async def test_someone_elses_nic_behind_the_api_is_named(cluster, azure):
    await cluster.converge(**SMALL)
    (own,) = azure.entries(azure.id("nic", "demo-control-plane-0-nic"), "ipConfigurations").values()
    theirs = {key: own[key] for key in ("subnet", "loadBalancerBackendAddressPools")}
    nic = azure.put(azure.id("nic", "old-master"), ipConfigurations=[{"name": "a", "properties": theirs}])
    assert "networkInterfaces/old-master, which takes" in (await cluster.one_pass())["warnings"][0]
    assert "networkInterfaces/old-master, which takes" in (await cluster.plan())[1]
    azure.remove(nic["id"])
    assert "warnings" not in await cluster.one_pass()


@pytest.mark.parametrize("may_tag", [True, False])
@pytest.mark.sampled("True")
async def test_tags_change_on_extensions_too_with_no_rerun_where_the_role_allows(cluster, azure, may_tag):
    def tags():
        return {
            (each["type"].rpartition("/")[2], key, value)
            for each in azure.all()
            for key, value in each.get("tags", {}).items()
        }

    azure.fault(Role, actions=[each for each in OPERATOR_ROLE if may_tag or "/tags/" not in each])
    workers = [pool(count=1, availabilityProfile="AvailabilitySet")]
    await cluster.converge(
        additionalTags={"a": "1", "b": "1"}, kubernetes={"kms": {}}, **SMALL | {"nodePools": workers}
    )
    azure.forget_calls()
    await cluster.converge(additionalTags={"a": None, "b": "2"})
    stale = {kind for kind, key, value in tags() if (key, value) in (("a", "1"), ("b", "1"))}
    assert stale == (set() if may_tag else {"extensions"})
    assert not azure.writes("/extensions/[^/]+$")
    await cluster.assert_at_rest()


async def test_asking_for_a_reconcile_ends_the_wait_after_a_policy_has_set_a_value_back(cluster, azure):
    await cluster.converge("network-only")
    azure.fault(Policy, "demo-vnet", set_tags={"team": "theirs"})
    await cluster.apply(additionalTags={"team": "ours"})
    await cluster.stalled("Overridden")
    azure.lift()
    await cluster.one_pass()
    await cluster.ready(30)
