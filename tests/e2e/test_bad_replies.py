"""Between the operator and Azure, something drops, garbles or answers calls."""

import json

import pytest

from controller.sandbox.arm.faults import Flaky, OtherReply
from tests.support.cluster import condition
from tests.support.examples import pool
from tests.support.monitoring import metric
from tests.support.waiting import until

SMALL = {"controlPlane": {"count": 1}, "nodePools": [pool(count=1)]}
HTML = {"body": b"<html>Not here</html>", "headers": {"Content-Type": "text/html"}}


def as_json(value, **fields):
    return {"body": json.dumps(value).encode(), "headers": {"Content-Type": "application/json"}, **fields}


NOT_AZURES = {
    "html": HTML,
    "empty": {},
    "another's code": as_json({"error": {"code": "NotFound", "message": "no route"}}),
}


@pytest.mark.parametrize("reply", NOT_AZURES)
@pytest.mark.sampled("html")
async def test_a_404_that_is_not_azures_is_no_proof_that_the_cluster_has_gone(cluster, azure, reply):
    await cluster.converge(**SMALL)
    azure.fault(OtherReply, method="GET", status=404, **NOT_AZURES[reply])
    await cluster.start_deleting()
    await cluster.wait(lambda status: "Reading subscription" in condition(status, "Ready")["message"])
    assert await cluster.secret("ca")
    azure.lift()
    await cluster.annotate("azurecluster.dev/reconcile", "now")
    await cluster.gone()
    assert not azure.all()


async def test_a_cluster_is_built_and_deleted_while_one_call_in_five_fails(cluster, azure):
    azure.fault(Flaky, seed=16)
    await cluster.apply(**SMALL)
    await cluster.ready(90)
    await cluster.delete()
    assert {429, 500, 503} <= {call.status for call in azure.calls}
    assert not azure.all()


async def test_an_empty_reply_is_a_reply(cluster, azure, sandbox, shared_operator):
    async def counted(code):
        return await metric(sandbox, shared_operator, "azurecluster_arm_requests_total", code=code)

    await cluster.converge("network-only")
    unanswered = await counted("none")
    await cluster.delete()
    azure.forget_calls()
    azure.fault(OtherReply, status=429, headers={"Retry-After": "300"})
    await cluster.apply("network-only")
    assert "Next try" in (await cluster.condition("Reconciling", reason="Throttled"))["message"]
    assert (len(azure.calls), await counted("none")) == (1, unanswered)


GARBLED = {
    "cut off": as_json({}) | {"body": b'{"value": [{"id": "/subscr'},
    "html": HTML,
    "empty object": as_json({}),
    "text for an error": as_json({"error": "text"}),
    "another resource": as_json({"id": "/subscriptions/a/resourceGroups/other", "name": "other", "value": 1}),
    "another group's list": as_json(
        {"value": [{"id": "/subscriptions/a/resourceGroups/b/providers/A.B/c/d", "type": "A.B/c"}]}
    ),
}


async def test_a_reply_that_is_not_what_was_asked_for_is_an_outage_and_costs_no_write(cluster, azure):
    await cluster.converge("network-only")
    azure.forget_calls()
    for reply in GARBLED.values():
        for path in ("/demo$", "/loadBalancers$", "/resources$"):
            azure.fault(OtherReply, path, **reply)
            assert (await cluster.one_pass())["reason"] == "AzureUnavailable", (path, reply)
            azure.lift()
    await cluster.repaired()
    assert not azure.writes()


async def test_a_write_that_a_sign_in_page_answers_is_not_taken_for_done(cluster, azure):
    azure.fault(OtherReply, "/virtualNetworks/", method="PUT", **HTML)
    await cluster.apply("network-only")
    await cluster.condition("VirtualNetworkReady", "False", "AzureUnavailable")
    await until(lambda: len(azure.writes("virtualNetworks")) > 1)
    assert not [message for message in await cluster.events() if "virtualNetworks" in message]
    azure.lift()
    await cluster.repaired()
