import pytest

from controller.api.problems import InvalidInputError
from tests.support.examples import patched
from tests.support.imports import imported

GUID = "11111111-1111-1111-1111-111111111111"
CORE, INFRASTRUCTURE = "cluster.x-k8s.io/v1beta1", "infrastructure.cluster.x-k8s.io/v1beta1"
OBJECTS = {
    "Cluster": (
        CORE,
        {
            "infrastructureRef": {"kind": "AzureCluster", "name": "a"},
            "controlPlaneRef": {"kind": "KubeadmControlPlane", "name": "a"},
        },
    ),
    "AzureCluster": (INFRASTRUCTURE, {"location": "eastus", "subscriptionID": GUID, "identityRef": {"name": "a"}}),
    "AzureClusterIdentity": (INFRASTRUCTURE, {"type": "WorkloadIdentity", "clientID": GUID, "tenantID": GUID}),
    "KubeadmControlPlane": (
        f"controlplane.{CORE}",
        {"version": "v1.34.3", "machineTemplate": {"infrastructureRef": {"kind": "AzureMachineTemplate", "name": "a"}}},
    ),
    "AzureMachineTemplate": (INFRASTRUCTURE, {"template": {"spec": {"vmSize": "Standard_D2s_v5"}}}),
}


def converted(*more, **changes):
    """The cluster's spec and the notices, with these changes to each kind's object."""
    objects = (
        patched({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec}, changes.get(kind, {}))
        for kind, (version, spec) in OBJECTS.items()
    )
    manifests, notices = imported({"items": [*objects, *more]})
    return manifests[-1]["spec"], notices


def with_kubeadm(**config):
    return {"KubeadmControlPlane": {"spec": {"kubeadmConfigSpec": config}}}


def with_image(**image):
    return {"AzureMachineTemplate": {"spec": {"template": {"spec": {"image": image}}}}}


def test_it_says_what_the_shipped_operator_would_refuse_and_that_the_api_gets_another_name():
    _, notices = converted()
    assert "move it to azurecluster-system" in notices
    assert "the API gets another DNS name" in notices


@pytest.mark.parametrize("kind", OBJECTS)
def test_an_api_version_whose_fields_mean_something_else_is_refused(kind):
    with pytest.raises(InvalidInputError, match=f"{kind}/a.apiVersion: v1alpha3 cannot be imported"):
        converted(**{kind: {"apiVersion": OBJECTS[kind][0].replace("v1beta1", "v1alpha3")}})


def test_another_projects_kind_of_the_same_name_is_not_taken_for_cluster_apis():
    pool = {"apiVersion": "hive.openshift.io/v1", "kind": "MachinePool", "metadata": {"name": "b"}}
    spec, notices = converted(pool | {"spec": {"clusterName": "a"}})
    assert ("nodePools" in spec, "MachinePool/b: not carried over" in notices) == (False, True)


@pytest.mark.parametrize(
    ("changes", "words", "is_kept"),
    [
        (with_image(computeGallery={"gallery": "flatcar-1", "name": "a"}), "Flatcar has no cloud-init", False),
        (with_image(computeGallery={"gallery": "mine", "name": "a"}), "joins only if it has cloud-init", True),
        (with_kubeadm(format="ignition"), "set up by cloud-init", False),
        (with_kubeadm(clusterConfiguration={"imageRepository": "registry.k8s.io"}), "lacks the add-ons' images", False),
        (with_kubeadm(clusterConfiguration={"imageRepository": "mirror.example"}), "must also hold", True),
        (with_kubeadm(files=[{"path": "/etc/containerd/config.toml", "content": "a"}]), "use containerdConfig", False),
    ],
)
def test_a_setting_under_which_the_node_scripts_may_not_work_is_named(changes, words, is_kept):
    spec, notices = converted(**changes)
    assert (words in notices, spec != converted()[0]) == (True, is_kept)
