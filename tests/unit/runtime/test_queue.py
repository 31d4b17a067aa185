import asyncio

import pytest

from controller.runtime.queue import Priority, Requeue, WorkQueue
from tests.support.waiting import until


async def test_a_key_never_runs_twice_at_once_and_requests_made_meanwhile_become_one():
    runs, release = [], asyncio.Event()

    async def work(key, _):
        runs.append(key)
        if key == "slow":
            await release.wait()

    queue = WorkQueue(work)
    serving = asyncio.create_task(queue.serve())
    queue.add("slow")
    await until(lambda: runs)
    for key in ("slow", "slow", "other"):
        queue.add(key, Priority.URGENT)
    await until(lambda: "other" in runs)
    assert runs == ["slow", "other"]
    release.set()
    await until(lambda: not len(queue))
    assert runs == ["slow", "other", "slow"]
    serving.cancel()


async def test_urgent_keys_go_first_and_a_returned_delay_runs_the_key_again():
    runs = []

    async def work(key, _):
        runs.append(key)
        return Requeue(0.01, Priority.ROUTINE) if runs == ["c"] else None

    queue = WorkQueue(work)
    for key in "abc":
        queue.add(key)
    queue.add("c", Priority.URGENT)
    serving = asyncio.create_task(queue.serve())
    await until(lambda: len(runs) == 4)
    assert runs == ["c", "a", "b", "c"]
    serving.cancel()


@pytest.mark.parametrize(
    ("priority", "urgent_ends", "order"),
    [
        (Priority.ROUTINE, True, ["urgent", "other"]),
        (Priority.ROUTINE, False, ["other"]),
        (Priority.BUSY, True, ["other", "urgent"]),
    ],
)
async def test_only_a_routine_run_gives_way_to_an_urgent_one_and_not_for_ever(priority, urgent_ends, order):
    ended, urgent_began, about_to_ask = [], asyncio.Event(), asyncio.Event()

    async def work(key, _):
        if key == "urgent":
            urgent_began.set()
            await (about_to_ask if urgent_ends else asyncio.Event()).wait()
        else:
            queue.add("urgent", Priority.URGENT)
            await urgent_began.wait()
            about_to_ask.set()
            await queue.yield_to_urgent(key)
        ended.append(key)

    queue = WorkQueue(work)
    queue.add("other", priority)
    serving = asyncio.create_task(queue.serve())
    await until(lambda: len(ended) == len(order))
    assert ended == order
    serving.cancel()
