"""The full-text indexes in notes.db: one of passages that may leave, and one of all that the owner sees.

Both hold each note's labels as tokens, so that a filter is part of the query.
"""

import hashlib
import math
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from arp_desktop.notes import passages
from arp_desktop.notes.words import question_terms, quoted, terms

SCHEMA = """
CREATE VIRTUAL TABLE passage_search USING fts5(
    terms, labels, heading UNINDEXED, text UNINDEXED, tokenize = ascii, detail = none, columnsize = 0);
CREATE VIRTUAL TABLE owner_search USING fts5(names, terms, held, labels, tokenize = ascii);
"""

# A passage's rowid is its note's number, then its position in this many bits.
_POSITION_BITS = 24
_MERGE_PAGES = 64


class Entry(NamedTuple):
    project: str | None
    tier: str
    folder: int | None
    tags: Sequence[str]
    title: str
    # Its file's name and its aliases.
    names: Sequence[str]
    # All that the owner sees.
    text: str
    # What may leave. None if the whole note is withheld.
    shareable: str | None
    held_text: str


class Prepared(NamedTuple):
    owner_row: tuple[str, str, str, str]
    passage_rows: list[tuple[str, str, str, str]]


class Match(NamedTuple):
    note: int
    position: int
    heading: str
    text: str


def prepare(entry: Entry) -> Prepared:
    """The slow part of indexing, which needs no database."""
    labels = [_label("tag", tag.casefold()) for tag in entry.tags]
    if entry.project is not None:
        labels += [_label("project", entry.project), _label("place", entry.project, entry.tier)]
    if entry.folder is not None:
        labels.append(_label("folder", entry.folder))
    if entry.shareable is None:
        labels.append(_label("held"))
    labelled = " ".join(labels)
    names = _indexed(" ".join((entry.title, *entry.names, *entry.tags)))
    leaving = passages.split(entry.shareable) if entry.shareable and entry.project is not None else []
    return Prepared(
        (names, _indexed(entry.text), _indexed(entry.held_text), labelled),
        [(f"{names} {_indexed(f'{each.heading} {each.text}')}", labelled, *each) for each in leaving],
    )


def put(db: sqlite3.Connection, note: int, prepared: Prepared) -> None:
    """Replaces what was indexed for the note."""
    remove(db, [note])
    db.execute(
        "INSERT INTO owner_search (rowid, names, terms, held, labels) VALUES (?, ?, ?, ?, ?)",
        (note, *prepared.owner_row),
    )
    db.executemany(
        "INSERT INTO passage_search (rowid, terms, labels, heading, text) VALUES (?, ?, ?, ?, ?)",
        ((rowid, *row) for rowid, row in enumerate(prepared.passage_rows, note << _POSITION_BITS)),
    )


def remove(db: sqlite3.Connection, notes: Iterable[int]) -> None:
    for note in notes:
        if db.execute("DELETE FROM owner_search WHERE rowid = ?", (note,)).rowcount:
            db.execute(
                "DELETE FROM passage_search WHERE rowid >= ? AND rowid < ?",
                (note << _POSITION_BITS, (note + 1) << _POSITION_BITS),
            )


def best_passages(
    db: sqlite3.Connection,
    question: str,
    *,
    project: str,
    tiers: Collection[str],
    tags: Collection[str] = (),
    without_folders: Collection[int] = (),
    limit: int,
) -> list[Match]:
    """Best first. Only passages that pass these filters shape the order."""
    if not tiers:
        return []
    within = _narrowed(_places(project, tiers), tags, without_folders)
    query = "SELECT rowid FROM passage_search WHERE passage_search MATCH ? ORDER BY rowid DESC LIMIT 1000"
    scores: Counter[int] = Counter()
    for term in question_terms(question):
        rows = db.execute(query, (f'"{term}" AND {within}',)).fetchall()
        for (rowid,) in rows:
            scores[rowid] += round(100 * math.log(1 + 1000 / len(rows)))
    query = "SELECT heading, text FROM passage_search WHERE rowid = ?"
    return [
        Match(*divmod(rowid, 1 << _POSITION_BITS), *db.execute(query, (rowid,)).fetchone())
        for rowid, _ in scores.most_common(limit)
    ]


def count_withheld(
    db: sqlite3.Connection,
    question: str,
    *,
    project: str,
    tiers: Collection[str],
    tags: Collection[str] = (),
    without_folders: Collection[int] = (),
) -> int:
    """The project's notes that match and were kept back: in another tier, held, or by a held paragraph."""
    if not (wanted := quoted(question_terms(question), "OR")):
        return 0
    in_project = _any_of([_label("project", project)])
    kept = [f"({in_project} NOT {_places(project, tiers)})" if tiers else in_project]
    kept.append(_any_of([_label("held"), *(_label("folder", folder) for folder in without_folders)]))
    matching = f"((({wanted}) AND ({' OR '.join(kept)})) OR held: ({wanted})) AND {in_project}"
    query = "SELECT count(*) FROM owner_search WHERE owner_search MATCH ?"
    return int(db.execute(query, (_narrowed(matching, tags, ()),)).fetchone()[0])


def owner_matches(question: str) -> tuple[str, tuple[str, ...]]:
    """A query for the columns `note` and `rank`, where lower is better, and its parameters."""
    query = "SELECT rowid AS note, rank FROM owner_search WHERE owner_search MATCH ?"
    return query, (quoted(question_terms(question) or [""], "OR"),)


def merge_some(db: sqlite3.Connection) -> bool:
    """A removed note's words stay in an index until all its parts are merged. False once they are."""
    for table in ("passage_search", "owner_search"):
        before = db.total_changes
        db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", (-_MERGE_PAGES,))
        if db.total_changes - before > 1:
            return True
    return False


def _indexed(text: str) -> str:
    return " ".join(terms(text))


@lru_cache(maxsize=1024)
def _label(*parts: str | int) -> str:
    """A token that no text can hold, since terms have no private-use letters."""
    return "\ue000" + hashlib.blake2s(repr(list(map(str, parts))).encode(), digest_size=10).hexdigest()


def _any_of(tokens: Iterable[str]) -> str:
    return f"({quoted(tokens, 'OR')})"


def _places(project: str, tiers: Iterable[str]) -> str:
    return _any_of(_label("place", project, tier) for tier in tiers)


def _narrowed(condition: str, tags: Collection[str], without_folders: Collection[int]) -> str:
    if tags:
        condition += f" AND {_any_of(_label('tag', tag.casefold()) for tag in tags)}"
    if without_folders:
        condition = f"({condition}) NOT {_any_of(_label('folder', folder) for folder in without_folders)}"
    return f"({condition})"
