"""What Compute refuses, and what it tells beforehand."""

import pytest

from controller.sandbox.arm.faults import RetiredSizes
from tests.support.compute import NEW_SUBSCRIPTION_QUOTA
from tests.support.examples import patched
from tests.unit.sandbox.test_arm import COMPUTE, GROUP, VM, VNET, body, built, named, vm

__all__ = ["built"]

PROVIDER = f"{GROUP.rsplit('/', 2)[0]}/providers/Microsoft.Compute"
POOL = f"{COMPUTE}/virtualMachineScaleSets/pool"
UBUNTU = {"publisher": "Canonical", "offer": "ubuntu-24_04-lts", "sku": "server", "version": "latest"}


def scale_set(size="Standard_D2s_v5", count=1, **changes):
    nic = named("nic", ipConfigurations=[named("c", subnet={"id": f"{VNET}/subnets/s0"})])
    profile = {
        "storageProfile": {"imageReference": UBUNTU},
        "osProfile": {"computerNamePrefix": "pool", "adminUsername": "me", "adminPassword": "secret"},
        "networkProfile": {"networkInterfaceConfigurations": [nic]},
    }
    properties = body(upgradePolicy={"mode": "Manual"}, virtualMachineProfile=patched(profile, changes))
    return properties | {"sku": {"name": size, "capacity": count}}


async def write(arm, path, content):
    answer = await arm.call("PUT", path, content)
    assert answer.status < 300, answer.body
    await arm.settled()
    return (await arm.call("GET", path)).body


async def usage(arm, region="eastus"):
    listed = (await arm.call("GET", f"{PROVIDER}/locations/{region}/usages")).body["value"]
    return {each["name"]["value"]: (each["currentValue"], each["limit"]) for each in listed}


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (scale_set("Standard_D2s_v5"), "standardDSV5Family"),
        (scale_set("Standard_D4ds_v6", 3), "StandardDdsv6Family"),
        (scale_set("Standard_B2s_v2", 5), "Total Regional"),
        (scale_set("Standard_D2s_v5", 2, priority="Spot"), "LowPriority"),
    ],
)
async def test_each_limit_on_cores_refuses_by_its_name(built, content, limit):
    built.cloud.faults.add(NEW_SUBSCRIPTION_QUOTA)
    await write(built, VM, vm("Standard_B2als_v2"))
    answer = await built.call("PUT", POOL, content)
    assert (answer.status, f"approved {limit} Cores quota" in answer.body["error"]["message"]) == (409, True)


async def test_usage_follows_the_instances_and_stays_in_its_region(built):
    built.cloud.faults.add(NEW_SUBSCRIPTION_QUOTA)
    await write(built, POOL, scale_set("Standard_B2s_v2", 2))
    await write(built, POOL, scale_set("Standard_B4as_v2", 3))
    used = {name: figures for name, figures in (await usage(built)).items() if figures[0]}
    assert used == {"cores": (8, 10), "standardBsv2Family": (4, 10), "standardBasv2Family": (4, 10)}
    assert (await usage(built, "westus"))["cores"] == (0, 10)


async def test_a_new_subscription_cannot_use_a_retired_size(built):
    built.cloud.faults.add(RetiredSizes())
    assert (await built.call("PUT", VM, vm("Standard_B2s"))).code == "SkuNotAvailable"
    skus = (await built.call("GET", f"{PROVIDER}/skus?api-version=1&$filter=location eq 'eastus'")).body["value"]
    closed = {sku["name"] for sku in skus if any(each["type"] == "Location" for each in sku["restrictions"])}
    assert {"Standard_B2s", "Standard_D2_v3", "Standard_DS2_v2", "Standard_F4s_v2"} <= closed
    assert not {"Standard_B2s_v2", "Standard_D2s_v4"} & closed
