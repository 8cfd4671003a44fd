"""Questions that several commands ask of the stored connections."""

from arp_desktop.errors import Problem
from arp_desktop.owner.state.hosted import Hosted
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.grant import Grant


def find_connection(workspace: Workspace, agent: str, connection_id: str) -> tuple[Hosted, Connection]:
    found = [
        (hosted, connection)
        for hosted in workspace.agents.one_or_all(agent)
        if (connection := hosted.bridge.connections.get(connection_id.strip()))
    ]
    if not found:
        cause = f"There is no connection {connection_id[:80]!r}."
        raise Problem(cause, "`arpc connections` lists them.", code="no_connection")
    if len(found) > 1:
        names = " and ".join(hosted.name for hosted, _ in found)
        raise Problem(f"Both {names} are your agents.", "Choose one side with --as.", code="two_sides")
    return found[0]


def current(hosted: Hosted, connection: Connection) -> Connection:
    """The same one, after an await."""
    return hosted.bridge.connections.get(connection.id) or connection


def sibling(workspace: Workspace, hosted: Hosted, did: str) -> Hosted | None:
    """Another agent of this app on the same gateway. On another gateway the same name is someone else's."""
    other = workspace.agents.get(did)
    alongside = other and other is not hosted and other.gateway.origin == hosted.gateway.origin
    return other if alongside else None


def open_rescopes(hosted: Hosted, connection_id: str) -> list[Connection]:
    everything = hosted.bridge.connections.all()
    return [each for each in everything if each.replaces == connection_id and each.is_open_invitation]


def successor(hosted: Hosted, connection: Connection) -> Connection | None:
    """The accepted connection that replaced this one."""
    accepted = (each for each in hosted.bridge.connections.all() if each.was_accepted)
    return next(
        (each for each in accepted if (each.replaces, each.peer) == (connection.id, connection.peer)), None
    )


def was_replaced(hosted: Hosted, connection: Connection) -> bool:
    return successor(hosted, connection) is not None


def may_have_been_replaced(hosted: Hosted, connection: Connection) -> bool:
    """Also by a later one whose invitation we have not seen, and which does not say what it replaced."""
    return was_replaced(hosted, connection) or any(
        each.peer == connection.peer and each.created_at > connection.created_at and each.role is None
        for each in hosted.bridge.connections.all()
    )


def granted_now(connection: Connection | None) -> Grant | None:
    """What our owner last chose to grant, where that is known."""
    return (connection.narrowed_to or connection.terms) if connection else None
