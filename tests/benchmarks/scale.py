"""A request's cost as Activity and the number of agents grow. Run `python -m tests.benchmarks.scale`."""

import argparse
import asyncio
import sqlite3
import statistics
import time
import uuid
from contextlib import AsyncExitStack, closing

from arp_desktop.control.activity import EntryKind
from arp_desktop.protocol.envelope import REQUEST, new_message
from arp_desktop.store import audit, inbox
from arp_desktop.store.schema import open_database
from arp_desktop.system.home import Home
from tests.benchmarks.rig import rig
from tests.support.programs import program

# Audit entries, and agents.
SIZES = [(10_000, 1), (1_000_000, 1), (10_000, 50)]
REQUESTS = 1000


async def fill(built, entries):
    """As if they had all come within the time for which content and ids are kept."""
    path, peer = Home(built.home).database, built.mythos.did
    await open_database(path).close()
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.executescript("PRAGMA journal_mode=OFF; PRAGMA cache_size=-400000")
        for number in range(entries):
            agent = built.agents[number % len(built.agents)].did
            message = new_message(REQUEST, peer, agent, {})
            record = audit.Record(
                direction="in",
                peer=peer,
                connection_id="conn_test",
                msg_id=message.id,
                thid=message.thread,
                action="notes.search",
                project="alpha",
                kind=EntryKind.ANSWERED,
                asked="hiring",
                answer="The search for an ML lead has reached its second round. " * 8,
                sources=(f"realtime://terminal/{uuid.uuid4()}/0",),
            )
            audit.append(sql, agent, record)
            inbox.mark_seen(sql, agent, message, time.time())


async def main(arguments):
    async with AsyncExitStack() as stack:
        rigs = [await stack.enter_async_context(rig([program("arpc")], agents)) for _, agents in SIZES]
        for built, (entries, _) in zip(rigs, SIZES, strict=True):
            await fill(built, entries)
        for built in rigs:
            await stack.enter_async_context(built.running("host"))
            await built.load(REQUESTS // 2, at_a_time=8)
        lone, busy = [[] for _ in rigs], [[] for _ in rigs]
        # Taking turns spreads the machine's moods evenly.
        for _ in range(arguments.rounds):
            for number, built in enumerate(rigs):
                lone[number].append(await built.load(REQUESTS // 2, at_a_time=1))
                busy[number].append(await built.load(REQUESTS, at_a_time=32))
        idle = await asyncio.gather(*(built.idle_cpu_percent(arguments.idle_seconds) for built in rigs))

        def medians(runs, name):
            return [statistics.median(getattr(run, name) for run in each) for each in runs]

        rows = {
            "Audit entries at the start": [entries for entries, _ in SIZES],
            "Agents": [agents for _, agents in SIZES],
            "Database (MiB)": [Home(built.home).database.stat().st_size / 2**20 for built in rigs],
            "Host CPU per request, one at a time (ms)": medians(lone, "cpu_ms_per_request"),
            "Host CPU per request, 32 at a time (ms)": medians(busy, "cpu_ms_per_request"),
            "Median round trip, one at a time (ms)": medians(lone, "median_round_trip_ms"),
            "Throughput, 32 at a time (requests/s)": medians(busy, "per_second"),
            "Start to every agent online (s)": [built.start_up_s for built in rigs],
            "Memory after the load (MiB)": [built.resident_mib() for built in rigs],
            "Idle CPU (% of a core)": idle,
        }
    for name, values in rows.items():
        print(f"{name:<44}" + "".join(f"{round(value, 2):>12,}" for value in values))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--idle-seconds", type=int, default=60)
    asyncio.run(main(parser.parse_args()))
