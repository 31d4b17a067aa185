"""Tries a failed read again within its reconcile. Otherwise one bad call of 15 would spoil them all."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from controller.engine.errors import THROTTLED, UNAVAILABLE, ArmError
from controller.engine.tracker import Clock

T = TypeVar("T")
_ATTEMPTS, _FIRST_DELAY = 6, 0.04
_PATIENCE = 5.0
"""Seconds. A longer wait is the scheduler's, which shows it in status and holds no worker for it."""


async def retried(read: Callable[[], Awaitable[T]], clock: Clock) -> T:
    deadline, attempts = clock() + _PATIENCE, 0
    while True:
        try:
            return await read()
        except ArmError as error:
            attempts += error.was_sent
            delay = error.retry_after or _FIRST_DELAY * 2**attempts * random.uniform(0.25, 0.75)
            if (
                error.retry_policy not in (THROTTLED, UNAVAILABLE)
                or attempts >= _ATTEMPTS
                or clock() + delay > deadline
            ):
                raise
        await asyncio.sleep(delay)
