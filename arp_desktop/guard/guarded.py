"""with_arp: the hooks that put a bot behind an ArpAgent, and that write to its log."""

import asyncio
import copy
import inspect
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any, Generic, NoReturn, Self, TypeVar
from weakref import WeakSet

from arp_desktop.activity_words import sentence
from arp_desktop.control.approvals import Approval
from arp_desktop.control.events import Notice, Recorded
from arp_desktop.control.status import Trouble
from arp_desktop.errors import Problem
from arp_desktop.guard.agent import DEFAULT_DATA_DIR, ArpAgent, OnSearch, Place, call_of
from arp_desktop.guard.bot import OWNER, KyberBotLike, Level, Message, Owner, field_of
from arp_desktop.guard.checks import Checks, Decision, NotAllowed
from arp_desktop.guard.library_host import LifecycleEvent
from arp_desktop.guard.loops import NotRunning, Wait, awaited, has_async_method, run_hook
from arp_desktop.guard.searching import ProgramSource
from arp_desktop.guard.turns import Turns, running_task
from arp_desktop.policy.gate import Deny
from arp_desktop.policy.permits import Call
from arp_desktop.policy.requests import Chat
from arp_desktop.policy.scopes import SERVED
from arp_desktop.protocol.names import display_name
from arp_desktop.system.tasks import on_thread
from arp_desktop.wording import escaped

log = logging.getLogger(__name__)

B = TypeVar("B", bound=KyberBotLike)

ToolMapping = Callable[[str, dict[str, Any]], Any]

Line = tuple[Level, str, dict[str, Any]]

_CHAT = SERVED[Chat.action]
# Stands for a sender that is an agent but names no connection.
_NO_CONNECTION = "(none)"


def denial(call: object, reason: str) -> dict[str, str]:
    return {"error": "denied_by_arp", "reason": reason}


def connection_id_of(message: object) -> str | Owner | None:
    found = field_of(message, "connection_id") or field_of(field_of(message, "body"), "connection_id")
    return OWNER if found is OWNER else str(found) if found else None


def with_arp(
    bot: B,
    handoff: Place | Mapping[str, Any] | None = None,
    data_dir: Place = DEFAULT_DATA_DIR,
    port: int | None = None,
    *,
    agent: ArpAgent | None = None,
    tool_mapping: ToolMapping | None = None,
    resolve_connection_id: Callable[[Any], str | Owner | None] = connection_id_of,
    on_tool_denied: Callable[[Any, str], object] = denial,
    on_incoming: Callable[[Message], object] | None = None,
    on_approval: Callable[[Approval], object] | None = None,
    on_search: OnSearch | None = None,
) -> "Guarded[B]":
    """Registers the hooks at once; nothing is dialled before `start`.

    Peers' messages go to `on_incoming`, or else `bot.handle_message`. Their searches go to `on_search`, or
    else `bot.on_search`.
    """
    if agent is None:
        if handoff is None:
            raise Problem("with_arp has no agent.", "Give it `handoff` or `agent`.", code="usage")
        agent = ArpAgent(handoff, data_dir)
    agent.on_approval = on_approval or agent.on_approval
    answer = on_incoming or getattr(bot, "handle_message", None)
    search = on_search or getattr(bot, "on_search", None)
    return Guarded(bot, agent, port, answer, search, tool_mapping, resolve_connection_id, on_tool_denied)


class Guarded(Generic[B]):
    def __init__(
        self,
        bot: B,
        agent: ArpAgent,
        port: int | None,
        answer: Callable[[Message], object] | None,
        search: OnSearch | None,
        tool_mapping: ToolMapping | None,
        resolve_connection_id: Callable[[Any], str | Owner | None],
        on_tool_denied: Callable[[Any, str], object],
    ) -> None:
        self.bot = bot
        self.agent = agent
        self._port = port
        self._tool_mapping = tool_mapping
        self._resolve_connection_id = resolve_connection_id
        self._on_tool_denied = on_tool_denied
        self._is_async = has_async_method(bot)
        self._log = _BotLog(bot, agent)
        self._turns = Turns()
        self._started: Future[None] = Future()
        self._admitted: WeakSet[Message] = WeakSet()
        # By the connection whose message awaits its answer: what the filter gave back, and for what.
        self._filtered: dict[str, list[tuple[object, object]]] = {}
        self._answer = (lambda m: agent.program.call(answer, m)) if answer else agent.answerer.deliver
        if self._answer:
            agent.answerer.deliver = self._deliver
        if search:
            agent.answerer.source = ProgramSource(partial(self._search, search))
        bot.on_message(self._on_message)
        bot.use_tool_middleware(self._use_tool)
        bot.use_response_filter(self._filter_response)
        if use_guard := getattr(bot, "use_guard", None):
            use_guard(self)

    async def start(self) -> None:
        if self._started.done():
            return
        await self.agent.start(self._port)
        try:
            await self._call(self.bot.start)
        except BaseException:
            await self.agent.stop()
            self._started = Future()
            raise
        self._started.set_result(None)
        if not self.agent.answerer.actions:
            self._log.add("warn", "Peers' messages are refused: the bot has no handle_message.", {})
            await self._log.flush()

    async def stop(self) -> None:
        """Stops the agent and then the bot, which a message in hand still needs."""
        await self.agent.stop()
        await self._log.flush()
        if self._started.done():
            self._started = Future()
            await self._call(self.bot.stop)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def as_owner(self) -> AbstractContextManager[None]:
        """This very task or thread works for the owner inside the block, unless it is answering a peer."""
        return self._turns.as_owner()

    async def permitted_tools(self, names: Iterable[str], connection_id: str) -> set[str]:
        """Picks the tools worth offering a model for this peer. Each call must still pass the middleware."""
        calls = {name: await self._call_without_arguments(name) for name in names}
        return await asyncio.wrap_future(
            self.agent.submit(lambda library: library.checks.could_allow(calls, connection_id))
        )

    async def _call_without_arguments(self, name: str) -> Call | None:
        """Returns None where `tool_mapping` needs the arguments."""
        if self._tool_mapping is None:
            return Call.of_tool(name, {})
        try:
            return _mapped(await awaited(self._tool_mapping(name, {})))
        except (LookupError, TypeError, ValueError):
            return None

    async def _search(self, search: OnSearch, query: str, project: str) -> object:
        await asyncio.shield(asyncio.wrap_future(self._started))
        return await self.agent.program.call(search, query, project)

    async def _call(self, method: Callable[[], object]) -> None:
        await awaited(method() if self._is_async else asyncio.wrap_future(on_thread(method)))

    async def _deliver(self, message: Message) -> object:
        """Has the bot answer an admitted message. It runs on the host's loop, one at a time for each peer."""
        assert self._answer
        await asyncio.shield(asyncio.wrap_future(self._started))
        self._admitted.add(message)
        filtered = self._filtered[message.connection_id] = []
        try:
            with self._turns.as_peer(message.connection_id):
                reply = await self._answer(message)
        finally:
            del self._filtered[message.connection_id]
        # The pipeline meets the obligations, so it needs the reply as it was before the filter.
        for after, before in reversed(filtered):
            reply = before if reply == after or reply == {"body": after} else reply
        return reply

    def _on_message(self, message: object) -> Any:
        async def admit(wait: Wait) -> object:
            if call is not None and connection_id:
                await self._check(wait, call, connection_id)
            return None

        call, here = None, self._turns.current_peer()
        if isinstance(message, Message) and message in self._admitted:
            connection_id: str | None = message.connection_id
        else:
            sender = str(field_of(message, "sender", "from", "from_"))
            from_an_agent = sender.startswith("did:") and sender != self.agent.owner_did
            named = self._resolve_connection_id(message)
            connection_id = here if named is OWNER else named or here
            connection_id = connection_id or (_NO_CONNECTION if from_an_agent else None)
            call = _call_for(message) if connection_id != here else None
        if connection_id:
            # An as_owner() around a loop over everyone's messages must not cover a peer's.
            self._turns.leave_as_owner()
        return self._hook(admit, lambda reason: {"body": denial(message, reason)})

    def _use_tool(
        self, tool_call: object, run: Callable[[], Any], on_denied: Callable[[Any, str], object] | None = None
    ) -> Any:
        async def use(wait: Wait) -> object:
            name = str(field_of(tool_call, "tool_name", "name"))
            args = dict(field_of(tool_call, "args") or {})
            if isinstance(whose, Deny):
                await self._refuse(wait, whose, Call.of_tool(name, args))
            if whose is OWNER:
                return await wait(run())
            connection_id, mapping = whose, self._tool_mapping
            call = _mapped(await wait(mapping(name, args))) if mapping else Call.of_tool(name, args)
            decision = await self._check(wait, call, connection_id)
            in_its_turn = self._turns.current_peer() == connection_id
            with nullcontext() if in_its_turn else self._turns.as_peer(connection_id):
                result = await wait(run())
            return await self._ask(wait, lambda checks: checks.tool_result(result, connection_id, decision))

        whose = self._whose(tool_call)
        awaits = inspect.iscoroutinefunction(run)
        return self._hook(use, partial(on_denied or self._on_tool_denied, tool_call), awaits)

    def _filter_response(self, data: object, context: object = None) -> Any:
        async def meet(wait: Wait) -> object:
            if isinstance(whose, Deny):
                await self._refuse(wait, whose, None)
            if whose is OWNER:
                return data
            connection_id = whose
            if (filtered := self._filtered.get(connection_id)) is None:
                return await self._ask(wait, lambda checks: checks.egress(data, connection_id))
            met = await self._ask(wait, lambda checks: checks.preview(data, connection_id))
            if met is not data:
                filtered.append((copy.deepcopy(met), data))
            return met

        whose = self._whose(context)
        return self._hook(meet, lambda reason: denial(context, reason))

    def _hook(
        self,
        hook: Callable[[Wait], Coroutine[Any, Any, object]],
        refused: Callable[[str], object],
        awaits: bool = False,
    ) -> Any:
        async def run(wait: Wait) -> object:
            try:
                return await hook(wait)
            except NotAllowed as refusal:
                return await wait(refused(refusal.cause))

        return run_hook(run, caller_awaits=running_task() is not None and (self._is_async or awaits))

    def _whose(self, context: object) -> str | Owner | Deny:
        """Returns whom a hook works for. Call it at once, since another task may await the hook."""
        return self._turns.whose(context if isinstance(context, str | Owner) else connection_id_of(context))

    async def _refuse(self, wait: Wait, refusal: Deny, call: Call | None) -> NoReturn:
        with suppress(NotAllowed):
            await self._ask(wait, lambda checks: checks.record_unattributed(refusal, call))
        raise NotAllowed(refusal.reason)

    async def _check(self, wait: Wait, call: Call, connection_id: str) -> Decision:
        decision: Decision = await self._ask(wait, lambda checks: checks.check(call, connection_id))
        if not decision.allowed:
            raise NotAllowed(decision.reason)
        return decision

    async def _ask(self, wait: Wait, work: Callable[[Checks], Awaitable[Any]]) -> Any:
        """Runs `work` on the host's loop, and waits for its result. Raises NotAllowed."""
        try:
            return await wait(self.agent.submit(lambda library: work(library.checks)))
        except NotRunning as problem:
            raise NotAllowed(problem.cause) from None
        finally:
            await self._log.flush(wait)


def _mapped(mapping: object) -> Call:
    if isinstance(mapping, tuple):
        mapping = dict(zip(("action", "resource", "context"), mapping, strict=False))
    return call_of(field_of(mapping, "action"), field_of(mapping, "resource"), field_of(mapping, "context"))


def _call_for(message: object) -> Call:
    """Describes, for the gate, a peer's message that came on one of the bot's own channels."""
    action, body = field_of(message, "action"), field_of(message, "body")
    if action in (None, "", Chat.action, _CHAT.cedar_action):
        return call_of(_CHAT.cedar_action, f"{_CHAT.resource_type}:self", {})
    resource = field_of(message, "resource") or f"Message:{field_of(message, 'id') or '?'}"
    return call_of(action, resource, body if isinstance(body, Mapping) else {})


class _BotLog:
    """Decisions and events, as lines in the bot's own log. No line holds what was asked or answered."""

    def __init__(self, bot: KyberBotLike, agent: ArpAgent) -> None:
        self._bot = bot
        self._agent = agent
        self._lines: deque[Line] = deque()
        agent.watchers.append(self._notice)

    def add(self, level: Level, text: str, meta: dict[str, Any]) -> None:
        # A peer chooses the names of tools and actions.
        self._lines.append((level, escaped(text), meta))

    async def flush(self, wait: Wait = awaited) -> None:
        """Writes the waiting lines. Call it on the program's loop or in a hook, never on the host's loop."""
        while True:
            try:
                line = self._lines.popleft()
            except IndexError:
                return
            try:
                await wait(self._bot.log(*line))
            except Exception:
                log.exception("The bot's log failed")

    def _notice(self, event: object) -> None:
        if line := _line(event):
            self.add(*line)
            self._agent.program.run(self.flush())


def _line(event: object) -> Line | None:
    match event:
        case Recorded(entry=entry):
            meta = {
                "decision": "allow" if entry.allowed else "deny",
                "peer": entry.peer,
                "connection_id": entry.connection_id,
                "action": entry.action,
                "resource": entry.project,
                "reason": entry.reason,
                "seq": entry.seq,
            }
            return "info" if entry.allowed else "warn", sentence(entry), meta
        case LifecycleEvent():
            meta = {"event": event.kind, "did": event.did, "connection_id": event.connection_id}
            return "info" if event.kind == "pairing" else "warn", event.reason, meta
        case Approval():
            asks = f"{display_name(event.peer)} asks to {event.wants}, and waits for your approval."
            return "warn", f"{asks} {event.why}", {"approval": event.id, "peer": event.peer}
        case Trouble():
            return "error", str(event), {"code": event.code}
        case Notice():
            return "info", f"{event.title}. {event.text}", {}
    return None
