"""Requests under `kill -9` of the host, the agent and the gateway, at seeded points, and a long wait.

ARP_CHAOS_REQUESTS=10000 pytest -s tests/faults/test_chaos.py
"""

import asyncio
import json
import os
import random
import sqlite3
import sys
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path

import aiohttp
import pytest

from arp_desktop.protocol.envelope import read_envelope
from tests.local_gateway.clients import SEARCH, Owner, World, fetch
from tests.support.kyberbot import KyberBot
from tests.support.processes import Process, free_port, host_process
from tests.support.programs import program
from tests.support.waiting import eventually

REQUESTS = int(os.environ.get("ARP_CHAOS_REQUESTS", 400))
SEED = int(os.environ.get("ARP_CHAOS_SEED", 1))
AT_A_TIME = 16
REQUESTS_PER_KILL = 40
RETRY_S = 0.05


class Asker:
    """Mythos. It posts the same envelope until the gateway takes it, so some arrive twice.

    A stale twin goes before each, and would show as a chat that ran twice.
    """

    def __init__(self, world):
        self._world = world
        self.taken = set()
        # By thread, then by the reply's own id: the outbox may post one reply twice, but never two.
        self.replies = defaultdict(dict)

    async def ask(self, body):
        envelope = self._world.mythos.envelope(self._world.atlas, body)
        stale = self._world.mythos.envelope(self._world.atlas, body, age_s=600)
        while True:
            with suppress(aiohttp.ClientError):
                assert (await self._world.mythos.post(self._world.atlas, stale))[1][
                    "error"
                ] == "stale_envelope"
                assert (await self._world.mythos.post(self._world.atlas, envelope))[1]["decision"] == "allow"
                thid = read_envelope(envelope).message.thread
                self.taken.add(thid)
                return thid
            await asyncio.sleep(RETRY_S)

    async def listen(self):
        while True:
            with suppress(aiohttp.ClientError, TypeError):
                socket = await self._world.mythos.dial()
                async for raw in socket:
                    if (frame := json.loads(raw.data))["kind"] == "inbound_message":
                        reply = read_envelope(frame["envelope"]).message
                        self.replies[reply.thid][reply.id] = reply.body["text"]
                        await socket.send_json({"kind": "ack", "messageId": frame["messageId"]})
            await asyncio.sleep(RETRY_S)

    @property
    def unanswered(self):
        return self.taken - self.replies.keys()


async def is_up(http):
    with suppress(aiohttp.ClientError):
        return await fetch(http, "GET", "/health")


async def paired_world(http):
    await eventually(lambda: is_up(http))
    anna, bob = Owner(http), Owner(http)
    await anna.sign_up()
    await bob.sign_up()
    world = World(anna, bob, await anna.provision("atlas"), await bob.provision("mythos"))
    return world, await world.pair({"system.trusted.full_access": {}})


async def let_answers_grow_stale(world, connection, asker, host, database):
    """Bob pauses until answers wait, and the host comes back to find them an hour old."""

    def sql(statement):
        with closing(sqlite3.connect(database)) as opened, opened:
            return opened.execute(statement).fetchall()

    await world.bob.expect("POST", f"/api/connections/{connection}/suspend", {})
    threads = {await asker.ask(body) for body in (SEARCH, {"text": "chat that waits"})}
    waiting = "SELECT json_extract(CAST(reply AS TEXT), '$.message.thid') FROM outbox"
    await eventually(lambda: threads <= {thid for (thid,) in sql(waiting)})
    await host.kill()
    sql(
        "UPDATE outbox SET reply = CAST(json_set(CAST(reply AS TEXT), '$.message.created_time',"
        f" {time.time() - 3600}) AS BLOB)"
    )
    await world.bob.expect("POST", f"/api/connections/{connection}/resume", {})
    await host.start()


async def ask_under_fire(asker, victims, kills):
    rng, lanes = random.Random(SEED), asyncio.Semaphore(AT_A_TIME)

    async def ask(body):
        await asker.ask(body)
        lanes.release()

    async with asyncio.TaskGroup() as asking:
        for number in range(REQUESTS):
            await lanes.acquire()
            # Without this every request would be queued while the first victim restarts.
            await eventually(lambda: len(asker.unanswered) < 2 * AT_A_TIME, within_s=60)
            asking.create_task(ask({"text": f"chat {number}"} if rng.random() < 0.3 else SEARCH))
            if number % REQUESTS_PER_KILL == REQUESTS_PER_KILL // 2:
                fewest = min(kills[name] for name in victims)
                name = rng.choice([name for name in victims if kills[name] == fewest])
                await asyncio.sleep(rng.uniform(0, 0.05))
                await victims[name].kill()
                await victims[name].start()
                kills[name] += 1


@pytest.mark.timeout(300 + REQUESTS // 4)
async def test_nothing_is_lost_and_nothing_runs_twice(tmp_path):
    bot, chat_log = KyberBot(tmp_path / "atlas"), tmp_path / "chats.log"
    bot.add("Hiring goes well", "alpha")
    bot.write_config(agent_port := free_port())
    repository, port = Path(__file__).parents[2], free_port()
    agent = Process(
        sys.executable, "-m", "tests.faults.agent_process", bot.database, agent_port, chat_log, cwd=repository
    )
    gateway = Process(program("arpc"), "--home", tmp_path / "cloud", "gateway", "--port", port)
    session = aiohttp.ClientSession(f"http://127.0.0.1:{port}", cookie_jar=aiohttp.DummyCookieJar())
    async with agent, gateway, session as http:
        world, connection = await paired_world(http)
        asker, kills = Asker(world), Counter()
        listening = asyncio.create_task(asker.listen())
        async with host_process(tmp_path / "home", bot.root, world.atlas.handoff) as host:
            # One live request shows the host the obligations, so that queued ones need no approval.
            await eventually(lambda: both_have_dialled(http))
            await asker.ask(SEARCH)
            await eventually(lambda: not asker.unanswered)
            await let_answers_grow_stale(world, connection, asker, host, tmp_path / "home" / "arp.db")
            await ask_under_fire(asker, {"host": host, "agent": agent, "gateway": gateway}, kills)
            with suppress(AssertionError):
                await eventually(lambda: not asker.unanswered, within_s=60)
        listening.cancel()

    run_twice = [chat for chat, runs in Counter(chat_log.read_text().splitlines()).items() if runs > 1]
    answered_twice = [thid for thid, replies in asker.replies.items() if len(replies) > 1]
    texts = [text for replies in asker.replies.values() for text in replies.values()]
    outcomes = Counter(
        json.loads(text).get("error", "answered") if text[0] == "{" else "answered" for text in texts
    )
    print(f"\n{len(asker.taken)} requests, kills {dict(kills)}, outcomes {dict(outcomes)}")
    print(f"lost {len(asker.unanswered)}, run twice {len(run_twice)}, answered twice {len(answered_twice)}")
    assert (asker.unanswered, run_twice, answered_twice) == (set(), [], [])
    assert outcomes.keys() <= {"answered", "interrupted"} and outcomes["interrupted"] <= kills.total()


async def both_have_dialled(http):
    return (await fetch(http, "GET", "/health"))[1]["sessions"] == 2
