"""The simulator's own API, under /_sandbox: faults, events, and what it holds and has been asked."""

from collections.abc import Callable

from aiohttp import web
from pydantic import ValidationError

from controller.sandbox.arm.cloud import Cloud
from controller.sandbox.arm.faults import PARSER
from controller.sandbox.arm.wire import Json, RefusalError


def routes(cloud: Cloud, calls: Callable[[], list[Json]]) -> web.RouteTableDef:
    table = web.RouteTableDef()

    @table.post("/_sandbox/faults")
    async def add_fault(request: web.Request) -> web.Response:
        try:
            return web.json_response({"id": cloud.faults.add(PARSER.validate_json(await request.read()))}, status=201)
        except ValidationError as error:
            return web.json_response({"error": str(error)}, status=400)

    @table.get("/_sandbox/faults")
    async def list_faults(_: web.Request) -> web.Response:
        active = cloud.faults.active.items()
        return web.json_response([{"id": n, **fault.model_dump(mode="json", by_alias=True)} for n, fault in active])

    @table.delete("/_sandbox/faults")
    @table.delete(r"/_sandbox/faults/{number:\d+}")
    async def lift_faults(request: web.Request) -> web.Response:
        number = request.match_info.get("number")
        cloud.faults.lift(*([int(number)] if number else cloud.faults.active))
        return web.Response(status=204)

    @table.post("/_sandbox/{event:evict|stop|start|fail}/{path:.+}")
    async def inject_event(request: web.Request) -> web.Response:
        try:
            stored = cloud.find("/" + request.match_info["path"])
        except RefusalError as refusal:
            return web.json_response(refusal.reply().body, status=refusal.status)
        if request.match_info["event"] == "evict":
            cloud.remove(stored)
        elif request.match_info["event"] == "stop":
            cloud.power(stored, "deallocated")
        elif request.match_info["event"] == "start":
            cloud.power(stored, "running")
        else:
            stored.state = "Failed"
        return web.Response(status=204)

    @table.get("/_sandbox/resources")
    async def list_resources(_: web.Request) -> web.Response:
        return web.json_response([cloud.view(stored) for stored in cloud.store.under("")])

    @table.get("/_sandbox/calls")
    async def list_calls(_: web.Request) -> web.Response:
        return web.json_response(calls())

    return table
