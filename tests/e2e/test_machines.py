"""Sizes, images, extensions, and day two on every kind of pool."""

import json

import pytest

from controller.sandbox.arm.faults import BrokenImage, FailOperation
from tests.support.examples import pool
from tests.support.waiting import until

SMALL = {"controlPlane": {"count": 1}}
ON_VMS = {"availabilityProfile": "AvailabilitySet"}
MONITOR = {"name": "monitor", "publisher": "Microsoft.Azure.Monitor", "type": "Agent", "version": "1.0"}
KINDS_OF_POOL = {
    "vms": ("quickstart", ON_VMS),
    "windows": ("windows", {"osType": "Windows"}),
    "windows-vms": ("windows", {"osType": "Windows", **ON_VMS, "zones": ["1", "2"]}),
    "hub-scale-set": ("stack-hub", {}),
    "hub-vms": ("stack-hub", {**ON_VMS, "dataDisks": [{"nameSuffix": "more", "diskSizeGB": 8}]}),
    "hub-blobs": ("stack-hub", {**ON_VMS, "storageProfile": "StorageAccount"}),
}


def workers(azure):
    return [each for each in (*azure.all("vm"), *azure.all("instance")) if "control-plane" not in each["name"]]


def profile(azure, name="workers"):
    return azure.get(azure.id("vmss", f"demo-{name}"))["properties"]["virtualMachineProfile"]


@pytest.mark.parametrize("kind", KINDS_OF_POOL)
@pytest.mark.sampled("vms")
async def test_every_kind_of_pool_scales_is_repaired_and_is_upgraded(cluster, azure, kind):
    base, fields = KINDS_OF_POOL[kind]
    await cluster.converge(base, kubernetes={"version": "1.33.4"}, nodePools=[pool(count=1, **fields)], **SMALL)
    workload = await cluster.workload()
    await cluster.converge(nodePools=[pool(count=3, **fields)])
    await workload.run_pods(await workload.nodes("workers"))
    await workload.protect(3)
    await cluster.apply(nodePools=[pool(count=2, **fields)])
    await cluster.condition("Ready", "False", "DrainBlocked")
    assert len(workers(azure)) == 3
    await workload.protect(0)
    await cluster.ready()

    azure.remove(workers(azure)[0]["id"])
    await cluster.repaired()
    before = {each["properties"]["vmId"] for each in workers(azure)}
    await cluster.converge(kubernetes={"version": "1.34.3"})
    nodes = await workload.nodes()
    assert [node["status"]["nodeInfo"]["kubeletVersion"] for node in nodes.values()] == ["v1.34.3"] * 3
    assert not before & {each["properties"]["vmId"] for each in workers(azure)}
    assert set(cluster.fake.etcd) == {"demo-control-plane-1"}
    assert "windows" not in kind or max(map(len, await workload.nodes("workers"))) <= 15
    assert all("managedBy" in disk for disk in azure.all("disk"))
    assert len(azure.all("nic")) == len(azure.all("vm"))
    assert len(azure.all("storage")) == (2 if kind == "hub-blobs" else 0)
    await cluster.assert_at_rest()
    await cluster.converge(nodePools=[])
    assert (len(await workload.nodes()), len(azure.all("nic")), workers(azure)) == (1, 1, [])
    await cluster.delete()
    assert not azure.all()


@pytest.mark.sampled
async def test_a_pool_of_vms_costs_no_more_reads_at_rest_and_cannot_become_a_scale_set(cluster, azure):
    await cluster.converge(nodePools=[pool(count=8, extensions=[MONITOR], **ON_VMS)], **SMALL)
    await cluster.assert_at_rest()
    assert len(azure.reads()) <= 16
    assert len(azure.get(azure.id("set", "demo-workers"))["properties"]["virtualMachines"]) == 8
    await cluster.apply(nodePools=[pool(count=8)])
    await cluster.stalled("InvalidSpec", "spec.nodePools[0].availabilityProfile: cannot change")
    assert not azure.writes()


@pytest.mark.parametrize("step", ["binaries", "postKubeadmCommands"])
@pytest.mark.sampled
async def test_a_roll_of_vms_to_a_broken_image_halts_and_reverting_recovers(cluster, azure, step):
    await cluster.converge(nodePools=[pool(**ON_VMS)], **SMALL)
    old = azure.names("vm")
    azure.fault(BrokenImage, sku="broken", step=step)
    image = {"marketplace": {"publisher": "Canonical", "offer": "ubuntu-24_04-lts", "sku": "broken"}}
    await cluster.apply(nodePools=[pool(image=image, **ON_VMS)])
    await cluster.stalled("BootstrapFailed", f"demo-workers-2: bootstrap failed at the step {step}")
    assert not await (await cluster.workload()).cordoned()
    await cluster.converge(nodePools=[pool(**ON_VMS)])
    assert azure.names("vm") == old


@pytest.mark.parametrize("region", ["swedencentral", "westus"])
@pytest.mark.sampled
async def test_zones_follow_the_size_and_an_availability_set_stands_in_for_them(cluster, azure, region):
    barred = {"vmSize": "Standard_NC6s_v3"}
    network = {"apiServerLB": {"type": "Internal"}}
    await cluster.converge(location=region, networkSpec=network, controlPlane=barred, nodePools=[pool(**barred)])
    zoned = region == "swedencentral"
    assert {zone for vm in azure.all("vm") for zone in vm.get("zones", ())} == ({"1", "3"} if zoned else set())
    assert {"availabilitySet" in vm["properties"] for vm in azure.all("vm")} == {not zoned}
    assert azure.all("vmss")[0].get("zones") == (["1", "3"] if zoned else None)
    frontend = azure.get(azure.id("lb", "demo-internal-lb"))["properties"]["frontendIPConfigurations"][0]
    address = azure.get(azure.id("ip", "pip-demo-controlplane-outbound"))
    assert {len(each.get("zones", ())) for each in (frontend, address)} == {3 if zoned else 0}


@pytest.mark.sampled
async def test_image_disks_and_networking_follow_the_size_and_a_pool_can_change_its_image(cluster, azure):
    def chosen(name):
        found = profile(azure, name)
        (nic,) = found["networkProfile"]["networkInterfaceConfigurations"]
        disk, image = (found["storageProfile"][key] for key in ("osDisk", "imageReference"))
        return (
            image.get("sku"),
            disk["managedDisk"]["storageAccountType"],
            nic["properties"]["enableAcceleratedNetworking"],
        )

    sizes = {"old": "Standard_D2_v3", "new": "Standard_D4s_v6", "arm": "Standard_D4ps_v5"}
    await cluster.converge(nodePools=[pool(name, 1, vmSize=size) for name, size in sizes.items()], **SMALL)
    assert [chosen(name) for name in sizes] == [
        ("server-gen1", "StandardSSD_LRS", False),
        ("server", "Premium_LRS", True),
        ("server-arm64", "Premium_LRS", True),
    ]
    await cluster.converge(
        nodePools=[pool("old", 1, image={"computeGallery": {"gallery": "shared-1", "name": "node"}})]
    )
    assert profile(azure, "old")["storageProfile"]["imageReference"] == {
        "communityGalleryImageId": "/CommunityGalleries/shared-1/Images/node/Versions/latest"
    }


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"acceleratedNetworking": True}, "acceleratedNetworking"),
        ({"osDisk": {"managedDisk": {"storageAccountType": "Premium_LRS"}}}, "osDisk.managedDisk.storageAccountType"),
        ({"osDisk": {"diffDiskSettings": {"option": "Local"}}}, "osDisk.diskSizeGB"),
        ({"dataDisks": [{"nameSuffix": f"d{n}", "diskSizeGB": 8} for n in range(5)]}, "dataDisks"),
    ],
)
async def test_what_a_size_cannot_do_is_refused_before_any_write(cluster, azure, fields, path):
    await cluster.apply(nodePools=[pool(vmSize="Standard_D2_v3", **fields)])
    await cluster.stalled("InvalidSpec", f"spec.nodePools[0].{path}: Standard_D2_v3")
    assert not azure.writes()


async def test_extensions_get_their_settings_keep_their_secrets_and_hold_ready_back(cluster, azure):
    extension = MONITOR | {"settings": {"a": 1, "b": {}}, "protectedSettingsRef": {"name": "monitor", "key": "json"}}
    await cluster.put_secret("monitor", json='{"key": "canary"}')
    azure.fault(FailOperation, "extensions/monitor$", code="VMExtensionProvisioningError")
    await cluster.apply(controlPlane={"count": 1, "extensions": [extension]}, nodePools=[pool(extensions=[extension])])
    await cluster.condition("ExtensionsReady", "False", "OperationFailed")
    azure.lift()
    status = await cluster.repaired()

    on_vm = azure.cloud.find(f"{azure.all('vm')[0]['id']}/extensions/monitor")
    on_pool = azure.cloud.find(azure.id("vmss", "demo-workers"))
    assert (on_vm.state, on_vm.properties["settings"]) == ("Succeeded", extension["settings"])
    assert on_vm.hidden["protected"] == on_pool.hidden["protected"]["monitor"] == {"key": "canary"}
    assert "canary" not in json.dumps([status, await cluster.events(), azure.all()])

    azure.remove(on_vm.id)
    await cluster.converge(nodePools=[pool(extensions=[MONITOR | {"settings": {"c": 2}}])])
    assert profile(azure)["extensionProfile"]["extensions"][1]["properties"]["settings"] == {"c": 2}
    assert azure.get(on_vm.id)


async def test_windows_gets_its_password_and_add_ons_and_rdp_is_closed_unless_asked_for(cluster, azure):
    def rdp_rules():
        rules = azure.entries(azure.id("nsg", "demo-node-nsg"), "securityRules").values()
        return [(r["access"], r["sourceAddressPrefix"]) for r in sorted(rules, key=lambda rule: rule["priority"])]

    await cluster.put_secret("weak", password="canarycanary")
    await cluster.apply("windows", windows={"passwordRef": {"name": "weak"}, "allowedCIDRs": None})
    assert "canary" not in await cluster.stalled("SecretUnusable", "spec.windows.passwordRef: Azure needs a password")
    await cluster.put_secret("weak", password="Canary-canary\n")
    await cluster.repaired()
    assert azure.cloud.find(azure.id("vmss", "demo-win")).hidden["adminPassword"] == "Canary-canary"
    assert rdp_rules() == [("Deny", "*")]
    proxy = await (await cluster.workload()).pod_of("daemonset", "kube-proxy-windows")
    assert proxy["securityContext"]["windowsOptions"]["hostProcess"]

    instances = azure.names("instance")
    await cluster.converge(windows={"allowedCIDRs": ["10.9.0.0/24"], "passwordRef": None})
    assert rdp_rules() == [("Allow", "10.9.0.0/24"), ("Deny", "*")]
    assert azure.names("instance") == instances
    assert await cluster.secret("windows")


@pytest.mark.sampled
async def test_on_azure_stack_hub_only_the_disks_on_record_are_swept(cluster, azure):
    await cluster.converge("stack-hub", nodePools=[pool(count=1, **ON_VMS)], jumpbox={})
    theirs = azure.put(
        azure.id("disk", "demo-workers-0_OSDisk-backup"), {"location": "local"}, diskSizeGB=8, creationData={}
    )
    first = azure.get(azure.id("vm", "demo-jumpbox"))["properties"]["vmId"]
    await cluster.converge(jumpbox={"vmSize": "Standard_D2_v2"})
    await until(lambda: azure.get(azure.id("vm", "demo-jumpbox"))["properties"]["vmId"] != first)
    assert {each["sku"]["name"] for each in (*azure.all("lb"), *azure.all("ip"))} == {"Basic"}
    await cluster.delete()
    assert [disk["id"] for disk in azure.all("disk")] == [theirs["id"]]
    assert not [call for call in azure.calls if call.status in (400, 401, 501)]


@pytest.mark.sampled
async def test_a_pool_can_take_its_way_out_from_a_load_balancer_of_the_users(cluster, azure):
    azure.put(azure.group())
    balancer, pools = azure.id("lb", "theirs"), [{"name": "out"}]
    frontend, backend = (
        {"id": f"{balancer}/{part}/out"} for part in ("frontendIPConfigurations", "backendAddressPools")
    )
    rule = {"protocol": "All", "frontendIPConfigurations": [frontend], "backendAddressPool": backend}
    azure.put(
        balancer,
        {"sku": {"name": "Standard"}},
        frontendIPConfigurations=[{"name": "out", "properties": {"publicIPAddress": azure.put_ip("theirs")}}],
        backendAddressPools=pools,
        outboundRules=[{"name": "out", "properties": rule}],
    )
    await cluster.converge(nodePools=[pool(backendPoolIDs=[backend["id"]])], **SMALL)
    assert azure.names("ip") == {"theirs", "pip-demo-apiserver"}
    assert len(azure.entries(balancer, "backendAddressPools")["out"]["backendIPConfigurations"]) == 2


@pytest.mark.sampled
async def test_a_scale_set_keeps_its_type_of_os_disk_through_a_change_of_size(cluster):
    pools = [pool("plain", 1, vmSize="Standard_D2_v3"), pool("premium", 1)]
    await cluster.converge(controlPlane={"count": 1}, nodePools=pools)
    await cluster.converge(nodePools=[pool("plain", 1), pools[1]])
    await cluster.apply(nodePools=[pool("plain", 1), pool("premium", 1, vmSize="Standard_D2_v3")])
    await cluster.stalled("InvalidSpec", "spec.nodePools[1].vmSize: Standard_D2_v3 takes no premium disks")


@pytest.mark.sampled
async def test_a_pool_of_vms_cannot_change_its_operating_system(cluster):
    await cluster.converge(
        kubernetes={"networkPlugin": "none"}, controlPlane={"count": 1}, nodePools=[pool("win", 1, **ON_VMS)]
    )
    await cluster.apply(nodePools=[pool("win", 1, osType="Windows", **ON_VMS)])
    await cluster.stalled("InvalidSpec", "spec.nodePools[0].osType: cannot change")
