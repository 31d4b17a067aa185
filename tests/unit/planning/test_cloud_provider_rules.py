"""Specs and neighbours with which the cloud provider would break Services or routes."""

from dataclasses import replace
from itertools import islice, pairwise

import pytest

from controller.api import names
from controller.api.validation import parse_cluster
from controller.engine.ids import ResourceId
from controller.engine.model import Observed, Snapshot
from controller.engine.ownership import OWNER_TAG
from controller.machines.catalog import ASSUMED
from controller.planning import compute_plan
from controller.planning.admission import objections, review
from controller.services import kind_of
from tests.support.examples import EXAMPLES, example, pool
from tests.support.observed import Rehearsal

CLUSTER = parse_cluster(example())
HUB = ResourceId.of_group(CLUSTER.spec.subscription_id, "hub")
GROUP, TABLE = HUB.resource(names.SECURITY_GROUPS, "shared"), HUB.resource(names.ROUTE_TABLES, "shared")
THEIRS = HUB.resource(names.VIRTUAL_NETWORKS, "hub").child("subnets", "apps")
FIRST = {"name": "first", "role": "node"}
SECOND = {"name": "apps", "role": "node"}
GUARDED, FAR = SECOND | {"securityGroup": {"name": "own"}}, SECOND | {"id": str(THEIRS)}
SHARING = {"subnets": [FIRST | {"securityGroup": GROUP.reference(), "routeTable": TABLE.reference()}]}
VMS = {"availabilityProfile": "AvailabilitySet"}


def resource(resource_id, tags=None, **properties):
    return Observed(kind_of(resource_id), resource_id, {"tags": tags or {}, "properties": properties})


def found(*resources, **changes):
    cluster = parse_cluster(example(**changes)).as_built(Snapshot().plus(resources))
    return [each.path for each in objections(cluster, ASSUMED)]


@pytest.mark.parametrize("name", [path.stem for path in EXAMPLES if path.stem != "identity"])
def test_no_example_is_objected_to(name):
    assert objections(parse_cluster(example(name)), ASSUMED) == []


@pytest.mark.parametrize(
    ("subnets", "fields", "refused"),
    [
        ([FIRST, SECOND], {}, False),
        ([FIRST, GUARDED], {}, True),
        ([FIRST, FAR], {}, True),
        ([GUARDED, FIRST], {}, False),
        ([FAR, FIRST], {}, False),
        ([FIRST, GUARDED], {"ports": [80]}, False),
        ([FIRST, FAR], {"labels": {names.NO_SERVICES_LABEL: "true"}}, False),
    ],
)
def test_a_pool_that_serves_services_needs_the_first_subnets_vnet_and_security_group(subnets, fields, refused):
    paths = found(networkSpec={"subnets": subnets}, nodePools=[pool(subnetName="apps", **fields)])
    assert paths == ["spec.nodePools[0].subnetName"] * refused


def test_a_cluster_that_runs_with_two_security_groups_is_warned_and_left_as_it_is():
    running = Rehearsal(example(networkSpec={"subnets": [FIRST, GUARDED]}, nodePools=[pool(subnetName="apps")]))
    judged = review(running.observed())
    assert (judged.refused, len(judged.warnings), compute_plan(running.observed()).steps) == ((), 1, ())


def role(*owners):
    return resource(GROUP.resource(names.ROLE_ASSIGNMENTS, "any"), description=f"{OWNER_TAG}={' '.join(owners)}")


def scale_set(owner, subnet):
    return resource(CLUSTER.group.resource(names.SCALE_SETS, "other"), {OWNER_TAG: owner}, subnet=subnet.reference())


BARE = resource(GROUP, subnets=[THEIRS.reference()])
RULES = [{"name": "k8s-azure-lb_allow_IPv4_1"}]
OUR_SUBNET = CLUSTER.network.vnet.child("subnets", "first")
OUR_VM = resource(CLUSTER.group.resource(names.VIRTUAL_MACHINES, "demo-control-plane-0"), {OWNER_TAG: CLUSTER.owner})
NEIGHBOURS = {
    "other subnets": ([BARE], False),
    "our own role": ([BARE, role(CLUSTER.owner)], False),
    "another cluster's role": ([BARE, role(CLUSTER.owner, "team/other")], True),
    "another cluster's nodes": ([BARE, scale_set("team/other", THEIRS)], True),
    "another cluster's nodes elsewhere": ([BARE, scale_set("team/other", OUR_SUBNET)], False),
    "another cluster's record": ([resource(GROUP, {"azurecluster-record-aaaaaaaa-0": "1:borrowed:"})], True),
    "a provider's rules": ([resource(GROUP, securityRules=RULES)], True),
    "a provider's rules, before we move in": ([resource(GROUP, securityRules=RULES), OUR_VM], True),
    "our provider's rules": ([resource(GROUP, securityRules=RULES, subnets=[OUR_SUBNET.reference()]), OUR_VM], False),
}


@pytest.mark.parametrize(("resources", "refused"), NEIGHBOURS.values(), ids=NEIGHBOURS)
def test_the_nodes_security_group_may_serve_no_other_cluster(resources, refused):
    assert found(*resources, networkSpec=SHARING) == ["spec.networkSpec.subnets"] * refused


@pytest.mark.parametrize(
    ("name", "prefix", "plugin", "refused"),
    [
        ("other-workers000000____102441024", "10.244.1.0/24", "kubenet", True),
        ("on-premises", "10.244.0.0/14", "kubenet", True),
        ("other-workers000000____102451024", "10.245.1.0/24", "kubenet", False),
        ("demo-2-workers000000____102441024", "10.244.1.0/24", "kubenet", True),
        ("on-premises", "10.0.0.0/8", "kubenet", False),
        ("storage", "Storage", "kubenet", False),
        ("on-premises", "10.244.0.0/14", "none", False),
    ],
)
def test_a_borrowed_route_table_may_have_no_other_route_into_the_pods_range(name, prefix, plugin, refused):
    table = resource(TABLE, routes=[{"name": name, "properties": {"addressPrefix": prefix}}])
    paths = found(table, networkSpec=SHARING, kubernetes={"networkPlugin": plugin})
    assert paths == ["spec.kubernetes.podCIDRs"] * refused


def test_once_the_cluster_has_been_written_its_own_routes_do_not_count():
    route = {"name": "demo-workers000000____102441024", "properties": {"addressPrefix": "10.244.1.0/24"}}
    group = resource(CLUSTER.group, {OWNER_TAG: CLUSTER.owner})
    assert found(group, resource(TABLE, routes=[route]), networkSpec=SHARING) == []


def test_nor_may_the_spec_state_one():
    table = {"routes": [{"name": "mine", "addressPrefix": "10.244.9.0/24", "nextHopType": "None"}]}
    assert found(networkSpec={"subnets": [FIRST | {"routeTable": table}]}) == ["spec.kubernetes.podCIDRs"]


@pytest.mark.parametrize(
    ("pools", "refused"),
    [
        ([pool("web", **VMS), pool("web-2")], True),
        ([pool("web"), pool("control-plane-1")], True),
        ([pool("web"), pool("web-2")], False),
        ([pool("web", **VMS), pool("web-b", **VMS)], False),
    ],
)
def test_no_pools_name_may_continue_a_machines(pools, refused):
    assert found(nodePools=pools) == ["spec.nodePools[1].name"] * refused


def test_no_load_balancer_of_ours_may_have_the_name_of_the_providers_internal_one():
    network = {"nodeOutboundLB": {"name": "egress"}, "apiServerLB": {"name": "egress-internal"}}
    assert found(networkSpec=network) == ["spec.networkSpec"]


def vm_names(rehearsal):
    return sorted(vm.id.name for vm in rehearsal.world.snapshot.of_type(names.VIRTUAL_MACHINES))


def test_no_vm_of_a_pool_has_a_name_that_starts_with_anothers():
    made = vm_names(Rehearsal(example(controlPlane={"count": 1}, nodePools=[pool(count=11, **VMS)])))
    assert len(made) == 12
    for listed in (made, sorted(map(str, islice(names.pool_ordinals(), 1000)))):
        assert not [later for earlier, later in pairwise(listed) if later.startswith(earlier)]


def test_a_vm_that_the_first_release_numbered_keeps_its_name():
    running = Rehearsal(example(controlPlane={"count": 1}, nodePools=[pool(count=0, **VMS)]))
    running.edit(nodePools=[pool(count=1, **VMS)])
    (begun,) = (step for step in compute_plan(running.observed()).steps if step.id.name == "demo-workers-0-nic")
    running.world.write(replace(begun, id=CLUSTER.group.resource(names.NETWORK_INTERFACES, "demo-workers-10-nic")))
    running.settle()
    assert vm_names(running) == ["demo-control-plane-0", "demo-workers-10"]
    assert compute_plan(running.observed()).steps == ()


@pytest.mark.parametrize(
    ("balancer", "frontend", "outbound", "refused"),
    [
        ("egress-internal", f"a{'0' * 31}", None, True),
        ("egress-internal", f"a{'0' * 31}", {"name": "other"}, True),
        ("egress-internal", f"a{'0' * 31}", {"name": "egress", "frontendIPsCount": 2}, False),
        ("shop", "shop", None, False),
    ],
    ids=["dropped", "renamed", "kept", "no Service"],
)
def test_the_outbound_load_balancer_keeps_its_name_while_services_depend_on_that(balancer, frontend, outbound, refused):
    running = Rehearsal(example(networkSpec={"nodeOutboundLB": {"name": "egress"}}))
    running.edit(networkSpec={"nodeOutboundLB": outbound})
    lists = {"frontendIPConfigurations": [{"name": frontend}], "backendAddressPools": [{"name": "demo"}]}
    judged = review(running.observed(resource(CLUSTER.group.resource(names.LOAD_BALANCERS, balancer), **lists)))
    assert [each.path for each in judged.refused] == ["spec.networkSpec.nodeOutboundLB"] * refused
