"""What Azure settles when a VM or scale set is made, and holds it to: disk controller, generation and security type."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from controller.sandbox.arm import images
from controller.sandbox.arm.faults import TrustedLaunchByDefault
from controller.sandbox.arm.sizes import SIZES, Size
from controller.sandbox.arm.store import Stored
from controller.sandbox.arm.wire import Json, Reply, dig, fill, require

if TYPE_CHECKING:
    from controller.sandbox.arm.cloud import Cloud

_STANDARD_SINCE = "2025-11-01"
_STANDARD = {"securityType": "Standard"}


def settle(cloud: Cloud, new: Stored, old: Stored | None, size: Size) -> None:
    profile, before = _profile(new.body), _profile(old.body) if old else {}
    storage = profile["storageProfile"]
    image = images.facts_of(cloud, new.id, images.name_in(storage["imageReference"]))
    if old:
        _check_change(cloud, old, size, image)
        fill(profile, **{key: before[key] for key in ("securityProfile",) if key in before})
    elif cloud.faults.all(TrustedLaunchByDefault, "PUT", new.id) and size.trusted_launch and image.generation == "V2":
        uefi = {"secureBootEnabled": True, "vTpmEnabled": True}
        fill(profile, securityProfile={"securityType": "TrustedLaunch", "uefiSettings": uefi})
    security = dig(profile, "securityProfile", "securityType")
    fits = (security == "ConfidentialVM") == size.confidential and (security != "TrustedLaunch" or size.trusted_launch)
    require(fits, "BadRequest", f"The VM size '{size.name}' is not supported with the security type '{security}'.")
    if not old and "SCSI" not in size.controllers:
        fill(storage, diskControllerType="NVMe")


def _check_change(cloud: Cloud, old: Stored, size: Size, image: images.Facts) -> None:
    storage = _profile(old.body)["storageProfile"]
    controller = storage.get("diskControllerType", "SCSI")
    had = SIZES[(dig(old.body, "sku", "name") or old.properties["hardwareProfile"]["vmSize"]).lower()]
    message = f"The VM size '{size.name}' cannot boot with DiskControllerType '{controller}'."
    require(size is had or controller in size.controllers, "InvalidParameter", message)
    was = images.facts_of(cloud, old.id, images.name_in(storage["imageReference"]))
    is_same = size.arm == had.arm and not (was.is_known and image.is_known and was.generation != image.generation)
    require(is_same, "PropertyChangeNotAllowed", "The generation and the CPU architecture cannot change.", 409)


def check_version(body: Json, version: str) -> None:
    message = (
        "The value 'Standard' is not available for property 'securityType' until UseStandardSecurityType is registered."
    )
    require(version >= _STANDARD_SINCE or _profile(body).get("securityProfile") != _STANDARD, "BadRequest", message)


def as_of(reply: Reply, version: str) -> Reply:
    """An earlier version shows the type Standard by leaving it out."""
    if version < _STANDARD_SINCE and isinstance(reply.body, dict):
        for profile in map(_profile, reply.body.get("value", [reply.body])):
            if profile.get("securityProfile") == _STANDARD:
                del profile["securityProfile"]
    return reply


def _profile(body: Any) -> Json:
    return dig(body, "properties", "virtualMachineProfile") or dig(body, "properties") or {}
