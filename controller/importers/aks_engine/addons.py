"""A definition's add-ons, and those that aks-engine installed unasked."""

import re

from controller.importers.aks_engine.definition import Definition, has_gpu
from controller.importers.aks_engine.reasons import ADDONS, OTHER_ADDON
from controller.importers.notices import OFF_HERE_TOO
from controller.importers.result import Json
from controller.importers.source import Source

_BUILT_IN = ("coredns", "kube-proxy", "ip-masq-agent")
_UNASKED = {
    "metrics-server": "metrics-server, for kubectl top and autoscalers",
    "azuredisk-csi-driver": "a disk driver with the StorageClasses default, managed-premium and managed-standard",
    "azurefile-csi-driver": "a file driver with the StorageClass azurefile",
}


def convert(definition: Definition, spec: Json) -> None:
    kubernetes, addons = spec["kubernetes"], definition.config.each("addons")
    states = {_name(addon): addon.flag("enabled") for addon in addons}
    kubernetes["addons"] = []
    for addon in addons:
        name, is_off = _name(addon), addon.flag("enabled") is False
        if name in _BUILT_IN:
            stand_in = _stand_in(name, states, kubernetes["networkPlugin"]) if is_off else None
            if stand_in:
                addon.notice("enabled", f"{name} stays on: {stand_in} did its job, and is not carried over")
            if changes := _resources(addon, name) | ({"enabled": False} if is_off and not stand_in else {}):
                kubernetes["addons"].append({"name": name, **changes})
            for key in filter(addon.peek, ("config", "data", "mode")):
                addon.leave_out(key, f"{name} is built in, with its own settings; see kubernetes.addons")
        elif is_off and name == "audit-policy":
            kubernetes["audit"] = {"enabled": False}
        elif is_off:
            addon.leave_out("", OFF_HERE_TOO)
        elif name == "cluster-autoscaler":
            _autoscaling(addon, spec["nodePools"])
        elif name == "appgw-ingress":
            spec["applicationGateway"] = {"subnetCIDR": addon.child("config").text("appgw-subnet")}
            cure = "install its ingress controller, and for WAF_v2 give applicationGateway.firewallPolicyID"
            _needs_installing(addon, f"the gateway is made; {cure}")
        elif why := next((why for pattern, why in ADDONS.items() if re.fullmatch(pattern, name)), None):
            addon.leave_out("", why)
        else:
            _needs_installing(addon, f"{name}; {OTHER_ADDON}")
    gpu = {"nvidia-device-plugin": "NVIDIA's driver and device plugin"} if any(map(has_gpu, definition.pools)) else {}
    if unasked := [what for name, what in (_UNASKED | gpu).items() if name not in states]:
        message = f"aks-engine installed these unasked, so install those that you use: {'; '.join(unasked)}"
        definition.config.needs_action("addons", message)


def _name(addon: Source) -> str:
    return (addon.text("name") or "").strip().lower()


def _stand_in(name: str, states: dict[str, bool | None], plugin: str | None) -> str | None:
    """What did the job of an add-on that was off."""
    if name == "coredns":
        return "kube-dns" if states.get("kube-dns") else None
    if name == "kube-proxy":
        return "the old network plugin" if plugin == "none" or states.get("cilium") or states.get("antrea") else None
    return None if plugin == "none" else "the old kubelet or network plugin"


def _resources(addon: Source, name: str) -> Json:
    found: Json = {}
    for container in addon.each("containers"):
        if container.text("name") != name:
            container.leave_out("", f"{name} is built in, and has one container")
            continue
        for end in ("Requests", "Limits"):
            amounts = {part: amount for part in ("cpu", "memory") if (amount := container.text(part + end))}
            found |= {end.lower(): amounts} if amounts else {}
        if container.peek("image"):
            container.leave_out("image", f"{name}'s image goes with the Kubernetes version")
    return {"resources": found} if found else {}


def _needs_installing(addon: Source, message: str) -> None:
    addon.needs_action("", f"not carried over: {message}")
    addon.done()


def _autoscaling(addon: Source, pools: list[Json]) -> None:
    limits = {each.text("name"): each.texts("config") for each in addon.each("pools")}
    for pool in (each for each in pools if not each["availabilityProfile"] and (not limits or each["name"] in limits)):
        given = (limits.get(pool["name"], {}).get(key, "") for key in ("min-nodes", "max-nodes"))
        least, most = (int(value) if re.fullmatch("[0-9]{1,9}", value) else pool["count"] for value in given)
        pool["autoscaling"] = {"minCount": least, "maxCount": most}
        pool["count"] = min(max(pool["count"], least), most)
    _needs_installing(addon, "the pools have autoscaling; install the cluster autoscaler, with its other settings")
