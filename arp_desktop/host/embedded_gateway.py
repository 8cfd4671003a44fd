"""Runs the embedded gateway, on the port that local agents' handoffs name."""

import asyncio
import logging
from typing import TYPE_CHECKING

import msgspec

from arp_desktop.config.handoff_file import saved_handoffs
from arp_desktop.control.events import Notice
from arp_desktop.owner.state.agent_list import AgentList
from arp_desktop.owner.state.services import Services
from arp_desktop.policy.transitions import LostByGateway
from arp_desktop.store.damage import set_aside_if_damaged
from arp_desktop.system.files import write_text

if TYPE_CHECKING:
    from arp_desktop.local_gateway.server import LocalGateway

log = logging.getLogger(__name__)

_LOST = "The local gateway's database was damaged or missing, and has been made anew. Pair again."


class _Remembered(msgspec.Struct):
    port: int
    version: int = 1


class EmbeddedGateway:
    def __init__(self, services: Services, agents: AgentList) -> None:
        self._services = services
        self._agents = agents
        self._home = services.home
        self._running: LocalGateway | None = None
        self._starting = asyncio.Lock()

    def serves(self, gateway_ws_url: str) -> bool:
        return gateway_ws_url == f"ws://127.0.0.1:{self._port()}/ws"

    async def origin(self) -> str:
        async with self._starting:
            if self._running is None:
                from arp_desktop.local_gateway.server import LocalGateway

                gateway = LocalGateway(self._home.gateway_database, self._port())
                await set_aside_if_damaged(self._home.gateway_database, in_a_hurry=not self._services.dials)
                known = (handoff.identity for handoff in saved_handoffs(self._home))
                lost = await gateway.start([each for each in known if self.serves(each.gateway_ws_url)])
                self._running = gateway
                for identity in lost:
                    await self._end_connections(identity.did)
                if gateway.port != self._port():
                    write_text(
                        self._home.gateway_file, msgspec.json.encode(_Remembered(gateway.port)).decode()
                    )
            return self._running.origin

    async def stop(self) -> None:
        async with self._starting:
            if self._running:
                await self._running.stop()
                self._running = None

    async def _end_connections(self, did: str) -> None:
        """Only the gateway had the signed invitations, so it cannot be given the connections back."""
        log.error("%s: %s", did, _LOST)
        if not (agent := self._agents.get(did)):
            return
        connections = agent.bridge.connections
        for connection in connections.all():
            await connections.apply(connection.id, LostByGateway(_LOST))
        self._services.events.publish(Notice(did, f"{agent.name} has lost its connections", _LOST))

    def _port(self) -> int:
        try:
            return msgspec.json.decode(self._home.gateway_file.read_bytes(), type=_Remembered).port
        except (OSError, ValueError):
            return 0
