"""Putting the rows of an index in order, by BM25 among those that the asker may have.

FTS5's own BM25 counts words in all rows, which would let a peer tell from the order what withheld ones say.
It also scores every match, which takes ten times as long in a large collection.
"""

import json
import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from arp_desktop.notes.passages import wording
from arp_desktop.notes.words import FILLER, any_of, folded, is_root, quoted, subject_terms, terms

# A term that each row needs, for its index to be searched without a filter. No text can hold it.
EVERY_ROW = "\ue002"

# A word in this many rows is common, and only its newest rows are listed.
_LISTED = 500
# To tell how rare a word is, rows are counted up to this many.
_COUNTED = 5000
# How many rows are read and scored closely, and how much of each.
_SCORED, _SCORED_CHARACTERS = 100, 20_000
# Each common word that is looked for together with others costs a pass through the index.
_COMBINED = 4
# BM25's customary constants.
_K1, _B = 1.2, 0.75
# BM25 favours short texts. One of fewer characters than a sentence is no better for it.
_SHORTEST = 100
# What a use of a word counts for in a title or heading, and when only a root is the same.
_IN_TITLE, _OTHER_FORM = 1.5, 0.5
# Under a heading that has no words but the question's, each of them gains this share of its rarity.
# Such a section is about what was asked, though its text may never name it, as in a glossary.
_AS_SUBJECT = 0.2
# One or two common words are in more rows than can be scored. To find the best of them, a row also has each
# word that it uses often with a mark in front, one for each of these numbers of uses that it reaches.
_PROMINENCE = {"\ue003": 5, "\ue004": 3, "\ue005": _IN_TITLE}
_FEW_WORDS = 2
# A word of a heading that has no more than those few counts as this many further uses.
_AS_SHORT_HEADING = 3


class Index(NamedTuple):
    """An FTS5 table with the columns `titles` and `terms`."""

    table: str
    # The column that tells how long a row is.
    text: str
    # An SQL expression for the heading that a row stands under, or NULL.
    heading: str
    # A rowid is a note's number, then a position within the note in this many bits.
    position_bits: int


class _Word(NamedTuple):
    terms: Sequence[str]
    rarity: float
    common: bool
    # The rows that have it: all of them, unless it is common.
    rowids: set[int]


def prominent_terms(titles: str, text: str, heading: str = "") -> str:
    """To be indexed with a row. `titles` and `text` are its terms."""
    uses: dict[str, float] = dict(Counter(text[:_SCORED_CHARACTERS].split()))
    named = [word for word in folded(wording(heading)).split() if word not in FILLER]
    subject = terms(" ".join(named), english=True).split() if len(named) <= _FEW_WORDS else ()
    for term in dict.fromkeys(titles.split()):
        uses[term] = uses.get(term, 0) + _IN_TITLE + _AS_SHORT_HEADING * (term in subject)
    repeated = [(term, times) for term, times in uses.items() if times > 1 and not is_root(term)]
    return " ".join(
        mark + term for mark, least in _PROMINENCE.items() for term, times in repeated if times >= least
    )


class Rows:
    """Those rows of an index that match the FTS5 expression `within`. If it is empty, all of them."""

    def __init__(self, db: sqlite3.Connection, index: Index, within: str) -> None:
        self._db = db
        self._index = index
        self._within = within

    def ranked(self, question: Sequence[Sequence[str]]) -> list[int]:
        """Best first. Old rows that only mention common words may be missing from the end."""
        words = self._words(question)
        self._list_combinations(words)
        rough: defaultdict[int, float] = defaultdict(float)
        for word in words:
            for rowid in word.rowids:
                rough[rowid] += word.rarity
        likely = self._best_first(rough)
        if len(likely) >= _SCORED and len(words) <= _FEW_WORDS:
            likely = list(dict.fromkeys(self._with_prominent(words) + likely))
        return self._best_first(self._scores(words, likely[:_SCORED])) + likely[_SCORED:]

    def newest(self, condition: str, most: int) -> list[int]:
        return self._rowids(condition, f"ORDER BY rowid DESC LIMIT {most}")

    def has(self, rowid: int, condition: str) -> bool:
        return bool(self._rowids(condition, f"WHERE rowid = {rowid}"))

    def count(self, condition: str, most: int | None = None) -> int:
        rows = f"{self._index.table}(?)"
        query = f"SELECT count(*) FROM {rows if most is None else f'(SELECT 1 FROM {rows} LIMIT {most})'}"
        return int(self._db.execute(query, (self._narrowed(condition),)).fetchone()[0])

    def _words(self, question: Sequence[Sequence[str]]) -> list[_Word]:
        """Those that some row has, the rarest first."""
        # A lone word has no rarity to judge, and no other word to share its rows with.
        most = _LISTED if len(question) > 1 else _SCORED
        newest = ((forms, set(self.newest(any_of(forms), most))) for forms in question)
        listed = [(forms, rowids) for forms, rowids in newest if rowids]
        if len(listed) < 2:
            return [_Word(forms, 1, len(rowids) == most, rowids) for forms, rowids in listed]
        total = self.count("", _COUNTED)
        sample = self.newest("", _LISTED) if any(len(rowids) == _LISTED for _, rowids in listed) else []
        words = []
        for forms, rowids in listed:
            common = len(rowids) == _LISTED
            having = max(len(rowids), total * len(rowids.intersection(sample)) / _LISTED if common else 0)
            words.append(_Word(forms, math.log((total + 1) / (having + 0.5)), common, rowids))
        return sorted(words, key=lambda word: -word.rarity)

    def _list_combinations(self, words: Sequence[_Word]) -> None:
        """Adds the older rows in which a common word stands with others of the question."""
        common = [word for word in words if word.common][:_COMBINED]
        rare = [word for word in words if not word.common]
        if sum(len(word.rowids) for word in rare) > _SCORED:
            any_rare = any_of(term for word in rare for term in word.terms)
            for word in common:
                word.rowids.update(self._rowids(f"{any_rare} AND {any_of(word.terms)}"))
        while len(common) > 1:
            rowids = self.newest(" AND ".join(any_of(word.terms) for word in common), _SCORED)
            for word in common:
                word.rowids.update(rowids)
            common = common[:-1] if len(rowids) < _SCORED else []

    def _with_prominent(self, words: Sequence[_Word]) -> list[int]:
        """The rows in which all the words are prominent, the most so first, until there are enough."""
        rowids: dict[int, None] = {}
        for mark in _PROMINENCE:
            if len(rowids) < _SCORED:
                each_word = quoted((mark + word.terms[0] for word in words), "AND")
                rowids |= dict.fromkeys(self.newest(each_word, _SCORED))
        return list(rowids)

    def _scores(self, words: Sequence[_Word], rowids: Sequence[int]) -> dict[int, float]:
        rows = self._db.execute(
            f"""SELECT rowid, {self._index.heading}, ' ' || titles || ' ', ' ' || substr(terms, 1, ?1) || ' ',
                max(length(substr({self._index.text}, 1, ?1)), ?2)
            FROM {self._index.table} WHERE rowid IN (SELECT value FROM json_each(?3))""",
            (_SCORED_CHARACTERS, _SHORTEST, json.dumps(rowids)),
        ).fetchall()
        usual_length = sum(row[-1] for row in rows) / max(len(rows), 1)
        scores = dict.fromkeys(rowids, 0.0)
        asked = {term for word in words for term in word.terms}
        subject = cache(lambda heading: subject_terms(wording(heading), asked))
        for word in words:
            stem, *roots = (f" {term} " for term in word.terms)
            for rowid, heading, titles, text, length in rows:
                if word.common or rowid in word.rowids:
                    uses = _uses(text, stem, roots) / (1 - _B + _B * length / usual_length)
                    if in_titles := _uses(titles, stem, roots):
                        uses += _IN_TITLE * min(in_titles, 1)
                        if heading and not subject(heading).isdisjoint(word.terms):
                            scores[rowid] += word.rarity * _AS_SUBJECT
                    scores[rowid] += word.rarity * uses / (uses + _K1)
        return scores

    def _best_first(self, scores: dict[int, float]) -> list[int]:
        """Among equals the newer note comes first, and then its earlier passage."""
        positions = (1 << self._index.position_bits) - 1
        by_age = sorted(scores, key=positions.__xor__, reverse=True)
        return sorted(by_age, key=scores.__getitem__, reverse=True)

    def _rowids(self, condition: str, ending: str = "") -> list[int]:
        # As one value, since a thread waits for the interpreter's lock after each row.
        query = f"SELECT json_group_array(rowid) FROM (SELECT rowid FROM {self._index.table}(?) {ending})"
        return list(json.loads(self._db.execute(query, (self._narrowed(condition),)).fetchone()[0]))

    def _narrowed(self, condition: str) -> str:
        return " AND ".join(filter(None, (condition, self._within))) or EVERY_ROW


def _uses(text: str, stem: str, roots: Sequence[str]) -> float:
    return text.count(stem) or _OTHER_FORM * max(map(text.count, roots), default=0)
