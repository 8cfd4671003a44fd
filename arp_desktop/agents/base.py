"""What the bridge needs from whoever answers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from arp_desktop.errors import Problem
from arp_desktop.policy.requests import Errand, Lookup
from arp_desktop.policy.tiers import Hit, Placement, Tier
from arp_desktop.protocol.encoding import Json

MAX_ANSWER_BYTES = 2 * 1024 * 1024


class AgentDown(Problem):
    """The agent is unreachable or refuses our token. A chat certainly did not start, so it may be retried."""


class AgentFailed(Problem):
    """The agent took the request, then hung, broke off or answered rubbish. Only a read may be retried."""


@dataclass(frozen=True)
class Asker:
    """Who is asking, as the bridge verified it."""

    peer: str
    connection_id: str
    thid: str


@dataclass(frozen=True)
class Found:
    """Best first, and more than were asked for: the gate withholds before it cuts to the limit."""

    hits: Sequence[Hit]
    # Matches in the project that the agent itself left out for their tier.
    held_back: int = 0


class Agent(Protocol):
    @property
    def actions(self) -> frozenset[str]:
        """What it serves, as far as is known; this must not wait for the agent."""

    async def check(self) -> None:
        """Raises AgentDown unless it can answer now."""

    async def find(self, request: Lookup, asker: Asker, tiers: Collection[Tier]) -> Found: ...

    async def place(self, source_paths: Collection[str]) -> Mapping[str, Placement]:
        """Where these notes stand now. One that cannot be placed is left out."""

    async def chat(self, text: str, asker: Asker) -> str: ...

    async def close(self) -> None: ...


@runtime_checkable
class RunsErrands(Protocol):
    """An agent that takes tool requests as well as chat, and may answer either with data."""

    async def run_errand(self, request: Errand, asker: Asker) -> Json | str: ...
