"""A name can be sold and its key replaced, while our side of the connection stays active."""

import pytest

from arp_desktop.bridge import pipeline
from arp_desktop.control.connections import ConfirmPeer, ListConnections, ResumeConnection, RevokeConnection
from arp_desktop.control.events import PeerKeyChanged
from arp_desktop.control.messages import Ask, ListThreads
from arp_desktop.control.status import State
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import dispatch
from arp_desktop.policy.access import Tier
from arp_desktop.protocol.envelope import RESPONSE
from arp_desktop.protocol.keys import PrivateKey
from tests.support.answers import contents, is_denial
from tests.support.connections import overwrite
from tests.support.hosts import CHAT, search
from tests.support.waiting import eventually

CONFIRM = ConfirmPeer(connection_id="conn_test")


@pytest.fixture
async def paired(stage):
    await stage.pair(granted_tiers={"alpha": (Tier.PII,)})
    assert len(contents(await stage.ask(search()))) == 2
    return stage


def sell(stage):
    stage.mythos = stage.gateway.add("mythos")


async def view(stage, fetch=False):
    (only,) = await stage.host.run(ListConnections(fetch=fetch))
    return only


@pytest.mark.parametrize(("same_owner", "words"), [(False, "has a new owner"), (True, "has a new key")])
async def test_a_change_pauses_the_connection_until_it_is_confirmed(paired, same_owner, words):
    stage = paired
    stage.mythos = stage.gateway.add("mythos", stage.mythos.owner_did if same_owner else None)
    assert is_denial(await stage.ask(search()))
    assert stage.events.count(PeerKeyChanged(stage.atlas.did, stage.mythos.did)) == 1
    await stage.restart()
    assert words in (await stage.host.run(ResumeConnection(connection_id="conn_test"))).summary
    assert is_denial(await stage.ask(search()))
    shown = await view(stage)
    assert shown.state == "paused" and words in shown.peer_change.words
    assert "personal notes in project alpha" in shown.peer_change.at_stake
    assert stage.status.state is State.NEEDS_YOU
    assert "arpc connections confirm conn_test" in str(stage.status.troubles[0])

    await stage.host.run(CONFIRM)
    await stage.restart()
    assert len(contents(await stage.ask(search()))) == 2 and stage.status.state is State.ONLINE


async def test_a_peer_that_never_asked_is_pinned_and_a_sale_while_we_were_off_is_noticed(stage):
    await stage.pair()
    await eventually(lambda: stage.connections.get("conn_test").pinned)
    await stage.stop_host()
    sell(stage)
    await stage.restart()
    assert is_denial(await stage.ask(search()))


async def test_a_stored_connection_with_no_pin_is_pinned_at_the_start(paired):
    await overwrite(paired.connections, "conn_test", pinned=None)
    await paired.restart()
    await eventually(lambda: paired.connections.get("conn_test").pinned, within_s=10)


async def test_a_new_owner_with_the_same_key_is_a_change_and_changing_back_does_not_undo_it(paired):
    first, paired.mythos.owner_did = paired.mythos.owner_did, PrivateKey.generate().owner_did
    assert "new owner" in (await view(paired, fetch=True)).peer_change.words
    paired.mythos.owner_did = first
    assert "the old ones again" in (await view(paired, fetch=True)).peer_change.words
    assert is_denial(await paired.ask(search()))


async def test_an_answer_that_waited_does_not_go_to_the_buyer(paired, monkeypatch):
    stage = paired
    monkeypatch.setattr(pipeline, "VOUCHED_S", 0)
    take = stage.hosted.gateway.post

    async def sold_meanwhile(*_):
        sell(stage)
        monkeypatch.setattr(stage.hosted.gateway, "post", take)
        raise Problem("The network dropped.")

    monkeypatch.setattr(stage.hosted.gateway, "post", sold_meanwhile)
    stage.gateway.forget_posts()
    thid = await stage.send(search())
    await eventually(lambda: stage.connections.get("conn_test").unconfirmed)
    await stage.host.run(RevokeConnection(connection_id="conn_test"))
    assert is_denial(await stage.answer(thid)) and len(stage.gateway.posted) == 1


@pytest.mark.parametrize("same_owner", [False, True])
async def test_confirming_sends_a_waiting_answer_only_to_the_owner_who_asked(paired, monkeypatch, same_owner):
    stage = paired
    monkeypatch.setattr(pipeline, "VOUCHED_S", 0)
    take = stage.hosted.gateway.post

    async def changed_meanwhile(*_):
        stage.mythos = stage.gateway.add("mythos", stage.mythos.owner_did if same_owner else None)
        monkeypatch.setattr(stage.hosted.gateway, "post", take)
        raise Problem("The network dropped.")

    monkeypatch.setattr(stage.hosted.gateway, "post", changed_meanwhile)
    thid = await stage.send(search())
    await eventually(lambda: stage.connections.get("conn_test").unconfirmed)
    await stage.restart()
    await stage.host.run(CONFIRM)
    answer = await stage.answer(thid)
    assert contents(answer) if same_owner else is_denial(answer)
    assert len(contents(await stage.ask(search()))) == 2


async def test_the_buyer_gets_no_question_of_ours_and_its_answer_is_not_taken(stage, monkeypatch):
    monkeypatch.setattr("arp_desktop.owner.messages.VOUCHED_S", 0)
    await stage.pair(CHAT)
    asked = await stage.host.run(Ask(agent="", peer="mythos", text="When?", wait_s=0))
    sell(stage)
    with pytest.raises(Problem, match="key or owner has changed"):
        await stage.host.run(Ask(agent="", peer="mythos", text="And where?", wait_s=0))
    await stage.deliver(stage.mythos.envelope(stage.atlas, {"text": "Now"}, RESPONSE, asked.thid))
    await eventually(lambda: "key or owner has changed" in stage.activity[-1].reason)
    assert len(stage.gateway.posted) == 1
    assert [thread.answer for thread in await stage.host.run(ListThreads())] == [None]


async def test_a_renewal_does_not_pin_the_buyer(paired):
    sell(paired)
    await paired.pair(connection_id="conn_new", replaces="conn_test")
    assert is_denial(await paired.ask(search(), connection_id="conn_new"))


async def test_pairing_afresh_with_the_new_holder_needs_no_confirmation(paired):
    await paired.host.run(RevokeConnection(connection_id="conn_test"))
    sell(paired)
    await paired.pair(connection_id="conn_new")
    await eventually(lambda: paired.connections.get("conn_new").pinned)
    assert contents(await paired.ask(search(), connection_id="conn_new"))


async def test_a_click_confirms_only_the_change_that_it_was_shown(paired):
    async def sold_again_while_the_owner_reads(confirmation):
        assert f"Key now: {paired.mythos.key.public_key}" in confirmation.details
        sell(paired)
        await view(paired, fetch=True)
        return True

    sell(paired)
    await view(paired, fetch=True)
    with pytest.raises(Problem, match="changed again"):
        await dispatch(paired.host.workspace, CONFIRM, sold_again_while_the_owner_reads)
    assert is_denial(await paired.ask(search()))
