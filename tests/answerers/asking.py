"""Asking an agent as the bridge does."""

from arp_desktop.cloud.agent_calls import Asker
from arp_desktop.notes.source import PermittedNotes
from arp_desktop.policy.access import OPEN_TIERS, Access
from arp_desktop.policy.requests import Search

MYTHOS = Asker("did:web:mythos.agent", "conn_1", "thread-1")


def access_to(project="alpha", tiers=OPEN_TIERS):
    return Access(MYTHOS.peer, MYTHOS.connection_id, {project: frozenset(tiers)})


async def leaving(agent, request, tiers=OPEN_TIERS):
    """The texts that the gate lets out. A string is a search of alpha."""
    request = Search(project="alpha", query=request, limit=50) if isinstance(request, str) else request
    passages = await PermittedNotes(agent.source, access_to(request.project, tiers)).find(request)
    return [passage.text for passage in passages]
