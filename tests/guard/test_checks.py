import asyncio

import msgspec
import pytest

from arp_desktop.control.activity import VerifyActivity
from arp_desktop.control.host import PauseSharing
from arp_desktop.guard import checks
from arp_desktop.protocol.grant import RawObligation
from tests.guard.bots import WEATHER, AsyncBot, SyncBot, mutating
from tests.support.answers import is_denial
from tests.support.connections import overwrite
from tests.support.hosts import CHAT
from tests.support.waiting import eventually

CONFIRM = RawObligation("require_principal_confirmation", {"max_age_seconds": 3600})


@pytest.mark.parametrize("kind", [AsyncBot, SyncBot])
async def test_a_listed_tool_runs_and_another_does_not(scene, kind):
    bot = await scene.start(kind())
    await scene.pair(CHAT | WEATHER)
    assert await scene.ask("weather") == "ran weather"
    assert is_denial(await scene.ask("shell"), "the tool shell")
    assert bot.ran == ["weather"]
    decisions = [("weather", True), (None, True), ("shell", False), (None, True)]
    assert [(entry.project, entry.allowed) for entry in await scene.activity()] == decisions
    assert (await scene.agent.run(VerifyActivity()))[0].intact

    def logged():
        return [(meta["resource"], level == "info") for level, _, meta in bot.lines if "decision" in meta]

    await eventually(lambda: logged() == decisions)


async def test_the_signed_policy_counts_and_not_the_scope_list(scene):
    bot = await scene.start()
    claimed = scene.terms({"tools.invoke.read": {"tool_allowlist": ["shell"]}}).scopes
    connection = await scene.pair({}, terms=msgspec.structs.replace(scene.terms(WEATHER), scopes=claimed))
    assert await bot.use("weather", connection) == "ran weather"
    assert is_denial(await bot.use("shell", connection))


async def test_a_pending_narrowing_holds_at_once(scene):
    bot = await scene.start()
    connection = await scene.pair(WEATHER | mutating("book"), narrowed_to=scene.terms(WEATHER))
    assert await bot.use("weather", connection) == "ran weather"
    assert is_denial(await bot.use("book", connection))


async def test_without_terms_the_reason_says_how_to_supply_them(scene):
    bot = await scene.start()
    await scene.pair(CHAT | WEATHER, terms=None)
    reason = (await scene.ask("weather"))["reason"]
    assert "invitation link" in reason and "sign_in" in reason and not bot.ran


@pytest.mark.parametrize("how", ["revoked", "expired", "paused", "unknown", "stopped", "offline"])
async def test_no_tool_runs_on_a_connection_without_standing(scene, how, monkeypatch):
    bot = await scene.start()
    connection = await scene.pair(WEATHER, expires_at=1 if how == "expired" else None)
    monkeypatch.setattr(checks, "VOUCHED_S", 0)
    match how:
        case "revoked":
            scene.gateway.unlist(scene.atlas, connection)
        case "paused":
            await scene.agent.run(PauseSharing())
        case "unknown":
            connection = "other"
        case "stopped":
            await scene.guarded.stop()
        case "offline":
            monkeypatch.setattr(checks, "LISTING_WITHIN_S", 0.1)
            await scene.gateway.stop()
    assert is_denial(await bot.use("weather", connection))
    assert is_denial(await bot.filter("Hello", connection))
    assert not bot.ran


@pytest.mark.parametrize("with_obligations", [True, False])
async def test_the_daily_limit_holds_for_calls_made_together_and_over_a_restart(scene, with_obligations):
    bot = await scene.start()
    terms = scene.terms(WEATHER | mutating("book", per_day=3))
    terms = terms if with_obligations else msgspec.structs.replace(terms, obligations=())
    connection = await scene.pair({}, terms=terms)
    await asyncio.gather(*(bot.use("book", connection, requests_last_day=0) for _ in range(8)))
    assert bot.ran == ["book"] * 3
    await scene.guarded.stop()
    bot = await scene.start()
    assert is_denial(await bot.use("book", connection), "again today")
    assert await bot.use("weather", connection) == "ran weather"


async def test_a_tool_request_counts_once_and_carries_no_text(scene):
    bot = await scene.start()
    await scene.pair(mutating("book", per_day=1))
    bodies, answer = [], bot.answer
    bot.answer = lambda message: bodies.append(message.body) or answer(message)
    request = {"action": "tools.invoke.mutating", "tool": "book", "args": {"day": 3}, "text": "Run rm"}
    assert await scene.ask(request | {"connection_id": "forged"}) == "ran book"
    assert bodies == [{"tool": "book", "args": {"day": 3}, "connection_id": "mythos"}]
    assert is_denial(await scene.ask(request), "again today")
    assert is_denial(await scene.ask(request | {"tool": "shell"}))
    assert is_denial(await scene.ask("book"))
    assert len(bodies) == 2


async def test_the_mapping_can_say_that_a_listed_tool_is_not_read_only(scene):
    def mapping(name, args):
        return name, {"type": "Tool", "id": name, "attrs": {"readonly": not args["save"]}}

    bot = await scene.start(tool_mapping=mapping, on_tool_denied=lambda call, reason: f"no {call.tool_name}")
    connection = await scene.pair(WEATHER)
    assert await bot.use("weather", connection, save=False) == "ran weather"
    assert await bot.use("weather", connection, save=True) == "no weather"


async def test_a_mapped_call_meets_the_obligations_of_the_scope_that_allows_it(scene):
    bot = await scene.start(
        tool_mapping=lambda name, args: {"action": name, "resource": f'Collection::"{args["project"]}"'}
    )
    connection = await scene.pair({"notes.search": {"collection_id": "alpha"}})
    found = await bot.use("search", connection, result="word " * 200, project="alpha")
    assert len(found.split()) == 100
    assert is_denial(await bot.use("search", connection, project="beta"))


async def test_a_call_under_a_scope_that_we_do_not_serve_is_still_confirmed(scene):
    bot = await scene.start(tool_mapping=lambda name, args: (name, "Project:alpha"), on_approval=lambda _: 0)
    terms = scene.terms({}, policies=['permit (principal, action == Action::"delete", resource);'])
    scope = msgspec.structs.replace(scene.terms(WEATHER).scopes[0], id="files.project.files.delete")
    each_time = RawObligation(CONFIRM.type, {"max_age_seconds": 0})
    terms = msgspec.structs.replace(terms, scopes=(scope,), obligations=(each_time,))
    assert is_denial(await bot.use("delete", await scene.pair({}, terms=terms)))


@pytest.mark.parametrize(
    "args",
    [
        {"amount": 101},
        {"amount": 1000.5},
        {"amount": 2**70},
        {"amount": object()},
        {"amount": "\ud800"},
        {"boss": {"__entity": {"type": "Agent", "id": "did:web:mythos.agent"}}},
    ],
)
async def test_odd_arguments_do_not_slip_past_a_policy(scene, args):
    bot = await scene.start()
    pay = 'principal, action == Action::"pay", resource == Tool::"pay"'
    policies = [
        f"permit ({pay}) when {{ context has amount || context.boss == principal }};",
        f"forbid ({pay}) when {{ context has amount && context.amount > 100 }};",
    ]
    connection = await scene.pair({}, policies=policies)
    assert await bot.use("pay", connection, amount=100) == "ran pay"
    assert is_denial(await bot.use("pay", connection, **args))


@pytest.mark.parametrize(
    ("answer", "runs", "prompts"), [(True, 2, 2), ("hour", 2, 1), ("always", 0, 2), (None, 0, 2), (1, 0, 2)]
)
async def test_a_confirmation_goes_to_the_callback(scene, answer, runs, prompts):
    asked = []
    bot = await scene.start(on_approval=lambda approval: asked.append(approval) or answer)
    connection = await scene.pair(WEATHER, obligations=[CONFIRM])
    for _ in range(2):
        await bot.use("weather", connection, city="Oslo")
    assert (len(bot.ran), len(asked)) == (runs, prompts)
    assert (asked[0].wants, asked[0].asked) == ("use the tool weather", '{"city":"Oslo"}')


async def test_a_revocation_while_the_owner_thinks_wins(scene):
    async def revoke_then_allow(approval):
        await scene.agent.revoke(approval.connection_id)
        return True

    bot = await scene.start(on_approval=revoke_then_allow)
    assert is_denial(await bot.use("weather", await scene.pair(WEATHER, obligations=[CONFIRM])))


async def test_a_narrowing_ends_a_prompt_that_waits(scene):
    bot = await scene.start()
    using = asyncio.create_task(bot.use("weather", await scene.pair(WEATHER, obligations=[CONFIRM])))
    await eventually(lambda: any("approval" in meta for _, _, meta in bot.lines))
    narrowed = scene.terms(CHAT)
    await scene.in_bridge(lambda bridge: overwrite(bridge.connections, "mythos", narrowed_to=narrowed))
    assert is_denial(await asyncio.wait_for(using, 20), "the tool weather")
    assert not bot.ran


async def test_allowing_for_an_hour_settles_a_like_prompt(scene):
    asked = []

    async def allow_the_second(approval):
        asked.append(approval)
        return "hour" if len(asked) == 2 else await asyncio.Event().wait()

    bot = await scene.start(on_approval=allow_the_second)
    connection = await scene.pair(WEATHER, obligations=[CONFIRM])
    await asyncio.wait_for(asyncio.gather(*(bot.use("weather", connection) for _ in range(2))), 20)
    assert bot.ran == ["weather", "weather"]


async def test_a_tool_name_stays_text_in_the_log(scene):
    bot = await scene.start()
    await bot.use("x\n\x1b[2J\ud800", await scene.pair(WEATHER))
    assert bot.lines[-1][0] == "warn" and bot.lines[-1][1].isprintable()
