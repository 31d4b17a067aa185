from dataclasses import replace

import pytest

from controller.api import stored
from controller.api.validation import parse_cluster
from controller.engine.model import Snapshot
from controller.machines.catalog import ASSUMED, assumed
from controller.machines.jumpbox import jumpbox_size
from controller.machines.sizes import SizeName
from controller.planning import compute_plan, preflight
from controller.planning.admission import objections, review
from tests.support.compute import CATALOG, NEW_CATALOG
from tests.support.examples import DEFINITION, EXAMPLES, documents, example, pool
from tests.support.imports import imported
from tests.support.observed import Rehearsal

RETIRED = "B2s B1ms A2_v2 A4m_v2 D2 DS3 D2_v2 DS11-1_v2 D2s_v3 E8-4s_v3 F4 F4s F4s_v2 G2 GS5 L8s L8s_v2 D2_v2_Promo"
CURRENT = "B2s_v2 B2als_v2 D2s_v4 D2ds_v6 DC2s_v3 E2s_v5 F2as_v6 FX4mds L8s_v3 M8ms NC4as_T4_v3 NV6ads_A10_v5 Z"


@pytest.mark.parametrize("name", [*RETIRED.split(), *CURRENT.split()])
def test_a_retired_series_is_known_by_its_name(name):
    assert SizeName.parse(f"Standard_{name}").is_retired == (name in RETIRED.split())


def test_a_retired_size_is_a_warning_even_for_a_new_cluster():
    observed = Rehearsal(
        example(nodePools=[pool(vmSize="Standard_D2_v3")], jumpbox={"vmSize": "Standard_B2s"})
    ).observed()
    result = review(replace(observed, cluster=observed.cluster.as_built(Snapshot())))
    assert (result.refused, [each.path for each in result.warnings]) == (
        (),
        ["spec.nodePools[0].vmSize", "spec.jumpbox.vmSize"],
    )


def test_a_new_subscription_is_told_why_a_size_is_missing():
    (fault,) = preflight.unavailable(parse_cluster(example(nodePools=[pool(vmSize="Standard_D2_v3")])), NEW_CATALOG)
    assert "retired series" in fault.message


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_no_example_earns_a_warning(path):
    for cluster in (parse_cluster(each) for each in documents(path.stem) if each["kind"] == "AzureCluster"):
        assert objections(cluster, assumed(cluster.spec.on_stack_hub)) == []


def test_import_says_which_sizes_are_retired():
    assert "spec.nodePools[0].vmSize: Standard_D2_v3 is of a retired series" in imported(DEFINITION)[1]


def lacking(word):
    return replace(CATALOG, sizes={name: size for name, size in CATALOG.sizes.items() if word not in name})


@pytest.mark.parametrize(
    ("base", "catalog", "size"),
    [
        ("quickstart", NEW_CATALOG, "Standard_B2als_v2"),
        ("quickstart", lacking("als_v2"), "Standard_B2ls_v2"),
        ("quickstart", lacking("s_v2"), "Standard_B2s"),
        ("stack-hub", ASSUMED, "Standard_B2s"),
    ],
)
def test_a_new_jumpbox_gets_a_size_that_is_on_offer(base, catalog, size):
    assert jumpbox_size(parse_cluster(example(base, jumpbox={})), catalog) == size


def test_the_releases_jumpbox_stays_even_where_no_default_is_on_offer():
    running = Rehearsal(example(jumpbox={}))

    def as_the_release_made_it(vm):
        vm["properties"]["hardwareProfile"]["vmSize"] = "Standard_B2s"
        vm["tags"][stored.TEMPLATE_TAG] = "jx6f44xz"

    observed = running.observed(running.changed("demo-jumpbox", as_the_release_made_it))
    for catalog in (ASSUMED, lacking("_b2")):
        plan = compute_plan(replace(observed, catalog=catalog))
        assert (plan.steps, plan.machines.problems) == ((), ())


@pytest.mark.parametrize(("size", "is_replaced"), [("Standard_B2als_v2", False), ("Standard_B2s", True)])
def test_stating_a_size_replaces_the_jumpbox_only_if_it_has_another(size, is_replaced):
    running = Rehearsal(example(jumpbox={}))
    running.edit(jumpbox={"vmSize": size})
    assert any(step.action == "delete" for step in compute_plan(running.observed()).steps) == is_replaced
