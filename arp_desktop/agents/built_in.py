"""The built-in notes agent as the bridge sees it."""

import re
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from arp_desktop.cloud.agent_calls import AgentDown, Asker
from arp_desktop.notes.findings import digest
from arp_desktop.notes.model import Note
from arp_desktop.notes.source import Found, Passage
from arp_desktop.notes.store import Draft, NoteStore
from arp_desktop.notes.words import question_words
from arp_desktop.policy.access import Access, NoteRef
from arp_desktop.policy.requests import ACTIONS, Lookup, Read, Search
from arp_desktop.policy.tiers import Placement
from arp_desktop.protocol.encoding import iso_time

KEPT = "Your message was kept for this agent's owner. This agent only looks up notes, and does not chat."

_SOURCES = 10
_EXCERPT_LENGTH = 2_000
# Enough of a word to find its other forms.
_STEM_LENGTH = 5


class NotesAgent:
    actions = ACTIONS

    def __init__(self, data_folder: Path) -> None:
        self._folder = data_folder
        with self._storage():
            self.library = NoteStore(data_folder)
        self.source = self

    async def check(self) -> None:
        await self.current(())

    async def find(self, request: Lookup, access: Access) -> Found:
        tiers = access.projects[request.project]
        with self._storage():
            if isinstance(request, Read):
                notes = [
                    n for n in self.library.at([request.source_path]) if n.labels.project == request.project
                ]
                hits = [_hit(note, note.text) for note in notes if note.labels.tier in tiers]
                return Found(hits, len(notes) - len(hits))
            tags, limit = (
                (request.tags, request.most_results) if isinstance(request, Search) else ((), _SOURCES)
            )
            notes, held_back = await self.library.search(request.query, request.project, tiers, tags, limit)
            # A note that was forgotten during the search must not reach Activity after that was erased.
            remaining = {note.id for note in self.library.at([note.source_paths[0] for note in notes])}
            notes = [note for note in notes if note.id in remaining]
        return Found([_hit(note, _excerpt(note.text, request.query)) for note in notes], held_back)

    async def current(self, paths: Collection[str]) -> Mapping[str, tuple[NoteRef, Placement]]:
        with self._storage():
            return {note.source_paths[0]: (_ref(note), note.placement) for note in self.library.at(paths)}

    async def chat(self, text: str, asker: Asker) -> str:
        with self._storage():
            await self.library.save(
                [Draft(text=text, source_did=asker.peer, connection_id=asker.connection_id)]
            )
        return KEPT

    async def close(self) -> None:
        await self.library.database.close()

    @contextmanager
    def _storage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise AgentDown(
                f"The notes in {self._folder} cannot be used: {error}.",
                "Check the free disk space and the folder's permissions, or restore notes.db from a backup.",
                code="agent_down",
            ) from None


def _ref(note: Note) -> NoteRef:
    return NoteRef(note.source_paths[0], digest(note.text))


def _hit(note: Note, content: str) -> Passage:
    """The id is not the note's number, which would tell a peer how many notes it does not see."""
    (source_path,) = note.source_paths
    timestamp = iso_time(note.created_at)
    return Passage(
        id=source_path.removeprefix("note://"),
        note=_ref(note),
        placement=note.placement,
        text=content,
        timestamp=timestamp,
    )


def _excerpt(text: str, question: str) -> str:
    """The part of a long note with most of the question's words. notes.read gives all of it."""
    if len(text) <= _EXCERPT_LENGTH:
        return text
    stems = [word[:_STEM_LENGTH] for word in question_words(question)]

    def matches(start: int) -> int:
        part = text[start : start + _EXCERPT_LENGTH].lower()
        return sum(stem in part for stem in stems)

    start = max(range(0, len(text), _EXCERPT_LENGTH // 2), key=matches)
    end = start + _EXCERPT_LENGTH
    # Half of an address or a number would get past the patterns that redact them.
    part = text[start:end]
    if start:
        part = "…" + (part.partition("\n")[2] if "\n" in part[:200] else re.sub(r"^\S{1,200}", "", part))
    if end < len(text):
        part = (part.rpartition("\n")[0] if "\n" in part[-200:] else re.sub(r"\S{1,200}$", "", part)) + "…"
    return part
