"""What a region offers: its zones, and what each VM size can do there."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from controller.api.clouds import Hub
from controller.engine.model import Body
from controller.machines.sizes import Size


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
                sizes[sku["name"].lower()] = Size.of(sku["name"], sku.get("family") or "", zones - barred, can)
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


def assumed(on_stack_hub: bool) -> Catalog:
    return ASSUMED_HUB if on_stack_hub else ASSUMED


ASSUMED = Catalog(("1", "2", "3"), 2, {}, offers_any_size=True)
"""For rendering offline: a region with three zones, and every size in each."""
ASSUMED_HUB = Catalog((), 2, {}, offers_any_size=True, hub=Hub("<the Azure Stack Hub's endpoint>", "", ""))
