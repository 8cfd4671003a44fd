"""The gateway and the owner API, on one port of this computer."""

import errno
import re
import socket
import sqlite3
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler

from arp_desktop.errors import Problem
from arp_desktop.local_gateway.accounts import AccountRoutes
from arp_desktop.local_gateway.gateway_routes import GatewayRoutes
from arp_desktop.local_gateway.http import Refusal, answer_refusals
from arp_desktop.local_gateway.owner_routes import AgentRoutes, ConnectionRoutes
from arp_desktop.local_gateway.pairing_routes import PairingRoutes
from arp_desktop.local_gateway.records import MIGRATIONS, add_agents, find_agent
from arp_desktop.local_gateway.relay import Relay
from arp_desktop.protocol.handoff import Identity
from arp_desktop.store.database import Database

_LOOPBACK = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", re.IGNORECASE)
_SHUTDOWN_TIMEOUT_S = 1


class LocalGateway:
    """With port 0 it takes a free port, and keeps that one when it is started again."""

    def __init__(self, database: Path, port: int = 0) -> None:
        self._database_path = database
        self.port = port
        self._running = AsyncExitStack()

    @property
    def origin(self) -> str:
        return f"http://{_LOOPBACK}:{self.port}"

    @property
    def ws_url(self) -> str:
        return f"ws://{_LOOPBACK}:{self.port}/ws"

    async def start(self, known_agents: Sequence[Identity] = ()) -> list[Identity]:
        """Starts serving.

        Registers again those `known_agents` that its database has lost, and returns them.
        """
        async with AsyncExitStack() as stack:
            listener = stack.enter_context(self._listen())
            self.port = listener.getsockname()[1]
            database = self._open_database()
            stack.push_async_callback(database.close)
            lost = [each for each in known_agents if not find_agent(database.reader, each.did)]
            if lost:
                await database.write(lambda sql: add_agents(sql, lost))
            relay = Relay(database)
            stack.push_async_callback(relay.finish)
            # An access log would hold the bearer tokens of /ws.
            runner = web.AppRunner(
                self._application(database, relay), access_log=None, shutdown_timeout=_SHUTDOWN_TIMEOUT_S
            )
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.SockSite(runner, listener).start()
            self._running = stack.pop_all()
        return lost

    async def stop(self) -> None:
        await self._running.aclose()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def _listen(self) -> socket.socket:
        try:
            return socket.create_server((_LOOPBACK, self.port))
        except (OSError, OverflowError) as error:
            if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
                raise Problem(
                    f"Another program is using port {self.port}, so the gateway cannot start.",
                    "Stop that program, or choose another port.",
                    code="port_in_use",
                ) from None
            raise Problem(
                f"The gateway cannot listen on port {self.port}.",
                "Choose a port from 1024 to 65535.",
                code="bad_port",
            ) from error

    def _open_database(self) -> Database:
        try:
            return Database(self._database_path, MIGRATIONS)
        except (sqlite3.Error, OSError) as error:
            raise Problem(
                f"The gateway cannot open {self._database_path}: {error}.",
                "Check that the disk has room and the folder is yours. If the file is damaged, move it away.",
                code="gateway_database",
            ) from error

    def _application(self, database: Database, relay: Relay) -> web.Application:
        application = web.Application(middlewares=[answer_refusals, _refuse_other_sites])
        for part in (
            GatewayRoutes(database, relay, self.origin),
            AccountRoutes(database),
            AgentRoutes(database, self.origin, self.ws_url),
            PairingRoutes(database, self.origin),
            ConnectionRoutes(database),
        ):
            application.add_routes(part.routes())
        # This runs once the port is closed, so a bridge that redials at once is turned away.
        application.on_shutdown.append(lambda _: relay.hang_up())
        return application


@web.middleware
async def _refuse_other_sites(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuses requests from web pages, which can reach loopback directly or by pointing their name at it."""
    host = request.headers.get("Host", "")
    if not _OWN_HOST.fullmatch(host):
        raise Refusal(403, "foreign_host")
    if request.headers.get("Origin") not in (None, f"http://{host}"):
        raise Refusal(403, "foreign_origin")
    return await handler(request)
