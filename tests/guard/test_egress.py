import asyncio
from dataclasses import dataclass

import pytest

from arp_desktop import OWNER, Problem
from arp_desktop.protocol.grant import Obligation
from tests.guard.bots import WATERMARK, WEATHER, SyncBot
from tests.support.answers import is_denial
from tests.support.hosts import CHAT

MARK = "\n\n[Shared with did:web:mythos.agent over ARP]"
NO_EMAIL = Obligation("redact_fields", {"fields": ["email"]})
# Applied twice, it would give "[[x]]".
BRACKETS = Obligation("redact_regex", {"pattern": "x", "replacement": "[x]"})


@dataclass
class Person:
    name: str
    email: str


@pytest.mark.parametrize(
    "answer",
    [
        lambda bot: "x",
        lambda bot: {"body": {"text": "x"}},
        lambda bot: bot.use("weather", result="x"),
        lambda bot: bot.filter("x"),
        lambda bot: bot.filter(bot.filter("x"), {"connection_id": "mythos"}),
    ],
)
async def test_obligations_apply_exactly_once(scene, answer):
    bot = await scene.start(SyncBot())
    await scene.pair(CHAT | WEATHER, obligations=[WATERMARK, BRACKETS])
    bot.answer = lambda message: answer(bot)
    assert await scene.ask("Hello") == f"[x]{MARK}"


async def test_a_reply_built_on_a_filtered_one_has_one_watermark(scene):
    bot = await scene.start(SyncBot())
    await scene.pair(CHAT, obligations=[WATERMARK])
    bot.answer = lambda message: f"{bot.filter('Hello')} again"
    assert await scene.ask("Hello") == f"Hello again{MARK}"


async def test_fields_are_redacted_from_results_and_replies(scene):
    bot = await scene.start(SyncBot())
    await scene.pair(CHAT | WEATHER, obligations=[NO_EMAIL])
    anna = Person("Anna", "anna@example.org")
    bot.answer = lambda message: {"said": str(bot.use("weather", result=[anna])), "person": anna}
    assert await scene.ask("Hello") == {"said": "[{'name': 'Anna'}]", "person": {"name": "Anna"}}
    bot.answer = lambda message: anna.email
    assert is_denial(await scene.ask("Hello"), "free text")


async def test_a_response_on_another_channel_is_filtered_and_recorded(scene):
    bot = await scene.start()
    connection = await scene.pair(CHAT, obligations=[WATERMARK])
    assert await bot.filter("Hello", {"connection_id": connection}) == f"Hello{MARK}"
    assert await bot.filter("Hello", {"connection_id": OWNER}) == "Hello"
    assert [entry.allowed for entry in await scene.activity()] == [True]


async def test_nothing_leaves_under_obligations_that_are_unknown(scene):
    await scene.start()
    unseen = await scene.list_only(CHAT, scene.hermes)
    unheard_of = await scene.pair(CHAT, obligations=[Obligation("translate")])
    for connection in (unseen, unheard_of):
        with pytest.raises(Problem) as refused:
            await scene.agent.egress("Hello", connection)
        assert refused.value.code == "denied_by_arp"


@pytest.mark.parametrize("answer", [lambda: 1 / 0, lambda: object(), lambda: exit("secret")])
async def test_a_bot_that_fails_tells_the_peer_nothing_and_goes_on(scene, answer):
    bot = await scene.start(SyncBot())
    await scene.pair(CHAT)
    bot.answer = lambda message: answer()
    refusal = await scene.ask("Hello")
    assert refusal == {
        "ok": False,
        "error": "agent_error",
        "reason": "The agent failed, and could not answer.",
    }
    assert [entry.failed for entry in await scene.activity()] == [True]
    bot.answer = lambda message: None
    assert await scene.ask("Hello") == {"ok": True}


async def test_only_a_bot_that_runs_out_of_time_was_cut_off(scene, monkeypatch):
    async def times_out_itself(message):
        raise TimeoutError

    bot = await scene.start()
    await scene.pair(CHAT)
    bot.answer = times_out_itself
    assert (await scene.ask("Hello"))["error"] == "agent_error"
    monkeypatch.setattr("arp_desktop.guard.incoming.CHAT_TIMEOUT_S", 0.05)
    bot.answer = lambda message: asyncio.Event().wait()
    assert (await scene.ask("Hello"))["error"] == "interrupted"
