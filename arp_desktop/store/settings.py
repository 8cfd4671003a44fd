"""Small named values, kept as JSON."""

from typing import Any, TypeVar

import msgspec

from arp_desktop.control.host import Settings
from arp_desktop.store.database import Database

T = TypeVar("T")


def load(db: Database, name: str, shape: type[T]) -> T | None:
    row = db.reader.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
    return msgspec.json.decode(row[0], type=shape) if row else None


async def save(db: Database, name: str, value: object) -> None:
    row = (name, msgspec.json.encode(value))
    await db.write(lambda sql: sql.execute("REPLACE INTO settings VALUES (?, ?)", row).close())


class StoredSettings:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.now = load(db, "settings", Settings) or Settings()

    async def change(self, **changes: Any) -> None:
        """In force at once, even if the disk is full."""
        self.now = msgspec.structs.replace(self.now, **changes)
        await save(self._db, "settings", self.now)
