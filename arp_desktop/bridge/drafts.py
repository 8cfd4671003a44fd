"""From what an agent found to what may be sent: withhold, cut to size, meet the obligations."""

from collections.abc import Collection, Sequence

from arp_desktop.agents.base import MAX_ANSWER_BYTES, Agent, Found
from arp_desktop.policy.answers import build_answer, choose
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.egress import fulfil
from arp_desktop.policy.obligations import Duty, Unmeetable
from arp_desktop.policy.requests import Lookup
from arp_desktop.policy.tiers import why_withheld, withhold
from arp_desktop.protocol.encoding import Json
from arp_desktop.store.inbox import Draft


def draft_lookup(request: Lookup, found: Found, connection: Connection, duties: Sequence[Duty]) -> Draft:
    """Raises Unmeetable."""
    releasable = withhold(found.hits, request.project, connection.tiers(request.project))
    chosen = choose(request, releasable)
    text = _within_limit(fulfil(build_answer(request, chosen), duties, connection.peer))
    withheld = found.held_back + len(found.hits) - len(releasable)
    return Draft(text, tuple(hit.source_path for hit in chosen), withheld)


def draft_chat(reply: Json | str, connection: Connection, duties: Sequence[Duty]) -> Draft:
    return Draft(_within_limit(fulfil(reply, duties, connection.peer)))


async def may_still_leave(
    agent: Agent, sources: Collection[str], project: str | None, connection: Connection
) -> bool:
    """Whether no note in a draft has since been retagged or forgotten. A Problem means unknown."""
    if not sources or project is None:
        return True
    placements, tiers = await agent.place(sources), connection.tiers(project)
    return not any(why_withheld(placements.get(path), project, tiers) for path in sources)


def _within_limit(text: str) -> str:
    if len(text.encode()) > MAX_ANSWER_BYTES:
        raise Unmeetable(f"The answer is larger than {MAX_ANSWER_BYTES // 2**20} MiB.")
    return text
