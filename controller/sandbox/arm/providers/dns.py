"""Private DNS zones, their links to virtual networks, and their A records."""

import re
from uuid import uuid4

from controller.sandbox.arm.provider import Provider, Timing
from controller.sandbox.arm.store import Stored
from controller.sandbox.arm.wire import (
    Json,
    RefusalError,
    fill,
    group_of,
    name_of,
    parent_of,
    require,
    subscription_of,
    with_group,
)

_LINK_LINGER_SECONDS = 30
_DROPPED_TAG = re.compile(r"^[0-9]|[ ()]|[^ -~]")


class _DnsProvider(Provider):
    retry_after = 10
    tag_limit = 15
    lazy_preconditions = True

    def accept(self, new: Stored, old: Stored | None) -> None:
        if tags := new.body.get("tags"):
            new.body["tags"] = {name: tags[name] for name in tags if not _DROPPED_TAG.search(name)}

    def etag(self, stored: Stored) -> str:
        return stored.nonce

    def show(self, stored: Stored, view: Json) -> None:
        view["id"] = with_group(stored.id, name_of(group_of(stored.id)).lower())

    def first_reply(self, stored: Stored, view: Json) -> Json:
        return {} if self.lazy_preconditions else view

    def finished(self, stored: Stored, succeeded: bool) -> None:
        stored.touch()


class PrivateZones(_DnsProvider):
    type = "Microsoft.Network/privateDnsZones"
    name_rule = r"[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63}){1,33}"
    create = update = Timing(32, "AL", 202)
    delete = Timing(40, "AL")

    def accept(self, new: Stored, old: Stored | None) -> None:
        super().accept(new, old)
        require(new.body["location"] == "global", "LocationNotAvailableForResourceType", "The location must be global.")
        new.body["properties"] = {"internalId": old.properties["internalId"] if old else uuid4().hex}

    def show(self, stored: Stored, view: Json) -> None:
        super().show(stored, view)
        view["properties"] |= {
            "maxNumberOfRecordSets": 25000,
            "maxNumberOfVirtualNetworkLinks": 1000,
            "maxNumberOfVirtualNetworkLinksWithRegistration": 100,
            "numberOfRecordSets": 1 + len(self.store.under(stored.id, AddressRecords.type)),
            "numberOfVirtualNetworkLinks": len(self.store.under(stored.id, NetworkLinks.type)),
            "numberOfVirtualNetworkLinksWithRegistration": 0,
        }

    def check_unused(self, path: str) -> None:
        lingering = self.cloud.now() < self.cloud.find(path).hidden.get("linked_until", 0)
        linked = lingering or self.store.under(path, NetworkLinks.type)
        require(not linked, "CannotDeleteResource", "Cannot delete a resource while nested resources exist.", 409)


class NetworkLinks(_DnsProvider):
    type = "Microsoft.Network/privateDnsZones/virtualNetworkLinks"
    create = update = Timing(53, "AL", 202)
    delete = Timing(40, "AL")

    def accept(self, new: Stored, old: Stored | None) -> None:
        super().accept(new, old)
        vnet = _linked(new)
        require("registrationEnabled" in new.properties, "BadRequest", "registrationEnabled is required.")
        require(not old or _linked(old) == vnet, "BadRequest", "A link's virtual network cannot be changed.")
        for other in self.store.under(subscription_of(new.id), self.type):
            twin = other is not old and (_linked(other), other.id.split("/")[8].lower()) == (
                vnet,
                new.id.split("/")[8].lower(),
            )
            require(not twin, "Conflict", "The virtual network is already linked to a zone of this name.", 409)
        require(self.store.get(vnet), "BadRequest", f"Virtual network {vnet} was not found.")
        fill(new.properties, resolutionPolicy="Default")["virtualNetworkLinkState"] = "Completed"

    def etag(self, stored: Stored) -> str:
        return f'"{stored.nonce}"'

    def show(self, stored: Stored, view: Json) -> None:
        super().show(stored, view)
        view["name"] = stored.name.lower()
        view["id"] = f"{view['id'].rpartition('/')[0]}/{view['name']}"

    def removed(self, stored: Stored) -> None:
        if zone := self.store.get(parent_of(stored.id)):
            zone.hidden["linked_until"] = self.cloud.now() + _LINK_LINGER_SECONDS


def _linked(link: Stored) -> str:
    return str(link.properties["virtualNetwork"]["id"]).lower()


class AddressRecords(_DnsProvider):
    type = "Microsoft.Network/privateDnsZones/A"
    name_rule = r"@|[A-Za-z0-9_*.-]+"
    has_state = has_location = in_inventory = lazy_preconditions = False

    def accept(self, new: Stored, old: Stored | None) -> None:
        require("tags" not in new.body, "BadRequest", "A record set has metadata, not tags.")
        require("ttl" in new.properties, "BadRequest", "A record set needs a ttl.")
        for name in new.properties.get("metadata") or ():
            require(
                re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name), "BadRequest", f"The metadata key {name} is not valid."
            )
        new.properties.update(fqdn=f"{new.name}.{name_of(parent_of(new.id))}.".lower(), isAutoRegistered=False)

    def stale(self, sent: str, current: str | None) -> RefusalError:
        refusal = super().stale(sent, current)
        refusal.wrapped = False
        return refusal
