from dataclasses import replace

import pytest

from controller.api.machines import Draining
from controller.machines.node import Node, Pod
from controller.planning.drain import next_drain_step
from tests.support.machines import NOW, machine

RUNNING, LEAVING = Pod("shop", "web"), Pod("shop", "web", NOW + 20)
STUCK = Pod("shop", "db", NOW - 600, ("example.com/keep",))
DISK = "kubernetes.io/csi/disk.csi.azure.com^data"


def step(traits="cordoned", timeout=None, **node):
    draining = machine(0, traits)
    draining = replace(draining, node=draining.node and replace(draining.node, **node))
    plan = next_drain_step(draining, None, Draining.model_construct(drain_timeout=timeout), NOW)
    return plan and (type(plan.action).__name__, plan.blocked_by, plan.problem and plan.problem.reason)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"traits": ""}, ("Cordon", "", None)),
        ({"traits": "nodeless"}, None),
        ({}, None),
        ({"pods": (RUNNING,)}, ("Evict", "", None)),
        ({"pods": (LEAVING,)}, ("NoneType", "pod shop/web is still terminating", None)),
        (
            {"pods": (LEAVING, STUCK)},
            ("NoneType", "pod shop/db is still terminating, with the finalizers example.com/keep", "DrainBlocked"),
        ),
        ({"traits": "cordoned down", "pods": (STUCK,)}, None),
        ({"traits": "cordoned down", "pods": (RUNNING,)}, ("Evict", "", None)),
        ({"pods": (STUCK, RUNNING), "timeout": "5s"}, None),
        ({"volumes": (DISK,)}, ("NoneType", f"volumes are still attached: {DISK}", None)),
        (
            {"volumes": (DISK,), "cordoned_at": NOW - 600},
            ("NoneType", f"volumes are still attached: {DISK}", "DrainBlocked"),
        ),
        ({"volumes": (DISK,), "timeout": "5s"}, None),
        ({"traits": "cordoned down", "volumes": (DISK,)}, None),
        ({"traits": "cordoned stopped", "volumes": (DISK,)}, None),
    ],
)
def test_what_a_drain_does_next_and_what_it_says_it_waits_for(arguments, expected):
    assert step(**arguments) == expected


def test_a_wait_wakes_for_its_timeout():
    waiting = machine(0, "cordoned")
    waiting = replace(waiting, node=replace(waiting.node, volumes=(DISK,)))
    assert next_drain_step(waiting, None, Draining.model_construct(drain_timeout="1m"), NOW).wake_at == NOW + 55


def test_volumes_count_while_in_use_or_attached_and_only_on_a_cordoned_node():
    metadata = {"name": "n", "creationTimestamp": "2027-01-01T00:00:00Z"}
    status = {"volumesInUse": ["a"], "volumesAttached": [{"name": "a"}, {"name": "b"}]}
    assert Node.of({"metadata": metadata, "status": status}).volumes == ()
    metadata["annotations"] = {"azurecluster.dev/retiring-since": "1"}
    node = Node.of({"metadata": metadata, "spec": {"unschedulable": True}, "status": status})
    assert (node.volumes, node.with_pods((), {"a"}).volumes) == (("a", "b"), ("b",))
