"""What an identity may do in Azure."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from controller.engine.ids import ResourceId
from controller.engine.model import Body


@dataclass(frozen=True)
class Rights:
    roles: tuple[Body, ...] = ()
    """Each with its `actions` and `notActions`."""

    def allow(self, action: str) -> bool:
        return any(_covers(role["actions"], action) and not _covers(role["notActions"], action) for role in self.roles)

    @property
    def read_everything(self) -> bool:
        return any(
            {"*", "*/read"} & {action.lower() for action in role["actions"]}
            and not any(action.lower().endswith(("/read", "*")) for action in role["notActions"])
            for role in self.roles
        )


@dataclass(frozen=True)
class Grants:
    """An identity's rights, each with the scope from which down it holds."""

    scopes: tuple[tuple[str, Rights], ...] = ()

    def allow(self, action: str, target: ResourceId | str) -> bool:
        inside = f"{target}/".lower().startswith
        return any(inside(f"{scope}/".lower()) and rights.allow(action) for scope, rights in self.scopes)

    @property
    def only_read(self) -> bool:
        actions = (action for _, rights in self.scopes for role in rights.roles for action in role["actions"])
        return all(action.lower().endswith("/read") for action in actions)


def _covers(patterns: Iterable[str], action: str) -> bool:
    return any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns)
