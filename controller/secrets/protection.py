"""Keeps a protected cluster's keys for as long as the cluster. Deleting a namespace would take them first."""

from __future__ import annotations

from collections.abc import Mapping

from controller.api import names
from controller.clients.management import Key, Management, Secret
from controller.engine.words import join_truncated

FINALIZER = f"{names.DOMAIN}/cluster-keys"


async def protect(management: Management, cluster: Key, keys: Mapping[str, Secret], is_protected: bool) -> str | None:
    """A warning, if any is being deleted. Such a one is kept even once the protection has been lifted."""
    for suffix, secret in keys.items():
        if not secret.deleting:
            await management.set_secret_finalizer(cluster, suffix, secret, FINALIZER, is_protected)
    held = [
        f"{cluster.name}-{suffix}" for suffix, each in keys.items() if each.deleting and FINALIZER in each.finalizers
    ]
    if not held:
        return None
    outlook = f"They work until this resource goes. Save each, remove its finalizer {FINALIZER}, and apply it again"
    return f"These Secrets with the cluster's keys are being deleted: {join_truncated(held)}. {outlook}."


async def release(management: Management, cluster: Key, keys: Mapping[str, Secret]) -> None:
    for suffix, secret in keys.items():
        await management.set_secret_finalizer(cluster, suffix, secret, FINALIZER, present=False)
