"""Changing who answers for an agent."""

from arp_desktop.answerers.open import check_answerer
from arp_desktop.config.agent_folder import write_answerer
from arp_desktop.control.agents import SetAnswerer
from arp_desktop.control.answerers import AnswererChoice, KyberBotAnswerer
from arp_desktop.control.command import Confirmation
from arp_desktop.control.status import AgentStatus
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.agent import location_of
from arp_desktop.owner.state.workspace import Workspace


def describe_answerer(answerer: AnswererChoice) -> str:
    if isinstance(answerer, KyberBotAnswerer):
        return f"the KyberBot in {answerer.root}"
    return location_of(answerer) or "the built-in notes agent"


async def _redirecting(workspace: Workspace, command: SetAnswerer) -> Confirmation:
    check_answerer(command.answerer)
    detail = f"Its peers' requests will go to {describe_answerer(command.answerer)}."
    name = workspace.agents.status_of(workspace.agents.root_of(command.agent)).name
    return Confirmation(f"Change who answers for {name}?", (detail,), "Change")


@handler(widening=_redirecting)
async def set_answerer(workspace: Workspace, command: SetAnswerer) -> AgentStatus:
    check_answerer(command.answerer)
    async with workspace.changing_agents:
        root = workspace.agents.root_of(command.agent)
        write_answerer(root, command.answerer)
        await workspace.agents.sync()
        return workspace.agents.status_of(root)
