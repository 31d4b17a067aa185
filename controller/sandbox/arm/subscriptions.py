"""What a subscription may use: resource providers, regions, API versions and tag names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from uuid import UUID

from controller.sandbox.arm.faults import (
    AllowedRegions,
    Assignment,
    ClosedRegion,
    NewestVersion,
    ReservedTags,
    Unregistered,
)
from controller.sandbox.arm.regions import REGIONS
from controller.sandbox.arm.wire import GROUPS, Json, Reply, dig, name_of, require, subscription_of, type_of

if TYPE_CHECKING:
    from controller.sandbox.arm.cloud import Cloud
    from controller.sandbox.arm.routes import Request

_REGISTRATION_SECONDS = 60


def check(cloud: Cloud, request: Request) -> None:
    """What ARM refuses before a resource provider sees it."""
    method, path, arm_type = request.method, request.path, type_of(request.path)
    namespace, version = arm_type.partition("/")[0], request.query.get("api-version", "")
    for lag in cloud.faults.all(NewestVersion, method, path):
        if lag.namespace.lower() == namespace and version > lag.version and not arm_type.endswith("/operations"):
            message = f"No registered resource provider found for API version '{version}' for type '{arm_type}'."
            require(lag.type_is_unknown, "NoRegisteredProviderFound", message)
            message = f"The resource type could not be found in the namespace for api version '{version}'."
            require(False, "InvalidResourceType", message, 404)
    if method not in ("PUT", "PATCH"):
        return
    for provider in (each for each in _namespaces(cloud) if each.lower() == namespace):
        message = f"The subscription is not registered to use namespace '{provider}'."
        require(registration(cloud, path, provider) == "Registered", "MissingSubscriptionRegistration", message, 409)
    if arm_type != GROUPS and not cloud.store.get(path):
        _check_region(cloud, request)
    if cloud.faults.trigger(ReservedTags, method, path):
        for name in request.body.get("tags") or dig(request.body, "properties", "tags") or ():
            is_reserved = name.lower().startswith(("azure", "microsoft", "windows"))
            require(not is_reserved, "InvalidTagName", f"The tag name '{name}' has a reserved prefix.")


def _check_region(cloud: Cloud, request: Request) -> None:
    region = str(request.body.get("location", "global")).replace(" ", "").lower()
    refused = f"Resource '{name_of(request.path)}' was disallowed by Azure:"
    for closed in cloud.faults.all(ClosedRegion, request.method, request.path):
        message = f"{refused} The selected region is currently not accepting new customers."
        require(region != closed.region, "RequestDisallowedByAzure", message, 403)
    for allowed in cloud.faults.all(AllowedRegions, request.method, request.path):
        message = f"{refused} This policy maintains a set of regions where your subscription can deploy resources."
        require(region in ("global", *allowed.regions), "RequestDisallowedByAzure", message, 403)


def registration(cloud: Cloud, path: str, namespace: str) -> str:
    faults = cloud.faults.all(Unregistered, "PUT", path)
    if not any(namespace.lower() == each.lower() for fault in faults for each in fault.namespaces):
        return "Registered"
    since = cloud.registrations.get((subscription_of(path).lower(), namespace.lower()))
    if since is None:
        return "NotRegistered"
    return "Registered" if cloud.now() >= since + _REGISTRATION_SECONDS else "Registering"


def resource_provider(cloud: Cloud, path: str, namespace: str, register: bool = False) -> Reply:
    known = next((each for each in _namespaces(cloud) if each.lower() == namespace.lower()), "")
    require(known, "InvalidResourceNamespace", f"The resource namespace '{namespace}' is invalid.", 404)
    if register:
        cloud.registrations.setdefault((subscription_of(path).lower(), known.lower()), cloud.now())
    types = (each.type.partition("/") for each in cloud.providers.values())
    zoned = [{"location": region, "zones": list(zones)} for region, zones in REGIONS.items() if zones]
    places = {"locations": list(REGIONS), **({"zoneMappings": zoned} if known == "Microsoft.Compute" else {})}
    body = {
        "id": f"{subscription_of(path)}/providers/{known}",
        "namespace": known,
        "registrationState": registration(cloud, path, known),
        "resourceTypes": [{"resourceType": rest, **places} for of, _, rest in types if of == known],
    }
    return Reply(200, body)


def resource_providers(cloud: Cloud, path: str) -> list[Json]:
    return [resource_provider(cloud, f"{path}/", each).body for each in _namespaces(cloud)]


def policy_assignments(cloud: Cloud, path: str) -> Iterator[Json]:
    scope = subscription_of(path)
    for allowed in cloud.faults.all(AllowedRegions, "PUT", path):
        yield {
            "id": f"{scope}/providers/Microsoft.Authorization/policyAssignments/sys.regionrestriction",
            "name": "sys.regionrestriction",
            "properties": {
                "displayName": "Allowed resource deployment regions",
                "scope": scope,
                "enforcementMode": "Default",
                "parameters": {"listOfAllowedLocations": {"value": allowed.regions}},
            },
        }


def role_assignments(cloud: Cloud, path: str, selector: str) -> Iterator[Json]:
    """At, above and below the subscription."""
    principal = re.fullmatch(r"assignedTo\('(.*)'\)", selector)
    require(principal, "NotSimulated", "A subscription's role assignments are simulated for one principal.", 501)
    for number, held in _assignments(cloud, path).items():
        if principal and held.principal.lower() == principal[1].lower():
            definition = f"{subscription_of(path)}/providers/Microsoft.Authorization/roleDefinitions/{UUID(int=number)}"
            yield {
                "id": f"{held.scope.rstrip('/')}/providers/Microsoft.Authorization/roleAssignments/{UUID(int=number)}",
                "properties": {"principalId": held.principal, "scope": held.scope, "roleDefinitionId": definition},
            }


def role_definition(cloud: Cloud, path: str) -> Reply:
    found = [held for number, held in _assignments(cloud, path).items() if str(UUID(int=number)) == name_of(path)]
    require(found, "RoleDefinitionDoesNotExist", "The specified role definition does not exist.", 404)
    permissions = [{"actions": held.actions, "notActions": held.not_actions} for held in found]
    return Reply(200, {"id": path, "name": name_of(path), "properties": {"permissions": permissions}})


def _assignments(cloud: Cloud, path: str) -> dict[int, Assignment]:
    active = cloud.faults.active.items()
    return {number: each for number, each in active if isinstance(each, Assignment) and each.matches("GET", path)}


def _namespaces(cloud: Cloud) -> list[str]:
    return list(dict.fromkeys(each.type.partition("/")[0] for each in cloud.providers.values()))
