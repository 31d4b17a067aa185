"""What the operator intends, kept between reconciles. It may be lost or old, which costs time and never a machine."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel

STATE_VERSION = 1
Spec = dict[str, Any]
MemberState = Literal["joining", "member", "leaving", "left"]


class Reason(StrEnum):
    """Why a machine is made, removed or kept waiting."""

    SCALE_UP = "ScaleUp"
    SCALE_DOWN = "ScaleDown"
    SPEC_CHANGED = "SpecChanged"
    IDENTITY_CHANGED = "IdentityChanged"
    CERTIFICATES_EXPIRING = "CertificatesExpiring"
    REQUESTED = "Requested"
    LOST = "Lost"
    JOIN_FAILED = "JoinFailed"
    HELD = "Held"


class Cause(BaseModel, frozen=True):
    reason: Reason
    message: str


class Membership(BaseModel, frozen=True):
    """A control-plane machine's place in etcd. Each state is saved before the step that it allows."""

    name: str
    state: MemberState
    since: float
    cause: Cause | None = None
    """Why it leaves."""


class ReplaceRequest(BaseModel, frozen=True):
    """The latest value of the replace annotation, and the machine that it meant then: names are used again."""

    value: str = ""
    uid: str = ""


class ClusterState(BaseModel, frozen=True):
    version: int = STATE_VERSION
    resource_uid: str = ""
    members: dict[str, Membership] = {}
    """By vmId. One whose VM was never seen has `etcd/<name>`."""
    members_changed_at: float = 0
    members_verified: bool = True
    """While False, etcd's member list is read before any machine joins or leaves."""
    list_requested_at: float | None = None
    verbs_to_clean_up: tuple[str, ...] = ()
    """The verbs whose Run Commands may still be on a machine. No list shows one."""
    replace: ReplaceRequest = ReplaceRequest()
    generation: int = 0
    """The resource's, when `accepted` was last seen to hold."""
    accepted: str | None = None
    """The spec that was last in force, as a key of `specs`."""
    rolled_out: dict[str, str] = {}
    """By group: the spec that all of its machines last matched, as a key of `specs`."""
    specs: dict[str, Spec] = {}

    @property
    def accepted_spec(self) -> Spec | None:
        return self.specs.get(self.accepted or "")

    def rolled_out_spec(self, group: str) -> Spec | None:
        return self.specs.get(self.rolled_out.get(group, ""))


def member_without_vm(name: str) -> str:
    return f"etcd/{name}"


class RecordedMember(BaseModel, frozen=True):
    state: MemberState
    since: float


class MachinesRecord(BaseModel, frozen=True):
    """The workload cluster's ConfigMap. Its format is all that the first release kept, and still suits that one."""

    seats: dict[str, RecordedMember] = {}
    """A copy of the memberships, by name."""
    commands_left: bool = False
    kubeadm: str = ""
    """The template whose configuration kubeadm has stored."""
    replace: str = ""
    replace_uid: str = ""

    @classmethod
    def of(cls, state: ClusterState, kubeadm: str) -> MachinesRecord:
        return cls(
            seats={each.name: RecordedMember(state=each.state, since=each.since) for each in state.members.values()},
            commands_left=any(each.state == "leaving" for each in state.members.values())
            or bool(state.verbs_to_clean_up),
            kubeadm=kubeadm,
            replace=state.replace.value,
            replace_uid=state.replace.uid,
        )

    @property
    def changed_at(self) -> float:
        return max((seat.since for seat in self.seats.values()), default=0)
