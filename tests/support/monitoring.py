"""An operator's probes and metrics, as the kubelet and Prometheus see them."""

from prometheus_client.parser import text_string_to_metric_families

from tests.support.waiting import until


async def probe(sandbox, url):
    async with sandbox.http.get(f"{url}/healthz") as reply:
        return reply.status


async def families(sandbox, url):
    async with sandbox.http.get(f"{url}/metrics") as reply:
        return list(text_string_to_metric_families(await reply.text()))


async def metric(sandbox, url, series, **labels):
    """The sum of the samples that have these labels."""
    samples = (sample for family in await families(sandbox, url) for sample in family.samples)
    return sum(each.value for each in samples if each.name == series and labels.items() <= each.labels.items())


async def risen(sandbox, url, series, **labels):
    """Its first value above zero. A cluster's metrics are set after its status is stored, so they are waited for."""
    return await until(lambda: metric(sandbox, url, series, **labels), lambda: f"{series} stays 0", seconds=30)
