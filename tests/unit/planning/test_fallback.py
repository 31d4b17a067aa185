import pytest

from controller.api.problems import Fault
from controller.api.status import ClusterStatus
from controller.api.versions import Version
from controller.machines.observed import ResourceMeta
from controller.machines.state import ClusterState
from controller.planning.fallback import accepted_spec, fallbacks, scope_of
from controller.planning.preflight import version_faults

A, B = {"name": "a", "count": 1}, {"name": "b", "count": 1}
ACCEPTED = {"kubernetes": {"version": "1.34.3"}, "controlPlane": {"count": 1}, "nodePools": [A, B]}
BIGGER, WRONG = B | {"count": 9}, {"vmSize": "?"}


@pytest.mark.parametrize(
    ("edit", "path", "in_force"),
    [
        (
            {"kubernetes": {"version": "1.33.4"}, "nodePools": [A, BIGGER]},
            "kubernetes.version",
            {"nodePools": [A, BIGGER]},
        ),
        ({"nodePools": [A | WRONG, BIGGER]}, "nodePools[0].vmSize", {"nodePools": [A, BIGGER]}),
        ({"nodePools": [A, BIGGER, {"name": "c"}]}, "nodePools[2].vmSize", {"nodePools": [A, BIGGER]}),
        pytest.param({"nodePools": [{"name": "c"}]}, "nodePools[0].vmSize", {}, id="a rename keeps the old pools"),
        ({"controlPlane": WRONG, "nodePools": [A]}, "controlPlane.vmSize", {"nodePools": [A]}),
        ({"jumpbox": WRONG, "additionalTags": {"a": "b"}}, "jumpbox.vmSize", {"additionalTags": {"a": "b"}}),
        (
            {"controlPlane": {}, "driftPolicy": "Report", "nodePools": []},
            "controlPlane.etcd",
            {"driftPolicy": "Report"},
        ),
    ],
)
def test_a_refused_edit_holds_only_what_it_touches(edit, path, in_force):
    assert (
        next(fallbacks(ACCEPTED | edit, ACCEPTED, {scope_of(Fault(f"spec.{path}", ""), ACCEPTED | edit)}, None))
        == ACCEPTED | in_force
    )


def test_with_no_accepted_spec_only_the_running_version_can_stand_in():
    fault = {"kubernetes"}
    assert not list(fallbacks(ACCEPTED, None, fault, None))
    assert [spec["kubernetes"] for spec in fallbacks(ACCEPTED, None, fault, Version(1, 35, 1))] == [
        {"version": "1.35.1"}
    ]


@pytest.mark.parametrize(
    ("uid", "saved", "trusted"), [("", None, True), ("", 4, True), ("", 5, False), ("other", 4, False)]
)
def test_an_old_states_spec_is_not_gone_back_to(uid, saved, trusted):
    state = ClusterState(generation=4, accepted="key", specs={"key": ACCEPTED})
    meta = ResourceMeta(uid, status=ClusterStatus(saved_generation=saved))
    assert accepted_spec(state, meta) == (ACCEPTED if trusted else None)


@pytest.mark.parametrize(
    ("wanted", "running", "words"),
    [
        ("1.34.0", ["1.34.3"], None),
        ("1.35.0", ["1.34.3"], None),
        ("1.36.0", [], None),
        ("1.36.0", ["1.34.3"], "skips"),
        ("1.35.0", ["1.33.4", "1.34.3"], "skips"),
        ("1.33.4", ["1.33.4", "1.34.3"], "cannot go back"),
    ],
)
def test_a_version_moves_by_one_minor_at_most(wanted, running, words):
    faults = version_faults(Version.parse(wanted), list(map(Version.parse, running)))
    assert [words in fault.message for fault in faults] == [True] * bool(words)
