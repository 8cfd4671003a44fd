"""What is held back of KyberBot's memories, through a real host."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from aiohttp import web
from msgspec.structs import replace

from arp_desktop.control.notes import (
    Forget,
    KeepHeld,
    ListNotes,
    NoteFilter,
    ReadNote,
    Relabel,
    Release,
    Remember,
    Retag,
)
from arp_desktop.errors import Problem
from arp_desktop.notes.kyberbot.memory import TAGS_LOST
from arp_desktop.notes.kyberbot.overrides import MIGRATIONS
from arp_desktop.notes.kyberbot.source import Index
from arp_desktop.policy.access import Tier
from arp_desktop.protocol.grant import RawObligation
from arp_desktop.store.database import Database
from tests.answerers.asking import MYTHOS, leaving
from tests.support.answers import contents
from tests.support.connections import overwrite
from tests.support.disk import files_with
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage, grant, search
from tests.support.notes import stuck
from tests.support.waiting import eventually

SUMMARY = "A summary that a model wrote"
PASSWORD = "The wifi password is Tr0ub4dor"
WEEKS = "\n\n".join(f"Week {n} went as planned, and nothing needed a decision." for n in range(50))


@pytest.fixture(params=["words", "chromadb"])
async def stage(tmp_path, bot, request):
    bot.semantic = request.param == "chromadb"
    async with Stage(tmp_path, bot.answerer) as running:
        await running.pair()
        yield running


async def found(stage, query):
    return "\n\n".join(contents(await stage.ask(search(query=query, limit=50))))


async def read(stage, path):
    answer = await stage.ask({"action": "notes.read", "collection_id": "alpha", "source_path": path})
    return answer["item"]["content"] if answer["ok"] else None


async def held(stage):
    notes = (await stage.host.run(ListNotes("", NoteFilter(held=True)))).notes
    return {note.id: [(hold.reason, hold.paragraph) for hold in note.held] for note in notes}


async def test_a_secret_paragraph_is_held_and_matches_nothing_until_it_is_released(stage, bot):
    memory = bot.add(f"Desks are free.\n\n{PASSWORD}", "alpha", facts=["Guests get online with Tr0ub4dor"])
    bot.add(PASSWORD)
    assert await found(stage, "desks") == await read(stage, memory.fact) == "Desks are free."
    assert await found(stage, "wifi Tr0ub4dor") == ""
    assert stage.activity[-1].withheld == 1
    assert await held(stage) == {"m1": [("a password", PASSWORD)]}

    await stage.host.run(Release("", ("m1",)))
    await stage.restart()
    assert PASSWORD in await found(stage, "wifi") and await held(stage) == {}

    bot.sql("UPDATE timeline_events SET title = replace(title, 'Tr0ub4dor', 'C0rrectH0rse')")
    assert await found(stage, "wifi") == "" and "m1" in await held(stage)


async def test_a_memory_is_kept_held_until_its_secret_changes(stage, bot):
    bot.add(f"Desks are free.\n\n{PASSWORD}", "alpha")
    await stage.host.run(KeepHeld("", ("m1",)))
    await stage.restart()
    assert await held(stage) == {} and await found(stage, "wifi") == ""
    assert (await stage.host.run(ListNotes("", NoteFilter(kept_held=True)))).total == 1
    parts = (await stage.host.run(ReadNote("", "m1"))).parts
    assert [part.text for part in parts if part.held_for] == [PASSWORD]

    bot.sql("UPDATE timeline_events SET title = replace(title, 'Tr0ub4dor', 'C0rrectH0rse')")
    assert "m1" in await held(stage)


async def test_nobody_can_see_a_private_memory_but_through_the_whole_model(stage, bot):
    bot.add("Private doubts")
    assert "model" not in (await stage.host.run(ReadNote("", "m1"))).note.audience
    await stage.pair(CHAT, "conn_chat")
    audience = (await stage.host.run(ReadNote("", "m1"))).note.audience
    assert audience.endswith("But in a chat with Mythos the model can repeat it.")


async def test_a_fact_that_stands_apart_is_held_and_released_by_its_reason(stage, bot):
    memory = bot.add("The office", "alpha", facts=["It is in Leeds", PASSWORD])
    bot.supersede(memory.fact, bot.add("It is in York", "alpha").fact)
    assert "Tr0ub4dor" not in await found(stage, "wifi") and await held(stage) == {
        "f2": [("a password", PASSWORD)]
    }
    await stage.host.run(Release("", ("f2",), reason="a password"))
    assert PASSWORD in await found(stage, "wifi")


async def test_personal_data_goes_only_to_a_peer_who_was_granted_its_tier(stage, bot):
    bot.add("Anna Berg's salary is $95,000", "alpha")
    assert await found(stage, "salary") == ""
    await stage.host.run(Retag("", ("m1",), Relabel(tier="pii")))
    await overwrite(stage.connections, "conn_test", granted_tiers={"alpha": (Tier.PII,)})
    assert "95,000" in await found(stage, "salary")


@pytest.mark.parametrize("comment", ["%% Bob is leaving %%", "<!-- Bob is leaving -->"])
async def test_a_comment_stays_home_also_as_a_fact(stage, bot, comment):
    bot.add(f"The team grows. {comment}", "alpha", facts=["Bob will soon leave the team"])
    assert (await found(stage, "team"), await found(stage, "Bob")) == ("The team grows.", "")


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("The merger #private", {}),
        ("The merger", {"tags": ["confidential"]}),
        ("The merger", {"response": "---\nprivate: true\n---\nIt is on."}),
        ("CONFIDENTIAL\n\nThe merger", {}),
    ],
)
async def test_a_mark_holds_the_memory_and_its_facts_until_it_is_released(stage, bot, text, more):
    memory = bot.add(text, "alpha", facts=["A merger is planned"], **more)
    assert (await found(stage, "merger"), await read(stage, memory.fact)) == ("", None)
    assert list(await held(stage)) == ["m1"]
    await stage.host.run(Release("", ("m1",)))
    assert "The merger" in await found(stage, "merger")


async def test_a_tier_in_the_text_counts(stage):
    await stage.host.run(Remember("", "---\nclassification: confidential\n---\nThe merger", project="alpha"))
    assert await found(stage, "merger") == ""
    with pytest.raises(Problem, match="says that it is confidential"):
        await stage.host.run(Retag("", ("m1",), Relabel(tier="internal")))


async def test_words_and_tags_outlast_the_sleep_cycle(stage, bot):
    marked = bot.add("The merger", "alpha", tags=["private"], facts=[])
    plain = bot.add("Who joined?", "alpha", tags=["hiring"], response="Anna did.", facts=[])
    await stage.hosted.bridge.answerer.check()
    for memory in (marked, plain):
        bot.sleep(memory, "It relates to the takeover.", tags=["takeover"])
    assert await found(stage, "hiring") == "Who joined?\n\nAnna did."
    assert "merger" not in await found(stage, "merger")
    bot.semantic = False
    assert await found(stage, "takeover") == ""


async def test_memories_whose_tags_were_replaced_unseen_are_held_and_released_together(stage, bot):
    for text, tags in (("The merger", ["private"]), ("The merger party", [])):
        bot.sleep(bot.add(text, "alpha", tags=tags, facts=[]), None)
    bot.add_sleep_fact(first := bot.add("The merger date", "alpha", facts=[]), "It is in May")
    bot.sleep(first, SUMMARY)
    assert await found(stage, "merger") == ""
    await stage.hosted.bridge.answerer.check()
    await stage.restart()
    assert await held(stage) == {each: [(TAGS_LOST, "")] for each in ("m1", "m2", "m3")}
    await stage.host.run(Release("", reason=TAGS_LOST))
    assert (await found(stage, "merger")).count("merger") == 3


@pytest.mark.parametrize(
    ("tags", "facts", "replaced_by", "topics", "reasons"),
    [
        (["hiring"], ["A merger is planned"], ["misc"], "[]", []),
        (["private"], ["A merger is planned"], ["misc"], "[]", ["tagged #private"]),
        ([], [], None, "[]", []),
        (["Hiring"], [], None, "[]", []),
        (["hiring"], [], None, '["Mergers"]', []),
        (["hiring"], [], ["misc", "mergers"], '["Mergers"]', [TAGS_LOST]),
    ],
)
async def test_tags_that_kyberbot_still_has_leave_no_doubt(
    stage, bot, tags, facts, replaced_by, topics, reasons
):
    bot.sleep(bot.add("The merger", "alpha", tags=tags, facts=facts), SUMMARY, replaced_by)
    bot.sql("UPDATE timeline_events SET topics_json = ?", topics)
    assert [reason for reason, _ in (await held(stage)).get("m1", ())] == reasons
    assert bool(await found(stage, "merger")) == (not reasons)


async def test_tags_are_copied_before_a_memory_joins_a_project_and_its_words_are_not(stage, bot):
    marked = bot.add("The merger of xylophones", tags=["private", "zithers"], facts=[])
    plain = bot.add("The merger party", facts=[])
    await stage.hosted.bridge.answerer.check()
    assert files_with(stage.home.path, "ylophones") == [] != files_with(stage.home.path, "zithers")
    for memory in (marked, plain):
        bot.sleep(memory, None)
    await stage.host.run(Retag("", ("m1", "m2"), Relabel(project="alpha")))
    assert await found(stage, "merger") == "The merger party"
    assert await held(stage) == {"m1": [("tagged #private", "")]}
    await stage.host.run(Forget("", ("m1",)))
    await stage.hosted.bridge.answerer.check()
    assert files_with(stage.home.path, "zithers") == []


async def test_forgetting_a_memory_erases_the_tags_that_it_was_given_here(stage, bot):
    bot.add("The merger")
    await stage.host.run(Retag("", ("m1",), Relabel(project="alpha", add_tags=("zithers",))))
    assert files_with(stage.home.path, "zithers")
    await stage.host.run(Forget("", ("m1",)))
    assert files_with(stage.home.path, "zithers") == []


async def test_a_memory_that_was_remembered_here_has_its_tags_at_once(stage, bot):
    await stage.host.run(Remember("", "The merger", project="alpha", tags=("deals",)))
    bot.sql("UPDATE timeline_events SET tags_json = '[\"misc\"]', last_enriched = datetime('now')")
    assert await found(stage, "deals") == "The merger"


@pytest.mark.parametrize("edit", ["title = '[terminal] Our merger'", "tags_json = '[\"misc\"]'"])
@pytest.mark.parametrize("tagged_late", [False, True])
async def test_a_tag_that_restricts_outlasts_later_changes(stage, bot, edit, tagged_late):
    memory = bot.add("The merger", "alpha", tags=[] if tagged_late else ["private"], facts=[])
    await stage.hosted.bridge.answerer.check()
    bot.sleep(memory, None, ["misc", "private"] if tagged_late else ["misc"])
    await stage.hosted.bridge.answerer.check()
    bot.sql(f"UPDATE timeline_events SET {edit}")
    assert await held(stage) == {"m1": [("tagged #private", "")]}


@pytest.mark.parametrize(
    ("copied", "rewriting_seen", "edited"),
    [(True, True, "Somebody joined the team in May."), (False, True, "Somebody joined the team in May."),
     (True, False, ""), (True, False, "[removed]")],
)  # fmt: skip
async def test_an_edit_of_a_rewritten_summary_withdraws_the_words_before_it(
    stage, bot, copied, rewriting_seen, edited
):
    check = stage.hosted.bridge.answerer.check
    memory = bot.add("Who joined?", "alpha", response="Anna did.", facts=["Somebody joined"])
    if copied:
        await check()
    bot.sleep(memory, "Anna joined the team in May.")
    if rewriting_seen:
        await check()
    bot.sql("UPDATE timeline_events SET summary = ?", edited)
    assert await found(stage, "joined Anna") == "Who joined?\n\nSomebody joined"
    await check()
    bot.sleep(memory, SUMMARY)
    assert await found(stage, "joined Anna") == "Who joined?\n\nSomebody joined"


async def test_the_copy_outlasts_one_rewriting_after_another(stage, bot):
    memory = bot.add("Who joined?", "alpha", response="Anna did.", facts=[])
    for summary in (None, SUMMARY, f"{SUMMARY} again"):
        await stage.hosted.bridge.answerer.check()
        bot.sleep(memory, summary)
        assert await found(stage, "joined") == "Who joined?\n\nAnna did."


async def test_tags_that_version_2_copied_still_count(bot, opened, tmp_path):
    copies = {"marked": ("", ["private"]), "plain": ("", []), "recovered": (None, [])}
    (tmp_path / "ours").mkdir()
    await Database(tmp_path / "ours" / "kyberbot.db", MIGRATIONS[:2]).close()
    with closing(sqlite3.connect(tmp_path / "ours" / "kyberbot.db")) as db, db:
        for name, (response, tags) in copies.items():
            bot.sleep(memory := bot.add(f"hiring {name}", "alpha", name=name, facts=[]), SUMMARY)
            copy = json.dumps({"title": f"[terminal] hiring {name}", "response": response, "tags": tags})
            db.execute("INSERT INTO originals VALUES (?, ?, ?)", (name, memory.conversation, copy.encode()))
    agent = opened(bot.answerer)
    assert await leaving(agent, "hiring") == ["hiring plain"]
    notes = (await agent.library.page(NoteFilter(held=True), 0, 10)).notes
    assert {note.id: note.holds[0].reason for note in notes} == {"m1": "tagged #private", "m3": TAGS_LOST}


async def test_joining_a_project_does_not_share_a_rewritten_summary(stage, bot):
    memory = bot.add("Hiring Anna")
    bot.sleep(memory, "Anna was hired, as the confidential takeover requires.")
    bot.add_sleep_fact(memory, "A takeover is planned")
    await stage.host.run(Retag("", ("m1",), Relabel(project="alpha")))
    assert await found(stage, "hiring takeover") == "Hiring Anna"


async def test_joining_a_project_keeps_the_end_of_a_long_text(stage):
    text = f"{WEEKS}\n\nThe offsite is in Lisbon."
    await stage.host.run(Remember("", text))
    (note,) = (await stage.host.run(Retag("", ("m1",), Relabel(project="alpha")))).notes
    assert note.text == text and "Lisbon" in await found(stage, "offsite")
    await stage.host.run(Forget("", ("m1",)))
    assert files_with(stage.home.path, "Lisbon") == []


@pytest.mark.parametrize("secret", ["4111 1111 1111 1111", "AKIAQYLPMN5HHHFPZAM2"])
async def test_half_a_secret_at_the_end_of_a_title_stays_home(stage, bot, secret):
    bot.add(
        f"{'For the booking of the summer offsite in Lisbon we will all be using':.<80} {secret} again",
        "alpha",
        facts=[],
    )
    assert secret[:4] not in await found(stage, "booking")


@pytest.mark.parametrize("some_are_missing", [False, True])
@pytest.mark.parametrize(
    "ending",
    [
        f"%%\n{WEEKS[:900].replace('Week', 'Layoff')}\n%%",
        f"<? {WEEKS[:900].replace('Week', 'Layoff')}",
        "Layoff.\n\nCONFIDENTIAL\n\nEnd.",
    ],
)
async def test_a_piece_from_chromadb_never_leaves_without_the_rest(stage, bot, ending, some_are_missing):
    bot.add(f"{WEEKS[:400]}.\n\n{ending}", "alpha", facts=[])
    if some_are_missing:
        del bot.documents[1]
    assert "Layoff" not in await found(stage, "layoff")


async def test_released_text_from_chromadb_still_lacks_its_comments(stage, bot):
    bot.add(f"Roses. Use %% here.\n\n[//]: # (floor)\n\n{WEEKS}", "alpha", facts=[])
    assert "floor" not in await found(stage, "roses")
    await stage.host.run(Release("", ("m1",)))
    shared = await found(stage, "roses here floor")
    assert "here" in shared and "floor" not in shared


@pytest.mark.parametrize(
    "edit",
    [
        "timeline_events SET summary = 'Anna'",
        "timeline_events SET title = 'Who?'",
        "facts SET content = 'New'",
    ],
)
async def test_an_edit_stops_an_answer_that_waits(stage, bot, edit):
    bot.add("Who are we hiring?", "alpha", response="Anna, from May", facts=["Anna starts soon"])
    refused = []
    stage.gateway.overrides["/didcomm"] = lambda post: refused.append(post) or web.Response(status=503)
    thid = await stage.send(search())
    await eventually(lambda: refused)
    bot.sql(f"UPDATE {edit}")
    stage.gateway.overrides.clear()
    assert (await stage.answer(thid))["ok"] is False


@pytest.mark.parametrize(
    ("reply", "sent"),
    [
        (f"Sure.\n\n{PASSWORD}\n\nAnything else?", "Sure.\n\nAnything else?"),
        (PASSWORD, "The answer was held back."),
    ],
)
async def test_a_chat_answer_loses_its_secret_paragraphs(bot, kyberbot, reply, sent):
    bot.reply = reply
    assert await kyberbot.chat("How do I get online?", MYTHOS) == sent


async def test_the_first_releases_decisions_hold_and_its_copy_of_a_summary_needs_a_look(
    bot, opened, tmp_path
):
    """0.1.0 wrote the file, as the first three were retagged or forgotten and the next two joined alpha."""
    for name in ("private", "raised", "forgotten"):
        bot.add(f"hiring {name}", "alpha", name=name)
    bot.sleep(bot.add("hiring slept", name="slept"), "It recalls the merger")
    bot.add("hiring plain", name="plain")
    bot.add("hiring slept\n\nIt recalls the merger", "alpha", name="slept-copy")
    bot.add("hiring plain", "alpha", name="plain-copy")
    (tmp_path / "ours").mkdir()
    shutil.copyfile(Path(__file__).with_name("kyberbot-0.1.0.db"), tmp_path / "ours" / "kyberbot.db")
    agent = opened(bot.answerer)

    assert await leaving(agent, "hiring") == ["hiring plain"]
    assert len(await leaving(agent, "hiring", tiers=Tier)) == 2
    (copy,) = (await agent.library.page(NoteFilter(held=True), 0, 10)).notes
    assert [copy] == await agent.library.get(["m4"])
    await agent.library.release({copy.id: [hold.key for hold in copy.holds]})
    assert await leaving(agent, "merger") == [copy.text]


async def test_a_forgetting_that_was_cut_off_can_be_finished(bot, kyberbot):
    first, _ = bot.add("hiring Anna", "alpha"), bot.add("hiring Bob", "alpha")
    await kyberbot.library.forget(["m1"])
    assert f"{first.conversation}/seg_0" in await kyberbot.library.forget(["m1", "m2", "m99"])
    assert await leaving(kyberbot, "hiring") == []


async def test_a_forgetting_also_erases_the_copy_of_a_memory_that_kyberbot_deleted(bot, kyberbot, tmp_path):
    deleted = bot.add("hiring a xylophonist", "alpha", facts=[])
    bot.add("hiring Bob", "alpha")
    stays = bot.add("Who joined?", "alpha", response="hiring Anna", facts=[])
    await kyberbot.check()
    bot.sleep(stays, SUMMARY)
    bot.sql("DELETE FROM timeline_events WHERE source_path = ?", deleted.conversation)
    await kyberbot.check()
    assert files_with(tmp_path / "ours", "ylophon")
    await kyberbot.library.forget(["m2"])
    assert files_with(tmp_path / "ours", "ylophon") == []
    assert await leaving(kyberbot, "hiring") == ["Who joined?\n\nhiring Anna"]


async def test_a_waiting_answer_is_dropped_once_a_paragraph_of_it_is_held(stage, bot):
    bot.add("Anna Berg's salary is $95,000", "alpha", "pii")
    await overwrite(stage.connections, "conn_test", granted_tiers={"alpha": (Tier.PII,)})
    thid = await stuck(stage, search(query="salary"))
    await stage.host.run(Retag("", ("m1",), Relabel(tier="internal")))
    stage.gateway.overrides.clear()
    assert (await stage.answer(thid))["ok"] is False


async def test_a_pattern_is_redacted_where_it_spans_passages(stage, bot):
    bot.add("What is new?", "alpha", response=f"BEGIN {WEEKS[:1900]} A zebra came. END", facts=[])
    redacting = (RawObligation("redact_regex", {"pattern": "(?s)BEGIN.*END"}),)
    await stage.pair(terms=replace(grant(SHARE_ALPHA), obligations=redacting))
    assert await found(stage, "zebra") == await found(stage, "okapi")
    shared = await found(stage, "new zebra")
    assert "[redacted]" in shared and "zebra" not in shared and "Week" not in shared


async def test_a_memory_that_is_made_private_during_a_search_is_not_found(bot, kyberbot, monkeypatch):
    bot.add("Hiring a zebra", "alpha", facts=[])
    assert await leaving(kyberbot, "zebra")
    search_index = Index.search

    async def search_then_retag(*arguments):
        matches = await search_index(*arguments)
        bot.sql("UPDATE timeline_events SET project_id = NULL")
        return matches

    monkeypatch.setattr(Index, "search", search_then_retag)
    assert await leaving(kyberbot, "zebra") == []
