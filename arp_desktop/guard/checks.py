"""Checks on what a bot does for a peer, through the pipeline's own Gatekeeper."""

import asyncio
import itertools
import math
import time
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from sqlite3 import Connection as Sql
from typing import Any

import msgspec

from arp_desktop.bridge.approvals import ALLOWED_BY_OWNER, ANSWER_WITHIN_S
from arp_desktop.bridge.pipeline import VOUCHED_S, Allowed, PeerStatus, RequestSummary
from arp_desktop.errors import Problem
from arp_desktop.guard.answers import fulfilled, result_obligations
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.cloud_sync import catch_up
from arp_desktop.policy.access import Answer
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.gate import (
    NO_TERMS,
    NOT_ACTIVE,
    AskOwner,
    Denied,
    Deny,
    Pass,
    Verdict,
    admit_call,
    answer_obligations,
    counted_as,
)
from arp_desktop.policy.obligations import WINDOW_SECONDS, Obligation, Unmeetable
from arp_desktop.policy.permits import Call, could_permit
from arp_desktop.policy.requests import MAX_CHAT_LENGTH, UseTool
from arp_desktop.store import connections as stored
from arp_desktop.store.inbox import Prompt
from arp_desktop.wording import storable

LISTING_WITHIN_S = 10

_OFFLINE = Deny("The gateway cannot be reached to confirm that the connection is still active.", NOT_ACTIVE)


@dataclass(frozen=True)
class Decision:
    allowed: bool
    # Fit for the peer to read. The chain has the owner's version.
    reason: str = ""
    obligations: tuple[Obligation, ...] = ()
    policies_fired: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.allowed


class NotAllowed(Problem):
    """A refusal as the program gets it. Its cause is fit for the peer to read."""


class Checks:
    def __init__(self, workspace: Workspace, agent: Agent) -> None:
        self._workspace = workspace
        self._agent = agent
        self._bridge = agent.bridge
        self._gatekeeper = agent.bridge.gatekeeper
        self._context = agent.bridge.context
        # Clear of the inbox's row ids, which number the other approvals.
        self._approval_ids = itertools.count(10**9)

    async def check(self, call: Call, connection_id: str) -> Decision:
        """Judges, counts and records a call that the bot is about to make, asking the owner if need be."""
        call_id, reason = str(uuid.uuid4()), "The call was allowed."

        def summary() -> RequestSummary:
            return self._summarize(connection_id, call, call_id)

        def judge_and_count(sql: Sql) -> Pass | AskOwner:
            # In one transaction, so that calls made together cannot pass a limit.
            verdict = self._judge(sql, summary(), call)
            self._gatekeeper.count(sql, summary(), verdict.if_allowed)
            return verdict

        async def admit() -> Pass | AskOwner:
            await self._catch_up(connection_id)
            return await self._context.commit(judge_and_count)

        async def judge_again() -> Pass | AskOwner:
            return self._judge(self._context.db.reader, summary(), call)

        try:
            verdict = await admit()
            if isinstance(verdict, AskOwner):
                prompt = Prompt(time.time() + ANSWER_WITHIN_S, None)
                await self._gatekeeper.ask_owner(
                    next(self._approval_ids), summary(), verdict, prompt, judge_again
                )
                verdict, reason = await admit(), ALLOWED_BY_OWNER
        except Denied as denied:
            await self._record(summary(), denied.refusal)
            return Decision(False, denied.refusal.told or denied.refusal.reason)
        passed = verdict.if_allowed
        await self._record(summary(), Allowed(Answer(""), passed, reason))
        return Decision(True, "", passed.obligations, passed.fired)

    async def could_allow(self, calls: Mapping[str, Call | None], connection_id: str) -> set[str]:
        """Picks the tools that some call could be allowed for. It counts and records nothing.

        Each comes with its call without arguments, or None where there is no such call.
        """
        connection = self._bridge.connections.get(connection_id)
        if connection is None or connection.terms is None:
            return set()
        grants = [grant.policies for grant in (connection.narrowed_to, connection.terms) if grant]
        return {
            name
            for name, call in calls.items()
            if call is None
            or all(could_permit(each, connection.peer, connection.id, call) for each in grants)
        }

    async def egress(self, data: object, connection_id: str, also: tuple[Obligation, ...] = ()) -> Any:
        """Meets the obligations on a response that the program sends itself, and records it."""
        async with self._recording_refusals(connection_id):
            connection = self._bridge.connections.get(connection_id)
            await self._catch_up(connection_id)
            if connection and connection.terms is None and connection.seen_obligations is None:
                raise Denied(NO_TERMS)
            obligations = tuple(dict.fromkeys(self._obligations_on_answers(connection_id) + also))
            met = fulfilled(data, obligations, self._summarize(connection_id).peer)
        answer = Answer(met if isinstance(met, str) else _shown(met))
        allowed = Allowed(answer, Pass(obligations), "The bot's response met the obligations.")
        await self._record(self._summarize(connection_id), allowed)
        return met

    async def preview(self, data: object, connection_id: str) -> Any:
        """Meets the obligations on a response, and leaves it to the pipeline to send and record."""
        async with self._recording_refusals(connection_id):
            return fulfilled(
                data, self._obligations_on_answers(connection_id), self._summarize(connection_id).peer
            )

    async def tool_result(self, data: object, connection_id: str, decision: Decision) -> Any:
        """Returns what the bot may see of a tool's result."""
        async with self._recording_refusals(connection_id):
            obligations = result_obligations(
                decision.obligations, self._obligations_on_answers(connection_id)
            )
            return fulfilled(data, obligations, self._summarize(connection_id).peer)

    async def record_unattributed(self, refusal: Deny, call: Call | None) -> None:
        """Records the refusal of a call, or else of a response, that belongs to no connection."""
        await self._record(self._summarize(None, call), refusal)

    async def _catch_up(self, connection_id: str) -> None:
        """Waits for a recent listing, since no gateway has just vouched for this connection."""
        known = self._bridge.connections.get(connection_id)
        since = time.monotonic() - (VOUCHED_S if known and known.known_to_gateway else 0)
        try:
            async with asyncio.timeout(LISTING_WITHIN_S):
                await self._bridge.listing.fresh(since)
                known = self._bridge.connections.get(connection_id)
                # The owner's account has the terms, and the next poll would be too late for this call.
                if known and known.terms is None and self._workspace.accounts.is_signed_in(self._agent):
                    await catch_up(self._workspace, [self._agent])
                peer_status = await self._gatekeeper.catch_up(connection_id, -math.inf, key_vouched=False)
        except TimeoutError:
            raise Denied(_OFFLINE) from None
        if peer_status is PeerStatus.GONE:
            raise Denied(Deny("The gateway no longer knows the peer.", NOT_ACTIVE))

    def _judge(self, sql: Sql, summary: RequestSummary, call: Call) -> Pass | AskOwner:
        def decide(connection: Connection) -> Verdict:
            now, use = time.time(), (self._context.did, connection.id, summary.msg_id, summary.action)
            nth_today = 1 + stored.other_uses(sql, *use, now - WINDOW_SECONDS["day"])
            return admit_call(connection, call, nth_today, now)

        return self._gatekeeper.judge(summary, decide)

    def _obligations_on_answers(self, connection_id: str) -> tuple[Obligation, ...]:
        """Checks that the connection is active, and returns what binds any answer on it."""
        verdict = self._gatekeeper.judge(
            self._summarize(connection_id), lambda each: Pass(answer_obligations(each))
        )
        return verdict.if_allowed.obligations

    def _summarize(
        self, connection_id: str | None, call: Call | None = None, call_id: str = ""
    ) -> RequestSummary:
        """Describes a call or, without one, a response."""
        connection, msg_id = self._bridge.connections.get(connection_id), call_id or str(uuid.uuid4())
        peer = connection.peer if connection else "an unknown sender"
        summary = RequestSummary(peer=peer, connection_id=connection_id, msg_id=msg_id, thid=msg_id)
        if call is None:
            return summary
        action = storable(counted_as(connection, call)) if connection else UseTool.action
        return replace(summary, action=action, project=call.resource.id, asked=_shown(dict(call.context)))

    @asynccontextmanager
    async def _recording_refusals(self, connection_id: str) -> AsyncIterator[None]:
        """Records a refusal of the response, or an obligation that cannot be met, and raises NotAllowed."""
        try:
            yield
        except (Denied, Unmeetable) as error:
            refusal = error.refusal if isinstance(error, Denied) else Deny(str(error))
            await self._record(self._summarize(connection_id), refusal)
            raise NotAllowed(refusal.told or refusal.reason, code=refusal.error) from None

    async def _record(self, summary: RequestSummary, outcome: Allowed | Deny) -> None:
        # The program gives these, in any length and perhaps with characters that SQLite refuses.
        summary = replace(
            summary,
            connection_id=summary.connection_id and storable(summary.connection_id[:256]),
            action=summary.action[:100],
            project=summary.project and storable(summary.project[:256]),
            asked=summary.asked[:MAX_CHAT_LENGTH],
        )
        outcome = replace(outcome, reason=storable(outcome.reason))
        reply = outcome.answer.text if isinstance(outcome, Allowed) else ""
        entry = await self._context.commit(lambda sql: self._gatekeeper.record(sql, summary, outcome, reply))
        self._gatekeeper.announce(entry, outcome)


def _shown(value: object) -> str:
    try:
        return msgspec.json.encode(value, enc_hook=repr).decode()
    except (TypeError, ValueError, RecursionError):
        return "(not JSON)"
