"""KyberBot's memories as the owner's notes."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from arp_desktop.control.notes import NoteFilter, Part
from arp_desktop.errors import Problem
from arp_desktop.notes.kyberbot.api import Server
from arp_desktop.notes.kyberbot.memory import Memory, seconds
from arp_desktop.notes.kyberbot.originals import original_of
from arp_desktop.notes.kyberbot.overrides import Override, Overrides
from arp_desktop.notes.kyberbot.rows import MOST_SEGMENTS, TITLE_LENGTH, Row
from arp_desktop.notes.kyberbot.tags import Tags
from arp_desktop.notes.kyberbot.timeline import Snapshot, Timeline
from arp_desktop.notes.model import Grouping, Labels, Note, Page, Survey, first_of_each, no_such_note
from arp_desktop.notes.words import folded, project_named, question_words
from arp_desktop.policy.access import strictest

T = TypeVar("T")

# KyberBot drops a memory whose title it has stored this recently, and looks this far back for it.
_REPEAT_S = 120
_REPEAT_ROWS = 100


class Memories:
    def __init__(self, server: Server, timeline: Timeline, overrides: Overrides) -> None:
        self._server = server
        self._timeline = timeline
        self._overrides = overrides
        self.changing = asyncio.Lock()
        self._listing: tuple[NoteFilter, list[Note]] | None = None

    async def projects(self) -> Mapping[str, int]:
        notes = await self._read(lambda snapshot: _notes(snapshot, snapshot.memories_in_projects()))
        return Counter(note.effective_labels.project for note in notes if note.effective_labels.project)

    async def release(self, keys: Mapping[str, Collection[str]]) -> None:
        def by_conversation(snapshot: Snapshot) -> list[tuple[str, str]]:
            return [(_memory(snapshot, id).conversation, key) for id, some in keys.items() for key in some]

        await self._overrides.release(await self._timeline.read(by_conversation))
        self._listing = None

    async def keep_held(self, identities: Mapping[str, Collection[str]]) -> None:
        def plan(snapshot: Snapshot) -> dict[str, Override]:
            planned: dict[str, Override] = {}
            for note_id, keys in identities.items():
                memory = _memory(snapshot, note_id)
                before = planned.get(memory.conversation, memory.override)
                planned[memory.conversation] = replace(before, kept_held=tuple({*before.kept_held, *keys}))
            return planned

        await self._override(await self._timeline.read(plan))

    async def page(self, wanted: NoteFilter, offset: int, limit: int) -> Page:
        """List the notes that fit. A first page reads every memory afresh, and later ones go on from it."""
        if wanted.kept_held and not await self._overrides.keeps_any_held():
            return Page((), 0)

        def matching(snapshot: Snapshot) -> list[Note]:
            only_in_projects = wanted.held or wanted.kept_held
            memories = snapshot.memories_in_projects() if only_in_projects else snapshot.memories()
            return _matching(_notes(snapshot, memories), wanted)

        if offset and self._listing and self._listing[0] == wanted:
            notes = self._listing[1]
        else:
            notes = await self._read(matching)
            self._listing = (wanted, notes)
        return Page(notes[offset : offset + limit], len(notes))

    async def survey(self, group_of: Grouping, limit: int) -> Survey:
        notes = await self._read(lambda snapshot: _notes(snapshot, snapshot.memories()))
        placed = ((note, note.place) for note in notes)
        return Survey(*await asyncio.to_thread(first_of_each, placed, group_of, limit))

    async def get(self, ids: Collection[str]) -> Sequence[Note]:
        def notes(snapshot: Snapshot) -> list[Note]:
            found: dict[str, Note] = {}
            for note_id in ids:
                first, *others = snapshot.notes(_memory(snapshot, note_id))
                # The conversation stands for its facts, unless one has something of its own to release.
                note = next((each for each in others if each.id == note_id and each.holds), first)
                found[note.id] = note
            return list(found.values())

        return await self._timeline.read(notes)

    async def at(self, source_paths: Collection[str]) -> Mapping[str, Note]:
        def found(snapshot: Snapshot) -> list[tuple[str, Note]]:
            notes = snapshot.notes_at(source_paths).items()
            return [(path, note) for path, note in notes if note and not note.effective_labels.retired]

        return dict(await self._read(found))

    async def read(self, note_id: str) -> tuple[Note, Sequence[Part]]:
        def reading(snapshot: Snapshot) -> tuple[Note, Sequence[Part]]:
            memory = _memory(snapshot, note_id)
            notes = snapshot.notes(memory)
            note = next((each for each in notes if each.id == note_id), notes[0])
            return note, memory.parts(note)

        return await self._timeline.read(reading)

    async def remember(self, text: str, response: str, labels: Labels) -> Note:
        await self._refuse_repeat(text)
        event = await self._store(text, response, labels)
        whole = f"{text}\n\n{response}".strip()
        await self._overrides.keep_tags({event: Tags(labels.tags)})
        await self._overrides.keep({event: replace(original_of(event, None), whole=whole)})
        self._listing = None
        return (await self.get([event.note_id]))[0]

    async def relabel(self, labels: Mapping[str, Labels]) -> None:
        def plan(snapshot: Snapshot) -> dict[str, Override]:
            planned: dict[str, Override] = {}
            for note_id, wanted in labels.items():
                memory = _memory(snapshot, note_id)
                planned.setdefault(memory.conversation, _relabelled(memory, note_id, wanted))
            return planned

        await self._override(await self._timeline.read(plan))

    async def forget(self, ids: Collection[str]) -> Collection[str]:
        """Hide these memories, and return their source paths. One that is hidden or gone is no error."""
        memories = await self._timeline.read(lambda snapshot: [m for id in ids if (m := _find(snapshot, id))])
        memories += await self._deleted_in_kyberbot()
        await self._override(
            {m.conversation: replace(m.override, hidden=True, kept_held=()) for m in memories}
        )
        await self._overrides.database.scrub()
        rows = [row for memory in memories for row in memory.rows]
        segments = [f"{row.path}/seg_{n}" for row in rows if not row.is_fact for n in range(MOST_SEGMENTS)]
        return [row.path for row in rows] + segments

    async def _deleted_in_kyberbot(self) -> list[Memory]:
        """The conversations of which only our copy is left. They have no id that the owner could name."""
        copied = await self._overrides.copied()

        def gone(snapshot: Snapshot) -> list[Memory]:
            memories = (snapshot.memory(copied[path]) for path in snapshot.without_event(copied))
            return [memory for memory in memories if not memory.rows]

        return await self._read(gone)

    async def _override(self, overrides: Mapping[str, Override]) -> None:
        await self._overrides.save(overrides)
        self._listing = None

    async def _read(self, work: Callable[[Snapshot], list[T]]) -> list[T]:
        """Run `work` on a snapshot, or return nothing if KyberBot has made no database yet."""
        return await self._timeline.read(work) if self._timeline.exists else []

    async def _latest(self) -> list[Row]:
        return await self._read(lambda snapshot: snapshot.latest_events(_REPEAT_ROWS))

    async def _refuse_repeat(self, text: str) -> None:
        since = time.time() - _REPEAT_S
        recent = [
            original_of(row, None).opening for row in await self._latest() if seconds(row.timestamp) > since
        ]
        title = text if len(text) <= TITLE_LENGTH else text[: TITLE_LENGTH - 3]
        if _comparable(title) in map(_comparable, recent):
            raise Problem(
                "KyberBot ignores a memory that begins like one it stored in the last two minutes.",
                "Nothing was changed. Try again in two minutes.",
                code="too_soon",
            )

    async def _store(self, text: str, response: str, labels: Labels) -> Row:
        """Have KyberBot remember a text, and find its row: KyberBot says "ok" even when it drops one."""
        last = max((row.number for row in await self._latest()), default=0)
        await (await self._server.routes()).remember(text, response, labels, None, None)
        # It counts UTF-16 units, so a title with emoji is cut sooner than ours.
        start = text[: TITLE_LENGTH // 3]
        for row in await self._latest():
            stamped = (row.project, row.source_did) == (labels.project, None)
            if row.number > last and stamped and start.strip() in (row.title or ""):
                return row
        raise Problem("KyberBot took the memory but did not store it.", "Look in its log for the cause.")


def _memory(snapshot: Snapshot, note_id: str) -> Memory:
    if not (memory := _find(snapshot, note_id)) or memory.override.hidden:
        raise no_such_note(note_id)
    return memory


def _find(snapshot: Snapshot, note_id: str) -> Memory | None:
    found = re.fullmatch(r"([mf])([0-9]{1,18})", note_id)
    row = snapshot.numbered(int(found[2]), fact=found[1] == "f") if found else None
    memory = row and snapshot.memory(row.conversation, row)
    while memory and memory.override.moved_to:
        memory = snapshot.memory(memory.override.moved_to)
    return memory if memory and memory.rows else None


def _relabelled(memory: Memory, note_id: str, to: Labels) -> Override:
    """The override that gives a memory these labels. Raises a Problem if it cannot have them."""
    if to.project and all(row.always_private for row in memory.rows):
        raise Problem(
            f"{note_id} cannot join a project: KyberBot wrote it, and it may quote other memories.",
            "Remember the text that you want to share.",
            code="unsupported",
        )
    if to.project and strictest((to.tier, memory.stated_tier)) is not to.tier:
        raise Problem(
            f"The text of {note_id} says that it is {memory.stated_tier}.",
            "Remember it anew without that line, and forget the old memory.",
            code="unsupported",
        )
    return replace(
        memory.override,
        tier=to.tier,
        instead_of=memory.stored_labels.tier,
        private=to.project is None,
        project=None if to.project == memory.stored_labels.project else to.project,
        instead_of_project=memory.stored_labels.project,
        tags=memory.override.tags if to.tags == memory.tags else to.tags,
    )


def _notes(snapshot: Snapshot, memories: Sequence[Memory]) -> list[Note]:
    notes = [note for memory in memories if not memory.override.hidden for note in snapshot.notes(memory)]
    return sorted(notes, key=lambda note: -note.created_at)


def _matching(notes: list[Note], wanted: NoteFilter) -> list[Note]:
    fitting = [
        note
        for note in notes
        if wanted.project in (None, note.effective_labels.project)
        and not (wanted.private and note.effective_labels.project)
        and not ((wanted.held or wanted.kept_held) and (note.effective_labels.retired or not note.holds))
        and not (wanted.held and all(hold.kept for hold in note.holds))
        and not (wanted.kept_held and not all(hold.kept for hold in note.holds))
        and wanted.folder is None
        and wanted.tier in (None, note.effective_labels.tier)
        and (wanted.tag is None or wanted.tag.casefold() in map(str.casefold, note.tags))
        and wanted.peer in (None, note.source_did)
        and wanted.connection_id in (None, note.connection_id)
    ]
    if not wanted.query.strip():
        return fitting
    words = folded(" ".join(question_words(wanted.query))).split()
    project = project_named(wanted.query, {note.effective_labels.project or "" for note in fitting})

    def score(note: Note) -> int:
        text = " " + " ".join(folded(" ".join((note.text, *note.tags))).split())
        return sum(f" {word}" in text for word in words) + bool(
            project and project == note.effective_labels.project
        )

    scored = [(points, note) for note in fitting if (points := score(note))]
    return [note for _, note in sorted(scored, key=lambda pair: -pair[0])]


def _comparable(title: str) -> str:
    return title.removesuffix("...").strip().lower()
