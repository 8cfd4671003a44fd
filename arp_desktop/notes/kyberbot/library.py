"""KyberBot's memories as the owner's notes."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from arp_desktop.control.notes import NoteFilter
from arp_desktop.errors import Problem
from arp_desktop.notes.kyberbot.api import TITLE_LENGTH, Server
from arp_desktop.notes.kyberbot.overrides import Override, Overrides
from arp_desktop.notes.kyberbot.timeline import Memory, Row, Snapshot, Timeline
from arp_desktop.notes.model import Labels, Note, Page, no_such_note
from arp_desktop.notes.words import folded, project_named, question_words
from arp_desktop.policy.tiers import Placement

T = TypeVar("T")

# KyberBot drops a memory whose title it has stored this recently, and looks this far back for it.
_REPEAT_S = 120
_REPEAT_ROWS = 100
_MOST_SEGMENTS = 101
_CHANNEL = re.compile(r"^\[.*?\]\s*")


class Memories:
    def __init__(self, server: Server, timeline: Timeline, overrides: Overrides) -> None:
        self._server = server
        self._timeline = timeline
        self._overrides = overrides
        self.changing = asyncio.Lock()
        self._listing: tuple[NoteFilter, list[Note]] | None = None

    async def projects(self) -> Mapping[str, int]:
        notes = await self._read(_all_notes)
        return Counter(note.placement.project for note in notes if note.placement.project)

    async def release(self, keys: Mapping[str, Collection[str]]) -> None:
        raise Problem("Nothing of a KyberBot's is held back.", code="not_held")

    async def page(self, wanted: NoteFilter, offset: int, limit: int) -> Page:
        if wanted.held:
            return Page([], 0)
        """A first page reads every memory afresh. Later ones go on from it, so that scrolling is quick."""
        if offset and self._listing and self._listing[0] == wanted:
            notes = self._listing[1]
        else:
            notes = await self._read(lambda snapshot: _matching(_all_notes(snapshot), wanted))
            self._listing = (wanted, notes)
        return Page(notes[offset : offset + limit], len(notes))

    async def get(self, ids: Collection[str]) -> Sequence[Note]:
        def notes(snapshot: Snapshot) -> list[Note]:
            memories = {memory.conversation: memory for memory in (_memory(snapshot, id) for id in ids)}
            return [_notes(snapshot, memory)[0] for memory in memories.values()]

        return await self._timeline.read(notes)

    async def remember(self, text: str, response: str, labels: Labels) -> Note:
        await self._refuse_repeats([text])
        row = await self._store(text, response, labels, None, None)
        return (await self.get([_id(row)]))[0]

    async def relabel(self, labels: Mapping[str, Labels]) -> None:
        def plan(snapshot: Snapshot) -> list[tuple[Memory, Note, Labels]]:
            planned: dict[str, tuple[Memory, Note, Labels]] = {}
            for note_id, wanted in labels.items():
                memory = _memory(snapshot, note_id)
                planned.setdefault(memory.conversation, (memory, _notes(snapshot, memory)[0], wanted))
            return list(planned.values())

        changes = await self._timeline.read(plan)
        moving = [(m, note, to) for m, note, to in changes if to.project not in (None, m.stored.project)]
        staying = [(m, to) for m, _, to in changes if to.project in (None, m.stored.project)]
        await self._refuse_repeats([note.text for _, note, _ in moving])
        await self._override(
            {
                memory.conversation: replace(
                    memory.override,
                    tier=to.tier,
                    instead_of=memory.stored.tier,
                    private=to.project is None,
                )
                for memory, to in staying
            }
        )
        for memory, note, to in moving:
            copy = await self._store(note.text, "", to, note.source_did, note.connection_id)
            moved = replace(memory.override, hidden=True, moved_to=copy.conversation)
            await self._override({memory.conversation: moved})

    async def forget(self, ids: Collection[str]) -> Collection[str]:
        memories = await self._timeline.read(lambda snapshot: [_memory(snapshot, id) for id in ids])
        await self._override({m.conversation: replace(m.override, hidden=True) for m in memories})
        rows = [row for memory in memories for row in memory.rows]
        segments = [f"{row.path}/seg_{n}" for row in rows if not row.is_fact for n in range(_MOST_SEGMENTS)]
        return [row.path for row in rows] + segments

    async def _override(self, overrides: Mapping[str, Override]) -> None:
        await self._overrides.save(overrides)
        self._listing = None

    async def _read(self, work: Callable[[Snapshot], list[T]]) -> list[T]:
        """KyberBot creates its database with its first memory."""
        return await self._timeline.read(work) if self._timeline.exists else []

    async def _latest(self) -> list[Row]:
        return await self._read(lambda snapshot: snapshot.latest_events(_REPEAT_ROWS))

    async def _refuse_repeats(self, texts: Sequence[str]) -> None:
        since = time.time() - _REPEAT_S
        recent = {_title(row).lower() for row in await self._latest() if _seconds(row.timestamp) > since}
        if any(_as_title(text).lower() in recent for text in texts):
            raise Problem(
                "KyberBot ignores a memory that begins like one it stored in the last two minutes.",
                "Nothing was changed. Try again in two minutes.",
                code="too_soon",
            )

    async def _store(
        self, text: str, response: str, labels: Labels, source_did: str | None, connection_id: str | None
    ) -> Row:
        """KyberBot answers "ok" whatever became of the memory, and gives no id."""
        last = max((row.number for row in await self._latest()), default=0)
        await (await self._server.routes()).remember(text, response, labels, source_did, connection_id)
        self._listing = None
        # It counts UTF-16 units, so a title with emoji is cut sooner than ours.
        start = text[: TITLE_LENGTH // 3]
        for row in await self._latest():
            stamped = (row.project, row.source_did) == (labels.project, source_did)
            if row.number > last and stamped and start.strip() in (row.title or ""):
                return row
        raise Problem("KyberBot took the memory but did not store it.", "Look in its log for the cause.")


def _memory(snapshot: Snapshot, note_id: str) -> Memory:
    found = re.fullmatch(r"([mf])([0-9]{1,18})", note_id)
    row = snapshot.numbered(int(found[2]), fact=found[1] == "f") if found else None
    memory = row and snapshot.memory(row.conversation, row)
    while memory and memory.override.moved_to:
        memory = snapshot.memory(memory.override.moved_to)
    if not memory or not memory.rows or memory.override.hidden:
        raise no_such_note(note_id)
    return memory


def _all_notes(snapshot: Snapshot) -> list[Note]:
    notes = [note for m in snapshot.memories() if not m.override.hidden for note in _notes(snapshot, m)]
    return sorted(notes, key=lambda note: -note.created_at)


def _notes(snapshot: Snapshot, memory: Memory) -> list[Note]:
    """One note, unless some rows stand elsewhere, as a replaced fact does. The conversation comes first."""
    alike: defaultdict[Placement, list[Row]] = defaultdict(list)
    for row in memory.rows:
        alike[snapshot.placement(row)].append(row)
    return [
        Note(
            id=_id(rows[0]),
            text=_text(rows),
            shareable=_text(rows),
            source_paths=tuple(row.path for row in rows),
            placement=placement,
            tags=tuple(dict.fromkeys(tag for row in rows for tag in _tags(row))),
            created_at=_seconds(rows[0].timestamp),
            source_did=next((row.source_did for row in memory.rows if row.source_did), None),
            connection_id=next((row.connection_id for row in memory.rows if row.connection_id), None),
        )
        for placement, rows in alike.items()
    ]


def _matching(notes: list[Note], wanted: NoteFilter) -> list[Note]:
    fitting = [
        note
        for note in notes
        if wanted.project in (None, note.placement.project)
        and not (wanted.private and note.placement.project)
        and wanted.tier in (None, note.placement.tier)
        and (wanted.tag is None or wanted.tag.casefold() in map(str.casefold, note.tags))
        and wanted.peer in (None, note.source_did)
        and wanted.connection_id in (None, note.connection_id)
    ]
    if not wanted.query.strip():
        return fitting
    words = folded(" ".join(question_words(wanted.query))).split()
    project = project_named(wanted.query, {note.placement.project or "" for note in fitting})

    def score(note: Note) -> int:
        text = " " + " ".join(folded(" ".join((note.text, *note.tags))).split())
        return sum(f" {word}" in text for word in words) + bool(project and project == note.placement.project)

    scored = [(points, note) for note in fitting if (points := score(note))]
    return [note for _, note in sorted(scored, key=lambda pair: -pair[0])]


def _id(row: Row) -> str:
    return f"{'f' if row.is_fact else 'm'}{row.number}"


def _text(rows: Sequence[Row]) -> str:
    text = ""
    for row in rows:
        for part in (row.text,) if _title(row).rstrip("\ufffd") in row.text else (_title(row), row.text):
            if part not in text:
                text = f"{text}\n\n{part}".strip()
    return text


def _title(row: Row) -> str:
    return _CHANNEL.sub("", row.title or "").removesuffix("...").strip()


def _as_title(text: str) -> str:
    return (text if len(text) <= TITLE_LENGTH else text[: TITLE_LENGTH - 3]).removesuffix("...").strip()


def _tags(row: Row) -> list[str]:
    with suppress(ValueError):
        return msgspec.json.decode(row.tags_json or "[]", type=list[str])
    return []


def _seconds(timestamp: str) -> float:
    with suppress(ValueError):
        return datetime.fromisoformat(timestamp).timestamp()
    return 0
