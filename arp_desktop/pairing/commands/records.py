"""Questions that several commands ask of the stored connections."""

from arp_desktop.errors import Problem
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.grant import Grant


def find_connection(workspace: Workspace, name: str, connection_id: str) -> tuple[Agent, Connection]:
    found = [
        (agent, connection)
        for agent in workspace.agents.one_or_all(name)
        if (connection := agent.bridge.connections.get(connection_id.strip()))
    ]
    if not found:
        cause = f"There is no connection {connection_id[:80]!r}."
        raise Problem(cause, "`arpc connections` lists them.", code="no_connection")
    if len(found) > 1:
        names = " and ".join(agent.name for agent, _ in found)
        raise Problem(f"Both {names} are your agents.", "Choose one side with --as.", code="two_sides")
    return found[0]


def current(agent: Agent, connection: Connection) -> Connection:
    """The same one, after an await."""
    return agent.bridge.connections.get(connection.id) or connection


def sibling(workspace: Workspace, agent: Agent, did: str) -> Agent | None:
    """Another agent of this app on the same gateway. On another gateway the same name is someone else's."""
    other = workspace.agents.get(did)
    alongside = other and other is not agent and other.gateway.origin == agent.gateway.origin
    return other if alongside else None


def open_rescopes(agent: Agent, connection_id: str) -> list[Connection]:
    everything = agent.bridge.connections.all()
    return [each for each in everything if each.replaces == connection_id and each.is_open_invitation]


def successor(agent: Agent, connection: Connection) -> Connection | None:
    """The accepted connection that replaced this one."""
    accepted = (each for each in agent.bridge.connections.all() if each.was_accepted)
    return next(
        (each for each in accepted if (each.replaces, each.peer) == (connection.id, connection.peer)), None
    )


def was_replaced(agent: Agent, connection: Connection) -> bool:
    return successor(agent, connection) is not None


def may_have_been_replaced(agent: Agent, connection: Connection) -> bool:
    """Also by a later one whose invitation we have not seen, and which does not say what it replaced."""
    return was_replaced(agent, connection) or any(
        each.peer == connection.peer and each.created_at > connection.created_at and each.role is None
        for each in agent.bridge.connections.all()
    )


def granted_now(connection: Connection | None) -> Grant | None:
    """What our owner last chose to grant, where that is known."""
    return (connection.narrowed_to or connection.terms) if connection else None
