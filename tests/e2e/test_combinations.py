"""Options drawn at random, from a seed: each mix is refused by `validate`, or converges, rests and leaves nothing."""

import random
import re

import pytest

from controller.api.problems import InvalidInputError
from controller.api.validation import parse_cluster
from tests.support.examples import example, patched, pool
from tests.support.hub import make_hub, state

HUB = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.Network"
SEEDS = range(80)


def part_of(name, *fields):
    return {field: example(name)["spec"][field] for field in fields}


NETWORK_OPTIONS = [
    {"networkSpec": {"apiServerLB": {"type": "Internal"}}},
    {"networkSpec": {"privateDNSZone": "None"}},
    {"networkSpec": {"privateDNSZoneName": "clusters.example.com", "privateDNSZoneResourceGroup": "hub"}},
    {"networkSpec": {"nodeOutboundLB": {"frontendIPsCount": 2}}},
    {"networkSpec": {"vnet": {"name": "shared-vnet", "resourceGroup": "hub"}}},
    {"networkSpec": {"vnet": {"cidrBlocks": ["192.168.0.0/21"]}}},
    {"networkSpec": {"vnet": {"peerings": [{"remoteVnetName": "hub-vnet", "resourceGroup": "hub"}]}}},
    {"networkSpec": {"additionalAPIServerLBPorts": [{"name": "more", "port": 9345}]}},
    {
        "networkSpec": {
            "subnets": [
                {"name": "one", "role": "cluster", "securityGroup": {"id": f"{HUB}/networkSecurityGroups/shared-nsg"}}
            ]
        }
    },
    {
        "networkSpec": {"outbound": "Blocked"},
        "kubernetes": {"binariesURL": "https://mirror.example"},
        **part_of("no-outbound", "controlPlane", "nodePools"),
    },
    {"controlPlaneEndpoint": {"port": 443}},
    {"extendedLocation": {"name": "losangeles", "type": "EdgeZone"}},
    {"kubernetes": {"networkPlugin": "azure"}},
    {"kubernetes": {"networkPlugin": "none"}},
    {"controlPlane": {"allowedCIDRs": ["203.0.113.0/24"]}},
    {"ssh": {"allowedCIDRs": ["203.0.113.0/24"]}},
    {"jumpbox": {}},
    {"bastionSpec": {"azureBastion": {}}},
    {"applicationGateway": {}},
    part_of("firewall", "networkSpec"),
    part_of("dual-stack", "kubernetes"),
    part_of("azure-cni", "networkSpec"),
]
EXTENSION = example("images")["spec"]["controlPlane"]["extensions"]
CLUSTER_OPTIONS = [
    {"controlPlane": {"identity": {"type": "SystemAssigned"}}},
    {"controlPlane": {"vmSize": "Standard_D2_v3", "extensions": EXTENSION}},
    {"controlPlane": {"etcd": {"cosmos": True}}},
    {"controlPlane": {"etcd": example("external-etcd")["spec"]["controlPlane"]["etcd"]}},
    {"kubernetes": {"kms": {}}},
    {"networkSpec": {"apiServerLB": {"sku": "Basic"}}},
    part_of("china", "location", "azureEnvironment"),
    part_of("us-government", "location", "azureEnvironment"),
    *[part_of("stack-hub", "location", "azureEnvironment", "controlPlane")] * 2,
    part_of("stack-hub", "location", "azureEnvironment", "controlPlane", "networkSpec"),
]
POOL_OPTIONS = [
    {"ports": [80]},
    {"spot": {}},
    {"zones": []},
    {"autoscaling": {"minCount": 1, "maxCount": 3}},
    *[{"availabilityProfile": "AvailabilitySet"}, {"osType": "Windows"}] * 2,
    {"availabilityProfile": "AvailabilitySet", "storageProfile": "StorageAccount"},
    {"vmSize": "Standard_D4ds_v5", "osDisk": {"diffDiskSettings": {"option": "Local"}}},
    {"dataDisks": [{"nameSuffix": "more", "diskSizeGB": 8}], "extensions": EXTENSION},
    *({"image": each["image"]} for each in example("images")["spec"]["nodePools"]),
    {"vaultCertificates": example("images")["spec"]["nodePools"][0]["vaultCertificates"]},
    *({"identity": each["identity"]} for each in example("node-identities")["spec"]["nodePools"]),
    {"identity": {"type": "SystemAssigned"}},
]


def mixes(seed):
    """Without end."""
    draw = random.Random(seed)
    while True:
        workers = pool(count=1)
        for option in draw.sample(POOL_OPTIONS, draw.randint(1, 4)):
            workers = patched(workers, option)
        changes = {"controlPlane": {"count": 1}, "nodePools": [workers]}
        options = draw.sample(NETWORK_OPTIONS, draw.randint(1, 6)) + draw.sample(CLUSTER_OPTIONS, draw.randint(0, 2))
        for option in options:
            changes = patched(changes, option)
        # What the tests have in Azure already is in the public cloud.
        if "azureEnvironment" not in changes or not re.search("hub['/]", str(changes)):
            yield changes


def is_valid(changes):
    try:
        parse_cluster(example(**changes))
    except InvalidInputError as error:
        assert all(fault.path.startswith("spec.") for fault in error.faults)  # noqa: PT017
        return False
    return True


def test_the_seeds_draw_every_sort_of_machine_and_cloud():
    drawn = str([next(filter(is_valid, mixes(seed))) for seed in SEEDS])
    words = "AvailabilitySet Windows StorageAccount Basic kms cosmos external China USGov Stack SystemAssigned"
    words += " ServicePrincipal puller thirdPartyImage vaultCertificates extensions diffDiskSettings EdgeZone"
    assert [word for word in words.split() if word not in drawn] == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.sampled
async def test_a_mix_of_options_is_refused_or_converges(cluster, azure, seed):
    changes = next(filter(is_valid, mixes(seed)))
    before = make_hub(azure)
    await cluster.put_secret("node-principal", password="any")
    await cluster.put_secret("etcd-client", **dict.fromkeys(("ca.crt", "tls.crt", "tls.key"), "any"))
    await cluster.apply(**changes)
    status = await cluster.wait(lambda status: status.get("reason") in (None, "InvalidSpec"))
    # Offline, nothing is known of a borrowed VNet. What it lacks must then be found before any write.
    if status.get("reason"):
        assert "shared-vnet" in str(changes)
        assert not azure.writes()
    else:
        await cluster.assert_at_rest()
    await cluster.delete()
    assert state(azure) == before
