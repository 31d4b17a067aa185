"""The simulator's sizes and limits, as the operator would read them."""

from controller.machines.catalog import Catalog
from controller.sandbox.arm.faults import Quota
from controller.sandbox.arm.sizes import resource_skus

NEW_LIMITS = {
    "cores": 10,
    "families": dict.fromkeys(("StandardDdsv6Family", "standardBasv2Family", "standardBsv2Family"), 10),
    "other_families": 0,
    "spot_cores": 3,
}
NEW_SUBSCRIPTION_QUOTA = Quota(**NEW_LIMITS)
CATALOG = Catalog.from_skus(resource_skus("swedencentral", without_retired=False))
NEW_CATALOG = Catalog.from_skus(resource_skus("swedencentral", without_retired=True))
