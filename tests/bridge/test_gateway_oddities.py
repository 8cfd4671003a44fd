"""What a proxy, a hiccup or another owner can make the gateway say."""

import pytest
from aiohttp import web

from arp_desktop.bridge import delivery, peers
from tests.support.hosts import SHARE_ALPHA, search
from tests.support.waiting import eventually


def answer_twice(stage, route, body, status):
    """Then the gateway is itself again."""
    calls = []

    def respond(_):
        calls.append(1)
        if len(calls) == 2:
            del stage.gateway.overrides[route]
        return web.json_response(body, status=status)

    stage.gateway.overrides[route] = respond


async def outcome(stage, thid):
    await eventually(lambda: stage.gateway.posted or any(not entry.allowed for entry in stage.activity))
    assert [entry.reason for entry in stage.activity] == [""]
    return await stage.answer(thid)


@pytest.mark.parametrize("route", ["/didcomm", "/.well-known/did.json"])
@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"status": "error", "code": 404, "message": "Application not found"}, 404),
        ({"error": "Bad Request"}, 400),
        ({"error": "forbidden"}, 403),
    ],
)
async def test_a_proxys_json_error_is_not_the_gateways_word(stage, route, body, status):
    await stage.pair()
    answer_twice(stage, route, body, status)
    assert (await outcome(stage, await stage.send(search())))["ok"]


async def test_a_proxys_404_is_no_empty_list_of_revocations(stage):
    sibling = stage.gateway.add("sibling", stage.atlas.owner_did)
    stage.gateway.revocations[sibling.did].append("conn_test")
    answer_twice(stage, "/.well-known/revocations.json", {"message": "Application not found"}, 404)
    assert not (await stage.ask(search(), sibling))["ok"]


@pytest.mark.parametrize(("error", "status"), [("unknown_agent", 404), ("connection_suspended", 400)])
async def test_an_answer_outlasts_a_refusal_that_can_pass(stage, monkeypatch, error, status):
    monkeypatch.setattr(delivery, "_RETRY_AFTER_S", dict.fromkeys(delivery._RETRY_AFTER_S, 0.01))
    await stage.pair()
    answer_twice(stage, "/didcomm", {"error": error}, status)
    assert (await outcome(stage, await stage.send(search())))["ok"]


@pytest.mark.parametrize(
    "refusal",
    [({"error": "connection_suspended"}, 400), ({"decision": "deny", "reason": "quota_exceeded"}, 202)],
)
async def test_answers_that_wait_for_one_peer_hold_up_no_other(stage, refusal):
    refused = []

    def refuse(_):
        refused.append(1)
        return web.json_response(refusal[0], status=refusal[1])

    other = stage.gateway.add("other")
    await stage.pair()
    await stage.pair(connection_id="conn_other", peer=other)
    stage.gateway.overrides["/didcomm"] = refuse
    for _ in range(40):
        await stage.send(search())
    await eventually(lambda: len(refused) >= 40)
    stage.gateway.overrides.clear()
    assert (await stage.ask(search(), other, connection_id="conn_other"))["ok"]
    assert (await stage.ask(search()))["ok"]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize("params", [None, [], nested(500)], ids=["null", "list", "deep"])
async def test_one_connections_unreadable_scopes_permit_nothing_and_stop_no_other(stage, params):
    other = stage.gateway.add("other")
    stage.gateway.list(stage.atlas, other, SHARE_ALPHA | {"tasks.list": params}, "conn_other")
    await stage.list_only()
    assert (await stage.ask(search()))["ok"]
    await stage.send(search(), other, connection_id="conn_other")
    assert (await stage.approval()).peer == other.did


@pytest.mark.parametrize(("waits", "answered"), [((0, 0), True), ((), False)])
async def test_a_sender_that_the_gateway_calls_unknown_is_asked_for_again(
    stage, monkeypatch, waits, answered
):
    monkeypatch.setattr(peers, "ASK_AGAIN_AFTER_S", waits)
    await stage.pair()
    answer_twice(stage, "/.well-known/did.json", {"error": "unknown_agent"}, 404)
    await stage.send(search())
    assert (await eventually(lambda: stage.activity))[0].allowed is answered
