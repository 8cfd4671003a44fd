"""How far a chat message reaches, what answers it, and what is kept of it."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from msgspec.structs import replace

from arp_desktop.control.activity import (
    EraseContent,
    GetEntries,
    ListActivity,
    ListMessages,
    MarkMessagesRead,
)
from arp_desktop.control.answerers import HttpAnswerer
from arp_desktop.control.approvals import DecideApproval
from arp_desktop.control.connections import SetTiers, SetWholeModel
from arp_desktop.control.model import SetModel
from arp_desktop.control.notes import Forget, ListNotes, Remember
from arp_desktop.notes.questions import NOTHING_ANSWERS
from arp_desktop.policy.scopes import FULL_ACCESS
from arp_desktop.policy.transitions import RequestRelayed, Revoked, RevokedInCloud
from arp_desktop.protocol.envelope import read_envelope
from arp_desktop.protocol.grant import RawObligation
from tests.support.answers import is_denial
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage, grant
from tests.support.model_server import ModelServer
from tests.support.waiting import eventually

HIRING = {"text": "What do you know about hiring?"}
URGENT = {"text": "call me, it is urgent"}
SCHEDULING = {"calendar.availability.read": {}} | CHAT
SEARCH_ALPHA = {"notes.search": {"collection_id": "alpha"}}


@pytest.fixture
async def notes(tmp_path):
    """A stage on which the notes agent answers."""
    async with Stage(tmp_path) as stage:
        text = "# Hiring plan\n\nHiring: Priya joins in March. Write to lead7."
        await stage.host.run(Remember("", text, project="alpha"))
        await stage.host.run(Remember("", "Hiring: the band is L6", project="alpha", tier="confidential"))
        await stage.host.run(Remember("", "Hiring: beta freezes", project="beta"))
        await stage.host.run(Remember("", "Hiring: private doubts"))
        yield stage


def terms_with(kind, scopes=SHARE_ALPHA | CHAT, **params):
    terms = grant(scopes)
    return replace(terms, obligations=(*terms.obligations, RawObligation(kind, params)))


def reached_model(bot):
    return bot.asked("chat") or bot.asked("remember")


@pytest.mark.parametrize("connect", ["pair", "list_only"])
async def test_beside_a_project_chat_gets_its_passages_and_no_model(stage, bot, connect):
    await getattr(stage, connect)(SHARE_ALPHA | CHAT)
    answer = await stage.ask(HIRING)
    assert "an ML lead joined" in answer and answer.count("Hiring") <= 2
    assert not any(word in answer for word in ("L6", "Example Street", "beta", "doubts"))
    await stage.stop_host()
    assert not reached_model(bot)


@pytest.mark.parametrize(
    ("scopes", "fields", "reaches"),
    [
        (CHAT, {}, True),
        ({FULL_ACCESS: {}}, {}, True),
        (SHARE_ALPHA | CHAT, {"chat": "whole_model"}, True),
        (SHARE_ALPHA | CHAT, {"narrowed_to": grant(CHAT)}, False),
        (CHAT, {"narrowed_to": grant(SHARE_ALPHA | CHAT)}, False),
        ({FULL_ACCESS: {}}, {"narrowed_to": grant(CHAT)}, False),
        (CHAT, {"chat": "narrow"}, False),
    ],
)
async def test_what_reaches_the_whole_model(stage, bot, scopes, fields, reaches):
    await stage.pair(scopes, **fields)
    assert (await stage.ask(HIRING) == bot.reply) == bool(bot.asked("chat")) == reaches


async def test_a_preset_with_no_project_reaches_no_url(tmp_path):
    posts = []

    async def handle(request):
        posts.extend([request.path] if request.method == "POST" else [])
        return web.Response(text="From the model")

    async with (
        RawTestServer(handle) as server,
        Stage(tmp_path, HttpAnswerer(str(server.make_url("/")))) as stage,
    ):
        await stage.list_only(SCHEDULING)
        assert (await stage.ask(URGENT), posts) == (NOTHING_ANSWERS, [])
        await stage.host.run(SetWholeModel(connection_id="conn_test", opened=True))
        assert await stage.ask(URGENT) == "From the model"


async def test_a_listing_that_is_the_peers_grant_opens_nothing_of_ours(stage, bot):
    """We accepted in the browser, so the chat passes by a policy that comes after the listed ones."""

    async def ask_by_our_policy(connection_id, in_return):
        frame = stage.gateway.frame(
            stage.mythos, envelope := stage.mythos.envelope(stage.atlas, HIRING), connection_id
        )
        ours = [{"type": each.type, "params": each.params} for each in grant(in_return).obligations]
        frame |= {"policiesFired": ["policy4"], "obligations": [*frame["obligations"], *ours]}
        assert await stage.gateway.push(stage.atlas, frame)
        return await stage.answer(read_envelope(envelope).message.thread)

    await stage.list_only(SHARE_ALPHA | CHAT, "conn_project")
    await stage.list_only(CHAT, "conn_chat")
    await stage.list_only({FULL_ACCESS: {}}, "conn_all")
    for connection_id in ("conn_project", "conn_chat", "conn_all"):
        assert await ask_by_our_policy(connection_id, SCHEDULING) == NOTHING_ANSWERS
    assert not reached_model(bot)


@pytest.mark.parametrize("seen_by_release_1", [(), (RequestRelayed(grant(CHAT).obligations),)])
async def test_a_queued_chat_shows_nobodys_grant_so_the_owner_is_asked(stage, bot, seen_by_release_1):
    await stage.list_only(CHAT)
    await stage.connections.apply("conn_test", *seen_by_release_1)
    await stage.send(HIRING, live=False)
    assert "whole model" in (await stage.approval()).why and not reached_model(bot)


async def test_a_narrowing_in_the_browser_does_not_leave_chat_open(stage, bot):
    await stage.list_only(SHARE_ALPHA | CHAT)
    stage.gateway.unlist(stage.atlas)
    await stage.list_only(CHAT, "conn_new")
    await stage.restart()
    assert await stage.ask(HIRING, connection_id="conn_new") == NOTHING_ANSWERS and not reached_model(bot)


async def test_the_answer_has_titles_and_covers_each_shared_project_in_its_tiers(notes):
    await notes.pair(SEARCH_ALPHA | {"knowledge.query": {"kb_id": "beta", "max_tokens": 200}} | CHAT)
    answer = await notes.ask(HIRING)
    assert answer.startswith("From “Hiring plan”:\n") and "Priya" in answer and "freezes" in answer
    assert "L6" not in answer and "doubts" not in answer and notes.activity[-1].withheld == 1
    await notes.host.run(SetTiers(connection_id="conn_test", project="alpha", tiers=("confidential",)))
    assert "L6" in await notes.ask(HIRING)


async def test_full_access_to_the_notes_agent_answers_from_every_project(notes):
    await notes.pair({FULL_ACCESS: {}})
    answer = await notes.ask(HIRING)
    assert "Priya" in answer and "freezes" in answer and "doubts" not in answer


@pytest.mark.parametrize(
    ("kind", "params", "gone", "left"),
    [
        ("redact_regex", {"pattern": "lead[0-9]"}, "lead7", "[redacted]"),
        ("redact_fields", {"fields": ["content"]}, "Hiring", "Nothing"),
        ("redact_fields", {"fields": ["items.content"]}, "Priya", "Nothing"),
        ("redact_fields", {"fields": ["sources.content"]}, "Priya", "Nothing"),
        ("redact_fields", {"fields": ["title", "heading"]}, "From", "Priya"),
        ("redact_fields_except", {"allowlist": ["title"]}, "Priya", "Nothing"),
        ("aggregate_only", {}, "Hiring", "1 matching passage"),
        ("summarize_only", {"max_words": 6}, "lead7", "Hiring"),
        ("insert_watermark", {}, "_watermark", "Shared with"),
    ],
)
async def test_chat_does_not_escape_an_obligation(notes, kind, params, gone, left):
    await notes.pair(terms=terms_with(kind, **params))
    answer = await notes.ask(HIRING)
    assert gone not in answer and left in answer


async def test_where_only_a_search_is_granted_its_word_limit_binds_chat(notes):
    await notes.host.run(Remember("", "Budget " + "word " * 150, project="alpha"))
    await notes.pair(SEARCH_ALPHA | CHAT)
    assert 90 < len((await notes.ask({"text": "budget"})).split()) <= 100


async def test_the_owner_sees_the_very_answer_and_a_forgotten_note_does_not_leave(notes):
    await notes.pair(terms=terms_with("require_principal_confirmation"))
    thid = await notes.send(HIRING)
    approval = await notes.approval()
    await notes.host.run(DecideApproval(approval.id, "once"))
    assert "Priya" in approval.would_send and await notes.answer(thid) == approval.would_send

    thid, answered = await notes.send(HIRING), notes.activity[0]
    await notes.approval()
    await notes.host.run(
        Forget(
            "", tuple(each.id for each in (await notes.host.run(ListNotes(""))).notes if "Priya" in each.text)
        )
    )
    assert is_denial(await notes.answer(thid))
    assert (await notes.host.run(GetEntries((answered.id,))))[0].content is None


async def test_an_unsent_answer_is_dropped_when_its_project_is_taken_away(notes):
    await notes.pair(SHARE_ALPHA | CHAT)
    notes.gateway.overrides["/didcomm"] = lambda _: web.Response(status=503)
    thid = await notes.send(HIRING)
    await eventually(lambda: notes.activity)
    await notes.pair(SHARE_ALPHA | CHAT, narrowed_to=grant(CHAT))
    await notes.stop_host()
    notes.gateway.overrides.clear()
    await notes.restart()
    assert is_denial(await notes.answer(thid))


async def test_a_message_is_kept_unread_and_the_peer_is_told_that_nothing_answered(notes):
    await notes.pair(SHARE_ALPHA | CHAT)
    assert await notes.ask(URGENT) == NOTHING_ANSWERS
    await notes.ask(HIRING)
    await notes.restart()

    async def outcomes():
        return [row.outcome for row in (await notes.host.run(ListActivity())).rows] == ["answered", "kept"]

    await eventually(outcomes)
    messages = await notes.host.run(ListMessages(unread_only=True))
    assert [each.text for each in messages] == [HIRING["text"], URGENT["text"]]
    assert URGENT["text"] in [each.text for each in (await notes.host.run(ListNotes(""))).notes]
    await notes.host.run(MarkMessagesRead((messages[0].entry.id,)))
    assert notes.status.unread_messages == 1
    await notes.host.run(EraseContent(agent=""))
    assert notes.status.unread_messages == 0


@pytest.mark.parametrize(
    ("text", "answered"),
    [
        ("call me, it is urgent", False),
        ("Ruf mich im March an", False),
        ("call rota", True),
        ("who takes the urgent call", True),
        ("an urgent call?", True),
    ],
)
async def test_one_word_in_common_answers_only_a_question(notes, text, answered):
    await notes.host.run(Remember("", "The on-call rota changes weekly", project="alpha"))
    await notes.pair(SHARE_ALPHA | CHAT)
    assert (await notes.ask({"text": text}) != NOTHING_ANSWERS) == answered


async def test_a_message_that_the_model_got_is_unread_and_so_is_a_denied_one_until_the_peer_is_removed(stage):
    await stage.pair(CHAT)
    await stage.pair(SHARE_ALPHA, "conn_notes")
    await stage.ask(URGENT)
    assert is_denial(await stage.ask(HIRING, connection_id="conn_notes"))
    await stage.connections.apply("conn_notes", Revoked())
    assert is_denial(await stage.ask({"text": "Let me back in"}, connection_id="conn_notes"))
    for unread in (True, False):
        messages = await stage.host.run(ListMessages(mark_read=True))
        assert [(each.text, each.unread) for each in messages] == [
            (HIRING["text"], unread),
            (URGENT["text"], unread),
        ]


async def test_chat_alone_stays_narrow_when_the_revocation_of_what_it_replaced_is_read_first(stage, bot):
    await stage.list_only(SHARE_ALPHA | CHAT)
    await stage.connections.apply("conn_test", RevokedInCloud())
    stage.gateway.unlist(stage.atlas)
    await stage.list_only(CHAT, "conn_new")
    assert await stage.ask(HIRING, connection_id="conn_new") == NOTHING_ANSWERS and not reached_model(bot)


async def test_chat_alone_beside_a_narrow_connection_has_replaced_nothing(stage, bot):
    await stage.list_only(SHARE_ALPHA | CHAT)
    await stage.list_only(CHAT, "conn_new")
    assert await stage.ask(HIRING, connection_id="conn_new") == bot.reply


async def test_a_pattern_that_spans_title_and_passage_is_redacted_for_the_peer_and_the_model(notes):
    async with ModelServer() as model:
        await notes.host.run(SetModel(model.url, "tiny"))
        await notes.pair(terms=terms_with("redact_regex", pattern="(?s)plan”.*Priya"))
        answer = await notes.ask(HIRING)
        assert "[redacted]" in answer and "Priya" not in answer and not model.bodies


@pytest.mark.parametrize("expired", [True, False])
async def test_chat_alone_may_renew_an_expired_connection_but_not_a_revoked_one(stage, bot, expired):
    await stage.list_only(SHARE_ALPHA | CHAT, expires_at=f"{2001 if expired else 2099}-01-01T00:00:00.000Z")
    await stage.connections.apply("conn_test", RevokedInCloud())
    stage.gateway.unlist(stage.atlas)
    await stage.refresh()
    await stage.list_only(CHAT, "conn_new")
    assert await stage.ask(HIRING, connection_id="conn_new") == (NOTHING_ANSWERS if expired else bot.reply)
