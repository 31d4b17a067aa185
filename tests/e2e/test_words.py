"""What someone on call reads."""

import re

import pytest

from controller.sandbox.arm.faults import HoldOperation
from tests.support.cluster import condition
from tests.support.examples import pool

SMALL = {"controlPlane": {"count": 1}}


async def test_an_upgrade_tells_what_happens_and_why_and_nothing_of_bookkeeping(cluster):
    workers = [pool(count=1, autoscaling={"minCount": 1, "maxCount": 3})]
    await cluster.converge(kubernetes={"version": "1.33.4"}, nodePools=workers, **SMALL)
    _, planned = await cluster.plan(kubernetes={"version": "1.34.3"})
    assert "replace networkInterfaces/demo-control-plane-0-nic" in planned
    await cluster.converge(kubernetes={"version": "1.34.3"})
    await cluster.one_pass()
    assert "Draining demo-workers000000: upgrade to 1.34.3" in await cluster.events("Cordoned")
    counts = [len(await cluster.events(reason)) for reason in ("UpgradeStarted", "UpgradeFinished", "Ready")]
    assert counts == [1, 1, 2]
    assert not [
        each for each in await cluster.events() if re.search(r"azurecluster-\w+\]|forceUpdateTag|-> member", each)
    ]


@pytest.mark.sampled
async def test_the_phase_says_when_nothing_is_being_updated(cluster, azure):
    assert "Contributor on resourceGroups/demo" in (await cluster.plan(nodePools=None, **SMALL))[1]
    await cluster.converge(nodePools=None, **SMALL)
    azure.fault(HoldOperation, "demo-vnet$")
    await cluster.apply(additionalTags={"a": "b"})
    await cluster.condition("VirtualNetworkReady", "False", "Progressing")
    await cluster.apply(paused=True)
    status = await cluster.wait(lambda status: status["phase"] == "Paused")
    assert "Progressing" not in {each["reason"] for each in status["conditions"]}
    azure.lift()
    await cluster.apply(paused=False, nodePools=[pool(vmSize="Standard_Z9_v9")])
    await cluster.wait(lambda status: status["phase"] == "Stalled")
    azure.remove(azure.id("vm", "demo-control-plane-0"))
    await cluster.apply(nodePools=None)
    assert (await cluster.wait(lambda s: condition(s, "Ready")["reason"] == "ControlPlaneLost"))[
        "phase"
    ] == "Unavailable"
