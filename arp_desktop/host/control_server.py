"""The control API on loopback: our commands, and the routes that the official arpc uses."""

import logging
import os
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from arp_desktop import __version__
from arp_desktop.control.client import TOKEN_HEADER, WAITING_FOR_CLICK, ControlFile
from arp_desktop.control.command import Confirmation
from arp_desktop.control.guests import ConnectGuest, KeepGuest
from arp_desktop.control.messages import Ask, WaitForAnswer
from arp_desktop.control.status import Trouble
from arp_desktop.errors import Problem, fault
from arp_desktop.host.callers import while_connected
from arp_desktop.host.official_routes import OfficialRoutes, json_response
from arp_desktop.owner.dispatch import Confirmer, command_type, dispatch
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.system.files import write_text

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 4 * 1024 * 1024
# These end when their caller hangs up, so that an answer which nobody saw counts as late and unread.
_WAITS = (Ask, WaitForAnswer, ConnectGuest, KeepGuest)


@asynccontextmanager
async def control_server(workspace: Workspace, confirmer: Confirmer | None) -> AsyncIterator[None]:
    token, home = secrets.token_urlsafe(24), workspace.services.home

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if may_be_from_a_page(request):
            return json_response({"error": "forbidden"}, 403)
        given = request.headers.get(TOKEN_HEADER, "")
        if request.path != "/health" and not (given.isascii() and secrets.compare_digest(given, token)):
            return json_response({"error": "unauthorised"}, 401)
        await _notice_edits(workspace)
        try:
            return await handler(request)
        except web.HTTPException as refusal:
            return json_response({"error": refusal.reason.lower().replace(" ", "_")}, refusal.status)

    async def health(request: web.Request) -> web.Response:
        agents = len(workspace.agents.statuses())
        return json_response({"ok": True, "agents": agents, "version": __version__, "app": "arp-desktop"})

    async def run_command(request: web.Request) -> web.Response:
        kind = command_type(request.match_info["name"])
        if kind is None:
            raise web.HTTPNotFound
        try:
            command = msgspec.json.decode(await request.read(), type=kind)
        except (ValueError, RecursionError) as error:
            return json_response(Trouble(f"The command is malformed: {error}.", code="usage"), 422)
        try:
            asking = confirmer and _announcing(confirmer, request)
            work = dispatch(workspace, command, asking)
            return json_response(await (while_connected(request, work) if kind in _WAITS else work))
        except Problem as problem:
            return json_response(Trouble.of(problem), 422)
        except Exception as error:
            log.exception("%s failed", kind.__name__)
            return json_response(Trouble.of(fault(error)), 422)

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app.add_routes([web.get("/health", health), web.post("/commands/{name}", run_command)])
    app.add_routes(OfficialRoutes(workspace).routes())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        control = ControlFile(runner.addresses[0][1], token, os.getpid(), int(time.time() * 1000))
        write_text(home.pid_file, f"{control.pid}\n")
        write_text(home.control_file, msgspec.json.encode(control).decode(), private=True)
        yield
    finally:
        # The official arpc may have started since, and written its own.
        for file, ours in ((home.control_file, token), (home.pid_file, str(os.getpid()))):
            with suppress(OSError):
                if ours.encode() in file.read_bytes():
                    file.unlink()
        await runner.cleanup()


def may_be_from_a_page(request: web.Request) -> bool:
    """A page's request has one of these headers or, after DNS rebinding, a foreign Host."""
    foreign = request.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost")
    return foreign or "Origin" in request.headers or "Sec-Fetch-Site" in request.headers


async def _notice_edits(workspace: Workspace) -> None:
    """A script may edit host.yaml and send its next command before the host's own look at the file."""
    if workspace.services.kind != "library" and not workspace.changing_agents.locked():
        async with workspace.changing_agents:
            await workspace.agents.sync()


def _announcing(confirmer: Confirmer, request: web.Request) -> Confirmer:
    async def confirm(confirmation: Confirmation) -> bool:
        if request.transport:
            request.transport.write(WAITING_FOR_CLICK)
        return await while_connected(request, confirmer(confirmation))

    return confirm
