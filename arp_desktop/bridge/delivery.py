"""The outbox: each reply is judged again, posted, and kept until the gateway's receipt."""

import asyncio
import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.bridge.context import Context
from arp_desktop.bridge.judge import CHANGED, Judge
from arp_desktop.bridge.signal import Signal
from arp_desktop.cloud.calls import Unreachable
from arp_desktop.cloud.gateway import Receipt, Refused
from arp_desktop.cloud.link import Link
from arp_desktop.cloud.reconnecting import Backoff
from arp_desktop.control.activity import ActivityEntry, EntryKind
from arp_desktop.control.events import Recorded
from arp_desktop.errors import Problem
from arp_desktop.policy.gate import NOT_SHARED, AskOwner, Deny
from arp_desktop.protocol.envelope import RESPONSE, Message, new_message, seal
from arp_desktop.protocol.frames import OutboundEnvelope
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.protocol.names import display_name
from arp_desktop.store import audit, outbox

GIVE_UP_AFTER_S = 7 * 86400
_POSTS_PER_PEER = 32
# The gateway may take these later: the peer's owner can resume, a quota starts afresh each month, and a clock
# can be set. It also calls an agent unknown when its own database fails.
_RETRY_AFTER_S = {
    "connection_suspended": 60,
    "quota_exceeded": 3600,
    "stale_envelope": 60,
    "unknown_agent": 300,
    "unknown_peer": 300,
}
_WHILE_PAUSED_S = 60
_WHILE_OFFLINE_S = 5
_NOT_SENT = "The answer was not sent."
_MAY_HAVE_LEFT = "The answer was given up, but may already have reached the gateway."
_NOT_TOLD = "The peer was not told that it gets no answer."


@dataclass(frozen=True)
class _Done:
    """The reply has left, or there is nothing left to send."""


@dataclass(frozen=True)
class _RetryAfter:
    seconds: float


def reply_to(entry: ActivityEntry, text: str) -> Message:
    body = {"text": text} | ({"connection_id": entry.connection_id} if entry.connection_id else {})
    return new_message(RESPONSE, entry.agent, entry.peer, body, entry.thid)


class Delivery:
    def __init__(self, context: Context, judge: Judge, link: Link, key: PrivateKey) -> None:
        self._context = context
        self._judge = judge
        self._link = link
        self._key = key
        self._lanes: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_POSTS_PER_PEER)
        )
        self._not_before = 0.0
        # Posted, or perhaps posted before a restart, with no word on whether the gateway took them.
        self._unconfirmed: set[int] = set()
        self.try_again = Signal()
        self.unsent: Counter[str] = Counter()

    def resume(self) -> None:
        sql = self._context.db.reader
        for entry in filter(None, (audit.get(sql, each) for each in outbox.unsent(sql, self._context.did))):
            self._unconfirmed.add(entry.id)
            self.send(entry, arrived=-math.inf)

    def send(self, entry: ActivityEntry, arrived: float) -> None:
        """For a reply that is in the outbox. It stays there, not in memory, while it waits."""
        self.unsent[entry.peer] += 1
        self._context.spawn(self._deliver(entry, arrived))

    async def _deliver(self, entry: ActivityEntry, arrived: float) -> None:
        backoff = Backoff()
        try:
            while True:
                try:
                    async with self._lanes[entry.peer]:
                        outcome = await self._try_to_send(entry, arrived)
                except Problem as failure:
                    if isinstance(failure, Unreachable) and failure.retry_after_s:
                        self._not_before = time.monotonic() + failure.retry_after_s
                    await self.try_again.wait(backoff.next_wait_s())
                    continue
                match outcome:
                    case _Done():
                        return self._context.db.write_lazily(lambda sql: outbox.remove(sql, entry.id))
                    case _RetryAfter(seconds):
                        await self.try_again.wait(seconds)
                    case Deny(temporary=True):
                        await self._context.changed.wait(_WHILE_PAUSED_S)
                    case Deny():
                        return await self._drop(entry, outcome)
        finally:
            self.unsent[entry.peer] -= 1
            self._unconfirmed.discard(entry.id)

    async def _try_to_send(self, entry: ActivityEntry, arrived: float) -> _Done | _RetryAfter | Deny:
        """Checks that the reply may still leave, then posts it to the gateway once."""
        if (slow_down_s := self._not_before - time.monotonic()) > 0:
            return _RetryAfter(slow_down_s)
        await self._judge.catch_up(arrived)
        # A refusal holds nothing private, so it goes to whoever has the name.
        nobody_there = entry.allowed and await self._judge.check_peer(
            entry.connection_id, arrived, key_vouched=True
        )
        reply = outbox.load(self._context.db.reader, entry.id)
        if reply is None:
            return CHANGED if entry.allowed else _Done()
        if time.time() > (reply.caller_waits_until or math.inf):
            return Deny("The A2A client had stopped waiting, after 2 minutes.", error="undelivered")
        if self._context.clock.now() - entry.at > GIVE_UP_AFTER_S:
            return Deny("It could not be delivered within 7 days.", error="undelivered")
        if reply.basis and (refusal := await self._judge_again(entry, reply.basis)):
            return refusal
        if nobody_there:
            return _RetryAfter(_RETRY_AFTER_S["unknown_agent"])
        # The gateway refuses an envelope over 5 minutes old. The id stays, so the peer can tell a repeat.
        message = msgspec.structs.replace(reply.message, created_time=int(time.time()))
        envelope = seal(message, self._key)
        try:
            receipt = await self._context.gateway.post(entry.peer, envelope)
        except Unreachable as failure:
            if not failure.never_taken:
                self._unconfirmed.add(entry.id)
            raise
        self._context.report(f"answers to {entry.peer}", _why_answers_wait(entry.peer, receipt))
        if receipt.accepted:
            return _Done()
        if receipt.reason == "unknown_agent" and reply.caller_waits_until:
            # An A2A client need not have an agent at the gateway. Then only the socket reaches it.
            frame = OutboundEnvelope(entry.peer, envelope, message.id, message.type, entry.connection_id)
            return _Done() if await self._link.send(frame) else _RetryAfter(_WHILE_OFFLINE_S)
        if receipt.reason in _RETRY_AFTER_S:
            return _RetryAfter(_RETRY_AFTER_S[receipt.reason])
        return Deny(f"The gateway refused it ({receipt.reason}).", error="undelivered")

    async def _judge_again(self, entry: ActivityEntry, basis: outbox.WhyAllowed) -> Deny | None:
        verdict = await self._judge.recheck(
            entry.connection_id, entry.peer, basis.request, basis.how_received, basis.sources
        )
        if isinstance(verdict, Deny):
            return verdict
        if isinstance(verdict, AskOwner) and not basis.approved:
            return Deny("Your permission for it had ended.", NOT_SHARED)
        obligations = verdict.if_allowed.obligations
        met = msgspec.json.encode(basis.obligations)
        if any(msgspec.json.encode(obligation.as_raw()) not in met for obligation in obligations):
            return Deny("The connection's obligations changed.", CHANGED.told)
        return None

    async def _drop(self, entry: ActivityEntry, refusal: Deny) -> None:
        """Records that the reply was given up, and tells the peer where the gateway will carry that."""
        if not entry.allowed:
            kind, what_happened = EntryKind.DENIED, _NOT_TOLD
        elif entry.id in self._unconfirmed:
            kind, what_happened = EntryKind.DENIED, _MAY_HAVE_LEFT
        else:
            kind, what_happened = EntryKind.ANSWER_DROPPED, _NOT_SENT
        tell = refusal.error != "undelivered"
        record = audit.Record(
            direction="in",
            peer=entry.peer,
            connection_id=entry.connection_id,
            # The entry whose answer this was: a peer may put several requests on one thread.
            msg_id=str(entry.id),
            thid=entry.thid,
            action=entry.action,
            project=entry.project,
            kind=kind,
            reason=f"{what_happened} {refusal.reason}",
            answer=refusal.reply() if tell else "",
        )

        def replace(sql: Sql) -> ActivityEntry:
            given_up = outbox.load(sql, entry.id)
            waits_until = given_up.caller_waits_until if given_up else None
            outbox.remove(sql, entry.id)
            dropped = audit.append(sql, entry.agent, record)
            if tell:
                told = outbox.Reply(reply_to(dropped, record.answer), caller_waits_until=waits_until)
                outbox.add(sql, dropped.id, entry.agent, told)
            return dropped

        dropped = await self._context.commit(replace)
        self._context.events.publish(Recorded(dropped))
        if tell:
            self.send(dropped, time.monotonic())


def _why_answers_wait(peer: str, receipt: Receipt) -> Problem | None:
    """For the refusals that a person has to put right."""
    if receipt.reason == "quota_exceeded":
        return Problem(
            f"{display_name(peer)} has used up its plan's messages for this month, so answers to it wait.",
            "The count starts afresh each month. Answers are kept for 7 days.",
            code="quota",
        )
    return Refused(receipt.reason) if receipt.reason == "stale_envelope" else None
