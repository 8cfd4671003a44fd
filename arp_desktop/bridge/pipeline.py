"""The path of every message: inbox, verify, answer, then audit and outbox in one commit."""

import asyncio
import logging
import sqlite3
import time
from collections import Counter
from contextlib import suppress
from sqlite3 import Connection as Sql

from arp_desktop.answerers.base import Answerer
from arp_desktop.bridge.answering import TOLD_OF_FAILURE, Answered, Answering
from arp_desktop.bridge.case import IncomingRequest, connection_id_of, without_words, words_of
from arp_desktop.bridge.context import Context
from arp_desktop.bridge.delivery import Delivery, reply_to
from arp_desktop.bridge.outgoing import Threads
from arp_desktop.bridge.peers import Peers
from arp_desktop.control.activity import ActivityEntry, EntryKind
from arp_desktop.control.events import Notice, Recorded
from arp_desktop.policy.gate import UNCONFIRMED, Deny, HowReceived, understand
from arp_desktop.policy.obligations import Notify, of_kind
from arp_desktop.policy.requests import Request, action_of
from arp_desktop.policy.scopes import describe
from arp_desktop.protocol.envelope import (
    A2A_CLIENT_WAITS_S,
    A2A_PREFIX,
    REQUEST,
    RESPONSE,
    BadEnvelope,
    Envelope,
    Message,
    read_envelope,
)
from arp_desktop.protocol.frames import NOT_RELAYED, TOO_LARGE, InboundMessage
from arp_desktop.protocol.names import display_name, is_did
from arp_desktop.store import audit, inbox, outbox
from arp_desktop.store.inbox import NeverStored, Received

log = logging.getLogger(__name__)

MAX_ENVELOPE_BYTES = 4 * 1024 * 1024
# What may wait in the inbox. A message counts for its size plus a share, which bounds small ones too.
BACKLOG_BYTES_PER_PEER = 24 * 1024 * 1024
BACKLOG_BYTES_PER_AGENT = 72 * 1024 * 1024
MOST_UNSENT_PER_PEER = 5000
_SHARE_BYTES = 4096
_TURN_AWAY_WITHIN_S = 10

_BUSY = Deny("Too many of its requests were already waiting.", "The agent is busy. Ask again later.", "busy")


class Pipeline:
    def __init__(
        self,
        context: Context,
        peers: Peers,
        answerer: Answerer,
        answering: Answering,
        delivery: Delivery,
        threads: Threads,
    ) -> None:
        self._context = context
        self._peers = peers
        self._answerer = answerer
        self._answering = answering
        self._delivery = delivery
        self._threads = threads
        self._backlog: Counter[str | None] = Counter()
        self._under_way: dict[tuple[str, str], Received] = {}

    def resume(self) -> None:
        # Of two copies of one message, the one that the agent may have begun on must be the one that counts.
        unfinished = inbox.unfinished(self._context.db.reader, self._context.did)
        for received in sorted(unfinished, key=lambda each: not (each.started or each.prompt)):
            self._begin(received)

    async def store(self, frame: InboundMessage) -> bool:
        """True once the message, or our refusal of it, is on disk."""
        try:
            if len(frame.envelope) > MAX_ENVELOPE_BYTES or frame.decision == TOO_LARGE:
                too_large = Deny(f"The message is larger than {MAX_ENVELOPE_BYTES // 2**20} MiB.")
                await self._finish(Received(0, time.time(), frame), None, None, too_large)
            elif self._is_full(frame):
                await self._turn_away(frame)
            else:
                received = Received(next(self._context.inbox_ids), time.time(), frame)
                # Checks and reads need not wait for the disk: an effect first commits a change to this row.
                self._begin(received)
                await self._context.try_commit(lambda sql: inbox.add(sql, self._context.did, received))
        except sqlite3.Error:
            return False
        return True

    def _is_full(self, frame: InboundMessage) -> bool:
        return (
            self._backlog[frame.peer_did] + _weight(frame) > BACKLOG_BYTES_PER_PEER
            or self._backlog.total() > BACKLOG_BYTES_PER_AGENT
            or self._delivery.unsent[frame.peer_did or ""] >= MOST_UNSENT_PER_PEER
        )

    async def _turn_away(self, frame: InboundMessage) -> None:
        """Refuses without the inbox, while the link holds back further frames."""
        received = Received(0, time.time(), frame)
        envelope: Envelope | Deny = _BUSY
        with suppress(TimeoutError):
            envelope = await asyncio.wait_for(self._verify(received), _TURN_AWAY_WITHIN_S)
        await self._handle(received, envelope, time.monotonic(), busy=True)

    def _begin(self, received: Received) -> None:
        async def run() -> None:
            try:
                with suppress(NeverStored):
                    await self._handle(received, await self._verify(received), arrived)
            finally:
                self._backlog[peer] -= weight
                if not self._backlog[peer]:
                    del self._backlog[peer]

        arrived, peer, weight = time.monotonic(), received.frame.peer_did, _weight(received.frame)
        self._backlog[peer] += weight
        self._context.spawn(run())

    async def _handle(
        self, received: Received, envelope: Envelope | Deny, arrived: float, busy: bool = False
    ) -> None:
        if isinstance(envelope, Deny):
            return await self._finish(received, None, None, envelope)
        message = envelope.message
        name = (message.sender, message.id)
        if await self._is_copy(message):
            return self._context.db.write_lazily(lambda sql: inbox.remove(sql, received.id))
        self._under_way[name] = received
        try:
            if message.type == RESPONSE:
                if self._peers.is_unconfirmed(message.sender):
                    await self._finish(received, message, None, UNCONFIRMED)
                elif not (envelope.signature and await self._threads.take_answer(received, message)):
                    await self._finish(
                        received, message, None, Deny("It answers nothing that this agent asked.")
                    )
                return None
            request = self._understand(received, message)
            if isinstance(request, Deny):
                return await self._finish(received, message, None, request)
            how_received = HowReceived(
                received.frame.obligations if received.frame.live else None,
                signed=envelope.signature is not None,
                relayed=received.frame.decision != NOT_RELAYED,
                data_answers=self._answering.action_runner is not None,
            )
            case = IncomingRequest(received, message, request, how_received, arrived)
            await self._finish(received, message, case, _BUSY if busy else await self._answer(case))
        finally:
            if self._under_way.get(name) is received:
                del self._under_way[name]

    async def _is_copy(self, message: Message) -> bool:
        """Of a message that is on disk. One that could not be stored gives way to its copy."""
        db, name = self._context.db, (message.sender, message.id)
        while earlier := self._under_way.get(name):
            await db.settle()
            if inbox.holds(db.reader, earlier.id):
                return True
            if self._under_way.get(name) is earlier:
                del self._under_way[name]
        return inbox.was_seen(db.reader, self._context.did, message)

    async def _verify(self, received: Received) -> Envelope | Deny:
        frame = received.frame
        try:
            envelope = read_envelope(frame.envelope)
        except BadEnvelope as error:
            return Deny(f"The message was refused: {error}.")
        message = envelope.message
        if message.sender != (frame.peer_did or message.sender):
            return Deny("Its sender is not the one that the gateway named.")
        if self._context.did not in message.to:
            return Deny("It is addressed to another agent.")
        # It was verified before a restart. While it waited for the key, a redelivery could overtake it.
        if received.started or received.prompt or envelope.signature is None:
            return envelope
        await self._peers.wait_until_known(message.sender)
        if not await self._peers.signed(envelope):
            return Deny("The gateway shows no key of its sender that fits its signature.")
        return envelope

    def _understand(self, received: Received, message: Message) -> Request | Deny:
        if message.type != REQUEST:
            return Deny("The message is of a type that this agent does not know.")
        if received.frame.decision not in ("allow", NOT_RELAYED):
            return Deny("The gateway denied it.")
        record_begins = max(received.received_at - inbox.RECORD_S, self._context.settings.now.record_begins)
        if message.created_time is not None and message.created_time < record_begins:
            return Deny("The request is too old to tell whether it has already run. Ask again.")
        return understand(message.body, self._answerer.actions)

    async def _answer(self, case: IncomingRequest) -> Answered | Deny:
        try:
            return await self._answering.answer(case)
        except NeverStored:
            raise
        except Exception as error:
            log.exception("%s: answering failed", self._context.did)
            reason = f"The app failed while answering ({type(error).__name__})."
            return Deny(reason, TOLD_OF_FAILURE, "agent_error")

    async def _finish(
        self,
        received: Received,
        message: Message | None,
        case: IncomingRequest | None,
        outcome: Answered | Deny,
    ) -> None:
        """`message` is None unless it was verified, and only a verified request gets a reply."""
        did = self._context.did
        replies = (
            message is not None
            and message.type != RESPONSE
            and (
                isinstance(outcome, Answered)
                or self._delivery.unsent[message.sender] < 2 * MOST_UNSENT_PER_PEER
            )
        )
        record = _record(received, message, case, outcome, replies)
        basis = None
        if case and isinstance(outcome, Answered):
            request = without_words(case.request)
            basis = outbox.WhyAllowed(
                request, case.how_received, case.approved, record.obligations, outcome.answer.sources
            )

        is_a2a = received.frame.envelope.startswith(A2A_PREFIX)
        waits_until = received.received_at + A2A_CLIENT_WAITS_S if is_a2a else None

        def write(sql: Sql) -> ActivityEntry:
            # First, so that one which a full disk kept out of the inbox ends here and does not wait for room.
            inbox.remove(sql, received.id)
            entry = audit.append(sql, did, record)
            if message:
                inbox.mark_seen(sql, did, message, entry.at)
            if replies:
                outbox.add(
                    sql, entry.id, did, outbox.Reply(reply_to(entry, record.answer), basis, waits_until)
                )
            return entry

        # One that is not in the inbox has not been acknowledged, so it need not wait out a full disk.
        entry = await (self._context.commit(write) if received.id else self._context.try_commit(write))
        if replies:
            self._delivery.send(entry, case.arrived if case else time.monotonic())
        self._context.events.publish(Recorded(entry))
        if isinstance(outcome, Answered) and of_kind(outcome.passed.obligations, Notify):
            asked = f"{display_name(entry.peer)} asked to {describe(entry.action, entry.project)}"
            self._context.events.publish(Notice(did, asked, "It was answered. The terms say to tell you."))


def _weight(frame: InboundMessage) -> int:
    return len(frame.envelope) + _SHARE_BYTES


def _record(
    received: Received,
    message: Message | None,
    case: IncomingRequest | None,
    outcome: Answered | Deny,
    replies: bool,
) -> audit.Record:
    claimed_peer = received.frame.peer_did or ""
    claimed_id = received.frame.msg_id[:256]
    answered = outcome if isinstance(outcome, Answered) else None
    refusal = outcome if isinstance(outcome, Deny) else None
    return audit.Record(
        direction="in",
        peer=message.sender if message else claimed_peer if is_did(claimed_peer) else "an unknown sender",
        connection_id=connection_id_of(received, message),
        msg_id=message.id if message else claimed_id,
        thid=message.thread if message else claimed_id,
        action=action_of(message.body) if message and message.type == REQUEST else "",
        project=case.request.project if case else None,
        kind=refusal.kind if refusal else EntryKind.ANSWERED,
        reason=refusal.reason if refusal else "You allowed it." if case and case.approved else "",
        withheld=answered.answer.withheld if answered else 0,
        policies_fired=answered.passed.fired if answered else (),
        obligations=tuple(obligation.as_raw() for obligation in answered.passed.obligations)
        if answered
        else (),
        asked=words_of(case.request) if case else "",
        answer=answered.answer.text if answered else refusal.reply() if refusal and replies else "",
        sources=tuple(source.path for source in answered.answer.sources) if answered else (),
    )
