"""The built-in agent's notes, in SQLite."""

import asyncio
import json
import re
import sqlite3
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from arp_desktop.control.notes import NoteFilter
from arp_desktop.notes import index
from arp_desktop.notes.model import Labels, Note, Page, no_such_note
from arp_desktop.notes.words import folded, project_named
from arp_desktop.policy.tiers import Placement, Tier
from arp_desktop.store.database import Database

_MIGRATIONS = [
    f"""
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so a stale id cannot retag another note
        source_path TEXT NOT NULL UNIQUE,
        project TEXT,
        tier TEXT NOT NULL,
        tags TEXT NOT NULL,
        created_at REAL NOT NULL,
        source_did TEXT,
        connection_id TEXT,
        origin TEXT UNIQUE,
        stated TEXT,
        text TEXT NOT NULL
    );
    CREATE INDEX notes_by_project ON notes (project);
    {index.SCHEMA}"""
]
_COLUMNS = "id, source_path, project, tier, tags, created_at, source_did, connection_id, text"
_IN = "IN (SELECT value FROM json_each(?))"
# Writes run on the loop, so a long job goes in pieces of about this much text.
_BATCH_LETTERS = 100_000
_ROW_LETTERS = 500


class Draft(msgspec.Struct, frozen=True, kw_only=True):
    """A new note or, with an id, new text and labels for an old one."""

    text: str
    labels: Labels = Labels()
    id: str | None = None
    # The file that it was imported from, and the labels that its front matter gave.
    origin: str | None = None
    stated: Labels | None = None
    marked_private: bool = False
    source_path: str | None = None
    created_at: float | None = None
    source_did: str | None = None
    connection_id: str | None = None


class NoteStore:
    def __init__(self, data_folder: Path) -> None:
        self.database = Database(data_folder / "notes.db", _MIGRATIONS)
        self.changing = asyncio.Lock()

    async def search(
        self, question: str, project: str, tiers: Collection[Tier], tags: Collection[str], limit: int
    ) -> tuple[list[Note], int]:
        """The best notes in these tiers of a project, and how many match in its other tiers."""
        words = index.search_words(question)
        tagged = [index.any_of(_tag_label(tag) for tag in tags)] if tags else []

        def within(some: Iterable[Tier]) -> list[str]:
            return [index.any_of(index.label("place", project, tier) for tier in some), *tagged]

        def run(db: sqlite3.Connection) -> tuple[list[Note], int]:
            db.execute("BEGIN")
            others = set(Tier).difference(tiers)
            held_back = index.count(db, [index.any_of(words), *within(others)]) if others else 0
            return _load(db, islice(index.ranked(db, words, within(tiers)), limit)), held_back

        return await self.database.scan(run) if words and tiers else ([], 0)

    def at(self, source_paths: Collection[str]) -> list[Note]:
        query = f"SELECT {_COLUMNS} FROM notes WHERE source_path {_IN}"
        return [_note(row) for row in self.database.reader.execute(query, (json.dumps(list(source_paths)),))]

    async def projects(self) -> Mapping[str, int]:
        return await self.database.scan(_projects)

    async def page(self, wanted: NoteFilter, offset: int, limit: int) -> Page:
        words = index.search_words(wanted.query)
        filters = _filters(wanted)

        def run(db: sqlite3.Connection) -> Page:
            db.execute("BEGIN")
            if words:
                slug = project_named(wanted.query, ())
                also = [index.label("project", name) for name in {wanted.query.strip(), slug} if name]
                numbers = islice(index.ranked(db, words, filters, also), offset, offset + limit)
                return Page(_load(db, numbers), index.count(db, [index.any_of([*words, *also]), *filters]))
            if filters:
                return Page(_load(db, index.newest(db, filters, limit, offset)), index.count(db, filters))
            rows = db.execute(
                f"SELECT {_COLUMNS} FROM notes ORDER BY id DESC LIMIT ? OFFSET ?", (limit, offset)
            )
            return Page([_note(row) for row in rows], db.execute("SELECT count(*) FROM notes").fetchone()[0])

        return Page([], 0) if wanted.query.strip() and not words else await self.database.scan(run)

    async def get(self, ids: Collection[str]) -> Sequence[Note]:
        numbers = dict.fromkeys(_number(note_id) for note_id in ids)
        notes = await self.database.scan(lambda db: _load(db, numbers))
        if missing := set(ids).difference(note.id for note in notes):
            raise no_such_note(min(missing))
        return notes

    async def imported(self, drafts: Sequence[Draft]) -> list[tuple[Note, Labels | None] | None]:
        """For each, the note that it was exported from or imported as, and what its file stated then."""

        def earlier(db: sqlite3.Connection, draft: Draft) -> tuple[Note, Labels | None] | None:
            query = f"""SELECT {_COLUMNS}, stated FROM notes WHERE source_path = ?1 OR origin = ?2
                ORDER BY source_path = ?1 DESC LIMIT 1"""
            row = db.execute(query, (draft.source_path, draft.origin)).fetchone()
            return (_note(row[:-1]), row[-1] and msgspec.json.decode(row[-1], type=Labels)) if row else None

        return await self.database.scan(lambda db: [earlier(db, draft) for draft in drafts])

    async def remember(self, text: str, response: str, labels: Labels) -> Note:
        ids = await self.save([Draft(text=f"{text}\n\n{response}".strip(), labels=labels)])
        return (await self.get(ids))[0]

    async def save(self, drafts: Sequence[Draft]) -> list[str]:
        """Returns their ids."""
        ids: list[str] = []
        for batch in _batches(drafts):
            ids += await self.database.write(partial(_save_all, batch))
        return ids

    async def relabel(self, labels: Mapping[str, Labels]) -> None:
        await self.save([Draft(id=n.id, text=n.text, labels=labels[n.id]) for n in await self.get(labels)])

    async def forget(self, ids: Collection[str]) -> Collection[str]:
        notes = await self.get(ids)
        for batch in _batches([Draft(id=note.id, text=note.text) for note in notes]):
            await self.database.write(partial(_delete_all, batch))
        return [path for note in notes for path in note.source_paths]

    async def scrub(self) -> None:
        """Removes the last bytes of forgotten notes. It needs as much free disk space as the notes take."""
        while await self.database.write(index.merge_some):
            pass
        await self.database.scrub()


def _save_all(drafts: Sequence[Draft], db: sqlite3.Connection) -> list[str]:
    # The index comes last: a change to `notes` between its rows would make it write a part for each.
    saved = [(draft, row) for draft in drafts if (row := _save_row(db, draft))]
    for draft, (number, source_did, connection_id) in saved:
        project, tier, tags = msgspec.structs.astuple(draft.labels)
        labels = [
            index.label("place", project, tier) if project else index.label("private"),
            index.label("tier", tier),
            *map(_tag_label, tags),
        ]
        stamps = {"project": project, "peer": source_did, "connection": connection_id}
        labels += [index.label(kind, value) for kind, value in stamps.items() if value]
        index.put(db, number, folded(" ".join((draft.text, *tags))), labels)
    return [str(row[0]) for _, row in saved]


def _save_row(db: sqlite3.Connection, draft: Draft) -> tuple[int, str | None, str | None] | None:
    """None for a note that was forgotten meanwhile."""
    stated = draft.stated and msgspec.json.encode(draft.stated).decode()
    changing = (draft.text, draft.labels.project, draft.labels.tier, json.dumps(draft.labels.tags), stated)
    if draft.id:
        query = "UPDATE notes SET (text, project, tier, tags) = (?, ?, ?, ?), stated = coalesce(?, stated)"
        query += " WHERE id = ?"
        rest: tuple[object, ...] = (draft.id,)
    else:
        query = """INSERT INTO notes (text, project, tier, tags, stated, source_path, created_at, source_did,
            connection_id, origin) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        source_path = draft.source_path or f"note://{uuid.uuid4()}"
        rest = (
            source_path,
            draft.created_at or time.time(),
            draft.source_did,
            draft.connection_id,
            draft.origin,
        )
    rows = db.execute(f"{query} RETURNING id, source_did, connection_id", changing + rest).fetchall()
    return rows[0] if rows else None


def _delete_all(drafts: Sequence[Draft], db: sqlite3.Connection) -> None:
    numbers = json.dumps([int(draft.id or 0) for draft in drafts])
    db.execute(f"DELETE FROM notes WHERE id {_IN}", (numbers,))
    db.execute(f"DELETE FROM note_index WHERE rowid {_IN}", (numbers,))


def _batches(drafts: Sequence[Draft]) -> Iterator[list[Draft]]:
    batch: list[Draft] = []
    letters = 0
    for draft in drafts:
        batch.append(draft)
        if (letters := letters + len(draft.text) + _ROW_LETTERS) >= _BATCH_LETTERS:
            yield batch
            batch, letters = [], 0
    if batch:
        yield batch


def _filters(wanted: NoteFilter) -> list[str]:
    values = {
        "project": wanted.project,
        "tier": wanted.tier,
        "tag": wanted.tag and wanted.tag.casefold(),
        "peer": wanted.peer,
        "connection": wanted.connection_id,
    }
    labels = [index.label(kind, value) for kind, value in values.items() if value is not None]
    return [index.any_of([label]) for label in labels + ([index.label("private")] if wanted.private else [])]


def _tag_label(tag: str) -> str:
    return index.label("tag", tag.casefold())


def _projects(db: sqlite3.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT project, count(*) FROM notes WHERE project NOT NULL GROUP BY project"))


def _number(note_id: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", note_id):
        raise no_such_note(note_id)
    return int(note_id)


def _load(db: sqlite3.Connection, numbers: Iterable[int]) -> list[Note]:
    order = list(numbers)
    rows = {
        row[0]: row
        for row in db.execute(f"SELECT {_COLUMNS} FROM notes WHERE id {_IN}", (json.dumps(order),))
    }
    return [_note(rows[number]) for number in order if number in rows]


def _note(row: Sequence[Any]) -> Note:
    number, source_path, project, tier, tags, created_at, source_did, connection_id, text = row
    return Note(
        id=str(number),
        text=text,
        source_paths=(source_path,),
        placement=Placement(project, Tier.of(tier)),
        tags=tuple(json.loads(tags)),
        created_at=created_at,
        source_did=source_did,
        connection_id=connection_id,
    )
