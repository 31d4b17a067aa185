"""What all Microsoft.Network types share: weak etags, inline children, references and private addresses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import ClassVar
from uuid import uuid4

from controller.sandbox.arm.provider import Provider, Timing
from controller.sandbox.arm.store import Link, Store, Stored
from controller.sandbox.arm.wire import Json, RefusalError, dig, fill, name_of, require, top_of, type_of, within

Prefix = IPv4Network | IPv6Network


class NetworkProvider(Provider):
    create = update = Timing(4, "A")
    delete = Timing(8, "AL")
    retry_after = 10
    computed: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Read-only properties, of the resource ("") and of each list's entries. A write may echo them, to no effect."""
    in_use_code = ""
    in_use_by_scale_set_code = ""

    def accept(self, new: Stored, old: Stored | None) -> None:
        for collection in self.entries:
            names = [entry["name"].lower() for entry in new.properties.get(collection) or ()]
            require(len(set(names)) == len(names), "DuplicateResourceName", f"Two {collection} have the same name.")
        for collection, _, properties in self.parts(new.id, new.body):
            for key in ("provisioningState", *self.computed.get(collection, ())):
                properties.pop(key, None)
            for key, value in properties.items():
                if key not in self.entries or collection:
                    properties[key] = [_bare(item) for item in value] if isinstance(value, list) else _bare(value)
        new.properties["resourceGuid"] = old.properties["resourceGuid"] if old else str(uuid4())
        if "sku" in new.body:
            fill(new.body["sku"], tier="Regional")
        if old and "sku" in old.body:
            same = old.body["sku"]["name"].lower() == (dig(new.body, "sku", "name") or "Basic").lower()
            require(same, "SkuCannotBeChangedOnUpdate", f"The SKU of {new.id} cannot be changed.")
        self.complete(new, old)

    def complete(self, new: Stored, old: Stored | None) -> None:
        """This type's own defaults and rules."""

    def parts(self, path: str, body: Json) -> Iterator[tuple[str, str, Json]]:
        """The resource and then each entry: its list's name, its id and its properties."""
        yield "", path, body.setdefault("properties", {})
        for collection in self.entries:
            for entry in body["properties"].get(collection) or ():
                yield collection, f"{path}/{collection}/{entry['name']}", entry.setdefault("properties", {})

    def links(self, stored: Stored) -> Iterator[Link]:
        for collection, source, properties in self.parts(stored.id, stored.body):
            for key, value in properties.items():
                if key not in self.entries or collection:
                    address = properties.get("privateIPAddress") if key == "subnet" else None
                    items = value if isinstance(value, list) else [value]
                    yield from (Link(source, item["id"], address) for item in items if _is_reference(item))

    def etag(self, stored: Stored) -> str:
        return f'W/"{stored.nonce}"'

    def show(self, stored: Stored, view: Json) -> None:
        for collection in self.entries:
            for entry in view["properties"].get(collection) or ():
                self.show_entry(stored, collection, entry)

    def show_entry(self, stored: Stored, collection: str, entry: Json) -> None:
        entry["id"] = f"{stored.id}/{collection}/{entry['name']}"
        entry |= {"etag": self.etag(stored), "type": f"{self.type}/{collection}"}
        entry["properties"]["provisioningState"] = stored.state

    def back_references(self, properties: Json, key: str, path: str, *source_types: str, single: bool = False) -> None:
        links = (link for link in self.store.links_to(path) if link.target.lower() == path.lower())
        sources = [{"id": link.source} for link in links if type_of(link.source).endswith(source_types)]
        if sources:
            properties[key] = sources[0] if single else sources

    def timing(self, stored: Stored, old: Stored | None) -> Timing:
        unchanged = old and old.state == "Succeeded" and old.body == stored.body
        return Timing(0, "A") if unchanged else super().timing(stored, old)

    def finished(self, stored: Stored, succeeded: bool) -> None:
        # The etag of a reply that says Updating is never the last one.
        stored.touch()

    def while_busy(self, stored: Stored, method: str) -> Json:
        message = f"Another operation on {stored.id} is in progress."
        raise RefusalError(429, "RetryableError", message, detail="RetryableErrorDueToAnotherOperation")

    def check_unused(self, path: str) -> None:
        for link in self.store.links_to(path):
            if not within(link.source, top_of(path)):
                by_scale_set = "/virtualmachinescalesets/" in link.source.lower()
                code = (by_scale_set and self.in_use_by_scale_set_code) or self.in_use_code
                raise RefusalError(400, code, f"{link.target} is in use by {link.source} and cannot be deleted.")

    def stale(self, sent: str, current: str | None) -> RefusalError:
        return RefusalError(412, "PreconditionFailed", "Precondition failed.", detail="PreconditionFailedEtagMismatch")


def _is_reference(value: object) -> bool:
    return isinstance(value, dict) and str(value.get("id", "")).startswith("/")


def _bare(value: object) -> object:
    """A whole object in place of a reference comes back as its id alone."""
    return {"id": value["id"]} if isinstance(value, dict) and _is_reference(value) else value


def entry_of(store: Store, path: str) -> Json | None:
    holder = store.get(top_of(path))
    lists = holder.properties.items() if holder else ()
    entries: list[Json] = next((value for key, value in lists if key.lower() == path.split("/")[-2].lower()), [])
    return next((entry for entry in entries if entry["name"].lower() == name_of(path).lower()), None)


def prefixes_of(subnet: Json) -> list[Prefix]:
    properties = subnet["properties"]
    return [ip_network(prefix) for prefix in properties.get("addressPrefixes") or [properties["addressPrefix"]]]


class Allocator:
    """Hands out a subnet's private addresses. Those that `holder` has now count as free for it."""

    def __init__(self, store: Store, subnet_id: str, holder: str = "/none") -> None:
        subnet = entry_of(store, subnet_id)
        require(subnet, "InvalidResourceReference", f"Resource {subnet_id} was not found.")
        self.name = name_of(subnet_id)
        self.prefixes = prefixes_of(subnet or {})
        self.taken = {link.address for link in store.links_to(subnet_id) if not within(link.source, holder)}
        self._free = {4: self._addresses(4), 6: self._addresses(6)}

    def _addresses(self, version: int) -> Iterator[str]:
        for prefix in self.prefixes:
            if prefix.version == version:
                yield from (str(prefix[n]) for n in range(4, prefix.num_addresses - 1))

    def assign(self, properties: Json, before: Json | None = None) -> None:
        fill(properties, privateIPAllocationMethod="Dynamic", privateIPAddressVersion="IPv4")
        if properties["privateIPAllocationMethod"] == "Static":
            address = self._checked(properties["privateIPAddress"])
        elif before and "subnet" in before and before["subnet"]["id"].lower() == properties["subnet"]["id"].lower():
            address = before["privateIPAddress"]
        else:
            address = self.next_free(int(properties["privateIPAddressVersion"][-1]))
        properties["privateIPAddress"] = address

    def next_free(self, version: int = 4) -> str:
        address = next((candidate for candidate in self._free[version] if candidate not in self.taken), "")
        require(address, "SubnetIsFull", f"Subnet {self.name} does not have enough capacity.")
        return address

    def _checked(self, text: str) -> str:
        address = ip_address(text)
        prefix = next((prefix for prefix in self.prefixes if address in prefix), None)
        require(prefix, "PrivateIPAddressNotInSubnet", f"{text} does not belong to subnet {self.name}.")
        usable = prefix and 4 <= int(address) - int(prefix[0]) < prefix.num_addresses - 1
        require(usable, "PrivateIPAddressInReservedRange", f"{text} is in the reserved range of subnet {self.name}.")
        require(text not in self.taken, "PrivateIPAddressIsAllocated", f"{text} is already allocated.")
        return text


def availability(store: Store, vnet: Stored, address: str) -> Json:
    holders = (each for each in vnet.properties["subnets"] if any(ip_address(address) in p for p in prefixes_of(each)))
    subnet = next(holders, None)
    require(subnet, "PrivateIPAddressNotInAnySubnet", f"{address} does not belong to any subnet of {vnet.id}.")
    return {"available": address not in Allocator(store, f"{vnet.id}/subnets/{dig(subnet, 'name')}").taken}


def properties_by_name(stored: Stored | None, collection: str) -> dict[str, Json]:
    entries = stored.properties.get(collection) or () if stored else ()
    return {entry["name"].lower(): entry["properties"] for entry in entries}
