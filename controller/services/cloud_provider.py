"""What a cluster's cloud provider made for its Services, which goes when the cluster does."""

from collections.abc import Iterator
from ipaddress import ip_network
from typing import Any

from controller.api import names
from controller.api.cluster import Cluster
from controller.api.defaults.ranges import inside
from controller.api.topology import Range
from controller.engine import graph
from controller.engine.ids import ResourceId
from controller.engine.model import Body, Observed, Snapshot, dig
from controller.engine.ownership import owner_of
from controller.engine.plan import Claims

_CLUSTER_TAG = "k8s-azure-cluster-name"


def leftovers(owner: str, snapshot: Snapshot, cluster: Cluster | None) -> Claims:
    """The provider marks its work with the cluster's bare name, so that alone is never taken as proof."""
    name = owner.partition("/")[2]
    owners = {resource_id: owner_of(observed) for resource_id, observed in snapshot.resources.items()}
    ours = {resource_id for resource_id, holder in owners.items() if holder == owner}
    # A role assignment may be shared with a namesake that lives in another resource group.
    neighbours = (holder for each, holder in owners.items() if holder and not each.is_a(names.ROLE_ASSIGNMENTS))
    if not ours or any(other != owner and other.endswith(f"/{name}") for other in neighbours):
        return Claims()
    tagged = [ip for ip in snapshot.of_type(names.PUBLIC_IPS) if ip.tag(_CLUSTER_TAG) == name and not owners[ip.id]]
    addresses = {ip.id for ip in tagged}
    balancers = {
        lb.id
        for lb in snapshot.of_type(names.LOAD_BALANCERS)
        if lb.id.name.lower() in (name, f"{name}-internal") and not owners[lb.id] and _serves_only(lb, ours, addresses)
    }
    going = ours | balancers
    inherited = frozenset(balancers | {ip.id for ip in tagged if _within(dig(ip.properties, "ipConfiguration"), going)})
    borrowed = [snapshot.get(each) for each in (cluster.named - ours if cluster else ())]
    served = {address for each in (*inherited, *ours) for address in _addresses(snapshot.resources[each])}
    entries = {each.id: frozenset(_entries_in(each, cluster, served)) for each in borrowed if each and cluster}
    swept = frozenset(each for each, paths in entries.items() if paths)
    # The provider must have stopped first, and what shows that the entries are its must outlast them.
    machines = frozenset(each for each in ours if each.is_a(names.VIRTUAL_MACHINES))
    proof = (each for each in (*inherited, *ours) if each.is_a(names.PUBLIC_IPS) or each.is_a(names.LOAD_BALANCERS))
    after = dict.fromkeys(swept, machines) | (dict.fromkeys(proof, swept) if swept else {})
    return Claims(inherited=inherited, entries=entries, after=after)


def _listed(observed: Observed, collection: str) -> list[Body]:
    """Anyone may have written these, so no field in them is taken for granted."""
    entries = dig(observed.properties, collection)
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _addresses(observed: Observed) -> Iterator[str]:
    private = (dig(each, "properties", "privateIPAddress") for each in _listed(observed, "frontendIPConfigurations"))
    yield from (each for each in (dig(observed.properties, "ipAddress"), *private) if each and isinstance(each, str))


def _entries_in(observed: Observed, cluster: Cluster, served: set[str]) -> Iterator[str]:
    """Routes to the cluster's nodes, and rules that admit traffic to nothing but its Services."""
    pods = [ip_network(cidr) for cidr in cluster.kubernetes.pod_ranges] if cluster.spec.kubernetes else []
    for route in _listed(observed, "routes"):
        name, prefix = str(route.get("name")), _range(dig(route, "properties", "addressPrefix"))
        if prefix and any(inside(prefix, cidr) for cidr in pods) and name.lower().startswith(f"{cluster.name}-"):
            yield f"routes[{name}]"
    for rule in _listed(observed, "securityRules"):
        name, properties = str(rule.get("name")), rule.get("properties")
        targets = dig(properties, "destinationAddressPrefixes") or [dig(properties, "destinationAddressPrefix")]
        to_services = isinstance(targets, list) and all(str(target) in served for target in targets)
        if to_services and name.startswith("k8s-azure-lb_"):
            yield f"securityRules[{name}]"


def _range(prefix: Any) -> Range | None:
    """None for a service tag, or whatever else is no CIDR."""
    try:
        return ip_network(prefix) if isinstance(prefix, str) and "/" in prefix else None
    except ValueError:
        return None


def _serves_only(lb: Observed, ours: set[ResourceId], addresses: set[ResourceId]) -> bool:
    pools = (dig(pool, "properties", "backendIPConfigurations") for pool in _listed(lb, "backendAddressPools"))
    members = [pool for pool in pools if graph.ids_in(pool)]
    frontends = [frontend.get("properties") for frontend in _listed(lb, "frontendIPConfigurations")]
    places = [dig(frontend, "publicIPAddress") or dig(frontend, "subnet") for frontend in frontends]
    # A Service may have been given an address of the user's, so members that are ours are proof as well.
    proof = any(members) or any(_within(place, ours | addresses) for place in places if graph.ids_in(place))
    return proof and _within(members, ours)


def _within(value: object, allowed: set[ResourceId]) -> bool:
    """Whether every id in the value is of, or inside, an allowed resource. Being in our group does not count."""
    return all(allowed.intersection(list(target.lineage())[:-1]) for target in graph.ids_in(value))
