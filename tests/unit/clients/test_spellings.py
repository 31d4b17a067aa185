"""Tag names and API versions, as they go to Azure."""

import pytest

from controller.api.problems import InvalidInputError
from controller.clients import tags, versions
from controller.clients.settings import Settings
from controller.services import KINDS

OLD, NEW = "azurecluster-", "k8s-azurecluster-"
GROUP = "/subscriptions/s/resourceGroups/g"


@pytest.mark.parametrize(
    ("present", "stored"),
    [
        ([], [f"{NEW}owner", f"{NEW}surge", "team"]),
        (["team"], [f"{NEW}owner", f"{NEW}surge", "team"]),
        ([f"{NEW}owner"], [f"{NEW}owner", f"{NEW}surge", "team"]),
        ([f"{OLD}owner"], [f"{OLD}owner", f"{OLD}surge", "team"]),
        ([f"{OLD}owner", f"{NEW}surge"], [f"{OLD}owner", f"{NEW}surge", "team"]),
    ],
)
def test_a_resource_keeps_the_spelling_that_it_has(present, stored):
    plain = dict.fromkeys([f"{OLD}owner", f"{OLD}surge", "team"], "x")
    assert list(tags.stored_tags(plain, set(present))) == stored
    assert tags.plain_tags(dict.fromkeys(stored, "x")) == plain


def test_a_second_spelling_is_anyone_elses_tag():
    both = {f"{OLD}owner": "us", f"{NEW}owner": "them"}
    assert tags.plain_tags(both) == both
    assert tags.stored_tags(both, both.keys()) == both


@pytest.mark.parametrize(
    ("path", "version"),
    [
        (GROUP, "2025-04-01"),
        (f"{GROUP}/resources", "2025-04-01"),
        ("/subscriptions/s/providers/Microsoft.Compute", "2025-04-01"),
        ("/subscriptions/s/providers/Microsoft.Compute/register", "2025-04-01"),
        ("/subscriptions/s/providers/Microsoft.Compute/skus", "2021-07-01"),
        (f"{GROUP}/providers/Microsoft.Compute/disks/a", "2025-01-02"),
        (f"{GROUP}/providers/Microsoft.Compute/virtualMachines/disks/runCommands/a", "2025-11-01"),
        (f"{GROUP}/providers/Microsoft.Network/privateDnsZones/a/A/b", "2024-06-01"),
        (f"{GROUP}/providers/Microsoft.Network/virtualNetworks/a/providers/Microsoft.Resources/tags/b", "2025-04-01"),
        ("/subscriptions/s/resourceGroups/providers/providers/Microsoft.Network/routeTables", "2025-05-01"),
        ("/subscriptions/s/resourceGroups/providers/resources", "2025-04-01"),
        (f"{GROUP}/providers/Microsoft.Network/virtualNetworks/providers/subnets/a", "2025-05-01"),
    ],
)
def test_a_call_has_the_version_of_its_type(path, version):
    assert versions.version_of(versions.type_in(path), versions.PINNED) == version


@pytest.mark.parametrize("table", [versions.PINNED, versions.STACK_HUB])
def test_every_kind_has_a_version(table):
    assert [kind.type for kind in KINDS if not versions.version_of(kind.type, table)] == []


def test_an_override_changes_only_what_it_names():
    pinned = Settings({"API_VERSIONS": "Microsoft.Network = 2024-05-01,"}).endpoints("AzurePublicCloud").api_versions
    assert pinned == versions.PINNED | {"microsoft.network": "2024-05-01"}


@pytest.mark.parametrize("text", ["2024-05-01", "Network=2024-05-01", "Microsoft.Network=2024-05-01&x=1"])
def test_a_bad_override_names_its_variable(text):
    with pytest.raises(InvalidInputError, match=r"AZURECLUSTER_API_VERSIONS: .* is not of the form"):
        Settings({"API_VERSIONS": text}).endpoints("AzurePublicCloud")
