"""What others have written beside the cloud provider's leftovers is neither claimed nor tripped over."""

import pytest

from controller.api import names
from controller.api.validation import parse_cluster
from controller.engine.ids import ResourceId
from controller.engine.model import Kind, Observed, Snapshot
from controller.engine.ownership import OWNER_TAG
from controller.services.cloud_provider import leftovers
from tests.support.examples import example

CLUSTER = parse_cluster(example())
SUBNET = CLUSTER.network.node_subnet(None)
ADDRESS = CLUSTER.group.resource(names.PUBLIC_IPS, "ours")
BALANCER = CLUSTER.group.resource(names.LOAD_BALANCERS, "demo")
ROUTE = {"name": "demo-workers-0____102441024", "properties": {"addressPrefix": "10.244.1.0/24"}}
RULE = {"name": "k8s-azure-lb_allow", "properties": {"destinationAddressPrefixes": ["192.0.2.1"]}}
JUNK = [None, "text", 7, [], [None], [{}], {}, {"id": None}]


def claims(resource_id, properties):
    ours = {"tags": {OWNER_TAG: CLUSTER.owner}, "properties": {"ipAddress": "192.0.2.1"}}
    bodies = {ADDRESS: ours, resource_id: {"properties": properties}}
    snapshot = Snapshot().plus(Observed(Kind(each.type), each, body) for each, body in bodies.items())
    return leftovers(CLUSTER.owner, snapshot, CLUSTER)


def damaged(entry, *fields, values=JUNK):
    yield from JUNK
    yield from ({key: entry[key]} for key in entry)
    yield from (entry | {key: junk} for key in entry for junk in JUNK)
    yield from (entry | {"properties": {field: value}} for field in fields for value in values)


def test_only_routes_to_pods_are_claimed():
    prefixes = [*JUNK, "AzureCloud", "Storage/West", "10.244.1.1/24", "10.244.0.0/99", "fd00::/64", "/"]
    for other in damaged(ROUTE | {"name": "demo-other"}, "addressPrefix", values=prefixes):
        found = claims(SUBNET.route_table, {"routes": [other, ROUTE]})
        assert found.entries[SUBNET.route_table] == {"routes[demo-workers-0____102441024]"}, other


def test_only_rules_for_services_are_claimed():
    fields = ("destinationAddressPrefix", "destinationAddressPrefixes")
    for other in damaged(RULE | {"name": "k8s-azure-lb_other"}, *fields, values=[*JUNK, "Internet", ["*"]]):
        found = claims(SUBNET.security_group, {"securityRules": [other, RULE]})
        assert found.entries[SUBNET.security_group] == {"securityRules[k8s-azure-lb_allow]"}, other


@pytest.mark.parametrize("collection", ["frontendIPConfigurations", "backendAddressPools"])
def test_a_load_balancer_is_claimed_only_on_proof(collection):
    proof = {"properties": {"publicIPAddress": ADDRESS.reference()}}
    for other in damaged({"name": "a", "properties": {}}, "subnet", "privateIPAddress", "backendIPConfigurations"):
        assert not claims(BALANCER, {collection: [other]}).inherited, other
        properties = {"frontendIPConfigurations": [proof], "backendAddressPools": []}
        properties[collection].append(other)
        assert claims(BALANCER, properties).inherited == {BALANCER}, other


@pytest.mark.parametrize("junk", JUNK, ids=str)
@pytest.mark.parametrize(
    "resource_id", [BALANCER, SUBNET.route_table, SUBNET.security_group], ids=lambda each: each.name
)
def test_nothing_is_claimed_in_a_body_that_makes_no_sense(resource_id, junk):
    collections = ("routes", "securityRules", "frontendIPConfigurations", "backendAddressPools")
    for properties in (junk, dict.fromkeys(collections, junk)):
        found = claims(resource_id, properties)
        assert not found.inherited
        assert not any(found.entries.values())


UID = "a0123456789abcdef0123456789abcde"
HUB = ResourceId.of_group(CLUSTER.spec.subscription_id, "hub")
THEIR_SUBNET = HUB.resource(names.VIRTUAL_NETWORKS, "theirs").child("subnets", "nodes")
THEIR_GROUP = HUB.resource(names.SECURITY_GROUPS, "theirs")
BORROWED = {
    "vnet": {"id": str(THEIR_SUBNET.parent)},
    "subnets": [
        {"name": "nodes", "role": "cluster", "cidrBlocks": ["10.1.0.0/24"], "securityGroup": THEIR_GROUP.reference()}
    ],
}
EGRESS = parse_cluster(example(networkSpec={**BORROWED, "nodeOutboundLB": {"name": "egress"}}))
INSTANCE = CLUSTER.scale_set("workers").child("virtualMachines", "0")
STRANGER = CLUSTER.group.resource(names.NETWORK_INTERFACES, "stranger")
TAGGED = {"k8s-azure-cluster-name": "demo"}


def resource(resource_id, tags=None, **properties):
    return Observed(Kind(resource_id.type), resource_id, {"tags": tags or {}, "properties": properties})


def ours(resource_id, **properties):
    return resource(resource_id, {OWNER_TAG: CLUSTER.owner}, **properties)


def balancer(name, frontend=UID, pool="demo", members=(), **place):
    backend = {"name": pool, "properties": {"backendIPConfigurations": [each.reference() for each in members]}}
    return resource(
        CLUSTER.group.resource(names.LOAD_BALANCERS, name),
        frontendIPConfigurations=[{"name": frontend, "properties": {k: v.reference() for k, v in place.items()}}],
        backendAddressPools=[backend],
    )


def claims_among(*resources, cluster=EGRESS):
    own = (ours(ADDRESS, ipAddress="2001:DB8:0::1"), ours(INSTANCE.parent))
    return leftovers(CLUSTER.owner, Snapshot().plus((*own, *resources)), cluster)


USERS_ADDRESS = HUB.resource(names.PUBLIC_IPS, "known")
BALANCERS = {
    "named after the outbound one": (balancer("egress-internal", "any", members=[INSTANCE]), True),
    "after its members have gone, in a borrowed subnet": (balancer("egress-internal", subnet=THEIR_SUBNET), True),
    "after its members have gone, at the user's address": (balancer("demo", publicIPAddress=USERS_ADDRESS), True),
    "from before the outbound one was renamed": (balancer("old-internal", subnet=THEIR_SUBNET), True),
    "for IPv6 alone": (balancer("old-internal", f"{UID}-IPv6", "demo-IPv6", subnet=THEIR_SUBNET), True),
    "the user's, in front of our nodes": (balancer("shop", "shop", members=[INSTANCE]), False),
    "the user's, under the provider's name": (balancer("egress-internal", "shop", subnet=THEIR_SUBNET), False),
    "another cluster's in our subnet": (balancer("other-internal", pool="other", subnet=THEIR_SUBNET), False),
    "with a stranger among its members": (balancer("egress-internal", members=[INSTANCE, STRANGER]), False),
    "with nothing that ties it to us": (balancer("old", publicIPAddress=USERS_ADDRESS), False),
}


@pytest.mark.parametrize(("found", "is_claimed"), BALANCERS.values(), ids=BALANCERS)
def test_which_load_balancers_are_the_providers(found, is_claimed):
    assert (found.id in claims_among(found).inherited) == is_claimed


def test_without_a_valid_spec_its_work_is_known_by_its_form():
    found = balancer("egress-internal", members=[INSTANCE])
    assert claims_among(found, cluster=None).inherited == {found.id}


@pytest.mark.parametrize(
    ("tags", "on", "is_claimed"),
    [(TAGGED, "egress-internal", True), ({}, "egress-internal", False), (TAGGED, "shop", False)],
)
def test_a_private_link_service_goes_with_its_load_balancer(tags, on, is_claimed):
    frontend = CLUSTER.group.resource(names.LOAD_BALANCERS, on).child("frontendIPConfigurations", UID)
    link = CLUSTER.group.resource(names.PRIVATE_LINK_SERVICES, "named-by-annotation")
    found = resource(link, tags, loadBalancerFrontendIpConfigurations=[frontend.reference()])
    assert (link in claims_among(found, balancer("egress-internal", subnet=THEIR_SUBNET)).inherited) == is_claimed


@pytest.mark.parametrize(
    ("target", "in_subnet", "is_claimed"),
    [
        ("2001:db8::1", [], True),
        ("10.1.0.4", [INSTANCE], True),
        ("10.1.0.4", [STRANGER], False),
        ("10.2.0.4", [], False),
    ],
    ids=["an address spelt otherwise", "a node", "perhaps a stranger", "another subnet"],
)
def test_which_rules_are_for_its_services(target, in_subnet, is_claimed):
    subnet = {"name": "nodes", "properties": {"ipConfigurations": [each.reference() for each in in_subnet]}}
    group = resource(THEIR_GROUP, securityRules=[RULE | {"properties": {"destinationAddressPrefix": target}}])
    assert bool(claims_among(group, resource(THEIR_SUBNET.parent, subnets=[subnet])).entries[THEIR_GROUP]) == is_claimed


def test_in_a_borrowed_group_something_of_ours_outlasts_its_work():
    """Or the next reconcile would find nothing of ours, and take the rest for a stranger's."""
    address = resource(CLUSTER.group.resource(names.PUBLIC_IPS, f"demo-{UID}"), TAGGED)
    outbound = ours(BALANCER, frontendIPConfigurations=[{"properties": {"publicIPAddress": address.id.reference()}}])
    after = claims_among(address, outbound).after
    assert (after.get(ADDRESS), after.get(BALANCER)) == ({address.id}, None)


@pytest.mark.parametrize(("frontend", "is_claimed"), [("db", False), (UID, True)])
def test_members_that_are_given_by_address_are_the_providers_only_in_its_form(frontend, is_claimed):
    found = balancer("egress-internal", frontend, publicIPAddress=ADDRESS)
    member = {"name": "db", "properties": {"ipAddress": "10.9.0.4"}}
    found.properties["backendAddressPools"][0]["properties"]["loadBalancerBackendAddresses"] = [member]
    assert (found.id in claims_among(found).inherited) == is_claimed


@pytest.mark.parametrize(
    ("node", "is_claimed"),
    [("demo-workers00000a", True), ("demo-control-plane-2", True), ("demo-2-workers000000", False)],
)
def test_a_cluster_whose_name_starts_with_ours_keeps_its_routes(node, is_claimed):
    found = claims(SUBNET.route_table, {"routes": [ROUTE | {"name": f"{node}____102441024"}]})
    assert bool(found.entries[SUBNET.route_table]) == is_claimed
