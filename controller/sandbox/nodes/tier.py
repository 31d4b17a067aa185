"""What the two tiers share."""

from __future__ import annotations

import asyncio
import gzip
import itertools
import re
import shlex
import shutil
import socket
from abc import ABC, abstractmethod
from base64 import b64decode
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from controller.sandbox.arm.blobs import Blobs
from controller.sandbox.arm.cloud import Cloud
from controller.sandbox.arm.guests import Guests
from controller.sandbox.arm.store import Stored
from controller.sandbox.arm.wire import Json, RefusalError, group_of, name_of, with_group
from controller.sandbox.nodes import ignition
from controller.sandbox.nodes.network import Backend, Network, UnreachableError
from controller.sandbox.nodes.routes import NodeRoute, synced
from controller.sandbox.tls import KeyPair

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
SETTINGS_FILE, CLOUD_CONFIG_FILE = "/etc/azurecluster/settings", "/etc/kubernetes/azure.json"


class Tier(Guests, ABC):
    least_patience = 0.05
    blobs: Blobs
    """The sandbox sets it."""

    def __init__(self, cloud: Cloud, folder: Path) -> None:
        self.cloud, self.folder = cloud, folder
        self.patience = max(cloud.time_scale, self.least_patience)
        """The factor for deadlines. They shrink less than Azure's times, as processes start no faster."""
        self.network = Network(cloud, self.answers)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._turn = itertools.count()
        self.company_ca = KeyPair.issue("company")

    @abstractmethod
    def answers(self, machine: Stored, port: int) -> bool:
        """Whether its API server is ready on this port."""

    @abstractmethod
    async def connect(self, machine: Stored, port: int) -> socket.socket: ...

    async def start(self) -> None:
        """Raises `SandboxError` where this tier cannot run."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        (self.folder / "company-ca.crt").write_bytes(self.company_ca.certificate_pem)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def choose(self, backends: list[Backend]) -> Backend:
        return backends[next(self._turn) % len(backends)]

    async def relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, backend: Backend) -> None:
        async def opened() -> Streams:
            return await asyncio.open_connection(sock=await self.connect(backend.machine, backend.port))

        await self.pipe(reader, writer, opened(), backend)

    async def pipe(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        far: Awaitable[Streams],
        backend: Backend | None = None,
    ) -> None:
        """With a `backend`, it lasts only while the simulated network would carry it."""

        async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter, checked: bool) -> None:
            with suppress(OSError, UnreachableError):
                while data := await source.read(65536):
                    if checked and backend:
                        self.network.check(backend)
                    sink.write(data)
                    await sink.drain()
            sink.close()

        try:
            far_reader, far_writer = await far
            try:
                await asyncio.gather(copy(reader, far_writer, True), copy(far_reader, writer, False))
            finally:
                far_writer.close()
        except OSError:
            pass
        finally:
            writer.close()

    def set_routes(self, config: Json, pod_ranges: list[str], routes: list[NodeRoute]) -> bool:
        """As the cloud provider does: a route for each node's pod CIDR, in the table that azure.json names."""
        name = config.get("routeTableResourceGroup") or config["resourceGroup"]
        group = f"/subscriptions/{config['subscriptionId']}/resourceGroups/{name}"
        table = self.cloud.store.get(f"{group}/providers/Microsoft.Network/routeTables/{config['routeTableName']}")
        if not table:
            return False
        wanted = synced(table.properties["routes"], pod_ranges, routes)
        try:
            if wanted != table.properties["routes"]:
                self.cloud.edit(table.id, lambda body: body["properties"].update(routes=wanted))
        except RefusalError:
            return False
        return True


def host_name(machine: Stored) -> str:
    return str(machine.properties["osProfile"]["computerName"])


def is_windows(machine: Stored) -> bool:
    return "windowsConfiguration" in machine.properties["osProfile"]


def is_flatcar(machine: Stored) -> bool:
    return "flatcar" in str(machine.properties["storageProfile"]["imageReference"]).lower()


def custom_data(machine: Stored) -> bytes:
    """What the machine was made with."""
    return b64decode(machine.hidden.get("model", machine.hidden)["customData"] or "")


def provider_id(machine: Stored) -> str:
    return f"azure://{with_group(machine.id, name_of(group_of(machine.id)).lower())}"


def cloud_config(machine: Stored) -> Json:
    content = custom_data(machine)
    if is_flatcar(machine):
        return ignition.as_cloud_config(content)
    content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
    return yaml.load(content, yaml.CSafeLoader) or {} if content.startswith(b"#cloud-config\n") else {}


def files_in(config: Json) -> dict[str, str]:
    return {file["path"]: file["content"] for file in config.get("write_files", ())}


def settings_in(files: dict[str, str], path: str = SETTINGS_FILE) -> dict[str, str]:
    """The plain assignments, which come before the arrays."""
    plain = re.split(r"(?m)^\w+=\(", files.get(path, ""))[0]
    return dict(word.partition("=")[::2] for word in shlex.split(plain))
