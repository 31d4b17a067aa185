"""Managed Run Commands: the way to etcd and to a machine's certificates, which works without the workload API."""

from collections.abc import Iterator
from functools import partial

from controller.api import names
from controller.api.cluster import Cluster
from controller.bootstrap.node_data import maintenance_script
from controller.engine.model import Deferred, Kind, Resource
from controller.machines.desired import DesiredMachines
from controller.machines.machine import TASK_TIMEOUT

RUN_COMMAND = Kind(
    names.RUN_COMMANDS,
    found_by="id",
    expand="instanceView",
    read_only=("instanceView",),
    write_only=("source.script",),
    goes_with_parent=True,
)


def build(cluster: Cluster, desired: DesiredMachines) -> Iterator[Resource]:
    for command in (each for each in desired.tasks if each.id.is_a(names.RUN_COMMANDS)):
        script = Deferred(" ".join(command.arguments), partial(maintenance_script, command.arguments), secret=False)
        properties = {"source": {"script": script}, "asyncExecution": False, "timeoutInSeconds": TASK_TIMEOUT}
        body = {**cluster.regional(dict(command.tags)), "properties": properties}
        yield Resource(RUN_COMMAND, command.id, body, frozen=command.frozen)
