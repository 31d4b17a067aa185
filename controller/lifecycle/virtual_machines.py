"""What the control plane's VMs and those of pools share: their stamp, and their extensions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from controller.api import names
from controller.bootstrap.credentials import Token
from controller.engine.ids import ResourceId
from controller.engine.model import Observed
from controller.lifecycle import guards, machines
from controller.lifecycle.machines import COMPLETE_TAG, Machine, failed_step
from controller.lifecycle.roster import Bootstrap, Member, Template
from controller.lifecycle.situation import Situation


def new_stamp(situation: Situation, template: Template) -> dict[str, str]:
    config, identity = template.config, template.spec.identity
    return {
        machines.TEMPLATE_TAG: config.hash,
        machines.VERSION_TAG: str(config.version),
        machines.KEYS_TAG: guards.as_tag(config.credentials.fingerprints),
        **({machines.PRINCIPAL_TAG: identity.object_id} if identity and identity.object_id else {}),
        **({machines.CREATED_TAG: str(int(situation.now))} if situation.cluster.spec.on_stack_hub else {}),
    }


def existing(slot: int, machine: Machine, template: Template) -> Member:
    stamp = {tag: value for tag in machines.STAMP if (value := machine.observed.tag(tag)) is not None}
    is_current = machine.template == template.config.hash
    first = machines.FIRST_TAG in stamp
    return Member(slot, machine.id, template, stamp, machine.zone, exists=True, current=is_current, first=first)


def bootstrapping(member: Member, extension: Observed | None, token: Token | None, started: float) -> Member:
    broken = failed_step(extension) is not None
    # An extension that failed without a word from the script never got to run it.
    again = bool(extension and extension.failed and not broken)
    attempt = int(extension.properties.get("forceUpdateTag") or 0) + again if extension else 0
    return replace(member, bootstrap=Bootstrap(attempt, token, started, bool(extension) and not again), frozen=broken)


def completing(member: Member, machine: Machine, situation: Situation) -> Member:
    """Gives a machine that has joined the user's extensions, one at a time, and then marks it as complete."""
    for extension in member.template.spec.extensions if member.current else ():
        observed = situation.snapshot.get(machine.id.child("extensions", extension.name))
        if _is_in_doubt(machine, extension.name) and not (observed and observed.state == "Succeeded"):
            stamp = {tag: value for tag, value in member.stamp.items() if tag != COMPLETE_TAG}
            return replace(member, stamp=stamp, extensions=(extension,))
    return replace(member, stamp={**member.stamp, COMPLETE_TAG: "true"})


def extensions_to_read(situation: Situation, vm: Observed) -> Iterator[ResourceId]:
    """None once it is complete, so that a pass at rest reads the same however many VMs there are."""
    machine, pool, spec = Machine.of(vm, {}), vm.tag(names.POOL_TAG), situation.cluster.spec
    group = next((each for each in spec.node_pools if each.name == pool), None) if pool else spec.control_plane
    if pool and not vm.tag(COMPLETE_TAG):
        yield names.bootstrap_extension(vm.id)
    for extension in group.extensions if group and vm.tag(machines.KEYS_TAG) else ():
        if _is_in_doubt(machine, extension.name):
            yield vm.id.child("extensions", extension.name)


def _is_in_doubt(machine: Machine, extension: str) -> bool:
    listed = {ResourceId(each["id"]).name.lower() for each in machine.observed.body.get("resources") or ()}
    return not machine.observed.tag(COMPLETE_TAG) or extension.lower() not in listed
