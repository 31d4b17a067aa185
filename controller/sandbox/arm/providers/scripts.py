"""VM extensions and managed Run Commands: the two ways in which Azure runs a script on a machine."""

import asyncio
import gzip
from base64 import b64decode
from typing import TYPE_CHECKING

from controller.sandbox.arm.faults import BrokenExtension, StuckRunCommand
from controller.sandbox.arm.provider import Provider, Timing
from controller.sandbox.arm.store import Stored
from controller.sandbox.arm.wire import Json, RefusalError, dig, fill, parent_of, require

if TYPE_CHECKING:
    from controller.sandbox.arm.cloud import Cloud

_LONGEST_SCRIPT, _LONGEST_COMMAND, _LONGEST_OUTPUT = 256 * 1024, 8191, 4096


def handler_of(extension: Json) -> tuple[str, str]:
    return extension["publisher"].lower(), extension["type"].lower()


async def run_extension(cloud: "Cloud", machine: Stored, extension: Json, protected: Json | None) -> Json:
    """Its status. Only CustomScript does anything."""
    is_windows = "windowsConfiguration" in machine.properties["osProfile"]
    handlers = [("microsoft.azure.extensions", "customscript"), ("microsoft.compute", "customscriptextension")]
    if handler_of(extension) == handlers[not is_windows]:
        return _failed("the extension is for another operating system")
    if is_windows and len((protected or {}).get("commandToExecute", "")) > _LONGEST_COMMAND:
        return _failed("The command line is too long.")
    broken = (fault for fault in cloud.faults.active.values() if isinstance(fault, BrokenExtension))
    if any(fault.type == extension["type"] and fault.matches("PUT", machine.id) for fault in broken):
        return _failed("the handler ended with an error")
    if handler_of(extension) not in handlers:
        return {"code": "ProvisioningState/succeeded", "level": "Info", "message": "Enable succeeded"}
    settings = {**(extension.get("settings") or {}), **(protected or {})}
    encoded = settings.get("script", "")
    if bool(encoded) == bool(settings.get("commandToExecute")) or len(encoded) > _LONGEST_SCRIPT:
        return _failed("invalid configuration: give one of 'commandToExecute' and 'script', of at most 256 KB")
    script = b64decode(encoded) or settings["commandToExecute"].encode()
    status, output = await cloud.guests.run(
        machine, (gzip.decompress(script) if script[:2] == b"\x1f\x8b" else script).decode()
    )
    streams = f"[stdout]\n\n[stderr]\n{output[-_LONGEST_OUTPUT:]}"
    if status:
        return _failed(f"failed to execute command: command terminated with exit status={status}\n{streams}")
    return {"code": "ProvisioningState/succeeded", "level": "Info", "message": f"Enable succeeded: \n{streams}"}


def _failed(why: str) -> Json:
    return {"code": "ProvisioningState/failed/0", "level": "Error", "message": f"Enable failed: {why}"}


def check_succeeded(name: str, status: Json) -> None:
    if status["level"] == "Error":
        message = f"VM has reported a failure when processing extension '{name}'. Error message: '{status['message']}'."
        raise RefusalError(200, "VMExtensionProvisioningError", message)


def extension_statuses(cloud: "Cloud", machine: Stored) -> dict[str, Json]:
    """Of a VM's extensions that have ended, by name."""
    ended = (each for each in cloud.store.under(machine.id, Extensions.type) if not each.operation)
    return {each.name: each.hidden["status"] for each in ended if "status" in each.hidden}


class _OnMachine(Provider):
    create = Timing(15, "A", state="Creating")
    update = Timing(15, "A")
    delete = Timing(31, "AL")

    def machine(self, stored: Stored) -> Stored:
        return self.cloud.find(parent_of(stored.id))

    def accept(self, new: Stored, old: Stored | None) -> None:
        machine = self.machine(new)
        new.properties.pop("instanceView", None)
        running = machine.hidden.get("power") == "running" and machine.state != "Deleting"
        require(running, "OperationNotAllowed", "The operation requires the VM to be running.", 409)

    def others(self, new: Stored, old: Stored | None) -> list[Stored]:
        return [other for other in self.store.under(parent_of(new.id), self.type) if other is not old]


class Extensions(_OnMachine):
    type = "Microsoft.Compute/virtualMachines/extensions"

    def accept(self, new: Stored, old: Stored | None) -> None:
        super().accept(new, old)
        new.hidden["protected"] = new.properties.pop("protectedSettings", None)
        twin = any(handler_of(other.properties) == handler_of(new.properties) for other in self.others(new, old))
        require(not twin, "BadRequest", "Multiple VMExtensions per handler not supported for OS type 'Linux'.")

    async def work(self, stored: Stored) -> None:
        hidden, tag = stored.hidden, stored.properties.get("forceUpdateTag")
        # A script runs once for each tag. Any other extension that has failed is tried again.
        retry = "customscript" not in stored.properties["type"].lower() and dig(hidden, "status", "level") == "Error"
        if retry or "status" not in hidden or hidden["ran_with"] != tag:
            hidden.pop("status", None)
            status = await run_extension(self.cloud, self.machine(stored), stored.properties, hidden["protected"])
            hidden |= {"status": status, "ran_with": tag}
        check_succeeded(stored.name, hidden["status"])

    def finished(self, stored: Stored, succeeded: bool) -> None:
        if not (machine := self.machine(stored)).operation:
            others = extension_statuses(self.cloud, machine).values()
            machine.state = "Succeeded" if succeeded and all(each["level"] != "Error" for each in others) else "Failed"

    def show(self, stored: Stored, view: Json) -> None:
        statuses = [stored.hidden["status"]] if "status" in stored.hidden else []
        view["properties"]["instanceView"] = {"name": stored.name, "statuses": statuses}


class RunCommands(_OnMachine):
    type = "Microsoft.Compute/virtualMachines/runCommands"

    def accept(self, new: Stored, old: Stored | None) -> None:
        super().accept(new, old)
        others = self.others(new, old)
        require(dig(new.properties, "source", "script"), "InvalidParameter", "A run command needs a script.")
        require(len(others) < 25, "OperationNotAllowed", "A VM can have 25 run commands.", 409)
        require(not any(other.operation for other in others), "Conflict", "A run command is in progress.", 409)
        fill(new.properties, asyncExecution=False, timeoutInSeconds=5400, treatFailureAsDeploymentFailure=False)

    async def work(self, stored: Stored) -> None:
        """The same script is not run twice, and one that fails does not fail the operation."""
        script = stored.properties["source"]["script"]
        if self.cloud.faults.trigger(StuckRunCommand, "PUT", stored.id):
            stored.hidden["result"] = {"executionState": "Running"}
            await asyncio.Event().wait()
        if stored.hidden.get("ran") != script:
            status, output = await self.cloud.guests.run(self.machine(stored), script)
            result = {"executionState": "Failed" if status else "Succeeded", "exitCode": status}
            stored.hidden |= {"ran": script, "result": {**result, "output": output[-_LONGEST_OUTPUT:]}}

    def while_busy(self, stored: Stored, method: str) -> Json:
        """Deleting one ends its script."""
        if method != "DELETE":
            return super().while_busy(stored, method)
        return {"code": "OperationPreempted", "message": "The run command was deleted."}

    def show(self, stored: Stored, view: Json) -> None:
        """Until a new run has ended, the last one's result is still shown."""
        unstarted = {"executionState": "Pending" if stored.operation else "Unknown"}
        view["properties"]["instanceView"] = stored.hidden.get("result", unstarted)
