"""Ids, replies and refusals, as ARM spells them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

GROUPS = "microsoft.resources/resourcegroups"


@dataclass
class Reply:
    status: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)


class RefusalError(Exception):
    def __init__(self, status: int, code: str, message: str, detail: str = "", **extra: Any) -> None:
        super().__init__(f"{status} {code}: {message}")
        self.status = status
        self.error: Json = {"code": code, "message": message, **extra}
        self.headers: dict[str, str] = {}
        self.wrapped = True
        if detail:
            self.error["details"] = [{"code": detail, "message": message}]

    def reply(self) -> Reply:
        return Reply(self.status, {"error": self.error} if self.wrapped else self.error, self.headers)


def require(condition: object, code: str, message: str, status: int = 400) -> None:
    if not condition:
        raise RefusalError(status, code, message)


def check_public_name(name: str, code: str = "ReservedResourceName") -> None:
    message = f"The name {name} or a part of the name is a trademarked or reserved word."
    require(not re.search("microsoft|windows|xbox|^login", name, re.IGNORECASE), code, message)


def type_of(path: str) -> str:
    """In lower case. The path may be a resource's, or a collection's."""
    _, found, rest = path.lower().rpartition("/providers/")
    namespace, *segments = rest.split("/")
    return "/".join([namespace, *segments[::2]]) if found else GROUPS


def subscription_of(path: str) -> str:
    return "/".join(path.split("/")[:3])


def group_of(path: str) -> str:
    return "/".join(path.split("/")[:5])


def top_of(path: str) -> str:
    return "/".join(path.split("/")[:9])


def parent_of(path: str) -> str:
    parent = path.rsplit("/", 2)[0]
    return parent.rsplit("/", 2)[0] if parent.split("/")[-2].lower() == "providers" else parent


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def within(path: str, container: str) -> bool:
    return f"{path}/".lower().startswith(f"{container}/".lower())


def with_group(path: str, name: str) -> str:
    segments = path.split("/")
    return "/".join([*segments[:4], name, *segments[5:]])


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def fill(target: Json, **defaults: Any) -> Json:
    for key, value in defaults.items():
        if target.get(key) is None:
            target[key] = value
    return target


def now() -> str:
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")
