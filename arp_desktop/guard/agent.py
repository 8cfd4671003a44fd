"""ArpAgent: one agent on the ARP network, inside a Python program."""

import asyncio
import json
import logging
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, get_args, overload

from arp_desktop.config.handoff_file import read_handoff
from arp_desktop.control import pairing
from arp_desktop.control.approvals import Approval
from arp_desktop.control.command import Command, R
from arp_desktop.control.connections import ConfirmPeer, ConnectionView, ListConnections, RevokeConnection
from arp_desktop.control.consent import PROJECT_NOTES, GuardedTier, Sharing
from arp_desktop.control.messages import Ask, ExplainSilence
from arp_desktop.errors import Problem
from arp_desktop.guard.answers import ProgramAnswerer
from arp_desktop.guard.bot import Message, field_of
from arp_desktop.guard.checks import Decision
from arp_desktop.guard.library_host import Kind, LibraryHost, LifecycleEvent, News, Tell, open_library_host
from arp_desktop.guard.loops import HostLoop, NotRunning, Program, awaited
from arp_desktop.guard.searching import ProgramSource
from arp_desktop.policy.cedar import Entity
from arp_desktop.policy.permits import Call
from arp_desktop.policy.requests import UseMutatingTool, UseTool
from arp_desktop.protocol.grant import ScopeSelection
from arp_desktop.protocol.handoff import parse_handoff
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import Keychain

log = logging.getLogger(__name__)

T = TypeVar("T")
L = TypeVar("L", bound=Callable[[LifecycleEvent], object])
Place = str | os.PathLike[str]
# Takes a query and a project, and gives SearchResults.
OnSearch = Callable[[str, str], object]

DEFAULT_DATA_DIR = ".arp-data"


def sharing(
    *,
    project: str = "",
    tiers: Iterable[GuardedTier] = (),
    tools: Iterable[str] = (),
    mutating_tools: Iterable[str] = (),
    max_per_day: int = 20,
    questions: bool = False,
    chat: bool = False,
) -> Sharing:
    """What to grant a peer. `tools` are those that change nothing, and `tiers` add to the open ones.

    `questions` grants a chat that is answered from the project alone, and `chat` one with the bot itself.
    """
    scopes = []
    for scope, names, limit in (
        (UseTool.action, tools, {}),
        (UseMutatingTool.action, mutating_tools, {"max_per_day": max_per_day}),
    ):
        if listed := [names] if isinstance(names, str) else list(names):
            scopes.append(ScopeSelection(scope, {"tool_allowlist": listed, **limit}))
    return Sharing(
        preset=PROJECT_NOTES if project else "",
        project=project,
        tiers=tuple(tiers),
        scopes=tuple(scopes),
        questions=questions,
        chat=chat,
    )


def call_of(action: str, resource: object, context: Mapping[str, Any] | None) -> Call:
    """Describes a call for the gate.

    `resource` is 'Type::"id"', "Type:id", or has `type`, `id` and perhaps `attrs`.
    """
    if isinstance(resource, str):
        quoted = resource.endswith('"') and '::"' in resource
        kind, _, name = resource[:-1].partition('::"') if quoted else resource.partition(":")
        resource = {"type": kind, "id": name}
    kind, name = field_of(resource, "type"), field_of(resource, "id")
    if not (isinstance(action, str) and action and kind and name not in (None, "")):
        raise ValueError('A check needs an action, and a resource such as {"type": "Tool", "id": "weather"}.')
    return Call(action, Entity(kind, str(name), dict(field_of(resource, "attrs") or {})), dict(context or {}))


class ArpAgent:
    """A host of its own, with its state in `data_dir`. Every failure that it expects is a Problem."""

    def __init__(
        self,
        handoff: Place | Mapping[str, Any],
        data_dir: Place = DEFAULT_DATA_DIR,
        *,
        on_incoming: Callable[[Message], object] | None = None,
        on_approval: Callable[[Approval], object] | None = None,
        on_search: OnSearch | None = None,
        keychain: Keychain | None = None,
    ) -> None:
        if isinstance(handoff, Mapping):
            self._handoff = parse_handoff(json.dumps(dict(handoff)))
        else:
            self._handoff = read_handoff(Path(handoff).expanduser())
        self.did = self._handoff.identity.did
        self.owner_did = self._handoff.identity.owner_did
        self.on_approval = on_approval
        self.port: int | None = None
        self._home = Home(Path(data_dir))
        self._keychain = keychain
        self._listeners: dict[str, list[Callable[[LifecycleEvent], object]]] = {k: [] for k in get_args(Kind)}
        self._loop: HostLoop[LibraryHost] | None = None
        # For with_arp, and used on the host's loop.
        self.answerer = ProgramAnswerer()
        self.watchers: list[Tell] = [self._tell_listeners]
        if on_incoming:
            self.answerer.deliver = lambda message: self.program.call(on_incoming, message)
        if on_search:
            self.answerer.source = ProgramSource(lambda *question: self.program.call(on_search, *question))

    async def start(self, port: int | None = None) -> None:
        """Connects the agent. With `port`, it also takes envelopes at POST /didcomm on loopback."""
        if self._loop is None or self._loop.closed.done():
            self.program, self.port = Program(), None
            opening = open_library_host(
                self._home, self._handoff, self._keychain, self.answerer, self._tell, self._approve
            )
            self._loop = HostLoop(opening, until=lambda library: library.host.stop_requested)
        try:
            await asyncio.wrap_future(self._loop.opened)
            if port is not None and self.port is None:
                self.port = await self._in_host(lambda library: library.listen(port))
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        """Disconnects the agent. What is unfinished stays in `data_dir` for the next start."""
        if loop := self._loop:
            await loop.close()
            self._loop = None

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def check(
        self, action: str, resource: object, context: Mapping[str, Any] | None = None, *, connection_id: str
    ) -> Decision:
        """Decides, counts and records one call. It waits for the owner where the terms say so."""
        call = call_of(action, resource, context)
        return await self._in_host(lambda library: library.checks.check(call, connection_id))

    async def egress(self, data: object, connection_id: str, after: Decision | None = None) -> Any:
        """Meets the obligations on `data`, and returns what may be sent. `after` adds those of a check."""
        also = after.obligations if after is not None else ()
        return await self._in_host(lambda library: library.checks.egress(data, connection_id, also))

    async def request(
        self,
        peer: str,
        text: str = "",
        *,
        action: str | None = None,
        params: Mapping[str, Any] | None = None,
        connection_id: str | None = None,
        wait_s: float = 30,
    ) -> str:
        """Sends a chat, or with `action` a typed request, and returns the peer's answer."""
        ask = partial(Ask, agent=self.did, peer=peer, text=text, connection_id=connection_id, wait_s=wait_s)
        thread = await self.run(ask(action=action, params=dict(params or {})))
        if thread.answer is None:
            why = await self.run(ExplainSilence(self.did, thread.peer))
            raise Problem(
                f"{thread.peer} did not answer within {wait_s:g} s.", str(why or ""), code="reply_timeout"
            )
        return thread.answer

    @overload
    def on(self, event: Kind) -> Callable[[L], L]: ...
    @overload
    def on(self, event: Kind, listener: L) -> L: ...
    def on(self, event: Kind, listener: L | None = None) -> L | Callable[[L], L]:
        """Adds a listener for an event. Without `listener`, it returns a decorator that does."""
        if event not in self._listeners:
            raise ValueError(f"There is no event {event!r}. There are {', '.join(self._listeners)}.")
        if listener is None:
            return lambda decorated: self.on(event, decorated)
        self._listeners[event].append(listener)
        return listener

    async def sign_in(self, phrase: str, console: str = "") -> None:
        await self.run(pairing.SignIn(phrase=phrase, agent=self.did, console=console))

    async def invite(
        self, peer: str, grant: Sharing, *, days: int = pairing.DEFAULT_DAYS, purpose: str = ""
    ) -> pairing.Outcome:
        return await self.run(
            pairing.Invite(agent=self.did, peer=peer, sharing=grant, days=days, purpose=purpose)
        )

    async def review(self, link: str) -> pairing.Review:
        return await self.run(pairing.ReviewLink(link, self.did))

    async def accept(self, link: str, in_return: Sharing | None = None) -> pairing.Outcome:
        """Accepts an invitation, or stores the terms of one that our own owner made in the browser."""
        return await self.run(pairing.Accept(link=link, agent=self.did, in_return=in_return or Sharing()))

    async def connections(self) -> tuple[ConnectionView, ...]:
        return await self.run(ListConnections(self.did))

    async def confirm(self, connection_id: str, identity: str = "") -> pairing.Outcome:
        """Accepts the peer's new key or owner. `identity` is that of the `peer_change` which was reviewed."""
        return await self.run(ConfirmPeer(agent=self.did, connection_id=connection_id, identity=identity))

    async def revoke(self, connection_id: str) -> pairing.Outcome:
        return await self.run(RevokeConnection(agent=self.did, connection_id=connection_id))

    async def run(self, command: Command[R]) -> R:
        """Runs any command of `arp_desktop.control`, as the owner."""
        return await self._in_host(lambda library: library.host.run(command))

    def submit(self, work: Callable[[LibraryHost], Awaitable[T]]) -> Future[T]:
        """Runs `work` on the host's loop, from any thread. It is for with_arp."""
        if self._loop is None:
            raise NotRunning
        return self._loop.submit(work)

    def _in_host(self, work: Callable[[LibraryHost], Awaitable[T]]) -> Awaitable[T]:
        return asyncio.wrap_future(self.submit(work))

    async def _approve(self, approval: Approval) -> object:
        return (await self.program.call(self.on_approval, approval) or False) if self.on_approval else None

    def _tell(self, event: News) -> None:
        for watcher in self.watchers:
            watcher(event)

    def _tell_listeners(self, event: object) -> None:
        async def tell(listener: Callable[[LifecycleEvent], object], event: LifecycleEvent) -> None:
            try:
                await awaited(listener(event))
            except Exception:
                log.exception("A listener for %s failed", event.kind)

        if isinstance(event, LifecycleEvent):
            for listener in self._listeners[event.kind]:
                self.program.run(tell(listener, event))
