"""A host for one agent, inside another program."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

from arp_desktop.control.approvals import Approval, Choice
from arp_desktop.control.events import Event, StatusChanged
from arp_desktop.control.status import Trouble
from arp_desktop.errors import Problem
from arp_desktop.guard.checks import Checks
from arp_desktop.guard.didcomm import didcomm_server
from arp_desktop.guard.incoming import Incoming
from arp_desktop.guard.lifecycle import Lifecycle, LifecycleEvent
from arp_desktop.host.host import Host, open_host
from arp_desktop.host.lock import HostRunning
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.auto_pause import pause_if_decisions_missing
from arp_desktop.protocol.addresses import is_loopback
from arp_desktop.protocol.handoff import Handoff, Identity
from arp_desktop.protocol.names import display_name
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import Keychain
from arp_desktop.system.other_hosts import host_of

log = logging.getLogger(__name__)

_OTHER_HOST_WITHIN_S = 10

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
    home: Home, handoff: Handoff, keychain: Keychain | None, incoming: Incoming, tell: Tell, approve: Approver
) -> AsyncIterator[LibraryHost]:
    """Enters once the first dial has worked or failed. An agent that is offline goes on dialling."""
    await _refuse_if_running(handoff.identity)
    async with AsyncExitStack() as stack:
        try:
            host = await stack.enter_async_context(open_host(home, "library", keychain=keychain))
        except HostRunning:
            cause = f"Another program is using {home.path}."
            raise Problem(cause, "Stop it, or choose another data_dir.", code="host_running") from None
        agent = Agent(host.workspace.services, home.path.resolve(), handoff, None, incoming)
        await agent.secrets()
        await pause_if_decisions_missing(host.workspace.services, handoff)
        for why in host.workspace.why_paused():
            tell(why)
        host.events.subscribe(_Watcher(agent, tell, approve).notice)
        host.workspace.agents.add_unregistered(agent)
        await agent.first_dial()
        yield LibraryHost(host, agent, stack)


class _Watcher:
    def __init__(self, agent: Agent, tell: Tell, approve: Approver) -> None:
        self._agent = agent
        self._bridge = agent.bridge
        self._lifecycle = Lifecycle(agent)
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


async def _refuse_if_running(identity: Identity) -> None:
    """Dialling would displace the user's own host at the gateway."""
    did, gateway = identity.did, _which_gateway(identity.gateway_ws_url)
    try:
        status = await asyncio.wait_for(host_of(did, Home()), _OTHER_HOST_WITHIN_S)
    except TimeoutError:
        return
    if status and any(
        (each.did, _which_gateway(each.gateway_ws_url)) == (did, gateway) for each in status.agents
    ):
        where = "ARP Desktop" if status.kind == "tray" else f"another host (pid {status.pid})"
        raise Problem(
            f"{display_name(did)} already runs in {where}, and an agent can have only one bridge.",
            "Remove it there with `arpc host remove`, which keeps its key, or quit that program.",
            code="already_running",
        )


def _which_gateway(url: str) -> str:
    """One gateway can have several addresses, so only those on this computer are told apart."""
    return f"local port {urlsplit(url).port}" if is_loopback(url) else "remote"
