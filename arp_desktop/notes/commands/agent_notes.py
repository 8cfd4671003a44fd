"""One agent's notes, as a handler needs them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from arp_desktop.errors import Problem
from arp_desktop.notes.commands.visibility import WhoCanSee
from arp_desktop.notes.model import Library
from arp_desktop.notes.notebook import Notebook
from arp_desktop.notes.record import Record
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.store import audit

EVERY_NOTE = 2**31
_LISTING_WAIT_S = 3
_MOST_NOTES_SHOWN = 5


@dataclass(frozen=True)
class AgentNotes:
    agent: Agent
    library: Library
    visibility: WhoCanSee

    async def projects(self) -> set[str]:
        return self.visibility.projects().union(await self.library.projects())

    @asynccontextmanager
    async def changing(self) -> AsyncIterator[None]:
        """Waits until followed folders are up to date, then holds the lock for changing notes."""
        if isinstance(self.library, Notebook):
            await self.library.caught_up()
        async with self.library.changing:
            yield

    def require_notebook(self, cannot: str) -> Notebook:
        """Returns the built-in notebook. For a KyberBot, raises a Problem that says what we `cannot` do."""
        if not isinstance(self.library, Notebook):
            raise Problem(
                f"{self.agent.name} is a KyberBot, and ARP Desktop cannot {cannot}.",
                "Remember the text anew, and forget the old memory.",
                code="unsupported",
            )
        return self.library

    async def save(self, notebook: Notebook, notes: Sequence[Record]) -> None:
        """Saves notes. The caller holds `notebook.changing`.

        A reworded note from a peer is first tied to its Activity entries, so that forgetting finds them.
        """
        texts = {note.id: note.text for note in notes if note.id and note.source_did}
        old = await notebook.storage.load(list(texts))
        if said := {note.source_path: note.text for note in old if note.text != texts[note.id or 0]}:
            await self.agent.bridge.context.db.write(lambda sql: audit.link_to_notes(sql, said))
        await notebook.storage.save(notes)

    def announce_change(self) -> None:
        self.agent.announce_notes()


def notes_of(workspace: Workspace, name: str) -> AgentNotes:
    agent = workspace.agents.find(name)
    library = agent.bridge.answerer.library
    if library is None:
        raise Problem(
            f"{agent.name} only chats, and keeps no notes here.",
            "To share notes, let the built-in notes agent or a KyberBot answer.",
            code="unsupported",
        )
    return AgentNotes(agent, library, WhoCanSee(agent))


async def notes_with_fresh_peers(workspace: Workspace, name: str) -> AgentNotes:
    """As `notes_of`, for saying who would see more.

    With no host running it first asks the gateway, which may know of a pairing made in the browser.
    """
    if not workspace.services.dials:
        agent = workspace.agents.find(name)
        with suppress(Problem, TimeoutError):
            async with asyncio.timeout(_LISTING_WAIT_S):
                await agent.refresh_listing()
    return notes_of(workspace, name)


def first_few(lines: Sequence[str]) -> list[str]:
    """Shortens a confirmation's list of notes, and counts the rest in a last line."""
    rest = len(lines) - _MOST_NOTES_SHOWN
    return [*lines[:_MOST_NOTES_SHOWN], *([f"and {rest:,} more"] if rest > 0 else [])]
