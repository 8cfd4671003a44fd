"""Admission, on facts that are fresh enough."""

import asyncio
import math
import time
from collections.abc import Collection

from arp_desktop.bridge.connections import Connections
from arp_desktop.bridge.context import Context
from arp_desktop.bridge.listing import Listing
from arp_desktop.bridge.peers import KEY_TRUSTED_S, Peers
from arp_desktop.notes.source import PermittedNotes, Source
from arp_desktop.policy.access import NoteRef
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.gate import (
    NOT_ACTIVE,
    NOT_SHARED,
    Deny,
    HowReceived,
    Verdict,
    access_for,
    admit,
    why_closed,
)
from arp_desktop.policy.requests import Request
from arp_desktop.policy.transitions import FoundSameOwner, RequestRelayed

# A live request shows that its connection was active just then. Past this, ask the gateway again, so that
# a slow answer does not outlive a revocation made in the browser.
VOUCHED_S = 2

CHANGED = Deny(
    "A note in the answer was edited, retagged, held back or forgotten.",
    "The answer changed on its way. Ask again.",
)
_NOBODY_THERE = Deny("The gateway no longer knows the peer.", NOT_ACTIVE)


class Judge:
    def __init__(
        self,
        context: Context,
        connections: Connections,
        listing: Listing,
        peers: Peers,
        source: Source | None,
    ) -> None:
        self._source = source
        self._context = context
        self._connections = connections
        self._listing = listing
        self._peers = peers
        self._noting = asyncio.Lock()

    async def learn(
        self, connection_id: str | None, peer: str, how_received: HowReceived, arrived: float
    ) -> None:
        """Brings what we know of the connection up to date with a request that has just come."""
        known = self._connections.get(connection_id)
        # The listing also puts an expiry on record.
        just_expired = known and known.expired(self._context.gateway.now()) and not known.found_expired_at
        if just_expired or not (how_received.live and known and known.known_to_gateway):
            await self._listing.fresh(since=arrived)
        if connection_id and self._is_unknown(connection_id) and await self._peers.has_our_owner(peer):
            new = Connection(id=connection_id, peer=peer, created_at=time.time())
            if self._connections.latest(new).peer == peer:
                # Its revocations are read along with the listing, and no request may be judged before that.
                self._listing.doubt()
                await self._connections.apply(connection_id, FoundSameOwner(), if_new=new)
        # In turn, or a second chat would overtake the first while that waits for the disk.
        async with self._noting:
            known = self._connections.get(connection_id)
            if how_received.obligations is not None and known and known.peer == peer:
                await self._connections.apply(known.id, RequestRelayed(how_received.obligations))

    async def catch_up(self, arrived: float) -> None:
        """Waits until a verdict on a request that came at this monotonic time can be trusted."""
        lately = time.monotonic() - VOUCHED_S
        await self._listing.fresh(since=lately if arrived < lately else -math.inf)

    async def check_peer(self, connection_id: str | None, arrived: float, key_vouched: bool) -> Deny | None:
        """As `catch_up`, and compares the peer with its pin. Refuses a name that nobody holds any more.

        `key_vouched` is for a request that the gateway checked, as it came, against the peer's present key.
        """
        await self.catch_up(arrived)
        connection, now = self._connections.get(connection_id), time.monotonic()
        if connection is None or connection.is_over:
            return None
        if now - arrived > VOUCHED_S:
            since = now - VOUCHED_S
        else:
            since = now - KEY_TRUSTED_S if key_vouched else arrived
        document = await self._peers.wait_and_check_pin(connection, since)
        # That may have waited out an outage.
        await self._listing.fresh()
        return _NOBODY_THERE if connection.pinned and document is None else None

    def verdict(
        self, connection_id: str | None, peer: str, request: Request, how_received: HowReceived
    ) -> Verdict:
        """A refusal for good comes before a pause, which would only hold the answer."""
        context, connection = self._context, self._connections.get(connection_id)
        refusal = why_closed(connection, peer, context.gateway.now(), context.settings.now.sharing_paused)
        if connection is None or (refusal and not refusal.temporary):
            assert refusal
            return refusal
        if connection.pinned and how_received.asked_by not in (None, connection.pinned.holder):
            return Deny("The peer's name has changed hands since it asked.", NOT_SHARED)
        verdict = admit(connection, request, how_received, time.time())
        return verdict if isinstance(verdict, Deny) else refusal or verdict

    async def recheck(
        self,
        connection_id: str | None,
        peer: str,
        request: Request,
        how_received: HowReceived,
        sources: Collection[NoteRef],
    ) -> Verdict:
        """The verdict on an answer that was made earlier from `sources`: during a prompt, after it, and
        before each attempt to send. Raises a Problem when the notes cannot be checked now.
        """
        checked = None
        # The connection may change while the notes are being checked.
        while sources and (connection := self._connections.get(connection_id)) and connection is not checked:
            access = access_for(connection, request, ())
            if not (self._source and await PermittedNotes(self._source, access).still_has(sources)):
                return CHANGED
            checked = connection
        return self.verdict(connection_id, peer, request, how_received)

    def _is_unknown(self, connection_id: str) -> bool:
        known = self._connections.get(connection_id)
        return not (known and known.was_accepted)
