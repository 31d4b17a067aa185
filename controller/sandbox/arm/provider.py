"""What differs between ARM types. Each type overrides only where it departs from the common protocol."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from controller.sandbox.arm.store import Link, Stored
from controller.sandbox.arm.wire import Json, RefusalError, Reply

if TYPE_CHECKING:
    from controller.sandbox.arm.cloud import Cloud


@dataclass(frozen=True)
class Timing:
    """How one method is answered, and how many seconds Azure usually takes over it."""

    seconds: float = 0
    headers: str = ""
    """A for Azure-AsyncOperation, L for Location. With neither and no seconds, the reply is final."""
    status: int = 0
    """Where it is not the usual 201, 200 or 202."""
    state: str = "Updating"


class Provider:
    type: ClassVar[str]
    name_rule = r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,78}[A-Za-z0-9_])?"
    create = update = delete = Timing()
    retry_after = 0
    has_state = True
    has_location = True
    in_inventory = True
    tag_limit = 50
    entries: ClassVar[Mapping[str, bool]] = {}
    """Lists of named children inside the body, each with whether it has a write API of its own."""
    lazy_preconditions = False
    """A failed precondition is accepted, and then fails the operation."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self.store = cloud.store

    def check_name_in_path(self, name: str) -> None:
        """Refuse a name that no resource of this type could have, whatever the method."""

    def whole(self, body: Json, old: Stored) -> Json:
        """What a PUT to an existing resource stands for. For most types it replaces all."""
        return body

    def accept(self, new: Stored, old: Stored | None) -> None:
        """Validate a write, and add Azure's defaults. It must change nothing but `new`."""

    def links(self, stored: Stored) -> Iterator[Link]:
        return iter(())

    def show(self, stored: Stored, view: Json) -> None:
        """Add to a copy of the body what Azure works out when it is read."""

    def etag(self, stored: Stored) -> str | None:
        return None

    def first_reply(self, stored: Stored, view: Json) -> Json | None:
        """The body with which a PUT is answered."""
        return view

    def first_headers(self, stored: Stored) -> dict[str, str]:
        """Further headers for the reply to the PUT that made it."""
        return {}

    def timing(self, stored: Stored, old: Stored | None) -> Timing:
        return self.update if old else self.create

    def written(self, stored: Stored, old: Stored | None) -> None:
        """The write was accepted."""

    async def work(self, stored: Stored) -> None:
        """The end of a write's operation. A `RefusalError` fails it."""

    def finished(self, stored: Stored, succeeded: bool) -> None:
        """A write's operation has ended."""

    def while_busy(self, stored: Stored, method: str) -> Json:
        """Refuse a write during another's operation, or return the error with which that one is cancelled."""
        raise RefusalError(409, "Conflict", f"Another operation is in progress on {stored.id}.")

    def check_unused(self, path: str) -> None:
        """Refuse to delete a resource, or one of its entries, that is in use."""

    def removed(self, stored: Stored) -> None:
        """The resource has gone."""

    def patch(self, body: Json, changes: Json) -> Json:
        """Tags are replaced as a whole; all else is merged."""
        return {**_merged(body, changes), **({"tags": changes["tags"]} if "tags" in changes else {})}

    def action(self, stored: Stored, method: str, name: str, body: Json) -> Reply | None:
        """A call to a path below the resource that is no resource itself."""
        return None

    def part(self, stored: Stored, collection: str, name: str) -> Json | None:
        """A child that can only be read, and is not in the resource's body."""
        return None

    def stale(self, sent: str, current: str | None) -> RefusalError:
        message = f'Etag provided in if-match header "{sent}" does not match etag {current} of resource.'
        return RefusalError(412, "PreconditionFailed", message)


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
    return new
