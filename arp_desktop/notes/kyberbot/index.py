"""A word search of the memories that are in a project, as the built-in notes have it.

KyberBot's own looks at facts alone, sorts by date, and matches what is held back.
"""

import asyncio
import sqlite3
import threading
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from arp_desktop.notes import search
from arp_desktop.notes.kyberbot.timeline import Snapshot, Timeline
from arp_desktop.notes.model import Note
from arp_desktop.policy.access import Access
from arp_desktop.policy.requests import MAX_RESULTS


class Match(NamedTuple):
    note: Note
    # Of the passage in the note.
    position: int
    heading: str
    text: str


class Index:
    """It lives in memory, and only points: what leaves is checked against the database."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.executescript(search.SCHEMA)
        # A cancelled request leaves its thread running.
        self._using = threading.Lock()
        self._refreshing = asyncio.Lock()
        self._version: object = None
        self._numbers: dict[Note, int] = {}
        self._notes: dict[int, Note] = {}
        self._corrected: Mapping[int, Note] = {}
        self._unused_numbers = count(1)
        self.has_facts = False

    async def refresh(self) -> None:
        async with self._refreshing:
            if (version := self._timeline.version()) != self._version:
                await self._timeline.read(self._update)
                self._version = version

    async def search(
        self, question: str, project: str, tags: Sequence[str], access: Access
    ) -> tuple[list[Match], int]:
        """The best passages that the peer may have, and how many matching notes it may not."""

        def run() -> tuple[list[Match], int]:
            with self._using:
                tiers = access.projects[project]
                barred = [n for n, note in self._corrected.items() if not access.permits(note.placement)]
                best = search.best_passages(
                    self._db,
                    question,
                    project=project,
                    tiers=tiers,
                    tags=tags,
                    without_folders=barred,
                    limit=MAX_RESULTS,
                )
                withheld = search.count_withheld(
                    self._db, question, project=project, tiers=tiers, tags=tags, without_folders=barred
                )
                return [
                    Match(self._notes[each.note], each.position, each.heading, each.text) for each in best
                ], withheld

        return await asyncio.to_thread(run)

    def close(self) -> None:
        with self._using:
            self._db.close()

    def _update(self, snapshot: Snapshot) -> None:
        notes = {
            note
            for memory in snapshot.memories_in_projects()
            for note in snapshot.notes(memory)
            if note.placement.project and not note.placement.retired
        }
        with self._using, self._db:
            for gone in self._numbers.keys() - notes:
                search.remove(self._db, [self._numbers[gone]])
                del self._notes[self._numbers.pop(gone)]
            # Of equal matches the higher number comes first.
            for note in sorted(notes - self._numbers.keys(), key=lambda note: (note.created_at, note.id)):
                number = next(self._unused_numbers)
                search.put(self._db, number, search.prepare(_entry(note, number)))
                self._numbers[note], self._notes[number] = number, note
            self._corrected = {n: note for n, note in self._notes.items() if note.placement.replaced_by}
            self.has_facts = snapshot.has_facts


def _entry(note: Note, number: int) -> search.Entry:
    return search.Entry(
        project=note.placement.project,
        tier=note.placement.tier,
        # Whether a corrected note may leave depends on who asks. As a folder of its own it can be left out.
        folder=number if note.placement.replaced_by else None,
        tags=note.tags,
        title="",
        names=(),
        text=note.text,
        shareable=None if note.placement.held else note.shareable,
        held_text="\n\n".join(hold.paragraph for hold in note.holds if hold.paragraph),
    )
