"""What `ObservedState.updated` keeps must never be out of date."""

from dataclasses import fields, replace
from functools import cached_property

import pytest

from controller.machines.observed import ObservedState
from tests.support.examples import example
from tests.support.observed import Rehearsal

CACHED = [name for name, each in vars(ObservedState).items() if isinstance(each, cached_property)]
FIELDS = {each.name for each in fields(ObservedState)}


@pytest.fixture(scope="module")
def observed():
    return Rehearsal(example("quickstart")).observed()


def fields_behind(observed, name):
    read = set()

    class Watched(ObservedState):
        def __getattribute__(self, attribute):
            read.add(attribute)
            return super().__getattribute__(attribute)

    getattr(Watched(**{each: getattr(observed, each) for each in FIELDS}), name)
    return read & FIELDS


@pytest.mark.parametrize("name", CACHED)
def test_a_cached_property_goes_with_each_field_that_it_reads(observed, name):
    observed = replace(observed)
    before, behind = getattr(observed, name), fields_behind(observed, name)
    assert behind
    assert [each for each in behind if name in vars(observed.updated(**{each: getattr(observed, each)}))] == []
    kept = observed.updated(admin_group="other")
    assert getattr(kept, name) is before
    assert (kept.admin_group, observed.admin_group) == ("other", "")
