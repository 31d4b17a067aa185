"""How soon the offline commands answer."""

import json
import statistics
import subprocess
import sys
import time

from controller.sandbox.processes import output_of
from tests.support.examples import DEFINITION, ROOT
from tests.support.past_limits import PAST_LIMITS


async def seconds(*arguments):
    times = []
    for _ in range(7):
        started = time.perf_counter()
        await output_of(sys.executable, *arguments)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def refusal(path):
    """The command's own peak, from a parent that is small: a child's figure starts from its parent's size."""
    run = "import subprocess as s, sys, resource as r; assert s.call(sys.argv[1:], stderr=s.DEVNULL) == 1"
    peak, started = "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)", time.perf_counter()
    command = [sys.executable, "-c", f"{run}; {peak}", sys.executable, "-m", "controller", "validate", "-f", path]
    kibibytes = int(subprocess.check_output(command))
    return time.perf_counter() - started, kibibytes / 1024


async def measure(folder, _):
    (definition := folder / "apimodel.json").write_text(json.dumps(DEFINITION))
    quickstart, bare = ROOT / "manifests/examples/quickstart.yaml", await seconds("-c", "import pydantic, typer, yaml")
    for command in (("validate", "-f", quickstart), ("render", "-f", quickstart), ("import", definition)):
        yield (
            f"{command[0]} {await seconds('-m', 'controller', *command):.2f} s; "
            f"its libraries alone load in {bare:.2f} s"
        )
    for name, (make, _) in PAST_LIMITS.items():
        (path := folder / "past.yaml").write_text(make())
        taken, mebibytes = refusal(path)
        yield f"refusing {name}: {taken:.2f} s, {mebibytes:.0f} MiB"
