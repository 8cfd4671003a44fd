"""Whose call it is."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from arp_desktop import OWNER, with_arp
from tests.guard.bots import WEATHER, AsyncBot, SyncBot, mutating
from tests.support.answers import is_denial
from tests.support.hosts import CHAT
from tests.support.waiting import eventually

FROM_THE_OWNER = {"body": {"text": "Hello"}}


async def pair_both(scene):
    await scene.pair(CHAT | WEATHER)
    await scene.pair(CHAT | mutating("book"), scene.hermes)


def allowed(results):
    return [not is_denial(result) for result in results]


async def ask_both(scene):
    return await asyncio.gather(scene.ask("Hello"), scene.ask("Hello", scene.hermes))


async def test_concurrent_messages_keep_their_own_connections(scene):
    async def answer(message):
        await both_here.wait()
        return {"allowed": allowed(await asyncio.gather(bot.use("weather"), bot.use("book")))}

    bot, both_here = await scene.start(), asyncio.Barrier(2)
    bot.answer = answer
    await pair_both(scene)
    assert await ask_both(scene) == [{"allowed": [True, False]}, {"allowed": [False, True]}]


async def test_so_do_those_of_a_sync_bot_which_blocks_no_loop(scene):
    def answer(message):
        both_here.wait(20)
        return {"allowed": allowed([bot.use("weather"), bot.use("book")])}

    bot, both_here = await scene.start(SyncBot()), threading.Barrier(2)
    bot.answer = answer
    await pair_both(scene)
    assert await ask_both(scene) == [{"allowed": [True, False]}, {"allowed": [False, True]}]


async def test_the_owners_calls_pass_while_a_peer_is_answered(scene):
    bot, done, seen = await scene.start(), asyncio.Event(), []
    bot.answer = lambda message: seen.append(message) or done.wait()
    await scene.pair(CHAT)
    asking = asyncio.create_task(scene.ask("Hello"))
    await eventually(lambda: seen)
    assert [await bot.use("a", OWNER), await bot.filter("b", OWNER)] == ["ran a", "b"]
    with scene.guarded.as_owner():
        with scene.guarded.as_owner():
            assert await bot.use("c") == "ran c"
        assert await asyncio.gather(bot.use("d"), bot.filter("e")) == ["ran d", "e"]
        assert is_denial(await bot.use("named", "mythos"), "terms")
    assert is_denial(await bot.use("after"), "unclear")
    done.set()
    await asking
    assert [entry.project for entry in await scene.activity()] == ["named", "after", None]


async def test_a_job_saved_before_a_restart_is_not_the_owners(scene):
    bot = await scene.start()
    assert await bot.admit(FROM_THE_OWNER) is None
    for result in (await bot.use("shell"), await bot.filter("A secret")):
        assert is_denial(result, "connection_id=OWNER")
    assert not bot.ran


@pytest.mark.parametrize("spelled", ["owner", "OWNER", str(OWNER)])
async def test_no_text_names_the_owner(scene, spelled):
    assert is_denial(await (await scene.start()).use("shell", spelled))


async def test_a_task_started_inside_as_owner_is_not_the_owners(scene):
    async def work():
        await jobs.get()
        return [await bot.use("shell"), await bot.filter("A secret")]

    bot, jobs = await scene.start(), asyncio.Queue()
    bot.answer = jobs.put
    await scene.pair(CHAT)
    with scene.guarded.as_owner():
        worker = asyncio.create_task(work())
        await scene.ask("Hello")
        assert allowed(await worker) == [False, False]


async def test_nor_is_a_thread_until_it_enters_the_block_itself(scene):
    def work():
        inherited = bot.use("shell")
        with scene.guarded.as_owner():
            return [inherited, bot.use("shell")]

    bot = await scene.start(SyncBot())
    with scene.guarded.as_owner():
        assert allowed(await asyncio.to_thread(work)) == [False, True]


async def test_a_peers_call_stays_theirs_when_the_owners_task_awaits_it(scene):
    bot, jobs = await scene.start(), asyncio.Queue()
    bot.answer = lambda message: jobs.put(bot.use("shell"))
    await scene.pair(CHAT)
    await scene.ask("Hello")
    with scene.guarded.as_owner():
        assert is_denial(await (await jobs.get()), "terms")


async def test_taking_up_a_peers_message_ends_as_owner(scene):
    bot = await scene.start()
    await scene.pair(CHAT | WEATHER)
    with scene.guarded.as_owner():
        assert await bot.admit({"connection_id": OWNER}) is None
        assert await bot.use("shell") == "ran shell"
        assert await bot.admit({"connection_id": "mythos"}) is None
        results = [await bot.use("shell"), await bot.use("weather"), await bot.use("weather", "mythos")]
    assert allowed(results) == [False, False, True]


@pytest.mark.parametrize("late", [False, True])
async def test_work_on_a_peers_message_cannot_claim_to_be_the_owners(scene, late):
    async def work():
        await go_on.wait()
        with scene.guarded.as_owner():
            return [await bot.use("shell"), await bot.use("shell", OWNER), await bot.filter("Secret", OWNER)]

    async def answer(message):
        workers.append(asyncio.create_task(work()))
        if not late:
            go_on.set()
            await workers[0]

    bot, go_on, workers = await scene.start(), asyncio.Event(), []
    bot.answer = answer
    await scene.pair(CHAT)
    await scene.ask("Hello")
    go_on.set()
    assert allowed(await workers[0]) == [False, False, False]


async def test_a_peer_of_one_bot_is_not_the_owner_of_another(scene):
    bot, other = await scene.start(), AsyncBot()
    with_arp(other, scene.handoff, scene.folder / "other")
    bot.answer = lambda message: other.use("shell", OWNER)
    await scene.pair(CHAT)
    assert is_denial(await scene.ask("Hello"), "cannot be the owner's")


@pytest.mark.parametrize("late", [False, True])
async def test_a_thread_that_lost_the_turn_is_not_the_owner(scene, late):
    def job():
        go_on.wait(20)
        return [bot.use("shell"), bot.filter("Hello"), bot.use("weather", "mythos")]

    def answer(message):
        jobs.append(pool.submit(job))
        if not late:
            go_on.set()
            jobs[0].result()

    bot, go_on, jobs = await scene.start(SyncBot()), threading.Event(), []
    bot.answer = answer
    await scene.pair(CHAT | WEATHER)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(bot.admit, FROM_THE_OWNER).result()
        await scene.ask("Hello")
        go_on.set()
        assert allowed(await asyncio.wrap_future(jobs[0])) == [False, False, True]
    assert bot.ran == ["weather"]


async def test_a_task_that_outlives_its_message_lends_its_connection_to_nobody(scene):
    async def work():
        await hermes_here.wait()
        return [await bot.use("weather"), await bot.use("book", "hermes")]

    async def answer(message):
        if message.connection_id == "mythos":
            return workers.append(asyncio.create_task(work()))
        hermes_here.set()
        return {"allowed": allowed(await workers[0])}

    bot, hermes_here, workers = await scene.start(), asyncio.Event(), []
    bot.answer = answer
    await pair_both(scene)
    await scene.ask("Hello")
    assert await scene.ask("Hello", scene.hermes) == {"allowed": [False, True]}


async def test_a_message_cannot_become_the_owners_or_another_peers(scene):
    async def answer(message):
        passed = [await bot.admit(message), await bot.admit({"body": {"text": "Retold"}})]
        return {
            "passed": passed,
            "allowed": allowed([await bot.use("shell"), await bot.use("book", "hermes")]),
        }

    bot = await scene.start()
    bot.answer = answer
    await pair_both(scene)
    assert await scene.ask("Hello") == {"passed": [None, None], "allowed": [False, False]}


@pytest.mark.parametrize(
    ("options", "message_on"),
    [
        ({}, lambda name: SimpleNamespace(connection_id=name, body={"connection_id": "other"})),
        ({}, lambda name: {"body": {"connection_id": name}}),
        ({"resolve_connection_id": lambda message: message["room"]}, lambda name: {"room": name}),
    ],
)
async def test_messages_on_the_bots_own_channel_are_admitted_and_kept_apart(scene, options, message_on):
    def receive(name):
        refusal = bot.admit(message_on(name))
        return [refusal is None, *allowed([bot.use("weather", name), bot.use("book", name)])]

    bot = await scene.start(SyncBot(), **options)
    await pair_both(scene)
    results = await asyncio.gather(*(asyncio.to_thread(receive, n) for n in ("mythos", "hermes", "nobody")))
    assert results == [[True, True, False], [True, False, True], [False, False, False]]


async def test_an_agents_message_with_no_connection_is_not_the_owners(scene):
    bot = await scene.start()
    assert is_denial((await bot.admit({"from": scene.mythos.did, "body": {}}))["body"])
    assert is_denial(await bot.use("shell"))
