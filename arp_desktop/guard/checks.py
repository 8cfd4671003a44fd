"""The gate for what a bot does on a connection: the bridge's admission, approvals, limits and chain."""

import asyncio
import itertools
import math
import time
import uuid
from dataclasses import dataclass
from sqlite3 import Connection as Sql
from typing import Any

import msgspec

from arp_desktop.bridge.approvals import ANSWER_WITHIN_S
from arp_desktop.bridge.judge import VOUCHED_S
from arp_desktop.control.activity import EntryKind
from arp_desktop.control.approvals import Approval
from arp_desktop.control.events import Notice, Recorded
from arp_desktop.errors import Problem
from arp_desktop.guard.answers import fulfilled, result_obligations
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.cloud_sync import catch_up
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.gate import (
    NO_TERMS,
    NOT_ACTIVE,
    AskOwner,
    Deny,
    Pass,
    Verdict,
    admit_call,
    answer_obligations,
    counted_as,
    over_limit,
    why_closed,
)
from arp_desktop.policy.obligations import WINDOW_SECONDS, Notify, Obligation, RateLimit, Unmeetable, of_kind
from arp_desktop.policy.permits import Call
from arp_desktop.policy.requests import MAX_CHAT_LENGTH, UseTool
from arp_desktop.policy.scopes import describe
from arp_desktop.protocol.names import display_name
from arp_desktop.store import audit
from arp_desktop.store import connections as stored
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


class Denied(Problem):
    def __init__(self, refusal: Deny) -> None:
        super().__init__(refusal.told or refusal.reason, code=refusal.error)
        self.refusal = refusal


class Checks:
    def __init__(self, workspace: Workspace, agent: Agent) -> None:
        self._workspace = workspace
        self._agent = agent
        self._bridge = agent.bridge
        self._context = agent.bridge.context
        # Clear of the inbox's row ids, which number the other approvals.
        self._approval_ids = itertools.count(10**9)

    async def check(self, call: Call, connection_id: str) -> Decision:
        use_id = str(uuid.uuid4())

        async def judge() -> Verdict:
            if refusal := await self._catch_up(connection_id):
                return refusal
            return await self._context.commit(lambda sql: self._judge(sql, call, connection_id, use_id))

        verdict = await judge()
        asked = isinstance(verdict, AskOwner)
        if isinstance(verdict, AskOwner):
            verdict = await self._ask_owner(call, connection_id, verdict) or await judge()
        outcome = verdict if isinstance(verdict, Deny) else verdict.if_allowed
        await self.record(connection_id, outcome, call=call, asked_owner=asked)
        if isinstance(outcome, Deny):
            return Decision(False, outcome.told or outcome.reason)
        return Decision(True, "", outcome.obligations, outcome.fired)

    async def egress(self, data: object, connection_id: str, also: tuple[Obligation, ...] = ()) -> Any:
        """For a response that the program sends itself. Raises Denied."""
        connection = self._bridge.connections.get(connection_id)
        unknown = connection and connection.terms is None and connection.seen_obligations is None
        if refusal := await self._catch_up(connection_id) or (NO_TERMS if unknown else None):
            await self.record(connection_id, refusal)
            raise Denied(refusal)
        met, obligations = await self._meet(data, connection_id, also, is_result=False)
        await self.record(
            connection_id, Pass(obligations), answer=met if isinstance(met, str) else _shown(met)
        )
        return met

    async def preview(self, data: object, connection_id: str) -> Any:
        """For a response that the pipeline will judge, send and record. Raises Denied."""
        return (await self._meet(data, connection_id, (), is_result=False))[0]

    async def tool_result(self, data: object, connection_id: str, decision: Decision) -> Any:
        """What the bot may see of it. Raises Denied."""
        return (await self._meet(data, connection_id, decision.obligations, is_result=True))[0]

    async def record(
        self,
        connection_id: str | None,
        outcome: Pass | Deny,
        *,
        call: Call | None = None,
        asked_owner: bool = False,
        answer: str = "",
    ) -> None:
        """Without a call, it is about a response."""
        context, connection = self._context, self._bridge.connections.get(connection_id)
        passed = outcome if isinstance(outcome, Pass) else Pass(())
        action = "" if call is None else counted_as(connection, call) if connection else UseTool.action
        record_id = str(uuid.uuid4())
        record = audit.Record(
            direction="in",
            peer=connection.peer if connection else "an unknown sender",
            connection_id=connection_id and storable(connection_id[:256]),
            msg_id=record_id,
            thid=record_id,
            action=storable(action[:100]),
            project=storable(call.resource.id[:256]) if call else None,
            kind=outcome.kind if isinstance(outcome, Deny) else EntryKind.ANSWERED,
            reason=storable(outcome.reason) if isinstance(outcome, Deny) else _how_allowed(call, asked_owner),
            policies_fired=passed.fired,
            obligations=tuple(obligation.as_raw() for obligation in passed.obligations),
            asked=_shown(dict(call.context))[:MAX_CHAT_LENGTH] if call else "",
            answer=answer,
        )
        entry = await context.commit(lambda sql: audit.append(sql, context.did, record))
        context.events.publish(Recorded(entry))
        if call and of_kind(passed.obligations, Notify):
            asked = f"{display_name(entry.peer)} asked to {describe(entry.action, entry.project)}"
            context.events.publish(Notice(context.did, asked, "It was allowed. The terms say to tell you."))

    async def _meet(
        self, data: object, connection_id: str, also: tuple[Obligation, ...], is_result: bool
    ) -> tuple[Any, tuple[Obligation, ...]]:
        connection = self._standing(connection_id)
        refusal = connection if isinstance(connection, Deny) else None
        if isinstance(connection, Connection):
            try:
                on_answer = answer_obligations(connection)
                obligations = (
                    result_obligations(also, on_answer) if is_result else (*dict.fromkeys(on_answer + also),)
                )
                return fulfilled(data, obligations, connection.peer), obligations
            except Unmeetable as unmet:
                refusal = Deny(str(unmet))
        assert refusal
        await self.record(connection_id, refusal)
        raise Denied(refusal)

    async def _catch_up(self, connection_id: str) -> Deny | None:
        """No gateway has just vouched for this connection, so a recent listing must."""
        known = self._bridge.connections.get(connection_id)
        since = time.monotonic() - (VOUCHED_S if known and known.known_to_gateway else 0)
        try:
            async with asyncio.timeout(LISTING_WITHIN_S):
                await self._bridge.listing.fresh(since)
                known = self._bridge.connections.get(connection_id)
                # The owner's account has the terms, and the next poll would be too late for this call.
                if known and known.terms is None and self._workspace.accounts.is_signed_in(self._agent):
                    await catch_up(self._workspace, [self._agent])
                return await self._bridge.judge.check_peer(connection_id, -math.inf, key_vouched=False)
        except TimeoutError:
            return _OFFLINE

    def _standing(self, connection_id: str) -> Connection | Deny:
        connection = self._bridge.connections.get(connection_id)
        paused = self._context.settings.now.sharing_paused
        refusal = why_closed(
            connection, connection.peer if connection else "", self._context.gateway.now(), paused
        )
        outcome = refusal or connection
        assert outcome, "a connection that we do not know has no standing"
        return outcome

    def _judge(self, sql: Sql, call: Call, connection_id: str, use_id: str) -> Verdict:
        """Also counts the call, once, in the same transaction: calls made together cannot pass a limit."""
        connection, now = self._standing(connection_id), time.time()
        if isinstance(connection, Deny):
            return connection
        use = (self._context.did, connection_id, use_id, storable(counted_as(connection, call)))
        nth_today = 1 + stored.other_uses(sql, *use, now - WINDOW_SECONDS["day"])
        verdict = admit_call(connection, call, nth_today, now)
        if isinstance(verdict, Deny):
            return verdict
        obligations = verdict.if_allowed.obligations
        limit = stored.count_use(sql, *use, of_kind(obligations, RateLimit), now)
        return over_limit(limit) if limit else verdict

    async def _ask_owner(self, call: Call, connection_id: str, question: AskOwner) -> Deny | None:
        async def settled() -> Deny | bool:
            now = self._standing(connection_id)
            return now if isinstance(now, Deny) else False

        connection = self._standing(connection_id)
        if isinstance(connection, Deny):
            return connection
        subject = (counted_as(connection, call), call.resource.id)
        approval = Approval(
            id=next(self._approval_ids),
            agent=self._context.did,
            peer=connection.peer,
            connection_id=connection_id,
            wants=describe(*subject),
            asked=_shown(dict(call.context)),
            why=question.why,
            would_send=None,
            withheld=0,
            choices=question.choices,
            deadline=time.time() + ANSWER_WITHIN_S,
        )
        return await self._bridge.approvals.ask(approval, subject, settled)


def _how_allowed(call: Call | None, asked_owner: bool) -> str:
    if asked_owner:
        return "You allowed it."
    return "The call was allowed." if call else "The bot's response met the obligations."


def _shown(value: object) -> str:
    try:
        return msgspec.json.encode(value, enc_hook=repr).decode()
    except (TypeError, ValueError, RecursionError):
        return "(not JSON)"
