from dataclasses import replace

import pytest

from controller.machines.machine import EtcdMember, TaskRun
from controller.machines.node import Node
from controller.machines.plan import RunTask
from controller.machines.state import ClusterState, MachinesRecord, Membership, RecordedMember, ReplaceRequest
from controller.planning.control_plane import membership, plan_control_plane
from controller.planning.control_plane.view import ControlPlaneView
from tests.support.machines import NOW, TARGET, machine, summary

DAY = 86400


def plane(*entries, count=3, state=None, **fields):
    """Each entry is a machine's membership and its traits, as in `member: old`. `gone` leaves only the membership."""
    parts = [(ordinal, *each.partition(":")[::2]) for ordinal, each in enumerate(entries)]
    members = {f"uid-{n}": Membership(name=f"m{n}", state=word, since=NOW - 20) for n, word, _ in parts if word}
    machines = tuple(machine(n, traits) for n, _, traits in parts if "gone" not in traits)
    state = ClusterState(members=members, members_changed_at=NOW - 1, **(state or {}))
    names, occupied = {f"m{n}": n for n in range(count + 1)}, frozenset(each.name for each in machines)
    record = MachinesRecord.of(state, TARGET.template_hash)
    defaults = {"target": TARGET, "now": NOW, "names": names, "occupied": occupied, "record": record}
    return ControlPlaneView(machines, state, count, **(defaults | fields))


def states(intent):
    return " ".join(f"{each.name}={each.state}" for each in intent.state.members.values() if each.state != "member")


def tasks(intent):
    actions = (each.action for each in intent.plan.machines if isinstance(each.action, RunTask))
    return [(str(action.verb), action.host.name, *action.arguments) for action in actions]


def answered(view, *members):
    """The view once its task has ended, and printed these members. A star marks one that is unhealthy."""
    intent = plan_control_plane(view)
    (run,) = (each.action for each in intent.plan.machines if isinstance(each.action, RunTask))
    listed = tuple(EtcdMember(name.rstrip("*"), not name.endswith("*")) for name in members)
    result = TaskRun(run.host.child("runCommands", run.verb), run.task, done=True, members=listed)
    machines = tuple(replace(each, tasks=(result,)) if each.id == run.host else each for each in view.machines)
    return replace(view, machines=machines, state=intent.state)


M, OLD = "member", "member: old"
CASES = {
    "at rest": (plane(M, M, M), {}, ""),
    "grows side by side": (plane(M), {"m1": "Create ScaleUp", "m2": "Create ScaleUp"}, ""),
    "admits one at a time": (
        plane(M, ":standby", ":standby"),
        {"m1": "joining", "m2": "waiting for its turn ScaleUp"},
        "m1=joining",
    ),
    "admits none that is booting": (plane(M, M, ":standby booting"), {"m2": "waiting for its turn ScaleUp"}, ""),
    "starts a joiner that is on record": (plane(M, M, "joining: standby"), {"m2": "Bootstrap"}, "m2=joining"),
    "but not before": (plane(M, M, "joining: standby", record=None), {"m2": "joining"}, "m2=joining"),
    "trusts the script and not the kubelet": (plane(M, M, "joining: running"), {"m2": "Bootstrap"}, "m2=joining"),
    "a joiner that has been ready is a member, blip or not": (plane(M, M, "joining: blip"), {"m2": "not ready"}, ""),
    "failed joiners that work leave one at a time": (
        plane(M, "leaving: failed", "joining: failed", now=NOW + 1300),
        {"m1": "Cordon", "m2": "Bootstrap"},
        "m1=leaving m2=joining",
    ),
    "lets a joiner stay": (plane(M, M, "joining"), {}, ""),
    "a roll adds first": (plane(OLD, OLD, OLD), {"m3": "Create SpecChanged"}, ""),
    "and then removes": (plane(OLD, OLD, OLD, "joining"), {"m2": "Cordon SpecChanged"}, "m2=leaving"),
    "a new version can be taken back": (plane(M, M, M, "joining: newer"), {"m3": "Cordon SpecChanged"}, "m3=leaving"),
    "an outdated joiner that is needed stays": (plane(M, M, "joining: old"), {"m3": "Create SpecChanged"}, ""),
    "a dead identity rolls": (plane("member: dead-identity", count=1), {"m1": "Create IdentityChanged"}, ""),
    "certificates roll": (
        plane(M, count=1, target=replace(TARGET, renews_certificates=True), now=310 * DAY),
        {"m1": "Create CertificatesExpiring"},
        "",
    ),
    "a request rolls": (
        plane(M, count=1, state={"replace": ReplaceRequest(uid="uid-0")}),
        {"m1": "Create Requested"},
        "",
    ),
    "shrinks one at a time": (plane(M, M, M, count=1), {"m2": "Cordon ScaleDown"}, "m2=leaving"),
    "leaves the load balancer once drained": (
        plane(M, "leaving: cordoned", count=1),
        {"m1": "LeaveLoadBalancer"},
        "m1=leaving",
    ),
    "and then etcd": (plane(M, "leaving: cordoned unserved", count=1), {"m1": "RunTask"}, "m1=leaving"),
    "an external etcd is not asked": (
        plane(M, "leaving: cordoned unserved", count=1, local_etcd=False),
        {"m1": "Delete"},
        "m1=left",
    ),
    "is deleted once it has left": (plane(M, "left: cordoned", count=1), {"m1": "Delete"}, "m1=left"),
    "but never undrained": (plane(M, "left", count=1), {"m1": "Cordon"}, "m1=left"),
    "its Node goes last": (
        plane(M, "left: gone", count=1, orphans=(Node("m1", "new"),)),
        {"m1": "DeleteNode"},
        "m1=left",
    ),
    "a blip is waited out, and holds a roll": (plane("member: blip", OLD, OLD), {"m0": "not ready"}, ""),
    "a dead member leaves before its successor is made": (
        plane("member: down", M, M),
        {"m0": "Cordon Lost"},
        "m0=leaving",
    ),
    "so does one whose VM is gone": (plane("member: gone", M, M), {"m0": "RunTask Lost"}, "m0=leaving"),
    "but not while another joins": (
        plane("member: gone", M, M, "joining: running"),
        {"m0": "leaving etcd Lost", "m3": "Bootstrap"},
        "m0=leaving m3=joining",
    ),
    "the dead go one at a time": (
        plane("member: gone", "member: gone", M, M, M, count=5),
        {"m0": "RunTask Lost", "m1": "leaving etcd Lost"},
        "m0=leaving m1=leaving",
    ),
    "none goes at the cost of quorum": (
        plane("member: down", "member: down", M),
        {"m0": "not ready Held", "m1": "not ready Held"},
        "",
    ),
    "a last member gets its successor first": (
        plane("member: down", count=1),
        {"m0": "not ready", "m1": "Create Lost"},
        "",
    ),
    "a Node without a machine may be a member": (
        plane(M, count=1, orphans=(Node("m7", "new"),)),
        {"m7": "RunTask Lost"},
        "m7=leaving",
    ),
    "an unneeded standby simply goes": (plane(M, ":standby", count=1), {"m1": "Delete ScaleDown"}, ""),
    "without the API every machine stays": (plane("member: nodeless old", ":standby old", api_answers=False), {}, ""),
    "a refused spec makes and removes nothing": (plane(OLD, OLD, OLD, count=1, target=None), {}, ""),
    "the first initialises": (plane(count=1, initialized=False), {"m0": "Create ScaleUp"}, ""),
    "and is made anew until it has": (
        plane(":first standby old", count=1, initialized=False),
        {"m0": "Delete SpecChanged"},
        "",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_machines_next_step(case):
    view, steps, memberships = CASES[case]
    intent = plan_control_plane(view)
    assert (summary(intent.plan), states(intent)) == (steps, memberships)


@pytest.mark.parametrize(
    ("view", "reason", "words"),
    [
        (plane("member: gone", ":standby", api_answers=False), "ControlPlaneLost", "never makes an empty cluster"),
        (
            plane("member: nodeless stopped", "member: nodeless stopped", "member: nodeless", api_answers=False),
            "ControlPlaneStopped",
            "m0 is deallocated, m1 is deallocated. To start them: az vm start --ids /subscriptions/",
        ),
        (
            plane("member: gone", "member: gone", "member: nodeless", api_answers=False),
            "EtcdQuorumLost",
            "m0, m1 are gone",
        ),
        (
            plane("member: nodeless", "joining: nodeless stopped", count=1, api_answers=False),
            "ControlPlaneStopped",
            "m1 is",
        ),
        (plane("member: down", "member: down", M), "RepairHeld", "quorum"),
        (plane(OLD, count=1, names={"m0": 0}), "NotOurs", "No name is free"),
    ],
)
def test_what_the_user_must_see_to(view, reason, words):
    problem = plan_control_plane(view).plan.all_problems[0]
    assert (problem.reason, problem.user_must_act, words in problem.message) == (reason, True, True)


def test_certificates_that_have_run_out_are_renewed_without_the_api_where_the_vm_runs():
    view = plane("member: nodeless", "member: nodeless", "member: nodeless stopped", api_answers=False, now=366 * DAY)
    assert tasks(plan_control_plane(view)) == [("renew-certificates", "m0"), ("renew-certificates", "m1")]


def test_one_stopped_machine_does_not_explain_a_silent_api():
    view = plane("member: nodeless stopped", "member: nodeless", "member: nodeless", api_answers=False)
    assert not plan_control_plane(view).plan.all_problems


UNVERIFIED = {"members_verified": False}
NEWER_RECORD = MachinesRecord(seats={"m0": RecordedMember(state="left", since=NOW - 0.5)})


@pytest.mark.parametrize(
    "view",
    [
        pytest.param(plane(M, M, state=UNVERIFIED), id="imported, and a machine is due"),
        pytest.param(plane(M, M, M, ":"), id="a machine with a Node has no membership"),
        pytest.param(plane(M, M, M, ":nodeless"), id="a machine whose script ran has none"),
        pytest.param(plane(M, M, M, "left: cordoned", state=UNVERIFIED), id="imported, and a deletion is due"),
        pytest.param(plane(M, M, M, M, record=NEWER_RECORD), id="the workload cluster's record is newer"),
    ],
)
def test_a_state_in_doubt_changes_nothing_before_etcd_is_asked(view):
    intent = plan_control_plane(view)
    assert tasks(intent) == [("etcd-members", "m0")]
    assert set(summary(intent.plan).values()) <= {"RunTask", "leaving"}
    assert not intent.state.members_verified


@pytest.mark.parametrize(
    "view", [plane(":", ":", ":"), plane(M, M, M, state=UNVERIFIED), plane(":", ":", ":", ":", local_etcd=False)]
)
def test_rest_and_an_external_etcd_need_no_list(view):
    assert not tasks(plan_control_plane(view))


def test_a_membership_does_not_pass_to_a_later_vm_of_its_name():
    view = plane(M, M, "left")
    view = replace(view, machines=(*view.machines[:2], replace(view.machines[2], uid="later")))
    intent = plan_control_plane(view)
    assert (intent.state.members["later"].state, "uid-2" in intent.state.members) == ("member", False)
    assert intent.plan.settled


@pytest.mark.parametrize(
    ("entries", "listed", "steps"),
    [
        pytest.param((M, M), ("m0", "m1"), {"m2": "Create ScaleUp"}, id="as believed"),
        pytest.param((M, M), ("m0", "m1", "m9*"), {"m9": "RunTask Lost"}, id="a dead member has no machine"),
        pytest.param((M, M), ("m0", "m1", "theirs"), {"m2": "Create ScaleUp"}, id="a live one is somebody's"),
        pytest.param((M, M, M, M), ("m0", "m2", "m3"), {"m1": "Cordon Lost"}, id="one has left already"),
        pytest.param(
            (M, M, M, "left: cordoned unserved"), ("m0", "m1", "m2", "m3"), {"m3": "RunTask Lost"}, id="not yet"
        ),
        pytest.param((M, M, ":standby"), ("m0", "m1", "m2"), {"m2": "RunTask"}, id="a standby is a member"),
    ],
)
def test_etcds_list_has_the_last_word(entries, listed, steps):
    intent = plan_control_plane(answered(plane(*entries, state=UNVERIFIED), *listed))
    assert intent.state.members_verified
    assert {name: step.partition(" ")[0] for name, step in summary(intent.plan).items()} == {
        name: step.partition(" ")[0] for name, step in steps.items()
    }


@pytest.mark.parametrize("listed", [("a", "b", "c"), ("m0",), ("m0", "m1", "renamed")])
def test_a_list_that_would_retire_serving_machines_stalls_and_is_read_again(listed):
    view = answered(plane(OLD, OLD, OLD, state=UNVERIFIED), *listed)
    intent = plan_control_plane(view)
    assert (intent.plan.machines, states(intent), intent.plan.problems[0].reason) == ((), "", "EtcdMembersDiffer")
    assert tasks(plan_control_plane(replace(view, now=NOW + 300))) == [("etcd-members", "m0")]


def test_members_whose_scripts_look_unfinished_stay_once_etcd_lists_them():
    view = plane(":", ":running", ":running", now=NOW + 5000, record=None)
    intent = plan_control_plane(answered(view, "m0", "m1", "m2"))
    assert (states(intent), [each.action for each in intent.plan.machines if each.action]) == ("", [])


def test_a_removal_ends_on_the_scripts_word_and_finds_other_dead_members():
    view = plane(M, "leaving: cordoned unserved", count=1)
    assert tasks(plan_control_plane(view)) == [("etcd-remove", "m1", "m1")]
    assert states(plan_control_plane(answered(view, "m0", "m5*"))) == "m1=left m5=leaving"


@pytest.mark.parametrize(
    ("run", "host_traits", "expected"),
    [
        ({"running": True, "started": NOW - 600}, "", ("m1", 0, False)),
        ({"started": NOW - 1}, "", ("m1", 0, False)),
        ({"started": NOW - 9}, "", ("m2", 1, True)),
        ({"running": True, "started": NOW - 9}, "blip", ("m2", 1, True)),
    ],
)
def test_a_task_is_waited_for_and_then_tried_on_the_next_host(run, host_traits, expected):
    view = answered(plane("leaving: gone", M, M))
    (earlier,) = view.machines[0].tasks
    host = replace(machine(1, host_traits), tasks=(replace(earlier, done=False, **run),))
    plans = plan_control_plane(replace(view, machines=(host, view.machines[1]))).plan.machines
    (action,) = (each.action for each in plans if each.action)
    assert (action.host.name, action.attempt, action.start_at is not None) == expected


def test_an_imported_entry_binds_only_to_a_vm_that_is_older():
    seats = {name: RecordedMember(state="left", since=50.5) for name in ("m0", "m1", "m2")}
    vms = [replace(machine(0), created=50), replace(machine(1), created=51)]
    members = membership.imported(MachinesRecord(seats=seats), vms, {"m0", "m1"})
    assert {key: each.since for key, each in members.items()} == {"uid-0": 50.5, "etcd/m2": 50.5}


def test_new_machines_spread_over_the_zones_that_will_be_left():
    view = plane(OLD, OLD, M, zones=("1", "2", "3"))
    zoned = tuple(replace(each, zone=zone) for each, zone in zip(view.machines, "231", strict=True))
    (new,) = plan_control_plane(replace(view, machines=zoned)).plan.machines
    assert new.action.zone == "2"
