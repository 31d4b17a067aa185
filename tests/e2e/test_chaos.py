"""Clusters of mixed shapes go through their whole lives in a storm of faults, drawn from a seed."""

import asyncio
import itertools
import json
import random
import re
from contextlib import suppress
from functools import partial

from controller.clients.kube import JSON_PATCH, KubeError
from controller.sandbox.arm import faults
from tests.support.azure import foreign_rule
from tests.support.examples import example, patched, pool
from tests.support.fleet import fleet_in

OLD, NEW, MOST_WAITING = "1.33.4", "1.34.3", 4
SHAPES = [
    {"controlPlane": {"count": 3}},
    {"nodePools": [pool(count=1, availabilityProfile="AvailabilitySet", identity={"type": "SystemAssigned"})]},
    {"networkSpec": {"apiServerLB": {"type": "Internal"}}, "jumpbox": {}},
    {
        "nodePools": [pool(count=1, ports=[80]), pool("win", 1, osType="Windows")],
        "kubernetes": {"networkPlugin": "none"},
    },
    {"kubernetes": {"networkPlugin": "azure"}, "ssh": {"allowedCIDRs": ["203.0.113.0/24"]}},
    {"kubernetes": {"kms": {}}, "networkSpec": {"nodeOutboundLB": {"frontendIPsCount": 2}}},
    {"kubernetes": example("dual-stack")["spec"]["kubernetes"], "bastionSpec": {"azureBastion": {}}},
]
ONCE = re.compile("/keys/|/extensions/azurecluster-bootstrap")
"""ARM cannot change a vault's key, and a script that is written again runs again."""
WRITES = "PUT|PATCH|DELETE"
FOREIGN = {"id": "/subscriptions/a/resourceGroups/b/providers/Microsoft.Network/routeTables/c", "type": "A.B/c"}
FAULTS = [
    partial(faults.Throttle, retry_after=1),
    faults.Throttle,
    partial(faults.FailRequest, status=503),
    partial(faults.FailRequest, status=504, code="GatewayTimeout", method=WRITES, after_effect=True),
    partial(faults.Hang, seconds=2),
    partial(faults.Hang, method=WRITES),
    faults.FailOperation,
    partial(faults.FailOperation, cancelled=True),
    *[faults.StaleList] * 2,
    faults.ForeignWriter,
    partial(faults.OtherReply, status=429, headers={"Retry-After": "1"}),
    partial(faults.OtherReply, status=404, body=b"<html>Not found</html>"),
    partial(faults.OtherReply, status=502, method=WRITES, after_effect=True),
    partial(faults.OtherReply, body=b"<html>Sign in</html>"),
    partial(faults.OtherReply, body=b'{"value": [{"id": "/subscr', after_effect=True),
    partial(faults.OtherReply, body=b'{"error": "text"}', method="GET"),
    partial(faults.OtherReply, body=json.dumps(FOREIGN | {"value": [FOREIGN]}).encode(), method="GET"),
]
LISTS = ["virtualMachines", "ScaleSets", "networkInterfaces", "loadBalancers", "publicIP", "SecurityGroups", "roleAss"]


async def storm(fleet, draw):
    cloud = fleet.sandbox.azure.cloud
    cloud.faults.add(faults.Paging(size=3))
    kept = cloud.faults.add(faults.StaleList(times=0))  # From now on, the simulator remembers its lists.
    waiting = {azure: [] for azure in fleet.subscriptions}
    while True:
        await asyncio.sleep(draw.expovariate(2))
        kind, azure = draw.choice(FAULTS), draw.choice(fleet.subscriptions)
        fault = azure.fault(kind, draw.choice(LISTS) if kind is faults.StaleList else "", times=1)
        cloud.faults.lift(
            *(number for number, each in cloud.faults.active.items() if each.times == 0 and number > kept)
        )
        # Unbounded, they would gather during a back-off faster than retries use them up: an outage without end.
        waiting[azure] = [each for each in waiting[azure] if each.times] + [fault]
        if len(waiting[azure]) > MOST_WAITING:
            waiting[azure].pop(0).times = 0
        if draw.random() < 0.02:
            fleet.sandbox.azure.tokens.granted.clear()


async def crashes(fleet, draw, start):
    for turn in itertools.count():
        await asyncio.sleep(draw.uniform(8, 25))
        if turn % 5 == 1:
            async with fleet.sandbox.api_server_down():
                pass
        else:
            await fleet.operator.kill()
            await start()


async def lose_status(cluster, draw, kept):
    await cluster.kube.call("PATCH", f"{cluster.path}/status", [{"op": "remove", "path": "/status"}], JSON_PATCH)


async def lose_or_rewind_a_secret(cluster, draw, kept):
    """Of those that can be made again. Without a key, a cluster rightly stalls."""
    suffix = draw.choice(["azurecluster-state", "azurecluster-state", "kubeconfig"])
    if found := await cluster.secret(suffix):
        earlier = kept.setdefault((cluster.name, suffix), found)
        path = f"/api/v1/namespaces/{cluster.namespace}/secrets/{cluster.name}-{suffix}"
        rewound = [{"op": "replace", "path": "/data", "value": earlier["data"]}]
        await (
            cluster.kube.call("PATCH", path, rewound, JSON_PATCH)
            if draw.random() < 0.5
            else cluster.kube.call("DELETE", path)
        )


async def lose_or_rewind_a_config_map(cluster, draw, kept):
    name, group = draw.choice(["azurecluster-machines", "azurecluster-addons"]), f"{cluster.azure.group(cluster.name)}/"
    guests = (guest for vm, guest in cluster.azure.cloud.guests.guests.items() if vm.id.startswith(group))
    objects = next((guest.cluster.objects for guest in guests if guest.cluster), None)
    if found := objects and objects.delete("ConfigMap", name, "kube-system"):
        earlier = kept.setdefault((cluster.name, name), found)
        if draw.random() < 0.5:
            objects.put("ConfigMap", name, "kube-system", earlier)


async def losses(clusters, draw):
    kept = {}
    while True:
        await asyncio.sleep(draw.expovariate(len(clusters) / 30))
        loss = draw.choice([lose_status, lose_or_rewind_a_secret, lose_or_rewind_a_config_map])
        # The cluster may have yet to come, or be gone.
        with suppress(KubeError):
            await loss(draw.choice(clusters), draw, kept)


def assert_in_place(cluster, step):
    """What Ready has just claimed."""
    spec, group = cluster.manifest["spec"], cluster.azure.group(cluster.name)
    there = [cluster.azure.cloud.view(each) for each in cluster.azure.cloud.store.under(group)]
    ours = [view for view in there if "k8s-azurecluster-owner" in view.get("tags", ()) and not ONCE.search(view["id"])]
    assert len(ours) > 8
    assert [view["id"] for view in ours if view["tags"].get("step") != step] == []
    guests = [guest for vm, guest in cluster.azure.cloud.guests.guests.items() if vm.id.startswith(f"{group}/")]
    nodes = next(guest.cluster for guest in guests if guest.cluster).objects.all("Node")
    count = spec["controlPlane"]["count"] + sum(each["count"] for each in spec["nodePools"])
    versions = [node["status"]["nodeInfo"]["kubeletVersion"] for node in nodes]
    assert versions == [f"v{spec['kubernetes']['version']}"] * count
    assert len(guests) == count + ("jumpbox" in spec)


async def life(cluster, shape, has_lodger, patience):
    async def reach(step, **changes):
        await cluster.apply(additionalTags={"step": step}, **changes)
        await cluster.ready(patience)
        assert_in_place(cluster, step)

    azure, group = cluster.azure, cluster.azure.group(cluster.name)
    plain = {"controlPlane": {"count": 1}, "nodePools": [pool(count=1)]}
    await reach("created", **patched(patched(plain, shape), {"kubernetes": {"version": OLD}}))
    lodger = azure.id("nsg", "theirs", cluster.name)
    (nsg,) = (view["id"] for view in azure.all("nsg") if view["id"].startswith(f"{group}/") and "node" in view["name"])
    azure.add(nsg, "securityRules", "theirs", **foreign_rule())
    if has_lodger:
        azure.put(lodger)
    await reach("edited", nodePools=[each | {"count": 2} for each in cluster.manifest["spec"]["nodePools"]])
    await reach("upgraded", kubernetes={"version": NEW})
    assert "theirs" in azure.entries(nsg, "securityRules")
    await cluster.start_deleting()
    await cluster.gone(patience)
    assert [each.id for each in azure.cloud.store.under(group)] == [group, lodger] * has_lodger
    assert not await cluster.secret("ca")


async def test_every_cluster_comes_through_a_storm(tmp_path, chaos_seed, chaos_clusters):
    draw = random.Random(chaos_seed)
    async with fleet_in(tmp_path, subscriptions=4) as fleet:
        start = partial(fleet.operator.start, "--default-identity", "--resync=30")
        await start()
        shapes = draw.sample(SHAPES, len(SHAPES))
        patience = 240 + 20 * chaos_clusters
        clusters = [fleet.cluster() for _ in range(chaos_clusters)]
        lives = [life(cluster, shapes[n % len(shapes)], n % 2, patience) for n, cluster in enumerate(clusters)]
        async with asyncio.TaskGroup() as group:
            troubles = [
                group.create_task(storm(fleet, random.Random(draw.random()))),
                group.create_task(crashes(fleet, random.Random(draw.random()), start)),
                group.create_task(losses(clusters, random.Random(draw.random()))),
            ]
            await asyncio.wait([group.create_task(each) for each in lives])
            for trouble in troubles:
                trouble.cancel()
        assert {429, 503, 504} <= {call.status for call in fleet.sandbox.azure.calls}
        assert "Traceback" not in fleet.operator.child.log.read_text()
