"""For how long a shared list serves."""

import asyncio

import pytest

from controller.clients.listings import Lister


class SlowSubscription:
    id = "a"

    def __init__(self, seconds):
        self.now, self.seconds = 0, seconds

    async def read_pages(self, _):
        self.now += self.seconds
        yield []


@pytest.mark.parametrize(
    ("took", "expires"),
    [
        pytest.param(0, 100, id="a lifetime"),
        pytest.param(20, 80, id="the next, if as slow, ends within the lifetime"),
        pytest.param(40, 90, id="at least half a lifetime"),
        pytest.param(55, 110, id="at least as long as it took"),
    ],
)
async def test_a_listing_expires_in_time_for_the_next_but_is_not_read_without_end(took, expires):
    subscription = SlowSubscription(took)
    lister = Lister(lambda: subscription.now, 100, spawn=None, clusters=10)
    await lister.refresh(subscription, (), asyncio.Semaphore())
    assert (lister.latest.since, lister.latest.expires) == (0, expires)
