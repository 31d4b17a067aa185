"""Private link services, and the private endpoints that connect to them."""

from collections.abc import Iterator
from typing import ClassVar

from controller.sandbox.arm.providers.network import Allocator, NetworkProvider, properties_by_name
from controller.sandbox.arm.store import Link, Stored
from controller.sandbox.arm.wire import Json, dig, fill, group_of, require


def _interface_of(stored: Stored) -> str:
    name = (
        stored.properties.get("customNetworkInterfaceName") or f"{stored.name}.nic.{stored.properties['resourceGuid']}"
    )
    return f"{group_of(stored.id)}/providers/Microsoft.Network/networkInterfaces/{name}"


class _WithInterface(NetworkProvider):
    computed: ClassVar = {"": ("networkInterfaces",)}
    named_on_interface_as: ClassVar[str]

    def written(self, stored: Stored, old: Stored | None) -> None:
        """Its NIC is a resource like any other, and takes its tags."""
        subnets = ({"id": link.target} for link in stored.links if "/subnets/" in link.target.lower())
        address = {"name": f"{self.named_on_interface_as}IpConfig", "properties": {"subnet": next(subnets, None)}}
        properties = {self.named_on_interface_as: {"id": stored.id}, "ipConfigurations": [address]}
        body = {"location": stored.body["location"], "tags": stored.body.get("tags") or {}, "properties": properties}
        self.removed(stored)
        self.store.add(Stored(_interface_of(stored), body), [])

    def removed(self, stored: Stored) -> None:
        if nic := self.store.get(_interface_of(stored)):
            self.store.remove(nic)

    def show(self, stored: Stored, view: Json) -> None:
        super().show(stored, view)
        view["properties"]["networkInterfaces"] = [{"id": _interface_of(stored)}]

    def show_entry(self, stored: Stored, collection: str, entry: Json) -> None:
        super().show_entry(stored, collection, entry)
        entry["properties"]["provisioningState"] = "Succeeded"


class PrivateLinkServices(_WithInterface):
    type = "Microsoft.Network/privateLinkServices"
    entries: ClassVar = {"ipConfigurations": False}
    named_on_interface_as = "privateLinkService"

    def complete(self, new: Stored, old: Stored | None) -> None:
        alias = f"{new.name}.{new.properties['resourceGuid']}.{new.body['location']}.azure.privatelinkservice"
        fill(new.properties, fqdns=[], alias=alias, enableProxyProtocol=False, privateEndpointConnections=[])
        for configuration in properties_by_name(new, "ipConfigurations").values():
            fill(configuration, privateIPAllocationMethod="Dynamic")

    def check_unused(self, path: str) -> None:
        for endpoint in self.store.of_type(PrivateEndpoints.type):
            connections = (c for name in PrivateEndpoints.entries for c in properties_by_name(endpoint, name).values())
            connected = any(str(each.get("privateLinkServiceId")).lower() == path.lower() for each in connections)
            code = "PrivateLinkServiceWithPrivateEndpointConnectionsCannotBeDeleted"
            require(not connected, code, f"{path} has a connection from {endpoint.id}.")


class PrivateEndpoints(_WithInterface):
    type = "Microsoft.Network/privateEndpoints"
    entries: ClassVar = {"privateLinkServiceConnections": False, "manualPrivateLinkServiceConnections": False}
    named_on_interface_as = "privateEndpoint"

    def complete(self, new: Stored, old: Stored | None) -> None:
        properties = fill(
            new.properties, **{name: [] for name in (*self.entries, "ipConfigurations", "customDnsConfigs")}
        )
        fill(properties, customNetworkInterfaceName="", isIPv6EnabledPrivateEndpoint=False)
        automatic, manual = (properties_by_name(new, name) for name in self.entries)
        require(bool(automatic) != bool(manual), "MissingParameterOnPrivateEndpoint", "Give connections of one kind.")
        for connection in (automatic or manual).values():
            state = {"status": "Approved", "description": "Auto Approved"} if automatic else {"status": "Pending"}
            connection["privateLinkServiceConnectionState"] = state | {"actionsRequired": "None"}
        if subnet := dig(properties, "subnet", "id"):
            allocator = Allocator(self.store, subnet, new.id)
            stated = [each["properties"]["privateIPAddress"] for each in properties["ipConfigurations"]]
            for each in properties["ipConfigurations"]:
                fits = each["properties"].get("groupId") != "vault" or each["properties"]["memberName"] == "default"
                require(fits, "PrivateEndpointIpConfigurationMissingMemberNamesRequiredByFps", "Give default.")
            for address in stated:
                allocator.assign({"privateIPAllocationMethod": "Static", "privateIPAddress": address})
            new.hidden["addresses"] = stated or new.hidden.get("addresses") or [allocator.next_free()]

    def links(self, stored: Stored) -> Iterator[Link]:
        yield from super().links(stored)
        for address in stored.hidden.get("addresses", ()):
            yield Link(stored.id, stored.properties["subnet"]["id"], address)
