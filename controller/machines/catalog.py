"""What a region offers: its zones, and what each VM size can do there."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from controller.api.clouds import Hub
from controller.engine.model import Body


@dataclass(frozen=True, slots=True)
class Size:
    zones: tuple[str, ...]
    premium_disks: bool
    second_generation: bool
    arm: bool
    accelerated_networking: bool
    data_disks: int = 64
    ephemeral_gb: float = 4095
    """The largest OS disk that fits on the host."""
    cores: int = 0
    family: str = ""

    @classmethod
    def guessed(cls, name: str, zones: tuple[str, ...]) -> Size:
        """From Azure's naming rules, for where there is no catalog to ask."""
        parts = re.match(r"[a-z]+_([a-z]+)([0-9]+)(?:-[0-9]+)?([a-z]*)(?:.*_v([0-9]+))?", name.lower())
        series, cores, features, version = parts.groups("1") if parts else ("", "0", "", "1")
        premium, modern = "s" in features or series in ("ds", "gs"), int(version) >= 4
        accelerated = series not in ("a", "b") and (modern or (int(version) > 1 and int(cores) > 2))
        return cls(zones, premium, premium or int(version) >= 5, "p" in features, accelerated)


@dataclass(frozen=True)
class Catalog:
    zones: tuple[str, ...]
    fault_domains: int
    sizes: Mapping[str, Size]
    offers_any_size: bool = False
    hub: Hub | None = None

    def size(self, name: str) -> Size | None:
        return self.sizes.get(name.lower()) or (Size.guessed(name, self.zones) if self.offers_any_size else None)

    @classmethod
    def from_skus(cls, skus: Iterable[Body]) -> Catalog:
        """From Compute's resource SKUs for one region."""
        sizes, region_zones, fault_domains = {}, set(), 2
        for sku in skus:
            can = {item["name"]: item["value"] for item in sku.get("capabilities") or ()}
            if sku["resourceType"] == "availabilitySets" and sku["name"] == "Aligned":
                fault_domains = int(can["MaximumPlatformFaultDomainCount"])
            if sku["resourceType"] != "virtualMachines":
                continue
            zones = {zone for place in sku.get("locationInfo") or () for zone in place.get("zones") or ()}
            region_zones |= zones
            restrictions = sku.get("restrictions") or ()
            if not any(restriction["type"] == "Location" for restriction in restrictions):
                barred = {zone for item in restrictions for zone in item["restrictionInfo"].get("zones") or ()}
                sizes[sku["name"].lower()] = _size(can, tuple(sorted(zones - barred)), sku.get("family", ""))
        return cls(tuple(sorted(region_zones)), fault_domains, sizes)

    @classmethod
    def of_stack_hub(cls, sizes: Iterable[Body], hub: Hub) -> Catalog:
        """From its list of sizes, which tells little."""
        found = {
            each["name"].lower(): replace(
                Size.guessed(each["name"], ()), data_disks=each["maxDataDiskCount"], cores=each["numberOfCores"]
            )
            for each in sizes
        }
        return cls((), 2, found, hub=hub)


def _size(can: Mapping[str, str], zones: tuple[str, ...], family: str) -> Size:
    units = {"CachedDiskBytes": 2**30, "MaxResourceVolumeMB": 1024, "NvmeDiskSizeInMiB": 1024}
    local = max(int(can.get(name, 0)) / unit for name, unit in units.items())
    return Size(
        zones,
        premium_disks=can.get("PremiumIO") == "True",
        second_generation="V2" in can.get("HyperVGenerations", ""),
        arm=can.get("CpuArchitectureType") == "Arm64",
        accelerated_networking=can.get("AcceleratedNetworkingEnabled") == "True",
        data_disks=int(can.get("MaxDataDiskCount", 64)),
        ephemeral_gb=local if can.get("EphemeralOSDiskSupported") == "True" else 0,
        cores=int(can.get("vCPUs", 0)),
        family=family,
    )


def assumed(on_stack_hub: bool) -> Catalog:
    return ASSUMED_HUB if on_stack_hub else ASSUMED


ASSUMED = Catalog(("1", "2", "3"), 2, {}, offers_any_size=True)
"""For rendering offline: a region with three zones, and every size in each."""
ASSUMED_HUB = Catalog((), 2, {}, offers_any_size=True, hub=Hub("<the Azure Stack Hub's endpoint>", "", ""))
