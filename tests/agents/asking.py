"""Asking an agent as the bridge does."""

from arp_desktop.agents.base import Asker
from arp_desktop.policy.requests import Search
from arp_desktop.policy.tiers import OPEN_TIERS, withhold

MYTHOS = Asker("did:web:mythos.agent", "conn_1", "thread-1")


async def leaving(agent, request, tiers=OPEN_TIERS):
    """The texts that the gate lets out. A string is a search of alpha."""
    request = Search(project="alpha", query=request) if isinstance(request, str) else request
    found = await agent.find(request, MYTHOS, tiers)
    return [hit.content for hit in withhold(found.hits, request.project, tiers)]
