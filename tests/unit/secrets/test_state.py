import json
from secrets import token_hex

import pytest

from controller.clients.management import Secret
from controller.engine.errors import StallError
from controller.machines.state import ClusterState, Membership
from controller.secrets.state import decoded, encoded

STATE = ClusterState(
    resource_uid="uid",
    members={"vm": Membership(name="m0", state="leaving", since=1798524000.1234567)},
    accepted="key",
    specs={"key": {"location": "westeurope"}},
)


def read(data, ours=True):
    return decoded(Secret(data, {}, ours), "demo-azurecluster-state")


def test_it_comes_back_as_it_was_saved():
    assert read(encoded(STATE)) == STATE


@pytest.mark.parametrize("key", encoded(STATE))
@pytest.mark.parametrize("content", [None, b"", b"{", b"[]", b"\xff", b'{"version": "1"}', b"\x1f\x8b\x08"])
def test_a_damaged_one_is_as_good_as_lost_unless_the_secret_is_someone_elses(key, content):
    data = {name: value for name, value in (encoded(STATE) | {key: content}).items() if value is not None}
    assert read(data) is None
    with pytest.raises(StallError, match="is not ours"):
        read(data, ours=False)


def test_a_later_format_stalls():
    with pytest.raises(StallError) as raised:
        read({"state.json": json.dumps({"version": 2, "members": "in another form"}).encode()})
    assert raised.value.problem.reason == "StateTooNew"


def test_specs_that_would_not_fit_are_left_out():
    data = encoded(STATE.model_copy(update={"specs": {"key": {"files": token_hex(2**20)}}}))
    assert sum(map(len, data.values())) < 2**20
    assert (read(data).members, read(data).accepted_spec) == (STATE.members, None)
