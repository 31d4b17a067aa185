"""The least Azure role with which the operator can make every kind, as `az role definition create` takes it."""

from collections.abc import Iterable, Iterator
from typing import Any

from controller.api import names
from controller.engine.model import Kind
from controller.engine.plan import GROUP_TYPE

_BESIDE_THE_KINDS = (
    # A group's inventory leaves out what may not be read, and deleting the group would take that along.
    "*/read",
    # To write a VM is to write its disks.
    "Microsoft.Compute/disks/write",
    # The cloud provider makes these for Services, and they hold its load balancers.
    f"{names.PRIVATE_LINK_SERVICES}/delete",
    # What a body can refer to, and we never make.
    "Microsoft.Network/ddosProtectionPlans/join/action",
    "Microsoft.KeyVault/vaults/deploy/action",
    "Microsoft.Network/applicationSecurityGroups/joinIpConfiguration/action",
    "Microsoft.Network/applicationGatewayWebApplicationFirewallPolicies/join/action",
)
_JOINING = {
    names.VIRTUAL_NETWORKS: ("subnets/join", "peer", "join"),
    names.LOAD_BALANCERS: ("backendAddressPools/join", "inboundNatRules/join"),
    names.IDENTITIES: ("assign",),
    **dict.fromkeys(
        (names.SECURITY_GROUPS, names.ROUTE_TABLES, names.PUBLIC_IPS, names.NAT_GATEWAYS, names.NETWORK_INTERFACES),
        ("join",),
    ),
}
"""What it takes to refer to each in another resource's body."""
_NEVER_WRITTEN = (names.INSTANCES, names.DISKS)


def definition(kinds: Iterable[Kind], subscription: str) -> dict[str, Any]:
    return {
        "Name": "azurecluster operator",
        "Description": "Builds and keeps self-managed Kubernetes clusters.",
        "Actions": sorted({*_BESIDE_THE_KINDS, *(action for kind in kinds for action in _actions(kind))}),
        "DataActions": [],
        "AssignableScopes": [f"/subscriptions/{subscription}"],
    }


def _actions(kind: Kind) -> Iterator[str]:
    arm_type = "Microsoft.Resources/subscriptions/resourceGroups" if kind.type == GROUP_TYPE else kind.type
    if kind.type not in _NEVER_WRITTEN:
        yield f"{arm_type}/write"
    if kind.type in (*_NEVER_WRITTEN, names.RUN_COMMANDS) or not kind.goes_with_parent:
        yield f"{arm_type}/delete"
    yield from (f"{arm_type}/{way}/action" for way in _JOINING.get(kind.type, ()))
