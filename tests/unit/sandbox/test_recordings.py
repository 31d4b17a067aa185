"""Replays calls recorded against real Azure (from kubernetes-sigs/cloud-provider-azure, Apache-2.0).

Each reply must have the recorded status, error code, fields and values. The exceptions are all listed here.
"""

import json
import re

import pytest

from controller.sandbox.arm.faults import FailRequest
from controller.sandbox.arm.providers.addresses import PublicIPs
from tests.support.examples import SHARED_DATA

RECORDINGS = SHARED_DATA / "arm-recordings"
FILES = sorted(path.stem for path in RECORDINGS.glob("*.json"))
pytestmark = pytest.mark.needs_data(RECORDINGS.name)

# Must be there, but with any value: Azure makes them up, the recorder scrubbed them, or they are prose.
ANY_VALUE = re.compile(
    r"etag|resourceGuid|uniqueId|vmId|internalId|(principal|client|tenant|placementGroup)Id|ipAddress|ipPrefix|alias"
    r"|internalDomainNameSuffix|exactVersion|secretUriWithVersion|nextLink|message|description|value|(created|lastModified)(By|At)"
    r"|created|updated|key[12]|.*[tT]ime.*"
)
MADE_UP = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}")

STATE = "provisioningState"
WITH_TAGGED_GROUP = ("availabilityset", "disk", "virtualmachine", "virtualmachinescaleset", "virtualmachinescalesetvm")
EXCEPTIONS = {
    **{(name, 0): ("tags", "that subscription put tags on each new group") for name in WITH_TAGGED_GROUP},
    ("natgateway", 0): ("status|tags", "the group was left over from an earlier run, with that subscription's tags"),
    ("virtualnetwork", 6): ("status", "answers 201 to an update, unlike every other network type; probably edited"),
    ("natgateway", 1): ("status|ipAddress", "the IP was left over from an earlier run, so this was an update"),
    ("interface", 4): ("Azure-AsyncOperation", "lacks the header that other recordings of NIC writes all have"),
    ("interface", 7): ("Azure-AsyncOperation", "the same"),
    ("virtualmachine", 4): ("Azure-AsyncOperation", "the same"),
    ("virtualmachine", 12): ("Azure-AsyncOperation", "the same, for a VM"),
    ("interface", 10): ("status", "answers 200 to a delete that it then polls; probably edited"),
    ("backendaddresspool", 6): (STATE, "we finish a write to a load balancer without members at once"),
    ("vault", 2): (STATE, "was read while DNS was still being registered; the replay waits for each operation"),
    ("secret", 2): (STATE, "the same"),
    ("vault", 12): ("missing", "the purge's poll has a body of its own; we send none, and no client reads it"),
    ("virtualmachinescalesetvm", 7): ("missing", "we report power and provisioning state, not the guest's details"),
}


def differences(recorded, ours, path="", key=""):
    if isinstance(recorded, dict) and isinstance(ours, dict):
        yield from (f"{path}.{name}: missing" for name in recorded.keys() - ours.keys())
        yield from (f"{path}.{name}: not in the recording" for name in ours.keys() - recorded.keys())
        for name in recorded.keys() & ours.keys():
            yield from differences(recorded[name], ours[name], f"{path}.{name}", name)
    elif isinstance(recorded, list) and isinstance(ours, list) and len(recorded) == len(ours):
        for index, pair in enumerate(zip(recorded, ours, strict=True)):
            yield from differences(*pair, f"{path}[{index}]", key)
    elif isinstance(recorded, dict) and ours is None:
        yield f"{path}: missing"
    elif ANY_VALUE.fullmatch(key) and type(recorded) is type(ours) and not isinstance(ours, list):
        return
    elif MADE_UP.sub("", str(recorded).lower()) != MADE_UP.sub("", str(ours).lower()):
        yield f"{path}: {ours!r}, recorded {recorded!r}"


@pytest.mark.parametrize("name", FILES)
async def test_the_simulator_answers_as_azure_did(arm, name, monkeypatch):
    # The recording is from before Basic addresses were retired.
    monkeypatch.setattr(PublicIPs, "basic_is_retired", name != "publicipaddress")
    found, latest = [], {}
    for number, call in enumerate(json.loads((RECORDINGS / f"{name}.json").read_text())):
        url = call["url"]
        if re.search(r"/\w*operation\w*/", url, re.IGNORECASE):
            url = latest.get("Azure-AsyncOperation") or latest["Location"]
        elif "skiptoken" in url:
            url = latest["nextLink"]
        if call["status"] == 504:
            arm.cloud.faults.add(FailRequest(status=504, code="GatewayTimeout", times=1))
        answer = await arm.call(call["method"], url, call["request_body"], call["request_headers"])
        if call["method"] != "GET":
            latest = dict(answer.headers)
        elif "nextLink" in (answer.body or {}):
            latest = answer.body
        # The recorder dropped every poll but the last.
        await arm.settled()

        wrong = list(differences(call["response_body"], answer.body))
        if answer.status != call["status"]:
            wrong.append(f"status: {answer.status}, recorded {call['status']}")
        recorded_headers = {header.lower() for header in call["response_headers"]}
        wrong += [
            h
            for h in ("Azure-AsyncOperation", "Location", "ETag")
            if (h in answer.headers) != (h.lower() in recorded_headers)
        ]
        if (name, number) in EXCEPTIONS:
            unexcused = [each for each in wrong if not re.search(EXCEPTIONS[name, number][0], each)]
            assert unexcused != wrong, f"call {number} no longer needs its exception"
            wrong = unexcused
        found += [f"{number} {call['method']}: {each}" for each in wrong]
    assert not found, "\n".join(found)
