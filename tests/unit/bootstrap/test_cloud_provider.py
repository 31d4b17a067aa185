"""Where the cloud controller manager would call, and with what, by its pod and the files that it mounts."""

import json

import pytest

from controller.api.clouds import CLOUDS, Hub
from controller.api.validation import parse_cluster
from controller.bootstrap import addons, cloud_provider
from controller.bootstrap.config import BootstrapConfig
from controller.bootstrap.credentials import Credentials
from controller.sandbox.arm import stack_hub
from tests.support.examples import example

HUB = Hub("https://management.hub.invalid", "https://login.hub.invalid", stack_hub.AUDIENCE)


def config_of(name="quickstart", **changes):
    cluster = parse_cluster(example(name, **changes))
    hub = HUB if cluster.spec.on_stack_hub else None
    return BootstrapConfig(cluster, cluster.spec.control_plane, cluster.kubernetes.release, Credentials(""), hub)


def pod_of(objects):
    return next(each for each in objects if each["kind"] == "DaemonSet")["spec"]["template"]["spec"]


def mounts(objects):
    """The volume at each path."""
    pod = pod_of(objects)
    volumes = {each["name"]: each for each in pod["volumes"]}
    return {each["mountPath"]: each | volumes[each["name"]] for each in pod["containers"][0]["volumeMounts"]}


def resolved(config):
    """In the order of cloud-provider-azure v1.34.9: by the cloud's name, by metadata of that name, by the file."""
    settings, objects = cloud_provider.configuration(config), addons.built_in(config)["cloud-controller-manager"]
    name = settings["cloud"]
    cloud = CLOUDS.get(name, CLOUDS["AzurePublicCloud"])
    found = (f"https://{cloud.arm}", f"https://{cloud.authority}", f"https://{cloud.arm}")
    if endpoint := settings.get("resourceManagerEndpoint"):
        for each in stack_hub.metadata("2019-05-01", endpoint, HUB.authority):
            if each["name"].lower() == name.lower():
                found = (endpoint, each["authentication"]["loginEndpoint"], each["authentication"]["audiences"][0])
    variables = {each["name"]: each["value"] for each in pod_of(objects)["containers"][0]["env"]}
    if name == "AzureStackCloud" and (path := variables.get("AZURE_ENVIRONMENT_FILEPATH")):
        folder, _, key = path.rpartition("/")
        source = ("ConfigMap", mounts(objects)[folder]["configMap"]["name"])
        file = json.loads(next(o for o in objects if (o["kind"], o["metadata"]["name"]) == source)["data"][key])
        found = (file["resourceManagerEndpoint"], file["activeDirectoryEndpoint"], file["tokenAudience"])
    return tuple(url.rstrip("/") for url in found)


def test_on_a_hub_it_calls_the_hub():
    assert resolved(config_of("stack-hub")) == HUB


@pytest.mark.parametrize("name", ["quickstart", "china", "us-government"])
def test_elsewhere_it_calls_the_clusters_cloud(name):
    config = config_of(name)
    assert resolved(config)[0] == f"https://{CLOUDS[config.cluster.spec.azure_environment].arm}"


def test_it_needs_no_file_that_the_first_releases_machines_lack():
    found = mounts(addons.built_in(config_of("stack-hub"))["cloud-controller-manager"]).values()
    assert [each["mountPath"] for each in found if each.get("hostPath", {}).get("type") == "File"] == [
        cloud_provider.PATH
    ]


def test_it_trusts_what_its_host_trusts():
    mount = mounts(addons.built_in(config_of())["cloud-controller-manager"])["/etc/ssl"]
    assert (mount["hostPath"]["path"], mount["readOnly"]) == ("/etc/ssl", True)


@pytest.mark.parametrize("metadata", [True, False])
def test_the_node_manager_always_sets_up_nodes(metadata):
    """The controller manager's own node controller starts with no workers, and has no flag for more."""
    found = addons.built_in(config_of(kubernetes={"useInstanceMetadata": metadata}))
    assert "cloud-node-manager" in found
    assert (
        "--controllers=*,-node-ipam,-cloud-node" in pod_of(found["cloud-controller-manager"])["containers"][0]["args"]
    )


@pytest.mark.parametrize(
    ("mirror", "image"),
    [
        (None, "mcr.microsoft.com/containernetworking/azure-cni:v1.6.21"),
        ("mirror.example/k8s", "mirror.example/k8s/cni-dropgz:v0.0.4"),
    ],
)
def test_azure_cni_is_current_unless_a_mirror_may_lack_that(mirror, image):
    found = addons.built_in(config_of("azure-cni", kubernetes={"imageRepository": mirror}))
    assert pod_of(found["azure-cni"])["initContainers"][0]["image"] == image
