"""Network interfaces."""

from collections.abc import Iterator
from typing import ClassVar

from controller.sandbox.arm.provider import Timing
from controller.sandbox.arm.providers.network import Allocator, NetworkProvider, entry_of, properties_by_name
from controller.sandbox.arm.store import Link, Store, Stored
from controller.sandbox.arm.wire import Json, dig, fill, require, top_of, within

RESERVATION_SECONDS = 180
_VNET_LOCK_SECONDS = 1
_WITH_MACHINE = Timing(5, "A")


class NetworkInterfaces(NetworkProvider):
    type = "Microsoft.Network/networkInterfaces"
    create = update = Timing(0, "A")
    delete = Timing(5, "AL")
    entries: ClassVar = {"ipConfigurations": False}
    computed: ClassVar = {"": ("virtualMachine", "macAddress", "primary")}
    in_use_code = "NicInUse"

    def complete(self, new: Stored, old: Stored | None) -> None:
        fill(new.body, kind="Regular")
        properties = fill(new.properties, nicType="Standard", auxiliaryMode="None", auxiliarySku="None", dnsSettings={})
        fill(properties, enableAcceleratedNetworking=False, enableIPForwarding=False, disableTcpStateTracking=False)
        fill(properties, vnetEncryptionSupported=False, allowPort25Out=True, defaultOutboundConnectivityEnabled=False)
        fill(properties, hostedWorkloads=[], tapConfigurations=[])
        fill(
            properties["dnsSettings"],
            dnsServers=[],
            appliedDnsServers=[],
            internalDomainNameSuffix="internal.cloudapp.net",
        )
        configurations, before = (
            properties_by_name(new, "ipConfigurations"),
            properties_by_name(old, "ipConfigurations"),
        )
        require(configurations, "NetworkInterfaceMustHaveIpConfiguration", f"{new.id} has no IP configuration.")
        require(len(configurations) <= 256, "IpConfigurationsLimitReached", "A NIC has at most 256 IP configurations.")
        subnet = next(iter(configurations.values()))["subnet"]["id"]
        allocator = Allocator(self.store, subnet, new.id)
        allocator.taken |= {earlier["privateIPAddress"] for earlier in before.values()} - {
            c.get("privateIPAddress") for c in configurations.values() if c.get("privateIPAllocationMethod") == "Static"
        }
        for name, configuration in configurations.items():
            allocator.assign(fill(configuration, primary=len(configurations) == 1), before.get(name))
            allocator.taken.add(configuration["privateIPAddress"])
            check_family(self.store, configuration)
            for rule in configuration.get("loadBalancerInboundNatRules") or ():
                users = [link.source for link in self.store.links_to(rule["id"]) if not within(link.source, new.id)]
                require(not users, "InboundNatRuleInUse", f"{rule['id']} is already used by {users}.")
        check_one_balancer_of_each_type(
            self.store, new, "NetworkInterfaceUsesMultipleLoadBalancersOfSameType", self.links(new)
        )
        if not old and self.cloud.now() < self.cloud.find(top_of(subnet)).hidden.get("locked_until", 0):
            super().while_busy(self.cloud.find(top_of(subnet)), "PUT")

    def written(self, stored: Stored, old: Stored | None) -> None:
        if not old:
            subnet = stored.properties["ipConfigurations"][0]["properties"]["subnet"]["id"]
            self.cloud.find(top_of(subnet)).hidden["locked_until"] = self.cloud.now() + _VNET_LOCK_SECONDS

    def timing(self, stored: Stored, old: Stored | None) -> Timing:
        return _WITH_MACHINE if any(self.store.links_to(stored.id)) else self.create

    async def work(self, stored: Stored) -> None:
        for link in self.store.links_to(stored.id):
            deleting = self.cloud.find(link.source).state == "Deleting"
            require(not deleting, "OperationNotAllowed", f"{link.source} is being deleted.")

    def show(self, stored: Stored, view: Json) -> None:
        super().show(stored, view)
        properties = view["properties"]
        self.back_references(properties, "virtualMachine", stored.id, "/virtualmachines", single=True)
        if "virtualMachine" in properties:
            properties |= {"primary": True, "macAddress": "00-0D-3A-00-00-01"}

    def check_unused(self, path: str) -> None:
        super().check_unused(path)
        of_endpoint = "privateEndpoint" in self.cloud.find(top_of(path)).properties
        require(not of_endpoint, "NicInUseWithPrivateEndpoint", f"{path} is in use by a private endpoint.")
        of_service = "privateLinkService" in self.cloud.find(top_of(path)).properties
        require(not of_service, "NicInUseWithPrivateLinkService", f"{path} is in use by a private link service.")
        reserved = self.cloud.now() < self.cloud.find(top_of(path)).hidden.get("reserved_until", 0)
        message = f"{path} is reserved for another virtual machine for {RESERVATION_SECONDS} seconds."
        require(not reserved, "NicReservedForAnotherVm", message)


def check_family(store: Store, configuration: Json) -> None:
    """A primary configuration is IPv4, and a pool serves the family of the frontends that it is tied to."""
    version = configuration["privateIPAddressVersion"]
    require(version == "IPv4" or not configuration.get("primary"), "PrimaryIpConfigurationMustBeIPv4", "Use IPv4.")
    for pool in (each["id"] for each in configuration.get("loadBalancerBackendAddressPools") or ()):
        for rule in properties_by_name(store.get(top_of(pool)), "outboundRules").values():
            frontend = entry_of(store, rule["frontendIPConfigurations"][0]["id"])
            address = store.get(dig(frontend, "properties", "publicIPAddress", "id"))
            fits = rule["backendAddressPool"]["id"].lower() != pool.lower() or not address
            fits = fits or dig(address and address.properties, "publicIPAddressVersion") == version
            require(
                fits, "AllNicIpConfigurationsOfLbBackendPoolMustHaveSamePrivateIpAddressVersion", f"{pool} mixes them."
            )


def check_one_balancer_of_each_type(store: Store, user: Stored, code: str, links: Iterator[Link]) -> None:
    balancers = {store.get(top_of(link.target)) for link in links if "/loadbalancers/" in link.target.lower()}
    frontends = [properties_by_name(balancer, "frontendIPConfigurations") for balancer in balancers if balancer]
    internal = [any("subnet" in frontend for frontend in each.values()) for each in frontends]
    require(len(set(internal)) == len(internal), code, f"{user.id} can use one public and one internal load balancer.")
