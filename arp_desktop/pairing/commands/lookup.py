"""Finding the connection or the other agent that a command is about."""

from arp_desktop.errors import Problem
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.policy.connection import Connection


def find_connection(workspace: Workspace, name: str, connection_id: str) -> tuple[Agent, Connection]:
    """Looks in the agent called `name`, or with no name in all. Returns the one agent that has it, and it."""
    found = [
        (agent, connection)
        for agent in workspace.agents.one_or_all(name)
        if (connection := agent.bridge.connections.get(connection_id.strip()))
    ]
    if not found:
        cause = f"There is no connection {connection_id[:80]!r}."
        raise Problem(cause, terminal_hint="`arpc connections` lists them.", code="no_connection")
    if len(found) > 1:
        names = " and ".join(agent.name for agent, _ in found)
        raise Problem(f"Both {names} are your agents.", "Choose one side with --as.", code="two_sides")
    return found[0]


def sibling(workspace: Workspace, agent: Agent, did: str) -> Agent | None:
    """Another agent of this app on the same gateway. On another gateway the same name is someone else's."""
    other = workspace.agents.get(did)
    alongside = other and other is not agent and other.gateway.origin == agent.gateway.origin
    return other if alongside else None
