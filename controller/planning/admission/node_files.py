"""Files of the user's that the node scripts or kubeadm would write as well."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from controller.api.checks.machines import machine_groups
from controller.api.cluster import Cluster
from controller.api.problems import Objection
from controller.machines.catalog import Catalog

_ELSEWHERE = "choose another path"
_BESIDE = "add a file of another name in the same folder"
_EVERYWHERE = {
    "/etc/kubernetes/azure.json": "use cloudProviderConfigOverrides",
    "/etc/kubernetes/*kubelet.conf /var/lib/kubelet/*config.yaml /var/lib/kubelet/*-flags.env": "use kubeletConfig",
    "/var/lib/azurecluster/* /var/log/azurecluster.log": _ELSEWHERE,
}
_LINUX = _EVERYWHERE | {
    "/etc/containerd/config.toml": "use containerdConfig",
    "/etc/systemd/system/kubelet.service /etc/systemd/system/kubelet.service.d/10-kubeadm.conf": "use kubeletConfig",
    "/etc/modules-load.d/kubernetes.conf /etc/sysctl.d/90-kubernetes.conf": _BESIDE,
    "/etc/*/[19][09]-azurecluster.c* /usr/local/share/ca-certificates/azure-stack-hub.crt": _BESIDE,
    "/etc/kubernetes/manifests/kube-apiserver.yaml /etc/kubernetes/*admin.conf": "use kubernetes.apiServerConfig",
    "/etc/kubernetes/*controller-manager.*": "use kubernetes.controllerManagerConfig",
    "/etc/kubernetes/scheduler.conf /etc/kubernetes/manifests/kube-scheduler.yaml": "use kubernetes.schedulerConfig",
    "/etc/kubernetes/manifests/etcd.yaml /var/lib/etcddisk/*": "use controlPlane.etcd",
    "/etc/kubernetes/manifests/azure-kms.yaml": "use kubernetes.kms",
    "/usr/local/bin/kubelet /usr/local/bin/kubectl /usr/local/bin/kubeadm": "use kubernetes.binariesURL",
    "/run/azurecluster/*": _ELSEWHERE,
}
_WINDOWS = _EVERYWHERE | {
    "/program?files/containerd/config.toml": "use containerdConfig",
    "/k/kube*.exe": "use windows.binariesURL",
    "/azuredata/*": _ELSEWHERE,
}


def cure_for(path: str, is_windows: bool) -> str | None:
    """None for a path that is the user's to write."""
    taken, path = (_WINDOWS, path.lower()) if is_windows else (_LINUX, path)
    return next((cure for paths, cure in taken.items() if any(fnmatchcase(path, p) for p in paths.split())), None)


def written_twice(cluster: Cluster, catalog: Catalog) -> Iterator[Objection]:
    for group, machine in machine_groups(cluster):
        for index, file in enumerate(machine.files):
            if cure := cure_for(file.path, machine.is_windows):
                yield Objection(f"{group}.files[{index}].path", f"the node's own setup writes {file.path}; {cure}")
