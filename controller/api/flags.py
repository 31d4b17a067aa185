"""Component flags that a user may not set: those that Kubernetes has dropped, and those the cluster depends on."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

_NOTHING = "leave it out"
_CLOUD = "the cloud controller manager does this; see cloudProviderConfigOverrides"
_LOGS = dict.fromkeys(("logtostderr", "alsologtostderr", "log-dir", "log-file"), (26, "logs go to standard error"))

DROPPED: dict[str, dict[str, tuple[int, str]]] = {
    "kubeletConfig": {
        **_LOGS,
        "allow-privileged": (15, "use Pod Security admission"),
        "azure-container-registry-config": (30, "use --image-credential-provider-config"),
        "cloud-config": (34, _CLOUD),
        "cni-bin-dir": (24, "use kubernetes.networkPlugin"),
        "cni-conf-dir": (24, "use kubernetes.networkPlugin"),
        "container-runtime": (27, "the runtime is containerd"),
        "image-pull-progress-deadline": (24, "containerd has image_pull_progress_timeout"),
        "keep-terminated-pod-volumes": (31, _NOTHING),
        "network-plugin": (24, "use kubernetes.networkPlugin"),
        "non-masquerade-cidr": (24, "the ip-masq-agent add-on does this"),
        "pod-infra-container-image": (35, "use kubernetes.imageRepository"),
        "register-schedulable": (34, "use the pool's taints"),
    },
    "apiServerConfig": {
        **_LOGS,
        "address": (24, "use --bind-address"),
        "cloud-config": (33, _CLOUD),
        "cloud-provider": (33, _CLOUD),
        "enable-swagger-ui": (24, _NOTHING),
        "etcd-quorum-read": (13, _NOTHING),
        "experimental-encryption-provider-config": (24, "use kubernetes.encryptionAtRest"),
        "insecure-port": (24, "there is no insecure port"),
        "kubelet-https": (22, _NOTHING),
        "repair-malformed-updates": (14, _NOTHING),
        "service-account-api-audiences": (25, "use --api-audiences"),
    },
    "controllerManagerConfig": {
        **_LOGS,
        "address": (24, "use --bind-address"),
        "pod-eviction-timeout": (27, "use the API server's --default-not-ready-toleration-seconds"),
        "port": (24, "use --secure-port"),
    },
    "schedulerConfig": {
        **_LOGS,
        "address": (24, "use --bind-address"),
        "policy-config-file": (23, "use --config"),
        "port": (24, "use --secure-port"),
    },
    "cloudControllerManagerConfig": _LOGS,
}
"""For each flag, the first minor version without it, and what to do instead."""

NEEDED = "the cluster does not work without its present value"
_SIGN_IN = dict.fromkeys(("kubeconfig", "*-kubeconfig", "leader-elect", "secure-port"), NEEDED)
_RESERVED: dict[str, dict[str, str]] = {
    "kubeletConfig": {
        "cluster-dns": "use kubernetes.dnsServiceIP",
        "node-labels": "use the pool's labels",
        "register-with-taints": "use the pool's taints",
        **dict.fromkeys(
            ("kubeconfig", "bootstrap-kubeconfig", "config", "cloud-provider", "hostname-override", "register-node"),
            NEEDED,
        ),
        **dict.fromkeys(
            ("cgroup-driver", "client-ca-file", "cluster-domain", "container-runtime-endpoint", "healthz-port"), NEEDED
        ),
        "pod-manifest-path": NEEDED,
    },
    "apiServerConfig": {
        "service-cluster-ip-range": "use kubernetes.serviceCIDRs",
        "encryption-provider-config": "use kubernetes.encryptionAtRest",
        "audit-policy-file": "use kubernetes.audit.policy",
        "anonymous-auth": "the load balancer's probe and joining nodes sign in anonymously",
        **dict.fromkeys(
            ("advertise-address", "allow-privileged", "client-ca-file", "enable-bootstrap-token-auth", "secure-port"),
            NEEDED,
        ),
        **dict.fromkeys(
            ("etcd-*file", "etcd-prefix", "etcd-servers", "kubelet-client-*", "proxy-client-*", "storage-backend"),
            NEEDED,
        ),
        **dict.fromkeys(
            ("requestheader-client-ca-file", "service-account-*key-file", "tls-cert-file", "tls-private-key-file"),
            NEEDED,
        ),
    },
    "controllerManagerConfig": {
        "cluster-cidr": "use kubernetes.podCIDRs",
        "service-cluster-ip-range": "use kubernetes.serviceCIDRs",
        **_SIGN_IN,
        **dict.fromkeys(
            ("allocate-node-cidrs", "cloud-provider", "cluster-name", "cluster-signing-*-file", "root-ca-file"), NEEDED
        ),
        **dict.fromkeys(
            ("node-cidr-mask-size*", "service-account-private-key-file", "use-service-account-credentials"), NEEDED
        ),
    },
    "schedulerConfig": _SIGN_IN,
    "cloudControllerManagerConfig": {
        "cluster-cidr": "use kubernetes.podCIDRs",
        "configure-cloud-routes": "use kubernetes.networkPlugin",
        **_SIGN_IN,
        **dict.fromkeys(("allocate-node-cidrs", "cloud-config", "cloud-provider", "cluster-name"), NEEDED),
    },
}
_MUST_LIST = {
    ("apiServerConfig", "authorization-mode"): {"Node", "RBAC"},
    ("controllerManagerConfig", "controllers"): {"*", "bootstrapsigner", "tokencleaner"},
}


def bare(flags: Mapping[str, str]) -> dict[str, str]:
    """Without their dashes. The components take '_' in a name for '-'."""
    return {name.lstrip("-").replace("_", "-"): value for name, value in flags.items()}


def with_kept(flags: Mapping[str, str], name: str, defaults: str) -> dict[str, str]:
    """A list flag replaces its default whole. This keeps each default entry that the user has not named."""
    if name not in flags:
        return dict(flags)
    stated = [entry for entry in flags[name].split(",") if entry.strip()]
    named = set(map(_subject, stated))
    kept = (entry for entry in defaults.split(",") if entry and _subject(entry) not in named)
    return {**flags, name: ",".join([*stated, *kept])}


def _subject(entry: str) -> str:
    return re.split("[<=]", entry.strip().lstrip("-"))[0]


def refusal(component: str, name: str, value: str, minor: int) -> str | None:
    since, instead = DROPPED[component].get(name, (minor + 1, ""))
    if since <= minor:
        return f"Kubernetes 1.{minor} no longer has this flag; {instead}"
    if why := next((why for pattern, why in _RESERVED[component].items() if fnmatchcase(name, pattern)), None):
        return f"cannot be set; {why}"
    if missing := _MUST_LIST.get((component, name), set()) - set(value.split(",")):
        return f"must also list {', '.join(sorted(missing))}"
    return None
