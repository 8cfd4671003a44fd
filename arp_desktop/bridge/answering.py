"""The middle of the pipeline: admit, ask the owner, ask the agent, withhold, meet the obligations."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass

import msgspec

from arp_desktop.answerers.base import Answerer, RunsActions
from arp_desktop.bridge import approvals
from arp_desktop.bridge.agent_watch import READ_ATTEMPTS, AgentWatch
from arp_desktop.bridge.case import IncomingRequest, words_of
from arp_desktop.bridge.connections import Connections
from arp_desktop.bridge.context import Context
from arp_desktop.bridge.judge import Judge
from arp_desktop.cloud.agent_calls import AgentCutOff, AgentDown, AgentFailed, Asker
from arp_desktop.control.approvals import Approval
from arp_desktop.errors import Problem
from arp_desktop.notes.source import PermittedNotes, answer_lookup
from arp_desktop.policy.access import Answer, NoteRef
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.gate import NOT_SHARED, AskOwner, Deny, Pass, Verdict, access_for, over_limit
from arp_desktop.policy.obligations import RateLimit, Unmeetable, fulfil, of_kind
from arp_desktop.policy.requests import ActionRequest, Chat, Lookup
from arp_desktop.policy.scopes import describe
from arp_desktop.protocol.encoding import Json
from arp_desktop.store import connections as stored
from arp_desktop.store import inbox
from arp_desktop.store.inbox import Prompt

READS_PER_PEER = 16

INTERRUPTED = Deny("The chat was cut off midway, and was not run again.", error="interrupted")
TOLD_OF_FAILURE = "The agent failed, and could not answer."


@dataclass(frozen=True)
class Answered:
    answer: Answer
    passed: Pass


class _Denied(Exception):
    def __init__(self, refusal: Deny) -> None:
        self.refusal = refusal


class Answering:
    def __init__(
        self,
        context: Context,
        connections: Connections,
        judge: Judge,
        waiting: approvals.Approvals,
        answerer: Answerer,
        watch: AgentWatch,
    ) -> None:
        self._context = context
        self._connections = connections
        self._judge = judge
        self._approvals = waiting
        self._answerer = answerer
        self._watch = watch
        self.action_runner = answerer if isinstance(answerer, RunsActions) else None
        # Lanes of their own keep a busy peer from starving another, and a slow chat from holding up a search.
        self._reads: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(READS_PER_PEER)
        )
        self._chats: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def chatting(self) -> bool:
        return any(lane.locked() for lane in self._chats.values())

    async def answer(self, case: IncomingRequest) -> Answered | Deny:
        if case.received.started:
            return INTERRUPTED
        try:
            await self._judge.learn(case.connection_id, case.peer, case.how_received, case.arrived)
            verdict = await self._admit(case)
            passed = verdict.if_allowed
            await self._count(case, passed)
            if isinstance(verdict, AskOwner):
                shown = await self._ask_owner(case, verdict)
                verdict = await self._admit(case, shown.sources if shown else ())
                # Terms that came during the prompt may allow it outright, under other obligations.
                if isinstance(verdict, Pass) and verdict.obligations != passed.obligations:
                    passed = verdict
                elif shown:
                    return Answered(shown, passed)
            if isinstance(case.request, ActionRequest):
                return await self._chat(case, case.request)
            return Answered(await self._look_up(case, case.request, passed), passed)
        except _Denied as denied:
            return denied.refusal
        except Unmeetable as unmet:
            return Deny(str(unmet))
        except AgentDown:
            reason = "The agent was down for as long as a request waits."
            return Deny(reason, "The agent is not running. Ask again later.", "agent_unavailable")
        except AgentFailed as problem:
            reason = f"The agent failed. {problem.cause}"
            if isinstance(problem, AgentCutOff) and isinstance(case.request, ActionRequest):
                return Deny(reason, INTERRUPTED.reason, INTERRUPTED.error)
            return Deny(reason, TOLD_OF_FAILURE, "agent_error")

    async def _admit(self, case: IncomingRequest, sources: tuple[NoteRef, ...] = ()) -> Pass | AskOwner:
        key_vouched = case.how_received.live and case.how_received.signed
        # A gateway that knows no such peer may only be failing, so that holds the answer and denies nothing.
        await self._judge.check_peer(case.connection_id, case.arrived, key_vouched)
        connection = self._connections.get(case.connection_id)
        if connection and connection.pinned and not case.how_received.asked_by:
            case.how_received = msgspec.structs.replace(case.how_received, asked_by=connection.pinned.holder)
        verdict = await self._recheck(case, sources)
        if isinstance(verdict, Deny):
            raise _Denied(verdict)
        return verdict

    async def _recheck(self, case: IncomingRequest, sources: tuple[NoteRef, ...]) -> Verdict:
        request = (case.connection_id, case.peer, case.request, case.how_received)
        try:
            return await self._judge.recheck(*request, sources)
        except Problem:
            # Nothing leaves on this alone: the notes are checked again before sending.
            return self._judge.verdict(*request)

    async def _count(self, case: IncomingRequest, passed: Pass) -> None:
        if not (limits := of_kind(passed.obligations, RateLimit)):
            return
        use = (self._context.did, self._connection(case).id, case.message.id, case.request.action)
        if limit := await self._context.commit(lambda sql: stored.count_use(sql, *use, limits, time.time())):
            raise _Denied(over_limit(limit))

    async def _ask_owner(self, case: IncomingRequest, question: AskOwner) -> Answer | None:
        """For a read, what the owner saw and allowed."""
        prompt, obligations = (
            case.received.prompt,
            msgspec.json.encode(question.if_allowed.obligations).decode(),
        )
        if prompt is None or prompt.obligations != obligations:
            if refusal := self._approvals.overflow(case.peer):
                raise _Denied(refusal)
            draft = (
                None
                if isinstance(case.request, ActionRequest)
                else await self._look_up(case, case.request, question.if_allowed)
            )
            prompt = kept = Prompt(time.time() + approvals.ANSWER_WITHIN_S, draft, obligations)
            await self._context.commit(lambda sql: inbox.set_prompt(sql, case.received.id, kept))
        approval = Approval(
            id=case.received.id,
            agent=self._context.did,
            peer=case.peer,
            connection_id=self._connection(case).id,
            wants=describe(case.request.action, case.request.project),
            asked=words_of(case.request),
            why=question.why,
            would_send=prompt.draft.text if prompt.draft else None,
            withheld=prompt.draft.withheld if prompt.draft else 0,
            choices=question.choices,
            deadline=prompt.deadline,
        )
        sources = prompt.draft.sources if prompt.draft else ()
        subject = (case.request.action, case.request.project)
        if refusal := await self._approvals.ask(approval, subject, lambda: self._settled(case, sources)):
            raise _Denied(refusal)
        case.approved = True
        return prompt.draft

    async def _settled(self, case: IncomingRequest, sources: tuple[NoteRef, ...]) -> Deny | bool:
        verdict = await self._recheck(case, sources)
        return verdict if isinstance(verdict, Deny) else isinstance(verdict, Pass)

    async def _look_up(self, case: IncomingRequest, request: Lookup, passed: Pass) -> Answer:
        async def find() -> Answer:
            assert self._answerer.source, "an agent with no notes serves no look-up"
            access = access_for(self._connection(case), request, passed.obligations)
            return await answer_lookup(request, PermittedNotes(self._answerer.source, access))

        async with self._reads[case.peer]:
            return await self._watch.call(find, attempts=READ_ATTEMPTS, since=case.arrived)

    async def _chat(self, case: IncomingRequest, request: ActionRequest) -> Answered:
        async def mark_started(started: bool) -> None:
            await self._context.commit(lambda sql: inbox.set_started(sql, case.received.id, started))

        async def chat() -> Answered:
            # It may have waited long for its turn, and a model cannot unhear.
            verdict = await self._admit(case)
            if isinstance(verdict, AskOwner) and not case.approved:
                raise _Denied(Deny("Your permission for it had ended.", NOT_SHARED))
            passed = verdict.if_allowed
            await mark_started(True)
            try:
                reply = await self._hand_over(request, self._asker(case))
            except AgentDown:
                await mark_started(False)
                raise
            return Answered(Answer(fulfil(reply, passed.obligations, case.peer)), passed)

        async with self._chats[case.peer]:
            return await self._watch.call(chat, attempts=1, since=case.arrived)

    async def _hand_over(self, request: ActionRequest, asker: Asker) -> Json | str:
        if self.action_runner:
            return await self.action_runner.run_action(request, asker)
        assert isinstance(request, Chat), "no other agent serves tools"
        return await self._answerer.chat(request.text, asker)

    def _connection(self, case: IncomingRequest) -> Connection:
        connection = self._connections.get(case.connection_id)
        assert connection, "only an admitted request comes this far"
        return connection

    def _asker(self, case: IncomingRequest) -> Asker:
        return Asker(case.peer, self._connection(case).id, case.message.thread)
