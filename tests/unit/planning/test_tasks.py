from dataclasses import replace

import pytest

from controller.machines.machine import TaskRun, Verb
from controller.machines.plan import MachinePhase, MachinePlan
from controller.planning.tasks import Task, overdue
from tests.support.machines import NOW, machine


def hosts_with_a_run(age):
    first = machine(0, "")
    run = TaskRun(first.id.child("runCommands", Verb.ETCD_REMOVE), "task", started=NOW - age, running=True)
    return [replace(first, tasks=(run,)), machine(1, "")]


@pytest.mark.parametrize(("age", "host", "deleted"), [(10, "m0", 0), (719, "m0", 0), (720, "m1", 1)])
def test_a_run_command_that_outlives_its_timeout_is_deleted_and_the_next_host_tried(age, host, deleted):
    hosts = hosts_with_a_run(age)
    plan = Task(Verb.ETCD_REMOVE, "task").next_step(
        MachinePlan("m2", None, MachinePhase.DELETING, "leaving"), hosts, hosts, NOW
    )
    assert (plan.action.host.name, len(overdue(hosts, NOW))) == (host, deleted)
    assert bool(plan.problem) == bool(deleted)


@pytest.mark.parametrize(("hosts", "age", "stalls"), [(2, 720, False), (2, 1400, True), (1, 720, True)])
def test_it_stalls_where_no_other_host_can_try_or_the_run_outlives_its_deletion(hosts, age, stalls):
    fit, waiting = hosts_with_a_run(age)[:hosts], MachinePlan("m2", None, MachinePhase.DELETING, "leaving")
    assert Task(Verb.ETCD_REMOVE, "task").next_step(waiting, fit, fit, NOW).problem.user_must_act == stalls
