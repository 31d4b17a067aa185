"""Load balancers."""

from typing import ClassVar

from controller.sandbox.arm.provider import Timing
from controller.sandbox.arm.providers.addresses import check_attachable
from controller.sandbox.arm.providers.network import Allocator, NetworkProvider, properties_by_name
from controller.sandbox.arm.regions import STACK_HUB, check_zones
from controller.sandbox.arm.store import Stored
from controller.sandbox.arm.wire import Json, dig, fill, require, type_of, within

_RULES = ("loadBalancingRules", "inboundNatRules", "outboundRules", "inboundNatPools")
_WITH_MEMBERS = Timing(70, "A")


class LoadBalancers(NetworkProvider):
    type = "Microsoft.Network/loadBalancers"
    create = update = Timing(0, "A")
    delete = Timing(5, "AL")
    entries: ClassVar = dict.fromkeys(("frontendIPConfigurations", "probes", *_RULES), False) | {
        "backendAddressPools": True,
        "inboundNatRules": True,
    }
    computed: ClassVar = {
        "frontendIPConfigurations": _RULES,
        "backendAddressPools": ("backendIPConfigurations", "outboundRule", *_RULES),
        "probes": _RULES,
        "inboundNatRules": ("backendIPConfiguration",),
    }
    in_use_code = "InUseLoadBalancerCannotBeDeleted"
    in_use_by_scale_set_code = "LoadBalancerInUseByVirtualMachineScaleSet"

    def complete(self, new: Stored, old: Stored | None) -> None:
        is_basic = fill(new.body, sku={"name": "Basic"})["sku"]["name"] == "Basic"
        allowed = not is_basic or new.body["location"] == STACK_HUB
        require(allowed, "BasicSkuLoadBalancerNotAllowed", "Basic load balancers are retired.")
        fill(new.properties, **{name: [] for name in self.entries})
        lists = {name: list(properties_by_name(new, name).values()) for name in self.entries}
        children = any(entries for name, entries in lists.items() if name != "frontendIPConfigurations")
        code = "LoadBalancerWithoutFrontendIPCantHaveChildResources"
        require(lists["frontendIPConfigurations"] or not children, code, f"{new.id} has no frontend.")
        self._complete_frontends(new, old)
        for pool in lists["backendAddressPools"]:
            fill(pool, loadBalancerBackendAddresses=[])
        for probe in lists["probes"]:
            fill(probe, intervalInSeconds=15, numberOfProbes=2, probeThreshold=1)
            consistent = (probe["protocol"] == "Tcp") != bool(probe.get("requestPath"))
            require(consistent, "ProbeRequestPathInvalid", "Only an HTTP or HTTPS probe has, and needs, a path.")
        for rule in lists["loadBalancingRules"]:
            _keep_one_pool(fill(rule, loadDistribution="Default", disableOutboundSnat=False))
        for rule in lists["outboundRules"]:
            fill(rule, idleTimeoutInMinutes=4, enableTcpReset=False, allocatedOutboundPorts=0)
        for rule in lists["loadBalancingRules"] + lists["inboundNatRules"]:
            fill(rule, idleTimeoutInMinutes=4, enableFloatingIP=False, enableTcpReset=False)
            fill(rule, allowBackendPortConflict=False, enableDestinationServiceEndpoint=False)
        _check_rules(lists)
        newer = lists["outboundRules"] or any(probe["protocol"] == "Https" for probe in lists["probes"])
        newer = newer or any(rule["disableOutboundSnat"] for rule in lists["loadBalancingRules"])
        require(not (is_basic and newer), "LoadBalancerFeatureNotSupportedForBasicSku", "That needs the Standard SKU.")

    def _complete_frontends(self, new: Stored, old: Stored | None) -> None:
        frontends = new.properties["frontendIPConfigurations"]
        before = {f["name"].lower(): f for f in old.properties["frontendIPConfigurations"]} if old else {}
        kinds = {"subnet" in frontend["properties"] for frontend in frontends}
        require(len(kinds) < 2, "LoadBalancerCannotHaveBothPublicAndPrivateFrontends", f"{new.id} mixes the two.")
        addresses = (self.store.get(dig(each, "properties", "publicIPAddress", "id") or "") for each in frontends)
        families = {address.properties["publicIPAddressVersion"] for address in addresses if address}
        require(families != {"IPv6"}, "AtleastOneIpV4RequiredForIpV6LbFrontendIpConfiguration", "Add an IPv4 frontend.")
        allocators: dict[str, Allocator] = {}
        for frontend in frontends:
            properties, earlier = frontend["properties"], before.get(frontend["name"].lower())
            check_zones(new.body["location"], frontend.get("zones"))
            same = not earlier or sorted(earlier.get("zones", ())) == sorted(frontend.get("zones", ()))
            require(same, "ResourceAvailabilityZonesCannotBeModified", "A frontend's zones cannot be modified.")
            if subnet := dig(properties, "subnet", "id"):
                allocator = allocators.setdefault(subnet.lower(), Allocator(self.store, subnet, new.id))
                allocator.taken |= {f["properties"].get("privateIPAddress") for f in frontends if f is not frontend}
                allocator.assign(properties, earlier and earlier["properties"])
            else:
                require("zones" not in frontend, "FrontendCannotHaveZone", "A public frontend takes its IP's zones.")
                check_attachable(
                    self, new, fill(properties, privateIPAllocationMethod="Dynamic")["publicIPAddress"]["id"]
                )

    def timing(self, stored: Stored, old: Stored | None) -> Timing:
        has_members = any(not within(link.source, stored.id) for link in self.store.links_to(stored.id))
        return _WITH_MEMBERS if has_members else self.create

    def show_entry(self, stored: Stored, collection: str, entry: Json) -> None:
        super().show_entry(stored, collection, entry)
        properties, path = entry["properties"], entry["id"]
        for rules in _RULES:
            self.back_references(properties, rules, path, f"/{rules.lower()}")
        if collection == "backendAddressPools":
            self.back_references(properties, "backendIPConfigurations", path, "/ipconfigurations")
        elif collection == "inboundNatRules":
            self.back_references(properties, "backendIPConfiguration", path, "/ipconfigurations", single=True)
        elif collection == "loadBalancingRules" and stored.body["location"] != STACK_HUB:
            properties["backendAddressPools"] = [dict(pool) for pool in [properties.get("backendAddressPool")] if pool]

    def check_unused(self, path: str) -> None:
        for link in self.store.links_to(path):
            is_link = type_of(link.source).endswith("/privatelinkservices")
            require(not is_link, "CannotDeleteLoadBalancerWithPrivateLinkService", f"{link.source} refers to {path}.")
        super().check_unused(path)

    def while_busy(self, stored: Stored, method: str) -> Json:
        detail = {"code": "CanceledAndSupersededDueToAnotherOperation", "message": "A newer operation superseded it."}
        return {"code": "Canceled", "message": "Operation was canceled.", "details": [detail]}


def _keep_one_pool(rule: Json) -> None:
    """A rule's pool has two fields. Only a gateway load balancer, which is not simulated, can have several."""
    if pools := list(rule.pop("backendAddressPools", ())):
        single = rule.setdefault("backendAddressPool", pools[0])
        # So spelt by Azure.
        code = "LoadBalancingRuleBackendAdressPoolAndBackendAddressPoolsCannotBeSetAtTheSameTimeWithDifferentValue"
        require({pool["id"].lower() for pool in pools} == {single["id"].lower()}, code, "The two fields differ.")


def _check_rules(lists: dict[str, list[Json]]) -> None:
    rules, nat_rules = lists["loadBalancingRules"], lists["inboundNatRules"]
    require(not (nat_rules and lists["inboundNatPools"]), "NatRulesAndNatPoolsCannotCoexist", "Use rules or pools.")
    require(len(rules) + len(nat_rules) <= 300, "LoadBalancerRuleCountLimitReachedForNic", "At most 300 rules.")
    outbound = {f["id"].lower() for rule in lists["outboundRules"] for f in rule["frontendIPConfigurations"]}
    internal = any("subnet" in frontend for frontend in lists["frontendIPConfigurations"])
    require(not (outbound and internal), "OutboundRuleCannotUsePrivateFrontend", "Outbound rules need public IPs.")
    for rule in rules:
        shared = rule["frontendIPConfiguration"]["id"].lower() in outbound
        code = "LoadBalancingRuleMustDisableSNATSinceSameFrontendIPConfigurationIsReferencedByOutboundRule"
        require(rule["disableOutboundSnat"] or not shared, code, "The rule must set disableOutboundSnat.")
    for rule in rules + nat_rules:
        require(
            4 <= rule["idleTimeoutInMinutes"] <= 100, "IdleTimeoutIsOutOfRange", "The idle timeout is out of range."
        )
    fronts = [(r["frontendIPConfiguration"]["id"].lower(), r["protocol"], r["frontendPort"]) for r in rules + nat_rules]
    require(len(set(fronts)) == len(fronts), "RulesUseSameFrontendPortAndProtocol", "Two rules share a frontend port.")
    direct = [rule for rule in rules if not rule["enableFloatingIP"] and "backendAddressPool" in rule]
    backs = [(rule["backendAddressPool"]["id"].lower(), rule["protocol"], rule["backendPort"]) for rule in direct]
    code = "RulesOfSameLoadBalancerTypeUseSameBackendPortProtocolAndIPConfig"
    require(len(set(backs)) == len(backs), code, "Two rules share a backend port.")
