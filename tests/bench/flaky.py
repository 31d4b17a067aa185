"""The quickstart from apply to Ready, with and without one ARM call in five failing."""

import time

from controller.sandbox.arm.faults import Flaky
from tests.support.fleet import fleet_in


async def seconds_to_ready(cluster):
    started = time.monotonic()
    await cluster.apply("quickstart")
    await cluster.ready(3600)
    return time.monotonic() - started


async def measure(folder, options):
    async with fleet_in(folder, subscriptions=4, time_scale=options.time_scale) as fleet:
        await fleet.operator.start()
        yield f"without faults: Ready in {(baseline := await seconds_to_ready(fleet.cluster())):.1f} s"
        for seed in range(3):
            cluster = fleet.cluster()
            cluster.azure.fault(Flaky, share=0.2, seed=seed)
            taken = await seconds_to_ready(cluster)
            await cluster.start_deleting()
            await cluster.gone(3600)
            left = len(cluster.azure.all())
            yield f"seed {seed}: Ready in {taken:.1f} s, or {taken / baseline:.2f}x; its deletion left {left} resources"
