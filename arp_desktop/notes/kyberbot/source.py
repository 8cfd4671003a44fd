"""KyberBot's memories as a source of answers."""

from collections.abc import Collection, Mapping, Sequence

from arp_desktop.notes.findings import digest
from arp_desktop.notes.kyberbot.api import Item, Routes, Server
from arp_desktop.notes.kyberbot.overrides import Overrides
from arp_desktop.notes.kyberbot.placer import Placer
from arp_desktop.notes.kyberbot.timeline import Row, Timeline
from arp_desktop.notes.source import MOST_QUERY_PASSAGES, Found, Passage
from arp_desktop.notes.words import folded, question_words, quoted
from arp_desktop.policy.access import Access, NoteRef
from arp_desktop.policy.requests import (
    MAX_RESULTS,
    Lookup,
    Query,
    Read,
    Search,
)
from arp_desktop.policy.tiers import Placement

_MOST_FILLED_IN = 500


class MemorySource:
    def __init__(self, server: Server, timeline: Timeline, overrides: Overrides) -> None:
        self._server = server
        self._timeline = timeline
        self._placer = Placer(timeline, overrides)

    async def find(self, request: Lookup, access: Access) -> Found:
        routes = await self._server.recent_routes()
        if isinstance(request, Read):
            return Found(await self._placed(await routes.read(request, access)))
        if isinstance(request, Query):
            return Found(await self._sources(routes, request, access))
        return Found(await self._matches(routes, request, request.tags, access))

    async def current(self, paths: Collection[str]) -> Mapping[str, tuple[NoteRef, Placement]]:
        placed = await self._placer.read_again(paths) if paths else {}
        return {path: (_ref(path, found[0]), found[1]) for path, found in placed.items() if found}

    def close(self) -> None:
        self._placer.close()

    async def _sources(self, routes: Routes, request: Query, access: Access) -> list[Passage]:
        """A search makes up for withheld sources, and for KyberBot giving none without ChromaDB."""
        hits = await self._placed(await routes.query(request, access))
        if sum(access.permits(hit.placement) for hit in hits) >= MOST_QUERY_PASSAGES:
            return hits
        known = {(hit.note.path, hit.text) for hit in hits}
        more = await self._matches(routes, request, (), access)
        return hits + [hit for hit in more if (hit.note.path, hit.text) not in known]

    async def _matches(
        self, routes: Routes, request: Search | Query, tags: Sequence[str], access: Access
    ) -> list[Passage]:
        """KyberBot gives one page and no next. Where withheld notes took room, its database fills in."""
        hits = await self._placed(await _search(routes, request.project, request.query, tags, access))
        if len(hits) < MAX_RESULTS or all(access.permits(hit.placement) for hit in hits):
            return hits
        words, tiers = quoted(question_words(request.query), "OR"), access.projects[request.project]
        rows = await self._timeline.read(
            lambda snapshot: snapshot.facts_matching(words, request.project, tiers, tags, _MOST_FILLED_IN)
        )
        known = {hit.note.path for hit in hits}
        more = [Item(row.text, row.path, str(row.number)) for row in rows if row.path not in known]
        return hits + await self._placed(more)

    async def _placed(self, items: Sequence[Item]) -> list[Passage]:
        def passage(item: Item) -> Passage:
            row, placement = placed[item.source_path] or (None, None)
            # A fact that reads otherwise in the database is a stale copy, or another agent's.
            if row and row.is_fact and "".join(item.content.split()) not in "".join(row.text.split()):
                row = placement = None
            return Passage(
                id=item.id or item.source_path,
                note=_ref(item.source_path, row),
                placement=placement,
                text=item.content,
                timestamp=item.timestamp or (row.timestamp if row else ""),
            )

        placed = await self._placer.read({item.source_path for item in items}) if items else {}
        return [passage(item) for item in items]


def _ref(path: str, row: Row | None) -> NoteRef:
    return NoteRef(path, digest(row.text) if row else "")


async def _search(
    routes: Routes, project: str, question: str, tags: Sequence[str], access: Access
) -> list[Item]:
    """Without ChromaDB the query goes into FTS5 as it is, where only quoted words are safe."""
    words = question_words(question)
    items = await routes.search(project, quoted(words, "OR"), tags, access) if words else []
    # Only that kind of search gives row numbers as ids, and it sorts by date alone.
    if all(item.id.isdigit() for item in items):
        wanted = set(folded(" ".join(words)).split())
        items.sort(key=lambda item: -len(wanted.intersection(folded(item.content).split())))
    return items
