"""What follows from a change in the connections: contacts, replaced connections and notices."""

import asyncio
import logging
from collections.abc import Iterable

from arp_desktop.config.contacts import add_peer
from arp_desktop.control.events import ConnectionChanged, Notice
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import background_job
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.holds import revoke
from arp_desktop.pairing.commands.records import current, sibling, was_replaced
from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.names import display_name, domain, is_agent_did
from arp_desktop.wording import DAY_S, expiry_words

log = logging.getLogger(__name__)

WARN_BEFORE_EXPIRY_S = 7 * DAY_S


@background_job
async def announce_changes(workspace: Workspace) -> None:
    changed = asyncio.Event()
    unsubscribe = workspace.services.events.subscribe(
        lambda event: changed.set() if isinstance(event, ConnectionChanged) else None
    )
    try:
        while True:
            changed.clear()
            await announce(workspace, workspace.agents.all())
            await changed.wait()
    finally:
        unsubscribe()


async def announce(workspace: Workspace, agents: Iterable[Agent]) -> None:
    """Goes by what is stored and not by events, so nothing is missed or told twice across a restart."""
    async with workspace.accounts.announcing:
        for agent in agents:
            for connection in agent.bridge.connections.all():
                await _follow_sibling(workspace, agent, current(agent, connection))
                connection = current(agent, connection)
                if connection.was_accepted and (words := await _news(workspace, agent, connection)):
                    workspace.services.events.publish(Notice(agent.did, *words))


async def welcome(agent: Agent, connection: Connection) -> None:
    """Once, when a connection begins."""
    connections = agent.bridge.connections
    paused = {"unsent_change": "suspend"} if connection.hold == "paused" and connection.replaces else {}
    await connections.change(connection.id, announced="paired", **paused)
    old = connections.get(connection.replaces)
    if old and old.peer == connection.peer and not old.is_over:
        replaced = "A newer connection replaced it."
        await connections.change(
            old.id, hold="revoked", hold_reason=replaced, unsent_change=None, announced="ended"
        )
    if is_agent_did(connection.peer):
        try:
            add_peer(agent.root, connection.peer)
        except (Problem, OSError) as error:
            log.warning("%s was not added to the contacts: %s", connection.peer, error)


async def _follow_sibling(workspace: Workspace, agent: Agent, connection: Connection) -> None:
    """Of two agents of one owner, the gateway lists the connection for the acceptor alone."""
    other = sibling(workspace, agent, connection.peer)
    if other and other.identity.owner_did == agent.identity.owner_did and not connection.was_accepted:
        theirs = other.bridge.connections.get(connection.id)
        if connection.role == "inviter" and theirs and theirs.ever_listed and theirs.peer == agent.did:
            await agent.bridge.connections.change(connection.id, same_owner=True)


async def _news(workspace: Workspace, agent: Agent, connection: Connection) -> tuple[str, str] | None:
    """A notice's title and text."""
    connections, peer, now = agent.bridge.connections, display_name(connection.peer), agent.gateway.now()
    if connection.hold == "cancelled":
        await revoke(agent, connection, "You cancelled the invitation, and it was accepted anyway.")
        workspace.accounts.look_now.set()
        return f"{peer} accepted an invitation that you had cancelled", "Its requests are denied."
    if connection.announced is None and not connection.is_over:
        await welcome(agent, connection)
        title = f"{agent.name} is paired with {peer}"
        return title, f"See what {domain(connection.peer)} can ask under Connections."
    unlisted = connection.hold is None and not connection.known_to_gateway
    if connection.announced == "paired" and connection.is_paused and not connection.hold:
        await connections.change(connection.id, announced="paused")
        title = f"{agent.name}'s connection with {peer} is paused"
        return title, "It was paused in the cloud. Resume it there, or under Connections."
    # Until a poll has found out why it is unlisted, there is nothing true to say.
    gone = unlisted and connection.why_unlisted == "gone"
    if connection.announced in ("paired", "paused") and (gone or connection.is_over):
        await connections.change(connection.id, announced="ended")
        if connection.expired(now) or was_replaced(agent, connection):
            return None
        why = connection.hold_reason or "It was replaced, paused or removed in the cloud."
        return f"{agent.name}'s connection with {peer} has ended", why
    if connection.hold or unlisted or connection.is_paused:
        return None
    await connections.change(connection.id, announced="paired")
    if expires_soon(connection, now) and not connection.expiry_warned:
        await connections.change(connection.id, expiry_warned=True)
        title = f"{agent.name}'s connection with {peer} expires soon"
        return title, f"{expiry_words(connection.expires_at, now)} Renew it under Connections."
    return None


def expires_soon(connection: Connection, now: float) -> bool:
    return connection.expired(now + WARN_BEFORE_EXPIRY_S) and not connection.expired(now)
