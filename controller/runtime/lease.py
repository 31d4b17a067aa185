"""Elects the one replica that writes. It stops, by its own clock, well before another can take the Lease."""

from __future__ import annotations

import asyncio
import fcntl
import logging
import math
import socket
import tempfile
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from controller.clients.fence import NotLeaderError
from controller.clients.kube import Kube, KubeError, Object
from controller.engine.ownership import short_hash

log = logging.getLogger(__name__)


class Lease:
    def __init__(self, kube: Kube, namespace: str, shard: str, duration: int) -> None:
        self.kube, self.duration = kube, duration
        self.name = f"azurecluster-{short_hash(shard.encode().hex())}" if shard else "azurecluster"
        self.collection = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        self.holder = f"{socket.gethostname()}_{uuid4()}"
        self._valid_until = -math.inf
        self._seen: tuple[Object | None, float] = (None, 0)

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self._valid_until

    def check(self) -> None:
        if not self.is_held:
            raise NotLeaderError

    async def lead(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        """Runs `work` for as long as the Lease is held, and again each time that it is won back."""
        with _lock_file(self.holder).open("w") as sign:
            fcntl.flock(sign, fcntl.LOCK_EX)
            try:
                while True:
                    if await self._claim():
                        await self._serve(work)
                    await asyncio.sleep(self.duration / 30)
            finally:
                await self._give_up()
                _lock_file(self.holder).unlink()

    async def _serve(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        log.info("this replica leads, as %s", self.holder)
        async with asyncio.TaskGroup() as group:
            working = group.create_task(work())
            while True:
                await asyncio.sleep(self.duration / 7)
                # What was read before a lapse may be out of date, even if nobody else has led since.
                if not self.is_held or await self._claim() is False:
                    break
            self._valid_until = -math.inf
            working.cancel()
        log.warning("this replica has lost the Lease, and stands by")

    async def _claim(self) -> bool | None:
        """None when the API server did not say."""
        started, was_held = time.monotonic(), self.is_held
        try:
            async with asyncio.timeout(self.duration / 3):
                found = await self.kube.get(f"{self.collection}/{self.name}")
                if found and not self._is_free(found["spec"]):
                    return False
                await self._write(found, self.holder)
        except (KubeError, TimeoutError) as error:
            log.warning("the Lease %s: %s", self.name, str(error) or "no answer")
            return None
        if was_held and not self.is_held:
            return False
        self._valid_until = started + self.duration * 2 / 3
        return self.is_held

    def _is_free(self, spec: Object) -> bool:
        """Clocks differ, so the Lease passes when we have seen it unchanged for its duration."""
        if spec != self._seen[0]:
            self._seen = (spec, time.monotonic())
        holder, lasts = spec.get("holderIdentity"), spec.get("leaseDurationSeconds", self.duration)
        return holder in (None, "", self.holder) or time.monotonic() > self._seen[1] + lasts or _has_died(str(holder))

    async def _write(self, found: Object | None, holder: str) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": holder, "leaseDurationSeconds": self.duration, "renewTime": now}
        if found:
            await self.kube.call("PUT", f"{self.collection}/{self.name}", found | {"spec": spec})
        else:
            await self.kube.call("POST", self.collection, {"metadata": {"name": self.name}, "spec": spec})

    async def _give_up(self) -> None:
        self._valid_until = -math.inf
        with suppress(KubeError, TimeoutError):
            async with asyncio.timeout(3):
                found = await self.kube.get(f"{self.collection}/{self.name}")
                if found and found["spec"].get("holderIdentity") == self.holder:
                    await self._write(found, "")


def _lock_file(holder: str) -> Path:
    return Path(tempfile.gettempdir(), f"azurecluster-{short_hash(holder)}.lock")


def _has_died(holder: str) -> bool:
    """A process holds its lock even while frozen. So a container that restarts need not wait for its own old Lease."""
    try:
        with _lock_file(holder).open() as sign:
            fcntl.flock(sign, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
