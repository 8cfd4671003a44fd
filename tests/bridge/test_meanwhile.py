"""What changes between two steps of one request."""

import asyncio

import msgspec
import pytest
from aiohttp import web

from arp_desktop.bridge import delivery, pipeline
from arp_desktop.bridge.peers import Peers
from arp_desktop.control.connections import ConfirmPeer, ListConnections, SetTiers
from arp_desktop.policy.access import Tier
from arp_desktop.protocol.encoding import b64
from arp_desktop.protocol.envelope import REQUEST, new_message
from tests.support.answers import contents, is_denial
from tests.support.hosts import CHAT, search
from tests.support.notes import stuck
from tests.support.waiting import eventually


@pytest.mark.parametrize("change", ["revoked in the browser", "sold and confirmed"])
async def test_the_model_does_not_hear_a_chat_whose_turn_came_too_late(stage, bot, monkeypatch, change):
    monkeypatch.setattr(pipeline, "VOUCHED_S", 0)
    admitted, go_on, answer = asyncio.Event(), asyncio.Event(), pipeline.Pipeline._answer

    async def answer_later(*arguments):
        admitted.set()
        await go_on.wait()
        return await answer(*arguments)

    monkeypatch.setattr(pipeline.Pipeline, "_answer", answer_later)
    await stage.pair(CHAT)
    thid = await stage.send({"text": "hello"})
    await admitted.wait()
    if change == "revoked in the browser":
        stage.gateway.unlist(stage.atlas)
    else:
        stage.gateway.add("mythos")
        await stage.host.run(ListConnections(fetch=True))
        await stage.host.run(ConfirmPeer(connection_id="conn_test"))
    go_on.set()
    assert is_denial(await stage.answer(thid)) and not bot.asked("chat")


async def test_a_tier_taken_back_while_the_notes_are_checked_counts(stage):
    await stage.pair(granted_tiers={"alpha": (Tier.PII,)})
    source = stage.hosted.bridge.answerer.source

    async def take_back_then_check(paths):
        del source.current
        await stage.host.run(SetTiers(connection_id="conn_test", project="alpha", tiers=()))
        return await source.current(paths)

    source.current = take_back_then_check
    assert is_denial(await stage.ask(search()))


async def test_a_revocation_while_the_peers_key_could_not_be_fetched_counts(stage, monkeypatch):
    await stage.pair()
    thid, check_pin = await stuck(stage, search()), Peers.wait_and_check_pin

    async def after_an_outage(*arguments):
        stage.gateway.unlist(stage.atlas)
        stage.gateway.overrides.clear()
        stage.hosted.bridge.listing.doubt()
        return await check_pin(*arguments)

    monkeypatch.setattr(Peers, "wait_and_check_pin", after_an_outage)
    assert is_denial(await stage.answer(thid))


async def test_an_answer_waits_while_nobody_holds_the_peers_name(stage, monkeypatch):
    monkeypatch.setattr(pipeline, "VOUCHED_S", 0)
    monkeypatch.setitem(delivery._RETRY_AFTER_S, "unknown_agent", 0)
    await stage.pair()
    thid, looks = await stuck(stage, search()), []
    stage.gateway.overrides["/.well-known/did.json"] = lambda _: (
        looks.append(1) or web.json_response({"error": "unknown_agent"}, status=404)
    )
    await eventually(lambda: looks)
    del stage.gateway.overrides["/didcomm"]
    await eventually(lambda: len(looks) > 3 or stage.gateway.posted)
    assert not stage.gateway.posted
    stage.gateway.overrides.clear()
    assert contents(await stage.answer(thid))


@pytest.mark.parametrize("how", ["queued", "unsigned"])
async def test_a_sale_is_noticed_at_once_where_the_gateway_did_not_check_the_key(stage, how):
    await stage.pair()
    assert contents(await stage.ask(search()))
    stage.gateway.add("mythos")
    if how == "queued":
        thid = await stage.send(search(), live=False)
    else:
        message = new_message(REQUEST, stage.mythos.did, stage.atlas.did, search())
        thid = await stage.deliver("a2a:" + b64(msgspec.json.encode(message)))
    await eventually(lambda: stage.status.waiting_approvals or len(stage.activity) > 1)
    assert not stage.status.waiting_approvals and is_denial(await stage.answer(thid))
