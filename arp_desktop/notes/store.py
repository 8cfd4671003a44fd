"""The built-in agent's notes in SQLite: the format of notes.db, and the queries on it.

Each function runs on a connection that its caller holds.
"""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

import msgspec

from arp_desktop.control.notes import NoteFilter
from arp_desktop.notes import search, traces
from arp_desktop.notes.labels import Labelling, Retags
from arp_desktop.notes.model import Labels
from arp_desktop.notes.record import Details, File, Record, Screened, origin_of
from arp_desktop.notes.semantic import vectors
from arp_desktop.policy.access import Tier

# A followed file is read again once its stamp differs. The stamp keeps its inode, which tells a rename.
# Any other note is left to `upgrade`.
_READ_AGAIN = """
    UPDATE files SET stamp = '0' || stamp, digest = ''
        WHERE note NOT NULL AND left_out IS NULL AND stamp != '';
    INSERT OR IGNORE INTO outdated SELECT id FROM notes WHERE folder IS NULL AND details NOT NULL
"""

MIGRATIONS = [
    """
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
    """,
    f"""
    DROP TABLE IF EXISTS note_index;
    CREATE TABLE folders (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        path BLOB NOT NULL UNIQUE,
        project TEXT,
        subfolders TEXT NOT NULL, -- JSON: the project of each ticked subfolder
        identity TEXT NOT NULL    -- its device and inode, which an empty mount point lacks
    );
    -- All that a followed folder held when it was last looked at.
    CREATE TABLE files (
        folder INTEGER NOT NULL REFERENCES folders ON DELETE CASCADE,
        parent BLOB NOT NULL,
        path BLOB NOT NULL,       -- below the folder, with / between names and after a subfolder
        stamp TEXT NOT NULL,
        digest TEXT NOT NULL,
        note INTEGER,
        left_out TEXT,
        PRIMARY KEY (folder, parent, path)
    ) WITHOUT ROWID;
    CREATE INDEX files_by_note ON files (note) WHERE note NOT NULL;
    CREATE INDEX files_left_out ON files (folder, left_out) WHERE left_out NOT NULL;
    -- Notes whose file has gone, or that were forgotten. They keep no text, name or path.
    CREATE TABLE former_notes (
        id INTEGER PRIMARY KEY,
        source_path TEXT NOT NULL,
        created_at REAL NOT NULL,
        details TEXT NOT NULL,
        forgotten INTEGER NOT NULL
    );
    CREATE TABLE traces (
        sign INTEGER NOT NULL,
        hash INTEGER NOT NULL,
        note INTEGER NOT NULL,
        PRIMARY KEY (sign, hash, note)
    ) WITHOUT ROWID;
    CREATE INDEX traces_by_note ON traces (note);

    ALTER TABLE notes ADD COLUMN folder INTEGER;
    ALTER TABLE notes ADD COLUMN visible TEXT; -- NULL where it equals the text
    ALTER TABLE notes ADD COLUMN details TEXT; -- NULL until `upgrade` has read the note; it replaces `stated`
    ALTER TABLE notes ADD COLUMN has_holds INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX notes_by_folder ON notes (folder) WHERE folder NOT NULL;
    CREATE INDEX notes_with_holds ON notes (id) WHERE has_holds;
    CREATE INDEX notes_to_upgrade ON notes (id) WHERE details IS NULL;
    {traces.GAPS_OF_VERSION_1}
    {search.SCHEMA}{vectors.SCHEMA}""",
    # The owner can keep a note's holds, which then need no look.
    """
    ALTER TABLE notes ADD COLUMN kept_held INTEGER NOT NULL DEFAULT 0;
    DROP INDEX notes_with_holds;
    CREATE INDEX notes_to_look_at ON notes (id) WHERE has_holds AND NOT kept_held;
    CREATE INDEX notes_kept_held ON notes (id) WHERE kept_held
    """,
    # The rules for what may leave have changed.
    f"CREATE TABLE outdated (note INTEGER PRIMARY KEY); {_READ_AGAIN}",
    # So have those for HTML, and the indexes mark the words that are prominent in a row.
    _READ_AGAIN,
]


_COLUMNS = """id, source_path, created_at, source_did, connection_id, folder, text, visible, details,
    project, tier, tags, origin, stated"""
_IN = "IN (SELECT value FROM json_each(?))"
_decode_details = msgspec.json.Decoder(Details).decode


class Prepared(NamedTuple):
    """A record with the slow part of saving it done, so that writing it holds up nothing."""

    record: Record
    row: tuple[object, ...]
    words: search.Prepared
    wording: Sequence[int]


class Former(NamedTuple):
    # Without text or file.
    record: Record
    forgotten: bool


def prepare(record: Record) -> Prepared:
    if not record.screened:
        record = record.with_text(record.text)
    # A decision ends with its finding, so that one which comes back is held, and needs a look, again.
    if record.details.released or record.details.kept_held:
        keys = {finding.key for finding in record.all_findings()}
        record = record.with_details(
            released=tuple(key for key in record.details.released if key in keys),
            kept_held=tuple(key for key in record.details.kept_held if key in keys),
        )
    screened, details = Screened(record), record.details
    row = (
        record.id,
        record.source_path,
        record.created_at,
        record.source_did,
        record.connection_id,
        record.folder,
        record.text,
        None if record.visible == record.text else record.visible,
        msgspec.json.encode(details).decode(),
        screened.labels.project,
        screened.labels.tier,
        json.dumps(screened.labels.tags),
        details.file and origin_of(details.file.path),
        None,
        screened.held or bool(screened.findings),
        screened.is_kept_held,
    )
    return Prepared(record, row, search.prepare(screened.entry()), _telling_wording(record))


def save(db: sqlite3.Connection, notes: Sequence[Prepared]) -> list[int]:
    """Adds or replaces each, and gives their ids."""
    insert = f"INSERT OR REPLACE INTO notes ({_COLUMNS}, has_holds, kept_held) VALUES ({', '.join('?' * 16)})"
    ids = [db.execute(insert, note.row).lastrowid or 0 for note in notes]
    for number, (record, _, _, wording) in zip(ids, notes, strict=True):
        if record.id:
            db.execute("DELETE FROM former_notes WHERE id = ?", (number,))
            if not wording:
                traces.wipe(db, number)
        # A followed file with no retag needs no trace until it goes.
        if record.details.file and (wording or not record.folder):
            traces.leave(db, number, record.details.file, wording)
    if vectors.is_on(db):
        for number, note in zip(ids, notes, strict=True):
            vectors.replace(db, number, note.words)
    # The index comes last: a change to another table between its rows would make it write a part for each.
    for number, note in zip(ids, notes, strict=True):
        search.put(db, number, note.words)
    return ids


def relabel(db: sqlite3.Connection, record: Record, labels: Labels) -> None:
    """A note of version 1 stays unscreened, so that `upgrade` still looks for marks in its file."""
    if record.screened:
        save(db, [prepare(record.retagged(labels))])
    else:
        values = (labels.project, labels.tier, json.dumps(labels.tags), record.id)
        db.execute("UPDATE notes SET project = ?, tier = ?, tags = ? WHERE id = ?", values)


def remove(db: sqlite3.Connection, records: Sequence[Record], *, forgotten: bool) -> None:
    """Enough stays to know a note's file again, and a forgotten note in a backup."""
    for record in records:
        if record.id and (forgotten or record.details.file):
            details = record.details
            kept = Details(
                labelling=details.labelling,
                doubts=details.doubts,
                released=details.released,
                kept_held=details.kept_held,
            )
            put_former(db, Former(msgspec.structs.replace(record, details=kept), forgotten))
        if record.id and (file := record.details.file):
            wording = traces.wording_of(record.text) if forgotten else _telling_wording(record)
            traces.leave(db, record.id, file, wording)
    ids = [record.id for record in records if record.id]
    db.execute(f"DELETE FROM notes WHERE id {_IN}", (json.dumps(ids),))
    vectors.remove(db, ids)
    search.remove(db, ids)


def put_former(db: sqlite3.Connection, note: Former) -> None:
    record = note.record
    details = msgspec.json.encode(Details() if note.forgotten else record.details).decode()
    db.execute(
        "INSERT OR REPLACE INTO former_notes VALUES (?, ?, ?, ?, ?)",
        (record.id, record.source_path, record.created_at, details, note.forgotten),
    )


def reserve_id(db: sqlite3.Connection) -> int:
    """An id that no note has had, or will be given."""
    insert = "INSERT INTO notes (source_path, tier, tags, created_at, text) VALUES ('', '', '', 0, '')"
    number = db.execute(insert).lastrowid or 0
    db.execute("DELETE FROM notes WHERE id = ?", (number,))
    return number


def former(db: sqlite3.Connection, number: int) -> Former | None:
    query = "SELECT source_path, created_at, details, forgotten FROM former_notes WHERE id = ?"
    if not (row := db.execute(query, (number,)).fetchone()):
        return None
    record = Record(id=number, source_path=row[0], created_at=row[1], details=_decode_details(row[2]))
    return Former(record, bool(row[3]))


def mark_forgotten(db: sqlite3.Connection, numbers: Sequence[int]) -> None:
    db.execute(
        f"UPDATE former_notes SET forgotten = 1, details = '{{}}' WHERE id {_IN}", (json.dumps(numbers),)
    )


def drop_former(db: sqlite3.Connection, number: int) -> None:
    db.execute("DELETE FROM former_notes WHERE id = ?", (number,))
    traces.wipe(db, number)


def by_id(db: sqlite3.Connection, numbers: Iterable[int]) -> list[Record]:
    """In order, without those that do not exist."""
    order = list(numbers)
    found = {record.id: record for record in _where(db, f"id {_IN}", json.dumps(order))}
    return [found[number] for number in order if number in found]


def by_source_path(db: sqlite3.Connection, paths: Collection[str]) -> list[Record]:
    return _where(db, f"source_path {_IN}", json.dumps(list(paths)))


def existing(db: sqlite3.Connection, source_paths: Collection[str]) -> set[str]:
    rows = db.execute(
        f"SELECT source_path FROM notes WHERE source_path {_IN}", (json.dumps(list(source_paths)),)
    )
    return {path for (path,) in rows}


def by_file(db: sqlite3.Connection, path: str) -> Record | None:
    return next(iter(_where(db, "origin = ?", origin_of(path))), None)


def beside(db: sqlite3.Connection, path: str, count: int) -> list[Record]:
    """The notes of up to `count` files on each side of this one in its folder, by name."""
    origin = origin_of(path)
    start = origin.rpartition("/")[0]
    near = [
        *_where(db, "origin > ? AND origin < ? ORDER BY origin DESC LIMIT ?", f"{start}/", origin, count),
        *_where(db, "origin > ? AND origin < ? ORDER BY origin LIMIT ?", origin, f"{start}0", count),
    ]
    return [
        note
        for note in near
        if note.details.file and Path(note.details.file.path).parent == Path(path).parent
    ]


def imported_from(db: sqlite3.Connection, folder: str) -> dict[str, int]:
    """The ids of the notes that were imported from below a folder, by origin."""
    start = origin_of(folder).rstrip("/")
    query = "SELECT origin, id FROM notes WHERE origin > ?1 || '/' AND origin < ?1 || '0' AND folder IS NULL"
    return dict(db.execute(query, (start,)))


def unscreened(db: sqlite3.Connection, limit: int) -> list[Record]:
    return _where(db, "details IS NULL LIMIT ?", limit)


def outdated(db: sqlite3.Connection, limit: int) -> list[int]:
    return [note for (note,) in db.execute("SELECT note FROM outdated LIMIT ?", (limit,))]


def mark_up_to_date(db: sqlite3.Connection, numbers: Sequence[int]) -> None:
    db.execute(f"DELETE FROM outdated WHERE note {_IN}", (json.dumps(numbers),))


def projects(db: sqlite3.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT project, count(*) FROM notes WHERE project NOT NULL GROUP BY project"))


def labels_of_all(db: sqlite3.Connection) -> Iterable[tuple[int, str | None, str, int | None, int]]:
    """Newest first: each note's id, project, tier and folder, and whether something of it may be held."""
    return db.execute(
        "SELECT id, project, tier, folder, has_holds OR details IS NULL FROM notes ORDER BY id DESC"
    )


def page(
    db: sqlite3.Connection, wanted: NoteFilter, offset: int, limit: int, by_meaning: Sequence[int] = ()
) -> tuple[list[Record], int]:
    """Some of the notes that fit, best or newest first, and how many do."""
    if wanted.query.strip():
        ids, total = search.best_notes(db, wanted, offset + limit, by_meaning)
        return by_id(db, ids[offset:]), total
    db.create_function("casefold", 1, str.casefold, deterministic=True)
    conditions, values = _conditions(wanted)
    fitting = f"FROM notes WHERE {' AND '.join(conditions)}" if conditions else "FROM notes"
    some = db.execute(
        f"SELECT {_COLUMNS} {fitting} ORDER BY id DESC LIMIT ? OFFSET ?", [*values, limit, offset]
    )
    return list(map(_record, some)), db.execute(f"SELECT count(*) {fitting}", values).fetchone()[0]


def _conditions(wanted: NoteFilter) -> tuple[list[str], list[object]]:
    tagged = "EXISTS (SELECT 1 FROM json_each(tags) WHERE casefold(value) = ?)"
    compared = {
        "project = ?": wanted.project,
        "tier = ?": wanted.tier,
        f"tags != '[]' AND {tagged}": wanted.tag and wanted.tag.casefold(),
        "source_did = ?": wanted.peer,
        "connection_id = ?": wanted.connection_id,
        "folder = ?": wanted.folder,
    }
    given = {condition: value for condition, value in compared.items() if value is not None}
    flags = {
        "project IS NULL": wanted.private,
        "has_holds AND NOT kept_held AND +project NOT NULL": wanted.held,
        "kept_held AND +project NOT NULL": wanted.kept_held,
    }
    return [*given, *(condition for condition, on in flags.items() if on)], list(given.values())


def _telling_wording(record: Record) -> list[int]:
    """Nothing, unless the owner decided something that must stay with this text when its file changes."""
    details = record.details
    decided = details.labelling.retags != Retags() or details.doubts or details.released
    return traces.wording_of(record.text) if decided and details.file else []


def _where(db: sqlite3.Connection, condition: str, *values: object) -> list[Record]:
    return list(map(_record, db.execute(f"SELECT {_COLUMNS} FROM notes WHERE {condition}", values)))


def _record(row: Sequence[Any]) -> Record:
    number, source_path, created_at, source_did, connection_id, folder, text, visible, details = row[:9]
    return Record(
        id=number,
        source_path=source_path,
        created_at=created_at,
        source_did=source_did,
        connection_id=connection_id,
        folder=folder,
        text=text,
        visible=text if visible is None else visible,
        details=_decode_details(details) if details else _version_1_details(*row[9:]),
        screened=bool(details),
    )


def _version_1_details(
    project: str | None, tier: str, tags: str, origin: str | None, said: str | None
) -> Details:
    """Version 1 did not tell a retag from an import's choice, so what may be a retag counts as one."""
    labels = Labels(project, Tier.of(tier), tuple(json.loads(tags)))
    if not origin:
        return Details(labelling=Labelling(given=labels))
    stated = msgspec.json.decode(said, type=Labels) if said else Labels()
    labelling = Labelling(stated, stated).retagged(labels)
    if not project:
        labelling = msgspec.structs.replace(
            labelling, retags=msgspec.structs.replace(labelling.retags, private=True)
        )
    address = urlsplit(origin)
    path = url2pathname(f"//{address.netloc}{address.path}" if address.netloc else address.path)
    return Details(labelling=labelling, file=File(os.fsencode(path)))
