"""Measures a real host on a folder, for `notes_search`. It runs on 0.1.0's source as well as on ours.

It prints a line of JSON once the folder is in, one for each line of questions that it reads, and a last one.
"""

import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from arp_desktop.control import notes
from tests.support.hosts import Stage, search

PROJECTS = ("alpha", "beta", "small")
IDLE_S = 20
STARTS = 9


@contextmanager
def timed(times):
    """Adds the seconds on the clock, and those of CPU in this process."""
    clock, cpu = time.perf_counter(), time.process_time()
    yield
    times.append((time.perf_counter() - clock, time.process_time() - cpu))


def medians(times):
    return [statistics.median(column) for column in zip(*times, strict=True)]


async def take_in(stage, folder, how):
    if how == "follow":
        await stage.host.run(notes.FollowFolder("", str(folder), subfolders=PROJECTS))
        return
    for each in folder.iterdir():
        labels = notes.Relabel(project=each.name if each.name in PROJECTS else None)
        await stage.host.run(notes.ImportNotes("", (str(each),), labels))


async def searches(stage, project, questions):
    """By the peer who has that project or, with none, by the owner."""
    times = []
    for question in questions:
        with timed(times):
            if project:
                assert (await stage.ask(search(project, question), connection_id=f"conn_{project}"))["ok"]
            else:
                await stage.host.run(notes.ListNotes("", notes.NoteFilter(query=question)))
    return times


def say(value):
    print(json.dumps(value), flush=True)


async def idle():
    times = []
    with timed(times):
        await asyncio.sleep(IDLE_S)
    return medians(times)


def walk(folder):
    return [os.lstat(f"{parent}/{name}") for parent, _, names in os.walk(folder) for name in names]


async def starts(stage, folder):
    """In turn with bare walks of the folder, so that a change in the machine's speed falls on both."""
    times, walks = [], []
    for _ in range(STARTS):
        await stage.stop_host()
        with timed(walks):
            walk(folder)
        with timed(times):
            await stage.start_host()
            await stage.hosted.bridge.answerer.library.caught_up(600)
    return {"unchanged start": medians(times), "bare walk": medians(walks)}


async def main(folder, how, scratch):
    async with Stage(scratch) as stage:
        for project in PROJECTS:
            await stage.pair({"notes.search": {"collection_id": project}}, f"conn_{project}")
        times = []
        with timed(times):
            await take_in(stage, folder, how)
        total = (await stage.host.run(notes.ListNotes("", limit=1))).total
        # A new folder gets a second look, once its subfolders are watched.
        await idle()
        say([total, {"first index": medians(times), "idle": await idle()}])
        while line := await asyncio.to_thread(sys.stdin.readline):
            say(await searches(stage, *json.loads(line)))
        say(await starts(stage, folder) if how == "follow" else {})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(sys.argv[1]), sys.argv[2], Path(temporary)))
