"""The built-in notes agent as the bridge sees it."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from arp_desktop.cloud.agent_calls import AgentDown, AgentFailed, Asker
from arp_desktop.notes.lookup import NotebookSource
from arp_desktop.notes.notebook import Notebook
from arp_desktop.notes.record import Record
from arp_desktop.notes.source import Found
from arp_desktop.policy.access import Access, EffectiveLabels, NoteRef
from arp_desktop.policy.requests import ACTIONS, Lookup
from arp_desktop.store.damage import Damaged, shows_damage


class PassageAnswerer:
    actions = ACTIONS

    def __init__(self, data_folder: Path) -> None:
        self._folder = data_folder
        with self._storage():
            self.library = Notebook(data_folder)
        self._lookup = NotebookSource(self.library)
        self.source = self

    async def check(self) -> None:
        await self.current(())
        if self.library.storage.database.damaged:
            raise self._damaged()

    async def find(self, request: Lookup, access: Access) -> Found:
        with self._storage():
            return await self._lookup.find(request, access)

    async def current(self, paths: Collection[str]) -> Mapping[str, tuple[NoteRef, EffectiveLabels]]:
        with self._storage():
            return await self._lookup.current(paths)

    async def chat(self, text: str, asker: Asker) -> str:
        raise AgentFailed("The notes agent has no model to chat with.")

    async def keep(self, text: str, asker: Asker) -> None:
        with self._storage():
            await self.library.add_typed(
                Record(source_did=asker.peer, connection_id=asker.connection_id), text
            )

    async def close(self) -> None:
        await self.library.close()

    def _damaged(self) -> AgentDown:
        damage = Damaged(self._folder / "notes.db")
        return AgentDown(
            damage.cause, damage.window_remedy, code=damage.code, terminal_hint=damage.terminal_hint
        )

    @contextmanager
    def _storage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if shows_damage(error):
                raise self._damaged() from None
            raise AgentDown(
                f"The notes in {self._folder} cannot be used: {error}.",
                "Check the free disk space and the folder's permissions.",
                code="agent_down",
            ) from None
