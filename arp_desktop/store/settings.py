"""Small named values, kept as JSON."""

from pathlib import Path
from sqlite3 import Connection as Sql
from sqlite3 import OperationalError
from typing import Any, TypeVar

import msgspec

from arp_desktop.control.host import Settings
from arp_desktop.store.database import Database
from arp_desktop.store.unsaved import Unsaved

T = TypeVar("T")

_SHARING = "sharing"


def load(db: Database, name: str, shape: type[T]) -> T | None:
    return get(db.reader, name, shape)


def get(sql: Sql, name: str, shape: type[T]) -> T | None:
    row = sql.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
    return msgspec.json.decode(row[0], type=shape) if row else None


async def save(db: Database, name: str, value: object) -> None:
    await db.write(lambda sql: put(sql, name, value))


def put(sql: Sql, name: str, value: object) -> None:
    """Saves a value as part of a write that is under way."""
    sql.execute("REPLACE INTO settings VALUES (?, ?)", (name, msgspec.json.encode(value)))


def pause_at_next_open(database: Path) -> None:
    """Marks sharing as paused beside a database that is not open yet, so no crash leaves it unpaused."""
    Unsaved(database).add(_SHARING, "paused")


class StoredSettings:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._unsaved = Unsaved(db.path)
        self.reload()

    def reload(self) -> None:
        self.now: Settings = load(self._db, "settings", Settings) or Settings()
        if self._unsaved.hold_on(_SHARING):
            self.now = msgspec.structs.replace(self.now, sharing_paused=True)

    async def change(self, **changes: Any) -> None:
        """Applies the changes at once, and saves them.

        On a full disk a pause still holds, across a restart too, and any other change is undone.
        """
        before = {name: getattr(self.now, name) for name in changes}
        self.now = msgspec.structs.replace(self.now, **changes)
        try:
            await save(self._db, "settings", self.now)
        except OperationalError:
            if not changes.get("sharing_paused"):
                self.now = msgspec.structs.replace(self.now, **before)
                raise
            self._unsaved.add(_SHARING, "paused")
        else:
            self._unsaved.clear(_SHARING)
