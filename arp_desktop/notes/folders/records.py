"""The followed folders in notes.db, and what each held when it was last looked at."""

import json
import os
import sqlite3
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from arp_desktop.notes.folders.walk import parent_of


class Folder(NamedTuple):
    id: int
    path: str
    # One project for all of it or, with none, the project of each ticked subfolder.
    project: str | None
    subfolders: Mapping[str, str]
    identity: str

    def project_of(self, path: str) -> str | None:
        first, slash, _ = path.partition("/")
        return self.project or (self.subfolders.get(unicodedata.normalize("NFC", first)) if slash else None)

    def below(self, path: str) -> str | None:
        """A path on the disk as the folder's listing has it, or None for one outside."""
        if path == self.path:
            return ""
        start = self.path.rstrip(os.sep) + os.sep
        return path.removeprefix(start).replace(os.sep, "/") if path.startswith(start) else None


# Kept from the garbage collector, since a start makes one for each file.
class Seen(msgspec.Struct, frozen=True, gc=False):
    """A file or subfolder. While the stamp stays the same, it is not read again."""

    stamp: str = ""
    digest: str = ""
    note: int | None = None
    left_out: str | None = None


def identity_of(path: str) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    return f"{status.st_dev} {status.st_ino}"


def folders(db: sqlite3.Connection) -> list[Folder]:
    rows = db.execute("SELECT id, path, project, subfolders, identity FROM folders ORDER BY id")
    return [Folder(row[0], os.fsdecode(row[1]), row[2], json.loads(row[3]), row[4]) for row in rows]


def put_folder(
    db: sqlite3.Connection, path: str, project: str | None, subfolders: Mapping[str, str]
) -> Folder:
    """Adds it or changes its projects. Either way each of its files is then read."""
    identity = identity_of(path)
    ((number,),) = db.execute(
        """INSERT INTO folders VALUES (NULL, ?1, ?2, ?3, ?4)
        ON CONFLICT (path) DO UPDATE SET (project, subfolders, identity) = (?2, ?3, ?4) RETURNING id""",
        (os.fsencode(path), project, json.dumps(dict(subfolders)), identity),
    ).fetchall()
    read_all_again(db, number)
    return Folder(number, path, project, subfolders, identity)


def set_projects(db: sqlite3.Connection, folder: Folder) -> None:
    values = (folder.project, json.dumps(dict(folder.subfolders)), folder.id)
    db.execute("UPDATE folders SET project = ?, subfolders = ? WHERE id = ?", values)
    read_all_again(db, folder.id)


def set_identity(db: sqlite3.Connection, folder: int, identity: str) -> None:
    db.execute("UPDATE folders SET identity = ? WHERE id = ?", (identity, folder))


def drop_folder(db: sqlite3.Connection, folder: int) -> None:
    db.execute("DELETE FROM folders WHERE id = ?", (folder,))


def seen(db: sqlite3.Connection, folder: int, parents: Collection[str] | None) -> Iterator[tuple[str, Seen]]:
    """All of it or, given `parents`, what lies directly in those."""
    query = "SELECT path, stamp, digest, note, left_out FROM files WHERE folder = ?"
    if parents is None:
        rows: Iterable[Any] = db.execute(query, (folder,))
    else:
        query += " AND parent = ?"
        rows = [row for parent in parents for row in db.execute(query, (folder, os.fsencode(parent)))]
    return ((os.fsdecode(path), Seen(stamp, digest, note, why)) for path, stamp, digest, note, why in rows)


def subfolders(db: sqlite3.Connection, folder: int) -> set[str]:
    query = "SELECT path FROM files WHERE folder = ? AND note IS NULL AND left_out IS NULL"
    return {os.fsdecode(path).rstrip("/") for (path,) in db.execute(query, (folder,))}


def put_seen(db: sqlite3.Connection, folder: int, rows: Mapping[str, Seen]) -> None:
    query = "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)"
    db.executemany(query, [(*_key(folder, path), *astuple(row)) for path, row in rows.items()])


def drop_seen(db: sqlite3.Connection, folder: int, paths: Iterable[str]) -> None:
    query = "DELETE FROM files WHERE folder = ? AND parent = ? AND path = ?"
    db.executemany(query, [_key(folder, path) for path in paths])


def leave_out(db: sqlite3.Connection, notes: Iterable[int], why: str) -> None:
    db.executemany("UPDATE files SET left_out = ? WHERE note = ?", [(why, note) for note in notes])


def read_again(db: sqlite3.Connection, note: int) -> None:
    db.execute("UPDATE files SET stamp = '', digest = '' WHERE note = ?", (note,))


def read_all_again(db: sqlite3.Connection, folder: int) -> None:
    db.execute("UPDATE files SET stamp = '', digest = '' WHERE folder = ?", (folder,))


def left_out(db: sqlite3.Connection, folder: int) -> list[tuple[str, str, bool]]:
    """Each path that is no note, with why, and whether the owner forgot its note."""
    query = """SELECT path, left_out, forgotten FROM files LEFT JOIN former_notes ON id = note
        WHERE folder = ? AND left_out NOT NULL"""
    rows = db.execute(query, (folder,))
    return sorted((os.fsdecode(path), why, bool(forgotten)) for path, why, forgotten in rows)


def note_ids(db: sqlite3.Connection, folder: int) -> list[int]:
    return [number for (number,) in db.execute("SELECT id FROM notes WHERE folder = ?", (folder,))]


def counts(db: sqlite3.Connection, folder: int) -> tuple[int, int, int]:
    """Its notes, those of them that need a look, and what is left out."""
    query = """SELECT (SELECT count(*) FROM notes WHERE folder = ?1),
        (SELECT count(*) FROM notes WHERE has_holds AND NOT kept_held AND +folder = ?1 AND +project NOT NULL),
        (SELECT count(*) FROM files WHERE folder = ?1 AND left_out NOT NULL)"""
    notes, held, left = db.execute(query, (folder,)).fetchone()
    return notes, held, left


def _key(folder: int, path: str) -> tuple[int, bytes, bytes]:
    return folder, os.fsencode(parent_of(path)), os.fsencode(path)
