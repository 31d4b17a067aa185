"""How our tags are spelled in Azure. The rest of the program knows them only as `azurecluster-*`.

Azure's reference reserves names that start with `azure`, so a new resource gets `k8s-azurecluster-*`. One that has the
first release's spelling keeps it, also for tags that are added later.
"""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import replace

from controller.engine.model import Body, Observed
from controller.engine.ownership import STORED_TAG_PREFIX, TAG_PREFIX, plain_tag_name


def received(observed: Observed) -> Observed:
    # A deleted vault shows its tags among its properties.
    holder = observed.body if "tags" in observed.body else observed.properties
    if not isinstance(stored := holder.get("tags"), dict):
        return observed
    plain = holder | {"tags": plain_tags(stored)}
    body = plain if holder is observed.body else observed.body | {"properties": plain}
    return replace(observed, body=body, stored_tag_names=frozenset(name.lower() for name in stored))


def plain_tags(stored: Mapping[str, str]) -> dict[str, str]:
    """Where both spellings are there, the other one is left as it is, like anyone else's tag."""
    taken = {name.lower() for name in stored}
    return {name if plain_tag_name(name).lower() in taken else plain_tag_name(name): stored[name] for name in stored}


def stored_tags(plain: Mapping[str, str], present: Set[str] = frozenset()) -> dict[str, str]:
    """`present` are the names that the resource has now, in lower case."""
    is_old = any(name.startswith(TAG_PREFIX) for name in present)

    def spelled(name: str) -> str:
        if not name.lower().startswith(TAG_PREFIX) or name.lower() in present:
            return name
        new = STORED_TAG_PREFIX + name[len(TAG_PREFIX) :]
        return new if new.lower() in present or not is_old else name

    return {spelled(name): value for name, value in plain.items()}


def to_send(body: Body, observed: Observed | None = None) -> Body:
    if not body.get("tags"):
        return body
    return body | {"tags": stored_tags(body["tags"], observed.stored_tag_names if observed else frozenset())}
