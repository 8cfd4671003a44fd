"""KyberBot's memories as a source of answers.

Only text that was screened here leaves. KyberBot's semantic search helps to choose it.
"""

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from arp_desktop.notes import passages
from arp_desktop.notes.document import digest
from arp_desktop.notes.kyberbot.api import Item, Server
from arp_desktop.notes.kyberbot.index import Index, Match
from arp_desktop.notes.kyberbot.originals import Original, is_within, recovered
from arp_desktop.notes.kyberbot.overrides import Overrides
from arp_desktop.notes.kyberbot.placer import Placer
from arp_desktop.notes.kyberbot.rows import SEGMENT, Row
from arp_desktop.notes.kyberbot.timeline import Placed, Snapshot, Timeline
from arp_desktop.notes.model import Note
from arp_desktop.notes.source import Found, Passage, redacted_part
from arp_desktop.policy.access import Access, NoteRef, Placement
from arp_desktop.policy.requests import Lookup, Query, Read, Search
from arp_desktop.protocol.encoding import iso_time

log = logging.getLogger(__name__)

# The customary constant of reciprocal rank fusion.
_FUSION = 60


class MemorySource:
    def __init__(self, server: Server, timeline: Timeline, overrides: Overrides) -> None:
        self._server = server
        self._timeline = timeline
        self._overrides = overrides
        self._placer = Placer(timeline, overrides)
        self._index = Index(timeline)
        self._kept_at_version: object = None

    async def find(self, request: Lookup, access: Access) -> Found:
        if not self._timeline.exists:
            return Found([])
        return await (self._read(request) if isinstance(request, Read) else self._search(request, access))

    async def current(self, paths: Collection[str]) -> Mapping[str, tuple[NoteRef, Placement]]:
        placed = await self._placed(paths)
        return {path: (_ref(path, note), note.placement) for path, note in placed.items() if note}

    async def keep_originals(self) -> None:
        """Copies the words and tags of the memories in projects, before the sleep cycle writes over them."""

        def not_kept(snapshot: Snapshot) -> dict[Row, Original]:
            return {
                event: original
                for memory in snapshot.memories_in_projects()
                for event, original in memory.originals.items()
                if not event.rewritten and original != memory.kept.originals.get(event.path)
            }

        version = self._timeline.version()
        if version != self._kept_at_version and await self._keep(await self._timeline.read(not_kept)):
            self._kept_at_version = version

    def close(self) -> None:
        self._placer.close()
        self._index.close()

    async def _read(self, request: Read) -> Found:
        path = request.source_path
        note = (await self._placed([path])).get(path)
        if note is None or note.placement.project != request.project:
            return Found([])
        return Found([_passage(path, Match(note, 0, "", note.shareable))]) if note.shareable else Found([], 1)

    async def _search(self, request: Search | Query, access: Access) -> Found:
        await self._index.refresh()
        routes = await self._server.recent_routes()
        # KyberBot's `notes.search` gives more hits, but can fail until its first fact has made their table.
        ask = routes.search if self._index.has_facts else routes.query
        hits = await ask(request.project, request.query, access)
        await self._recover(hits)
        tags = request.tags if isinstance(request, Search) else ()
        by_words, withheld = await self._index.search(request.query, request.project, tags, access)
        # Last of all, so that a note which was forgotten meanwhile does not reach Activity.
        placed = await self._placed({*(hit.source_path for hit in hits), *(_path(m.note) for m in by_words)})
        by_words = [match for match in by_words if placed.get(_path(match.note)) == match.note]
        by_meaning = [
            _passage_of(hit, note)
            for hit in hits
            if (note := placed.get(hit.source_path))
            and access.permits(note.placement)
            and _has_any(note, tags)
            # Else it may have matched by what is held back, or by an old version.
            and note.shareable
            and is_within(hit.content, note.shareable)
        ]
        best = [
            match._replace(text=redacted_part(match.text, match.note.shareable, access))
            for match in _fused(by_words, by_meaning)
        ]
        return Found([_passage(_path(match.note), match) for match in best], withheld)

    async def _recover(self, hits: Sequence[Item]) -> None:
        """Keeps the whole text of each conversation that the hits make up and the database has cut."""
        pieces: defaultdict[str, dict[int | None, str]] = defaultdict(dict)
        for hit in hits:
            number = int(segment[1]) if (segment := SEGMENT.search(hit.source_path)) else None
            pieces[SEGMENT.sub("", hit.source_path)][number] = hit.content

        def completed(snapshot: Snapshot) -> dict[Row, Original]:
            return {
                event: whole
                for memory in snapshot.memories_at(pieces)
                for event, known in memory.originals.items()
                if memory.shareable_at_all
                and (whole := recovered(known, pieces.get(event.path, {}))) != known
            }

        if pieces and (originals := await self._timeline.read(completed)) and await self._keep(originals):
            await self._index.refresh()

    async def _keep(self, originals: Mapping[Row, Original]) -> bool:
        """Whether they were written. Without them there is only less to answer from."""
        try:
            await self._overrides.keep(originals)
        except sqlite3.Error as error:
            log.warning("The words of KyberBot's memories could not be kept: %r", error)
            return False
        return True

    async def _placed(self, paths: Collection[str]) -> Placed:
        return await self._placer.read(paths) if paths else {}


def _path(note: Note) -> str:
    return note.source_paths[0]


def _ref(path: str, note: Note) -> NoteRef:
    return NoteRef(path, digest(note.text, note.shareable))


def _passage(path: str, match: Match) -> Passage:
    return Passage(
        id=f"{path}#{match.position}" if match.position else path,
        note=_ref(path, match.note),
        placement=match.note.placement,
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
    """Each passage once, the best in all rankings first."""
    scores: defaultdict[Match, float] = defaultdict(float)
    for ranking in rankings:
        for rank, match in enumerate(dict.fromkeys(ranking)):
            scores[match] += 1 / (_FUSION + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)
