"""The built-in add-ons. Each file here holds one, and this fills in what depends on the cluster."""

import hashlib
import json
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from controller.api.clouds import Hub
from controller.api.flags import bare, with_kept
from controller.api.kubernetes import Addon
from controller.api.versions import SUPPORTED
from controller.bootstrap import cloud_provider
from controller.bootstrap.config import BootstrapConfig
from controller.bootstrap.kubeadm import literal
from controller.bootstrap.node_data import pause_image

Object = dict[str, Any]
Objects = dict[tuple[str, str, str, str], Object]
"""One add-on's objects, by group, kind, namespace and name. The first of a kind is the one that is filled in."""

_CLOUD_PROVIDER = "mcr.microsoft.com/oss/v2/kubernetes"
_CONTROLLERS_OFF = "-node-ipam,-cloud-node"


def built_in(config: BootstrapConfig) -> dict[str, list[Object]]:
    """`config` is the control plane's, at its oldest version: no add-on may be newer than an API server."""
    kubernetes = config.cluster.kubernetes
    stated = {addon.name: addon for addon in kubernetes.addons}
    unneeded = {
        "ip-masq-agent": kubernetes.network_plugin == "none",
        "azure-cni": kubernetes.network_plugin != "azure",
    }
    found = {}
    for name, complete in _ADDONS.items():
        addon = stated.get(name) or Addon(name=name, enabled=not unneeded.get(name))
        if addon.enabled and not addon.config_map_name:
            objects = _keyed(json.loads(_template(name)))
            default_image = complete(config, objects)
            container = _container(objects)
            container["image"] = addon.image or config.image(default_image)
            if addon.resources:
                container["resources"] = addon.resources.model_dump(exclude_defaults=True)
            found[name] = [*objects.values(), *_for_windows(config, name, objects)]
    return found


def _for_windows(config: BootstrapConfig, name: str, objects: Objects) -> Iterator[Object]:
    """The same DaemonSet as host processes. A plugin of the user's brings the kube-proxy that suits it."""
    cluster = config.cluster
    is_proxy = name == "kube-proxy" and cluster.kubernetes.network_plugin == "azure"
    if not ((is_proxy or name == "cloud-node-manager") and any(pool.is_windows for pool in cluster.spec.node_pools)):
        return
    twin = _keyed([deepcopy(_first(objects, "DaemonSet"))])
    daemon_set, pod, container = _first(twin, "DaemonSet"), _pod(twin), _container(twin)
    daemon_set["metadata"]["name"] = f"{name}-windows"
    daemon_set["spec"]["selector"]["matchLabels"] = pod["metadata"]["labels"] = {"k8s-app": f"{name}-windows"}
    pod["spec"] |= {
        "nodeSelector": {"kubernetes.io/os": "windows"},
        "securityContext": {"windowsOptions": {"hostProcess": True, "runAsUserName": r"NT AUTHORITY\SYSTEM"}},
    }
    container["command"][0] = f"%CONTAINER_SANDBOX_MOUNT_POINT%/{name}.exe"
    if is_proxy:
        del pod["spec"]["volumes"], container["volumeMounts"], container["securityContext"]
        container["image"] = config.image(
            "mcr.microsoft.com/oss/kubernetes/windows-host-process-containers-base-image:v1.0.0"
        )
        container["command"] = ["C:/k/kube-proxy.exe", "--hostname-override=$(NODE_NAME)", "--proxy-mode=kernelspace"]
        container["env"].append({"name": "KUBE_NETWORK", "value": "azure"})
    yield daemon_set


@cache
def _template(name: str) -> str:
    documents = yaml.load_all((files(__name__) / f"{name}.yaml").read_text(), yaml.CSafeLoader)
    return json.dumps(list(documents))


def _keyed(documents: list[Object]) -> Objects:
    objects = {}
    for each in documents:
        group, metadata = each["apiVersion"].rpartition("/")[0], each["metadata"]
        objects[group, each["kind"], metadata.get("namespace", ""), metadata["name"]] = each
    return objects


def _first(objects: Objects, *kinds: str) -> Object:
    return next(each for each in objects.values() if each["kind"] in kinds)


def _pod(objects: Objects) -> Object:
    template: Object = _first(objects, "DaemonSet", "Deployment")["spec"]["template"]
    return template


def _container(objects: Objects) -> Object:
    pod = _pod(objects)["spec"]
    container: Object = (pod.get("initContainers") or pod["containers"])[0]
    return container


def _reach_api_directly(config: BootstrapConfig, objects: Objects) -> None:
    """These run before any Service works."""
    host, _, port = config.endpoint.rpartition(":")
    variables = {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}
    _container(objects).setdefault("env", []).extend({"name": k, "value": v} for k, v in variables.items())


def _kube_proxy(config: BootstrapConfig, objects: Objects) -> str:
    kubernetes = config.cluster.kubernetes
    _reach_api_directly(config, objects)
    _container(objects)["command"] += [
        f"--proxy-mode={kubernetes.kube_proxy_mode}",
        *([f"--cluster-cidr={','.join(kubernetes.pod_ranges)}"] if kubernetes.pod_ranges else []),
    ]
    return f"registry.k8s.io/kube-proxy:v{config.version}"


def _coredns(config: BootstrapConfig, objects: Objects) -> str:
    _first(objects, "Service")["spec"]["clusterIP"] = config.cluster.kubernetes.dns_address
    return f"registry.k8s.io/coredns/coredns:{SUPPORTED[config.version.minor].coredns}"


def _cloud_controller_manager(config: BootstrapConfig, objects: Objects) -> str:
    kubernetes = config.cluster.kubernetes
    routed = str(kubernetes.network_plugin == "kubenet").lower()
    flags = {
        "cloud-provider": "azure",
        "cloud-config": cloud_provider.PATH,
        "cluster-name": config.cluster.name,
        **({"cluster-cidr": ",".join(kubernetes.pod_ranges)} if kubernetes.pod_ranges else {}),
        # kube-controller-manager hands out pod CIDRs. The route controller only wants to hear that something does.
        # Its node controller would start with no workers, so cloud-node-manager always does that job.
        "controllers": f"*,{_CONTROLLERS_OFF}",
        "allocate-node-cidrs": routed,
        "configure-cloud-routes": routed,
        "route-reconciliation-period": "10s",
        "leader-elect": "true",
        "secure-port": "10268",
        **with_kept(bare(kubernetes.cloud_controller_manager_config), "controllers", _CONTROLLERS_OFF),
    }
    _reach_api_directly(config, objects)
    _container(objects)["args"] = [f"--{name}={literal(value)}" for name, value in flags.items()]
    if config.hub:
        _mount_environment(config.hub, objects)
    return f"{_CLOUD_PROVIDER}/azure-cloud-controller-manager:{SUPPORTED[config.version.minor].cloud_provider}"


def _mount_environment(hub: Hub, objects: Objects) -> None:
    """From a ConfigMap, so that it reaches machines that are there already."""
    name, folder, file = "azure-environment", "/etc/azure-environment", "azurestackcloud.json"
    content, pod, container = json.dumps(cloud_provider.environment(hub)), _pod(objects), _container(objects)
    metadata = {"name": name, "namespace": "kube-system"}
    objects |= _keyed([{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {file: content}}])
    _restart_when_changed(objects, content)
    pod["spec"]["volumes"].append({"name": name, "configMap": {"name": name}})
    container["volumeMounts"].append({"name": name, "mountPath": folder, "readOnly": True})
    container["env"].append({"name": "AZURE_ENVIRONMENT_FILEPATH", "value": f"{folder}/{file}"})


def _restart_when_changed(objects: Objects, content: str) -> None:
    _pod(objects)["metadata"]["annotations"] = {"azurecluster.dev/config": hashlib.sha256(content.encode()).hexdigest()}


def _cloud_node_manager(config: BootstrapConfig, objects: Objects) -> str:
    _reach_api_directly(config, objects)
    if config.cluster.kubernetes.network_plugin == "kubenet":
        _container(objects)["command"].append("--wait-routes=true")
    return f"{_CLOUD_PROVIDER}/azure-cloud-node-manager:{SUPPORTED[config.version.minor].cloud_provider}"


def _ip_masq_agent(config: BootstrapConfig, objects: Objects) -> str:
    kubernetes = config.cluster.kubernetes
    network = config.cluster.network
    elsewhere = (cidr for subnet in network.subnets if subnet.id.parent != network.vnet for cidr in subnet.ranges)
    inside = [*kubernetes.pod_ranges, *kubernetes.service_cidrs, *map(str, (*network.ranges, *elsewhere))]
    if kubernetes.dual_stack:
        _container(objects)["args"] = ["--enable-ipv6=true"]
    # Azure's metadata service answers only a machine's own address.
    rules = json.dumps({"nonMasqueradeCIDRs": inside, "masqLinkLocal": True})
    _first(objects, "ConfigMap")["data"] = {"ip-masq-agent": rules}
    _restart_when_changed(objects, rules)
    return "registry.k8s.io/networking/ip-masq-agent:v2.9.3"


def _azure_cni(config: BootstrapConfig, objects: Objects) -> str:
    _pod(objects)["spec"]["containers"][0]["image"] = pause_image(config)
    # A new release's default reaches only new nodes, as nothing would drain the others for it.
    if not any(addon.name == "azure-cni" and addon.image for addon in config.cluster.kubernetes.addons):
        _first(objects, "DaemonSet")["spec"]["updateStrategy"] = {"type": "OnDelete"}
    # A mirror holds only what its owner has copied, and a node without this image is never ready.
    image = "cni-dropgz:v0.0.4" if config.cluster.kubernetes.image_repository else "azure-cni:v1.6.21"
    return f"mcr.microsoft.com/containernetworking/{image}"


_ADDONS: dict[str, Callable[[BootstrapConfig, Objects], str]] = {
    "kube-proxy": _kube_proxy,
    "cloud-node-manager": _cloud_node_manager,
    "cloud-controller-manager": _cloud_controller_manager,
    "ip-masq-agent": _ip_masq_agent,
    "azure-cni": _azure_cni,
    "coredns": _coredns,
}
"""Each completes its objects, and returns its default image."""
