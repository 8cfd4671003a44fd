"""One agent's connections: in memory for the gate, on disk for the next start."""

from typing import Any, Literal

import msgspec

from arp_desktop.bridge.context import Context
from arp_desktop.control.events import ConnectionChanged
from arp_desktop.policy.connection import Connection
from arp_desktop.store import connections as stored


class Connections:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._by_id = {each.id: each for each in stored.load_all(context.db.reader, context.did)}

    def get(self, connection_id: str | None) -> Connection | None:
        return self._by_id.get(connection_id or "")

    def all(self) -> list[Connection]:
        return sorted(self._by_id.values(), key=lambda connection: connection.created_at)

    async def change(self, connection_id: str, **changes: Any) -> None:
        await self.save(msgspec.structs.replace(self._by_id[connection_id], **changes))

    async def save(self, connection: Connection) -> None:
        """In force at once, and on disk when this returns. Build on `get` with no await in between."""
        before = self._by_id.get(connection.id)
        if connection == before:
            return
        self._by_id[connection.id] = connection
        context = self._context
        context.changed.fire()
        await context.commit(lambda sql: stored.save(sql, context.did, self._by_id[connection.id]))
        change = _change(before, connection)
        context.events.publish(ConnectionChanged(context.did, connection.peer, connection.id, change))


def _change(before: Connection | None, after: Connection) -> Literal["paired", "ended", "updated"]:
    if after.ever_listed and not (before and before.ever_listed):
        return "paired"
    return "ended" if before and before.listed and not after.listed else "updated"
