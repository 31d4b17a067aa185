"""The calls that only the cloud provider makes, and what Azure does with the resources that only it makes."""

import pytest

from controller.sandbox.nodes.routes import synced

ROOT = "/subscriptions/00000000-0000-0000-0000-000000000000"
GROUP = f"{ROOT}/resourceGroups/rg"
NETWORK, SCALE_SET = (
    f"{GROUP}/providers/Microsoft.Network",
    f"{GROUP}/providers/Microsoft.Compute/virtualMachineScaleSets/s",
)
VNET, LB = f"{NETWORK}/virtualNetworks/vn", f"{NETWORK}/loadBalancers/lb"
LINK, ENDPOINT = f"{NETWORK}/privateLinkServices/pls", f"{NETWORK}/privateEndpoints/pe"
SUBNET, FRONTEND = {"id": f"{VNET}/subnets/s"}, {"id": f"{LB}/frontendIPConfigurations/f"}
A, B = ({"id": f"{LB}/backendAddressPools/{name}"} for name in "ab")


def body(**properties):
    return {"location": "eastus", "properties": properties}


def named(name, **properties):
    return {"name": name, "properties": properties}


def network(*pools):
    address = named("c", primary=True, subnet=SUBNET, loadBalancerBackendAddressPools=list(pools))
    return {"networkInterfaceConfigurations": [named("nic", primary=True, ipConfigurations=[address])]}


def balancer(**pools):
    rule = named("r", protocol="Tcp", frontendPort=1, backendPort=1, frontendIPConfiguration=FRONTEND, **pools)
    lists = {"frontendIPConfigurations": [named("f", subnet=SUBNET)], "backendAddressPools": [named("a"), named("b")]}
    return {"sku": {"name": "Standard"}} | body(**lists, loadBalancingRules=[rule])


async def put(arm, path, content):
    answer = await arm.call("PUT", path, content)
    assert answer.status < 300, answer.body
    await arm.settled()
    return (await arm.call("GET", path)).body


@pytest.fixture
async def built(arm):
    profile = {
        "osProfile": {"computerNamePrefix": "s", "adminUsername": "me", "adminPassword": "x", "customData": "ZGF0YQ=="},
        "storageProfile": {"imageReference": {"offer": "ubuntu"}, "osDisk": {"createOption": "FromImage"}},
        "networkProfile": network(),
    }
    envelope = {"sku": {"name": "Standard_D2s_v5", "capacity": 1}, "zones": ["1"], "tags": {"a": "b"}}
    subnets = [named("s", addressPrefix="10.0.0.0/24")]
    await put(arm, GROUP, {"location": "eastus"})
    await put(arm, VNET, body(addressSpace={"addressPrefixes": ["10.0.0.0/16"]}, subnets=subnets))
    await put(arm, SCALE_SET, envelope | body(upgradePolicy={"mode": "Manual"}, virtualMachineProfile=profile))
    await put(arm, LB, balancer(backendAddressPool=A))
    return arm


async def test_a_put_of_a_scale_sets_network_alone_keeps_the_rest_and_leaves_its_instances(built):
    before = (await built.call("GET", SCALE_SET)).body
    after = await put(built, SCALE_SET, body(virtualMachineProfile={"networkProfile": network(A)}))
    assert A["id"] in str(after["properties"]["virtualMachineProfile"].pop("networkProfile"))
    del before["properties"]["virtualMachineProfile"]["networkProfile"]
    assert after | {"etag": ""} == before | {"etag": ""}
    assert built.cloud.find(SCALE_SET).hidden["customData"] == "ZGF0YQ=="
    assert A["id"] not in str((await built.call("GET", f"{SCALE_SET}/virtualMachines/0")).body)


async def test_no_scale_set_is_made_from_a_network_alone(built):
    answer = await built.call("PUT", f"{SCALE_SET}2", body(virtualMachineProfile={"networkProfile": network()}))
    assert answer.status == 400


async def test_an_instances_nic_shows_its_address_and_pools(built):
    instance = await put(built, f"{SCALE_SET}/virtualMachines/0", body(networkProfileConfiguration=network(A)))
    (nic,) = (each["id"] for each in instance["properties"]["networkProfile"]["networkInterfaces"])
    shown = (await built.call("GET", nic.replace("Microsoft.Compute", "microsoft.Compute"))).body
    (address,) = shown["properties"]["ipConfigurations"]
    assert (shown["id"], shown["properties"]["virtualMachine"]) == (nic, {"id": instance["id"]})
    assert address["properties"]["privateIPAddress"] == "10.0.0.4"
    assert address["properties"]["loadBalancerBackendAddressPools"] == [A]
    pool = (await built.call("GET", A["id"])).body
    assert pool["properties"]["backendIPConfigurations"] == [{"id": address["id"]}]
    assert (await built.call("GET", f"{nic}2")).status == 404
    assert (await built.call("PUT", nic, shown)).status == 501


async def test_compute_says_which_zones_each_region_has(arm):
    types = (await arm.call("GET", f"{ROOT}/providers/Microsoft.Compute")).body["resourceTypes"]
    (mappings,) = (each["zoneMappings"] for each in types if each["resourceType"] == "virtualMachines")
    assert {"location": "eastus", "zones": ["1", "2", "3"]} in mappings


async def test_a_rule_shows_its_pool_in_both_forms_and_they_must_agree(built):
    for stated in ({"backendAddressPool": B}, {"backendAddressPools": [B]}):
        (rule,) = (await put(built, LB, balancer(**stated)))["properties"]["loadBalancingRules"]
        assert (rule["properties"]["backendAddressPool"], rule["properties"]["backendAddressPools"]) == (B, [B])
    refused = await built.call("PUT", LB, balancer(backendAddressPool=A, backendAddressPools=[B]))
    assert (refused.status, refused.code[-24:]) == (400, "meTimeWithDifferentValue")


async def test_a_private_link_service_holds_its_load_balancer_and_is_held_by_its_connections(built):
    content = body(loadBalancerFrontendIpConfigurations=[FRONTEND], ipConfigurations=[named("c", subnet=SUBNET)])
    (nic,) = (await put(built, LINK, content))["properties"]["networkInterfaces"]
    await put(
        built, ENDPOINT, body(subnet=SUBNET, privateLinkServiceConnections=[named("c", privateLinkServiceId=LINK)])
    )
    assert (await built.call("DELETE", LB)).code == "CannotDeleteLoadBalancerWithPrivateLinkService"
    assert (await built.call("DELETE", LINK)).code == "PrivateLinkServiceWithPrivateEndpointConnectionsCannotBeDeleted"
    assert (await built.call("DELETE", nic["id"])).status == 400
    for path in (ENDPOINT, LINK, LB):
        await built.finish(await built.call("DELETE", path))
    assert (await built.call("GET", nic["id"])).status == 404


def route(name, prefix, hop="10.1.0.4"):
    return named(name, addressPrefix=prefix, nextHopType="VirtualAppliance", nextHopIpAddress=hop)


NODE = route("a____102441024", "10.244.1.0/24")
FIREWALL = route("firewall", "0.0.0.0/0")


@pytest.mark.parametrize(
    ("present", "after"),
    [
        ([], [NODE]),
        ([FIREWALL, NODE], [FIREWALL, NODE]),
        ([route("a", "10.244.1.0/24")], [NODE]),
        ([route("a____102441024", "10.244.1.0/24", "10.1.0.9")], [NODE]),
        ([route("anyones", "10.244.7.0/24"), route("wide", "10.244.0.0/14"), NODE], [NODE]),
    ],
    ids=["new", "kept", "old name", "old address", "all in the pods' range is the provider's"],
)
def test_the_stand_in_syncs_routes_as_the_provider_does(present, after):
    assert synced(present, ["10.244.0.0/16"], [("a", "10.244.1.0/24", "10.1.0.4")]) == after
