import asyncio

import msgspec
import pytest

from arp_desktop.local_gateway import relay
from arp_desktop.protocol.encoding import b64
from arp_desktop.protocol.envelope import REQUEST, RESPONSE, new_message
from arp_desktop.protocol.frames import DISPLACED_CLOSE_CODE, DRAIN_LIMIT
from tests.local_gateway.clients import SEARCH, Agent, outcome, take
from tests.support.hosts import CHAT

ALLOWED, DENIED = (202, "allow"), (202, "policy_denied")
QUERY = {"action": "knowledge.query", "kb_id": "alpha"}
KNOWLEDGE = {"knowledge.query": {"kb_id": "alpha", "max_tokens": 500}}
NOTES = {"notes.read": {"collection_id": "alpha"}}


async def test_the_post_returns_after_the_ack_and_only_a_live_message_has_the_decision(w):
    await w.pair()
    await w.mythos.ask(w.atlas)
    socket = await w.atlas.dial()
    queued = await take(socket)
    assert (queued["obligations"], queued["policiesFired"]) == ([], [])

    posting = asyncio.create_task(w.mythos.ask(w.atlas))
    live = await socket.receive_json()
    assert live["obligations"] and live["policiesFired"] == ["policy0"]
    await w.atlas.listed()
    assert not posting.done()
    await socket.send_json({"kind": "ack", "messageId": live["messageId"]})
    assert (await posting)[1]["queued"] is False


async def test_a_message_that_is_not_acknowledged_in_time_waits_for_the_next_dial(w, monkeypatch):
    await w.pair()
    silent = await w.atlas.dial()
    with monkeypatch.context() as patch:
        patch.setattr(relay, "ACK_TIMEOUT_S", 0.05)
        _, receipt = await w.mythos.ask(w.atlas)
    assert receipt["queued"] is True
    await silent.close()
    assert (await take(await w.atlas.dial()))["messageId"] == receipt["messageId"]


async def test_one_dial_drains_no_more_than_the_limit(w):
    await w.pair()
    await asyncio.gather(*(w.mythos.ask(w.atlas) for _ in range(DRAIN_LIMIT)))
    _, last = await w.mythos.ask(w.atlas)
    socket = await w.atlas.dial()
    drained = {(await take(socket))["messageId"] for _ in range(DRAIN_LIMIT)}
    assert len(drained) == DRAIN_LIMIT
    _, following = await asyncio.gather(w.mythos.ask(w.atlas), take(socket))
    assert following["policiesFired"]
    await socket.close()
    assert (await take(await w.atlas.dial()))["messageId"] == last["messageId"]


async def test_the_queue_keeps_a_message_for_a_week(w, days_pass):
    await w.pair()
    await w.mythos.ask(w.atlas)
    days_pass(2)
    _, younger = await w.mythos.ask(w.atlas)
    days_pass(6)
    assert (await take(await w.atlas.dial()))["messageId"] == younger["messageId"]


async def test_a_second_socket_takes_over(w):
    await w.pair()
    first, second = await w.atlas.dial(), await w.atlas.dial()
    assert (await first.receive()).data == DISPLACED_CLOSE_CODE
    (_, receipt), _ = await asyncio.gather(w.mythos.ask(w.atlas), take(second))
    assert receipt["queued"] is False


async def test_junk_frames_are_ignored_and_an_envelope_can_leave_by_the_socket(w):
    await w.pair()
    atlas, mythos = await w.atlas.dial(), await w.mythos.dial()
    envelope = w.mythos.envelope(w.atlas, SEARCH)
    for junk in ("{", "[]", '{"kind": "later"}', '{"kind": "ack", "messageId": "none"}'):
        await mythos.send_str(junk)
    for peer in ("did:web:nobody.agent", w.atlas.did):
        await mythos.send_json({"kind": "outbound_envelope", "peerDid": peer, "envelope": envelope})
    assert (await take(atlas))["envelope"] == envelope


async def test_revocation_is_one_sided_and_nothing_is_pushed(w):
    socket = await w.mythos.dial()
    connection = await w.pair()
    await w.mythos.ask(w.atlas)
    await w.anna.expect("POST", f"/api/connections/{connection}/revoke")
    assert (await w.atlas.listed(), await w.atlas.revoked()) == ([], [connection])
    assert (await w.mythos.listed(), await w.mythos.revoked()) == ([connection], [])
    assert (await take(await w.atlas.dial()))["connectionId"] == connection
    _, first_frame = await asyncio.gather(w.atlas.ask(w.mythos, {"text": "late"}, RESPONSE), take(socket))
    assert first_frame["msgType"] == RESPONSE


async def test_expiry_is_left_to_the_bridge(w, days_pass):
    connection = await w.pair()
    days_pass(1)
    assert await w.atlas.listed() == [connection]
    assert await outcome(w.mythos.ask(w.atlas)) == ALLOWED


async def test_two_agents_of_one_owner_share_the_row_of_the_acceptor(w):
    nova = await w.anna.provision("nova")
    proposal = await w.anna.propose(w.atlas, nova)
    await w.anna.accept(proposal, await w.anna.amendment(proposal, CHAT))
    assert (await w.atlas.listed(), await nova.listed()) == ([], [proposal.connection_id])
    assert await outcome(nova.ask(w.atlas)) == await outcome(w.atlas.ask(nova, {"text": "hello"})) == ALLOWED
    await w.anna.expect("POST", f"/api/connections/{proposal.connection_id}/revoke")
    assert (await w.atlas.revoked(), await nova.revoked()) == ([], [proposal.connection_id])
    assert await outcome(nova.ask(w.atlas)) == (400, "missing_connection_id")


async def test_a_connection_carries_only_its_own_two_agents(w):
    named = {"text": "hello", "connection_id": await w.pair()}
    nova, sibling = await w.bob.provision("nova"), await w.anna.provision("sibling")
    assert await outcome(w.mythos.ask(w.atlas, named, RESPONSE)) == ALLOWED
    assert await outcome(nova.ask(w.atlas, named, RESPONSE)) == (400, "unknown_connection")
    assert await outcome(w.mythos.ask(sibling, named, RESPONSE)) == (400, "unknown_connection")


async def test_an_envelope_must_be_from_its_signer_and_to_its_target(w):
    await w.pair()
    nova = await w.bob.provision("nova")
    stranger = Agent(nova.http, nova.handoff | {"agent_did": "did:web:stranger.agent"})
    from_mythos = b64(msgspec.json.encode(new_message(REQUEST, w.mythos.did, w.atlas.did, SEARCH)))
    under_kid_of_nova = f"{nova.envelope(w.atlas, SEARCH).split('.')[0]}.{from_mythos}"
    for envelope, error in (
        (f"{under_kid_of_nova}.{nova.key.sign(under_kid_of_nova.encode())}", "invalid_envelope"),
        (f"a2a:{from_mythos}", "invalid_signature"),
        (w.mythos.envelope(nova, SEARCH), "wrong_agent"),
        (stranger.envelope(w.atlas, SEARCH), "unknown_peer"),
    ):
        assert await outcome(w.mythos.post(w.atlas, envelope)) == (400, error)


@pytest.mark.parametrize(
    ("scopes", "body", "expected"),
    [
        (NOTES, SEARCH, ALLOWED),
        (NOTES, {"action": "read", "resource": {"type": "Collection", "id": "alpha"}}, ALLOWED),
        (NOTES, SEARCH | {"collection_id": "beta", "resource": "Collection:alpha"}, ALLOWED),
        (NOTES, SEARCH | {"resource": "Collection:beta"}, DENIED),
        (NOTES, SEARCH | {"collection_id": 2026}, DENIED),
        (NOTES, SEARCH | {"collection_id": 'alpha"\\'}, DENIED),
        (NOTES, SEARCH | {"resource": "not a type:alpha"}, DENIED),
        (NOTES, SEARCH | {"resource": "(" * 10_000}, DENIED),
        (NOTES, SEARCH | {"resource": {"type": "Action", "id": "search", "attrs": {"a": [1, "b"]}}}, DENIED),
        (NOTES, SEARCH | {"context": {"a": None, "b": 0.5, "c": {"__entity": 1}}}, ALLOWED),
        (KNOWLEDGE, QUERY, DENIED),
        (KNOWLEDGE, QUERY | {"context": {"requested_tokens": 500}}, ALLOWED),
        (KNOWLEDGE, QUERY | {"context": {"requested_tokens": 501}}, DENIED),
        (CHAT, {"text": "hello"}, ALLOWED),
        (CHAT, {"text": "hello", "resource": "Principal:self"}, DENIED),
        ({"tasks.list": {"project_id": "alpha"}}, {"action": "tasks.list", "project_id": "alpha"}, ALLOWED),
        ({"system.trusted.full_access": {}}, {"action": "anything"}, ALLOWED),
    ],
)
async def test_what_cedar_is_asked(w, scopes, body, expected):
    await w.pair(scopes)
    assert await outcome(w.mythos.ask(w.atlas, body)) == expected


@pytest.mark.parametrize("kind", [REQUEST, RESPONSE])
async def test_an_envelope_more_than_5_minutes_from_the_clock_is_refused_with_no_audit_entry(w, kind):
    async def post(age_s):
        return await outcome(w.mythos.post(w.atlas, w.mythos.envelope(w.atlas, SEARCH, kind, age_s)))

    connection = await w.pair()
    assert [await post(310), await post(-310)] == [(400, "stale_envelope")] * 2
    assert [await post(290), await post(-290)] == [ALLOWED] * 2
    audit = await w.anna.expect("GET", f"/api/connections/{connection}/audit")
    assert len(audit["entries"]) == 2
