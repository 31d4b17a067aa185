"""The roster: the machines that should exist now, and all that the services need to build them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from controller.api import names
from controller.api.attachments import Extension
from controller.api.machines import ControlPlane, NodePool
from controller.api.versions import Version
from controller.bootstrap.config import BootstrapConfig
from controller.bootstrap.credentials import Credentials, Token
from controller.engine.ids import ResourceId
from controller.engine.model import AtLeast, Initially
from controller.lifecycle.catalog import Catalog, Size
from controller.lifecycle.situation import Situation


@dataclass(frozen=True)
class Template:
    """A config, with what the region makes of it."""

    config: BootstrapConfig
    zones: list[str]
    size: Size
    made_at: float

    @classmethod
    def of(cls, situation: Situation, machine: ControlPlane | NodePool, version: Version) -> Template:
        cluster, catalog = situation.cluster, situation.catalog
        # A size that is running may have been withdrawn since.
        size = catalog.size(machine.vm_size) or Size.guessed(machine.vm_size, ())
        if cluster.spec.on_stack_hub:
            size = replace(size, second_generation=False, accelerated_networking=False)
        is_spread = not (cluster.spec.extended_location or (isinstance(machine, NodePool) and machine.on_vms))
        zones = sorted(machine.zones or ()) if machine.zones is not None or not is_spread else list(size.zones)
        return cls(
            BootstrapConfig(cluster, machine, version, situation.credentials, catalog.stack_endpoint),
            zones,
            size,
            situation.now,
        )

    @property
    def accelerated_networking(self) -> bool:
        stated = self.spec.accelerated_networking
        return self.size.accelerated_networking if stated is None else stated

    @property
    def spec(self) -> ControlPlane | NodePool:
        return self.config.machine


@dataclass(frozen=True)
class Bootstrap:
    """The script extension of a machine whose turn it is."""

    attempt: int
    token: Token | None
    started: float
    frozen: bool


@dataclass(frozen=True)
class Member:
    """One VM, of the control plane or of a pool."""

    slot: int
    vm: ResourceId
    template: Template
    stamp: Mapping[str, str]
    """Tags that say what it was made from."""
    zone: str | None = None
    exists: bool = False
    current: bool = True
    """It was, or will be, made from this template."""
    first: bool = False
    serving: bool = True
    frozen: bool = False
    bootstrap: Bootstrap | None = None
    extensions: tuple[Extension, ...] = ()
    """Those of the user's to install now."""
    availability_set: ResourceId | None = None

    def in_set(self, availability_set: ResourceId | None) -> Member:
        return replace(self, availability_set=availability_set)

    @property
    def nic(self) -> ResourceId:
        return names.nic_of(self.vm)


@dataclass(frozen=True)
class Command:
    """A verb of the maintenance script, to run on one machine."""

    id: ResourceId
    arguments: tuple[str, ...]
    tags: Mapping[str, str]
    frozen: bool


@dataclass(frozen=True)
class Pool:
    spec: NodePool
    id: ResourceId
    template: Template
    capacity: Initially | AtLeast
    token: Token
    tags: Mapping[str, str]


@dataclass
class Roster:
    catalog: Catalog
    credentials: Credentials
    members: list[Member] = field(default_factory=list)
    """The control plane."""
    workers: list[Member] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    pools: list[Pool] = field(default_factory=list)
    jumpbox: Mapping[str, str] | None = None
    """Its stamp. None while an outdated one is being deleted."""
    frozen: list[ResourceId] = field(default_factory=list)
    """What exists, and stays as it is."""
    retired: list[ResourceId] = field(default_factory=list)
    """Machines of pools, and spent Run Commands, to delete."""
    former_principals: set[str] = field(default_factory=set)
    """Those of outdated VMs, which keep their roles until they have gone."""

    @property
    def vms(self) -> list[Member]:
        return [*self.members, *self.workers]

    def finished(self) -> Roster:
        """With all that its new VMs will have been given by the end."""

        def given_all(member: Member) -> Member:
            given = replace(
                member, bootstrap=Bootstrap(0, None, 0, False), extensions=tuple(member.template.spec.extensions)
            )
            return member if member.exists else given

        return replace(self, members=list(map(given_all, self.members)), workers=list(map(given_all, self.workers)))
