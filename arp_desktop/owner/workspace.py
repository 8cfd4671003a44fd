"""What a command's handler works on."""

import asyncio
import os
from dataclasses import dataclass, field
from typing import Protocol

from arp_desktop.control.status import HostStatus, State, Trouble
from arp_desktop.errors import Problem
from arp_desktop.owner.roster import Roster
from arp_desktop.owner.services import Services


class LocalCloud(Protocol):
    async def origin(self) -> str:
        """Starts the embedded gateway if it is not running."""


@dataclass(frozen=True)
class Workspace:
    services: Services
    agents: Roster
    local_cloud: LocalCloud
    stop_requested: asyncio.Event = field(default_factory=asyncio.Event)
    # The host's own, by the part that has them.
    troubles: dict[str, Problem] = field(default_factory=dict)
    # Held while an agent is added, changed or removed.
    changing_agents: asyncio.Lock = field(default_factory=asyncio.Lock)

    def status(self) -> HostStatus:
        agents = self.agents.statuses()
        paused = self.services.settings.now.sharing_paused
        troubles = tuple(map(Trouble.of, [*self.agents.mistakes, *self.troubles.values()]))
        states = [agent.state for agent in agents] or [State.PAUSED]
        return HostStatus(
            kind=self.services.kind,
            pid=os.getpid(),
            state=max([*states, *([State.PROBLEM] if troubles else [])], key=list(State).index),
            sharing_paused=paused,
            agents=agents,
            troubles=troubles,
        )
