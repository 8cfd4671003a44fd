"""A bot's `on_search` as a source of notes. Its results are screened as the owner's own notes are."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from arp_desktop.errors import Problem
from arp_desktop.guard.answers import calling_the_bot
from arp_desktop.guard.bot import SearchResult
from arp_desktop.notes.document import Document, digest, on_note
from arp_desktop.notes.labels import MAX_NOTE_LENGTH, Labelling
from arp_desktop.notes.marks import marks_in_name
from arp_desktop.notes.model import Labels
from arp_desktop.notes.names import checked_tags, project_slug
from arp_desktop.notes.passages import split
from arp_desktop.notes.readers import read_typed
from arp_desktop.notes.record import Details, Record, Screened
from arp_desktop.notes.source import Found, Passage, redacted_within
from arp_desktop.notes.words import folded, is_english, words_found
from arp_desktop.policy.access import Access, EffectiveLabels, NoteRef, Tier, strictest
from arp_desktop.policy.requests import Lookup, Read, Search
from arp_desktop.wording import storable

SEARCH_WITHIN_S = 60
MOST_RESULTS = 100
_MOST_REMEMBERED = 10_000
# Front matter with only these tells nothing that a peer may not know.
_LABEL_NAMES = "title project tier classification tags"


class _Question(NamedTuple):
    query: str
    project: str


class ProgramSource:
    """The bot has no way to fetch one note, so a read or a recheck repeats the search that found it."""

    def __init__(self, search: Callable[[str, str], Awaitable[Any]]) -> None:
        self._search = search
        # By path, the most recent last.
        self._found_by: OrderedDict[str, _Question] = OrderedDict()

    async def find(self, request: Lookup, access: Access) -> Found:
        if isinstance(request, Read):
            notes = await self._find_again([request.source_path])
            return Found([_passage(note, access, note.shareable) for note in notes])
        question = _Question(request.query, request.project)
        tags = set(map(str.casefold, request.tags if isinstance(request, Search) else ()))
        notes = [
            note
            for note in await self._ask(question)
            if note.labels.project == request.project
            and (not tags or not tags.isdisjoint(map(str.casefold, note.labels.tags)))
        ]
        passages = await asyncio.to_thread(_best_passages, notes, request.query, access)
        for passage in passages:
            self._found_by[passage.note.path] = question
            self._found_by.move_to_end(passage.note.path)
        while len(self._found_by) > _MOST_REMEMBERED:
            self._found_by.popitem(last=False)
        return Found(passages, sum(not note.shareable for note in notes))

    async def current(self, paths: Collection[str]) -> Mapping[str, tuple[NoteRef, EffectiveLabels]]:
        return {note.ref.path: (note.ref, note.effective_labels) for note in await self._find_again(paths)}

    async def _find_again(self, paths: Collection[str]) -> list[Screened]:
        questions = {self._found_by[path] for path in paths if path in self._found_by}
        return [note for each in questions for note in await self._ask(each) if note.ref.path in paths]

    async def _ask(self, question: _Question) -> list[Screened]:
        async with calling_the_bot("a search", SEARCH_WITHIN_S):
            results = await self._search(*question)
            return await asyncio.to_thread(_screen_all, results or (), question.project)


def _screen_all(results: Iterable[Any], project: str) -> list[Screened]:
    return [_screened(_as_result(each), project) for each in islice(results, MOST_RESULTS)]


def _as_result(given: Any) -> SearchResult:
    """A key that we do not know raises, since it may be a mark such as `private`."""
    if isinstance(given, str):
        return SearchResult(given)
    return given if isinstance(given, SearchResult) else SearchResult(**given)


def _screened(result: SearchResult, asked_project: str) -> Screened:
    """Reads a result as a note. One that cannot be read is held back."""
    try:
        project = project_slug(result.project, [asked_project]) if result.project else None
        tags = checked_tags([result.tags] if isinstance(result.tags, str) else result.tags or ())
        document = _read(result, project)
    except Problem:
        return Screened(Record())
    tier = strictest((Tier.of(result.tier and result.tier.strip().lower()), document.tier))
    labels = Labels(project, tier, (*tags, *document.tags))
    record = Record(details=Details(labelling=Labelling(given=labels))).with_document(document)
    note = Screened(record)
    # Made from what may leave alone, so that the path tells a peer nothing more.
    path = f"note://{digest(project or '', tier, note.title, note.shareable)}"
    return Screened(replace(record, source_path=path, text=f"{result.title or ''}\n{result.text}"))


def _read(result: SearchResult, project: str | None) -> Document:
    if len(result.text) + len(result.title or "") > MAX_NOTE_LENGTH:
        raise Problem("It is too long.")
    document = read_typed(storable(result.text))
    reasons = []
    if document.exported_private or (
        document.project and project_slug(document.project, [project or ""]) != project
    ):
        reasons.append("its own text puts it elsewhere")
    if result.title and result.title.strip():
        title = read_typed(storable(result.title))
        reasons += [finding.reason for finding in (*title.findings, *marks_in_name(title.visible))]
        document = replace(document, title=" ".join(title.visible.split()))
    return replace(document, findings=(*document.findings, *map(on_note, reasons)))


def _best_passages(notes: list[Screened], query: str, access: Access) -> list[Passage]:
    passages = {}
    for note in notes:
        if (parts := split(note.shareable)) and not _may_match_by_withheld_text(note, query):
            best = max(parts, key=lambda part: _score(part.headings, part.text, query))
            passages[note.ref] = _passage(note, access, best.text, best.headings[-1] if best.headings else "")
    return list(passages.values())


def _score(headings: tuple[str, ...], text: str, query: str) -> int:
    return 2 * sum(_words_found(" ".join(headings), query)) + sum(_words_found(text, query))


def _may_match_by_withheld_text(note: Screened, query: str) -> bool:
    """The bot searches whole notes, so whether one comes back could confirm a guess at what it hides."""
    leaving, labels = f"{note.title}\n{note.shareable}", note.labels
    known = " ".join((leaving, labels.project or "", labels.tier, *labels.tags, _LABEL_NAMES))
    withholds_words = not set(folded(note.record.text).split()) <= set(folded(known).split())
    return withholds_words and not all(_words_found(leaving, query) or [False])


def _words_found(text: str, query: str) -> list[bool]:
    return words_found(query, text, english=is_english(text))


def _passage(note: Screened, access: Access, text: str, heading: str = "") -> Passage:
    passage = Passage(
        id=note.ref.path.removeprefix("note://"),
        note=note.ref,
        labels=note.effective_labels,
        text=text,
        title=note.title,
        heading=heading,
    )
    return redacted_within(passage, note.shareable, access)
