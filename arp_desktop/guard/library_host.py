"""A host for one agent inside another program, and what it tells that program."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from arp_desktop.control.approvals import Approval, Choice
from arp_desktop.control.events import ConnectionChanged, Event, PeerKeyChanged, StatusChanged
from arp_desktop.control.status import AgentStatus, Trouble
from arp_desktop.errors import Problem
from arp_desktop.guard.answers import ProgramAnswerer
from arp_desktop.guard.checks import Checks
from arp_desktop.guard.didcomm import didcomm_server
from arp_desktop.host.host import Host, open_host
from arp_desktop.host.lock import HostRunning
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.auto_pause import pause_if_decisions_missing
from arp_desktop.owner.state.name_holders import NameInUse, claim_name
from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.addresses import is_loopback
from arp_desktop.protocol.handoff import Handoff, Identity
from arp_desktop.protocol.names import display_name
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import Keychain
from arp_desktop.system.other_hosts import host_of

log = logging.getLogger(__name__)

_OTHER_HOST_WITHIN_S = 10

Kind = Literal["pairing", "revocation", "rotation"]


@dataclass(frozen=True)
class LifecycleEvent:
    kind: Kind
    # The peer's, or for our own replaced key, ours.
    did: str
    connection_id: str | None
    # A sentence.
    reason: str


News = Event | LifecycleEvent | Approval | Trouble
Tell = Callable[[News], None]
# Gives the owner's choice, or None to leave the approval waiting for arpc.
Approver = Callable[[Approval], Awaitable[object]]


class LibraryHost:
    def __init__(self, host: Host, agent: Agent, servers: AsyncExitStack) -> None:
        self.host = host
        self.agent = agent
        self.checks = Checks(host.workspace, agent)
        self._servers = servers

    async def listen(self, port: int) -> int:
        return await self._servers.enter_async_context(didcomm_server(self.agent.bridge, port))


@asynccontextmanager
async def open_library_host(
    home: Home,
    handoff: Handoff,
    keychain: Keychain | None,
    answerer: ProgramAnswerer,
    tell: Tell,
    approve: Approver,
) -> AsyncIterator[LibraryHost]:
    """Starts the host, and enters once its first dial has worked or failed. Offline, it goes on dialling."""
    await _refuse_if_running(handoff.identity)
    async with AsyncExitStack() as stack:
        try:
            host = await stack.enter_async_context(open_host(home, "library", keychain=keychain))
        except HostRunning:
            cause = f"Another program is using {home.path}."
            raise Problem(cause, "Stop it, or choose another data_dir.", code="host_running") from None
        try:
            await claim_name(host.workspace.services, handoff.identity)
        except NameInUse as problem:
            raise Problem(problem.cause, "Choose another data_dir.", code=problem.code) from None
        agent = Agent(host.workspace.services, home.path.resolve(), handoff, None, answerer)
        await agent.secrets()
        await pause_if_decisions_missing(host.workspace.services, handoff)
        for why in host.workspace.why_paused():
            tell(why)
        host.events.subscribe(_Watcher(agent, tell, approve).notice)
        host.workspace.agents.add_unregistered(agent)
        await agent.first_dial()
        yield LibraryHost(host, agent, stack)


class _Watcher:
    """Passes the host's events, new troubles and waiting approvals on to the program."""

    def __init__(self, agent: Agent, tell: Tell, approve: Approver) -> None:
        self._agent = agent
        self._bridge = agent.bridge
        self._lifecycle = _Lifecycle(agent)
        self._tell = tell
        self._approve = approve
        self._asked: set[int] = set()
        self._troubles: tuple[Trouble, ...] = ()

    def notice(self, event: Event) -> None:
        self._tell(self._lifecycle.notice(event) or event)
        if not isinstance(event, StatusChanged):
            return
        before, self._troubles = self._troubles, self._agent.status().troubles
        for trouble in self._troubles:
            if trouble not in before:
                self._tell(self._lifecycle.notice(trouble) or trouble)
        waiting = self._bridge.approvals.waiting()
        for approval in waiting:
            if approval.id not in self._asked:
                self._tell(approval)
                self._bridge.context.spawn(self._decide(approval))
        self._asked = {approval.id for approval in waiting}

    async def _decide(self, approval: Approval) -> None:
        try:
            answer = await self._approve(approval)
        except Exception:
            log.exception("on_approval failed")
            answer = False
        if answer is not None and approval in self._bridge.approvals.waiting():
            wanted = "once" if answer is True else answer
            choice: Choice = next((each for each in approval.choices if each == wanted), "deny")
            await self._bridge.approvals.decide(approval.id, choice)


class _Lifecycle:
    """Picks pairing, revocation and key rotation out of the host's events."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._ended = {each.id for each in agent.bridge.connections.all() if _why_ended(each)}
        self._key_replaced = False

    def notice(self, event: Event | Trouble) -> LifecycleEvent | None:
        match event:
            case ConnectionChanged(agent=self._agent.did):
                return self._connection_changed(event)
            case PeerKeyChanged(agent=self._agent.did):
                reason = f"{event.peer} has a new key or owner, and is paused until you confirm that."
                return LifecycleEvent("rotation", event.peer, None, reason)
            case Trouble(code="key_replaced") if not self._key_replaced:
                self._key_replaced = True
                reason = f"{event.cause} Start again with the newest handoff file."
                return LifecycleEvent("rotation", self._agent.did, None, reason)
        return None

    def _connection_changed(self, event: ConnectionChanged) -> LifecycleEvent | None:
        connection = self._agent.bridge.connections.get(event.connection_id)
        if why := connection and _why_ended(connection):
            if event.connection_id in self._ended:
                return None
            self._ended.add(event.connection_id)
            return LifecycleEvent("revocation", event.peer, event.connection_id, why)
        self._ended.discard(event.connection_id)
        if event.change == "paired":
            return LifecycleEvent("pairing", event.peer, event.connection_id, f"Paired with {event.peer}.")
        return None


def _why_ended(connection: Connection) -> str | None:
    if connection.hold == "revoked":
        return f"The connection with {connection.peer} was revoked. {connection.hold_reason}".strip()
    if connection.ever_listed and not connection.listed and not connection.hold:
        return f"The connection with {connection.peer} was revoked, replaced or paused at the gateway."
    return None


async def _refuse_if_running(identity: Identity) -> None:
    """Raises a Problem if the user's own host runs this agent, since dialling would displace it."""
    did, gateway = identity.did, _which_gateway(identity)
    try:
        async with asyncio.timeout(_OTHER_HOST_WITHIN_S):
            status = await host_of(did, Home())
    except TimeoutError:
        return
    if status and any((each.did, _which_gateway(each)) == (did, gateway) for each in status.agents):
        where = "ARP Desktop" if status.kind == "tray" else f"another host (pid {status.pid})"
        raise Problem(
            f"{display_name(did)} already runs in {where}, and an agent can have only one bridge.",
            "Remove it there with `arpc host remove`, which keeps its key, or quit that program.",
            code="already_running",
        )


def _which_gateway(agent: Identity | AgentStatus) -> str:
    """ARP Cloud has several addresses, so only joined gateways and those on this computer are told apart."""
    url = agent.gateway_ws_url
    if agent.joined:
        return url
    return f"local port {urlsplit(url).port}" if is_loopback(url) else "remote"
