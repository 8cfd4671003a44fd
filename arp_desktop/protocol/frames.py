"""What the gateway and a bridge say to each other."""

import re
from contextlib import suppress

import msgspec

from arp_desktop.protocol.encoding import too_deep
from arp_desktop.protocol.grant import RawObligation, ScopeSelection

DISPLACED_CLOSE_CODE = 4000
# The gateway hands over this many queued messages on one dial.
DRAIN_LIMIT = 500
# The `decision` that we give an envelope which was handed to us with no gateway between.
NOT_RELAYED = "not_relayed"
# And the one that we give a frame of which we kept only the start.
TOO_LARGE = "too_large"
# Well above the limit on an envelope, so that most refusals can still name the sender.
MAX_FRAME_BYTES = 8 * 1024 * 1024
# The gateway writes these two first, before anything that a peer chose.
_START_OF_A_MESSAGE = re.compile(rb'\{"kind": ?"inbound_message", ?"messageId": ?"([\w-]{1,256})"')


class Frame(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", rename="camel"):
    pass


class ClientHello(Frame, frozen=True, tag="client_hello"):
    agent_did: str
    client_version: str = ""


class Ack(Frame, frozen=True, tag="ack"):
    message_id: str


class Pong(Frame, frozen=True, tag="pong"):
    nonce: str | int = ""


class OutboundEnvelope(Frame, frozen=True, tag="outbound_envelope"):
    peer_did: str
    envelope: str
    msg_id: str = ""
    msg_type: str = ""
    connection_id: str | None = None


class ServerHello(Frame, frozen=True, tag="server_hello"):
    agent_did: str = ""
    server_time: int = 0
    queued_count: int = 0


class InboundMessage(Frame, frozen=True, tag="inbound_message"):
    message_id: str
    envelope: str
    msg_id: str = ""
    msg_type: str = ""
    connection_id: str | None = None
    peer_did: str | None = None
    decision: str = "allow"
    obligations: tuple[RawObligation, ...] = ()
    policies_fired: tuple[str, ...] = ()

    @property
    def live(self) -> bool:
        """Whether it came straight from the sender. One from the queue has lost the gateway's obligations."""
        return bool(self.policies_fired)


class Ping(Frame, frozen=True, tag="ping"):
    nonce: str | int = ""


class Shutdown(Frame, frozen=True, tag="shutdown"):
    reason: str = ""


class Revocation(Frame, frozen=True, tag="revocation"):
    connection_id: str


GatewayFrame = ServerHello | InboundMessage | Ping | Shutdown | Revocation
BridgeFrame = ClientHello | Ack | Pong | OutboundEnvelope


class ListedConnection(msgspec.Struct, frozen=True):
    """A row of /agent-connections. Its scopes are the proposal's, with no direction."""

    connection_id: str
    peer_did: str
    status: str = "active"
    purpose: str | None = None
    scope_selections: tuple[ScopeSelection, ...] | None = None
    expires_at: str | None = None


_gateway_frames: msgspec.json.Decoder[GatewayFrame] = msgspec.json.Decoder(GatewayFrame)
_bridge_frames: msgspec.json.Decoder[BridgeFrame] = msgspec.json.Decoder(BridgeFrame)


def read_gateway_frame(raw: bytes | bytearray) -> GatewayFrame | None:
    """Decodes a frame. Returns None for junk and for frames of a later protocol.

    Of a message that cannot be read, it keeps the id, with an empty envelope.
    """
    too_large = len(raw) > MAX_FRAME_BYTES
    if not too_large:
        with suppress(ValueError, RecursionError):
            frame = _gateway_frames.decode(raw)
            # What only just decodes here would overflow the stack where it is stored or read back.
            obligations = frame.obligations if isinstance(frame, InboundMessage) else ()
            if not (obligations and too_deep([each.params for each in obligations])):
                return frame
    # The gateway's queue stops at a message that is not acknowledged, so its id is worth having.
    if start := _START_OF_A_MESSAGE.match(raw):
        return InboundMessage(
            message_id=start[1].decode(), envelope="", decision=TOO_LARGE if too_large else "deny"
        )
    return None


def read_bridge_frame(raw: str | bytes) -> BridgeFrame | None:
    try:
        return _bridge_frames.decode(raw)
    except (ValueError, RecursionError):
        return None


def write_frame(frame: Frame) -> str:
    return msgspec.json.encode(frame).decode()
