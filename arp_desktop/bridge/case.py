"""One request on its way through the pipeline."""

from dataclasses import dataclass

import msgspec

from arp_desktop.policy.gate import HowReceived
from arp_desktop.policy.requests import Chat, Read, Request, UseTool
from arp_desktop.protocol.envelope import Message
from arp_desktop.store.inbox import Received


@dataclass
class IncomingRequest:
    received: Received
    message: Message
    request: Request
    how_received: HowReceived
    # Monotonic. For a request from before a restart, when it was taken up again.
    arrived: float
    approved: bool = False

    @property
    def peer(self) -> str:
        return self.message.sender

    @property
    def connection_id(self) -> str | None:
        return connection_id_of(self.received, self.message)


def connection_id_of(received: Received, message: Message | None) -> str | None:
    """The gateway's choice comes first, since it judged the request under that one."""
    claimed = message.body.get("connection_id") if message else None
    chosen = received.frame.connection_id or claimed
    return chosen[:256] if isinstance(chosen, str) else None


def words_of(request: Request) -> str:
    """What the peer itself wrote."""
    if isinstance(request, Chat):
        return request.text
    if isinstance(request, UseTool):
        return msgspec.json.encode(request.args).decode()
    return request.source_path if isinstance(request, Read) else request.query


def without_words(request: Request) -> Request:
    """Enough to judge it again."""
    return msgspec.structs.replace(request, text="…") if isinstance(request, Chat) else request
