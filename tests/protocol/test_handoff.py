import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arp_desktop.errors import Problem
from arp_desktop.protocol.handoff import parse_handoff
from arp_desktop.protocol.keys import PrivateKey
from tests.protocol.values import altered, nested

KEY, OTHER = PrivateKey(bytes(range(32))), PrivateKey(bytes(32))
TOKEN = "a-bootstrap-token"
IDENTITY = {
    "agent_did": "did:web:atlas.agent",
    "principal_did": OTHER.owner_did,
    "public_key_multibase": KEY.public_key,
}
FLAT = IDENTITY | {"agent_private_key_multibase": KEY.reveal(), "gateway_ws_url": "wss://gateway.example/ws"}
WHOLE = FLAT | {"ok": True, "handoff": IDENTITY | {"bootstrap_token": TOKEN}}


def with_fields(**changes):
    return json.dumps(WHOLE | changes)


def holds_no_secret(text):
    return KEY.reveal() not in text and TOKEN not in text


@pytest.mark.parametrize("fields", [WHOLE, FLAT, FLAT | {"bootstrap_token": TOKEN}])
def test_the_secrets_come_out_and_go_back_in(fields):
    handoff = parse_handoff(json.dumps(fields))
    assert holds_no_secret(handoff.text() + repr(handoff))
    stripped = parse_handoff(handoff.text())
    assert (stripped.identity, stripped.secrets) == (handoff.identity, None)
    assert json.loads(stripped.text(handoff.secrets)) == fields


@pytest.mark.parametrize("url", ["ws://127.0.0.1:4801/ws", "ws://localhost/ws", "ws://[::1]:1/ws"])
def test_a_plain_gateway_is_taken_on_this_computer(url):
    assert parse_handoff(with_fields(gateway_ws_url=url)).identity.gateway_ws_url == url


BAD_GATEWAYS = (
    "ws://gateway.example/ws",
    "https://gateway.example/ws",
    "ws://127.0.0.1.gateway.example/ws",
    "ws://gateway.example\\@127.0.0.1/ws",
    "wss://gateway.example:port/ws",
    "wss:///ws",
    "wss://[/ws",
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        (with_fields()[:-30], "cut short"),
        ("[]", "not a handoff"),
        (nested(40), "nests"),
        (nested(30_000), "nests"),
        (json.dumps(WHOLE["handoff"]), "inner part"),
        (with_fields(gateway_ws_url=None), "no gateway_ws_url"),
        (with_fields(agent_did=KEY.reveal()), "agent_did is malformed"),
        (with_fields(principal_did=KEY.reveal()), "principal_did is malformed"),
        (with_fields(public_key_multibase="z123"), "public key is not"),
        (with_fields(public_key_multibase=OTHER.public_key), "does not match"),
        (with_fields(agent_private_key_multibase=KEY.reveal() + "0"), "damaged"),
        *((with_fields(gateway_ws_url=url), "neither a wss") for url in BAD_GATEWAYS),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_handoff_names_its_cause_and_no_secret(text, cause):
    with pytest.raises(Problem, match=cause) as problem:
        parse_handoff(text)
    assert problem.value.remedy and holds_no_secret(str(problem.value))


@given(st.text() | altered(WHOLE).map(json.dumps) | st.integers(0, 600).map(lambda end: with_fields()[:end]))
def test_any_text_is_a_problem_or_a_handoff_and_neither_shows_a_secret(text):
    try:
        shown = parse_handoff(text).text()
    except Problem as problem:
        shown = str(problem)
    assert holds_no_secret(shown)
