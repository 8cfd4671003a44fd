"""Knowing a file again after it was renamed, edited or away, from hashes alone.

The owner's retags and forgettings belong to a note, and a file carries nothing that says which note it is.
"""

import heapq
import json
import os
import re
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import IntEnum
from hashlib import blake2s

from arp_desktop.notes.record import File

_SAMPLE_SIZE = 16
_RESEMBLING_SHARE = 0.5
# With fewer in the sample, a small edit to a copy could remove them all.
_FEWEST_OWN_PHRASES = 3
# A word, or one character of a script without spaces.
_WORD = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]|\w+")


class Sign(IntEnum):
    """What a file has in common with a note. Stored by number."""

    PATH = 1
    BYTES = 2
    WORDING = 3
    # The rest are for gaps.py. What version 1 forgot may be below this folder, or anywhere.
    FOLDER = 4
    ANYWHERE = 5
    # Of no note: a folder that has been read since, a subfolder that was left out then, a file in doubt then.
    LISTED = 6
    NOT_LISTED = 7
    IN_DOUBT = 8


NO_NOTE = 0

# Part of the migration from version 1, since only then does a missing id mean a forgotten note.
GAPS_OF_VERSION_1 = f"""
    WITH RECURSIVE given (id) AS (
        SELECT seq FROM sqlite_sequence WHERE name = 'notes' UNION ALL SELECT id - 1 FROM given WHERE id > 1
    )
    INSERT INTO former_notes
        SELECT id, 'note://' || lower(hex(randomblob(16))), (julianday() - 2440587.5) * 86400, '{{}}', 1
        FROM given WHERE id > 0 AND id NOT IN (SELECT id FROM notes);
    INSERT INTO traces SELECT {Sign.ANYWHERE}, 0, id FROM former_notes;
"""


def leave(db: sqlite3.Connection, note: int, file: File, wording: Collection[int]) -> None:
    """Adds to the note's earlier paths and versions, and replaces its wording."""
    db.execute("DELETE FROM traces WHERE note = ? AND sign = ?", (note, Sign.WORDING))
    rows = [*_exact(file), *((Sign.WORDING, each) for each in wording)]
    db.executemany("INSERT OR IGNORE INTO traces VALUES (?, ?, ?)", [(*row, note) for row in rows])


def leave_paths(db: sqlite3.Connection, note: int, sign: Sign, paths: Iterable[str]) -> None:
    rows = [(sign, _hashed(os.fsencode(path)), note) for path in paths]
    db.executemany("INSERT OR IGNORE INTO traces VALUES (?, ?, ?)", rows)


def first_at(db: sqlite3.Connection, sign: Sign, paths: Iterable[str]) -> int | None:
    """A note that left this sign, at the first of these paths that has one."""
    query = "SELECT note FROM traces WHERE sign = ? AND hash = ? LIMIT 1"
    rows = (row for path in paths for row in db.execute(query, (sign, _hashed(os.fsencode(path)))).fetchall())
    return next((note for (note,) in rows), None)


def notes_with(db: sqlite3.Connection, sign: Sign, limit: int = -1) -> list[int]:
    query = "SELECT note FROM traces WHERE sign = ? ORDER BY hash, note LIMIT ?"
    return [note for (note,) in db.execute(query, (sign, limit))]


def has_any(db: sqlite3.Connection, sign: Sign) -> bool:
    return bool(notes_with(db, sign, limit=1))


def copy(source: sqlite3.Connection, note: int, target: sqlite3.Connection, as_note: int) -> None:
    rows = source.execute("SELECT sign, hash, ? FROM traces WHERE note = ?", (as_note, note)).fetchall()
    if any(sign == Sign.WORDING for sign, _, _ in rows):
        target.execute("DELETE FROM traces WHERE note = ? AND sign = ?", (as_note, Sign.WORDING))
    target.executemany("INSERT OR IGNORE INTO traces VALUES (?, ?, ?)", rows)


def wipe(db: sqlite3.Connection, note: int) -> None:
    db.execute("DELETE FROM traces WHERE note = ?", (note,))


def last_note(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT max(note) FROM traces").fetchone()[0] or NO_NOTE)


def find(db: sqlite3.Connection, file: File, text: str, up_to: int | None = None) -> dict[int, set[Sign]]:
    """The notes that have something in common with this file. Wording counts only `up_to` that note."""
    found: dict[int, set[Sign]] = defaultdict(set)
    for sign, value in _exact(file):
        for (note,) in db.execute("SELECT note FROM traces WHERE sign = ? AND hash = ?", (sign, value)):
            found[note].add(sign)
    for note in resembled_by(db, text, up_to):
        found[note].add(Sign.WORDING)
    return found


def resembled_by(db: sqlite3.Connection, text: str, up_to: int | None = None) -> list[int]:
    """The notes with traced wording that `text` repeats much of."""
    if not has_any(db, Sign.WORDING):
        return []
    query = """SELECT note FROM json_each(?2) CROSS JOIN traces AS met ON sign = ?1 AND hash = value
        WHERE note <= ?4 GROUP BY note
        HAVING count(*) >= ?3 * (SELECT count(*) FROM traces WHERE note = met.note AND +sign = ?1)"""
    last = last_note(db) if up_to is None else up_to
    rows = db.execute(query, (Sign.WORDING, json.dumps(list(_phrases(text))), _RESEMBLING_SHARE, last))
    return [note for (note,) in rows]


def only_through(db: sqlite3.Connection, notes: Collection[int], text: str, others: str) -> set[int]:
    """Of these notes, those with wording of their own, of which `text` repeats only what `others` has too."""
    phrases = _phrases(text)
    telling, found = phrases - _phrases(others), set()
    for note in notes:
        rows = db.execute("SELECT hash FROM traces WHERE note = ? AND +sign = ?", (note, Sign.WORDING))
        sample = {value for (value,) in rows}
        if telling.isdisjoint(sample) and len(sample - phrases) >= _FEWEST_OWN_PHRASES:
            found.add(note)
    return found


def resembles(text: str, sample: Collection[int]) -> bool:
    """`sample` is another text's wording."""
    return bool(sample) and len(_phrases(text).intersection(sample)) >= _RESEMBLING_SHARE * len(sample)


def wording_of(text: str) -> list[int]:
    """A sample of its phrases. Taking the lowest hashes picks the same ones in any text that has them."""
    return heapq.nsmallest(_SAMPLE_SIZE, _phrases(text))


def _phrases(text: str) -> set[int]:
    words = _WORD.findall(text.casefold())
    return {
        zlib.crc32(" ".join(words[at : at + 3]).encode()) for at in range(max(len(words) - 2, len(words[:1])))
    }


def _exact(file: File) -> list[tuple[Sign, int]]:
    values = ((Sign.PATH, file.raw_path), (Sign.BYTES, file.digest.encode()))
    return [(sign, _hashed(value)) for sign, value in values if value]


def _hashed(value: bytes) -> int:
    return int.from_bytes(blake2s(value, digest_size=7).digest())
