"""One agent's notes, as a handler needs them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from arp_desktop.control.notes import NotesChanged
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.audience import Audience
from arp_desktop.notes.model import Library
from arp_desktop.notes.store import Draft, NoteStore
from arp_desktop.owner.state.hosted import Hosted
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.store import audit

EVERY_NOTE = 2**31
_LISTING_WAIT_S = 3


@dataclass(frozen=True)
class Shelf:
    hosted: Hosted
    library: Library
    audience: Audience

    async def projects(self) -> set[str]:
        return self.audience.projects().union(await self.library.projects())

    def built_in(self, cannot: str) -> NoteStore:
        if not isinstance(self.library, NoteStore):
            raise Problem(
                f"{self.hosted.name} is a KyberBot, and ARP Desktop cannot {cannot}.",
                "Remember the text anew, and forget the old memory.",
                code="unsupported",
            )
        return self.library

    async def save(self, store: NoteStore, drafts: Sequence[Draft]) -> list[str]:
        """Under `store.changing`. The host's own copies of a note must follow a change of its text."""
        texts = {draft.id: draft.text for draft in drafts if draft.id}
        old = [note for note in await store.get(texts) if note.text != texts[note.id]]
        ids = await store.save(drafts)
        if said := {note.source_paths[0]: note.text for note in old if note.source_did}:
            await self.hosted.bridge.context.db.write(lambda sql: audit.notes_reworded(sql, said))
        return ids

    def announce(self) -> None:
        """To the window, and to waiting prompts and answers, which may hold a note that changed."""
        context = self.hosted.bridge.context
        context.changed.fire()
        context.events.publish(NotesChanged(self.hosted.did))


def shelf_of(workspace: Workspace, agent: str) -> Shelf:
    hosted = workspace.agents.find(agent)
    library = hosted.bridge.agent.library
    if library is None:
        raise Problem(
            f"{hosted.name} only chats, and keeps no notes here.",
            "To share notes, let the built-in notes agent or a KyberBot answer.",
            code="unsupported",
        )
    return Shelf(hosted, library, Audience(hosted))


async def fresh_shelf(workspace: Workspace, agent: str) -> Shelf:
    """For saying who would see more. With no host running, a pairing made in the browser is news to us."""
    if not workspace.services.dials:
        hosted = workspace.agents.find(agent)
        with suppress(Problem, TimeoutError):
            async with asyncio.timeout(_LISTING_WAIT_S):
                await hosted.refresh_listing()
    return shelf_of(workspace, agent)
