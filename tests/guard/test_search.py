"""A bot's on_search, behind the same gate as the owner's notes."""

import json

import pytest

from arp_desktop import ArpAgent, SearchResult, practice_agents, sharing, with_arp
from arp_desktop.protocol.grant import RawObligation
from tests.guard.bots import AsyncBot

ALPHA = {
    "notes.search": {"collection_id": "alpha"},
    "notes.read": {"collection_id": "alpha"},
    "knowledge.query": {"kb_id": "alpha"},
}
CHAT = {"messaging.relay.to_principal": {}}
PLAN = SearchResult("The launch is on 15 March.", "alpha", title="Plan")
SECRET = "The wifi password is Tr0ub4dor&3x."


def search(query="launch", project="alpha", **more):
    return {"action": "notes.search", "collection_id": project, "query": query, **more}


def read(item):
    return {"action": "notes.read", "collection_id": "alpha", "source_path": item["source_path"]}


async def serve(scene, results, obligations=(), **options):
    await scene.start(on_search=results if callable(results) else lambda query, project: results, **options)
    await scene.pair(ALPHA, obligations=obligations)


async def test_a_project_is_shared_with_its_tiers_from_invitation_to_answer():
    class Librarian(AsyncBot):
        async def on_search(self, query, project):
            asked.append((query, project))
            return [
                PLAN,
                {"text": "The launch costs 40.", "project": "Alpha", "tier": "Confidential"},
                SearchResult("The launch is Bob's.", "alpha", "pii"),
            ]

    asked = []
    async with practice_agents("atlas", "mythos") as (atlas, mythos), with_arp(Librarian(), agent=atlas):
        invitation = await atlas.invite(
            "mythos", sharing(project="alpha", tiers=["confidential"], questions=True)
        )
        await mythos.accept(invitation.link)
        params = {"kb_id": "alpha", "query": "When is the launch?"}
        answer = json.loads(await mythos.request("atlas", action="knowledge.query", params=params))
        in_chat = await mythos.request("atlas", "When is the launch?")
    assert PLAN.text in in_chat and "costs 40" in in_chat and "Bob's" not in in_chat
    assert answer["answer"] == "The launch is on 15 March.\n\nThe launch costs 40."
    assert answer["sources"][0]["title"] == "Plan"
    assert set(asked) == {("When is the launch?", "alpha")}


async def test_only_what_may_leave_does(scene):
    withheld = [
        "launch HIDDEN",
        SearchResult("launch HIDDEN"),
        SearchResult("launch HIDDEN", "beta"),
        SearchResult("launch HIDDEN", "???"),
        SearchResult("launch HIDDEN", "alpha", "confidential"),
        SearchResult("launch HIDDEN", "alpha", "top secret"),
        SearchResult("launch HIDDEN", "alpha", tags=["private"]),
        SearchResult("launch HIDDEN", "alpha", tags="private"),
        SearchResult("launch HIDDEN #private", "alpha"),
        SearchResult("launch HIDDEN", "alpha", title="Plan (confidential)"),
        SearchResult("launch HIDDEN", "alpha", title=SECRET),
        SearchResult("CONFIDENTIAL\n\nlaunch HIDDEN", "alpha"),
        SearchResult("---\nprivate: true\n---\nlaunch HIDDEN", "alpha"),
        SearchResult("\ufeff---\r\ntier: pii\r\n---\r\nlaunch HIDDEN", "alpha"),
        SearchResult("---\nproject: beta\n---\nlaunch HIDDEN", "alpha"),
        SearchResult("launch HIDDEN " * 20_000, "alpha"),
        SearchResult("", "alpha"),
    ]
    partly = SearchResult(
        f"---\nowner: HIDDEN\n---\nThe launch is near. <!-- HIDDEN -->\n\n{SECRET}", "alpha"
    )
    await serve(scene, [*withheld, PLAN, partly])
    answer = await scene.ask(search(limit=50))
    assert [item["content"].strip() for item in answer["items"]] == [PLAN.text, "The launch is near."]
    assert "HIDDEN" not in json.dumps(answer)
    assert (await scene.ask(read(answer["items"][1])))["item"]["content"].strip() == "The launch is near."
    entry = (await scene.activity())[0]
    assert entry.allowed and entry.withheld > 0


async def test_a_project_that_is_not_shared_never_reaches_the_bot(scene):
    asked = []
    await serve(scene, lambda *question: asked.append(question))
    assert (await scene.ask(search(project="beta")))["error"] == "denied_by_arp"
    assert (await scene.ask(search()))["items"] == []
    assert asked == [("launch", "alpha")]


@pytest.mark.parametrize(
    "text",
    [
        f"The launch.\n\n{SECRET}",
        f"The launch. <!-- {SECRET} -->",
        "The launch. %% Tr0uble ahead %%",
        "---\nstatus: Tr0uble\n---\nThe launch.",
        "The [launch](https://docs.example.com/d/Tr0ub4dor3x9QkLm2?key=1).",
    ],
)
async def test_a_right_guess_at_withheld_text_looks_like_a_wrong_one(scene, text):
    def having_all_words(query, project):
        return [SearchResult(text, "alpha")] if all(word in text for word in query.split()) else []

    await serve(scene, having_all_words)
    assert len((await scene.ask(search("launch")))["items"]) == 1
    assert await scene.ask(search("launch Tr0ub")) == await scene.ask(search("launch Wr0ng"))


@pytest.mark.parametrize("front_matter", ["", "---\ntitle: Plan\nproject: alpha\ntags: [q2]\n---\n"])
async def test_a_note_that_withholds_nothing_needs_no_word_of_the_query(scene, front_matter):
    await serve(scene, [SearchResult(f"{front_matter}# Plan\n\nWe ship on **15 March**.", "alpha")])
    assert len((await scene.ask(search("When is the release?")))["items"]) == 1


async def test_obligations_are_met_and_a_long_note_is_cut_to_the_match(scene):
    text = "Nothing of note here. " * 500 + "For the launch write to anna@example.com today."
    redaction = RawObligation("redact_regex", {"pattern": r"\S+@\S+", "replacement": "[address]"})
    await serve(scene, [SearchResult(text, "alpha", tags=["Q2"]), PLAN], [redaction])
    (item,) = (await scene.ask(search(tags=["q2"])))["items"]
    assert "launch write to [address]" in item["content"] and len(item["content"]) < 1000


@pytest.mark.parametrize(
    "later",
    [[], [SearchResult(PLAN.text, title="Plan")], [SearchResult(PLAN.text, "alpha", "pii", "Plan")]],
    ids=["deleted", "untagged", "guarded"],
)
async def test_a_note_that_changes_while_the_owner_is_asked_is_not_sent(scene, later):
    results = [PLAN]

    def approve(approval):
        assert "15 March" in approval.would_send
        results[:] = later
        return True

    await serve(scene, results, [RawObligation("require_principal_confirmation")], on_approval=approve)
    assert (await scene.ask(search()))["reason"] == "The answer changed on its way. Ask again."


async def test_each_answer_is_checked_again_before_it_is_sent(scene):
    replies = [[PLAN]]
    await serve(scene, lambda query, project: replies.pop() if replies else [])
    assert (await scene.ask(search()))["reason"] == "The answer changed on its way. Ask again."


async def test_a_read_gets_a_note_only_while_it_may_leave(scene):
    results = [PLAN]
    await serve(scene, results)
    (item,) = (await scene.ask(search()))["items"]
    results[:] = [SearchResult(PLAN.text, "alpha", title="Plan", tags=["private"])]
    assert (await scene.ask(read(item)))["error"] == "not_found"


@pytest.mark.parametrize(
    "on_search",
    [lambda *_: 1 / 0, lambda *_: [{"text": "launch HIDDEN", "project": "alpha", "private": True}]],
    ids=["raises", "unknown key"],
)
async def test_a_hook_that_fails_gives_the_peer_an_error_and_nothing_else(scene, on_search):
    await serve(scene, on_search)
    answer = await scene.ask(search())
    assert answer["error"] == "agent_error" and "HIDDEN" not in json.dumps(answer)


async def test_an_agent_with_no_bot_takes_the_hook_too(scene):
    agent = ArpAgent(scene.handoff, scene.folder / "data", on_search=lambda query, project: iter([PLAN]))
    await scene.start(agent=agent)
    await scene.pair(ALPHA)
    assert (await scene.ask(search()))["items"][0]["content"] == PLAN.text


async def test_chat_that_was_not_opened_to_the_bot_is_answered_from_its_permitted_results(scene):
    bot = await scene.start(on_search=lambda query, project: [SearchResult("launch HIDDEN"), PLAN])
    await scene.pair(ALPHA | CHAT, chat=None)
    answer = await scene.ask("When is the launch?")
    assert PLAN.text in answer and "HIDDEN" not in answer
    assert [entry.action for entry in await scene.activity()] == [*CHAT] and not bot.ran


async def test_a_program_that_only_searches_answers_such_chat_too(scene):
    class Librarian(AsyncBot):
        handle_message = None

    await scene.start(Librarian(), on_search=lambda query, project: [PLAN])
    await scene.pair(ALPHA | CHAT, chat=None)
    await scene.pair(ALPHA | CHAT, scene.hermes, chat="whole_model")
    assert PLAN.text in await scene.ask("When is the launch?")
    assert (await scene.ask("When is the launch?", scene.hermes))["error"] == "agent_error"
