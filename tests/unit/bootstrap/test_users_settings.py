"""What a user's flags and files do to the node's own."""

import re
import tomllib

import pytest

from controller.api.problems import InvalidInputError
from controller.api.validation import parse_cluster
from controller.bootstrap.addons import built_in
from controller.bootstrap.config import BootstrapConfig
from controller.bootstrap.credentials import Credentials
from controller.bootstrap.node_data import node_file
from controller.machines.catalog import assumed
from controller.planning.admission import node_files, objections
from tests.support.examples import example, pool
from tests.support.node_data import custom_data, files_of, kubeadm_documents

CRI = "io.containerd.grpc.v1.cri"
THE_USERS = (
    "/etc/containerd/certs.d/a/hosts.toml",
    "/var/lib/kubelet/credential-provider-config.yaml",
    "/etc/kubernetes/manifests/cloud-controller-manager.yaml",
    "/etc/kubernetes/my-admin.conf",
)


def first_machine(**changes):
    return files_of(custom_data(controlPlane={"count": 1}, nodePools=None, **changes)["demo-control-plane-0"])


@pytest.mark.parametrize(
    ("stated", "name", "value"),
    [
        (
            {"enable-admission-plugins": "AlwaysPullImages"},
            "enable-admission-plugins",
            "AlwaysPullImages,NodeRestriction",
        ),
        ({"--enable_admission_plugins": ""}, "enable-admission-plugins", "NodeRestriction"),
        ({"enable-admission-plugins": "NodeRestriction,A"}, "enable-admission-plugins", "NodeRestriction,A"),
        (
            {"enable-admission-plugins": "A", "disable-admission-plugins": "NodeRestriction"},
            "enable-admission-plugins",
            "A",
        ),
        ({"requestheader-allowed-names": "mine"}, "requestheader-allowed-names", "mine,front-proxy-client"),
    ],
)
def test_a_list_flag_keeps_what_kubeadm_protects_with(stated, name, value):
    documents = kubeadm_documents(first_machine(kubernetes={"apiServerConfig": stated}))
    assert {"name": name, "value": value} in documents["ClusterConfiguration"]["apiServer"]["extraArgs"]


def test_one_eviction_threshold_leaves_the_others_in_force():
    settings = first_machine(
        kubernetes={"kubeletConfig": {"eviction-hard": "memory.available<1Gi,imagefs.available<0%"}}
    )
    (thresholds,) = re.findall("--eviction-hard=([^']*)", settings["/etc/azurecluster/settings"])
    assert dict(each.split("<") for each in thresholds.split(",")) == {
        "memory.available": "1Gi",
        "imagefs.available": "0%",
        "nodefs.available": "10%",
        "nodefs.inodesFree": "5%",
        "imagefs.inodesFree": "5%",
    }


def test_the_cloud_providers_controllers_that_would_clash_stay_off():
    cluster = parse_cluster(example(kubernetes={"cloudControllerManagerConfig": {"controllers": "*,-route"}}))
    addons = built_in(BootstrapConfig(cluster, cluster.groups[0], cluster.kubernetes.release, Credentials("")))
    assert "--controllers=*,-route,-node-ipam,-cloud-node" in str(addons["cloud-controller-manager"])


@pytest.mark.parametrize("system", ["Linux", "Windows"])
def test_containerd_keeps_its_own_settings_beside_the_users(system):
    stated = f'[plugins."{CRI}"]\nmax_concurrent_downloads = 9\n[plugins."{CRI}".cni]\nmax_conf_num = 2'
    pools = [pool("a", osType=system), pool("b", osType=system, containerdConfig=stated)]
    machines = custom_data(nodePools=pools, kubernetes={"networkPlugin": "azure"})
    plain, merged = (tomllib.loads(files_of(machines[f"demo-{n}"])["/etc/azurecluster/containerd.toml"]) for n in "ab")
    plain["plugins"][CRI] |= {"max_concurrent_downloads": 9, "cni": plain["plugins"][CRI]["cni"] | {"max_conf_num": 2}}
    assert merged == plain


@pytest.mark.parametrize("stated", ["a =", "version = 3", "[plugins.cri]", "[plugins.'io.containerd.cri.v1.images']"])
def test_a_containerd_configuration_that_would_not_hold_is_refused(stated):
    with pytest.raises(InvalidInputError, match=r"spec\.controlPlane\.containerdConfig: "):
        parse_cluster(example(controlPlane={"containerdConfig": stated}))


def test_every_path_that_the_node_writes_is_refused_with_a_cure():
    script = node_file("bootstrap.sh").replace("\\\n", "")
    written = re.findall(r"(?m)(?:[^>]> ?|install -D --mode=\d+ \S+ )(/(?:etc|usr|opt|var)/[\w./-]+)", script)
    paths = {*written, *first_machine()} - {"/etc/hosts"}
    assert {"/etc/containerd/config.toml", "/etc/sysctl.d/90-kubernetes.conf"} < paths
    for path in paths:
        try:
            cluster = parse_cluster(example(controlPlane={"files": [{"path": path, "content": "a"}]}))
            found = objections(cluster, assumed(False))
        except InvalidInputError as error:
            found = error.faults
        assert [each.path for each in found] == ["spec.controlPlane.files[0].path"], path
    assert node_files.cure_for("/Program Files/containerd/config.toml", True) == "use containerdConfig"
    assert not any(node_files.cure_for(path, False) for path in THE_USERS)
