"""Asking the cloud for what it never pushes, and telling it what has been waiting."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVarTuple

from arp_desktop.bridge.peers import KEY_TRUSTED_S
from arp_desktop.control.events import ConnectionChanged, Event
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import background_job
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.cloud_audit import record_denials
from arp_desktop.pairing.commands.cloud_terms import (
    issued_invitations,
    learn_cancelled,
    learn_pauses,
    learn_row,
    learn_terms,
)
from arp_desktop.pairing.commands.news import announce
from arp_desktop.pairing.commands.records import current, may_have_been_replaced
from arp_desktop.pairing.commands.sending import REVOKED_IN_CLOUD, send_changes
from arp_desktop.pairing.owner_api import CloudConnection, OwnerApi
from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.names import domain

Arguments = TypeVarTuple("Arguments")

log = logging.getLogger(__name__)

POLL_EVERY_S = 20
_PEERS_AT_ONCE = 8


@background_job
async def poll_cloud(workspace: Workspace) -> None:
    look_now, poll = workspace.accounts.look_now, Poll(workspace)

    def on_event(event: Event) -> None:
        if isinstance(event, ConnectionChanged) and event.change in ("paired", "ended"):
            look_now.set()

    unsubscribe = workspace.services.events.subscribe(on_event)
    try:
        while True:
            look_now.clear()
            next_poll = asyncio.get_running_loop().time() + POLL_EVERY_S
            # An agent that has its key and its listing has a keychain and a network that work.
            online = [
                h for h in workspace.agents.all() if h.has_key and "listing" not in h.bridge.context.troubles
            ]
            await poll.run(online)
            await announce(workspace, workspace.agents.all())
            with suppress(TimeoutError):
                async with asyncio.timeout_at(next_poll):
                    await look_now.wait()
    finally:
        unsubscribe()


async def catch_up(workspace: Workspace, agents: Sequence[Agent]) -> None:
    """Now, as far as the network allows."""
    listed = await asyncio.gather(*(_tried(agent.refresh_listing) for agent in agents))
    await Poll(workspace, keys_trusted_s=0).run(
        [agent for agent, worked in zip(agents, listed, strict=True) if worked]
    )
    await announce(workspace, agents)


async def catch_up_unless_running(workspace: Workspace, agents: Sequence[Agent]) -> None:
    """A host that runs one command has done no polling."""
    if not workspace.services.dials:
        await catch_up(workspace, agents)


class Poll:
    def __init__(self, workspace: Workspace, keys_trusted_s: float = KEY_TRUSTED_S) -> None:
        self._keys_trusted_s = keys_trusted_s
        self._workspace = workspace
        # Terms never change, so those that could not be told apart are not fetched again.
        self._unclear: set[tuple[str, str]] = set()

    async def run(self, agents: Sequence[Agent]) -> None:
        accounts: dict[tuple[str, str], list[Agent]] = {}
        for agent in agents:
            accounts.setdefault((agent.identity.owner_did, agent.gateway.origin), []).append(agent)
        await asyncio.gather(
            *(_tried(self._read_account, each) for each in accounts.values()),
            *(_read_revocations(agent) for agent in agents),
        )
        await asyncio.gather(*(_check_pins(agent, self._keys_trusted_s) for agent in agents))

    async def _read_account(self, agents: list[Agent]) -> None:
        """While nothing happens, this is one request, or two while an invitation is open."""
        workspace = self._workspace
        if not (api := await workspace.accounts.api_unprompted(agents[0])):
            return
        invitations = [(agent, each) for agent in agents for each in issued_invitations(agent)]
        # Before the connections, so that one which is accepted in between is among those.
        still_open = (await api.invitations()).values() if invitations else ()
        everything = await api.connections()
        rows = [(agent, row) for agent in agents for row in everything if agent.did in row.agents]
        for agent, row in rows:
            await learn_row(agent, row)
        for agent, invitation in invitations:
            if invitation.invitation_id not in still_open:
                await learn_cancelled(agent, invitation)
        for agent in agents:
            await _tried(learn_pauses, agent, everything)
            await _tried(send_changes, workspace, agent, api)
        for agent, row in rows:
            await _tried(self._read_connection, agent, api, row)

    async def _read_connection(self, agent: Agent, api: OwnerApi, row: CloudConnection) -> None:
        connection = agent.bridge.connections.get(row.connection_id)
        if connection is None or connection.peer not in row.agents:
            return
        await record_denials(agent, api, connection, row)
        incomplete = connection.terms is None or connection.granted_to_us is None
        wanted = (
            incomplete and connection.known_to_gateway and (agent.did, connection.id) not in self._unclear
        )
        if wanted and not await learn_terms(self._workspace, agent, api, connection):
            self._unclear.add((agent.did, connection.id))


async def _read_revocations(agent: Agent) -> None:
    """A peer's revocation leaves our side listed, and ours looks like a pause. Only these say more."""
    now, everything = agent.gateway.now(), agent.bridge.connections.all()
    watched = [each for each in everything if each.ever_listed and not (each.is_over or each.expired(now))]
    places = asyncio.Semaphore(_PEERS_AT_ONCE)

    async def read(did: str) -> None:
        async with places:
            revoked = await agent.gateway.revoked_by(did)
        reason = REVOKED_IN_CLOUD if did == agent.did else f"The owner of {domain(did)} revoked it."
        for each in watched:
            if each.id in revoked and did in (each.peer, agent.did) and not current(agent, each).is_over:
                await agent.bridge.connections.change(each.id, hold="revoked", hold_reason=reason)
        if did == agent.did:
            await _infer_pauses(
                agent, [each for each in watched if not each.listed and each.id not in revoked]
            )

    dids = {each.peer for each in watched} | {agent.did for each in watched if not each.listed}
    await asyncio.gather(*(_tried(read, did) for did in dids))


async def _infer_pauses(agent: Agent, unrevoked: Sequence[Connection]) -> None:
    """With no sign-in needed: one that left the listing, neither revoked nor replaced, was paused."""
    for each in unrevoked:
        if not (now := current(agent, each)).listed and now.why_unlisted is None:
            why = "gone" if may_have_been_replaced(agent, now) else "paused"
            await agent.bridge.connections.change(each.id, why_unlisted=why)


async def _check_pins(agent: Agent, trusted_s: float) -> None:
    """A quiet peer is pinned too, or the first to ask might be whoever bought its name."""
    now, places = time.monotonic(), asyncio.Semaphore(_PEERS_AT_ONCE)

    async def check(connection: Connection) -> None:
        async with places:
            await agent.bridge.peers.check_pin(connection, now - trusted_s if connection.pinned else now)

    watched = [each for each in agent.bridge.connections.all() if each.was_accepted and not each.is_over]
    await asyncio.gather(*(_tried(check, each) for each in watched))


async def _tried(work: Callable[[*Arguments], Awaitable[object]], *arguments: *Arguments) -> bool:
    """The next poll tries again, and the agent's status already shows an outage."""
    try:
        await work(*arguments)
    except Problem as problem:
        log.debug("%s", problem.cause)
        return False
    return True
