"""What a signed-in owner's account says of connections that were made or changed elsewhere."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from arp_desktop.control.events import Notice
from arp_desktop.errors import Problem
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.records import current, sibling
from arp_desktop.pairing.commands.sending import REVOKED_IN_CLOUD
from arp_desktop.pairing.grants import split
from arp_desktop.pairing.invitations import check_grantee
from arp_desktop.pairing.owner_api import CloudConnection, OwnerApi
from arp_desktop.policy.connection import Connection, with_listing
from arp_desktop.protocol.frames import ListedConnection
from arp_desktop.protocol.grant import Grant
from arp_desktop.protocol.names import display_name


async def learn_row(agent: Agent, row: CloudConnection) -> None:
    connections = agent.bridge.connections
    # Two agents of one owner share the acceptor's row, which names the inviter as its peer.
    shared = row.agent_did != agent.did
    peer = row.agent_did if shared else row.peer_did
    known = connections.get(row.connection_id)
    if known and known.peer != peer:
        return
    if row.status == "revoked":
        if known and not known.is_over:
            await connections.change(
                known.id, hold="revoked", hold_reason=REVOKED_IN_CLOUD, unsent_change=None
            )
    elif known and known.hold == "revoked":
        await connections.change(known.id, unsent_change="revoke")
    elif not shared and row.status == "active":
        if not (known and known.listed):
            await agent.refresh_listing()
    elif not (known and known.was_accepted):
        # The gateway will not list this one.
        as_listed = ListedConnection(row.connection_id, peer, purpose=row.purpose, expires_at=row.expires_at)
        learned = with_listing(known, as_listed, time.time())
        await connections.save(replace(learned, listed=False, ever_listed=not shared, same_owner=shared))


async def learn_pauses(agent: Agent, rows: Iterable[CloudConnection]) -> None:
    """Which connections the account has paused, and which it no longer has. `rows` are all of its rows."""
    statuses, connections = {row.connection_id: row.status for row in rows}, agent.bridge.connections
    if any(each.listed and statuses.get(each.id) == "suspended" for each in connections.all()):
        await agent.refresh_listing()
    for each in connections.all():
        now = current(agent, each)
        if not now.was_accepted or now.listed or now.is_over:
            continue
        if each.id in statuses:
            await connections.change(
                each.id, why_unlisted="paused" if statuses[each.id] == "suspended" else None
            )
        elif now.ever_listed:
            await connections.change(each.id, why_unlisted="gone")


def issued_invitations(agent: Agent) -> list[Connection]:
    """Those that the cloud should list as open."""
    everything, now = agent.bridge.connections.all(), time.time()
    return [
        each
        for each in everything
        if each.invitation_id and each.is_open_invitation and not each.expired(now)
    ]


async def learn_cancelled(agent: Agent, invitation: Connection) -> None:
    """For one that the cloud no longer lists as open. Either owner can cancel it in the browser."""
    if current(agent, invitation).is_open_invitation:
        await agent.bridge.connections.change(invitation.id, hold="cancelled")
        title = f"The invitation to {display_name(invitation.peer)} is closed"
        agent.bridge.context.events.publish(
            Notice(agent.did, title, "It was cancelled or declined in the browser.")
        )


async def learn_terms(workspace: Workspace, agent: Agent, api: OwnerApi, connection: Connection) -> bool:
    """Fills in the halves that we do not hold. False when they cannot be told apart."""
    accounts = workspace.accounts
    await accounts.refresh_catalog(api)
    merged = await api.terms(connection.id)
    if merged is None or {merged.token.subject, merged.token.audience} != {agent.did, connection.peer}:
        return False
    inviting, connection = merged.token.subject == agent.did, current(agent, connection)
    role = "inviter" if inviting else "acceptor"
    if connection.role not in (None, role) or (inviting and merged.token.issuer != api.key.owner_did):
        return False
    other = sibling(workspace, agent, connection.peer)
    their_record = other.bridge.connections.get(connection.id) if other else None
    scopes = connection.listed_scopes or (their_record.listed_scopes if their_record else ())
    halves = split(
        Grant(merged.cedar_policies, merged.obligations, scopes),
        connection.peer if inviting else agent.did,
        accounts.catalog(agent),
        connection.terms if inviting else connection.granted_to_us,
    )
    ours, theirs = (None, None) if halves is None else halves if inviting else halves[::-1]
    try:
        check_grantee(ours.policies if ours else (), connection.peer)
    except Problem:
        ours = None
    await agent.bridge.connections.change(
        connection.id,
        role=role,
        terms=connection.terms or ours,
        granted_to_us=connection.granted_to_us or theirs,
    )
    return ours is not None
