"""What one pass found and did."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime

from controller.engine.errors import Problem
from controller.engine.execute import Outcome
from controller.engine.plan import Action, Step
from controller.engine.tracker import Operation
from controller.engine.words import describe
from controller.lifecycle.decision import Decision
from controller.lifecycle.situation import Report, Situation
from controller.services.scale_sets import RUN_SHAPE


@dataclass
class Result:
    """A pass that ends early leaves the later fields empty."""

    paused: str = ""
    """Why, if it is."""
    repairs: int = 0
    problem: Problem | None = None
    """What ended the pass early."""
    situation: Situation | None = None
    decision: Decision | None = None
    kubeconfig_expiry: float = math.inf
    api_problem: Problem | None = None
    addon_problems: list[Problem] = field(default_factory=list)
    blocked: dict[str, str] = field(default_factory=dict)
    """By Node: why it cannot be drained."""
    acted: bool = False
    """Something was changed in the workload cluster."""
    drift: list[Step] = field(default_factory=list)
    """Repairs that driftPolicy Report holds back."""
    outcome: Outcome | None = None
    operations: list[Operation] = field(default_factory=list)
    retry_at: float | None = None

    @property
    def reports(self) -> list[Report]:
        return self.decision.reports if self.decision else []

    def problems_of(self, report: Report) -> list[Problem]:
        blocked = (doing.node for doing in report.doing if doing.node in self.blocked)
        return [*report.problems, *(Problem("DrainBlocked", f"{node}: {self.blocked[node]}") for node in blocked)]

    @property
    def problems(self) -> list[Problem]:
        found = [
            self.problem,
            *(problem for report in self.reports for problem in self.problems_of(report)),
            *(self.outcome.problems.values() if self.outcome else ()),
            *(Problem("Drifted", f"{step.id.label} {what_differs(step)}", True) for step in self.drift),
            self.api_problem,
            *self.addon_problems,
        ]
        return sorted(filter(None, found), key=lambda problem: not problem.user_must_act)

    @property
    def pending(self) -> list[Step]:
        """What keeps the cluster from being Ready. A new join token does not."""
        routine = {operation.step.id for operation in self.operations if is_routine(operation.step)}
        steps = self.outcome.pending if self.outcome else ()
        return [step for step in steps if not (is_routine(step) or (step.action is Action.WAIT and step.id in routine))]

    @property
    def settled(self) -> bool:
        return not (self.problems or self.pending or self.acted) and all(report.settled for report in self.reports)

    @property
    def expiry(self) -> float:
        """Of the first certificate to run out."""
        if not (self.situation and self.decision):
            return math.inf
        return min(self.kubeconfig_expiry, self.decision.expiry, *self.situation.credentials.expiries.values())


def is_routine(step: Step) -> bool:
    """Whether all that a write brings is a new join token."""
    same_template = (str(c.old).partition(".")[0] == str(c.new).partition(".")[0] for c in step.changes)
    return not step.detail and {change.shape for change in step.changes} == {RUN_SHAPE} and all(same_template)


def what_differs(step: Step) -> str:
    found = {Action.CREATE: "is missing", Action.DELETE: "should not be there"}.get(step.action)
    return found or (f"needs {describe(step.changes)}" if step.changes else f"is {step.detail}")


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
