import asyncio
import os
import pty
import re
import sys

import pytest

from controller.sandbox.arm.faults import HoldOperation
from controller.sandbox.processes import output_of
from tests.support.waiting import until


def command(cluster, *flags):
    return sys.executable, "-m", "controller", "status", "demo", "-n", cluster.namespace, *flags


@pytest.mark.sampled
async def test_status_follows_a_cluster_in_plain_lines_until_it_is_gone(cluster, azure, sandbox, tmp_path):
    azure.fault(HoldOperation, "demo-workers$")
    await cluster.apply(controlPlane={"count": 1})
    log = tmp_path / "log"
    with log.open("w") as sink:
        watch = await asyncio.create_subprocess_exec(*command(cluster, "--watch"), stdout=sink, env=sandbox.environment)
    try:
        await until(lambda: re.search(r"\.\. virtualMachineScaleSets/demo-workers: create \(\d+s\)", log.read_text()))
        azure.lift()
        await until(lambda: "ok demo: Running, 1.34.3" in log.read_text(), log.read_text)
        once = await output_of(*command(cluster), env=sandbox.environment)
        assert "  ok pool workers: 2/2 ready, 2 up to date\n    ok demo-workers000000 1.34.3\n" in once
    finally:
        await cluster.delete()
    assert await watch.wait() == 0
    assert log.read_text().endswith("/demo is gone\n")
    assert "\x1b" not in log.read_text()


async def test_on_a_terminal_it_draws_a_tree(cluster, sandbox):
    await cluster.converge("network-only")
    ours, theirs = pty.openpty()
    env = sandbox.environment | {"TERM": "xterm", "COLUMNS": "100", "LINES": "60", "PYTHONUTF8": "1"}
    assert await (await asyncio.create_subprocess_exec(*command(cluster), stdout=theirs, env=env)).wait() == 0
    drawn = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert re.search(r"── .*loadBalancers/demo-public-lb", drawn)
