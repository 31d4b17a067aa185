import pytest

from controller.engine.errors import ArmError
from controller.engine.ids import ResourceId
from controller.engine.model import Kind, Later, Observed, Resource, Snapshot
from controller.engine.ownership import Record, read_record
from controller.engine.plan import Action, Planner

KIND = Kind("Test.Provider/things", entries={"rules": "name"}, read_only=("usedBy",))
GROUP = ResourceId.of_group("sub", "rg")
OWNER = "ns/demo"


def thing(name, tags=None, **properties):
    return Resource(KIND, GROUP.resource(KIND.type, name), {"tags": tags or {}, "properties": properties})


def plan(wanted, snapshot=None):
    return {step.id.name: step for step in Planner(OWNER, wanted, snapshot or Snapshot()).plan()}


def existing(*resources):
    return Snapshot({step.id: Observed(KIND, step.id, step.body) for step in plan(resources).values()})


def test_references_order_creation_and_reverse_it_for_deletion():
    base = thing("base")
    user = thing("user", on=base.id.reference())
    assert {name: step.blocked_by for name, step in plan([user, base]).items()} == {"user": {base.id}, "base": set()}
    assert {name: step.action for name, step in plan([], existing(user, base)).items()} == {
        "user": "delete",
        "base": "hold",
    }


def test_neither_a_back_reference_nor_a_tag_holds_anything():
    base = thing("base")
    other = thing("other", {"about": str(base.id)}, usedBy=base.id.reference())
    assert {step.action for step in plan([], existing(base, other)).values()} == {Action.DELETE}


def test_a_value_that_comes_later_makes_its_dependant_wait():
    base = thing("base")
    assert plan([base, thing("user", address=Later(base.id, "address"))], existing(base))["user"].blocked_by == {
        base.id
    }


def test_500_entries_fit_the_record_and_too_many_tags_are_refused_before_writing():
    rules = [{"name": f"rule-{n}"} for n in range(500)]
    (observed,) = existing(thing("big", rules=rules)).resources.values()
    assert len(read_record(observed, OWNER).entries) == 500
    assert max(map(len, observed.body["tags"].values())) == 256
    assert plan([thing("big", {f"tag-{n}": "" for n in range(35)}, rules=rules)])["big"].reason == "TooManyTags"


def test_the_stored_format_of_the_record():
    assert plan([thing("a", {"team": "x"})])["a"].body["tags"] == {
        "team": "x",
        "azurecluster-owner": "ns/demo",
        "azurecluster-record-kff476n4-0": "1:created:mbkxxx7b",
    }


@pytest.mark.parametrize("damaged", ["", "nonsense", "2:created:abcdefgh"])
def test_a_damaged_or_unknown_record_claims_nothing(damaged):
    (observed,) = existing(thing("a", {"team": "x"})).resources.values()
    observed.body["tags"] = dict.fromkeys(observed.body["tags"], damaged)
    assert read_record(observed, OWNER) == Record(created=False)


@pytest.mark.parametrize(
    ("status", "code", "message", "reason"),
    [
        (429, "RetryableError", "", "AzureBusy"),
        (429, "OperationNotAllowed", "too many", "Throttled"),
        (409, "OperationNotAllowed", "exceeding approved Cores quota", "QuotaExceeded"),
        (400, "InUseSubnetCannotBeDeleted", "", "InUse"),
        (200, "ZonalAllocationFailed", "", "NoCapacity"),
        (403, "LinkedAuthorizationFailed", "", "Unauthorized"),
        (409, "MissingSubscriptionRegistration", "", "AzureRejected"),
        (403, "RequestDisallowedByAzure", "", "RegionNotAllowed"),
        (504, "GatewayTimeout", "", "AzureUnavailable"),
    ],
)
def test_errors_are_told_apart_with_or_without_their_wrapper(status, code, message, reason):
    error = {"code": code, "message": message}
    assert {ArmError.from_body(status, body).retry_policy.reason for body in (error, {"error": error})} == {reason}
