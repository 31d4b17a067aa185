"""What others have written beside the cloud provider's leftovers is neither claimed nor tripped over."""

import pytest

from controller.api import names
from controller.api.validation import parse_cluster
from controller.engine.model import Kind, Observed, Snapshot
from controller.engine.ownership import OWNER_TAG
from controller.services.cloud_provider import leftovers
from tests.support.examples import example

CLUSTER = parse_cluster(example())
SUBNET = CLUSTER.network.node_subnet(None)
ADDRESS = CLUSTER.group.resource(names.PUBLIC_IPS, "ours")
BALANCER = CLUSTER.group.resource(names.LOAD_BALANCERS, "demo")
ROUTE = {"name": "demo-workers-0", "properties": {"addressPrefix": "10.244.1.0/24"}}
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
        assert found.entries[SUBNET.route_table] == {"routes[demo-workers-0]"}, other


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
