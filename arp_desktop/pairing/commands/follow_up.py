"""Acting on a connection that has begun, paused or ended elsewhere, and telling the owner once."""

import asyncio
import logging
from collections.abc import Iterable

from arp_desktop.config.contacts import add_peer
from arp_desktop.control.events import ConnectionChanged, Notice
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import background_job
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing import notices
from arp_desktop.pairing.commands.lookup import sibling
from arp_desktop.policy.connection import Connection, ConnectionState
from arp_desktop.policy.transitions import (
    AcceptedAfterCancel,
    Announced,
    Began,
    FoundSameOwner,
    Replaced,
    WarnedOfExpiry,
)
from arp_desktop.protocol.names import is_agent_did

log = logging.getLogger(__name__)


@background_job
async def follow_up_changes(workspace: Workspace) -> None:
    changed = asyncio.Event()
    unsubscribe = workspace.services.events.subscribe(
        lambda event: changed.set() if isinstance(event, ConnectionChanged) else None
    )
    try:
        while True:
            changed.clear()
            await follow_up(workspace, workspace.agents.all())
            await changed.wait()
    finally:
        unsubscribe()


async def follow_up(workspace: Workspace, agents: Iterable[Agent]) -> None:
    """Goes by what is stored and not by events, so nothing is missed or told twice across a restart."""
    async with workspace.accounts.announcing:
        for agent in agents:
            connections = agent.bridge.connections
            for each in connections.all():
                if _accepted_by_sibling(workspace, agent, connections.latest(each)):
                    await connections.apply(each.id, FoundSameOwner())
                connection = connections.latest(each)
                if connection.was_accepted and (notice := await _follow_up_one(workspace, agent, connection)):
                    workspace.services.events.publish(notice)


async def begin(agent: Agent, connection: Connection) -> None:
    """Starts an accepted connection: ends the one that it replaces, and adds the peer to the contacts."""
    connections = agent.bridge.connections
    await connections.apply(connection.id, Began())
    old = connections.get(connection.replaces)
    if old and old.peer == connection.peer:
        await connections.apply(old.id, Replaced())
    if is_agent_did(connection.peer):
        try:
            add_peer(agent.root, connection.peer)
        except (Problem, OSError) as error:
            log.warning("%s was not added to the contacts: %s", connection.peer, error)


def _accepted_by_sibling(workspace: Workspace, agent: Agent, invitation: Connection) -> bool:
    """Of two agents of one owner, the gateway lists the connection for the acceptor alone."""
    other = sibling(workspace, agent, invitation.peer)
    if invitation.was_accepted or invitation.role != "inviter":
        return False
    if other is None or other.identity.owner_did != agent.identity.owner_did:
        return False
    theirs = other.bridge.connections.get(invitation.id)
    return theirs is not None and theirs.ever_listed and theirs.peer == agent.did


async def _follow_up_one(workspace: Workspace, agent: Agent, connection: Connection) -> Notice | None:
    """Compares an accepted connection with what the owner last heard. Returns what there is to tell."""
    connections, now = agent.bridge.connections, agent.gateway.now()
    state, heard = connection.state(now), connection.announced
    if state is ConnectionState.CANCELLED:
        await connections.apply(connection.id, AcceptedAfterCancel())
        workspace.accounts.look_now.set()
        return notices.accepted_after_cancel(agent.did, connection)
    if heard is None and state is not ConnectionState.REVOKED:
        await begin(agent, connection)
        return notices.paired(agent.did, connection)
    if heard == "paired" and state is ConnectionState.PAUSED_IN_CLOUD:
        await connections.apply(connection.id, Announced("paused"))
        return notices.paused_in_cloud(agent.did, connection)
    # Until a poll has found out why it is unlisted, there is nothing true to say.
    gone = state is ConnectionState.UNLISTED and connection.why_unlisted == "gone"
    if heard in ("paired", "paused") and (gone or state is ConnectionState.REVOKED):
        await connections.apply(connection.id, Announced("ended"))
        expected = connection.expired(now) or connections.successor(connection)
        return None if expected else notices.ended(agent.did, connection)
    if state in (ConnectionState.ACTIVE, ConnectionState.PEER_CHANGED) and not connection.is_paused:
        await connections.apply(connection.id, Announced("paired"))
        if connection.expires_soon(now) and not connection.expiry_warned:
            await connections.apply(connection.id, WarnedOfExpiry())
            return notices.expiring(agent.did, connection, now)
    return None
