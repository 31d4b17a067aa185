"""The regions, and their zones."""

from controller.sandbox.arm.wire import require

_ZONED = """australiaeast brazilsouth canadacentral centralindia centralus eastasia eastus eastus2 francecentral
germanywestcentral israelcentral italynorth japaneast koreacentral mexicocentral norwayeast northeurope polandcentral
qatarcentral southafricanorth southcentralus southeastasia spaincentral swedencentral switzerlandnorth uaenorth uksouth
westeurope westus2 westus3 chinanorth3 usgovvirginia"""
_UNZONED = "australiasoutheast canadaeast koreasouth northcentralus southindia ukwest westcentralus westindia westus"
STACK_HUB = "local"
"""The one region of the simulated Azure Stack Hub."""
REGIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_ZONED.split(), ("1", "2", "3")),
    **dict.fromkeys((*_UNZONED.split(), "chinaeast2", "usgovarizona", STACK_HUB), ()),
}


def dns_domain(region: str) -> str:
    domains = {"china": "chinacloudapi.cn", "usgov": "usgovcloudapi.net", STACK_HUB: "stack.invalid"}
    return f"{region}.cloudapp.{domains.get(region[:5], 'azure.com')}"


def check_zones(region: str, zones: list[str] | None) -> None:
    known = set(zones or ()) <= set(REGIONS.get(region, ()))
    require(known, "LocationNotSupportAvailabilityZones", f"The location {region} has no zones {zones}.")
