"""Putting passages in order, by BM25 among those that the asker may have.

FTS5's own BM25 counts words in all rows, which would let a peer tell from the order what withheld ones say.
"""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from arp_desktop.notes.words import any_of

# A passage's rowid is its note's number, then its position in this many bits.
POSITION_BITS = 24

# A word in this many passages is common, and only its newest passages are listed.
_LISTED = 1000
# To tell how rare a word is, passages are counted up to this many.
_COUNTED = 10_000
# How many passages are read and scored closely, besides the number asked for.
_SCORED = 100
# Each common word that is looked for together with others costs a pass through the index.
_COMBINED = 4
# BM25's customary constants.
_K1, _B = 1.2, 0.75
# BM25 favours short texts. One of fewer characters than a sentence is no better for it.
_SHORTEST = 100
# What a use of a word counts for in a title or heading, and when only a root is the same.
_IN_TITLE, _OTHER_FORM = 1.5, 0.5


class _Word(NamedTuple):
    terms: Sequence[str]
    rarity: float
    common: bool
    # The passages that have it: all of them, unless it is common.
    rowids: set[int]


def ranked(db: sqlite3.Connection, question: Sequence[Sequence[str]], within: str, limit: int) -> list[int]:
    """The rowids of the best passages among those that match the FTS5 expression `within`."""
    words = _words(db, question, within)
    _list_combinations(db, words, within)
    rough: defaultdict[int, float] = defaultdict(float)
    for word in words:
        for rowid in word.rowids:
            rough[rowid] += word.rarity
    scores = _scores(db, words, _best(rough, limit + _SCORED))
    return _best(scores, limit)


def _words(db: sqlite3.Connection, question: Sequence[Sequence[str]], within: str) -> list[_Word]:
    """Those that some passage has, the rarest first."""
    listed = [
        (terms, rowids) for terms in question if (rowids := _newest(db, f"{any_of(terms)} AND {within}"))
    ]
    if len(listed) < 2:
        return [_Word(terms, 1, len(rowids) == _LISTED, rowids) for terms, rowids in listed]
    total = _count(db, within)
    sample = _newest(db, within) if any(len(rowids) == _LISTED for _, rowids in listed) else set()
    words = []
    for terms, rowids in listed:
        common = len(rowids) == _LISTED
        having = max(len(rowids), total * len(rowids & sample) / _LISTED if common else 0)
        words.append(_Word(terms, math.log((total + 1) / (having + 0.5)), common, rowids))
    return sorted(words, key=lambda word: -word.rarity)


def _list_combinations(db: sqlite3.Connection, words: Sequence[_Word], within: str) -> None:
    """Adds the older passages in which a common word stands with others of the question."""
    common = [word for word in words if word.common][:_COMBINED]
    rare = [word for word in words if not word.common]
    if sum(len(word.rowids) for word in rare) > _SCORED:
        any_rare = any_of(term for word in rare for term in word.terms)
        for word in common:
            word.rowids.update(_rowids(db, f"{any_rare} AND {any_of(word.terms)} AND {within}"))
    while len(common) > 1:
        rowids = _newest(db, " AND ".join((*(any_of(word.terms) for word in common), within)), _SCORED)
        for word in common:
            word.rowids.update(rowids)
        common = common[:-1] if len(rowids) < _SCORED else []


def _scores(db: sqlite3.Connection, words: Sequence[_Word], rowids: Sequence[int]) -> dict[int, float]:
    rows = db.execute(
        """SELECT rowid, ' ' || titles || ' ', ' ' || terms || ' ', max(length(text), ?) FROM passage_search
        WHERE rowid IN (SELECT value FROM json_each(?))""",
        (_SHORTEST, json.dumps(rowids)),
    ).fetchall()
    usual_length = sum(row[-1] for row in rows) / max(len(rows), 1)
    scores = dict.fromkeys(rowids, 0.0)
    for word in words:
        stem, *roots = (f" {term} " for term in word.terms)
        for rowid, titles, text, length in rows:
            if word.common or rowid in word.rowids:
                uses = _uses(text, stem, roots) / (1 - _B + _B * length / usual_length)
                uses += _IN_TITLE * min(_uses(titles, stem, roots), 1)
                scores[rowid] += word.rarity * uses / (uses + _K1)
    return scores


def _uses(text: str, stem: str, roots: Sequence[str]) -> float:
    return text.count(stem) or _OTHER_FORM * max(map(text.count, roots), default=0)


def _best(scores: dict[int, float], most: int) -> list[int]:
    """Among equals the newer note comes first, and then its earlier passage."""
    positions = (1 << POSITION_BITS) - 1
    by_age = sorted(scores, key=positions.__xor__, reverse=True)
    return sorted(by_age, key=scores.__getitem__, reverse=True)[:most]


def _newest(db: sqlite3.Connection, condition: str, most: int | None = None) -> set[int]:
    return _rowids(db, condition, f"ORDER BY rowid DESC LIMIT {most or _LISTED}")


def _rowids(db: sqlite3.Connection, condition: str, ending: str = "") -> set[int]:
    matching = f"SELECT rowid FROM passage_search WHERE passage_search MATCH ? {ending}"
    (rowids,) = db.execute(f"SELECT json_group_array(rowid) FROM ({matching})", (condition,)).fetchone()
    return set(json.loads(rowids))


def _count(db: sqlite3.Connection, condition: str) -> int:
    query = "SELECT count(*) FROM (SELECT 1 FROM passage_search WHERE passage_search MATCH ? LIMIT ?)"
    return int(db.execute(query, (condition, _COUNTED)).fetchone()[0])
