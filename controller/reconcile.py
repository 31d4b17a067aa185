"""One pass over one cluster: observe, decide, build, plan, execute, report.

A pass keeps no step counter and waits for no operation, so the process may die at any line.
"""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from controller import services, survey
from controller.api import names
from controller.api.cluster import group_of
from controller.api.problems import InvalidInputError
from controller.api.spec import Handling
from controller.api.status import ClusterStatus
from controller.api.validation import check_as_built, parse_cluster
from controller.bootstrap.credentials import Credentials
from controller.clients.arm import Subscription
from controller.clients.azure import Azure, Login
from controller.clients.fence import NotLeaderError
from controller.clients.identities import Identities, UnusableIdentityError
from controller.clients.kube import KubeError, Object
from controller.clients.management import FINALIZER, Key, Management
from controller.clients.workload import Access, WorkloadApi, WorkloadError, Workloads
from controller.engine.errors import ArmError, Problem
from controller.engine.execute import Executor, Outcome
from controller.engine.ids import ResourceId
from controller.engine.plan import Action, Plan, Planner
from controller.engine.tracker import OperationTracker
from controller.engine.words import listed, some
from controller.lifecycle import quota
from controller.lifecycle.control_plane import has_been_initialised
from controller.lifecycle.decision import Decision, decide
from controller.lifecycle.situation import Deadlines, Situation, StallError
from controller.lifecycle.workload import Workload
from controller.status import next_status
from controller.status.drift import is_drift, split_drift, what_changed
from controller.status.result import Result, is_routine
from controller.upkeep import cluster_api, nodes
from controller.upkeep.addons import Addons
from controller.upkeep.keyring import Keyring

_ORPHAN_HINT = "To give up on it and leave Azure as it is, set spec.deletionPolicy to Orphan."
_KUBE_ERRORS_UNTIL_REPORTED = 3
"""One or two are everyday: a conflict, or the 403 of an API server that is still starting."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Context:
    """What all passes share."""

    management: Management
    identities: Identities
    azure: Azure
    workloads: Workloads
    deadlines: Deadlines


@dataclass
class ClusterCache:
    """What one pass leaves for the next. A restart loses it at no cost but a few reads."""

    tracker: OperationTracker
    subscription: Subscription | None = None
    api: WorkloadApi | None = None
    workload: Workload | None = None
    failures: int = 0
    """Passes in a row that ended early."""
    kube_errors: int = 0
    """Passes in a row that the management cluster's API ended."""

    async def workload_has_changed(self, at_rest: bool) -> bool:
        """A look that costs Azure nothing. At rest it is one request, as there may be a thousand clusters."""
        try:
            if self.api and self.workload and at_rest:
                return await nodes.listed(self.api) != self.workload.nodes
            return self.api is not None and await nodes.observe(self.api) != self.workload
        except WorkloadError:
            return self.workload is not None


@dataclass
class Reconciler:
    context: Context
    resource: Object
    cache: ClusterCache
    still_wanted: Callable[[], bool]
    give_way: Callable[[], Awaitable[None]]
    """Called before each round of reads, so that a user's edit to another cluster need not share the CPU."""

    def __post_init__(self) -> None:
        self.management, self.azure = self.context.management, self.context.azure
        self.key = Key.of(self.resource)
        self.result = Result()
        self.before = ClusterStatus.model_validate(self.resource.get("status") or {})
        self.deleting = "deletionTimestamp" in self.resource["metadata"]
        self.keyring = Keyring(self.management, self.key, self.azure.clock())
        self.login = Login()

    async def run(self) -> Result | None:
        """None once the resource is gone."""
        handling = Handling.model_validate(self.resource["spec"])
        result = self.result
        kube_errors, self.cache.kube_errors = self.cache.kube_errors, 0
        try:
            # The finalizer goes on before the first write, so without it there is nothing of ours to remove.
            if self.deleting and FINALIZER not in self.resource["metadata"].get("finalizers", ()):
                return None
            result.paused = (
                "spec.paused is true"
                if handling.paused
                else await cluster_api.why_paused(self.management, self.resource)
            )
            if not result.paused and not self.deleting:
                await self._converge()
            elif not result.paused and await self._tear_down(handling):
                await self.management.set_finalizer(self.resource, present=False)
                return None
        except NotLeaderError:
            raise
        except KubeError as error:
            self.cache.kube_errors = kube_errors + 1
            if self.cache.kube_errors < _KUBE_ERRORS_UNTIL_REPORTED:
                raise
            self._end_early(error)
        except Exception as error:
            self._end_early(error)
        self.cache.failures = self.cache.failures + 1 if result.problem else 0
        await self._report()
        return result

    async def _converge(self) -> None:
        cluster = parse_cluster(self.resource)
        subscription = await self._sign_in(cluster.spec)
        await self.give_way()
        cluster = await survey.observe(subscription, cluster, services.kinds_in(cluster.spec), self._elsewhere)
        check_as_built(cluster)
        snapshot = cluster.built
        catalog = await self.azure.catalog(subscription, cluster.spec.region)
        situation = Situation(cluster, snapshot, catalog, Credentials(""), self.azure.clock())
        if cluster.spec.control_plane:
            await self.give_way()
            await self.keyring.read(snapshot, bool(self.before.initialized))
        await self.management.set_finalizer(self.resource, present=True)
        if cluster.spec.control_plane:
            situation = await self._observe_machines(subscription, situation)
        decision = decide(situation)
        self.result.situation, self.result.decision = situation, decision
        await self._act(situation, decision)
        wanted = services.build(situation.cluster, decision.roster)
        snapshot = await survey.with_roles_elsewhere(subscription, situation, wanted)
        claims = services.claims(cluster, decision.roster, snapshot)
        planner = Planner(cluster.owner, wanted, snapshot, claims)
        await self._remember_elsewhere(planner, cluster.group)
        plan, self.result.drift = split_drift(planner.plan(), self.resource, self.result)
        if any(quota.added_by(step, snapshot, catalog) for step in plan):
            plan = quota.within(await subscription.quota(cluster.spec.region), plan, snapshot, catalog)
        await self._execute(subscription, planner, plan)

    @property
    def _elsewhere(self) -> set[ResourceId]:
        return set(map(ResourceId, self.before.elsewhere or ()))

    async def _remember_elsewhere(self, planner: Planner, group: ResourceId) -> None:
        """Before the first write there, so that a crash and then an edit cannot strand anything."""
        marked = (o.id for o in planner.snapshot.resources.values() if planner.is_ours(o) or planner.is_borrowed(o))
        outside = {each for each in (*planner.wanted, *marked) if each.group != group}
        found = {each.parent if services.kind_of(each).found_by == "parent" else each for each in outside}
        if found != self._elsewhere:
            status = {key: value for key, value in (self.resource.get("status") or {}).items() if key != "elsewhere"}
            status |= {"elsewhere": [str(each) for each in sorted(found)]} if found else {}
            await self.management.set_status(self.resource, status)
            self.resource["status"] = status

    async def _observe_machines(self, subscription: Subscription, situation: Situation) -> Situation:
        cluster, annotations = situation.cluster, self.resource["metadata"].get("annotations") or {}
        situation = replace(
            situation,
            credentials=await self.keyring.credentials(
                cluster, partial(self.azure.vault_secret, self.login, cluster.spec)
            ),
            initialised=self.keyring.says_initialised or bool(self.before.initialized),
            deadlines=self.context.deadlines,
            replace=annotations.get(names.REPLACE_ANNOTATION, "").strip(),
        )
        if not situation.initialised:
            situation = await survey.read_further(subscription, situation)
            if not has_been_initialised(cluster, situation.snapshot):
                return situation
        await self.keyring.mark_initialised()
        situation = replace(situation, initialised=True, workload=await self._observe_workload(situation))
        return await survey.read_further(subscription, situation)

    async def _observe_workload(self, situation: Situation) -> Workload | None:
        cluster, cache, ca = situation.cluster, self.cache, situation.credentials.pairs["ca"]
        port = cluster.spec.control_plane_endpoint.port
        admin = await self.keyring.admin(ca, f"https://{cluster.endpoint_host}:{port}")
        self.result.kubeconfig_expiry = admin.certificate.not_valid_after_utc.timestamp()
        server = f"https://{cluster.api_host}:{port}"
        access = Access(server, ca.public_pem, admin.public_pem + admin.private_pem)
        if not cache.api or cache.api.access != access:
            cache.api = WorkloadApi(self.context.workloads, access)
        await self.give_way()
        try:
            cache.workload = await nodes.observe(cache.api)
        except WorkloadError as error:
            cache.workload = None
            self._lose_api(error)
        return cache.workload

    async def _act(self, situation: Situation, decision: Decision) -> None:
        await self.give_way()
        if not (self.cache.api and situation.workload and decision.addon_config and self.still_wanted()):
            return
        actor, addons = nodes.Actor(self.cache.api), Addons(self.management, self.cache.api, decision.addon_config)
        try:
            for action in decision.actions:
                await actor.act(action, situation.workload)
            await addons.sync()
        except WorkloadError as error:
            self._lose_api(error)
        self.result.blocked, self.result.addon_problems = actor.blocked, addons.problems
        self.result.acted = bool(actor.news or addons.news)
        for reason, message in (*actor.news, *addons.news):
            await self.management.event(self.resource, reason, message)

    def _lose_api(self, error: WorkloadError) -> None:
        server = self.cache.api and self.cache.api.access.server
        message = f"{server}: {error}. No machine is added or removed until it answers."
        if (self.resource["spec"].get("controlPlane") or {}).get("allowedCIDRs"):
            message += " Check that spec.controlPlane.allowedCIDRs has the operator's own address."
        self.result.api_problem = Problem("APIUnreachable", message)

    async def _tear_down(self, handling: Handling) -> bool:
        """True when nothing is left to do. It needs no valid spec: the ownership tags say what is ours."""
        if handling.deletion_protection:
            message = (
                "spec.deletionProtection is true, so nothing is deleted, and nothing is repaired. Set it to false to "
                "go on. To keep the cluster, set spec.deletionPolicy to Orphan with it, then apply the resource again."
            )
            self.result.problem = Problem("DeletionProtected", message, user_must_act=True)
            return False
        if handling.deletion_policy == "Orphan":
            await self.management.event(self.resource, "Orphaned", "The cluster is left running in Azure.")
            return True
        subscription = await self._sign_in(handling)
        owner, group = str(self.key), group_of(self.key.name, handling)
        kinds = services.kinds_in(handling, deleting=True)
        try:
            cluster = await survey.observe(subscription, parse_cluster(self.resource), kinds, self._elsewhere)
        except InvalidInputError:
            cluster = None
        snapshot = cluster.built if cluster else await subscription.observe(group, kinds, self._elsewhere, owner)
        await self.keyring.check_may_delete(snapshot, self.before.ca_fingerprint)
        claims = services.claims_at_deletion(owner, snapshot, cluster)
        planner = Planner(owner, (), snapshot, claims)
        last = planner.decide(group, snapshot.get(group))
        if last and last.action is Action.DELETE and not await subscription.may_read_all_in(group):
            message = f"{group.label} stays: without the right */read, it may hold what the operator cannot see."
            await self.management.event(self.resource, "Kept", message, warning=True)
            planner = Planner(owner, (), replace(snapshot, others=frozenset([group.child("unseen", "any")])), claims)
        if (await self._execute(subscription, planner, planner.plan())).pending:
            return False
        if kept := planner.foreign(group):
            await self.management.event(self.resource, "Kept", f"Not this cluster's, so left in place: {listed(kept)}")
        await self.keyring.discard()
        return True

    async def _sign_in(self, handling: Handling) -> Subscription:
        self.login = await self.context.identities.login(self.key.namespace, handling.identity_ref)
        self.cache.subscription = await self.azure.subscription(self.login, handling)
        return self.cache.subscription

    async def _execute(self, subscription: Subscription, planner: Planner, plan: Plan) -> Outcome:
        executor = Executor(subscription, planner, self.cache.tracker, self.still_wanted)
        outcome = self.result.outcome = await executor.run(plan)
        for step in outcome.sent:
            if is_routine(step):
                await self.management.event(self.resource, "TokenRotated", f"{step.id.label} has a new join token")
            # A write that only brings the ownership record up to date is no news.
            elif step.action is not Action.UPDATE or step.changes or step.detail:
                self.result.repairs += is_drift(self.resource, step)
                reason = "DriftCorrected" if is_drift(self.resource, step) else f"{step.action.capitalize()}d"
                await self.management.event(self.resource, reason, f"{step.id.label} {what_changed(step)}")
        return outcome

    def _end_early(self, error: Exception) -> None:
        attempts = self.cache.failures + 1
        # Secrets are not watched, so one that is made later is found by trying again.
        delay: float | None = min(2**attempts, 60)
        if isinstance(error, ArmError):
            problem = error.problem(f"Reading subscription {self.resource['spec']['subscriptionID']}", attempts)
            delay = error.delay(attempts)
        elif isinstance(error, KubeError):
            message = f"A request to the management cluster failed: {error}"
            problem = Problem("ManagementAPIFailed", message, user_must_act=error.status in (400, 403, 422))
        elif isinstance(error, StallError):
            problem = error.problem
        elif isinstance(error, UnusableIdentityError):
            problem = Problem("IdentityUnusable", str(error), user_must_act=True)
        elif isinstance(error, InvalidInputError):
            problem, delay = Problem("InvalidSpec", some(list(map(str, error.faults)), "\n"), user_must_act=True), None
        else:
            # Even a bug must not leave an old Ready standing.
            log.exception("the pass failed")
            problem = Problem("InternalError", f"The operator met a {type(error).__name__}; its log has the details.")
        self.result.retry_at = delay and self.azure.clock() + delay
        if self.deleting and problem.user_must_act:
            problem = Problem(problem.reason, f"{problem.message} {_ORPHAN_HINT}", user_must_act=True)
        self.result.problem = problem

    async def _report(self) -> None:
        if not self.result.outcome:
            # Nothing is polled for a cluster that is paused or cannot be read. The next full pass finds what runs.
            self.cache.tracker.operations.clear()
        if not (self.result.outcome and self.result.decision):
            self.cache.api = None
        self.result.operations = list(self.cache.tracker.operations.values())
        status = next_status(self.resource, self.result, self.azure.clock())
        # Cluster API reads the endpoint once it sees that all is provisioned. The new generation brings another pass.
        if self.result.settled and await cluster_api.publish_endpoint(self.management, self.resource, status):
            return
        await self.management.set_status(self.resource, status)
        problems, plane = self.result.problems, self.resource["spec"].get("controlPlane") or {}
        if plane.get("allowedCIDRs") and self.before.observed_generation != self.resource["metadata"]["generation"]:
            warning = "The API is open only to spec.controlPlane.allowedCIDRs. Keep the operator's own address in it."
            await self.management.event(self.resource, "APIRestricted", warning, warning=True)
        stalled_for = next(
            (c.reason for c in self.before.conditions if (c.type, c.status) == ("Stalled", "True")), None
        )
        if problems and problems[0].user_must_act and stalled_for != problems[0].reason:
            await self.management.event(self.resource, problems[0].reason, problems[0].message, warning=True)
