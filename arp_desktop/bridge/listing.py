"""Polling the gateway for what it never pushes: new connections, and revoked ones."""

import asyncio
import math
import time

from arp_desktop.bridge.connections import Connections
from arp_desktop.bridge.context import Context
from arp_desktop.bridge.signal import Signal
from arp_desktop.cloud.backoff import Backoff
from arp_desktop.cloud.calls import Unreachable
from arp_desktop.control.events import Notice
from arp_desktop.errors import Problem
from arp_desktop.policy.listing import with_listing
from arp_desktop.protocol.frames import ListedConnection
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.protocol.names import display_name

POLL_EVERY_S = 20
# By the wall clock, which unlike the monotonic one runs while the computer sleeps.
_STALE_AFTER_S = 35
_LEAST_GAP_S = 0.1


class Listing:
    def __init__(self, context: Context, connections: Connections) -> None:
        self._context = context
        self._connections = connections
        self._fetched_at = -math.inf
        self._fetched_at_wall = 0.0
        self._doubted_at = 0.0
        self._wanted = asyncio.Event()
        self._refreshed = Signal()
        self._try_again = Signal()
        self._refreshing = asyncio.Lock()

    def doubt(self) -> None:
        """After an outage, nothing is judged or sent until the listing has been fetched again."""
        self._doubted_at = time.monotonic()
        self._wanted.set()
        self._try_again.fire()

    def _is_fresh(self, since: float) -> bool:
        recent = abs(time.time() - self._fetched_at_wall) < _STALE_AFTER_S
        # Equal times do not say which came first: Windows' clock ticks only every 16 ms.
        return recent and self._fetched_at > max(since, self._doubted_at)

    async def fresh(self, since: float = -math.inf) -> None:
        """Waits for a listing that was asked for after the monotonic time `since`."""
        while not self._is_fresh(since):
            self._wanted.set()
            await self._refreshed.wait()

    async def keep_fresh(self, key: PrivateKey) -> None:
        backoff = Backoff()
        while True:
            self._wanted.clear()
            try:
                await self.refresh(key)
            except Problem as problem:
                self._doubted_at = time.monotonic()
                self._context.report("listing", problem)
                asked_s = problem.retry_after_s if isinstance(problem, Unreachable) else 0
                await self._try_again.wait(max(backoff.next_wait_s(), asked_s))
                continue
            backoff.reset()
            self._context.report("listing", None)
            next_poll = asyncio.get_running_loop().call_later(POLL_EVERY_S, self._wanted.set)
            try:
                await asyncio.sleep(_LEAST_GAP_S)
                await self._wanted.wait()
            finally:
                next_poll.cancel()

    async def refresh(self, key: PrivateKey) -> list[ListedConnection]:
        """A failed fetch raises a Problem and changes nothing."""
        async with self._refreshing:
            began, began_wall = time.monotonic(), time.time()
            rows = await self._context.gateway.listing(self._context.did, key)
            for row in rows:
                await self._take(row)
            listed = {row.connection_id for row in rows}
            for connection in self._connections.all():
                if connection.listed and connection.id not in listed:
                    await self._connections.change(connection.id, listed=False)
            await self._read_revocations()
            await self._connections.save_again()
            self._fetched_at, self._fetched_at_wall = began, began_wall
            self._refreshed.fire()
            return rows

    async def _take(self, row: ListedConnection) -> None:
        known = self._connections.get(row.connection_id)
        connection = with_listing(known, row, time.time())
        await self._connections.save(connection)
        if connection.hold and not (known and known.hold):
            title = f"The connection with {display_name(connection.peer)} is paused"
            self._context.events.publish(Notice(self._context.did, title, connection.hold_reason))

    async def _read_revocations(self) -> None:
        """For a connection that is never listed, these are the only sign that it has ended."""
        unlisted = [
            c for c in self._connections.all() if c.same_owner and not c.ever_listed and c.hold != "revoked"
        ]
        if not unlisted:
            return
        revoked: set[str] = set()
        for did in {self._context.did, *(connection.peer for connection in unlisted)}:
            revoked |= await self._context.gateway.revoked_by(did)
        for connection in unlisted:
            if connection.id in revoked:
                await self._connections.change(connection.id, hold="revoked")
