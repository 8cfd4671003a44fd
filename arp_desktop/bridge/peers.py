"""Peers' keys and owners, as the gateway publishes them."""

import asyncio
import time

from arp_desktop.bridge.context import Context
from arp_desktop.cloud.backoff import Backoff
from arp_desktop.cloud.calls import Unreachable
from arp_desktop.cloud.gateway import AgentDocument
from arp_desktop.control.events import PeerKeyChanged
from arp_desktop.protocol.envelope import Envelope

# How long a key that its owner has replaced is still believed.
KEY_TRUSTED_S = 300
ASK_AGAIN_AFTER_S = (0.5, 2, 10, 30, 80)
_MOST_PEERS = 1024


class Peers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: dict[str, tuple[float, AgentDocument | None]] = {}
        self._fetching = asyncio.Lock()

    async def signed(self, envelope: Envelope) -> bool:
        """Whether its sender signed it. Waits while the gateway cannot say."""
        sender, now = envelope.message.sender, time.monotonic()
        for since in (now - KEY_TRUSTED_S, now):
            document = await self._document(sender, since)
            if document and envelope.signed_by(document.public_key):
                return True
        return False

    async def wait_until_known(self, did: str) -> None:
        """For the sender of a relayed message. The gateway calls anyone unknown while its database fails."""
        since = time.monotonic() - KEY_TRUSTED_S
        for wait_s in ASK_AGAIN_AFTER_S:
            if await self._document(did, since):
                return
            await asyncio.sleep(wait_s)
            since = time.monotonic()

    async def has_our_owner(self, did: str) -> bool:
        document = await self._document(did, time.monotonic() - KEY_TRUSTED_S)
        return document is not None and document.owner_did == self._context.identity.owner_did

    async def _document(self, did: str, since: float) -> AgentDocument | None:
        backoff = Backoff()
        while (known := self._known.get(did)) is None or known[0] < since:
            try:
                async with self._fetching:
                    if self._known.get(did) is known:
                        await self._fetch(did)
            except Unreachable as failure:
                await asyncio.sleep(max(backoff.next_wait_s(), failure.retry_after_s))
        return known[1]

    async def _fetch(self, did: str) -> None:
        began = time.monotonic()
        document = await self._context.gateway.document(did)
        _, before = self._known.pop(did, (0, None))
        if len(self._known) >= _MOST_PEERS:
            del self._known[next(iter(self._known))]
        self._known[did] = (began, document)
        if before and document and before.public_key != document.public_key:
            self._context.events.publish(PeerKeyChanged(self._context.did, did))
