"""kyberbot.db: what the owner decided about KyberBot's memories, and their original words and tags.

These are kept here, since we never write to KyberBot's own database.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from arp_desktop.notes.kyberbot.originals import Original
from arp_desktop.notes.kyberbot.rows import Row
from arp_desktop.notes.kyberbot.tags import Tags, merged
from arp_desktop.notes.marks import marks_in_tags
from arp_desktop.policy.access import EffectiveLabels, Tier, strictest
from arp_desktop.store.database import Database

MIGRATIONS = [
    "CREATE TABLE overrides (conversation TEXT PRIMARY KEY, override BLOB NOT NULL) WITHOUT ROWID",
    """
    CREATE TABLE releases (conversation TEXT, key TEXT, PRIMARY KEY (conversation, key)) WITHOUT ROWID;
    CREATE TABLE originals (
        conversation TEXT NOT NULL, path TEXT NOT NULL, original BLOB NOT NULL,
        PRIMARY KEY (conversation, path));
    CREATE TABLE copies (conversation TEXT PRIMARY KEY, copied_from TEXT NOT NULL) WITHOUT ROWID;
    INSERT OR IGNORE INTO copies
        SELECT json_extract(CAST(override AS TEXT), '$.moved_to'), conversation FROM overrides
    """,
    """
    CREATE TABLE tags (
        conversation TEXT, path TEXT, tags BLOB NOT NULL, PRIMARY KEY (conversation, path)) WITHOUT ROWID;
    INSERT INTO tags
        SELECT conversation, path, json_object('own', json_extract(CAST(original AS TEXT), '$.tags'))
        FROM originals WHERE json_type(CAST(original AS TEXT), '$.response') = 'text'
    """,
]

_decode_tags = msgspec.json.Decoder(Tags).decode


class Override(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the owner changed about a memory. Stored as JSON, so renaming a field changes the format."""

    tier: Tier | None = None
    # KyberBot's own tier when the owner chose `tier`. If it is raised there later, that counts again.
    instead_of: Tier = Tier.PII
    private: bool = False
    project: str | None = None
    # KyberBot's own project when the owner chose `project`. If it becomes a third, the memory is in none.
    instead_of_project: str | None = None
    tags: tuple[str, ...] | None = None
    hidden: bool = False
    # The conversation that 0.1.0 remembered it again as, to put it in a project.
    moved_to: str | None = None
    # The keys of the findings that the owner has looked at, and keeps held.
    kept_held: tuple[str, ...] = ()

    def apply(self, stored: EffectiveLabels) -> EffectiveLabels:
        tier = self.tier or stored.tier
        if strictest((stored.tier, self.instead_of)) is not self.instead_of:
            tier = strictest((stored.tier, tier))
        project = stored.project
        if self.project:
            project = self.project if project in (self.project, self.instead_of_project) else None
        return EffectiveLabels(None if self.private else project, tier, retired=self.hidden)


class Kept(NamedTuple):
    """All that kyberbot.db has on one conversation."""

    override: Override
    # The keys of the findings that the owner shares anyway.
    released: frozenset[str]
    # By the event's path.
    originals: Mapping[str, Original]
    tags: Mapping[str, Tags]
    # The other end of `Override.moved_to`.
    copied_from: str | None


class Overrides:
    def __init__(self, data_folder: Path) -> None:
        self.database = Database(data_folder / "kyberbot.db", MIGRATIONS)

    async def save(self, overrides: Mapping[str, Override]) -> None:
        """Store overrides by conversation. Hiding one also deletes our copy of its words and tags."""
        await self.database.write(lambda db: _put(db, overrides))

    async def copied(self) -> dict[str, str]:
        """The conversation of each event whose words or tags we keep, by the event's path."""
        query = "SELECT path, conversation FROM originals UNION SELECT path, conversation FROM tags"
        return await self.database.scan(lambda db: dict(db.execute(query)))

    async def keeps_any_held(self) -> bool:
        query = "SELECT 1 FROM overrides WHERE json_type(CAST(override AS TEXT), '$.kept_held') NOT NULL"
        return await self.database.scan(lambda db: bool(db.execute(query).fetchone()))

    async def release(self, keys: Collection[tuple[str, str]]) -> None:
        """Record findings that the owner shares anyway, each as a conversation and the finding's key."""
        await self.database.write(
            lambda db: db.executemany("REPLACE INTO releases VALUES (?, ?)", keys).close()
        )

    async def keep(self, originals: Mapping[Row, Original]) -> None:
        def write(db: sqlite3.Connection) -> None:
            kept = kept_of(db, {event.conversation for event in originals})
            for event, original in originals.items():
                # It may have been forgotten, or its whole text kept, since the caller looked.
                now = kept[event.conversation]
                before = now.originals.get(event.path)
                if not (now.override.hidden or (before and not original.whole and _same(before, original))):
                    values = (event.conversation, event.path, msgspec.json.encode(original))
                    db.execute("REPLACE INTO originals VALUES (?, ?, ?)", values)

        if originals:
            await self.database.write_off_loop(write)

    async def keep_tags(self, tags: Mapping[Row, Tags]) -> None:
        def write(db: sqlite3.Connection) -> None:
            forgotten = set(hidden(db))
            rows = ((event.conversation, event.path, msgspec.json.encode(tags[event])) for event in tags)
            db.executemany("REPLACE INTO tags VALUES (?, ?, ?)", (r for r in rows if r[0] not in forgotten))

        if tags:
            await self.database.write_off_loop(write)


def _put(db: sqlite3.Connection, overrides: Mapping[str, Override]) -> None:
    for conversation, override in overrides.items():
        stored = msgspec.structs.replace(override, tags=None) if override.hidden else override
        db.execute("REPLACE INTO overrides VALUES (?, ?)", (conversation, msgspec.json.encode(stored)))
        if override.hidden:
            db.execute("DELETE FROM originals WHERE conversation = ?", (conversation,))
            db.execute("DELETE FROM tags WHERE conversation = ?", (conversation,))


def carry_over(restored: sqlite3.Connection, here: sqlite3.Connection) -> int:
    """Gives a backup's kyberbot.db the stricter of its own and this computer's. Counts changed overrides."""
    conversations = [each for (each,) in here.execute("SELECT conversation FROM overrides")]
    saved, now = kept_of(restored, conversations), kept_of(here, conversations)
    stricter = {each: _stricter(saved[each].override, now[each].override) for each in conversations}
    changed = {each: override for each, override in stricter.items() if override != saved[each].override}
    _put(restored, changed)
    _carry_tags(restored, here)
    _carry_edits(restored, here)
    return len(changed)


def _carry_tags(restored: sqlite3.Connection, here: sqlite3.Connection) -> None:
    """KyberBot may have replaced them since, so that only this computer knows of one that restricts."""
    saved, forgotten = kept_tags(restored), set(hidden(restored))
    for conversation, path, encoded in here.execute("SELECT * FROM tags"):
        if conversation not in forgotten:
            now = _decode_tags(encoded)
            both = msgspec.json.encode(merged(saved.get(path, now), now))
            restored.execute("REPLACE INTO tags VALUES (?, ?, ?)", (conversation, path, both))


def _carry_edits(restored: sqlite3.Connection, here: sqlite3.Connection) -> None:
    """Where the two copies differ the owner has edited the memory, and either may be the one withdrawn."""
    where = "WHERE conversation = ? AND path = ?"
    for *key, encoded in here.execute("SELECT * FROM originals"):
        now = msgspec.json.decode(encoded, type=Original)
        for (kept,) in restored.execute(f"SELECT original FROM originals {where}", key).fetchall():
            responses = {now.response, msgspec.json.decode(kept, type=Original).response} - {None}
            if now.edited or len(responses) > 1:
                withdrawn = msgspec.json.encode(Original(now.title, None, edited=True))
                restored.execute(f"UPDATE originals SET original = ? {where}", (withdrawn, *key))


def _stricter(saved: Override, now: Override) -> Override:
    if saved.tier != now.tier:
        # In place of the lowest tier, so that KyberBot's own counts too.
        tier = strictest(filter(None, (saved.tier, now.tier)))
        saved = msgspec.structs.replace(saved, tier=tier, instead_of=Tier.PUBLIC)
    if marks := [tag for tag in now.tags or () if tag not in (saved.tags or ()) and marks_in_tags([tag])]:
        saved = msgspec.structs.replace(saved, tags=(*(saved.tags or ()), *marks))
    private = saved.private or now.private or saved.project != now.project
    return msgspec.structs.replace(saved, private=private, hidden=saved.hidden or now.hidden)


def _same(one: Original, other: Original) -> bool:
    return msgspec.structs.replace(one, whole=other.whole, recovered=other.recovered) == other


def kept_of(ours: sqlite3.Connection, conversations: Collection[str]) -> dict[str, Kept]:
    listed = msgspec.json.encode(list(conversations)).decode()

    def rows(table: str) -> sqlite3.Cursor:
        query = f"SELECT {table}.* FROM json_each(?) CROSS JOIN {table} ON conversation = value"
        return ours.execute(query, (listed,))

    overrides = {each: msgspec.json.decode(override, type=Override) for each, override in rows("overrides")}
    released: defaultdict[str, set[str]] = defaultdict(set)
    for each, key in rows("releases"):
        released[each].add(key)
    originals: defaultdict[str, dict[str, Original]] = defaultdict(dict)
    for each, path, original in rows("originals"):
        originals[each][path] = msgspec.json.decode(original, type=Original)
    tags: defaultdict[str, dict[str, Tags]] = defaultdict(dict)
    for each, path, encoded in rows("tags"):
        tags[each][path] = _decode_tags(encoded)
    copies = dict(rows("copies"))
    return {
        each: Kept(
            overrides.get(each, Override()),
            frozenset(released[each]),
            originals[each],
            tags[each],
            copies.get(each),
        )
        for each in conversations
    }


def kept_tags(ours: sqlite3.Connection) -> dict[str, Tags]:
    """By the event's path."""
    return {path: _decode_tags(tags) for path, tags in ours.execute("SELECT path, tags FROM tags")}


def hidden(ours: sqlite3.Connection) -> list[str]:
    query = "SELECT conversation FROM overrides WHERE json_extract(CAST(override AS TEXT), '$.hidden')"
    return [conversation for (conversation,) in ours.execute(query)]


def put_in_projects(ours: sqlite3.Connection) -> list[str]:
    """The conversations that the owner gave a project here."""
    query = (
        "SELECT conversation FROM overrides WHERE json_extract(CAST(override AS TEXT), '$.project') NOT NULL"
    )
    return [conversation for (conversation,) in ours.execute(query)]
