"""containerd's configuration. The user's part is merged here: an import in containerd 1.7 replaces a plugin's whole."""

import tomllib
from typing import Any

import tomli_w


def configuration(own: str, users: str | None) -> str:
    return tomli_w.dumps(_merged(tomllib.loads(own), tomllib.loads(users))) if users else own


def _merged(own: dict[str, Any], users: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key, value in users.items() if isinstance(value, dict) and isinstance(own.get(key), dict))
    return own | users | {key: _merged(own[key], users[key]) for key in tables}
