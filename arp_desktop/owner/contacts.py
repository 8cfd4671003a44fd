"""Turning the names that an owner types into DIDs."""

from arp_desktop.control.contacts import Parties, ResolveNames
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.roster import find_peer, suggest_peer
from arp_desktop.owner.workspace import Workspace


@handler()
async def resolve_names(workspace: Workspace, command: ResolveNames) -> Parties:
    hosted = workspace.agents.find(command.agent)
    peer = command.peer and find_peer(hosted, command.peer)
    is_known = peer in ("", command.peer) or any(
        each.peer == peer for each in hosted.bridge.connections.all()
    )
    return Parties(hosted.did, str(hosted.root), peer, "" if is_known else suggest_peer(hosted, command.peer))
