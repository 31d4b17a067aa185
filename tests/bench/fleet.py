"""Many quickstart clusters over 20 subscriptions in one process, beside a tenth as many."""

import asyncio
import gc
import statistics
import time
from collections import Counter

from tests.bench.usage import Usage
from tests.support.examples import node_rules, rule
from tests.support.fleet import fleet_in

AT_ONCE, EDITS = 16, 100


async def grow(fleet, count):
    places = asyncio.Semaphore(AT_ONCE)

    async def add(cluster):
        async with places:
            await cluster.apply()
            while "readyGeneration" not in await cluster.status():  # noqa: ASYNC110
                await asyncio.sleep(1)

    await asyncio.gather(*(add(fleet.cluster()) for _ in range(count)))


async def edit(cluster):
    """Seconds until its first write."""
    written = asyncio.Event()

    async def watch(request):
        if request.method != "GET" and request.path.startswith(f"{cluster.azure.group(cluster.name)}/"):
            written.set()

    cluster.azure.simulator.before.append(watch)
    port, started = 1000 + cluster.last["metadata"]["generation"], time.monotonic()
    await cluster.apply(networkSpec=node_rules(rule("edited", destinationPorts=str(port))))
    await written.wait()
    taken = time.monotonic() - started
    cluster.azure.simulator.before.remove(watch)
    await cluster.ready()
    return taken


def percentiles(delays):
    cuts = statistics.quantiles(delays, n=100, method="inclusive")
    return (
        f"first write after {cuts[49]:.2f} s at the median, {cuts[98]:.2f} s at the 99th percentile "
        f"and {max(delays):.2f} s at worst, of {len(delays)}"
    )


async def restart(fleet, resync):
    await fleet.operator.kill()
    await fleet.operator.start("--default-identity", f"--resync={resync}")


async def all_passed(fleet, count):
    while await Usage(fleet).passes() < count:  # noqa: ASYNC110
        await asyncio.sleep(2)


async def measure(folder, options):
    # The simulator lives in this process, and would stand still whenever a full collection walked its gigabyte.
    gc.set_threshold(700, 10, 10**9)
    async with fleet_in(folder, subscriptions=20, time_scale=0.002) as fleet:
        await fleet.operator.start()
        usage, edited, simulator, present = Usage(fleet), fleet.cluster(), fleet.sandbox.azure, 1
        await edited.converge()
        yield f"an edit with no fleet: {percentiles([await edit(edited) for _ in range(EDITS)])}"
        for count in (options.clusters // 10, options.clusters):
            await grow(fleet, count - present)
            present, scale, simulator.throttle.time_scale = count, simulator.throttle.time_scale, 1
            yield f"{count} clusters built, in {await usage.mebibytes():.0f} MiB"
            simulator.calls.clear()
            started = time.monotonic()
            await restart(fleet, options.resync)
            await all_passed(fleet, count)
            seen = Counter("429" if c.status == 429 else c.request.method for c in simulator.calls)
            yield (
                f"{count} clusters, restarted: {seen['GET']} reads in {time.monotonic() - started:.0f} s, "
                f"{seen.total() - seen['GET'] - seen['429']} writes, {seen['429']} throttled"
            )
            cpu, passes = await usage.cpu(), await usage.passes()
            await asyncio.sleep(options.resync)
            share, memory = (await usage.cpu() - cpu) / options.resync, await usage.mebibytes()
            yield (
                f"{count} clusters at rest: {await usage.value('azurecluster_ready'):.0f} Ready, "
                f"{await usage.passes() - passes:.0f} passes, {memory:.0f} MiB, "
                f"{share:.1%} of a core, which is {share * options.resync / count * 1000:.0f} ms a cluster and resync"
            )
            simulator.throttle.time_scale = scale
        # Resyncs with no pause between them: the worst that an edit can meet.
        await restart(fleet, 1)
        yield f"an edit as the operator starts: first write after {await edit(edited):.2f} s"
        await all_passed(fleet, options.clusters)
        yield f"an edit while all resync: {percentiles([await edit(edited) for _ in range(EDITS)])}"
