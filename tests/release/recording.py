"""Not part of the suite: record.py has pytest run this inside an unpacked release, where it writes the fixtures."""

import asyncio
import json
import re
from pathlib import Path

import yaml

import controller
from controller.sandbox.arm.faults import Role
from controller.sandbox.tls import KeyPair
from tests.release import fixtures, interface, snapshots
from tests.support.examples import DEFINITION, EXAMPLES, OPERATOR_ROLE, ROOT, documents, node_rules, pool, rule
from tests.support.waiting import until

OUT = "recorded"
SUBSCRIPTION = "5eed0000-0000-4000-8000-000000000000"
# No page lists these two, so add to them what a new release adds. Created, Updated and Deleted are put together
# from parts, so they are checked on running clusters.
EVENTS = [
    "AddonApplied", "AddonPruned", "APIRestricted", "ControlPlaneChanged", "Cordoned", "DriftCorrected", "Kept",
    "NodeDeleted", "NoSuchNode", "Orphaned", "Replacing", "TokenRotated", "Uncordoned",
]  # fmt: skip
STEPS = [
    "being deleted", "being made", "draining", "failed at ", "has lost its machine", "joining", "leaving",
    "leaving etcd", "leaving the load balancer", "left", "not ready", "renewing its certificates", "to be replaced",
    "waiting for its turn",
]  # fmt: skip
CAPZ = """
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureCluster
metadata: {name: shop, namespace: web}
spec:
  location: westeurope
  resourceGroup: shop
  subscriptionID: 00000000-0000-0000-0000-000000000000
  identityRef: {kind: AzureClusterIdentity, name: azure}
  additionalTags: {team: web}
  networkSpec:
    vnet: {name: shop-vnet, cidrBlocks: [10.0.0.0/8]}
    subnets:
      - {name: plane, role: control-plane, cidrBlocks: [10.0.0.0/16]}
      - {name: nodes, role: node, cidrBlocks: [10.1.0.0/16]}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureClusterIdentity
metadata: {name: azure, namespace: web}
spec:
  type: WorkloadIdentity
  tenantID: 11111111-1111-4111-8111-111111111111
  clientID: 22222222-2222-4222-8222-222222222222
"""


def test_the_code_that_runs_is_the_releases():
    assert Path(controller.__file__).is_relative_to(ROOT)


def test_record_examples():
    examples = {}
    for path in EXAMPLES:
        manifests = documents(path.stem)
        resources = interface.rendered(yaml.safe_dump_all(manifests))
        examples[path.stem] = {
            "manifests": manifests,
            "digests": {k: interface.digest(v) for k, v in resources.items()},
        }
    fixtures.write(OUT, "examples", examples, depth=3)
    fixtures.write(OUT, "azure-role", json.loads((ROOT / "manifests/azure-role.json").read_text()))


async def test_record_interface(shown):
    names, fields = interface.definitions()
    docs = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    rows = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/troubleshooting.md").read_text())
    own = (re.fullmatch(r"(?:azurecluster\.dev)?/([a-z-]+)", each) for each in interface.source_strings())
    keys = {f"azurecluster.dev/{found[1]}" for found in own if found and _is_key(found)}
    words = {
        "reasons": sorted(re.findall(r"`(\w+)`", " ".join(rows))),
        "events": EVENTS,
        "steps": STEPS,
        "annotations, labels and finalizers": sorted(keys),
        # The Azure SDK reads the others.
        "environment": sorted(filter(interface.is_in_source, set(re.findall(r"\bAZURE(?:CLUSTER)?_[A-Z_]+", docs)))),
    }
    assert [word for listed in words.values() for word in listed if not interface.is_in_source(word)] == []
    sources = {"aks-engine": json.dumps(DEFINITION), "capz": CAPZ}
    recorded = {
        "crds": names,
        "fields": fields,
        "commands": interface.commands(),
        "words": words,
        "imports": {name: {"source": text, "output": interface.imported(text)} for name, text in sources.items()},
        "role": sorted(interface.shape(json.loads(interface.output_of("role")))),
        "shown": shown,
    }
    fixtures.write(OUT, "interface", recorded, depth=3)


def _is_key(found):
    """Not the end of a URL's path."""
    sources = (path.read_text() for path in (ROOT / "controller").rglob("*.py"))
    return found[0].startswith("azurecluster") or any(f"DOMAIN}}{found[0]}" in source for source in sources)


class Recorder:
    def __init__(self, cluster, operator):
        self.cluster, self.azure, self.operator = cluster, cluster.azure, operator
        self.snapshots, self._earlier_events = {}, {}

    async def take(self, name):
        cloud = self.azure.cloud
        await self.operator.kill()
        await until(
            lambda: not (cloud.provisioning or any(each.operation for each in cloud.store.under(self.azure.root)))
        )
        self.snapshots[name] = await snapshots.take(self.cluster)
        self._earlier_events[name] = await snapshots.items(self.cluster, "events")

    async def interrupt(self, name, is_due, **changes):
        """Kills the operator as Azure is about to answer the first request that `is_due`, and later starts another."""
        killed = asyncio.Event()

        async def kill(request):
            if is_due(request):
                await self.operator.kill()
                killed.set()

        self.azure.simulator.after.append(kill)
        await self.cluster.apply(**changes)
        await until(killed.is_set)
        self.azure.simulator.after.remove(kill)
        await self.take(name)
        await self.operator.start()

    async def finish(self, *names):
        """Notes how the release itself went on from these snapshots."""
        await self.cluster.repaired()
        events = await snapshots.items(self.cluster, "events")
        for name in names:
            self.snapshots[name]["finished"] = {
                "machines": snapshots.machines(self.azure),
                "inventory": snapshots.inventory(self.azure),
                "events": sorted({each["reason"] for each in events if each not in self._earlier_events[name]}),
            }


def nth_put(number, path):
    seen = set()

    def is_due(request):
        if request.method == "PUT" and re.search(path, request.path):
            seen.add(request.path)
        return len(seen) == number

    return is_due


async def test_record_clusters(cluster_at, operator):
    cluster = await cluster_at("release-stored", SUBSCRIPTION, operator.label)
    azure, recorder = cluster.azure, Recorder(cluster, operator)
    azure.fault(Role, actions=OPERATOR_ROLE)
    certificate, key = (path.read_text() for path in KeyPair.issue("own").save(azure.sandbox.folder / "own-ca"))
    await cluster.put_secret("own-ca", **{"tls.crt": certificate, "tls.key": key})
    scaled, on_vms = (
        pool("scaled", 3, autoscaling={"minCount": 1, "maxCount": 9}),
        pool("vms", 1, availabilityProfile="AvailabilitySet"),
    )
    await operator.start()
    await cluster.converge(
        kubernetes={"encryptionAtRest": True, "certificates": {"frontProxyCA": {"secretName": "own-ca"}}},
        networkSpec=node_rules(rule("office", 200)),
        nodePools=[scaled, on_vms],
        jumpbox={},
    )
    # The roll below uses this name again, so that a forgotten receipt would replace a machine.
    await cluster.annotate("azurecluster.dev/replace", "demo-control-plane-1")
    await cluster.repaired()

    workload = await cluster.workload()
    await workload.run_pods(await workload.nodes("scaled"))

    def second_is_cordoned(_):
        objects = cluster.fake.objects
        busy = [objects.get("Node", pod["spec"]["nodeName"]) for pod in objects.all("Pod")]
        return len(busy) == 2 and any(node["spec"].get("unschedulable") for node in busy)

    await recorder.interrupt("mid-surge", second_is_cordoned, nodePools=[scaled | {"labels": {"team": "web"}}, on_vms])
    await recorder.finish("mid-surge")

    joins = nth_put(2, r"control-plane-\d/extensions/")
    await recorder.interrupt("mid-join", joins, controlPlane={"vmSize": "Standard_D4s_v5"})
    await recorder.interrupt("mid-leave", nth_put(2, "/runCommands/azurecluster-etcd-remove"))
    await recorder.finish("mid-join", "mid-leave")
    await cluster.assert_at_rest()
    await recorder.take("at-rest")
    snapshots.save(OUT, recorder.snapshots)
