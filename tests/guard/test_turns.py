"""Whose call it is."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.guard.bots import WEATHER, SyncBot, mutating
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


async def test_the_owners_calls_pass_before_during_and_after_a_peers_message(scene):
    async def answer(message):
        await done.wait()

    async def owner_says(text):
        assert await bot.admit(FROM_THE_OWNER) is None
        return await bot.use(text)

    bot, done, seen = await scene.start(), asyncio.Event(), []
    bot.answer = lambda message: seen.append(message) or answer(message)
    await scene.pair(CHAT)
    assert await asyncio.create_task(bot.use("before")) == "ran before"
    asking = asyncio.create_task(scene.ask("Hello"))
    await eventually(lambda: seen)
    assert is_denial(await bot.use("unclear"), "unclear")
    with scene.guarded.as_owner():
        assert await asyncio.gather(bot.use("a"), bot.filter("b")) == ["ran a", "b"]
    done.set()
    await asking
    assert await owner_says("after") == "ran after"
    assert [entry.project for entry in await scene.activity()] == ["unclear", None]


async def test_a_peers_work_that_is_queued_for_the_main_task_is_not_the_owners(scene):
    bot, jobs = await scene.start(), asyncio.Queue()
    bot.answer = jobs.put
    await scene.pair(CHAT | WEATHER)
    await scene.ask("Hello")
    message = await jobs.get()
    assert allowed([await bot.use("shell"), await bot.filter("A secret")]) == [False, False]
    assert await bot.admit(message) is None
    assert allowed([await bot.use("shell"), await bot.use("weather")]) == [False, True]


@pytest.mark.parametrize("peer_writes", ["after, answered at once", "after, and waits", "before, and waits"])
async def test_a_worker_does_not_pass_a_peers_job_under_the_owners_last_message(scene, peer_writes):
    async def answer(message):
        await jobs.put(message)
        if "waits" in peer_writes:
            await done.wait()

    bot, jobs, done = await scene.start(), asyncio.Queue(), asyncio.Event()
    bot.answer = answer
    await scene.pair(CHAT)
    if "after" in peer_writes:
        await bot.admit(FROM_THE_OWNER)
    asking = asyncio.create_task(scene.ask("Hello"))
    await jobs.get()
    if "before" in peer_writes:
        await bot.admit(FROM_THE_OWNER)
    if "waits" not in peer_writes:
        await asking
    assert allowed([await bot.use("shell"), await bot.filter("A secret")]) == [False, False]
    done.set()
    await asking
    await bot.admit(FROM_THE_OWNER)
    assert await bot.use("shell") == "ran shell"


async def test_a_job_left_in_a_queue_is_not_the_owners_once_the_owner_has_been_answered(scene):
    bot, jobs = await scene.start(), asyncio.Queue()
    bot.answer = jobs.put
    await scene.pair(CHAT)
    await scene.ask("Hello")
    await bot.admit(FROM_THE_OWNER)
    assert [await bot.use("shell"), await bot.filter("Done")] == ["ran shell", "Done"]
    await jobs.get()
    assert allowed([await bot.use("shell"), await bot.filter("A secret")]) == [False, False]


async def test_the_owner_and_a_peer_on_the_bots_own_channels_work_side_by_side(scene):
    async def receive(message):
        await bot.admit(message)
        await both_here.wait()
        return await bot.use("shell")

    bot, both_here = await scene.start(), asyncio.Barrier(2)
    await scene.pair(CHAT)
    results = await asyncio.gather(receive(FROM_THE_OWNER), receive({"connection_id": "mythos"}))
    assert allowed(results) == [True, False]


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
        all_here.wait(20)
        return [refusal is None, *allowed([bot.use("weather"), bot.use("book")])]

    bot, all_here = await scene.start(SyncBot(), **options), threading.Barrier(3)
    await pair_both(scene)
    results = await asyncio.gather(*(asyncio.to_thread(receive, n) for n in ("mythos", "hermes", "nobody")))
    assert results == [[True, True, False], [True, False, True], [False, False, False]]


async def test_an_agents_message_with_no_connection_is_not_the_owners(scene):
    bot = await scene.start()
    assert is_denial((await bot.admit({"from": scene.mythos.did, "body": {}}))["body"])
    assert is_denial(await bot.use("shell"))
