"""Public IPs, their prefixes, and the NAT gateways that use them."""

import re
from ipaddress import IPv4Address
from itertools import count
from typing import ClassVar

from controller.sandbox.arm.envelope import widened
from controller.sandbox.arm.faults import Quota
from controller.sandbox.arm.provider import Provider, Timing
from controller.sandbox.arm.providers.network import NetworkProvider
from controller.sandbox.arm.regions import STACK_HUB, dns_domain
from controller.sandbox.arm.store import Stored
from controller.sandbox.arm.wire import Json, check_public_name, dig, fill, require, subscription_of, within

# The range that is set aside for benchmarks, so that no simulated address is anyone's real one.
_FIRST_ADDRESS, _ADDRESSES = IPv4Address("198.18.0.1"), 2**17 - 2
_allocated = count()


def _new_address() -> str:
    return str(_FIRST_ADDRESS + next(_allocated) % _ADDRESSES)


class PublicIPs(NetworkProvider):
    type = "Microsoft.Network/publicIPAddresses"
    create = update = Timing(2, "A")
    retry_after = 1
    computed: ClassVar = {"": ("ipConfiguration", "natGateway", "ipAddress")}
    in_use_code = "PublicIPAddressCannotBeDeleted"
    basic_is_retired = True

    def complete(self, new: Stored, old: Stored | None) -> None:
        sku = fill(new.body, sku={"name": "Basic", "tier": "Regional"})["sku"]["name"]
        properties = fill(
            new.properties,
            publicIPAllocationMethod="Dynamic",
            publicIPAddressVersion="IPv4",
            idleTimeoutInMinutes=4,
            ipTags=[],
        )
        if sku.lower() == "basic":
            allowed = old or not self.basic_is_retired or new.body["location"] == STACK_HUB
            require(allowed, "IPv4BasicSkuPublicIpCountLimitReached", "Basic IPs are retired.")
        else:
            static = properties["publicIPAllocationMethod"] == "Static"
            require(static, "StandardSkuPublicIPAddressesMustBeStatic", f"{new.id} must use static allocation.")
            fill(properties, ddosSettings={"protectionMode": "VirtualNetworkInherited"})
        if "zones" in new.body:
            new.body["zones"] = sorted(widened(new), reverse=True)
        if old and "ipAddress" in old.properties:
            properties["ipAddress"] = old.properties["ipAddress"]
        if label := dig(properties, "dnsSettings", "domainNameLabel"):
            self._claim_name(new, old, label)
        quota = self.cloud.faults.trigger(Quota, "PUT", new.id)
        if not old and quota and quota.public_ips is not None:
            used = len(self.store.under(subscription_of(new.id), self.type))
            message = f"Cannot create more than {quota.public_ips} public IP addresses in this region."
            require(used < quota.public_ips, "PublicIPCountLimitReached", message)

    def _claim_name(self, new: Stored, old: Stored | None, label: str) -> None:
        require(
            re.fullmatch(r"[a-z][a-z0-9-]{1,61}[a-z0-9]", label), "InvalidDomainNameLabel", f"{label} is not valid."
        )
        if label != dig(old and old.properties, "dnsSettings", "domainNameLabel"):
            check_public_name(label, "DomainNameLabelReserved")
        fqdn = new.properties["dnsSettings"]["fqdn"] = f"{label}.{dns_domain(new.body['location'])}"
        others = (other for other in self.store.of_type(self.type) if other is not old)
        taken = any(dig(other.properties, "dnsSettings", "fqdn") == fqdn for other in others)
        require(not taken, "DnsRecordInUse", f"DNS record {fqdn} is already used by another public IP.")

    def finished(self, stored: Stored, succeeded: bool) -> None:
        super().finished(stored, succeeded)
        if succeeded and stored.properties["publicIPAllocationMethod"] == "Static":
            is_v6 = stored.properties["publicIPAddressVersion"] == "IPv6"
            stored.properties.setdefault(
                "ipAddress", f"2001:db8::{next(_allocated) % 65536:x}" if is_v6 else _new_address()
            )

    def show(self, stored: Stored, view: Json) -> None:
        self.back_references(view["properties"], "ipConfiguration", stored.id, "ipconfigurations", single=True)
        self.back_references(view["properties"], "natGateway", stored.id, "/natgateways", single=True)


def check_attachable(provider: Provider, user: Stored, address_id: str) -> None:
    """A public IP serves one resource, of its own SKU."""
    if address := provider.store.get(address_id):
        same_sku = address.body["sku"]["name"].lower() == user.body["sku"]["name"].lower()
        require(same_sku, "PublicIPAndLBSkuDoNotMatch", f"{address.id} and {user.id} have different SKUs.")
    for link in provider.store.links_to(address_id):
        require(within(link.source, user.id), "PublicIPAddressInUse", f"{address_id} is in use by {link.source}.")


class PublicIPPrefixes(NetworkProvider):
    type = "Microsoft.Network/publicIPPrefixes"
    computed: ClassVar = {"": ("ipPrefix",)}
    in_use_code = "InUsePublicIpPrefixCannotBeDeleted"

    def complete(self, new: Stored, old: Stored | None) -> None:
        fill(new.properties, publicIPAddressVersion="IPv4", ipTags=[])
        if old and "ipPrefix" in old.properties:
            new.properties["ipPrefix"] = old.properties["ipPrefix"]

    def finished(self, stored: Stored, succeeded: bool) -> None:
        super().finished(stored, succeeded)
        stored.properties.setdefault("ipPrefix", f"{_new_address()}/{stored.properties['prefixLength']}")


class NatGateways(NetworkProvider):
    type = "Microsoft.Network/natGateways"
    computed: ClassVar = {"": ("subnets",)}
    in_use_code = "NatGatewayInUseBySubnet"

    def complete(self, new: Stored, old: Stored | None) -> None:
        require("sku" in new.body, "NatGatewaySkuRequired", "A NAT gateway needs a SKU.")
        require(len(new.body.get("zones") or ()) < 2, "ResourceCannotHaveMultipleZonesSpecified", "Give one zone.")
        for address in fill(new.properties, idleTimeoutInMinutes=4, type="Public").get("publicIpAddresses") or ():
            check_attachable(self, new, address["id"])

    def show(self, stored: Stored, view: Json) -> None:
        self.back_references(view["properties"], "subnets", stored.id, "/subnets")
