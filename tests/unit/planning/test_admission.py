from dataclasses import replace

import pytest

from controller.api.validation import parse_cluster
from controller.cli.render import offline_plan
from controller.engine.model import Snapshot, dig
from controller.machines.catalog import ASSUMED
from controller.planning import compute_plan
from controller.planning.admission import objections, review
from tests.support.examples import example, patched, pool
from tests.support.observed import Rehearsal

RESERVED = pool("web", 1, ports=[80], dnsLabel="my-xbox")
PLAIN = pool("apps", 1)


def found(**changes):
    return [each.path for each in objections(parse_cluster(example(**changes)), ASSUMED)]


def judged(observed):
    result = review(observed)
    return [each.path for each in result.refused], [each.path for each in result.warnings]


def test_a_new_cluster_is_refused():
    observed = Rehearsal(example(nodePools=[RESERVED])).observed()
    new = replace(observed, cluster=observed.cluster.as_built(Snapshot()))
    assert judged(new) == (["spec.nodePools[0].dnsLabel"], [])


def test_the_edit_that_brings_a_fault_is_refused():
    running = Rehearsal(example(nodePools=[PLAIN]))
    running.edit(nodePools=[PLAIN, RESERVED])
    assert judged(running.observed()) == (["spec.nodePools[1].dnsLabel"], [])


def test_a_cluster_that_runs_with_a_fault_is_warned_wherever_its_pool_moves():
    running = Rehearsal(example(nodePools=[RESERVED]))
    assert judged(running.observed()) == ([], ["spec.nodePools[0].dnsLabel"])
    running.edit(nodePools=[PLAIN, RESERVED | {"count": 2}])
    assert judged(running.observed()) == ([], ["spec.nodePools[1].dnsLabel"])


def test_without_a_record_of_the_last_spec_no_edit_is_blamed():
    running = Rehearsal(example(nodePools=[PLAIN]))
    running.edit(nodePools=[RESERVED])
    assert judged(replace(running.observed(), state=None)) == ([], ["spec.nodePools[0].dnsLabel"])


@pytest.mark.parametrize(
    ("label", "refused"),
    [
        *((label, True) for label in ("windows", "mymicrosoft1", "a-xbox-b", "login-prod", "azure", "office")),
        *((label, False) for label in ("my-login", "azure-cni", "win-dows", "backoffice")),
    ],
)
def test_a_stated_label_may_hold_no_reserved_word(label, refused):
    frontend = {"name": "api", "publicIP": {"name": "ip", "dnsName": f"{label}.example.com"}}
    path = "spec.networkSpec.apiServerLB.frontendIPs[0].publicIP.dnsName"
    assert found(networkSpec={"apiServerLB": {"frontendIPs": [frontend]}}) == [path] * refused


def test_a_stated_vault_name_may_hold_none_either():
    assert found(kubernetes={"kms": {"vaultName": "MyWindowsKeys"}}) == ["spec.kubernetes.kms.vaultName"]


def public_names(steps):
    labels = (dig(step.body, "properties", "dnsSettings", "domainNameLabel") for step in steps)
    accounts = (step.id.name for step in steps if step.kind.type.endswith(("/vaults", "/databaseAccounts")))
    return [*filter(None, labels), *accounts]


def everything_public(name):
    parts = {"jumpbox": {}, "applicationGateway": {}, "nodePools": [pool(ports=[80])], "kubernetes": {"kms": {}}}
    return patched(example("cosmos-etcd", **parts), {"metadata": {"name": name}})


@pytest.mark.parametrize("name", ["windows-ci", "login-prod", "my-microsoft", "xbox", "x-box"])
def test_no_public_name_that_is_made_from_the_clusters_holds_a_reserved_word(name):
    made = public_names(offline_plan(parse_cluster(everything_public(name))))
    assert len(set(made)) == 6
    assert not [
        each for each in made if each.startswith("login") or any(w in each for w in ("windows", "micro", "xbox"))
    ]


def test_a_label_that_azure_has_accepted_stays():
    running = Rehearsal(patched(example(), {"metadata": {"name": "windows-ci"}}))

    def as_the_release_named_it(body):
        settings = body["properties"]["dnsSettings"]
        settings["domainNameLabel"] = settings["domainNameLabel"].replace("k8s", "windows-ci")

    assert (
        compute_plan(running.observed(running.changed("pip-windows-ci-apiserver", as_the_release_named_it))).steps == ()
    )


def test_an_edit_that_only_changes_a_fault_is_not_blamed_for_it():
    crowded = pool(count=1, kubeletConfig={"max-pods": "60"})
    running = Rehearsal(example(kubernetes={"networkPlugin": "azure"}, nodePools=[crowded]))
    running.edit(kubernetes={"maxPods": 50})
    assert judged(running.observed()) == ([], ["spec.nodePools[0].kubeletConfig"])


def test_a_second_fault_in_one_field_is_the_edits():
    running = Rehearsal(example(networkSpec={"vnet": {"dnsServers": ["10.100.0.4"]}}))
    running.edit(networkSpec={"vnet": {"dnsServers": ["10.100.0.4", "10.100.0.5"]}})
    assert ["10.100.0.5" in each.message for each in review(running.observed()).refused] == [True]


def test_a_network_that_gets_its_first_machines_is_refused_what_is_sure_to_fail():
    network = Rehearsal(example("network-only"))
    network.edit(kubernetes={"version": "1.34.3"}, controlPlane={"vmSize": "Standard_F1als_v7"})
    assert judged(network.observed())[0] == ["spec.controlPlane.vmSize"]


def test_offline_an_address_that_may_be_borrowed_is_only_warned_of():
    frontend = {"name": "api", "publicIP": {"name": "ip", "dnsName": "access.example.com"}}
    cluster = parse_cluster(example(networkSpec={"apiServerLB": {"frontendIPs": [frontend]}}))
    assert [each.is_certain for each in objections(cluster, ASSUMED)] == [False]
