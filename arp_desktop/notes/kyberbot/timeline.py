"""KyberBot's database, read-only: the rows of each memory, and their labels."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import starmap
from operator import methodcaller
from pathlib import Path
from typing import TypeVar

import msgspec

from arp_desktop.cloud.agent_calls import AgentDown
from arp_desktop.notes.kyberbot.memory import Memory
from arp_desktop.notes.kyberbot.overrides import Overrides, hidden, kept_of, kept_tags, put_in_projects
from arp_desktop.notes.kyberbot.rows import SEGMENT, Row
from arp_desktop.notes.kyberbot.tags import Tags, tags_of
from arp_desktop.notes.model import Note
from arp_desktop.policy.access import EffectiveLabels

T = TypeVar("T")

_SHARED = "id, source_path, timestamp, project_id, classification, tags_json, source_did, connection_id"
_SLEPT = "CAST(last_enriched AS TEXT), topics_json"
_EVENTS = f"SELECT {_SHARED}, coalesce(summary, ''), title, {_SLEPT} FROM timeline_events"
_FACTS = f"""SELECT {_SHARED}, content, NULL, NULL, NULL, source_conversation_id, superseded_by,
    coalesce(is_latest, 1) != 1, coalesce(is_retracted, 0) != 0, expires_at IS NOT NULL FROM facts"""
_LISTED = "(SELECT value FROM json_each(?))"
# A conversation's row and its segments'. CROSS fixes the order, so that each path is one step into the index.
_EVENTS_UNDER = """(SELECT event.id FROM json_each(?) CROSS JOIN timeline_events AS event
    ON event.source_path >= value AND event.source_path < value || '0')"""
# Some file systems keep a file's time only this closely.
_FILE_TIME_STEP_S = 2

# None for a path that has no row.
NotesByPath = dict[str, Note | None]


class Snapshot:
    """Reads memories from KyberBot's database and ours, as they are at one moment."""

    def __init__(
        self, theirs: sqlite3.Connection, ours: sqlite3.Connection, screened: dict[str, Memory]
    ) -> None:
        self._theirs = theirs
        self._ours = ours
        self._screened = screened
        # KyberBot creates the table with its first fact.
        self.has_facts = bool(theirs.execute("SELECT 1 FROM sqlite_master WHERE name = 'facts'").fetchone())
        self._known: dict[str, Memory] = {}
        self._channels: list[str] | None = None

    def row(self, path: str) -> Row | None:
        """Find a path's row. A segment that has none of its own gets its conversation's."""
        found = (
            self._facts("WHERE source_path = ?", path)
            or self._events("WHERE source_path = ?", path)
            or self._events("WHERE source_path = ?", SEGMENT.sub("", path))
        )
        return found[0] if found else None

    def numbered(self, number: int, *, fact: bool) -> Row | None:
        return next(iter((self._facts if fact else self._events)("WHERE id = ?", number)), None)

    def latest_events(self, count: int) -> list[Row]:
        return self._events("ORDER BY id DESC LIMIT ?", count)

    def without_event(self, paths: Iterable[str]) -> list[str]:
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT source_path FROM timeline_events)"
        return [path for (path,) in self._theirs.execute(query, (_json(paths),))]

    def tags_not_kept(self) -> dict[Row, Tags]:
        """Of conversations in no project too, since they may join one. Their words are not read."""
        kept, forgotten = kept_tags(self._ours), set(hidden(self._ours))
        query = (
            f"SELECT {_SHARED}, '', '', {_SLEPT} FROM timeline_events WHERE source_path GLOB 'channel://*'"
        )
        return {
            event: tags
            for event in starmap(Row, self._theirs.execute(query))
            if (tags := tags_of(event, kept.get(event.path))) != kept.get(event.path, Tags(None))
            and event.conversation not in forgotten
        }

    def memories(self) -> list[Memory]:
        return self._assemble(_by_conversation(self._events("ORDER BY id") + self._facts("ORDER BY id")))

    def memories_in_projects(self) -> list[Memory]:
        members = self._events("WHERE project_id > ''") + self._facts("WHERE project_id > ''")
        memories = self._load({*(row.conversation for row in members), *put_in_projects(self._ours)}, members)
        return [memory for memory in memories if memory.rows and memory.shareable_at_all]

    def memories_at(self, paths: Collection[str]) -> list[Memory]:
        rows = [row for row in self._rows(paths).values() if row]
        return self._load({row.conversation for row in rows}, rows)

    def memory(self, conversation: str, member: Row | None = None) -> Memory:
        if conversation not in self._known:
            self._load({conversation}, [member] if member else [])
        return self._known[conversation]

    def notes(self, memory: Memory) -> list[Note]:
        """A memory as notes: one for each set of rows with the same labels, the first row's first."""
        alike: defaultdict[EffectiveLabels, list[Row]] = defaultdict(list)
        for row in memory.rows:
            alike[self.effective_labels(row)].append(row)
        return [memory.note(rows, effective_labels) for effective_labels, rows in alike.items()]

    def notes_at(self, paths: Collection[str]) -> NotesByPath:
        """The note that each path is part of, in a few queries for all."""
        rows = self._rows(paths)
        members = [row for row in rows.values() if row]
        memories = self._load({row.conversation for row in members}, members)
        notes = {path: note for each in memories for note in self.notes(each) for path in note.source_paths}
        return {path: notes[row.path] if row else None for path, row in rows.items()}

    def effective_labels(self, row: Row) -> EffectiveLabels:
        memory = self.memory(row.conversation, row)
        labels = memory.labels_of(row)
        if row.is_fact:
            return msgspec.structs.replace(labels, retired=labels.retired or row.retired)
        successors = tuple(successor for fact in memory.rows for successor in self._successors(fact))
        return msgspec.structs.replace(labels, replaced_by=successors)

    def _rows(self, paths: Collection[str]) -> dict[str, Row | None]:
        listed = f"WHERE source_path IN {_LISTED}", _json(paths)
        found = {row.path: row for row in (*self._events(*listed), *self._facts(*listed))}
        return {path: found.get(path) or self.row(path) for path in paths}

    def _load(self, conversations: Collection[str], members: Sequence[Row]) -> list[Memory]:
        named = [f"{channel}/{each}" for channel in self._channel_names() for each in conversations]
        paths = [f"channel://{each}" for each in named]
        parents = [*conversations, *named, *paths, *(row.parent for row in members if row.parent)]
        rows = self._facts(f"WHERE source_conversation_id IN {_LISTED}", _json(parents))
        rows += self._events(f"WHERE id IN {_EVENTS_UNDER}", _json(paths))
        distinct = {row.path: row for row in (*rows, *members)}
        grouped = _by_conversation(sorted(distinct.values(), key=lambda row: (row.is_fact, row.number)))
        return self._assemble({each: grouped[each] for each in conversations})

    def _assemble(self, grouped: Mapping[str, Sequence[Row]]) -> list[Memory]:
        """Make memories of rows. An unchanged one is used again, to spare searching it for secrets."""
        for each, kept in kept_of(self._ours, grouped).items():
            copies_a_summary = bool(kept.copied_from and self._may_be_rewritten(kept.copied_from))
            memory = Memory(each, grouped[each], kept, copies_a_summary)
            if (earlier := self._screened.get(each)) and earlier == memory:
                memory = earlier
            elif memory.rows and memory.shareable_at_all:
                self._screened[each] = memory
            else:
                self._screened.pop(each, None)
            self._known[each] = memory
        return [self._known[each] for each in grouped]

    def _may_be_rewritten(self, conversation: str) -> bool:
        memory = self.memory(conversation)
        return not memory.originals or memory.copies_a_summary or any(row.rewritten for row in memory.rows)

    def _successors(self, fact: Row) -> Iterator[EffectiveLabels | None]:
        """The labels of each fact in the chain that replaced this one, and None where the chain breaks."""
        seen = set()
        while fact.retired:
            if fact.superseded_by is None and fact.expires and not fact.retracted:
                return
            seen.add(fact.number)
            following = None if fact.superseded_by is None else self.numbered(fact.superseded_by, fact=True)
            if following is None or following.number in seen:
                yield None
                return
            fact = following
            yield self.memory(fact.conversation, fact).labels_of(fact)

    def _channel_names(self) -> list[str]:
        """List the channels by stepping through the index. A fact need not name its conversation's."""
        if self._channels is None:
            channels = []
            start = "channel://"
            while found := self._events(
                "WHERE source_path > ? AND source_path < 'channel:/0' ORDER BY source_path LIMIT 1", start
            ):
                channel, slash, _ = SEGMENT.sub("", found[0].path).removeprefix("channel://").rpartition("/")
                channels += [channel] if slash else []
                start = f"channel://{channel}/\U0010ffff" if slash else found[0].path
            self._channels = channels
        return self._channels

    def _events(self, clause: str, *values: object) -> list[Row]:
        return [Row(*row) for row in self._theirs.execute(f"{_EVENTS} {clause}", values)]

    def _facts(self, clause: str, *values: object) -> list[Row]:
        if not self.has_facts:
            return []
        return [Row(*row) for row in self._theirs.execute(f"{_FACTS} {clause}", values)]


def _by_conversation(rows: Iterable[Row]) -> defaultdict[str, list[Row]]:
    grouped: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        grouped[row.conversation].append(row)
    return grouped


def _json(texts: Iterable[str]) -> str:
    return msgspec.json.encode(list(texts)).decode()


class Timeline:
    def __init__(self, root: Path, overrides: Overrides) -> None:
        self.path = root / "data" / "timeline.db"
        self._overrides = overrides
        self._screened: dict[str, Memory] = {}
        self._files = [f"{db}{log}" for db in (self.path, overrides.database.path) for log in ("", "-wal")]

    @property
    def exists(self) -> bool:
        return self.path.exists()

    def version(self) -> object:
        """A value that differs once either database has been written to, as far as their files show.

        A file written just now could be written again with no new time, so then it equals no other.
        """
        files = []
        for path in self._files:
            # Reading alone makes and removes an empty log.
            with suppress(OSError):
                if (found := os.stat(path)).st_size:  # noqa: PTH116
                    files.append((found.st_mtime, found.st_size, found.st_ino))
        just_written = any(abs(time.time() - written) < _FILE_TIME_STEP_S for written, _, _ in files)
        return object() if just_written else files

    def connect(self, wait_for_locks_s: float) -> sqlite3.Connection:
        theirs = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", timeout=wait_for_locks_s, uri=True)
        # KyberBot cuts titles anywhere, even inside an emoji.
        theirs.text_factory = methodcaller("decode", "utf-8", "replace")
        return theirs

    async def read(self, work: Callable[[Snapshot], T]) -> T:
        """Run `work` on a snapshot, on a thread and a new connection: an owner may replace the file."""

        def run(ours: sqlite3.Connection) -> T:
            with closing(self.connect(wait_for_locks_s=5)) as theirs:
                theirs.execute("BEGIN")
                return work(Snapshot(theirs, ours, self._screened))

        try:
            return await self._overrides.database.scan(run)
        except sqlite3.Error as error:
            raise AgentDown(
                f"{self.path} cannot be read ({error}), so no memory's project and tier are known.",
                "Start an up-to-date KyberBot in that folder, or restore the file.",
                code="agent_down",
            ) from None
