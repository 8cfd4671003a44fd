"""Atlas and Mythos as local agents of one host."""

import json

from arp_desktop.control.messages import Ask
from arp_desktop.control.pairing import Accept, Invite
from arp_desktop.pairing.commands.cloud_sync import catch_up
from tests.support.town import notes_of


async def pair_local_agents(host):
    """Lets Mythos ask Atlas about alpha, and returns the connection's id."""
    invited = await host.run(Invite(agent="atlas", peer="mythos", sharing=notes_of("alpha")))
    await host.run(Accept(link=invited.link, agent="mythos"))
    await catch_up(host.workspace, host.workspace.agents.all())
    return invited.connection_id


async def ask_atlas(host):
    params = {"collection_id": "alpha", "query": "hiring"}
    thread = await host.run(Ask(agent="mythos", peer="atlas", action="notes.search", params=params))
    return json.loads(thread.answer)
