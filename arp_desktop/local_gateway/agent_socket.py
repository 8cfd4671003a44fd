"""One bridge's open socket."""

import asyncio
from collections.abc import AsyncIterator

from aiohttp import WSMsgType, web

from arp_desktop.protocol.frames import (
    Ack,
    Frame,
    InboundMessage,
    OutboundEnvelope,
    read_bridge_frame,
    write_frame,
)

ACK_TIMEOUT_S = 30
CLOSE_TIMEOUT_S = 1


class AgentSocket:
    def __init__(self, socket: web.WebSocketResponse, transport: asyncio.Transport | None) -> None:
        self._socket = socket
        self._transport = transport
        self._awaited: dict[str, asyncio.Future[bool]] = {}

    async def send(self, frame: Frame) -> None:
        await self._socket.send_str(write_frame(frame))

    async def deliver(self, frame: InboundMessage) -> bool:
        """Whether the bridge acknowledged it in time."""
        if self._socket.closed:
            return False
        acknowledged = self._awaited.setdefault(frame.message_id, asyncio.get_running_loop().create_future())
        try:
            async with asyncio.timeout(ACK_TIMEOUT_S):
                await self.send(frame)
                # A message that arrives during a dial can be on its way twice, with one ack for both.
                return await asyncio.shield(acknowledged)
        except (TimeoutError, ConnectionError):
            return False
        finally:
            self._settle(frame.message_id, acknowledged=False)

    async def outbound(self) -> AsyncIterator[OutboundEnvelope]:
        """What the bridge sends to others, until the socket closes. Acks are taken on the way."""
        try:
            async for received in self._socket:
                if received.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    match read_bridge_frame(received.data):
                        case Ack(message_id=message_id):
                            self._settle(message_id, acknowledged=True)
                        case OutboundEnvelope() as frame:
                            yield frame
        finally:
            for message_id in list(self._awaited):
                self._settle(message_id, acknowledged=False)

    async def close(self, code: int, farewell: Frame | None = None) -> None:
        try:
            async with asyncio.timeout(CLOSE_TIMEOUT_S):
                if farewell:
                    await self.send(farewell)
                await self._socket.close(code=code)
        except (TimeoutError, ConnectionError):
            # A bridge that has stopped reading would hold the socket open, and every sender with it.
            if self._transport:
                self._transport.abort()

    def _settle(self, message_id: str, *, acknowledged: bool) -> None:
        if waiting := self._awaited.pop(message_id, None):
            waiting.set_result(acknowledged)
