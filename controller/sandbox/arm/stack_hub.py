"""Azure Stack Hub: fewer types, older API versions, and none of the fields that came after those."""

from typing import Any

from controller.sandbox.arm.regions import STACK_HUB
from controller.sandbox.arm.routes import Request
from controller.sandbox.arm.wire import GROUPS, Reply, require, type_of

AUDIENCE = "https://management.stack.invalid/4de154de"
NAME = "AzureStack-User-4de154de-0000-4000-8000-000000000000"
_NETWORK = "virtualnetworks networksecuritygroups routetables publicipaddresses loadbalancers networkinterfaces"
_COMPUTE = """availabilitysets virtualmachines virtualmachines/extensions virtualmachinescalesets
virtualmachinescalesets/virtualmachines locations/vmsizes"""
_VERSIONS = {
    GROUPS: "2019-10-01",
    **{f"microsoft.network/{name}": "2018-11-01" for name in _NETWORK.split()},
    **{f"microsoft.compute/{name}": "2020-06-01" for name in _COMPUTE.split()},
    "microsoft.authorization/permissions": "2015-07-01",
    "microsoft.compute/disks": "2019-07-01",
    "microsoft.storage/storageaccounts": "2019-06-01",
}
_NEWER = frozenset(
    """communityGalleryImageId defaultOutboundAccess deleteOption diffDiskSettings extendedLocation identity natGateway
    orchestrationMode priority probeThreshold timeCreated zones""".split()  # noqa: SIM905
)


def metadata(version: str, hub_url: str, login: str) -> Any:
    """From 2019-05-01 it is a list of clouds, each with a name."""
    found = {"authentication": {"loginEndpoint": login, "audiences": [AUDIENCE]}}
    return [{"name": NAME, "resourceManager": hub_url, **found}] if version >= "2019-05-01" else found


def check(request: Request, is_hub: bool) -> None:
    arm_type, location = type_of(request.path), request.body.get("location")
    fits = location is None or (location == STACK_HUB) == is_hub
    require(fits, "LocationNotAvailableForResourceType", f"The location {location} is not in this cloud.")
    if not is_hub or arm_type.endswith("/operations"):
        return
    require(arm_type in _VERSIONS, "InvalidResourceType", f"The resource type {arm_type} could not be found.", 404)
    version = request.query.get("api-version")
    require(version == _VERSIONS[arm_type], "NoRegisteredProviderFound", f"The API version {version} is not served.")
    known = _older(request.body, arm_type) == request.body
    require(known, "InvalidRequestContent", "The body has a member that this API version does not know.")


def aged(reply: Reply, path: str, url: str, hub_url: str) -> Reply:
    arm_type = type_of(path)
    body = _older(reply.body, arm_type)
    if arm_type.startswith("microsoft.compute/") and body:
        for resource in body.get("value", [body]):
            resource.pop("etag", None)
    if body and "nextLink" in body:
        body["nextLink"] = body["nextLink"].replace(url, hub_url)
    return Reply(reply.status, body, {name: value.replace(url, hub_url) for name, value in reply.headers.items()})


def _older(value: Any, arm_type: str) -> Any:
    if isinstance(value, list):
        return [_older(item, arm_type) for item in value]
    if not isinstance(value, dict):
        return value
    # A security rule has always had a priority.
    newer = _NEWER - {"priority"} if arm_type.endswith("securitygroups") else _NEWER
    return {k: v if k in ("tags", "settings") else _older(v, arm_type) for k, v in value.items() if k not in newer}
