"""What a command's handler works on."""

import asyncio
import os
from dataclasses import dataclass, field
from typing import Protocol

from arp_desktop.control.gateway import JOIN_LINK_DAYS, Member, NewJoinLink
from arp_desktop.control.status import HostStatus, State, Trouble
from arp_desktop.errors import Problem
from arp_desktop.owner.state.accounts import Accounts
from arp_desktop.owner.state.agent_list import AgentList
from arp_desktop.owner.state.auto_pause import lost_decisions
from arp_desktop.owner.state.services import Services
from arp_desktop.system.home import Home

# The embedded gateway's key in `Workspace.troubles`.
GATEWAY_PART = "local gateway"


class LocalCloud(Protocol):
    @property
    def public_origin(self) -> str | None:
        """Where other computers reach the embedded gateway, if the owner lets them."""

    async def origin(self, new_owner: str | None = None) -> str:
        """Starts the embedded gateway if it is not running. `new_owner` may sign up there, uninvited."""

    def serves(self, gateway_ws_url: str) -> bool: ...

    async def switch(self, public_origin: str | None) -> None:
        """Lets other computers reach it or, with None, stops that."""

    async def join_link(
        self, agent_did: str | None = None, *, days: int = JOIN_LINK_DAYS, operator: bool = False
    ) -> NewJoinLink: ...

    async def cancel_join_links(self) -> int: ...

    async def prepare_restored(self, unpacked: Home) -> None:
        """Gives both gateways of a backup this computer's removals and revocations.

        Their join links are cancelled, since those may have been used or cancelled after the backup.
        """

    async def members(self) -> list[Member]:
        """Its agents, without this computer's own."""

    async def remove_member(self, did: str) -> None: ...

    async def stop(self) -> None: ...


@dataclass(frozen=True)
class Workspace:
    services: Services
    agents: AgentList
    accounts: Accounts
    local_cloud: LocalCloud
    stop_requested: asyncio.Event = field(default_factory=asyncio.Event)
    # The host's own, by the part that has them.
    troubles: dict[str, Problem] = field(default_factory=dict)
    # Held while an agent is added, changed or removed.
    changing_agents: asyncio.Lock = field(default_factory=asyncio.Lock)
    # Held while an erasure is carried out.
    erasing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def why_paused(self) -> tuple[Trouble, ...]:
        """Returns the reasons for which the app itself paused sharing. The owner's own pause has none."""
        settings = self.services.settings.now
        happened = f"The database was damaged and has been set aside as {settings.set_aside}."
        damage = [lost_decisions(self.services.home, happened)] if settings.set_aside else []
        return (*damage, *settings.paused_because)

    def status(self) -> HostStatus:
        agents = self.agents.statuses()
        settings = self.services.settings.now
        troubles = (*self.why_paused(), *map(Trouble.of, [*self.agents.mistakes, *self.troubles.values()]))
        states = [agent.state for agent in agents] or [State.PAUSED]
        return HostStatus(
            kind=self.services.kind,
            pid=os.getpid(),
            state=max([*states, *([State.PROBLEM] if troubles else [])], key=list(State).index),
            sharing_paused=settings.sharing_paused,
            agents=agents,
            troubles=troubles,
        )
