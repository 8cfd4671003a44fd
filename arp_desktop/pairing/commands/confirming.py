"""Accepting that a peer has a new key or owner."""

from msgspec.structs import replace

from arp_desktop.control.command import Confirmation
from arp_desktop.control.connections import ConfirmPeer, PeerChange
from arp_desktop.control.pairing import Outcome
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.records import current, find_connection, open_rescopes
from arp_desktop.policy.connection import Connection, change_words
from arp_desktop.protocol.names import domain
from arp_desktop.wording import one_line, tier_words


def peer_change(connection: Connection) -> PeerChange | None:
    pinned, shown = connection.pinned, connection.unconfirmed
    if not (pinned and shown) or connection.is_over:
        return None
    pairs = (("Owner", pinned.owner, shown.owner), ("Key", pinned.key, shown.key))
    guarded = [
        f"the {tier_words([tier.value for tier in tiers])} notes in project {project}"
        for project, tiers in connection.granted_tiers.items()
    ]
    return PeerChange(
        words=change_words(connection.peer, pinned, shown),
        differences=tuple(
            f"{what} {when}: {one_line(value or 'not shown')}"
            for what, old, new in pairs
            if old != new
            for when, value in (("before", old), ("now", new))
        ),
        at_stake="Whoever holds the name now would get all that the connection allows"
        + (f", including {' and '.join(guarded)}." if guarded else "."),
        identity=f"{shown.key} {shown.owner}",
    )


async def _confirming(workspace: Workspace, command: ConfirmPeer) -> Confirmation:
    agent, connection, change = _meant(workspace, command)
    return Confirmation(
        f"Go on sharing with {domain(connection.peer)}?",
        change.lines(),
        "Confirm",
        replace(command, agent=agent.did, identity=change.identity),
    )


@handler(widening=_confirming)
async def confirm_peer(workspace: Workspace, command: ConfirmPeer) -> Outcome:
    agent, connection, change = _meant(workspace, command)
    for each in (connection, *open_rescopes(agent, connection.id)):
        if current(agent, each).unconfirmed == connection.unconfirmed:
            await agent.bridge.connections.change(each.id, pinned=connection.unconfirmed, unconfirmed=None)
    paused = " The connection stays paused until you resume it." if connection.hold else ""
    return Outcome(connection_id=connection.id, summary=f"Confirmed. {change.words}{paused}")


def _meant(workspace: Workspace, command: ConfirmPeer) -> tuple[Agent, Connection, PeerChange]:
    agent, connection = find_connection(workspace, command.agent, command.connection_id)
    peer, change = domain(connection.peer), peer_change(connection)
    if change is None:
        raise Problem(f"No change of {peer}'s key or owner awaits you on this connection.", code="no_change")
    if command.identity not in ("", change.identity):
        raise Problem(f"{peer}'s key or owner has changed again.", "Look at it anew.", code="peer_changed")
    return agent, connection, change
