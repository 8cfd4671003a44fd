"""Taking access away. Each of these is in force at once, and leaves a change for the cloud to be told."""

from collections.abc import Mapping

from arp_desktop.owner.state.agent import Agent
from arp_desktop.pairing.commands.records import current, open_rescopes
from arp_desktop.pairing.grants import fingerprint
from arp_desktop.policy.access import Tier
from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.grant import Grant


async def pause(agent: Agent, connection: Connection) -> None:
    connections = agent.bridge.connections
    await connections.change(connection.id, hold="paused", unsent_change="suspend", announced="ended")
    # Or the peer could end the pause by accepting.
    for rescope in open_rescopes(agent, connection.id):
        if not current(agent, rescope).is_over:
            await connections.change(rescope.id, hold="paused")


async def revoke(agent: Agent, connection: Connection, reason: str) -> None:
    await agent.bridge.connections.change(
        connection.id, hold="revoked", hold_reason=reason, unsent_change="revoke", announced="ended"
    )
    await _cancel_rescopes(agent, connection)


async def narrow(
    agent: Agent, connection: Connection, grant: Grant, tiers: Mapping[str, tuple[Tier, ...]]
) -> None:
    """Until the peer accepts, only what both the old and the new scopes allow passes."""
    ticked_again = {
        project: kept
        for project, granted in current(agent, connection).granted_tiers.items()
        if (kept := tuple(tier for tier in granted if tier in tiers.get(project, ())))
    }
    terms = connection.terms
    renewal = terms is not None and (terms.scopes, fingerprint(terms)) == (grant.scopes, fingerprint(grant))
    await agent.bridge.connections.change(
        connection.id, narrowed_to=None if renewal else grant, granted_tiers=ticked_again
    )
    await _cancel_rescopes(agent, connection)


async def cancel(agent: Agent, invitation: Connection) -> None:
    issued = current(agent, invitation).invitation_link is not None
    await agent.bridge.connections.change(
        invitation.id, hold="cancelled", unsent_change="cancel" if issued else None
    )


async def _cancel_rescopes(agent: Agent, connection: Connection) -> None:
    for rescope in open_rescopes(agent, connection.id):
        await cancel(agent, rescope)
