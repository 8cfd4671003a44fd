"""Each row of the admission table, behind a gateway that allows everything."""

import time

import msgspec
import pytest
from aiohttp import web

from arp_desktop.control.approvals import DecideApproval, ListApprovals
from arp_desktop.control.events import Notice
from arp_desktop.control.host import PauseSharing, ResumeSharing
from arp_desktop.notes.questions import NOTHING_ANSWERS
from arp_desktop.protocol.encoding import b64
from arp_desktop.protocol.envelope import REQUEST, RESPONSE, new_message
from arp_desktop.protocol.grant import Grant
from tests.support.answers import contents, is_denial
from tests.support.connections import overwrite
from tests.support.hosts import CHAT, SHARE_ALPHA, grant, search
from tests.support.scripted_gateway import Party
from tests.support.waiting import eventually

OPEN = ["Hiring: an ML lead joined"]
BOTH_WAYS = pytest.mark.parametrize("live", [True, False], ids=["live", "queued"])


async def asks_owner(stage, body, choice="deny", **frame):
    thid = await stage.send(body, **frame)
    approval = await stage.approval()
    await stage.host.run(DecideApproval(approval.id, choice))
    return approval, await stage.answer(thid)


@BOTH_WAYS
async def test_terms_permit_alpha_and_nothing_else(stage, bot, live):
    await stage.pair()
    assert contents(await stage.ask(search(), live=live)) == OPEN
    for body in (
        search("beta"),
        {"text": "hello"},
        {"action": "knowledge.query", "kb_id": "beta", "query": "x"},
    ):
        assert is_denial(await stage.ask(body, live=live))
    assert [entry.reason for entry in stage.activity[1:3]] == ["Only alpha is shared.", "Chat is not shared."]
    assert len(bot.requests) == 1


async def test_a_denial_is_the_same_for_a_project_that_does_not_exist(stage):
    await stage.pair()
    denial = await stage.ask(search("beta"))
    assert denial == await stage.ask(search("nowhere")) and "alpha" not in denial["reason"]


async def test_terms_in_the_form_of_the_official_guide(stage):
    policy = """permit (principal == Agent::"did:web:mythos.agent", action == Action::"search",
        resource is NotesCollection) when { resource.project_id == "alpha" };"""
    await stage.pair(terms=Grant((policy,)))
    assert contents(await stage.ask(search())) == OPEN
    assert is_denial(await stage.ask(search("beta")))
    assert stage.activity[-1].reason == "Only alpha is shared."


async def test_a_forbid_in_one_form_beats_a_permit_in_the_other(stage):
    forbid = 'forbid (principal, action, resource is NotesCollection) when { resource.project_id == "beta" };'
    await stage.pair(terms=Grant((*grant({"system.trusted.full_access": {}}).policies, forbid)))
    assert contents(await stage.ask(search())) == OPEN
    assert is_denial(await stage.ask(search("beta")))


async def test_the_other_half_of_a_connection_permits_nothing_here(stage):
    everything = Grant(("permit (principal, action, resource);",))
    await stage.pair(CHAT | SHARE_ALPHA, role="acceptor", terms=grant(CHAT), granted_to_us=everything)
    assert await stage.ask({"text": "hello"}) == "Hello from KyberBot."
    assert is_denial(await stage.ask(search()))


async def test_a_query_is_judged_by_the_size_that_the_agent_would_get(stage, bot):
    bot.semantic = True
    await stage.pair()
    query = {
        "action": "knowledge.query",
        "kb_id": "alpha",
        "query": "hiring",
        "context": {"requested_tokens": 100},
    }
    assert (await stage.ask(query))["ok"]
    assert is_denial(await stage.ask(query | {"max_tokens": 16000}))


@BOTH_WAYS
@pytest.mark.parametrize(
    "ended", [{"expires_at": 1.0}, {"hold": "paused"}, {"hold": "revoked"}, {"hold": "cancelled"}], ids=str
)
async def test_an_ended_connection_denies_although_it_is_still_listed(stage, live, ended):
    await stage.pair()
    assert contents(await stage.ask(search(), live=live)) == OPEN
    await overwrite(stage.connections, "conn_test", **ended)
    assert is_denial(await stage.ask(search(), live=live))


async def test_the_listed_expiry_is_enforced(stage):
    await stage.list_only(expires_at="2020-01-01T00:00:00.000Z")
    await stage.list_only(connection_id="conn_other")
    assert is_denial(await stage.ask(search()))
    assert contents(await stage.ask(search(), connection_id="conn_other")) == OPEN


async def test_a_request_queued_before_a_revocation_is_denied(stage):
    await stage.pair()
    assert contents(await stage.ask(search(), live=False)) == OPEN
    stage.gateway.unlist(stage.atlas)
    assert is_denial(await stage.ask(search(), live=False))
    assert is_denial(await stage.ask(search()))


async def test_an_unknown_connection_refreshes_the_listing_first(stage):
    assert is_denial(await stage.ask(search()))
    stage.gateway.list(stage.atlas, stage.mythos, SHARE_ALPHA)
    assert contents(await stage.ask(search())) == OPEN


async def test_a_failed_listing_makes_a_request_wait_instead_of_denying_it(stage):
    failures = []
    stage.gateway.overrides["/agent-connections"] = lambda _: failures.append(1) or web.Response(status=500)
    stage.gateway.list(stage.atlas, stage.mythos, SHARE_ALPHA)
    thid = await stage.send(search())
    await eventually(lambda: len(failures) >= 2)
    assert not stage.gateway.posted
    stage.gateway.overrides.clear()
    assert contents(await stage.answer(thid)) == OPEN


async def test_listed_only_and_queued_asks_until_obligations_were_seen(stage):
    await stage.list_only()
    approval, answer = await asks_owner(stage, search(), live=False)
    assert "queued" in approval.why and is_denial(answer)
    assert contents(await stage.ask(search())) == OPEN
    await stage.restart()
    assert contents(await stage.ask(search(), live=False)) == OPEN


@BOTH_WAYS
async def test_listed_only_and_outside_the_scopes_asks_and_can_be_remembered(stage, bot, live):
    await stage.list_only()
    approval, answer = await asks_owner(stage, {"text": "hello"}, "always", live=live)
    assert "always" in approval.choices and answer == NOTHING_ANSWERS
    await stage.restart()
    assert await stage.ask({"text": "again"}, live=live) == NOTHING_ANSWERS
    assert is_denial((await asks_owner(stage, search("beta"), live=live))[1])


async def test_an_acceptors_listing_is_the_other_direction(stage):
    await stage.pair(role="acceptor", terms=None)
    assert is_denial((await asks_owner(stage, search()))[1])
    assert contents((await asks_owner(stage, search(), "always"))[1]) == OPEN
    assert contents(await stage.ask(search())) == OPEN


async def test_two_agents_of_one_owner_need_no_listing(stage, bot):
    sibling = stage.gateway.add("sibling", stage.atlas.owner_did)
    assert contents(await stage.ask(search(), sibling)) == OPEN
    for body, live in ((search(), False), ({"text": "hello"}, True), ({"text": "hello"}, False)):
        assert is_denial((await asks_owner(stage, body, peer=sibling, live=live))[1])
    assert not bot.asked("chat")


@pytest.mark.parametrize("revoker", ["atlas", "sibling"])
async def test_either_of_one_owners_agents_can_revoke(stage, revoker):
    sibling = stage.gateway.add("sibling", stage.atlas.owner_did)
    stage.gateway.revocations[f"did:web:{revoker}.agent"].append("conn_old")
    assert is_denial(await stage.ask(search(), sibling, connection_id="conn_old"))
    assert contents(await stage.ask(search(), sibling)) == OPEN


async def test_a_burst_on_one_owners_revoked_connection_never_reaches_the_agent(stage, bot):
    sibling = stage.gateway.add("sibling", stage.atlas.owner_did)
    stage.gateway.revocations[sibling.did].append("conn_test")
    threads = [await stage.send(search(), sibling) for _ in range(20)]
    assert all([is_denial(await stage.answer(thid)) for thid in threads]) and not bot.asked("notes.search")


async def test_one_owners_connection_that_was_listed_must_stay_listed(stage):
    sibling = stage.gateway.add("sibling", stage.atlas.owner_did)
    await stage.list_only(peer=sibling)
    assert contents(await stage.ask(search(), sibling)) == OPEN
    stage.gateway.unlist(stage.atlas)
    await stage.refresh()
    assert is_denial(await stage.ask(search(), sibling))


@pytest.mark.parametrize("project", ['x"); permit (principal, action, resource == Collection::"y', "a\\b"])
async def test_a_quote_in_a_listed_parameter_pauses_the_connection(stage, project):
    await stage.list_only(SHARE_ALPHA | {"tasks.list": {"project_id": project}})
    await stage.list_only(connection_id="conn_clean")
    assert is_denial(await stage.ask(search()))
    assert contents(await stage.ask(search(), connection_id="conn_clean")) == OPEN
    assert ["quote" in event.text for event in stage.events if isinstance(event, Notice)].count(True) == 1


async def test_narrowing_holds_before_the_peer_accepts(stage):
    await stage.pair(
        SHARE_ALPHA | CHAT,
        narrowed_to=grant(CHAT | {"notes.search": {"collection_id": "beta"}}),
        chat="whole_model",
    )
    assert is_denial(await stage.ask(search()))
    assert is_denial(await stage.ask(search("beta")))
    assert await stage.ask({"text": "hello"}) == "Hello from KyberBot."


async def test_pausing_denies_until_resumed_even_across_a_restart(stage):
    await stage.pair()
    await stage.host.run(PauseSharing())
    await stage.restart()
    assert is_denial(await stage.ask(search()))
    await stage.host.run(ResumeSharing())
    assert contents(await stage.ask(search())) == OPEN


@pytest.mark.parametrize(
    "resource",
    ["Collection:alpha", {"type": "Collection", "id": "alpha"}, {"type": "NotesCollection", "id": "alpha"}],
)
async def test_the_resource_must_be_the_one_that_the_agent_is_asked_for(stage, resource):
    await stage.list_only({"system.trusted.full_access": {}})
    assert contents(await stage.ask(search(resource=resource))) == OPEN
    assert is_denial(await stage.ask(search("beta", resource=resource)))
    assert is_denial(await stage.ask({"text": "hello", "resource": resource}))


async def test_an_action_without_a_route_never_reaches_the_model(stage, bot):
    await stage.pair({"system.trusted.full_access": {}})
    answer = await stage.ask({"action": "tasks.list", "project_id": "alpha", "text": "run a shell"})
    assert answer["error"] == "unsupported_action" and not bot.requests
    assert await stage.ask({"text": "hello"}) == bot.reply


async def test_a_peers_own_stamps_never_reach_the_agent(stage, bot):
    await stage.pair()
    await stage.ask(
        search(connection_id="conn_x", source_did="did:web:boss.agent", obligations=[{"type": "x"}])
    )
    (body,) = bot.asked("notes.search")
    assert (body["connection_id"], body["source_did"], body["obligations"]) == (
        "conn_test",
        stage.mythos.did,
        [],
    )


@pytest.mark.parametrize(
    "change", [{"collection_id": 2026}, {"query": ""}, {"query": "x" * 2001}, {"limit": []}]
)
async def test_a_malformed_request_names_its_field(stage, change):
    await stage.pair()
    answer = await stage.ask(search() | change)
    assert answer["error"] == "bad_request" and next(iter(change)) in answer["reason"]


async def test_what_cannot_be_verified_is_recorded_and_never_answered(stage, bot):
    await stage.pair()
    forger, other = Party(stage.mythos.did, stage.mythos.owner_did), stage.gateway.add("other")
    await stage.deliver(forger.envelope(stage.atlas, search()))
    await stage.deliver(other.envelope(stage.atlas, search()))
    await stage.deliver(stage.mythos.envelope(other, search()))
    await stage.deliver(stage.mythos.envelope(stage.atlas, search(), RESPONSE))
    await stage.gateway.push(stage.atlas, stage.gateway.frame(stage.mythos, "junk"))
    await eventually(lambda: len(stage.activity) == 5)
    assert not any(entry.allowed for entry in stage.activity) and not bot.requests
    assert contents(await stage.ask(search())) == OPEN
    assert len(stage.gateway.posted) == 1


async def test_another_peer_cannot_borrow_a_connection(stage):
    await stage.pair()
    assert is_denial(await stage.ask(search(), stage.gateway.add("other")))
    assert contents(await stage.ask(search())) == OPEN


async def test_a_type_that_skips_the_gateways_policy_is_denied(stage, bot):
    await stage.pair(CHAT)
    thid = await stage.deliver(
        stage.mythos.envelope(stage.atlas, {"text": "hi"}, "https://x.test/y.response")
    )
    assert is_denial(await stage.answer(thid)) and not bot.requests


async def ask_as_an_a2a_client(stage, body):
    """The client has no agent at the gateway, so a POST to it is refused."""
    client = stage.gateway.parties.pop(stage.mythos.did)
    stage.gateway.overrides["/didcomm"] = lambda _: web.json_response({"error": "unknown_agent"}, status=404)
    await stage.pair()
    message = new_message(REQUEST, client.did, stage.atlas.did, body)
    return await stage.deliver("a2a:" + b64(msgspec.json.encode(message)))


async def test_an_a2a_client_with_no_agent_gets_its_answer_over_the_socket(stage):
    thid = await ask_as_an_a2a_client(stage, search())
    approval = await stage.approval()
    await stage.host.run(DecideApproval(approval.id, "once"))
    assert contents(await stage.answer(thid)) == OPEN
    (frame,) = stage.gateway.outbound
    assert (frame["peerDid"], frame["connectionId"]) == (stage.mythos.did, "conn_test")
    assert (frame["msgId"], frame["msgType"]) == (stage.gateway.posted[0].id, RESPONSE)


async def test_an_a2a_client_with_no_agent_is_told_of_a_denial(stage):
    assert is_denial(await stage.answer(await ask_as_an_a2a_client(stage, search("beta"))))


async def test_an_answer_that_an_a2a_client_no_longer_waits_for_is_recorded_as_not_sent(stage, monkeypatch):
    monkeypatch.setattr("arp_desktop.bridge.pipeline.A2A_CLIENT_WAITS_S", 0)
    await ask_as_an_a2a_client(stage, search())
    await stage.host.run(DecideApproval((await stage.approval()).id, "once"))
    await eventually(lambda: "stopped waiting" in stage.activity[-1].reason if stage.activity else False)
    assert not stage.activity[-1].allowed and not stage.gateway.posted


async def test_an_unsigned_a2a_message_asks_every_time_and_cannot_exceed_the_terms(stage):
    def unsigned(body):
        return "a2a:" + b64(
            msgspec.json.encode(new_message(REQUEST, stage.mythos.did, stage.atlas.did, body))
        )

    await stage.pair(expires_at=time.time() + 3600)
    thid = await stage.deliver(unsigned(search()))
    approval = await stage.approval()
    assert approval.choices == ("deny", "once")
    await stage.host.run(DecideApproval(approval.id, "once"))
    assert contents(await stage.answer(thid)) == OPEN
    assert is_denial(await stage.answer(await stage.deliver(unsigned(search("beta")))))
    assert not await stage.host.run(ListApprovals())


async def test_a_stranger_is_not_taken_for_one_of_the_owners_agents(stage):
    assert is_denial(await stage.ask(search(), connection_id="conn_unheard_of"))


async def test_a_borrowed_connection_keeps_the_obligations_that_were_seen(stage):
    await stage.list_only()
    await stage.ask(search(), obligations=[{"type": "summarize_only", "params": {"max_words": 2}}])
    assert is_denial(await stage.ask(search(), stage.gateway.add("other")))
    assert contents(await stage.ask(search(), live=False)) == ["Hiring: an…"]


@pytest.mark.parametrize(("decision", "prompts"), [("deny", 0), ("not_relayed", 1)])
async def test_the_listing_opens_nothing_that_the_gateway_did_not_allow(stage, decision, prompts):
    await stage.list_only()
    frame = stage.gateway.frame(stage.mythos, stage.mythos.envelope(stage.atlas, search()))
    await stage.gateway.push(stage.atlas, frame | {"decision": decision})
    await eventually(lambda: stage.activity or stage.status.waiting_approvals)
    assert stage.status.waiting_approvals == prompts and not any(entry.allowed for entry in stage.activity)
