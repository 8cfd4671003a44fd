"""Telling the cloud what was decided here."""

import secrets
import time
from contextlib import suppress

from msgspec import UNSET
from msgspec.structs import replace

from arp_desktop.cloud.calls import Unreachable
from arp_desktop.control.events import InvitationArrived, Notice
from arp_desktop.errors import Problem
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.drafts import compiled_by_cloud
from arp_desktop.pairing.commands.records import current, open_rescopes, sibling
from arp_desktop.pairing.owner_api import Declined, OwnerApi
from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.encoding import iso_time
from arp_desktop.protocol.links import long_link, read_link
from arp_desktop.protocol.names import display_name
from arp_desktop.protocol.proposal import Proposal

CATALOG_VERSION = "v1"
REVOKED_IN_CLOUD = "It was revoked in the cloud."


async def issue(workspace: Workspace, agent: Agent, api: OwnerApi, invitation: Connection) -> Connection:
    """Signs it and hands it to the cloud. Returns it with its link."""
    assert invitation.terms is not None
    assert invitation.expires_at is not None
    grant = await compiled_by_cloud(workspace, api, invitation.terms, invitation.peer)
    proposal = Proposal(
        proposal_id=f"prop_{secrets.token_urlsafe(12)}",
        connection_id=invitation.id,
        issuer=api.key.owner_did,
        subject=agent.did,
        audience=invitation.peer,
        purpose=invitation.purpose,
        scope_selections=grant.scopes,
        cedar_policies=grant.policies,
        obligations=grant.obligations,
        scope_catalog_version=CATALOG_VERSION,
        expires_at=iso_time(invitation.expires_at),
        created_at=iso_time(time.time()),
        replaces=invitation.replaces or UNSET,
    ).signed(api.key)
    made = await api.invite(proposal)
    return replace(
        current(agent, invitation),
        terms=grant,
        invitation_id=made.id,
        invitation_link=long_link(api.console, proposal),
        short_link=made.short_link,
    )


def tell_sibling(workspace: Workspace, agent: Agent, invitation: Connection) -> None:
    if invitation.invitation_link and sibling(workspace, agent, invitation.peer):
        workspace.services.events.publish(InvitationArrived(invitation.peer, invitation.invitation_link))


async def tell_cloud(workspace: Workspace, agent: Agent) -> Problem | None:
    """For a command whose change already holds here. Returns what keeps the cloud from hearing of it."""
    try:
        if api := await workspace.accounts.api(agent):
            await send_changes(workspace, agent, api)
    except Problem as problem:
        return problem
    return None


async def send_changes(workspace: Workspace, agent: Agent, api: OwnerApi) -> None:
    """What cannot be sent stays for the next time, and raises its Problem once the rest has been tried."""
    put_off = None
    async with workspace.accounts.sending:
        for waiting in [each for each in agent.bridge.connections.all() if each.unsent_change]:
            try:
                await _send(workspace, agent, api, current(agent, waiting))
            except Problem as problem:
                if isinstance(problem, Unreachable) and problem.code != "rate_limited":
                    raise
                put_off = problem
    if put_off:
        raise put_off


async def lift_pause(agent: Agent, connection: Connection) -> None:
    for each in (connection, *open_rescopes(agent, connection.id)):
        # A pause for a reason that has only just come to light stays.
        if (now := current(agent, each)).hold == "paused" and now.hold_reason == each.hold_reason:
            await agent.bridge.connections.change(each.id, hold=None, hold_reason="")


async def _send(workspace: Workspace, agent: Agent, api: OwnerApi, connection: Connection) -> None:
    change, connections = connection.unsent_change, agent.bridge.connections
    match change:
        case "invite":
            await _invite_late(workspace, agent, api, connection)
        case "cancel":
            if invitation_id := connection.invitation_id or await _invitation_id(api, connection):
                await api.cancel(invitation_id)
        case "suspend" | "resume" | "revoke":
            try:
                await api.change(connection.id, change)
            except Declined as declined:
                if declined.code == f"cannot_{change}_revoked":
                    await connections.change(connection.id, hold="revoked", hold_reason=REVOKED_IN_CLOUD)
                elif declined.code != "not_found":
                    raise
            if change == "resume":
                await connections.change(connection.id, why_unlisted=None)
            with suppress(Problem):
                await agent.refresh_listing()
    # The owner may have decided otherwise while this was on its way.
    if current(agent, connection).unsent_change == change:
        await connections.change(connection.id, unsent_change=None)
        # Only now: answers that the pause held would be dropped while the connection is unlisted.
        if change == "resume" and current(agent, connection).unsent_change is None:
            await lift_pause(agent, connection)


async def _invitation_id(api: OwnerApi, invitation: Connection) -> str | None:
    """Of one that was made in the browser."""
    proposal = read_link(invitation.invitation_link or "")
    return (await api.invitations()).get(proposal.proposal_id) if isinstance(proposal, Proposal) else None


async def _invite_late(workspace: Workspace, agent: Agent, api: OwnerApi, invitation: Connection) -> None:
    subject = f"The change of scopes for {display_name(invitation.peer)}"
    try:
        invitation = await issue(workspace, agent, api, invitation)
    except Unreachable:
        raise
    except Problem as problem:
        await agent.bridge.connections.change(invitation.id, hold="cancelled")
        notice = Notice(agent.did, f"{subject} was not sent", f"{problem} What you took away stays refused.")
    else:
        if invitation.hold == "cancelled":
            await agent.bridge.connections.save(replace(invitation, unsent_change="cancel"))
            return
        await agent.bridge.connections.save(invitation)
        tell_sibling(workspace, agent, invitation)
        notice = Notice(agent.did, f"{subject} is ready", "Send them its link, from your open invitations.")
    workspace.services.events.publish(notice)
