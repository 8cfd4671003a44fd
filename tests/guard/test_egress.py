import asyncio
from collections import deque, namedtuple
from dataclasses import dataclass
from pathlib import PurePosixPath

import pydantic
import pytest

from arp_desktop import OWNER, Problem
from arp_desktop.protocol.grant import RawObligation
from tests.guard.bots import WATERMARK, WEATHER, SyncBot
from tests.support.answers import is_denial
from tests.support.hosts import CHAT

MARK = "\n\n[Shared with did:web:mythos.agent over ARP]"
NO_EMAIL = RawObligation("redact_fields", {"fields": ["email"]})
# Applied twice, it would give "[[x]]".
BRACKETS = RawObligation("redact_regex", {"pattern": "x", "replacement": "[x]"})


@dataclass
class Person:
    name: str
    email: str


class Model(pydantic.BaseModel):
    name: str
    email: str


class Markup(str):
    pass


class Celsius(float):
    pass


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


@pytest.mark.parametrize(
    "record", [Model, Person, pydantic.dataclasses.dataclass(Person), namedtuple("Row", "name email")]
)
async def test_every_kind_of_record_is_an_answer_with_fields(scene, record):
    bot = await scene.start(SyncBot())
    await scene.pair(CHAT | WEATHER, obligations=[NO_EMAIL])
    anna = record(name="Anna", email="anna@example.org")
    bot.answer = lambda message: anna
    assert await scene.ask("Hello") == {"name": "Anna"}
    bot.answer = lambda message: Person(bot.use("weather", result=deque([anna])), "")
    assert await scene.ask("Hello") == {"name": [{"name": "Anna"}]}


async def test_a_record_may_hold_paths_and_subclasses(scene):
    bot = await scene.start(SyncBot())
    await scene.pair(CHAT)
    bot.answer = lambda message: Person([PurePosixPath("a/b"), Celsius(21.5)], Markup("<b>"))
    assert await scene.ask("Hello") == {"name": ["a/b", 21.5], "email": "<b>"}


async def test_a_pattern_is_redacted_from_names_and_numbers(scene):
    bot = await scene.start(SyncBot())
    secrets = RawObligation("redact_regex", {"pattern": r"\w+@[\w.]+|\d{16}|true|null", "replacement": "*"})
    await scene.pair(CHAT, obligations=[secrets])
    card = 4111111111111111
    bot.answer = lambda message: {
        "anna@example.org": [{"cards": [card, -card, float(card)], card: True}],
        "bob@example.org": 7,
        "* (2)": None,
    }
    assert await scene.ask("Hello") == {
        "*": [{"cards": ["*", "-*", "*.0"], "*": True}],
        "* (3)": 7,
        "* (2)": None,
    }


async def test_a_response_on_another_channel_is_filtered_and_recorded(scene):
    bot = await scene.start()
    connection = await scene.pair(CHAT, obligations=[WATERMARK])
    assert await bot.filter("Hello", {"connection_id": connection}) == f"Hello{MARK}"
    assert await bot.filter("Hello", {"connection_id": OWNER}) == "Hello"
    assert [entry.allowed for entry in await scene.activity()] == [True]


async def test_nothing_leaves_under_obligations_that_are_unknown(scene):
    await scene.start()
    unseen = await scene.list_only(CHAT, scene.hermes)
    unheard_of = await scene.pair(CHAT, obligations=[RawObligation("translate")])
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
    monkeypatch.setattr("arp_desktop.guard.answers.CHAT_TIMEOUT_S", 0.05)
    bot.answer = lambda message: asyncio.Event().wait()
    assert (await scene.ask("Hello"))["error"] == "interrupted"
