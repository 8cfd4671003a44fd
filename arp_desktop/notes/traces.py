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
from collections.abc import Collection
from enum import IntEnum
from hashlib import blake2s
from pathlib import Path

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
    # It is somewhere below the same folder: see gaps.py.
    FOLDER = 4


def leave(db: sqlite3.Connection, note: int, file: File, wording: Collection[int]) -> None:
    """Adds to the note's earlier paths and versions, and replaces its wording."""
    db.execute("DELETE FROM traces WHERE note = ? AND sign = ?", (note, Sign.WORDING))
    rows = [*_exact(file), *((Sign.WORDING, each) for each in wording)]
    db.executemany("INSERT OR IGNORE INTO traces VALUES (?, ?, ?)", [(*row, note) for row in rows])


def leave_folders(db: sqlite3.Connection, note: int, folders: Collection[str]) -> None:
    rows = [(Sign.FOLDER, _hashed(os.fsencode(folder)), note) for folder in folders]
    db.executemany("INSERT OR IGNORE INTO traces VALUES (?, ?, ?)", rows)


def first_in_folders_above(db: sqlite3.Connection, path: str) -> list[int]:
    if not db.execute("SELECT 1 FROM traces WHERE sign = ? LIMIT 1", (Sign.FOLDER,)).fetchone():
        return []
    hashes = json.dumps([_hashed(os.fsencode(folder)) for folder in Path(path).parents])
    query = "SELECT (SELECT min(note) FROM traces WHERE sign = ? AND hash = value) FROM json_each(?)"
    return [note for (note,) in db.execute(query, (Sign.FOLDER, hashes)) if note]


def copy(source: sqlite3.Connection, note: int, target: sqlite3.Connection, as_note: int) -> None:
    rows = source.execute("SELECT sign, hash, ? FROM traces WHERE note = ?", (as_note, note)).fetchall()
    if any(sign == Sign.WORDING for sign, _, _ in rows):
        target.execute("DELETE FROM traces WHERE note = ? AND sign = ?", (as_note, Sign.WORDING))
    target.executemany("INSERT OR IGNORE INTO traces VALUES (?, ?, ?)", rows)


def wipe(db: sqlite3.Connection, note: int) -> None:
    db.execute("DELETE FROM traces WHERE note = ?", (note,))


def find(db: sqlite3.Connection, file: File, text: str) -> dict[int, set[Sign]]:
    """The notes that have something in common with this file."""
    found: dict[int, set[Sign]] = defaultdict(set)
    for sign, value in _exact(file):
        for (note,) in db.execute("SELECT note FROM traces WHERE sign = ? AND hash = ?", (sign, value)):
            found[note].add(sign)
    for note in resembled_by(db, text):
        found[note].add(Sign.WORDING)
    return found


def resembled_by(db: sqlite3.Connection, text: str) -> list[int]:
    """The notes with traced wording that `text` repeats much of."""
    if not db.execute("SELECT 1 FROM traces WHERE sign = ? LIMIT 1", (Sign.WORDING,)).fetchone():
        return []
    query = """SELECT note FROM json_each(?2) CROSS JOIN traces AS met ON sign = ?1 AND hash = value
        GROUP BY note
        HAVING count(*) >= ?3 * (SELECT count(*) FROM traces WHERE note = met.note AND +sign = ?1)"""
    rows = db.execute(query, (Sign.WORDING, json.dumps(list(_phrases(text))), _RESEMBLING_SHARE))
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
