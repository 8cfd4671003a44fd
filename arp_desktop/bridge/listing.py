"""Polling the gateway for what it never pushes: new connections, and revoked ones."""

import asyncio
import math
import time
from contextlib import suppress

from arp_desktop.bridge.connections import Connections
from arp_desktop.bridge.context import Context
from arp_desktop.bridge.signal import Signal
from arp_desktop.cloud.calls import Unreachable
from arp_desktop.cloud.gateway import Refused
from arp_desktop.cloud.reconnecting import Backoff
from arp_desktop.control.events import Notice
from arp_desktop.errors import Problem
from arp_desktop.policy.connection import Connection, with_listing
from arp_desktop.protocol.frames import ListedConnection
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.protocol.names import display_name
from arp_desktop.store import connections as stored

POLL_EVERY_S = 20
# By the wall clock, which unlike the monotonic one runs while the computer sleeps.
_STALE_AFTER_S = 35
_LEAST_GAP_S = 0.1
# The gateway's time comes in whole seconds and late, so one reading can be earlier than the one before.
_CLOCK_JITTER_S = 30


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
        """A failed fetch raises a Problem, and lists or unlists nothing."""
        async with self._refreshing:
            began, began_wall = time.monotonic(), time.time()
            try:
                rows = await self._context.gateway.listing(self._context.did, key)
            except Refused as refusal:
                if refusal.code == "clock":
                    await self._note_expiries()
                raise
            for row in rows:
                await self._take(row)
            listed = {row.connection_id for row in rows}
            for connection in self._connections.all():
                if connection.listed and connection.id not in listed:
                    await self._connections.change(connection.id, listed=False)
            await self._read_revocations()
            await self._learn_expiries_from_siblings()
            await self._note_expiries()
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

    async def _note_expiries(self) -> None:
        """A gateway with a clock of its own has the last word, and can take back an expiry too."""
        gateway, clock = self._context.gateway, self._context.clock
        if gateway.has_own_clock:
            clock.hear(gateway.now())
        now = gateway.now() if gateway.has_own_clock else clock.now()
        for each in self._connections.all():
            left_s = math.inf if each.expires_at is None else each.expires_at - now
            if left_s <= 0 and not each.found_expired_at:
                await self._connections.change(each.id, found_expired_at=now)
            elif left_s > _CLOCK_JITTER_S and each.found_expired_at and gateway.has_own_clock:
                await self._connections.change(each.id, found_expired_at=0)

    async def _learn_expiries_from_siblings(self) -> None:
        """Of two agents of one owner, the gateway tells the expiry to the acceptor alone."""
        for each in self._connections.all():
            if each.same_owner and each.expires_at is None and not (each.ever_listed or each.is_over):
                theirs = await self._as_sibling_has_it(each)
                if theirs and theirs.peer == self._context.did and theirs.expires_at is not None:
                    await self._connections.change(each.id, expires_at=theirs.expires_at)

    async def _as_sibling_has_it(self, connection: Connection) -> Connection | None:
        context, sibling = self._context, connection.peer
        theirs = stored.get(context.db.reader, sibling, connection.id)
        key = context.running_keys.get((context.gateway.origin, sibling))
        if key and not (theirs and theirs.ever_listed):
            # Its own next poll would be too late for a request that waits now.
            with suppress(Refused):
                for row in await context.gateway.listing(sibling, key):
                    if row.connection_id == connection.id:
                        return with_listing(theirs, row, time.time())
        return theirs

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
