"""Does the cloud provider's work for real Nodes, as its images are out of reach."""

import asyncio
import json
from contextlib import suppress

from controller.clients.workload import WorkloadError
from controller.sandbox.nodes import roles
from controller.sandbox.nodes.tier import CLOUD_CONFIG_FILE, cloud_config, files_in, host_name, provider_id

PACE = 5
"""Seconds between looks. An emulated guest needs the processor more."""
STRATEGIC = "application/strategic-merge-patch+json"


async def stand_in(cluster, tier):
    while True:
        if await cluster.secret("kubeconfig"):
            with suppress(WorkloadError):
                await _once(await cluster.workload(), tier)
        tier.carry_routes()
        await asyncio.sleep(PACE)


async def _once(workload, tier):
    nodes, routes = await workload.nodes(), []
    for machine, guest in list(tier.guests.items()):
        if not (node := nodes.get(name := host_name(machine).lower())):
            continue
        taints = node["spec"].get("taints", [])
        if roles.UNINITIALISED in taints:
            status = {"addresses": [{"type": "InternalIP", "address": guest.place.address}]}
            node = await workload.call("PATCH", f"/api/v1/nodes/{name}/status", {"status": status}, STRATEGIC)
            others = [taint for taint in node["spec"]["taints"] if taint != roles.UNINITIALISED]
            change = {"metadata": node["metadata"], "spec": {"providerID": provider_id(machine), "taints": others}}
            await workload.call("PATCH", f"/api/v1/nodes/{name}", change, STRATEGIC)
        if cidr := node["spec"].get("podCIDR"):
            routes.append((name, cidr, guest.place.address))
    if routes and (manager := await workload.pod_of("daemonset", "cloud-controller-manager")):
        config = json.loads(files_in(cloud_config(machine))[CLOUD_CONFIG_FILE])
        tier.set_routes(config, roles.pod_ranges(manager), routes)
