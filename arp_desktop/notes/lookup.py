"""The built-in agent's notes as a source of answers. A followed note counts only while its file agrees."""

import asyncio
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from arp_desktop.notes import files, search, store
from arp_desktop.notes.notebook import Notebook
from arp_desktop.notes.record import Record, Screened
from arp_desktop.notes.redaction import unredacted_for
from arp_desktop.notes.source import Found, Passage, redacted_within, tags_and_limit
from arp_desktop.policy.access import Access, EffectiveLabels, NoteRef
from arp_desktop.policy.requests import Lookup, Read
from arp_desktop.protocol.encoding import iso_time

# How long a request waits for files to be read, before it is answered from the rest.
_LONGEST_WAIT_S = 10


class _Look(NamedTuple):
    found: Found
    # Notes that fit, and were passed over since their files have changed or may be half saved.
    stale: Sequence[Record]


class NotebookSource:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._database = notebook.storage.database

    async def find(self, request: Lookup, access: Access) -> Found:
        await self._notebook.caught_up(_LONGEST_WAIT_S)
        look = await self._database.scan(lambda db: self._look(db, request, access))
        if look.stale:
            if await asyncio.to_thread(any, map(_was_just_written, look.stale)):
                await asyncio.sleep(files.REST_S)
            await self._read_again(look.stale)
            look = await self._database.scan(lambda db: self._look(db, request, access))
        # A note that was forgotten during the search must not reach Activity after that was erased.
        remaining = store.existing(self._database.reader, {each.note.path for each in look.found.passages})
        return look.found._replace(
            passages=[each for each in look.found.passages if each.note.path in remaining]
        )

    async def current(self, paths: Collection[str]) -> Mapping[str, tuple[NoteRef, EffectiveLabels]]:
        notes = store.by_source_path(self._database.reader, paths)
        if any(note.folder for note in notes):
            fresh = await asyncio.to_thread(self._fresh, notes)
            vouched = {note.id: note.details.file for note in fresh}
            # Read once more, for a retag that was made while the files were checked.
            notes = store.by_source_path(self._database.reader, paths)
            notes = [note for note in notes if note.id in vouched and vouched[note.id] == note.details.file]
        return {
            each.record.source_path: (each.ref, each.effective_labels)
            for each in map(self._notebook.screened, notes)
        }

    def _look(self, db: sqlite3.Connection, request: Lookup, access: Access) -> _Look:
        db.execute("BEGIN")
        if isinstance(request, Read):
            notes = [
                n
                for n in store.by_source_path(db, [request.source_path])
                if n.labels.project == request.project
            ]
            fresh = [self._notebook.screened(note) for note in self._ready(notes)]
            passages = [_passage(each, access, each.shareable) for each in fresh]
            return _Look(Found(passages, len(notes) - len(fresh)), [] if fresh else notes)
        tags, limit = tags_and_limit(request)
        away = [number for number, each in list(self._notebook.followers.items()) if each.trouble]
        asked = search.Asked(request.query, request.project, access.projects[request.project], tags, away)
        unredacted = unredacted_for(access, lambda note: Screened(*store.by_id(db, [note])).entry())
        reorder = self._notebook.semantic.reorder
        matches = search.best_passages(db, asked, limit=limit, reorder=reorder, unredacted=unredacted)
        withheld = search.count_withheld(db, asked)
        notes = store.by_id(db, dict.fromkeys(match.note for match in matches))
        screened = {note.id: self._notebook.screened(note) for note in self._ready(notes)}
        passages = [
            _passage(note, access, match.text, match.heading, match.position)
            for match in matches
            if (note := screened.get(match.note))
        ]
        stale = [note for note in notes if note.id not in screened]
        return _Look(Found(passages, withheld + len(stale)), stale)

    def _ready(self, notes: Sequence[Record]) -> list[Record]:
        return [note for note in self._fresh(notes) if not _was_just_written(note)]

    def _fresh(self, notes: Sequence[Record]) -> list[Record]:
        followers = list(self._notebook.followers.values())
        followed = [note for follower in followers for note in follower.unchanged(notes)]
        return [note for note in notes if note.folder is None] + followed

    async def _read_again(self, stale: Sequence[Record]) -> None:
        followers = [
            each
            for each in self._notebook.followers.values()
            if any(n.folder == each.folder.id for n in stale)
        ]
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_S):
                for follower in followers:
                    await follower.look_again([note for note in stale if note.folder == follower.folder.id])


def _was_just_written(note: Record) -> bool:
    return bool(note.folder and note.details.file and files.was_just_written(note.details.file.path))


def _passage(note: Screened, access: Access, text: str, heading: str = "", position: int = 0) -> Passage:
    """The id is not the note's number, which would tell a peer how many notes it does not see."""
    name = note.record.source_path.removeprefix("note://")
    passage = Passage(
        id=f"{name}#{position}" if position else name,
        note=note.ref,
        labels=note.effective_labels,
        text=text,
        title=note.title,
        heading=heading,
        timestamp=iso_time(note.record.created_at),
    )
    return redacted_within(passage, note.shareable, access)
