"""Tags that hold several values, and the keys that machines' tags say they were made with."""

from collections.abc import Mapping

from controller.api import names, stored
from controller.engine.model import Observed, Snapshot
from controller.engine.ownership import owner_of


def as_tag(values: Mapping[str, str]) -> str:
    return ",".join(f"{name}:{value}" for name, value in values.items())


def from_tag(observed: Observed, tag: str) -> dict[str, str]:
    return dict(part.partition(":")[::2] for part in (observed.tag(tag) or "").split(",") if part)


def keys_in_use(owner: str, snapshot: Snapshot) -> dict[str, set[str]]:
    """Fingerprints, by the suffix of each key's Secret."""
    found: dict[str, set[str]] = {}
    for observed in (*snapshot.of_type(names.VIRTUAL_MACHINES), *snapshot.of_type(names.SCALE_SETS)):
        for suffix, fingerprint in from_tag(observed, stored.KEYS_TAG).items() if owner_of(observed) == owner else ():
            found.setdefault(suffix, set()).add(fingerprint)
    return found
