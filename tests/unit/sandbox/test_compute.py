"""What Compute refuses, and what it tells beforehand."""

import pytest

from controller.sandbox.arm.faults import FailOperation, Image, RetiredSizes, StaysFailed, TrustedLaunchByDefault
from tests.support.compute import NEW_SUBSCRIPTION_QUOTA
from tests.support.examples import patched
from tests.support.ssh_keys import SSH_KEYS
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


def image(**changes):
    return {"storageProfile": {"imageReference": changes}}


def ephemeral(gigabytes, **settings):
    disk = {"diskSizeGB": gigabytes, "caching": "ReadOnly", "diffDiskSettings": {"option": "Local", **settings}}
    return {"storageProfile": {"osDisk": disk}}


def with_key(key):
    keys = [{"path": "/home/me/.ssh/authorized_keys", "keyData": key}]
    return {"osProfile": {"linuxConfiguration": {"ssh": {"publicKeys": keys}}}}


WINDOWS = {"publisher": "MicrosoftWindowsServer", "sku": "2022-datacenter-core-g2"}
MANAGED = dict.fromkeys(UBUNTU) | {"id": f"{COMPUTE}/images/mine"}
STANDARD = {"securityProfile": {"securityType": "Standard"}}


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (scale_set(**image(**WINDOWS, offer="WindowsServer")), "ImageVersionDeprecated"),
        (scale_set(**image(**WINDOWS, offer="windowsserver2022")), None),
        (scale_set("Standard_D2_v3", **image(**WINDOWS, offer="windowsserver2022")), "BadRequest"),
        (scale_set(**image(sku="elsewhere")), "PlatformImageNotFound"),
        (scale_set(**image(**MANAGED)), None),
        (scale_set("Standard_D2ds_v6", **image(**MANAGED)), "InvalidParameter"),
        (scale_set("Standard_B2s", priority="Spot"), "OperationNotAllowed"),
        (scale_set("Standard_DC2as_v5"), "BadRequest"),
        (scale_set("Standard_D2ds_v6", **ephemeral(100)), None),
        (scale_set("Standard_D2ds_v6", **ephemeral(100, placement="ResourceDisk")), "NotSupported"),
        (scale_set("Standard_D4ds_v4", **ephemeral(128)), "NotSupported"),
        (scale_set("Standard_D4ds_v4", **ephemeral(128, placement="ResourceDisk")), None),
        *((scale_set(**with_key(key)), "InvalidParameter" if why else None) for key, why in SSH_KEYS.values()),
        (scale_set(**STANDARD), "BadRequest"),
    ],
)
async def test_a_scale_set_must_suit_its_size_and_its_image(built, content, code):
    built.cloud.faults.add(Image(name=":WindowsServer:2022-", deprecated=True))
    built.cloud.faults.add(Image(name=":elsewhere:", regions=["westus"]))
    answer = await built.call("PUT", POOL, content)
    assert (answer.code if answer.status >= 300 else None) == code


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (scale_set(), scale_set("Standard_D2ds_v6"), "InvalidParameter"),
        (scale_set("Standard_D2ds_v6"), scale_set(), "InvalidParameter"),
        (scale_set("Standard_D2ds_v6"), scale_set("Standard_E2bs_v5"), None),
        (scale_set(**image(sku="server-gen1")), scale_set(), "PropertyChangeNotAllowed"),
        (scale_set(), scale_set("Standard_D2ps_v5", **image(sku="server-arm64")), "PropertyChangeNotAllowed"),
        (scale_set(), scale_set("Standard_M8ms"), "BadRequest"),
        (scale_set(**STANDARD), scale_set("Standard_M8ms"), None),
    ],
)
async def test_a_scale_set_keeps_its_hardware(built, before, after, code):
    built.cloud.faults.add(TrustedLaunchByDefault())
    path = f"{POOL}?api-version=2025-11-01"
    await write(built, path, before)
    answer = await built.call("PATCH", path, after)
    assert (answer.code if answer.status >= 300 else None) == code


async def test_an_earlier_api_version_neither_shows_the_standard_security_type_nor_loses_it(built):
    await write(built, f"{POOL}?api-version=2025-11-01", scale_set(**STANDARD))
    as_read = await write(built, POOL, (await built.call("GET", POOL)).body)
    assert "securityProfile" not in as_read["properties"]["virtualMachineProfile"]
    assert STANDARD.items() <= built.cloud.find(POOL).properties["virtualMachineProfile"].items()


async def test_a_failed_scale_set_may_stay_so_until_it_grows(built):
    built.cloud.faults.add(StaysFailed())
    await write(built, POOL, scale_set())
    built.cloud.faults.add(FailOperation(times=1))
    states = [(await write(built, POOL, scale_set(count=n)))["properties"]["provisioningState"] for n in (1, 1, 2)]
    assert states == ["Failed", "Failed", "Succeeded"]


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
@pytest.mark.parametrize(("sent", "kept"), [({}, {"key": "secret"}), ({"protectedSettings": {}}, {})])
async def test_protected_settings_are_kept_if_left_out_and_wiped_if_empty(built, method, sent, kept):
    def with_extension(**settings):
        return scale_set(extensionProfile={"extensions": [named("theirs", publisher="p", type="t", **settings)]})

    await write(built, POOL, with_extension(protectedSettings={"key": "secret"}))
    await built.call(method, POOL, with_extension(**sent))
    assert built.cloud.find(POOL).hidden["protected"]["theirs"] == kept
