"""Sizes, quota and images, as Azure's subscriptions differ in them."""

from controller.sandbox.arm.faults import Quota, RetiredSizes
from tests.support.compute import NEW_LIMITS
from tests.support.examples import pool

SIZE = "Standard_D2ds_v6"


async def test_a_new_subscription_is_told_what_has_room_and_then_builds_and_upgrades_within_it(cluster, azure):
    azure.fault(Quota, **NEW_LIMITS)
    azure.fault(RetiredSizes)
    await cluster.apply(
        location="swedencentral",
        kubernetes={"version": "1.33.4"},
        controlPlane={"count": 3, "vmSize": "Standard_D2s_v5"},
        nodePools=[pool(count=1, vmSize=SIZE)],
    )
    assert "az quota update" in await cluster.stalled("QuotaExceeded", f"StandardDdsv6Family ({SIZE})")
    await cluster.converge(controlPlane={"vmSize": SIZE})
    await cluster.converge(kubernetes={"version": "1.34.3"})
    await cluster.converge(jumpbox={})
    assert azure.get(azure.id("vm", "demo-jumpbox"))["properties"]["hardwareProfile"]["vmSize"] == "Standard_B2als_v2"
    await cluster.assert_at_rest()
