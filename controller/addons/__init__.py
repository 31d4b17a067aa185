"""Keeps the add-ons applied. An inventory in the workload cluster says what was applied, and what we made."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO

from pydantic import BaseModel, TypeAdapter, ValidationError

from controller.addons.availability import why_unavailable
from controller.addons.lists import labelled, list_built_in, path_in
from controller.api.documents import read_objects
from controller.api.problems import Fault, InvalidInputError
from controller.bootstrap.addons import ADDONS, built_in
from controller.bootstrap.addons.manifest import WORKLOADS
from controller.bootstrap.config import BootstrapConfig
from controller.bootstrap.egress import lacks_a_secret
from controller.clients.kube import Object
from controller.clients.management import Key, Management
from controller.clients.together import all_of
from controller.clients.workload import WorkloadApi, WorkloadError
from controller.engine.errors import Problem
from controller.engine.model import dig
from controller.engine.words import join_truncated
from controller.machines.plan import Event
from controller.workload.access import SYSTEM
from controller.workload.nodes import config_map

_INVENTORY = "azurecluster-addons"
_PROVIDER = "/apis/apps/v1/namespaces/kube-system/{}/cloud-controller-manager"
_FIRST = ("Namespace", "CustomResourceDefinition")


class Entry(BaseModel, frozen=True):
    addon: str
    path: str
    made: bool
    """It was not there before us, so it goes when it is dropped."""
    digest: str = ""
    stamp: str = ""
    """Changes when anyone edits the object."""


_ENTRIES = TypeAdapter(dict[str, Entry])


@dataclass
class Addons:
    management: Management
    api: WorkloadApi
    config: BootstrapConfig | None
    """Without one, they are left alone."""
    problems: list[Problem] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    unavailable: dict[str, Problem] = field(default_factory=dict)
    """By object, of the add-ons that Ready waits for."""
    _unread: set[str] = field(default_factory=set)
    _warnings: dict[str, list[str]] = field(default_factory=dict)
    _changed: set[str] = field(default_factory=set)
    _pruned: set[str] = field(default_factory=set)
    _stored: dict[str, Entry] = field(default_factory=dict)
    _saved: dict[str, Entry] = field(default_factory=dict)
    _listed: dict[str, Object] = field(default_factory=dict)
    _kinds: dict[str, list[Object]] = field(default_factory=dict)

    @property
    def has_changed_users_own(self) -> bool:
        return bool(self._users_own & (self._changed | self._pruned))

    @property
    def _users_own(self) -> set[str]:
        stated = self.config.cluster.kubernetes.addons if self.config else ()
        return {addon.name for addon in stated if addon.config_map_name}

    async def sync(self) -> None:
        """Raises only where no answer comes."""
        # Status says so already, and without them the pods' copy of them would be pruned.
        if not self.config or lacks_a_secret(self.config):
            return
        try:
            await self._sync(self.config)
            if self.config.cluster.spec.takeover:
                await self._remove_the_charts_provider()
        except WorkloadError as error:
            if not error.status:
                raise
            self.problems.append(Problem("AddonFailed", f"The add-ons cannot be synced: {error}", error.status < 500))

    async def _remove_the_charts_provider(self) -> None:
        """Ours needs its port. The chart's DaemonSets have the names of ours, and have become them."""
        is_ours_there = any(
            entry.path == _PROVIDER.format("daemonsets") and entry.digest for entry in self._saved.values()
        )
        if is_ours_there and await self.api.get(path := _PROVIDER.format("deployments")):
            await self.api.delete(path, {"propagationPolicy": "Background"})
            self.events.append(Event("AddonPruned", "The chart's Deployment cloud-controller-manager was removed"))

    async def _inventory(self) -> dict[str, Entry]:
        found = await self.api.get(f"{SYSTEM}/configmaps/{_INVENTORY}")
        try:
            return _ENTRIES.validate_json(dig(found, "data", "objects")) if found else {}
        except ValidationError:
            advice = "delete it; what was applied until now is then kept up to date, but never removed"
            raise WorkloadError(422, f"the ConfigMap kube-system/{_INVENTORY} is damaged; {advice}") from None

    async def _sync(self, config: BootstrapConfig) -> None:
        wanted = {
            _key(each): (name, each) for name, objects in (await self._wanted(config)).items() for each in objects
        }
        self._stored = await self._inventory()
        self._listed = await list_built_in(
            self.api, (e.path for e in self._stored.values() if e.addon not in self._users_own)
        )
        entries, self._saved = dict(self._stored), self._stored
        for early in (True, False):
            batch = {key: item for key, item in wanted.items() if (item[1]["kind"] in _FIRST) == early}
            found = await all_of(self._check(key, *item) for key, item in batch.items())
            due = {key: entry for key, entry in zip(batch, found, strict=True) if entry}
            # Written first: after a crash, an object that we made must not look like the user's own.
            await self._save(entries := entries | due)
            applied = await all_of(self._apply(entry, batch[key][1]) for key, entry in due.items())
            entries |= zip(due, applied, strict=True)
        in_use = {entries[key].path for key in wanted if key in entries}
        for key, entry in reversed(list(entries.items())):
            if key not in wanted and entry.addon not in self._unread:
                if entry.made and entry.path not in in_use:
                    await self.api.delete(entry.path, {"propagationPolicy": "Background"})
                    self._pruned.add(entry.addon)
                    self.events.append(Event("AddonPruned", f"{entry.addon}: {key} was removed"))
                del entries[key]
        self.events += [Event("AddonApplied", f"{name} was applied") for name in sorted(self._changed)]
        for warnings in filter(None, map(self._warnings.get, self._changed)):
            self.events.append(Event("SpecWarning", join_truncated(warnings, "; "), warning=True))
        await self._save(entries)

    async def _wanted(self, config: BootstrapConfig) -> dict[str, list[Object]]:
        cluster = config.cluster
        wanted = {name: list(map(labelled, objects)) for name, objects in built_in(config).items()}
        for index, addon in enumerate(cluster.kubernetes.addons):
            if addon.enabled and (name := addon.config_map_name):
                try:
                    if (data := await self.management.config_map(Key(cluster.namespace, name))) is None:
                        raise InvalidInputError([Fault(name, "there is no such ConfigMap")])
                    read = [_objects(f"{name}/{key}", data[key]) for key in sorted(data)]
                    wanted[addon.name] = [each for objects, _ in read for each in objects]
                    self._warnings[addon.name] = [str(each) for _, warnings in read for each in warnings]
                except InvalidInputError as error:
                    # What cannot be read has not been dropped.
                    self._unread.add(addon.name)
                    message = f"spec.kubernetes.addons[{index}].configMapName: {error}"
                    self.problems.append(Problem("AddonFailed", message, user_must_act=True))
        return wanted

    async def _check(self, key: str, addon: str, wanted: Object) -> Entry | None:
        """An entry for the object, if it is to be applied."""
        old = self._stored.get(key)
        same = old and (old.addon, old.digest) == (addon, _digest(wanted))
        if not (path := old.path if old and same else await self._path(wanted)):
            message = f"{addon}: the cluster does not serve {wanted['kind']} in {wanted['apiVersion']}, or not yet."
            self.problems.append(Problem("AddonWaiting", message))
            return None
        live = self._listed.get(path) or await self.api.get(path)
        if live:
            self._note_availability(addon, wanted, live)
        if old and same and live and _stamp(live) == old.stamp:
            return None
        return Entry(
            addon=addon, path=path, made=not live or bool(old and old.made), stamp=_stamp(live) if live else ""
        )

    async def _apply(self, entry: Entry, wanted: Object) -> Entry:
        try:
            live = await self.api.apply(entry.path, await self._less_initial(entry, wanted))
        except WorkloadError as error:
            if not error.status:
                raise
            # The server's words may quote the value that it refuses.
            why = f"refused with status {error.status}" if wanted["kind"] == "Secret" else str(error)
            must_act = error.status < 500 and error.status not in (409, 429)
            self.problems.append(Problem("AddonFailed", f"{entry.addon}: {_key(wanted)}: {why}", must_act))
            return entry
        self._note_availability(entry.addon, wanted, live)
        if _stamp(live) != entry.stamp:
            self._changed.add(entry.addon)
        return entry.model_copy(update={"digest": _digest(wanted), "stamp": _stamp(live)})

    def _note_availability(self, addon: str, wanted: Object, live: Object) -> None:
        self.unavailable.pop(_key(wanted), None)
        is_awaited = addon not in self._users_own and ADDONS[addon].is_awaited and wanted["kind"] in WORKLOADS
        if is_awaited and (why := why_unavailable(wanted["kind"], live)):
            name = "{namespace}/{name}".format(**wanted["metadata"])
            self.unavailable[_key(wanted)] = Problem("AddonUnavailable", f"{addon}: the {wanted['kind']} {name} {why}.")

    async def _less_initial(self, entry: Entry, wanted: Object) -> Object:
        """A built-in add-on's replicas are set only at creation, as they must grow with the cluster."""
        is_built_in = entry.addon not in self._users_own
        if not (is_built_in and "replicas" in wanted.get("spec", ()) and (live := await self.api.get(entry.path))):
            return wanted
        # A field that its only manager leaves out falls to its default, so another takes it first.
        metadata = {key: live["metadata"][key] for key in ("name", "namespace", "resourceVersion")}
        kept = {**wanted, "metadata": metadata, "spec": {"replicas": dig(live, "spec", "replicas")}}
        await self.api.apply(entry.path, kept, manager="azurecluster-initial")
        return {**wanted, "spec": {key: value for key, value in wanted["spec"].items() if key != "replicas"}}

    async def _path(self, wanted: Object) -> str | None:
        version, metadata = wanted["apiVersion"], wanted["metadata"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        known = self._kinds.get(root, ())
        if all(each["kind"] != wanted["kind"] for each in known):
            known = self._kinds[root] = (await self.api.get(root) or {}).get("resources") or []
        for resource in known:
            if resource["kind"] == wanted["kind"] and "/" not in resource["name"]:
                scope = f"/namespaces/{metadata.get('namespace') or 'default'}" if resource["namespaced"] else ""
                return path_in(f"{root}{scope}/{resource['name']}", wanted)
        return None

    async def _save(self, entries: dict[str, Entry]) -> None:
        if entries != self._saved:
            inventory = config_map(_INVENTORY, {"objects": _ENTRIES.dump_json(entries).decode()})
            await self.api.apply(f"{SYSTEM}/configmaps/{_INVENTORY}", inventory)
            self._saved = dict(entries)


@lru_cache(maxsize=32)
def _objects(name: str, content: str) -> tuple[list[Object], list[Fault]]:
    """With any warnings."""
    warnings: list[Fault] = []
    objects = read_objects(BytesIO(content.encode()), name, warnings.append, lenient=True)
    for each in objects:
        parts = (each.get("apiVersion"), each.get("kind"), dig(each, "metadata", "name"))
        namespace = dig(each, "metadata", "namespace") or "default"
        if not all(isinstance(part, str) and part.strip(".") for part in parts):
            raise InvalidInputError([Fault(name, "each manifest needs apiVersion, kind and metadata.name")])
        if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?v\w+ [a-z0-9-]+", f"{parts[0]} {namespace}"):
            raise InvalidInputError([Fault(name, f"{parts[1]} {parts[2]} has a malformed apiVersion or namespace")])
    return objects, warnings


def _key(each: Object) -> str:
    group, metadata = each["apiVersion"].rpartition("/")[0], each["metadata"]
    return "/".join(filter(None, (f"{each['kind']}.{group}".rstrip("."), metadata.get("namespace"), metadata["name"])))


def _digest(each: Object) -> str:
    return hashlib.sha256(json.dumps(each, sort_keys=True).encode()).hexdigest()[:16]


def _stamp(live: Object) -> str:
    metadata = live["metadata"]
    return f"{metadata['uid'][:8]}:{metadata.get('generation') or metadata['resourceVersion']}"
