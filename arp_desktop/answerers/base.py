"""What the bridge needs from whoever answers."""

from typing import Protocol, runtime_checkable

from arp_desktop.cloud.agent_calls import Asker
from arp_desktop.notes.model import Library
from arp_desktop.notes.source import Source
from arp_desktop.policy.requests import ActionRequest
from arp_desktop.protocol.encoding import Json


class Answerer(Protocol):
    @property
    def actions(self) -> frozenset[str]:
        """What it serves, as far as is known; this must not wait for the agent."""

    @property
    def source(self) -> Source | None:
        """Its notes, for `PermittedNotes`. None for an agent that only chats."""

    @property
    def library(self) -> Library | None:
        """The same notes, as the owner sees and changes them."""

    async def check(self) -> None:
        """Raises AgentDown unless it can answer now."""

    async def chat(self, text: str, asker: Asker) -> str: ...

    async def close(self) -> None: ...


@runtime_checkable
class RunsActions(Protocol):
    """An agent that takes tool requests as well as chat, and may answer either with data."""

    async def run_action(self, request: ActionRequest, asker: Asker) -> Json | str: ...


@runtime_checkable
class KeepsMessages(Protocol):
    """An agent that has no model to chat with, and keeps what peers say as private notes."""

    async def keep(self, text: str, asker: Asker) -> None: ...
