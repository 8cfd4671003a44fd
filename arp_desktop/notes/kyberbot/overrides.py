"""What the owner changed about KyberBot's memories. It is kept here, since we never write to its database."""

import sqlite3
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec

from arp_desktop.policy.tiers import Placement, Tier, strictest
from arp_desktop.store.database import Database

_MIGRATIONS = ["CREATE TABLE overrides (conversation TEXT PRIMARY KEY, override BLOB NOT NULL) WITHOUT ROWID"]


class Override(msgspec.Struct, frozen=True, omit_defaults=True):
    """Stored as JSON, so renaming a field changes the database's format."""

    tier: Tier | None = None
    # KyberBot's own tier when the owner chose `tier`. If it is raised there later, that counts again.
    instead_of: Tier = Tier.PII
    private: bool = False
    hidden: bool = False
    # The conversation that it was remembered again as.
    moved_to: str | None = None

    def apply(self, stored: Placement) -> Placement:
        tier = self.tier or stored.tier
        if strictest((stored.tier, self.instead_of)) is not self.instead_of:
            tier = strictest((stored.tier, tier))
        return Placement(None if self.private else stored.project, tier, retired=self.hidden)


class Overrides:
    def __init__(self, data_folder: Path) -> None:
        self.database = Database(data_folder / "kyberbot.db", _MIGRATIONS)

    async def save(self, overrides: Mapping[str, Override]) -> None:
        rows = [(conversation, msgspec.json.encode(value)) for conversation, value in overrides.items()]
        await self.database.write(
            lambda db: db.executemany("REPLACE INTO overrides VALUES (?, ?)", rows).close()
        )


def overrides_of(ours: sqlite3.Connection, conversations: Collection[str]) -> dict[str, Override]:
    rows = ours.execute(
        "SELECT conversation, override FROM json_each(?) CROSS JOIN overrides ON conversation = value",
        (msgspec.json.encode(list(conversations)).decode(),),
    )
    found = {conversation: msgspec.json.decode(override, type=Override) for conversation, override in rows}
    return dict.fromkeys(conversations, Override()) | found
