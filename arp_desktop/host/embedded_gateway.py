"""Runs the embedded gateway, on the port that local agents' handoffs name."""

import asyncio
from typing import TYPE_CHECKING

import msgspec

from arp_desktop.owner.state.services import Services
from arp_desktop.system.files import write_text

if TYPE_CHECKING:
    from arp_desktop.local_gateway.server import LocalGateway


class _Remembered(msgspec.Struct):
    port: int
    version: int = 1


class EmbeddedGateway:
    def __init__(self, services: Services) -> None:
        self._home = services.home
        # Beside the gateway's database, not in the host's, which may be set aside as damaged.
        self._port_file = services.home.gateway_database.with_suffix(".json")
        self._running: LocalGateway | None = None
        self._starting = asyncio.Lock()

    def serves(self, gateway_ws_url: str) -> bool:
        return gateway_ws_url == f"ws://127.0.0.1:{self._port()}/ws"

    async def origin(self) -> str:
        async with self._starting:
            if self._running is None:
                from arp_desktop.local_gateway.server import LocalGateway

                gateway = LocalGateway(self._home.gateway_database, self._port())
                await gateway.start()
                self._running = gateway
                if gateway.port != self._port():
                    write_text(self._port_file, msgspec.json.encode(_Remembered(gateway.port)).decode())
            return self._running.origin

    async def stop(self) -> None:
        async with self._starting:
            if self._running:
                await self._running.stop()
                self._running = None

    def _port(self) -> int:
        try:
            return msgspec.json.decode(self._port_file.read_bytes(), type=_Remembered).port
        except (OSError, ValueError):
            return 0
