"""The Activity and Notes pages at 100,000 rows each. Run `python -m tests.benchmarks.pages`."""

import asyncio
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from arp_desktop.control.activity import (
    ActivityFilter,
    CountByDay,
    EntryKind,
    EraseContent,
    ListActivity,
    VerifyActivity,
)
from arp_desktop.control.notes import ListNotes
from arp_desktop.control.preview import PreviewConnection
from arp_desktop.ui.activity.page import ActivityPage
from arp_desktop.ui.kit.theme import apply_theme
from arp_desktop.ui.loop import Loop
from arp_desktop.ui.notes.page import NotesPage
from arp_desktop.ui.session import Session
from tests.benchmarks.made_up_notes import COMMON, made_up_notes
from tests.support.entries import record
from tests.support.hosts import Stage
from tests.support.notes import typed
from tests.support.widgets import screenshot

ROWS = 100_000
FRAMES = 300
TICK_S = 0.002


async def measure(name, work, runs=10):
    """Also the longest that the loop, and so the window, stood still meanwhile."""
    times, stalls = [], [0.0]

    async def watch():
        while True:
            before = time.perf_counter()
            await asyncio.sleep(TICK_S)
            stalls.append(time.perf_counter() - before - TICK_S)

    watching = asyncio.create_task(watch())
    for _ in range(runs):
        await asyncio.sleep(TICK_S)
        started = time.perf_counter()
        await work()
        times.append(time.perf_counter() - started)
    await asyncio.sleep(2 * TICK_S)
    watching.cancel()
    figures = (statistics.median(times), max(times), max(stalls))
    print(f"{name:<44}" + "".join(f"{seconds * 1000:>10.1f}" for seconds in figures), flush=True)


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.001)


async def opened(name, page, agent, model):
    async def show():
        page.resize(780, 560)
        page.show_agent(agent)
        page.show()
        await until(lambda: model.rowCount() and page.list.isVisible())

    await measure(f"{name}: open", show, 1)
    await asyncio.sleep(1)
    await screenshot(page, f"{name.lower()}-full")


async def scroll(name, view):
    async def frame():
        bar = view.verticalScrollBar()
        bar.setValue(bar.value() + view.viewport().height() // 2)
        view.viewport().repaint()

    await measure(f"{name}: scroll half a screen, and paint", frame, FRAMES)


async def activity(stage, session, dice):
    run, agent = stage.host.run, stage.atlas.did
    for _ in range(ROWS // 100):
        answer = " ".join(dice.choices(COMMON, k=140))
        denied = {"kind": EntryKind.DENIED, "project": "beta", "reason": "Only alpha is shared."}
        await record(stage.host, agent, 100, **denied if dice.random() < 0.1 else {"answer": answer})
    await measure(
        "Activity: a page at any depth", lambda: run(ListActivity(before=dice.randint(200, ROWS), limit=200))
    )
    for name, wanted in (
        ("denied only", {"only": "denied"}),
        ("a search with no match", {"query": "zanzibar"}),
    ):
        command = ListActivity(filter=ActivityFilter(**wanted), limit=200)
        await measure(f"Activity: {name}", lambda command=command: run(command))
    await measure("Activity: the chart", lambda: run(CountByDay(agent)))
    page = ActivityPage(session)
    await opened("Activity", page, stage.status, page.entries)
    while page.entries.rowCount() < ROWS:
        page.list.scrollToBottom()
        await asyncio.sleep(TICK_S)
    page.list.scrollTo(page.entries.index(ROWS // 2))
    await scroll("Activity", page.list)
    page.hide()
    page.entries.clear()
    await measure("Activity: verify", lambda: run(VerifyActivity()), 1)
    await measure("Activity: erase all content", lambda: run(EraseContent(agent=agent)), 1)


async def notes(stage, session, dice):
    run = stage.host.run
    await stage.hosted.bridge.answerer.library.storage.save(
        [typed(*note) for note in made_up_notes(dice, ROWS)]
    )
    await measure("Notes: a page at any depth", lambda: run(ListNotes("", offset=dice.randrange(ROWS))))
    page = NotesPage(session)
    await opened("Notes", page, stage.status, page.notes)
    await scroll("Notes", page.list)

    async def jump():
        row = dice.randrange(ROWS)
        page.list.scrollTo(page.notes.index(row))
        await until(lambda: page.notes.note(row))

    async def select_all():
        page.list.selectAll()
        page.list.viewport().repaint()

    await measure("Notes: jump anywhere, until it is shown", jump, 30)
    await measure("Notes: select all", select_all, 1)
    page.hide()
    await measure("What can they see?", lambda: run(PreviewConnection(agent="", peer="mythos")), 3)


async def main(folder):
    async with Stage(folder, kind="tray") as stage:
        await stage.pair()
        session, dice = Session(stage.host), random.Random(1)
        print(f"{'milliseconds':<44}{'median':>10}{'worst':>10}{'stall':>10}")
        await activity(stage, session, dice)
        await notes(stage, session, dice)
        await session.close()


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app = QApplication([])
    app.setQuitOnLastWindowClosed(False)
    apply_theme(app)
    with tempfile.TemporaryDirectory() as scratch, asyncio.Runner(loop_factory=Loop) as runner:
        runner.run(main(Path(scratch)))
