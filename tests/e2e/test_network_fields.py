"""Each field of networkSpec and bastionSpec, as Azure sees it."""

import pytest

from tests.support.examples import example, rule
from tests.support.hub import make_hub

ROLES = "Microsoft.Authorization/roleAssignments"
LINKS, RECORDS = "Microsoft.Network/privateDnsZones/virtualNetworkLinks", "Microsoft.Network/privateDnsZones/A"
SMALL = {"controlPlane": {"count": 1}}


@pytest.fixture
async def hub(azure):
    return make_hub(azure)


async def test_every_field_of_capz_s_network_and_bastion_has_an_effect_in_azure(cluster, azure, hub):
    def named(kind, name):
        return azure.get(azure.id(kind, name))

    azure.put(azure.id("nat", "their-gateway", "hub"), {"sku": {"name": "Standard"}})
    group = azure.put(azure.id("asg", "databases", "hub"))["id"]
    tagged = {
        "name": "api-ip",
        "dnsName": f"a{azure.subscription[:8]}.example.com",
        "ipTags": [{"type": "RoutingPreference", "tag": "Internet"}],
    }
    link = {
        "name": "to-blobs",
        "privateLinkServiceID": azure.id("storage", "files", "hub"),
        "groupIDs": ["blob"],
        "requestMessage": "Please",
    }
    endpoint = {
        "name": "blobs",
        "location": "swedencentral",
        "customNetworkInterfaceName": "blobs-nic",
        "manualApproval": True,
        "applicationSecurityGroups": [group],
        "privateIPAddresses": ["10.20.1.9"],
        "privateLinkServiceConnections": [link],
    }
    ports = {"sourcePorts": "1000-2000", "destinationPorts": "53", "destination": "10.20.1.0/24"}
    stated = rule(
        "dns",
        123,
        description="Names",
        protocol="Udp",
        direction="Outbound",
        action="Deny",
        sources=["10.0.0.1", "10.0.0.2"],
        **ports,
    )
    nodes = {
        "name": "nodes",
        "role": "node",
        "cidrBlocks": ["10.20.1.0/24"],
        "securityGroup": {"name": "my-nsg", "tags": {"a": "b"}, "securityRules": [stated]},
        "routeTable": {"name": "my-routes"},
        "natGateway": {"name": "my-gateway", "zones": ["2"], "ip": {"name": "gateway-ip"}},
        "serviceEndpoints": [{"service": "Microsoft.KeyVault", "locations": ["northeurope"]}],
        "privateEndpoints": [endpoint],
    }
    ids = {
        "securityGroup": {"id": azure.id("nsg", "shared-nsg", "hub")},
        "routeTable": {"id": azure.id("routes", "shared-routes", "hub")},
        "natGateway": {"id": azure.id("nat", "their-gateway", "hub")},
    }
    forward = {"allowForwardedTraffic": True, "allowGatewayTransit": True, "allowVirtualNetworkAccess": False}
    peering = {"remoteVnetName": "hub-vnet", "resourceGroup": "hub", "forwardPeeringProperties": forward}
    network = {
        "vnet": {
            "name": "my-vnet",
            "cidrBlocks": ["10.20.0.0/16"],
            "tags": {"c": "d"},
            "peerings": [peering | {"reversePeeringProperties": {"useRemoteGateways": True}}],
        },
        "subnets": [nodes, {"name": "more", "role": "node", **ids}],
        "additionalAPIServerLBPorts": [{"name": "tunnel", "port": 8132}],
        "apiServerLB": {
            "name": "my-lb",
            "sku": "Standard",
            "idleTimeoutInMinutes": 9,
            "availabilityZones": ["3"],
            "backendPool": {"name": "my-pool"},
            "frontendIPs": [{"name": "front", "publicIP": tagged}],
        },
        "nodeOutboundLB": {"id": azure.id("lb", "by-id"), "frontendIPsCount": 2},
    }
    subnet = {
        "name": "AzureBastionSubnet",
        "role": "bastion",
        "cidrBlocks": ["10.20.9.0/26"],
        "securityGroup": {"name": "b-nsg"},
    }
    bastion = {
        "name": "my-bastion",
        "sku": "Standard",
        "enableTunneling": True,
        "publicIP": {"name": "b-ip"},
        "subnet": subnet,
    }
    await cluster.converge("network-only", networkSpec=network, bastionSpec={"azureBastion": bastion})
    await cluster.assert_at_rest()

    vnet, lb = azure.id("vnet", "my-vnet"), azure.id("lb", "my-lb")
    subnets = azure.entries(vnet, "subnets")
    assert (azure.get(vnet)["tags"]["c"], azure.get(vnet)["properties"]["addressSpace"]["addressPrefixes"]) == (
        "d",
        ["10.20.0.0/16"],
    )
    assert forward.items() <= azure.entries(vnet, "virtualNetworkPeerings")["my-vnet-To-hub-vnet"].items()
    assert azure.entries(azure.id("vnet", "hub-vnet", "hub"), "virtualNetworkPeerings")["hub-vnet-To-my-vnet"][
        "useRemoteGateways"
    ]
    links = ("networkSecurityGroup", "routeTable", "natGateway")
    assert [subnets["more"][name] for name in links] == list(ids.values())
    assert [subnets["nodes"][name]["id"].rpartition("/")[2] for name in links] == ["my-nsg", "my-routes", "my-gateway"]
    assert (subnets["nodes"]["addressPrefix"], subnets["nodes"]["serviceEndpoints"][0]["locations"]) == (
        "10.20.1.0/24",
        ["northeurope"],
    )
    assert {
        "description": "Names",
        "protocol": "Udp",
        "direction": "Outbound",
        "priority": 123,
        "access": "Deny",
        "sourceAddressPrefixes": ["10.0.0.1", "10.0.0.2"],
        "sourcePortRange": "1000-2000",
        "destinationAddressPrefix": "10.20.1.0/24",
        "destinationPortRange": "53",
    }.items() <= azure.entries(azure.id("nsg", "my-nsg"), "securityRules")["dns"].items()
    assert (
        named("nsg", "my-nsg")["tags"]["a"],
        named("nat", "my-gateway")["zones"],
        named("ip", "gateway-ip")["zones"],
    ) == ("b", ["2"], ["2"])
    made = named("endpoint", "blobs")["properties"]
    (connection,) = made["manualPrivateLinkServiceConnections"]
    asked = [connection["properties"][key] for key in ("privateLinkServiceId", "groupIds", "requestMessage")]
    assert [connection["name"], *asked] == list(link.values())
    assert (made["customNetworkInterfaceName"], made["applicationSecurityGroups"]) == ("blobs-nic", [{"id": group}])
    assert made["ipConfigurations"][0]["properties"]["privateIPAddress"] == "10.20.1.9"
    tunnel, address = azure.entries(lb, "loadBalancingRules")["tunnel"], named("ip", "api-ip")
    assert (tunnel["backendPort"], tunnel["idleTimeoutInMinutes"], tunnel["backendAddressPool"]["id"]) == (
        8132,
        9,
        f"{lb}/backendAddressPools/my-pool",
    )
    assert azure.entries(lb, "frontendIPConfigurations")["front"]["publicIPAddress"]["id"] == address["id"]
    assert (address["zones"], address["properties"]["ipTags"][0]["tag"]) == (["3"], "Internet")
    assert address["properties"]["dnsSettings"]["domainNameLabel"] == f"a{azure.subscription[:8]}"
    assert len(azure.entries(azure.id("lb", "by-id"), "frontendIPConfigurations")) == 2
    host = named("bastion", "my-bastion")
    assert (host["sku"]["name"], host["properties"]["enableTunneling"]) == ("Standard", True)
    assert named("ip", "b-ip")["properties"]["ipConfiguration"]["id"].startswith(host["id"])
    assert subnets["AzureBastionSubnet"]["addressPrefix"] == "10.20.9.0/26"
    assert subnets["AzureBastionSubnet"]["networkSecurityGroup"]["id"].endswith("/b-nsg")


async def test_the_fields_of_a_private_cluster_have_an_effect_too(cluster, azure, hub):
    outbound = {
        "controlPlaneOutboundLB": {"name": "way-out", "frontendIPsCount": 2},
        "vnet": {"id": azure.id("vnet", "hub-vnet", "hub")},
    }
    network = example("private")["spec"]["networkSpec"] | outbound
    network["apiServerLB"]["frontendIPs"][0]["privateIP"] = "172.31.1.200"
    subnets = [{"name": "apps", "role": "cluster", "id": f"{outbound['vnet']['id']}/subnets/apps"}]
    await cluster.converge("network-only", networkSpec=network | {"subnets": subnets})
    (record,) = azure.all(RECORDS)
    assert "/hub/" in record["id"]
    assert (record["properties"]["fqdn"], record["properties"]["aRecords"]) == (
        "demo-apiserver.clusters.example.com.",
        [{"ipv4Address": "172.31.1.200"}],
    )
    assert len(azure.entries(azure.id("lb", "way-out"), "frontendIPConfigurations")) == 2
    assert not azure.all("nat")
