"""KyberBot's database, read-only: the rows of each memory, and where they stand."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from operator import methodcaller
from pathlib import Path
from typing import TypeVar

import msgspec

from arp_desktop.cloud.agent_calls import AgentDown
from arp_desktop.notes.kyberbot.overrides import Override, Overrides, overrides_of
from arp_desktop.policy.tiers import Placement, Tier, strictest

T = TypeVar("T")

_SHARED = "id, source_path, timestamp, project_id, classification, tags_json, source_did, connection_id"
_EVENTS = f"SELECT {_SHARED}, coalesce(summary, ''), title FROM timeline_events"
_FACTS = f"""SELECT {_SHARED}, content, NULL, source_conversation_id, superseded_by,
    coalesce(is_latest, 1) != 1, coalesce(is_retracted, 0) != 0, expires_at IS NOT NULL FROM facts"""
_LISTED = "(SELECT value FROM json_each(?))"
# A conversation's row and its segments'. CROSS fixes the order, so that each path is one step into the index.
_EVENTS_UNDER = """(SELECT event.id FROM json_each(?) CROSS JOIN timeline_events AS event
    ON event.source_path >= value AND event.source_path < value || '0')"""
_SEGMENT = re.compile(r"/seg_\d+$")


class Row(msgspec.Struct, frozen=True):
    """A timeline event or, with no title, a fact."""

    number: int
    path: str
    timestamp: str
    project: str | None
    classification: object
    tags_json: str | None
    source_did: str | None
    connection_id: str | None
    text: str
    title: str | None
    parent: str | None = None
    superseded_by: int | None = None
    outdated: bool = False
    retracted: bool = False
    expires: bool = False

    @property
    def is_fact(self) -> bool:
        return self.title is None

    @property
    def conversation(self) -> str:
        """A fact names it as <id> or <channel>/<id>, an event as channel://<channel>/<id>[/seg_<n>]."""
        if self.parent:
            return self.parent.rpartition("/")[2]
        return (
            _SEGMENT.sub("", self.path).rpartition("/")[2]
            if self.path.startswith("channel://")
            else self.path
        )

    @property
    def never_tagged(self) -> bool:
        """KyberBot derives these while it sleeps and copies no tags, so they say nothing about the memory."""
        return self.path.startswith("fact://") and self.project is None and self.classification is None

    @property
    def retired(self) -> bool:
        return bool(self.outdated or self.retracted or self.superseded_by is not None)


# By source path. None is a note that has no row.
Placed = dict[str, tuple[Row, Placement] | None]


@dataclass(frozen=True)
class Memory:
    """One conversation and the facts drawn from it."""

    conversation: str
    rows: Sequence[Row]
    override: Override

    @cached_property
    def stored(self) -> Placement:
        """As KyberBot has it. Where rows disagree the stricter wins, and two projects are none."""
        tagged = [row for row in self.rows if not row.never_tagged] or self.rows
        projects = {row.project or None for row in tagged}
        tier = strictest(Tier.of(row.classification) for row in tagged)
        return Placement(projects.pop() if len(projects) == 1 else None, tier)

    def standing(self, row: Row) -> Placement:
        """Before anything that replaced the row is considered."""
        stored = self.stored
        return self.override.apply(Placement(None, stored.tier) if row.never_tagged else stored)


class Snapshot:
    """Both databases at one moment. It may be used until either is written to."""

    def __init__(self, theirs: sqlite3.Connection, ours: sqlite3.Connection) -> None:
        self._theirs = theirs
        self._ours = ours
        # KyberBot creates the table with its first fact.
        self._has_facts = bool(theirs.execute("SELECT 1 FROM sqlite_master WHERE name = 'facts'").fetchone())
        self._known: dict[str, Memory] = {}
        self._channels: list[str] | None = None

    def row(self, path: str) -> Row | None:
        """A segment has a row of its own only in some databases."""
        found = (
            self._facts("WHERE source_path = ?", path)
            or self._events("WHERE source_path = ?", path)
            or self._events("WHERE source_path = ?", _SEGMENT.sub("", path))
        )
        return found[0] if found else None

    def numbered(self, number: int, *, fact: bool) -> Row | None:
        return next(iter((self._facts if fact else self._events)("WHERE id = ?", number)), None)

    def latest_events(self, count: int) -> list[Row]:
        return self._events("ORDER BY id DESC LIMIT ?", count)

    def facts_matching(
        self, expression: str, project: str, tiers: Collection[Tier], tags: Sequence[str], most: int
    ) -> list[Row]:
        """As KyberBot's own full-text search, but in these tiers only."""
        return self._facts(
            f"""WHERE id IN (SELECT rowid FROM facts_fts WHERE facts_fts MATCH ?) AND project_id = ?
            AND coalesce(classification, 'internal') IN {_LISTED}
            AND coalesce(is_latest, 1) = 1 AND coalesce(is_retracted, 0) = 0
            AND EXISTS (SELECT 1 FROM json_each(?) WHERE coalesce(tags_json, '') LIKE '%' || value || '%')
            ORDER BY timestamp DESC LIMIT ?""",
            *(expression, project, _json(tiers), _json(tags or [""]), most),
        )

    def memories(self) -> Iterable[Memory]:
        grouped = _by_conversation(self._events("ORDER BY id") + self._facts("ORDER BY id"))
        overrides = overrides_of(self._ours, grouped)
        self._known = {key: Memory(key, rows, overrides[key]) for key, rows in grouped.items()}
        return self._known.values()

    def memory(self, conversation: str, member: Row | None = None) -> Memory:
        if conversation not in self._known:
            self._load({conversation}, [member] if member else [])
        return self._known[conversation]

    def placed(self, paths: Collection[str]) -> Placed:
        """As `row` and `placement` for each, in a few queries for all."""
        facts = {row.path: row for row in self._facts(f"WHERE source_path IN {_LISTED}", _json(paths))}
        rows = {path: facts.get(path) or self.row(path) for path in paths}
        members = [row for row in rows.values() if row]
        self._load({row.conversation for row in members}, members)
        return {path: (row, self.placement(row)) if row else None for path, row in rows.items()}

    def placement(self, row: Row) -> Placement:
        memory = self.memory(row.conversation, row)
        standing = memory.standing(row)
        if row.is_fact:
            return msgspec.structs.replace(standing, retired=standing.retired or row.retired)
        successors = tuple(successor for fact in memory.rows for successor in self._successors(fact))
        return msgspec.structs.replace(standing, replaced_by=successors)

    def _load(self, conversations: Collection[str], members: Sequence[Row]) -> None:
        named = [f"{channel}/{each}" for channel in self._channel_names() for each in conversations]
        paths = [f"channel://{each}" for each in named]
        parents = [*conversations, *named, *paths, *(row.parent for row in members if row.parent)]
        rows = self._facts(f"WHERE source_conversation_id IN {_LISTED}", _json(parents))
        rows += self._events(f"WHERE id IN {_EVENTS_UNDER}", _json(paths))
        distinct = {row.path: row for row in (*rows, *members)}
        grouped = _by_conversation(sorted(distinct.values(), key=lambda row: (row.is_fact, row.number)))
        for each, override in overrides_of(self._ours, conversations).items():
            self._known[each] = Memory(each, grouped[each], override)

    def _successors(self, fact: Row) -> Iterator[Placement | None]:
        """Each fact in the chain that replaced this one. None where the chain breaks off."""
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
            yield self.memory(fact.conversation, fact).standing(fact)

    def _channel_names(self) -> list[str]:
        """A fact need not name its channel. Stepping through the index finds them all without a scan."""
        if self._channels is None:
            channels = []
            start = "channel://"
            while found := self._events(
                "WHERE source_path > ? AND source_path < 'channel:/0' ORDER BY source_path LIMIT 1", start
            ):
                channel, slash, _ = _SEGMENT.sub("", found[0].path).removeprefix("channel://").rpartition("/")
                channels += [channel] if slash else []
                start = f"channel://{channel}/\U0010ffff" if slash else found[0].path
            self._channels = channels
        return self._channels

    def _events(self, clause: str, *values: object) -> list[Row]:
        return [Row(*row) for row in self._theirs.execute(f"{_EVENTS} {clause}", values)]

    def _facts(self, clause: str, *values: object) -> list[Row]:
        if not self._has_facts:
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

    @property
    def exists(self) -> bool:
        return self.path.exists()

    def connect(self, wait_for_locks_s: float) -> sqlite3.Connection:
        theirs = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", timeout=wait_for_locks_s, uri=True)
        # KyberBot cuts titles anywhere, even inside an emoji.
        theirs.text_factory = methodcaller("decode", "utf-8", "replace")
        return theirs

    async def read(self, work: Callable[[Snapshot], T]) -> T:
        """Off the loop, on a new connection: owners retag with SQL, and may replace the file."""

        def run(ours: sqlite3.Connection) -> T:
            with closing(self.connect(wait_for_locks_s=5)) as theirs:
                theirs.execute("BEGIN")
                return work(Snapshot(theirs, ours))

        try:
            return await self._overrides.database.scan(run)
        except sqlite3.Error as error:
            raise AgentDown(
                f"{self.path} cannot be read ({error}), so no memory's project and tier are known.",
                "Start an up-to-date KyberBot in that folder, or restore the file.",
                code="agent_down",
            ) from None
