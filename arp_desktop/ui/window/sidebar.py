"""The list of agents."""

from arp_desktop.control.status import AgentStatus
from arp_desktop.ui.icons import state_icon
from arp_desktop.ui.kit.options import Option, OptionList


class AgentList(OptionList):
    def __init__(self) -> None:
        super().__init__("Agents")
        self.agents: tuple[AgentStatus, ...] = ()

    @property
    def chosen(self) -> AgentStatus | None:
        return self.agents[self.currentRow()] if 0 <= self.currentRow() < len(self.agents) else None

    def show_agents(self, agents: tuple[AgentStatus, ...]) -> None:
        """The chosen one stays chosen."""
        root, self.agents = self.chosen.root if self.chosen else None, agents
        options = [Option(each.name, each.doing.capitalize(), state_icon(each.state)) for each in agents]
        self.show_options(options, next((at for at, each in enumerate(agents) if each.root == root), 0))
