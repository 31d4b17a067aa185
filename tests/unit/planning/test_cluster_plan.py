"""The whole plan, for a cluster that has been Ready."""

import random
from copy import deepcopy
from dataclasses import replace

import pytest

from controller import services
from controller.api import names
from controller.api.problems import Fault
from controller.engine.model import Observed
from controller.engine.plan import Planner
from controller.machines.backends import disowned, find_unclaimed
from controller.machines.catalog import ASSUMED
from controller.machines.observed import Refusal
from controller.machines.state import ReplaceRequest
from controller.planning import compute_plan
from controller.planning.reads import further_reads
from tests.support.examples import example, node_rules, pool, rule
from tests.support.observed import Rehearsal

DAY = 86400
ON_VMS = {"availabilityProfile": "AvailabilitySet"}
OWN_IDENTITY = {"identity": {"type": "UserAssigned"}}
SSH = {"allowedCIDRs": ["192.0.2.0/24"]}


@pytest.fixture
def cluster():
    pools = [pool(**ON_VMS), pool("apps", 2, **OWN_IDENTITY)]
    return Rehearsal(example(nodePools=pools, jumpbox={}, ssh=SSH, networkSpec=node_rules(rule("web"))))


def steps(observed):
    return [f"{step.action} {step.id.name}" for step in compute_plan(observed).steps]


def status(cluster, **fields):
    cluster.meta = replace(cluster.meta, status=cluster.meta.status.model_copy(update=fields))


def denied(cluster):
    return cluster.changed(
        "demo-node-nsg", lambda nsg: nsg["properties"]["securityRules"][0]["properties"].update(access="Deny")
    )


def test_at_rest_nothing_more_is_read_written_or_saved(cluster):
    observed = cluster.observed()
    plan = compute_plan(observed)
    assert (list(further_reads(observed)), plan.steps, plan.machines.actions) == ([], (), ())
    assert plan.machines.state == cluster.state


@pytest.mark.parametrize(
    ("original", "name", "host_name"),
    [
        ("demo-control-plane-1", "demo-control-plane-1-restored", None),
        ("demo-control-plane-1", "demo-control-plane-4", None),
        ("demo-control-plane-1", "demo-control-plane-4", "demo-control-plane-4"),
        ("demo-workers-0", "demo-workers-0-restored", None),
        ("demo-workers-0", "demo-workers-0-20261201", None),
        ("demo-workers-0", "demo-workers-7", "demo-workers-7"),
        ("demo-jumpbox", "demo-jumpbox-copy", None),
        ("demo-apps", "demo-apps-copy", None),
        ("demo-workers-0-nic", "demo-workers-0-restored-nic-5f1c", None),
    ],
)
def test_a_copy_is_reported_and_left_alone_even_at_teardown(cluster, original, name, host_name):
    def rename(body):
        body["properties"]["vmId"] = "another"
        if host_name:
            body["properties"]["osProfile"]["computerName"] = host_name

    found = cluster.changed(original, rename)
    copy = replace(found, id=found.id.group.resource(found.kind.type, name))
    observed = cluster.observed(copy)
    plan = compute_plan(observed)
    assert (observed.unclaimed, plan.steps, plan.machines.actions) == ({copy.id}, (), ())
    assert all(group.settled for group in plan.machines.groups)

    snapshot, owner = cluster.world.snapshot.plus([copy]), observed.cluster.owner
    snapshot = disowned(owner, snapshot, find_unclaimed(owner, snapshot))
    teardown = {
        step.id for step in Planner(owner, (), snapshot, services.claims_at_deletion(owner, snapshot, None)).plan()
    }
    assert (found.id in teardown, copy.id in teardown) == (True, False)


def test_a_listed_vm_that_is_not_the_member_of_its_name_is_read_directly(cluster):
    earlier = cluster.changed("demo-control-plane-1", lambda vm: vm["properties"].update(vmId="earlier"))
    assert (earlier.id, False) in further_reads(cluster.observed(earlier))


def test_a_vm_is_deleted_only_by_name_and_only_while_it_is_the_same_one(cluster):
    observed = cluster.observed()
    assert not [step for step in Planner(observed.cluster.owner, (), observed.azure).plan() if step.kind.uid_field]
    cluster.edit(jumpbox=None)
    plan, jumpbox = compute_plan(cluster.observed()), cluster.find("demo-jumpbox")
    assert (plan.planner.decide(jumpbox.id, jumpbox).action, plan.causes[jumpbox.id].reason) == ("delete", "ScaleDown")
    later = cluster.changed("demo-jumpbox", lambda vm: vm["properties"].update(vmId="later"))
    assert plan.planner.decide(jumpbox.id, later) is None


def test_nothing_of_a_foreign_body_can_make_a_plan_fail(cluster):
    draw = random.Random(0)

    def spoilt(value):
        if isinstance(value, dict):
            return {k: None if draw.random() < 0.1 else spoilt(v) for k, v in value.items() if draw.random() > 0.2}
        return [spoilt(item) for item in value] if isinstance(value, list) else value

    originals = [
        each for each in cluster.world.snapshot.resources.values() if each.id.parent == each.id.group != each.id
    ]
    for _ in range(40):
        foreign = [
            Observed(each.kind, each.id.group.resource(each.kind.type, f"theirs-{n}"), spoilt(each.body) | {"tags": {}})
            for n, each in enumerate(originals)
            if not each.kind.owner_field
        ]
        roles = services.kind_of(assignment := originals[0].id.group.resource(names.ROLE_ASSIGNMENTS, "theirs"))
        assert steps(cluster.observed(*foreign, Observed(roles, assignment, {}))) == []


def test_someone_elses_change_is_drift_and_report_holds_it(cluster):
    nsg = denied(cluster)
    assert compute_plan(cluster.observed(nsg)).repairs == {nsg.id}
    cluster.edit(driftPolicy="Report")
    plan = compute_plan(cluster.observed(nsg))
    assert (plan.steps, [step.id for step in plan.drift]) == ((), [nsg.id])


def test_going_back_from_a_spec_that_was_tried_is_no_drift(cluster):
    cluster.edit(driftPolicy="Report")
    status(cluster, attempted_spec="another")
    plan = compute_plan(cluster.observed(denied(cluster)))
    assert (len(plan.steps), plan.drift, plan.repairs) == (1, (), set())


def test_what_a_later_revision_changes_is_no_drift(cluster, monkeypatch):
    monkeypatch.setattr(services, "REVISION", 2)
    plan = compute_plan(cluster.observed(denied(cluster)))
    assert (len(plan.steps), plan.repairs) == (1, set())


@pytest.mark.parametrize("policy", ["Correct", "Report"])
@pytest.mark.parametrize("why", ["CertificatesExpiring", "demo-control-plane-1", "demo-workers-0", "new-0"])
def test_replacing_a_machine_is_no_drift_and_says_why(cluster, why, policy):
    cluster.edit(driftPolicy=policy)
    if why == "CertificatesExpiring":
        cluster.world.now += 306 * DAY
    else:
        cluster.meta = replace(cluster.meta, replace=why)
    plans = cluster.settle()
    assert not [plan for plan in plans if plan.repairs or plan.drift]
    sent = [(step, plan.causes.get(step.id)) for plan in plans for step in plan.steps if step.kind.uid_field]
    reasons = {cause and cause.reason for step, cause in sent if step.action in ("create", "delete")}
    assert reasons == {why if why == "CertificatesExpiring" else "Requested"}


@pytest.mark.parametrize(
    ("lost", "event"),
    [
        ({"record"}, None),
        ({"state"}, None),
        ({"old state", "record"}, None),
        ({"old state", "status"}, None),
        ({"state", "record"}, None),
        ({"state", "record", "status"}, "ReplaceIgnored"),
        ({"uid", "record", "status"}, "ReplaceIgnored"),
    ],
    ids=lambda value: "+".join(sorted(value)) if isinstance(value, set) else None,
)
def test_a_request_is_not_carried_out_again_when_its_receipts_are_lost(cluster, lost, event):
    # The machine that has the name now came after the one that was asked for.
    asked = "demo-control-plane-1"
    before, cluster.state = (
        cluster.state,
        cluster.state.model_copy(update={"replace": ReplaceRequest(value=asked, uid="gone")}),
    )
    cluster.meta = replace(cluster.meta, replace=asked)
    cluster.settle()
    status(cluster, last_handled_replace=None if "status" in lost else asked)
    cluster.state = None if "state" in lost else before if "old state" in lost else cluster.state
    cluster.meta = replace(cluster.meta, uid="restored" if "uid" in lost else "")
    observed = cluster.observed()
    observed = replace(observed, workload=replace(observed.workload, record=None)) if "record" in lost else observed
    plan = compute_plan(observed)
    assert (plan.steps, plan.machines.outdated) == ((), set())
    assert [each.reason for each in plan.machines.events if each.reason != "ControlPlaneChanged"] == [event] * bool(
        event
    )


def test_a_group_that_cannot_make_machines_holds_up_no_other(cluster):
    sizes = {name.lower(): ASSUMED.size(name) for name in ("Standard_D2s_v5", "Standard_D4s_v5")}
    cluster.edit(
        nodePools=[pool(count=3, **ON_VMS), pool("apps", 2, vmSize="Standard_Z9", **OWN_IDENTITY)],
        jumpbox={"vmSize": "Standard_Z9"},
    )
    plan = compute_plan(replace(cluster.observed(), catalog=replace(ASSUMED, sizes=sizes, offers_any_size=False)))
    assert {step.id.name for step in plan.steps} == {"demo-workers-2", "demo-workers-2-nic"}
    ((reason, message, _),) = (vars(problem).values() for problem in plan.machines.problems)
    assert (reason, "spec.nodePools[1].vmSize" in message, "jumpbox, nodePools/apps" in message) == (
        "InvalidSpec",
        True,
        True,
    )


@pytest.mark.parametrize(
    "change", [{"zones": ["1"]}, {"osDisk": {"managedDisk": {"storageAccountType": "Standard_LRS"}}}]
)
def test_no_machine_goes_for_an_edit_that_its_scale_set_cannot_take(cluster, change):
    eager = {"rollout": {"maxUnavailable": 1}, **OWN_IDENTITY}
    cluster.edit(nodePools=[pool(**ON_VMS), pool("apps", 2, **eager, **change)])
    plan = compute_plan(cluster.observed())
    assert (plan.steps, plan.machines.actions) == ((), ())
    assert [problem.reason for problem in plan.machines.problems] == ["ImmutableField"]


def test_a_dropped_pool_waits_for_an_autoscaled_one_that_lists_no_instance_yet(cluster):
    cluster.edit(nodePools=[pool("elastic", 3, autoscaling={"minCount": 3, "maxCount": 9})])
    (creation,) = (step for step in compute_plan(cluster.observed()).steps if step.id.name == "demo-elastic")
    plan = compute_plan(cluster.observed(Observed(creation.kind, creation.id, creation.body))).machines
    assert (plan.actions, "nodePools/elastic" in plan.state.rolled_out) == ((), False)


def test_an_autoscaled_pools_size_is_recorded_so_that_its_failed_instance_can_go():
    cluster = Rehearsal(example(nodePools=[pool(count=1, autoscaling={"minCount": 1, "maxCount": 9})]))
    failure = {"provisioningState": "Failed", "instanceView": "azurecluster: step postKubeadmCommands failed"}
    failed = [cluster.changed(name, lambda body: body["properties"].update(failure)) for name in ("demo-workers", "0")]
    cluster.world.now += 1300
    (step,) = (each for each in compute_plan(cluster.observed(*failed)).steps)
    assert (step.patch, set(step.body), step.body["tags"]["azurecluster-surge"]) == (True, {"tags"}, "1:")


def test_a_node_whose_provider_id_is_not_azures_is_still_drained(cluster):
    cluster.edit(nodePools=[pool(count=1, **ON_VMS), pool("apps", 2, **OWN_IDENTITY)])
    observed = cluster.observed()
    nodes = {name: replace(node, provider_id=f"custom://{name}") for name, node in observed.nodes.items()}
    plan = compute_plan(replace(observed, workload=replace(observed.workload, nodes=nodes)))
    assert (plan.steps, [type(action).__name__ for action in plan.machines.actions]) == ((), ["Cordon"])


def test_a_group_whose_edit_is_refused_stays_on_the_spec_that_it_was_rolled_to(cluster):
    cluster.edit(kubernetes={"maxPods": 50})
    refusal = Refusal(
        (("InvalidSpec", Fault("spec.nodePools[1].vmSize", "is wrong")),), groups=frozenset({"nodePools/apps"})
    )
    plan = compute_plan(replace(cluster.observed(), refusal=refusal)).machines
    assert [bool(group.outdated) for group in plan.groups] == [True, True, False, False]


@pytest.mark.parametrize(
    ("holder", "identity"), [("demo-control-plane-0", "demo-control-plane"), ("demo-apps", "demo-pool-apps")]
)
def test_machines_whose_identity_was_made_anew_stay_outdated_whatever_azure_shows_later(cluster, holder, identity):
    def given(client):
        ids = {str(cluster.find(identity).id): {"clientId": client}}
        return cluster.changed(holder, lambda body: body["identity"].update(userAssignedIdentities=ids))

    current = cluster.find(identity).properties["clientId"]
    assert not compute_plan(cluster.observed(given(current))).machines.outdated
    plan = compute_plan(cluster.observed(given("dead")))
    assert plan.machines.outdated
    (marking,) = (step for step in plan.steps if step.id.name == holder)
    cluster.world.now += 1
    cluster.world.write(marking)
    assert compute_plan(cluster.observed(given(current))).machines.outdated == plan.machines.outdated
    cluster.settle()
    assert not plan.machines.outdated & {
        m.id for m in cluster.observed().inventory.machines if m.created < cluster.world.now
    }


@pytest.mark.parametrize("name", ["demo-control-plane-0", "demo-workers-0", "demo-jumpbox"])
@pytest.mark.parametrize("extension", ["policy", None])
def test_a_vm_is_written_again_for_a_failure_unless_that_is_an_extensions(cluster, name, extension):
    def fail(vm):
        failures = [{"name": extension, "statuses": [{"code": "ProvisioningState/failed/1"}]}] * bool(extension)
        vm["properties"] |= {"provisioningState": "Failed", "instanceView": {"extensions": deepcopy(failures)}}

    observed = cluster.observed(failed := cluster.changed(name, fail))
    expected = [] if extension else [f"update {name}"]
    assert (list(further_reads(observed)), steps(observed)) == ([(failed.id, True)], expected)
