"""One identity's standing with one subscription. When Azure throttles one cluster, all of them hold back."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from controller.engine.errors import THROTTLED, ArmError
from controller.engine.tracker import Clock

URGENT: ContextVar[bool] = ContextVar("urgent", default=False)
"""A user is waiting for this pass, so it may spend what other passes leave."""
_PUBLISHED = {"reads": (250, 25.0), "writes": (200, 10.0), "deletes": (200, 10.0)}
"""Azure's buckets: each one's size, and its refill for a second."""
_RESERVE, _MARGIN = 80, 20


@dataclass
class _Bucket:
    size: int
    refill: float
    level: float
    at: float
    in_flight: int = 0
    throttled_until: float = 0
    times_throttled: int = 0


class Budget:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        # A process that ran before this one may have spent all but the reserve.
        self._buckets = {verb: _Bucket(*limits, _RESERVE + _MARGIN, clock()) for verb, limits in _PUBLISHED.items()}

    @asynccontextmanager
    async def spending(self, method: str) -> AsyncIterator[None]:
        """Waits until Azure would take the request, so that it is not throttled in the first place."""
        bucket, floor = self._buckets[_verb(method)], _MARGIN if URGENT.get() else _RESERVE
        while (lacking := floor + 1 - self._level(bucket)) > 0:  # noqa: ASYNC110  (time refills it)
            await asyncio.sleep(min(lacking / bucket.refill, 0.1))
        if (left := bucket.throttled_until - self.clock()) > 0:
            raise ArmError(429, "TooManyRequests", "Azure is throttling this subscription.", retry_after=left)
        bucket.level, bucket.in_flight = bucket.level - 1, bucket.in_flight + 1
        try:
            yield
        finally:
            bucket.in_flight -= 1

    def note(self, method: str, headers: Mapping[str, str], error: ArmError | None) -> None:
        """Azure says what is left, which also counts what others spend with this identity."""
        bucket, now = self._buckets[_verb(method)], self.clock()
        remaining = headers.get(f"x-ms-ratelimit-remaining-subscription-{_verb(method)}", "")
        if re.fullmatch("[0-9]{1,9}", remaining):
            bucket.level, bucket.at = int(remaining) - (bucket.in_flight - 1), now
        if bucket.throttled_until > now:
            return
        bucket.times_throttled = bucket.times_throttled + 1 if error and error.retry_policy is THROTTLED else 0
        if error and bucket.times_throttled:
            bucket.throttled_until = now + error.delay(bucket.times_throttled)

    def _level(self, bucket: _Bucket) -> float:
        now = self.clock()
        bucket.level, bucket.at = min(bucket.level + max(now - bucket.at, 0) * bucket.refill, bucket.size), now
        return bucket.level


def _verb(method: str) -> str:
    return {"GET": "reads", "DELETE": "deletes"}.get(method, "writes")
