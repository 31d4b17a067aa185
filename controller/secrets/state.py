"""The Secret that holds a cluster's state. It is written under its resourceVersion, so that no write is lost."""

from __future__ import annotations

import gzip
import json
import zlib
from dataclasses import dataclass

from controller.clients.management import Key, Management, Secret
from controller.engine.errors import StallError
from controller.machines.state import STATE_VERSION, ClusterState

SUFFIX = "azurecluster-state"
_STATE, _SPECS = "state.json", "specs.json.gz"
_MOST_SPEC_BYTES = 900 * 1024
"""A Secret holds 1 MiB. Past this the specs are left out, and a refused edit has nothing to fall back on."""


def decoded(secret: Secret, name: str) -> ClusterState | None:
    """One that is damaged is as good as lost."""
    try:
        fields = json.loads(secret.data[_STATE])
        if fields["version"] <= STATE_VERSION:
            return ClusterState.model_validate(fields | {"specs": json.loads(gzip.decompress(secret.data[_SPECS]))})
    except (KeyError, TypeError, ValueError, OSError, EOFError, zlib.error):
        if secret.ours:
            return None
        raise StallError("SecretUnusable", f"The Secret {name} is not ours; remove it.") from None
    message = f"The Secret {name} has format {fields['version']}, and this operator knows only up to {STATE_VERSION}."
    raise StallError("StateTooNew", f"{message} Run the release that wrote it, or a later one.")


def encoded(state: ClusterState) -> dict[str, bytes]:
    specs = gzip.compress(json.dumps(state.specs).encode(), mtime=0)
    return {
        _STATE: state.model_dump_json(exclude={"specs"}).encode(),
        _SPECS: specs if len(specs) <= _MOST_SPEC_BYTES else gzip.compress(b"{}", mtime=0),
    }


@dataclass
class StateStore:
    management: Management
    key: Key
    secret: Secret | None
    state: ClusterState | None

    @classmethod
    async def load(cls, management: Management, key: Key) -> StateStore:
        name = f"{key.name}-{SUFFIX}"
        secret = await management.secret(Key(key.namespace, name))
        return cls(management, key, secret, decoded(secret, name) if secret else None)

    async def save(self, state: ClusterState) -> None:
        if not self.secret:
            await self.management.create_secret(self.key, SUFFIX, "Opaque", encoded(state), {})
        elif state != self.state and (data := encoded(state)) != self.secret.data:
            await self.management.patch_secret(self.key, SUFFIX, data, version=self.secret.version)
