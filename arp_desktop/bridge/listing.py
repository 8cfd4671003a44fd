"""The one poll of the gateway, for what it never pushes: its listing of connections, and revocations."""

import asyncio
import logging
import math
import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from arp_desktop.bridge.connections import Connections
from arp_desktop.bridge.context import Context
from arp_desktop.bridge.signal import Signal
from arp_desktop.cloud.calls import Unreachable
from arp_desktop.cloud.gateway import Refused
from arp_desktop.cloud.reconnecting import Backoff
from arp_desktop.control.events import Notice
from arp_desktop.errors import Problem
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.transitions import (
    ChatSet,
    ExpiryLearned,
    FoundExpired,
    FoundUnexpired,
    GoneFromCloud,
    Listed,
    PausedInCloud,
    RevokedByPeer,
    RevokedInCloud,
    Unlisted,
    after,
)
from arp_desktop.protocol.frames import ListedConnection
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.protocol.names import display_name
from arp_desktop.store import connections as stored

log = logging.getLogger(__name__)

POLL_EVERY_S = 20
_PEERS_AT_ONCE = 8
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
        self._revocations_wanted = asyncio.Event()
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
        """Polls on a timer, and sooner when `fresh` waits. Runs until the bridge stops."""
        self._context.spawn(self._read_revocations_when_wanted())
        loop, backoff, next_poll = asyncio.get_running_loop(), Backoff(), -math.inf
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
            if loop.time() >= next_poll:
                next_poll = loop.time() + POLL_EVERY_S
                self._revocations_wanted.set()
            await asyncio.sleep(_LEAST_GAP_S)
            with suppress(TimeoutError):
                async with asyncio.timeout_at(next_poll):
                    await self._wanted.wait()

    async def refresh(self, key: PrivateKey) -> list[ListedConnection]:
        """Fetches the listing, applies it and returns its rows. A failed fetch raises a Problem."""
        async with self._refreshing:
            began, began_wall = time.monotonic(), time.time()
            try:
                rows = await self._context.gateway.listing(self._context.did, key)
            except Refused as refusal:
                if refusal.code == "clock":
                    await self._note_expiries()
                raise
            listed = {row.connection_id for row in rows}
            after_loss = self._is_first_since_record_was_lost()
            for row in rows:
                await self._apply_row(row, listed, after_loss)
            for connection in self._connections.all():
                if connection.listed and connection.id not in listed:
                    await self._connections.apply(connection.id, Unlisted())
                    self._revocations_wanted.set()
            await self._read_revocations_of_never_listed()
            await self._learn_expiries_from_siblings()
            await self._note_expiries()
            await self._connections.save_again()
            self._fetched_at, self._fetched_at_wall = began, began_wall
            self._refreshed.fire()
            return rows

    async def read_revocations(self) -> None:
        """Ends the listed connections that either side has revoked. A failed lookup waits for the next poll.

        The listing cannot tell: a peer's revocation leaves our side listed, and ours looks like a pause.
        """
        now, ours = self._context.gateway.now(), self._context.did
        watched = [c for c in self._connections.all() if c.ever_listed and not (c.is_over or c.expired(now))]
        unlisted = [each for each in watched if not each.listed]
        places = asyncio.Semaphore(_PEERS_AT_ONCE)

        async def read(did: str) -> None:
            try:
                async with places:
                    await self._end_revoked_by(did, watched)
                if did == ours:
                    await self._explain_unlisted(unlisted)
            except Problem as problem:
                log.debug("%s", problem.cause)

        await asyncio.gather(*map(read, {each.peer for each in watched} | ({ours} if unlisted else set())))

    async def _read_revocations_when_wanted(self) -> None:
        """Runs beside the listing's loop, so that no request waits for a lookup of every peer."""
        while True:
            await self._revocations_wanted.wait()
            self._revocations_wanted.clear()
            await self.read_revocations()

    async def _read_revocations_of_never_listed(self) -> None:
        """These stand in for the listing between two agents of one owner, so a failed lookup raises."""
        watched = [c for c in self._connections.all() if c.same_owner and not (c.ever_listed or c.is_over)]
        for did in {did for each in watched for did in (self._context.did, each.peer)}:
            await self._end_revoked_by(did, watched)

    async def _end_revoked_by(self, did: str, watched: Sequence[Connection]) -> None:
        revoked = await self._context.gateway.revoked_by(did)
        for each in watched:
            if each.id in revoked and did in (self._context.did, each.peer):
                by_peer = did == each.peer and not each.same_owner
                await self._connections.apply(each.id, RevokedByPeer() if by_peer else RevokedInCloud())

    async def _explain_unlisted(self, unlisted: Sequence[Connection]) -> None:
        """A connection that left the listing, and was neither revoked nor replaced, was paused."""
        for each in map(self._connections.latest, unlisted):
            if each.why_unlisted is None and not each.is_over:
                gone = self._may_have_been_replaced(each)
                await self._connections.apply(each.id, GoneFromCloud() if gone else PausedInCloud())

    def _may_have_been_replaced(self, old: Connection) -> bool:
        """A later connection whose invitation we have not seen does not say what it replaced."""
        return self._connections.successor(old) is not None or any(
            each.peer == old.peer and each.created_at > old.created_at and each.role is None
            for each in self._connections.all()
        )

    def _is_first_since_record_was_lost(self) -> bool:
        """Whether no connection has been added since a database was lost or a backup restored."""
        newest = max((each.created_at for each in self._connections.all()), default=0)
        return newest < self._context.settings.now.record_begins

    async def _apply_row(self, row: ListedConnection, listed: Collection[str], after_loss: bool) -> None:
        known = self._connections.get(row.connection_id)
        connection = known or self._connections.first_seen(row.connection_id, row.peer_did, listed)
        if after_loss and not known:
            # What was lost may have said that its chat is narrow.
            connection = after(connection, ChatSet("narrow"))
        connection = await self._connections.apply(connection.id, Listed(row), if_new=connection)
        if connection.hold_reason and connection.is_paused and not (known and known.hold):
            title = f"The connection with {display_name(connection.peer)} is paused"
            self._context.events.publish(Notice(self._context.did, title, connection.hold_reason))

    async def _note_expiries(self) -> None:
        """Records which connections have expired. A gateway with its own clock can take that back too."""
        gateway, clock = self._context.gateway, self._context.clock
        if gateway.has_own_clock:
            clock.hear(gateway.now())
        now = gateway.now() if gateway.has_own_clock else clock.now()
        for each in self._connections.all():
            left_s = math.inf if each.expires_at is None else each.expires_at - now
            if left_s <= 0 and not each.found_expired_at:
                await self._connections.apply(each.id, FoundExpired(now))
            elif left_s > _CLOCK_JITTER_S and each.found_expired_at and gateway.has_own_clock:
                await self._connections.apply(each.id, FoundUnexpired())

    async def _learn_expiries_from_siblings(self) -> None:
        """Of two agents of one owner, the gateway tells the expiry to the acceptor alone."""
        for each in self._connections.all():
            if each.same_owner and each.expires_at is None and not (each.ever_listed or each.is_over):
                theirs = await self._as_sibling_has_it(each)
                if theirs and theirs.peer == self._context.did and theirs.expires_at is not None:
                    await self._connections.apply(each.id, ExpiryLearned(theirs.expires_at))

    async def _as_sibling_has_it(self, connection: Connection) -> Connection | None:
        context, sibling = self._context, connection.peer
        theirs = stored.get(context.db.reader, sibling, connection.id)
        key = context.running_keys.get((context.gateway.origin, sibling))
        if key and not (theirs and theirs.ever_listed):
            # Its own next poll would be too late for a request that waits now.
            with suppress(Refused):
                for row in await context.gateway.listing(sibling, key):
                    if row.connection_id == connection.id:
                        return after(theirs or Connection(id=connection.id, peer=row.peer_did), Listed(row))
        return theirs
