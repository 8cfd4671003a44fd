"""Throwaway agents on a gateway of their own, to try and test a bot with no account."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from arp_desktop.guard.agent import ArpAgent
from arp_desktop.guard.loops import HostLoop
from arp_desktop.host.host import Host, open_host
from arp_desktop.owner.state import keys
from arp_desktop.pairing.owner_api import provision_new_owner
from arp_desktop.protocol.handoff import Handoff, Secrets, parse_handoff
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.protocol.names import agent_did, display_name, domain
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain


@asynccontextmanager
async def practice_agents(*names: str) -> AsyncIterator[list[ArpAgent]]:
    """Yields running agents, each signed in with an owner of its own. Nothing outlasts the block."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="arp-practice-")))
        # On a loop of its own, like the agents, so that a sync bot that blocks the program's cannot stop it.
        gateway = HostLoop(
            open_host(Home(folder), "library", keychain=MemoryKeychain()), lambda host: host.stop_requested
        )
        stack.push_async_callback(gateway.close)
        await asyncio.wrap_future(gateway.opened)
        agents = []
        for did in map(agent_did, names):
            owner, keychain = PrivateKey.generate(), MemoryKeychain()
            handoff = await asyncio.wrap_future(gateway.submit(partial(_provision, did, owner)))
            # As for any local agent, both keys are in the keychain.
            await keys.store(keychain, keys.local_owner_entry(owner.owner_did), Secrets(owner))
            assert handoff.secrets
            await keys.store(keychain, keys.agent_entry(handoff.identity), handoff.secrets)
            agent = ArpAgent(handoff.public_fields, folder / domain(did), keychain=keychain)
            agents.append(await stack.enter_async_context(agent))
        yield agents


async def _provision(did: str, owner: PrivateKey, host: Host) -> Handoff:
    origin = await host.workspace.local_cloud.origin()
    text = await provision_new_owner(
        host.workspace.services.http, origin, owner, domain(did), display_name(did)
    )
    return parse_handoff(text)
