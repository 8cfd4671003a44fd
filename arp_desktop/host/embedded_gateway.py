"""Runs the embedded gateway, on the port that local agents' handoffs name, and for others if asked."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from arp_desktop.config.gateway_file import change_gateway_file, read_gateway_file
from arp_desktop.config.handoff_file import saved_handoffs
from arp_desktop.control.events import Notice
from arp_desktop.control.gateway import JOIN_LINK_DAYS, Member, NewJoinLink
from arp_desktop.errors import Problem
from arp_desktop.owner.state.agent_list import AgentList
from arp_desktop.owner.state.services import Services
from arp_desktop.policy.transitions import GATEWAY_LOST, LostByGateway
from arp_desktop.protocol.handoff import Identity
from arp_desktop.protocol.names import display_name
from arp_desktop.store.carrying import carry
from arp_desktop.store.damage import Damaged, set_aside_if_damaged
from arp_desktop.system.home import Home

if TYPE_CHECKING:
    from arp_desktop.local_gateway.server import LocalGateway

log = logging.getLogger(__name__)


class EmbeddedGateway:
    def __init__(self, services: Services, agents: AgentList) -> None:
        self._services = services
        self._agents = agents
        self._home = services.home
        self._running: LocalGateway | None = None
        self._starting = asyncio.Lock()

    def serves(self, gateway_ws_url: str) -> bool:
        return gateway_ws_url == f"ws://127.0.0.1:{read_gateway_file(self._home).port}/ws"

    @property
    def public_origin(self) -> str | None:
        saved = read_gateway_file(self._home)
        return saved.public_url if saved.open else None

    async def origin(self, new_owner: str | None = None) -> str:
        gateway = await self._started()
        if new_owner:
            gateway.own_owners.add(new_owner)
        return gateway.origin

    async def follow_switch(self) -> None:
        """Runs it as gateway.json says. If the public port fails, local agents are still served."""
        await self._serve_others(self.public_origin)

    async def switch(self, public_origin: str | None) -> None:
        if public_origin:
            await self._serve_others(public_origin)
            change_gateway_file(self._home, open=True, public_url=public_origin)
        elif self.public_origin:
            change_gateway_file(self._home, open=False)
            await self._serve_others(None)

    async def join_link(
        self, agent_did: str | None = None, *, days: int = JOIN_LINK_DAYS, operator: bool = False
    ) -> NewJoinLink:
        from arp_desktop.local_gateway.members import make_join_link

        if not self.public_origin:
            raise Problem(
                "Other computers cannot reach this one.",
                "In Settings, turn on “Let other computers reach this one”.",
                code="not_public",
            )
        await self.follow_switch()
        return await (await self._started()).write(
            lambda sql: make_join_link(sql, lifetime_s=days * 86400, agent_did=agent_did, operator=operator)
        )

    async def cancel_join_links(self) -> int:
        from arp_desktop.local_gateway.members import cancel_join_links

        return await (await self._started()).write(cancel_join_links)

    async def prepare_restored(self, unpacked: Home) -> None:
        from arp_desktop.local_gateway.members import cancel_join_links, carry_over
        from arp_desktop.local_gateway.records import MIGRATIONS
        from arp_desktop.local_gateway.server import open_database

        for path in filter(Path.exists, (unpacked.gateway_database, unpacked.standalone_gateway_database)):
            with suppress(Damaged):
                await carry(self._home.path / path.name, path, MIGRATIONS, carry_over)
            database = open_database(path)
            try:
                await database.write(cancel_join_links)
            finally:
                await database.close()

    async def members(self) -> list[Member]:
        from arp_desktop.local_gateway.members import list_members

        own = {each.did for each in self._own_agents()}
        return [each for each in await (await self._started()).write(list_members) if each.did not in own]

    async def remove_member(self, did: str) -> None:
        from arp_desktop.local_gateway.members import remove_member

        if any(each.did == did for each in self._own_agents()):
            raise Problem(f"{display_name(did)} is one of this computer's own agents, not a member.")
        await (await self._started()).write(lambda sql: remove_member(sql, did))

    async def stop(self) -> None:
        async with self._starting:
            if self._running:
                await self._running.stop()
                self._running = None

    async def _started(self) -> "LocalGateway":
        async with self._starting:
            if self._running is None:
                from arp_desktop.local_gateway.server import LocalGateway

                gateway = LocalGateway(self._home.gateway_database, read_gateway_file(self._home).port)
                await set_aside_if_damaged(self._home.gateway_database, in_a_hurry=not self._services.dials)
                lost = await gateway.start(self._own_agents())
                self._running = gateway
                for identity in lost:
                    await self._end_connections(identity.did)
                change_gateway_file(self._home, port=gateway.port)
            return self._running

    async def _serve_others(self, origin: str | None) -> None:
        from arp_desktop.local_gateway.public import Public

        gateway, wanted = await self._started(), Public(origin) if origin else None
        async with self._starting:
            if gateway is self._running and gateway.public != wanted:
                await gateway.serve_others(wanted)

    def _own_agents(self) -> list[Identity]:
        known = (handoff.identity for handoff in saved_handoffs(self._home))
        return [each for each in known if self.serves(each.gateway_ws_url)]

    async def _end_connections(self, did: str) -> None:
        """Only the gateway had the signed invitations, so it cannot be given the connections back."""
        log.error("%s: %s", did, GATEWAY_LOST)
        if not (agent := self._agents.get(did)):
            return
        connections = agent.bridge.connections
        for connection in connections.all():
            await connections.apply(connection.id, LostByGateway(GATEWAY_LOST))
        self._services.events.publish(Notice(did, f"{agent.name} has lost its connections", GATEWAY_LOST))
