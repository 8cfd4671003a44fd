import json

import msgspec
import pytest

from arp_desktop.bridge import approvals
from arp_desktop.control.approvals import DecideApproval, ListApprovals
from arp_desktop.control.status import State
from arp_desktop.errors import Problem
from arp_desktop.protocol.grant import RawObligation
from tests.support.answers import contents, is_denial
from tests.support.connections import overwrite
from tests.support.hosts import CHAT, SHARE_ALPHA, grant, search
from tests.support.waiting import eventually


@pytest.fixture
async def stage(stage):
    """Searches are outside the listed scopes, so each one asks."""
    await stage.list_only(CHAT)
    return stage


async def decide(stage, choice):
    await stage.host.run(DecideApproval((await stage.approval()).id, choice))


async def test_exactly_what_was_shown_is_sent_even_after_a_restart(stage, bot):
    thid = await stage.send(search())
    shown = await stage.approval()
    assert (shown.wants, shown.asked, shown.withheld) == ("search project alpha", "hiring", 2)
    assert stage.host.status().state is State.NEEDS_YOU and not stage.gateway.posted
    bot.add("Hiring: added after the owner looked", "alpha")
    await stage.restart()
    assert await stage.approval() == shown
    await decide(stage, "once")
    assert await stage.answer(thid) == json.loads(shown.would_send)
    assert stage.host.status().state is State.ONLINE


async def test_allow_once_makes_no_rule_and_an_hour_covers_only_the_same_request(stage):
    for choice in ("once", "hour"):
        thid = await stage.send(search())
        await decide(stage, choice)
        assert (await stage.answer(thid))["ok"]
    assert (await stage.ask(search(query="lead")))["ok"]
    await stage.send(search("beta"))
    assert (await stage.approval()).wants == "search project beta"


async def test_the_hour_ends(stage):
    await stage.send(search())
    await decide(stage, "hour")
    (allowance,) = stage.connections.get("conn_test").allowances
    assert allowance.until - allowance.given_at == 3600
    await eventually(lambda: stage.gateway.posted)
    await overwrite(stage.connections, "conn_test", allowances=(msgspec.structs.replace(allowance, until=1),))
    await stage.send(search())
    assert await stage.approval()


async def test_allowing_for_an_hour_settles_the_same_requests_that_wait(stage):
    threads = [await stage.send(search()) for _ in range(3)]
    await eventually(lambda: stage.status.waiting_approvals == 3)
    await decide(stage, "hour")
    assert all([(await stage.answer(thid))["ok"] for thid in threads])


async def test_the_countdown_denies_and_makes_no_rule(stage, monkeypatch):
    monkeypatch.setattr(approvals, "ANSWER_WITHIN_S", 0.05)
    assert is_denial(await stage.ask(search()))
    assert stage.activity[-1].reason == "You did not answer in time."
    assert not stage.connections.get("conn_test").allowances


async def test_a_flood_is_capped_and_leaves_room_for_another_peer(stage):
    for _ in range(30):
        await stage.send(search())
    await eventually(lambda: len(stage.gateway.posted) == 30 - approvals.MOST_PER_PEER)
    assert len(await stage.host.run(ListApprovals())) == approvals.MOST_PER_PEER
    other = stage.gateway.add("other")
    await stage.list_only(CHAT, "conn_other", other)
    await stage.send(search(), other, connection_id="conn_other")
    await eventually(lambda: stage.status.waiting_approvals == approvals.MOST_PER_PEER + 1)


async def test_revoking_ends_the_prompt(stage):
    thid = await stage.send(search())
    approval = await stage.approval()
    await overwrite(stage.connections, "conn_test", hold="revoked")
    assert is_denial(await stage.answer(thid))
    with pytest.raises(Problem, match="is waiting"):
        await stage.host.run(DecideApproval(approval.id, "once"))


async def test_a_note_retagged_during_the_prompt_does_not_leave(stage, bot):
    thid = await stage.send(search())
    approval = await stage.approval()
    bot.sql("UPDATE facts SET classification = 'pii'")
    await stage.host.run(DecideApproval(approval.id, "once"))
    assert is_denial(await stage.answer(thid))


async def test_text_reaches_the_model_only_after_the_owner_allows_it(stage, bot):
    await stage.pair(SHARE_ALPHA, terms=None, chat="whole_model")
    thid = await stage.send({"text": "hello"})
    approval = await stage.approval()
    assert (approval.asked, approval.would_send, bot.asked("chat")) == ("hello", None, [])
    await decide(stage, "once")
    assert await stage.answer(thid) == bot.reply


@pytest.mark.parametrize(("max_age", "choices"), [(0, ("deny", "once")), (86400, ("deny", "once", "hour"))])
async def test_terms_can_require_a_confirmation(stage, max_age, choices):
    confirm = RawObligation("require_principal_confirmation", {"max_age_seconds": max_age})
    await stage.pair(terms=msgspec.structs.replace(grant(SHARE_ALPHA), obligations=(confirm,)))
    thid = await stage.send(search())
    approval = await stage.approval()
    assert approval.choices == choices
    with pytest.raises(Problem, match="cannot be answered"):
        await stage.host.run(DecideApproval(approval.id, "always"))
    await decide(stage, choices[-1])
    assert contents(await stage.answer(thid)) == ["Hiring: an ML lead joined"]


async def test_terms_that_arrive_during_the_prompt_are_answered_under(stage):
    thid = await stage.send(search())
    await stage.approval()
    short = RawObligation("summarize_only", {"max_words": 2})
    terms = msgspec.structs.replace(grant(SHARE_ALPHA), obligations=(short,))
    await overwrite(stage.connections, "conn_test", terms=terms)
    assert contents(await stage.answer(thid)) == ["Hiring: an…"]


async def test_a_stored_draft_is_made_again_under_obligations_that_came_since(stage):
    await stage.send(search(), live=False)
    assert "ML lead" in (await stage.approval()).would_send
    await overwrite(
        stage.connections, "conn_test", seen_obligations=(RawObligation("summarize_only", {"max_words": 2}),)
    )
    await stage.restart()
    assert "ML lead" not in (await stage.approval()).would_send
