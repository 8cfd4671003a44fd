"""The full-text indexes in notes.db: one of passages that may leave, and one of all that the owner sees.

Both hold each note's labels as tokens, so that a filter is part of the query.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from arp_desktop.control.notes import NoteFilter
from arp_desktop.notes import passages
from arp_desktop.notes.ranking import EVERY_ROW, Index, Rows, prominent_terms
from arp_desktop.notes.words import any_of, is_english, project_named, question_terms, quoted, terms
from arp_desktop.policy.access import MOST_WITHHELD_COUNTED, Tier

SCHEMA = """
CREATE VIRTUAL TABLE passage_search USING fts5(
    titles, terms, labels, heading UNINDEXED, text UNINDEXED,
    tokenize = ascii, detail = none, columnsize = 0);
CREATE VIRTUAL TABLE owner_search USING fts5(
    titles, terms, held, labels,
    tokenize = ascii, detail = none, columnsize = 0);
"""
_POSITION_BITS = 24
# A heading with nothing under it is its own text, and tells nothing of its subject.
_PASSAGES = Index("passage_search", "text", "nullif(heading, text)", _POSITION_BITS)
_NOTES = Index("owner_search", "terms", "NULL", 0)
# Before each term of a held paragraph, since an index without details cannot tell its columns apart.
_HELD = "\ue001"

_ADD_PASSAGE = (
    "INSERT INTO passage_search (rowid, titles, terms, labels, heading, text) VALUES (?, ?, ?, ?, ?, ?)"
)

_MERGE_PAGES = 64
# Under redaction, how many of the newest passages with a word are looked at, and how many of them are ranked.
_MOST_REDACTED, _MOST_UNREDACTED = 2000, 200
_MOST_BY_MEANING = 5
# Each passage repeats its note's names.
_NAME_CHARACTERS = 1000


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
    # Set on what a peer said.
    peer: str | None = None
    connection_id: str | None = None
    kept_held: bool = False


class Prepared(NamedTuple):
    owner_row: tuple[str, str, str, str]
    passage_rows: list[tuple[str, str, str, str, str]]


@dataclass
class Asked:
    """A peer's question, and which passages may answer it."""

    question: str
    project: str
    tiers: Collection[str]
    # If there are some, a note needs one of them.
    tags: Collection[str] = ()
    without_folders: Collection[int] = ()

    def __post_init__(self) -> None:
        self.words = question_terms(self.question)


class Match(NamedTuple):
    note: int
    position: int
    heading: str
    text: str


# Takes a question, the FTS5 expression for what the asker may have, and the rowids that words found there.
Reorder = Callable[[sqlite3.Connection, str, str, Sequence[int]], Sequence[int]]
# Gives what redaction leaves of a passage's names and heading, and of its text.
Unredacted = Callable[[Match], tuple[str, str]]


def rowids_of(note: int) -> range:
    """Those that a note's passages may have."""
    return range(note << _POSITION_BITS, (note + 1) << _POSITION_BITS)


def prepare(entry: Entry) -> Prepared:
    """The slow part of indexing, which needs no database."""
    labelled = " ".join(_labels(entry))
    private, held = entry.project is None, entry.shareable is None or bool(entry.held_text)
    fits = NoteFilter(
        project=entry.project,
        private=private,
        peer=entry.peer,
        connection_id=entry.connection_id,
        held=held and not private and not entry.kept_held,
        kept_held=entry.kept_held and not private,
        folder=entry.folder,
    )
    filters = _owner_labels(fits, entry.tier, entry.tags)
    names = " ".join(dict.fromkeys((entry.title, *entry.names, *entry.tags)))
    english = is_english(entry.text)
    titles, text = terms(names, english=english), terms(entry.text, english=english)
    owner_row = (
        titles,
        text,
        " ".join(_HELD + term for term in terms(entry.held_text, english=english).split()),
        " ".join((labelled, EVERY_ROW, *filters, prominent_terms(titles, text))),
    )
    if entry.project is None or entry.shareable is None:
        return Prepared(owner_row, [])
    leaving = passages.split(entry.shareable)
    if not leaving and not entry.held_text:
        # A note may be no more than its name.
        leaving = passages.split(entry.title)
    return Prepared(owner_row, [_passage_row(passage, names, labelled) for passage in leaving])


def put(db: sqlite3.Connection, note: int, prepared: Prepared) -> None:
    """Replaces what was indexed for the note."""
    remove(db, [note])
    db.execute(
        "INSERT INTO owner_search (rowid, titles, terms, held, labels) VALUES (?, ?, ?, ?, ?)",
        (note, *prepared.owner_row),
    )
    db.executemany(
        _ADD_PASSAGE,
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
    asked: Asked,
    *,
    limit: int,
    reorder: Reorder | None = None,
    unredacted: Unredacted | None = None,
) -> list[Match]:
    """Best first. Only passages that the asker may have shape the order."""
    if not asked.words or not asked.tiers:
        return []
    within = _tagged(any_of(_label("place", asked.project, tier) for tier in asked.tiers), asked.tags)
    if closed := [_label("folder", asked.project, folder) for folder in asked.without_folders]:
        within = f"({within} NOT {any_of(closed)})"
    if unredacted:
        # Nothing reorders these, since a passage's meaning is taken from all of its words.
        return matches(db, _ranked_unredacted(db, within, asked, unredacted)[:limit])
    by_words = Rows(db, _PASSAGES, within).ranked(asked.words)
    return matches(db, (reorder(db, asked.question, within, by_words) if reorder else by_words)[:limit])


def _ranked_unredacted(
    db: sqlite3.Connection, within: str, asked: Asked, unredacted: Unredacted
) -> list[int]:
    """Ranks in an index of its own, which has only the passages that still match once they are redacted."""

    @cache
    def row(rowid: int) -> tuple[str, ...]:
        names, text = unredacted(*matches(db, [rowid]))
        return _passage_row(passages.Passage((), text), names, EVERY_ROW)

    matching: set[int] = set()
    for forms in asked.words:
        listed = Rows(db, _PASSAGES, within).newest(any_of(forms), _MOST_REDACTED)
        having = (each for each in listed if not set(forms).isdisjoint(" ".join(row(each)[:2]).split()))
        matching.update(islice(having, _MOST_UNREDACTED))
    with closing(sqlite3.connect(":memory:")) as own:
        own.executescript(SCHEMA)
        own.executemany(_ADD_PASSAGE, ((rowid, *row(rowid)) for rowid in sorted(matching)))
        return Rows(own, _PASSAGES, "").ranked(asked.words)


def matches(db: sqlite3.Connection, rowids: Iterable[int]) -> list[Match]:
    query = "SELECT heading, text FROM passage_search WHERE rowid = ?"
    return [
        Match(*divmod(rowid, 1 << _POSITION_BITS), *db.execute(query, (rowid,)).fetchone())
        for rowid in rowids
    ]


def words_had(db: sqlite3.Connection, rowids: Iterable[int], words: Sequence[str]) -> list[list[str]]:
    """For each passage, those of a question's words whose stem it has."""
    stems = {word: [surest for surest, *_ in question_terms(word)] for word in words}
    query = "SELECT titles || ' ' || terms FROM passage_search WHERE rowid = ?"
    held = (set(db.execute(query, (rowid,)).fetchone()[0].split()) for rowid in rowids)
    return [[word for word in words if its.issuperset(stems[word])] for its in held]


def count_withheld(db: sqlite3.Connection, asked: Asked) -> int:
    """The project's notes that match and were kept back: in another tier, held, or by a held paragraph."""
    if not asked.words:
        return 0
    project, any_term = asked.project, list(chain(*asked.words))
    whole = [_label("place", project, tier) for tier in Tier if tier not in asked.tiers]
    whole += [_label("held", project), *(_label("folder", project, each) for each in asked.without_folders)]
    in_whole = f"{any_of(whole)} AND {any_of(any_term)}"
    in_part = f"{any_of([_label('project', project)])} AND {any_of(_HELD + term for term in any_term)}"
    kept_back = Rows(db, _NOTES, _tagged(f"(({in_whole}) OR ({in_part}))", asked.tags))
    return kept_back.count("", MOST_WITHHELD_COUNTED)


def best_notes(
    db: sqlite3.Connection, wanted: NoteFilter, most: int, by_meaning: Sequence[int] = ()
) -> tuple[list[int], int]:
    """For the owner: the numbers of the best notes that fit, and how many do.

    The first few of `by_meaning` that have none of the words take turns with those that do.
    """
    words, name = question_terms(wanted.query), wanted.query.strip()
    named = [_label("project", each) for each in (name, project_named(name, ())) if each]
    if not words and not named:
        return [], 0
    matching = any_of(chain(*words, named))
    tags = [wanted.tag] if wanted.tag else []
    labels = _owner_labels(wanted, wanted.tier, tags)
    rows = Rows(db, _NOTES, quoted(labels, "AND"))
    if len(best := rows.ranked(words)) < most:
        best = list(dict.fromkeys(best + rows.newest(matching, most)))
    near = [note for note in by_meaning if rows.has(note, "") and not rows.has(note, matching)][
        :_MOST_BY_MEANING
    ]
    best = [note for note in chain(*zip_longest(best, near)) if note is not None]
    return best[:most], rows.count(matching) + len(near)


def merge_some(db: sqlite3.Connection) -> bool:
    """A removed note's words stay in an index until all its parts are merged. False once they are."""
    for table in ("passage_search", "owner_search"):
        before = db.total_changes
        db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", (-_MERGE_PAGES,))
        if db.total_changes - before > 1:
            return True
    return False


def _passage_row(passage: passages.Passage, names: str, labels: str) -> tuple[str, str, str, str, str]:
    headings, text = passage
    said = passages.wording(text)
    named, english = passages.wording(" ".join((names[:_NAME_CHARACTERS], *headings))), is_english(said)
    titles, words = terms(named, english=english), terms(said, english=english)
    nearest = headings[-1] if headings else ""
    prominent = prominent_terms(titles, words, "" if nearest == text else nearest)
    return titles, words, f"{labels} {prominent}", nearest, text


@lru_cache(maxsize=1024)
def _label(*parts: str | int) -> str:
    """A token that no text can hold, since terms have no private-use letters."""
    return "\ue000" + hashlib.blake2s(repr(list(map(str, parts))).encode(), digest_size=10).hexdigest()


def _labels(entry: Entry) -> Iterator[str]:
    if (project := entry.project) is None:
        return
    yield _label("place", project, entry.tier)
    yield from (_label("tag", tag.casefold()) for tag in entry.tags)
    if entry.folder is not None:
        yield _label("folder", project, entry.folder)
    if entry.shareable is None:
        yield _label("held", project)


def _owner_labels(fits: NoteFilter, tier: str | None, tags: Iterable[str]) -> list[str]:
    """A note fits the owner's filter if it has each of the filter's."""
    values = {"project": fits.project, "tier": tier, "peer": fits.peer, "connection": fits.connection_id}
    flags = {"private": fits.private, "needs a look": fits.held, "kept held": fits.kept_held}
    return [
        *(_label(name, value) for name, value in values.items() if value is not None),
        *(_label("tag", tag.casefold()) for tag in tags),
        *(_label(name) for name, is_so in flags.items() if is_so),
        *([] if fits.folder is None else [_label("in folder", fits.folder)]),
    ]


def _tagged(condition: str, tags: Collection[str]) -> str:
    """Narrowed to notes with any of the tags, if there are some."""
    return f"({condition} AND {any_of(_label('tag', tag.casefold()) for tag in tags)})" if tags else condition
