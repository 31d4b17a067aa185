"""The shapes that replies must have. A proxy, a gateway or a broken connection can put anything in their place.

No message here quotes a successful reply, which may hold a secret.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from controller.api.base import GROUP
from controller.engine.errors import ArmError
from controller.engine.model import dig

Json = dict[str, Any]
KubernetesError = Callable[[int, str], Exception]


class Shape(BaseModel):
    """Only checks. The caller keeps the reply as it came, with all its other fields."""

    model_config = ConfigDict(strict=True, defer_build=True)

    @classmethod
    def checked(cls, body: Any) -> Json:
        cls.model_validate(body)
        checked: Json = body
        return checked


class ArmPage(Shape):
    value: list[Json]
    next_link: str | None = Field(default=None, alias="nextLink")


class ArmResource(Shape):
    properties: Json | None = None
    tags: dict[str, str | None] | None = None


class ListedResource(ArmResource):
    id: str = Field(pattern="^/")


class InventoryItem(ListedResource):
    type: str


class Permission(Shape):
    actions: list[str]
    not_actions: list[str] = Field(alias="notActions")


class _Zoned(Shape):
    zones: list[str] | None = None


class Sku(Shape):
    family: str | None = None
    location_info: list[_Zoned] | None = Field(default=None, alias="locationInfo")


class HubSize(Shape):
    data_disks: int = Field(alias="maxDataDiskCount")
    cores: int = Field(alias="numberOfCores")


class Usage(Shape):
    current_value: float = Field(alias="currentValue")
    limit: float


class Availability(Shape):
    available: bool


class Operation(Shape):
    status: str | None = None


class VaultSecret(Shape):
    value: str


class _Authentication(Shape):
    audiences: list[Annotated[str, Field(min_length=1)]] = Field(min_length=1)
    login_endpoint: str = Field(alias="loginEndpoint", pattern="^https://.")


class HubMetadata(Shape):
    authentication: _Authentication


class _Metadata(Shape):
    name: str
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


class KubernetesObject(Shape):
    metadata: _Metadata


class _ListMetadata(Shape):
    token: str | None = Field(default=None, alias="continue")


class KubernetesList(Shape):
    metadata: _ListMetadata
    items: list[KubernetesObject]


def malformed(what: str) -> ArmError:
    """As good as no answer, so it is retried as one."""
    return ArmError(0, "MalformedReply", f"Azure's reply was not {what}. If this lasts, look for a proxy in between.")


@contextmanager
def expecting(what: str) -> Iterator[None]:
    """Around code that takes one of Azure's replies apart."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise malformed(what) from None


async def read_body(reply: Any) -> None:
    """The SDK has read some already, and takes an empty one for one that it has yet to."""
    if not reply.is_stream_consumed:
        await reply.read()


def json_in(content: bytes | bytearray) -> Any:
    """None if there is none."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def kubernetes_reply(
    path: str, status: int, content_type: str, content: bytes | bytearray, error: KubernetesError
) -> Json:
    """Text, as from /readyz, is returned under `message`."""
    body = json_in(content) if "json" in content_type else {"message": content.decode(errors="replace")}
    if status == 404 and not _means_absent(path, body):
        raise error(0, f"the reply to {path} is a 404 that names no Kubernetes object: {_refusal(status, body)[:80]}")
    if status >= 300:
        raise error(status, _refusal(status, body))
    if not isinstance(body, dict) or "html" in content_type or (path.startswith("/api") and not _is_api_reply(body)):
        raise error(0, f"the reply to {path} is not a Kubernetes object")
    return body


def kubernetes_shape(shape: type[Shape], path: str, body: Json, error: KubernetesError) -> Json:
    try:
        return shape.checked(body)
    except ValidationError as invalid:
        field = ".".join(map(str, invalid.errors()[0]["loc"]))
        raise error(0, f"the reply to {path} has no valid {field}") from None


def _means_absent(path: str, body: Any) -> bool:
    """An API server says it in plain text only of a group that it does not serve. So do some proxies, of anything."""
    is_optional = path.startswith("/apis/") and not path.startswith(f"/apis/{GROUP}/")
    return dig(body, "kind") == "Status" or (is_optional and dig(body, "message") == "404 page not found\n")


def _is_api_reply(body: Json) -> bool:
    """Discovery documents, such as APIResourceList, have no metadata, and a Status need not."""
    return isinstance(body.get("metadata"), dict) or str(body.get("kind")).startswith(("API", "Status"))


def _refusal(status: int, body: Any) -> str:
    # Only the causes of a refused eviction name the PodDisruptionBudget.
    causes = dig(body, "details", "causes") if status == 429 else None
    messages = [dig(cause, "message") for cause in causes] if isinstance(causes, list) else []
    return " ".join(str(each) for each in messages if each) or str(dig(body, "message") or f"HTTP {status}")
