"""Replays what the real cloud-provider-azure wrote to the simulator, onto a cluster of the same shape."""

import json
import re
from copy import deepcopy

from controller.sandbox.arm.routes import Request, route
from controller.sandbox.arm.wire import RefusalError, top_of
from controller.sandbox.sandbox import SUBSCRIPTION_ID
from tests.support.examples import SHARED_DATA
from tests.support.waiting import until

FOLDER = SHARED_DATA / "cloud-provider-writes"
_ADDRESS = re.compile(r"198\.18\.0\.\d+|2001:db8::\w+")
_POOL_VM = re.compile(r"(?<=-workers-)\d+(?=-nic|\")")
_LISTS = ("frontendIPConfigurations", "backendAddressPools", "loadBalancingRules", "probes", "securityRules")


def recording(shape):
    found = json.loads((FOLDER / f"{shape}.json").read_text())
    if shape == "private-link":
        # It starts with a public Service there already, on an outbound load balancer that the spec has dropped.
        found["writes"][:0] = json.loads(json.dumps(recording("default")["writes"][:2]).replace("demo", "later"))
        found["writes"][1]["body"]["properties"]["backendAddressPools"].append({"name": "later-outboundBackendPool"})
    return found


class Replay:
    """Bodies go as recorded, but for what differs between any two builds: ids, addresses, etags and our own tags."""

    def __init__(self, azure, location):
        self.azure, self.location = azure, location
        self.addresses, self.unseen, self.ordinals = {}, [], {}

    async def send(self, write):
        text = json.dumps(write).replace(f"/subscriptions/{SUBSCRIPTION_ID}", self.azure.root)
        text = _ADDRESS.sub(self._address, text.replace('"westeurope"', f'"{self.location}"'))
        write = json.loads(_POOL_VM.sub(lambda old: self.ordinals.setdefault(old[0], str(len(self.ordinals))), text))
        path, _, version = write["path"].partition("?api-version=")
        body, current = write.get("body") or {}, self.azure.get(top_of(path))
        if current and "tags" in body:
            body["tags"] = current.get("tags")
        etag = (self.azure.get(path) or {}).get("etag") if write["status"] != 412 else write["ifMatch"] + "-stale"
        request = Request(
            write["method"], path, {"api-version": version}, {"If-Match": etag} if write["ifMatch"] else {}, body
        )
        try:
            status, why = route(self.azure.cloud, request).status, None
        except RefusalError as refusal:
            status, why = refusal.reply().status, refusal.error
        assert status == write["status"], (path, why)
        await until(lambda: not any(stored.operation for stored in self.azure.cloud.store.under(top_of(path))))
        if "/publicIPAddresses/" in path and status == 201:
            self.unseen.append(self.azure.get(path)["properties"]["ipAddress"])

    def _address(self, recorded):
        """Rules name Services' addresses in the order in which they were made."""
        if recorded[0] not in self.addresses:
            self.addresses[recorded[0]] = next(each for each in self.unseen if (":" in each) == (":" in recorded[0]))
            self.unseen.remove(self.addresses[recorded[0]])
        return self.addresses[recorded[0]]


def services_in(azure):
    """All that Services depend on, less routes and the members of pools, which follow the machines."""
    found = {}
    for view in deepcopy(azure.all()):
        properties = view.get("properties", {})
        if "k8s-azure-cluster-name" in view.get("tags", {}) and "privateLinkService" not in properties:
            found[view["id"]] = view["tags"], properties["resourceGuid"]
        for entry in (entry for name in _LISTS for entry in properties.get(name, ())):
            entry["properties"].pop("backendIPConfigurations", None)
            found[entry["id"]] = entry["properties"]
        for subnet in properties.get("subnets", ()) if view["type"].endswith("/virtualNetworks") else ():
            found[subnet["id"]] = subnet["properties"]["privateLinkServiceNetworkPolicies"]
        if profile := properties.get("virtualMachineProfile"):
            found[view["id"]] = profile["networkProfile"]
    return found
