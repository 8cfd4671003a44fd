"""KyberBot's memories as a source of answers.

Only text that was screened here leaves. KyberBot's semantic search helps to choose it.
"""

import asyncio
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from arp_desktop.notes import passages, search
from arp_desktop.notes.document import digest
from arp_desktop.notes.kyberbot.api import Item, Server
from arp_desktop.notes.kyberbot.cache import NoteCache
from arp_desktop.notes.kyberbot.originals import Original, is_within, recovered
from arp_desktop.notes.kyberbot.overrides import Overrides
from arp_desktop.notes.kyberbot.rows import SEGMENT, Row
from arp_desktop.notes.kyberbot.tags import Tags
from arp_desktop.notes.kyberbot.timeline import Snapshot, Timeline
from arp_desktop.notes.model import Note
from arp_desktop.notes.redaction import unredacted_for
from arp_desktop.notes.source import Found, Passage, redacted_within, tags_and_limit
from arp_desktop.policy.access import Access, EffectiveLabels, NoteRef
from arp_desktop.policy.obligations import RedactPattern, of_kind
from arp_desktop.policy.requests import MAX_RESULTS, Lookup, Query, Read, Search
from arp_desktop.protocol.encoding import iso_time
from arp_desktop.system.tasks import to_the_end

log = logging.getLogger(__name__)

# The customary constant of reciprocal rank fusion.
_FUSION = 60


class Match(NamedTuple):
    note: Note
    # Of the passage in the note.
    position: int
    heading: str
    text: str


class MemorySource:
    def __init__(self, server: Server, timeline: Timeline, overrides: Overrides) -> None:
        self._server = server
        self._timeline = timeline
        self._overrides = overrides
        self._cache = NoteCache(timeline, overrides)
        self._index = Index(timeline)
        self._kept_at_version: object = None

    async def find(self, request: Lookup, access: Access) -> Found:
        if not self._timeline.exists:
            return Found([])
        return await (self._read(request) if isinstance(request, Read) else self._search(request, access))

    async def current(self, paths: Collection[str]) -> Mapping[str, tuple[NoteRef, EffectiveLabels]]:
        notes = await self._cache.notes_at(paths)
        return {path: (_ref(path, note), note.effective_labels) for path, note in notes.items() if note}

    async def keep_originals(self) -> None:
        """Copies all tags, and the words of memories in projects, before the sleep cycle writes over them."""

        def not_kept(snapshot: Snapshot) -> tuple[dict[Row, Original], dict[Row, Tags]]:
            originals = {
                event: original
                for memory in snapshot.memories_in_projects()
                for event, original in memory.originals.items()
                if original != memory.kept.originals.get(event.path)
            }
            return originals, snapshot.tags_not_kept()

        version = self._timeline.version()
        if version != self._kept_at_version and await self._keep(*await self._timeline.read(not_kept)):
            self._kept_at_version = version

    async def close(self) -> None:
        self._cache.close()
        await self._index.close()

    async def _read(self, request: Read) -> Found:
        path = request.source_path
        note = (await self._cache.notes_at([path])).get(path)
        if note is None or note.effective_labels.project != request.project:
            return Found([])
        return Found([_passage(path, Match(note, 0, "", note.shareable))]) if note.shareable else Found([], 1)

    async def _search(self, request: Search | Query, access: Access) -> Found:
        await self._index.refresh()
        routes = await self._server.recent_routes()
        # KyberBot's `notes.search` gives more hits, but can fail until its first fact has made their table.
        ask = routes.search if self._index.has_facts else routes.query
        hits = await ask(request.project, request.query, access)
        await self._recover(hits)
        if of_kind(access.obligations, RedactPattern):
            # KyberBot goes by the redacted words too, so its hits would confirm a guess at them.
            hits = []
        tags, limit = tags_and_limit(request)
        by_words, withheld = await self._index.search(request.query, request.project, tags, access)
        # Last of all, so that a note which was forgotten meanwhile does not reach Activity.
        notes = await self._cache.notes_at(
            {*(hit.source_path for hit in hits), *(_path(m.note) for m in by_words)}
        )
        by_words = [match for match in by_words if notes.get(_path(match.note)) == match.note]
        by_meaning = [
            _passage_of(hit, note)
            for hit in hits
            if (note := notes.get(hit.source_path))
            and access.permits(note.effective_labels)
            and _has_any(note, tags)
            # Else it may have matched by what is held back, or by an old version.
            and note.shareable
            and is_within(hit.content, note.shareable)
        ]
        best = [
            redacted_within(_passage(_path(match.note), match), match.note.shareable, access)
            for match in _fused(by_words, by_meaning)[:limit]
        ]
        return Found(best, withheld)

    async def _recover(self, hits: Sequence[Item]) -> None:
        """Keeps the whole text of each conversation that the hits make up and the database has cut."""
        notes = await self._cache.notes_at({hit.source_path for hit in hits}) if hits else {}
        pieces: dict[str, dict[int | None, str]] = {
            SEGMENT.sub("", hit.source_path): {}
            for hit in hits
            if (note := notes.get(hit.source_path)) and not is_within(hit.content, note.text)
        }
        for hit in hits:
            if (path := SEGMENT.sub("", hit.source_path)) in pieces:
                number = int(segment[1]) if (segment := SEGMENT.search(hit.source_path)) else None
                pieces[path][number] = hit.content

        def completed(snapshot: Snapshot) -> dict[Row, Original]:
            return {
                event: whole
                for memory in snapshot.memories_at(pieces)
                for event, known in memory.originals.items()
                if memory.shareable_at_all
                and (whole := recovered(known, pieces.get(event.path, {}))) != known
            }

        if pieces and (originals := await self._timeline.read(completed)) and await self._keep(originals, {}):
            await self._index.refresh()

    async def _keep(self, originals: Mapping[Row, Original], tags: Mapping[Row, Tags]) -> bool:
        """Save originals, and return whether that worked. Without them there is only less to answer from."""
        try:
            await self._overrides.keep_tags(tags)
            await self._overrides.keep(originals)
        except sqlite3.Error as error:
            log.warning("The words of KyberBot's memories could not be kept: %r", error)
            return False
        return True


def _path(note: Note) -> str:
    return note.source_paths[0]


def _ref(path: str, note: Note) -> NoteRef:
    return NoteRef(path, digest(note.text, note.shareable))


def _passage(path: str, match: Match) -> Passage:
    return Passage(
        id=f"{path}#{match.position}" if match.position else path,
        note=_ref(path, match.note),
        labels=match.note.effective_labels,
        text=match.text,
        heading=match.heading,
        timestamp=iso_time(match.note.created_at),
    )


def _has_any(note: Note, tags: Sequence[str]) -> bool:
    return not tags or not set(map(str.casefold, tags)).isdisjoint(map(str.casefold, note.tags))


def _passage_of(hit: Item, note: Note) -> Match:
    """The passage that has most of the hit, which may begin and end anywhere."""
    words = set(hit.content.split())
    position, (headings, text) = max(
        enumerate(passages.split(note.shareable)),
        key=lambda each: len(words.intersection(each[1].text.split())),
    )
    return Match(note, position, headings[-1] if headings else "", text)


def _fused(*rankings: Sequence[Match]) -> list[Match]:
    """Merge rankings into one that has each passage once, the best in all of them first."""
    scores: defaultdict[Match, float] = defaultdict(float)
    for ranking in rankings:
        for rank, match in enumerate(dict.fromkeys(ranking)):
            scores[match] += 1 / (_FUSION + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)


class Index:
    """A word search of the memories that are in a project, as the built-in notes have it.

    KyberBot's own search looks at facts alone, sorts by date, and matches what is held back. This one lives
    in memory and only points at notes: each is looked up again before it leaves.
    """

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.executescript(search.SCHEMA)
        self._using = asyncio.Lock()
        self._version: object = None
        self._numbers: dict[Note, int] = {}
        self._notes: dict[int, Note] = {}
        self._corrected: Mapping[int, Note] = {}
        self._unused_numbers = count(1)
        self.has_facts = False

    async def refresh(self) -> None:
        """Index the memories again, if either database has been written to."""

        async def update() -> None:
            async with self._using:
                if (version := self._timeline.version()) != self._version:
                    await self._timeline.read(self._update)
                    self._version = version

        if self._timeline.version() != self._version:
            # Cancelling would free the lock while the thread still writes.
            await to_the_end(update())

    async def search(
        self, question: str, project: str, tags: Sequence[str], access: Access
    ) -> tuple[list[Match], int]:
        """The best passages that the peer may have, and how many matching notes it may not."""
        async with self._using:
            barred = [n for n, note in self._corrected.items() if not access.permits(note.effective_labels)]
            asked = search.Asked(question, project, access.projects[project], tags, barred)
            unredacted = unredacted_for(access, lambda number: _entry(self._notes[number], number))
            best = search.best_passages(self._db, asked, limit=MAX_RESULTS, unredacted=unredacted)
            withheld = search.count_withheld(self._db, asked)
            return [
                Match(self._notes[each.note], each.position, each.heading, each.text) for each in best
            ], withheld

    async def close(self) -> None:
        async with self._using:
            self._db.close()

    def _update(self, snapshot: Snapshot) -> None:
        notes = {
            note
            for memory in snapshot.memories_in_projects()
            for note in snapshot.notes(memory)
            if note.effective_labels.project and not note.effective_labels.retired
        }
        with self._db:
            for gone in self._numbers.keys() - notes:
                search.remove(self._db, [self._numbers[gone]])
                del self._notes[self._numbers.pop(gone)]
            # Of equal matches the higher number comes first.
            for note in sorted(notes - self._numbers.keys(), key=lambda note: (note.created_at, note.id)):
                number = next(self._unused_numbers)
                search.put(self._db, number, search.prepare(_entry(note, number)))
                self._numbers[note], self._notes[number] = number, note
            self._corrected = {
                n: note for n, note in self._notes.items() if note.effective_labels.replaced_by
            }
            self.has_facts = snapshot.has_facts


def _entry(note: Note, number: int) -> search.Entry:
    return search.Entry(
        project=note.effective_labels.project,
        tier=note.effective_labels.tier,
        # Whether a corrected note may leave depends on who asks. As a folder of its own it can be left out.
        folder=number if note.effective_labels.replaced_by else None,
        tags=note.tags,
        title="",
        names=(),
        text=note.text,
        shareable=None if note.effective_labels.held else note.shareable,
        held_text="\n\n".join(hold.paragraph for hold in note.holds if hold.paragraph),
    )
