import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arp_desktop.protocol.frames import (
    Ack,
    BridgeFrame,
    GatewayFrame,
    InboundMessage,
    read_bridge_frame,
    read_gateway_frame,
    write_frame,
)
from tests.protocol.values import altered, nested

INBOUND = {
    "kind": "inbound_message",
    "messageId": "m",
    "envelope": "a.b.c",
    "connectionId": "conn_1234",
    "obligations": [{"type": "audit_level", "params": {"level": "verbose"}}],
    "policiesFired": ["policy0"],
}
OUTBOUND = {"kind": "outbound_envelope", "peerDid": "did:web:atlas.agent", "envelope": "a.b.c"}


def test_a_frame_is_written_in_camel_case():
    assert json.loads(write_frame(Ack(message_id="m"))) == {"kind": "ack", "messageId": "m"}


def test_unknown_fields_are_ignored_and_fired_policies_mark_a_live_message():
    assert read_gateway_frame(json.dumps(INBOUND | {"later": 1}).encode()).live
    assert not read_gateway_frame(write_frame(InboundMessage(message_id="m", envelope="e")).encode()).live


@pytest.mark.parametrize(
    "raw",
    [b"", b"null", b"{}", b'{"kind": "later"}', b'{"kind": "\xff"}', b'{"a": %b}' % nested(100_000).encode()],
    ids=lambda raw: repr(raw[:20]),
)
def test_junk_is_no_frame(raw):
    assert read_gateway_frame(raw) is None and read_bridge_frame(raw) is None


def test_each_side_reads_only_the_frames_of_the_other():
    assert read_bridge_frame(json.dumps(INBOUND)) is None
    assert read_gateway_frame(json.dumps(OUTBOUND).encode()) is None


@given(st.binary() | (st.text() | (altered(INBOUND) | altered(OUTBOUND)).map(json.dumps)).map(str.encode))
def test_anything_is_no_frame_or_one_that_survives_a_round_trip(raw):
    for read, kind in ((read_gateway_frame, GatewayFrame), (read_bridge_frame, BridgeFrame)):
        if (frame := read(raw)) is not None:
            assert isinstance(frame, kind) and read(write_frame(frame).encode()) == frame
