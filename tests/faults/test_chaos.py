"""Requests under `kill -9` of the host, the agent and the gateway, at seeded points, and a long wait.
Then the same for a followed folder, with edits to its files and forgettings that a kill cuts off.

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
from itertools import count
from pathlib import Path

import aiohttp
import pytest

from arp_desktop.control.client import NoHost, send_command
from arp_desktop.control.notes import FollowFolder, Forget, ListNotes
from arp_desktop.errors import Problem
from arp_desktop.protocol.envelope import read_envelope
from tests.local_gateway.clients import SEARCH, Owner, World, fetch
from tests.support.disk import files_with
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


class Editor:
    """Anna. Each version of each file has a word of its own."""

    def __init__(self, folder, home):
        self.folder, self._home = folder, home
        self.current, self.forgotten = {}, []
        self._versions = count()
        folder.mkdir()

    def write(self, name):
        self.current[name] = f"version{next(self._versions)}x"
        (self.folder / "new.tmp").write_text(f"Hiring {self.current[name]} %% hidden %%")
        (self.folder / "new.tmp").replace(self.folder / f"{name}.md")

    async def run(self, command):
        return await asyncio.to_thread(send_command, self._home / "control.json", command)

    async def insist(self, command):
        """Until a host is there to take it."""

        async def taken():
            with suppress(NoHost):
                return [await self.run(command)]

        return (await eventually(taken, within_s=60))[0]

    async def forget_under_fire(self, name, host, delay_s):
        """Tries again only if the kill came before the host took the command."""

        async def find():
            notes = (await self.insist(ListNotes(""))).notes
            return [note.id for note in notes if self.current[name] in note.text]

        forget = Forget("", tuple(await eventually(find)))
        forgetting = asyncio.create_task(self.run(forget))
        await asyncio.sleep(delay_s)
        await host.kill()
        (outcome,) = await asyncio.gather(forgetting, return_exceptions=True)
        await host.start()
        if await find():
            await self.run(forget)
        self.forgotten.append(self.current.pop(name))
        return "cut off" if isinstance(outcome, Problem) else "finished"


@pytest.mark.timeout(300 + REQUESTS // 4)
async def test_edits_and_interrupted_forgettings_leak_nothing(tmp_path):
    rng, port, home, root = random.Random(SEED), free_port(), tmp_path / "home", tmp_path / "atlas"
    root.mkdir()
    (root / "arp.json").write_text('{"framework": "notes"}')
    anna, names = Editor(tmp_path / "notes", home), map(str, count())
    for _ in range(8):
        anna.write(next(names))
    gateway = Process(program("arpc"), "--home", tmp_path / "cloud", "gateway", "--port", port)
    session = aiohttp.ClientSession(f"http://127.0.0.1:{port}", cookie_jar=aiohttp.DummyCookieJar())
    outdated_when_asked, forgettings, ever = {}, Counter(), set()
    async with gateway, session as http:
        world, _ = await paired_world(http)
        asker = Asker(world)
        listening = asyncio.create_task(asker.listen())
        async with host_process(home, root, world.atlas.handoff) as host:
            await anna.insist(FollowFolder("", str(anna.folder), "alpha"))
            await eventually(lambda: both_have_dialled(http))
            await asker.ask(SEARCH)
            await eventually(lambda: not asker.unanswered)
            for number in range(REQUESTS // 2):
                await eventually(lambda: len(asker.unanswered) < 4, within_s=60)
                ever |= set(anna.current.values())
                if rng.random() < 0.3:
                    anna.write(rng.choice(list(anna.current)))
                outdated = ever - set(anna.current.values())
                outdated_when_asked[await asker.ask(SEARCH)] = outdated
                if number % REQUESTS_PER_KILL == REQUESTS_PER_KILL // 2:
                    name, delay_s = rng.choice(list(anna.current)), rng.uniform(0, 0.04)
                    forgettings[await anna.forget_under_fire(name, host, delay_s)] += 1
                    anna.write(next(names))
            with suppress(AssertionError):
                await eventually(lambda: not asker.unanswered, within_s=60)
            await eventually(lambda: not any(files_with(home, word) for word in anna.forgotten))
        listening.cancel()

    answers = {thid: "".join(replies.values()) for thid, replies in asker.replies.items()}
    leaked = [
        thid
        for thid, text in answers.items()
        if any(word in text for word in ("hidden", *outdated_when_asked.get(thid, ())))
    ]
    # After a kill the host cannot tell that an answer left. If its note has changed, a refusal follows it.
    answered_twice = [thid for thid, text in answers.items() if text.count('"items"') > 1]
    with_notes = sum("version" in text for text in answers.values())
    print(f"\n{len(asker.taken)} requests, {with_notes} answered with notes, forgettings {dict(forgettings)}")
    print(f"lost {len(asker.unanswered)}, answered twice {len(answered_twice)}, leaked {len(leaked)}")
    assert (asker.unanswered, answered_twice, leaked) == (set(), [], [])
    assert with_notes > len(answers) / 4
