import asyncio
import json
import re

import pytest

from arp_desktop.control.approvals import DecideApproval, ListApprovals
from arp_desktop.control.events import MessageArrived
from arp_desktop.notes.questions import NOTHING_ANSWERS
from arp_desktop.protocol.envelope import RESPONSE
from tests.support.hosts import CHAT, SHARE_ALPHA
from tests.support.shell import Shell
from tests.support.town import Town, notes_of
from tests.support.waiting import eventually

NOTHING_FOUND = {"ok": True, "answer": "", "sources": [], "redactions_applied": False}


@pytest.fixture
async def town(tmp_path):
    async with Town(tmp_path) as town:
        await town.sign_in()
        await town.pair()
        town.shell = Shell(tmp_path / "bob", town.bob.home)
        yield town


async def reply(stage, answer, **more):
    """As the official bridge does, it names no connection unless told to. Returns what was asked."""
    message = (await eventually(lambda: stage.gateway.posted)).pop()
    text = answer if isinstance(answer, str) else json.dumps(answer)
    await stage.deliver(stage.mythos.envelope(stage.atlas, {"text": text} | more, RESPONSE, message.thread))
    return message.body


def asking(stage, *words):
    return asyncio.create_task(stage.shell.run("ask", "mythos", *words))


async def test_a_question_covers_every_shared_project_on_every_connection(town):
    await town.pair(notes_of("beta"))
    out = await town.shell.ok("ask", "atlas", "What do we know about hiring?")
    assert re.sub(r"note://[\w-]+", "PATH", out).split("\n\n") == [
        "Atlas, from project alpha:\n  [1] PATH\n    hiring two engineers",
        "Atlas, from project beta:\n  [1] PATH\n    hiring freeze",
        "",
    ]
    only = await town.shell.ok("ask", "Atlas", "hiring", "plans", "--project", "Project Beta")
    assert "freeze" in only and "engineers" not in only
    assert await town.shell.ok("ask", "atlas", "penguins?") == "Atlas found nothing in alpha or beta.\n"
    assert {each["action"] for each in await town.shell.json("inbox")} == {"knowledge.query"}


async def test_the_project_that_fits_best_comes_first(town):
    await town.pair(notes_of("beta"))
    out = await town.shell.ok("ask", "atlas", "Is there a hiring freeze?")
    assert re.findall(r"from project (\w+)", out) == ["beta", "alpha"]


async def test_a_message_that_no_note_fits_is_left_for_the_owner(town):
    def chats():
        return [event for event in town.anna.events if isinstance(event, MessageArrived)]

    await town.pair(notes_of("beta"))
    for text in ("penguins", "do we have penguins?", "the hiring plans"):
        await town.shell.ok("ask", "atlas", text)
    assert chats() == []
    assert NOTHING_ANSWERS in await town.shell.ok("ask", "atlas", "call me, it is urgent")
    assert len(chats()) == 1


async def test_a_narrowing_to_search_is_asked_by_search_before_it_is_accepted(town):
    anna = Shell(town.anna.home.path, town.anna.home)
    only_search = ("--scope", "notes.search", "--project", "alpha", "--yes")
    await anna.ok("connections", "rescope", (await town.anna.view()).id, *only_search)
    assert "two engineers" in await town.shell.ok("ask", "atlas", "Who are we hiring?")


async def test_an_owner_who_says_no_is_not_asked_again_another_way(town):
    anna = Shell(town.anna.home.path, town.anna.home)
    await anna.ok("people", "ask-first", "mythos", "on")
    running = asyncio.create_task(town.shell.run("ask", "atlas", "hiring"))
    (approval,) = await eventually(lambda: town.anna.run(ListApprovals()))
    await town.anna.run(DecideApproval(approval.id, "deny"))
    assert (await running).code == 3 and len(await town.shell.json("inbox")) == 1


async def test_a_denial_says_what_is_allowed_and_sends_nothing(town):
    ran = await town.shell.run("ask", "atlas", "hiring", "--project", "beta")
    assert ran.code == 3 and "You may ask Atlas to:" in ran.err and "project alpha" in ran.err
    stranger = await town.shell.run("ask", "atlass", "hiring")
    assert stranger.code == 3 and "Did you mean atlas?" in stranger.err
    assert await town.shell.json("inbox") == []


async def test_a_denial_of_what_was_granted_does_not_say_to_ask_just_that(town):
    await Shell(town.anna.home.path, town.anna.home).ok("pause")
    ran = await town.shell.run("ask", "atlas", "hiring")
    assert ran.code == 3 and "You were granted that" in ran.err and "You may ask" not in ran.err


async def test_the_first_question_after_a_revocation_is_not_told_what_it_may_ask(town):
    await Shell(town.anna.home.path, town.anna.home).ok("people", "remove", "mythos", "--yes")
    ran = await town.shell.run("ask", "atlas", "hiring")
    assert ran.code == 3 and "no active connection" in ran.err and "You may ask" not in ran.err


async def test_a_late_answer_is_fetched_by_the_id_that_was_printed(town):
    await town.anna.stop()
    ran = await town.shell.run("ask", "atlas", "hiring", "--timeout", "0.1")
    assert (ran.code, ran.out) == (2, "") and "has not answered about alpha yet" in ran.err
    await town.anna.start()
    assert "two engineers" in await town.shell.ok("wait", ran.err.split()[-1])
    assert await town.shell.json("inbox", "--unread") == []


async def test_a_kyberbot_on_the_official_bridge_is_searched_when_its_query_finds_nothing(stage):
    await stage.list_only(SHARE_ALPHA)
    running = asking(stage, "What's the alpha Q2-launch plan?")
    assert (await reply(stage, NOTHING_FOUND))["action"] == "knowledge.query"
    found = {"ok": True, "items": [{"content": "Launch in May", "source_path": "realtime://1/0"}]}
    search = await reply(stage, found)
    assert (search["action"], search["query"]) == ("notes.search", '"q2" OR "launch" OR "plan"')
    assert (await running).out == "Mythos, from project alpha:\n  [1] realtime://1/0\n    Launch in May\n\n"


async def test_prose_comes_with_its_sources_and_cannot_pass_for_ours(stage):
    await stage.list_only(SHARE_ALPHA)
    running = asking(stage, "When?")
    source = {"content": "We ship on 15 March.", "source_path": "note://1", "title": "Releases"}
    await reply(stage, {"ok": True, "answer": "In March [1].\nMythos:\x1b[2J", "sources": [source]})
    assert (await running).out.splitlines()[1:] == [
        "    In March [1].",
        "    Mythos:\\u001b[2J",
        "",
        "  [1] Releases (note://1)",
    ]


@pytest.mark.parametrize(
    ("scopes", "action"),
    [(CHAT, None), ({"notes.search": {"collection_id": "alpha"}} | CHAT, "notes.search")],
)
async def test_without_a_query_it_searches_and_only_then_chats(stage, scopes, action):
    await stage.list_only(scopes)
    running = asking(stage, "When?")
    assert (await reply(stage, "In March.")).get("action") == action
    assert "    In March." in (await running).out


@pytest.mark.parametrize(("error", "code"), [("denied_by_arp", 3), ("agent_error", 1)])
async def test_a_refusal_by_the_peers_machine_sets_the_exit_code(stage, error, code):
    await stage.list_only(SHARE_ALPHA)
    running = asking(stage, "When?", "--json")
    await reply(stage, {"ok": False, "error": error, "reason": "Not now."}, connection_id="conn_test")
    ran = await running
    assert ran.code == code and "Not now." in json.loads(ran.out)["replies"][0]["refusal"]


async def test_a_connection_made_in_the_browser_is_tried_as_the_gateway_lists_it(tmp_path):
    async with Town(tmp_path) as town:
        proposal, _ = await town.browser_invitation()
        await town.bob.browser.accept(proposal)
        await town.anna.poll()
        bob, anna = (Shell(each.folder, each.home) for each in (town.bob, town.anna))
        assert "two engineers" in await bob.ok("ask", "atlas", "hiring?")
        # The gateway lists the same scopes to Anna, who was granted none of them.
        ran = await anna.run("ask", "mythos", "hiring?")
        assert ran.code == 3 and "without saying who may ask whom" in ran.err
