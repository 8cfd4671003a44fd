"""The full-text index of the notes. It holds their labels too, so that a filter is part of the query."""

import hashlib
import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from arp_desktop.notes.words import folded, question_words, quoted

SCHEMA = """CREATE VIRTUAL TABLE note_index USING fts5(
    words, labels, tokenize = "porter unicode61 categories 'L* N* M* Co'")"""

# Scoring is what takes time, so of the notes that match equally many words only the newest are scored.
_SCORED = 500
_SCORED_CHARACTERS = 20_000
# BM25's customary constants.
_K1, _B = 1.2, 0.75
_MERGE_PAGES = 64


def label(*parts: str | None) -> str:
    """A token that no text can hold: folding drops private-use letters. The digit stops stemming."""
    return (
        f"\ue000{hashlib.blake2s(repr([str(part) for part in parts]).encode(), digest_size=10).hexdigest()}0"
    )


def any_of(tokens: Iterable[str]) -> str:
    return f"({quoted(tokens, 'OR')})"


def search_words(question: str) -> list[str]:
    return folded(" ".join(question_words(question))).split()[:48]


def put(db: sqlite3.Connection, number: int, words: str, labels: Iterable[str]) -> None:
    db.execute(
        "REPLACE INTO note_index (rowid, words, labels) VALUES (?, ?, ?)", (number, words, " ".join(labels))
    )


def count(db: sqlite3.Connection, conditions: Sequence[str]) -> int:
    query = "SELECT count(*) FROM note_index WHERE note_index MATCH ?"
    return int(db.execute(query, (" AND ".join(conditions),)).fetchone()[0])


def newest(
    db: sqlite3.Connection, conditions: Sequence[str], limit: int = -1, offset: int = 0
) -> Iterator[int]:
    query = "SELECT rowid FROM note_index WHERE note_index MATCH ? ORDER BY rowid DESC LIMIT ? OFFSET ?"
    return (number for (number,) in db.execute(query, (" AND ".join(conditions), limit, offset)))


def ranked(
    db: sqlite3.Connection, words: Sequence[str], filters: Sequence[str], also: Sequence[str] = ()
) -> Iterator[int]:
    """Notes with every word, then with a rare one, then with any, each by BM25. Then the remaining matches,
    and the notes that have a label in `also`, newest first.
    """

    def stages() -> Iterator[Iterable[int]]:
        yield _scored(db, words, [quoted(words, "AND"), *filters])
        if len(words) > 1:
            rare = [word for word in words if not list(newest(db, [any_of([word]), *filters], 1, _SCORED))]
            if 0 < len(rare) < len(words):
                yield _scored(db, words, [any_of(rare), any_of(words), *filters], _SCORED * len(rare))
            yield _scored(db, words, [any_of(words), *filters], _SCORED * max(len(rare), 1))
        yield newest(db, [any_of([*words, *also]), *filters])

    seen: set[int] = set()
    for stage in stages():
        for number in stage:
            if number not in seen:
                seen.add(number)
                yield number


def merge_some(db: sqlite3.Connection) -> bool:
    """A deleted note's words stay in the index until all its parts are merged. False once they are."""
    before = db.total_changes
    db.execute("INSERT INTO note_index (note_index, rank) VALUES ('merge', ?)", (-_MERGE_PAGES,))
    return db.total_changes - before > 1


def _scored(
    db: sqlite3.Connection, words: Sequence[str], conditions: Sequence[str], most: int = _SCORED
) -> list[int]:
    """BM25, with a word's rarity taken among these notes alone.

    FTS5 takes it among all notes, which would let a peer tell from the order what withheld ones say.
    """
    rows = db.execute(
        "SELECT rowid, ' ' || substr(words, 1, ?) FROM note_index WHERE note_index MATCH ?"
        " ORDER BY rowid DESC LIMIT ?",
        (_SCORED_CHARACTERS, " AND ".join(conditions), most),
    ).fetchall()
    usual_length = sum(len(text) for _, text in rows) / max(len(rows), 1)
    scores = {number: 0.0 for number, _ in rows}
    for word in words:
        # The index has decided what matches. For counting, a word less its ending is near enough.
        stem = " " + word[: max(3, len(word) - 3)]
        uses = [(number, times, len(text)) for number, text in rows if (times := text.count(stem))]
        rarity = math.log(1 + len(rows) / max(len(uses), 1))
        for number, times, length in uses:
            scores[number] += rarity * times / (times + _K1 * (1 - _B + _B * length / usual_length))
    return sorted(scores, key=lambda number: -scores[number])
