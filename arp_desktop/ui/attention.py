"""Which agents have notes that need a look or a folder in trouble, for the tray and the notifications."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication

from arp_desktop.control.events import StatusChanged
from arp_desktop.control.notes import DescribeNotes, NotesChanged
from arp_desktop.errors import Problem
from arp_desktop.notes.wording import need_a_look
from arp_desktop.protocol.names import display_name
from arp_desktop.system.notifications import Notification
from arp_desktop.ui.session import Session

# While a large folder is read, its notes change several times a second.
_REST_S = 1


class Needs(NamedTuple):
    held: int
    # The paths of the followed folders: those in trouble, and those that have been read once.
    troubled: frozenset[str]
    read: frozenset[str]
    reading: bool


class Attention(QObject):
    """Only for built-in notes agents: a KyberBot's memories would all have to be read to count them."""

    changed = Signal()

    def __init__(self, session: Session, notify: Callable[[Notification], None]) -> None:
        super().__init__(session)
        self._session, self._notify = session, notify
        # By each agent's DID.
        self.needs: dict[str, Needs] = {}
        self._outdated: set[str] = set()
        self._woken = asyncio.Event()
        session.listen(NotesChanged, self._notes_changed, self)
        session.listen(StatusChanged, lambda _: self._woken.set(), self)

    async def run(self) -> None:
        while True:
            self._woken.clear()
            before, outdated, self._outdated = self.needs, self._outdated, set()
            agents = [
                each.did for each in self._session.status().agents if each.did and each.answerer == "notes"
            ]
            needs = {agent: before[agent] for agent in agents if agent in before}
            for agent in agents:
                if agent in outdated or agent not in before:
                    # It may be removed or restarted meanwhile.
                    with suppress(Problem):
                        needs[agent] = await self._count(agent)
                        self._tell(agent, before.get(agent), needs[agent])
            if needs != before:
                self.needs = needs
                self.changed.emit()
            await asyncio.sleep(_REST_S)
            await self._woken.wait()

    def _notes_changed(self, event: NotesChanged) -> None:
        self._outdated.add(event.agent)
        self._woken.set()

    async def _count(self, agent: str) -> Needs:
        overview = await self._session.run(DescribeNotes(agent))
        return Needs(
            overview.held,
            troubled=frozenset(each.path for each in overview.folders if each.trouble),
            read=frozenset(each.path for each in overview.folders if not each.reading),
            reading=any(each.reading for each in overview.folders),
        )

    def _tell(self, agent: str, before: Needs | None, now: Needs) -> None:
        name = display_name(agent)
        if now.troubled - (before.troubled if before else frozenset()):
            title, text = f"{name} cannot read a folder", "Its notes are held back until it can."
            self._notify(
                Notification(
                    "folder", agent, title, text, partial(self._session.go_to, agent, "Notes"), title
                )
            )
        # What a folder's first reading or an import holds back is reported where the owner asked for it.
        asked_for = not before or now.reading or now.read != before.read or QApplication.activeModalWidget()
        if before and now.held > before.held and not asked_for:
            title, text = f"{name} held something back", f"{need_a_look(now.held)}."
            self._notify(
                Notification("held", agent, title, text, partial(show_held, self._session, agent), title)
            )


def show_held(session: Session, agent: str) -> None:
    from arp_desktop.ui.notes.held import HeldDialog, review_held

    session.go_to(agent, "Notes")
    if not isinstance(session.window, HeldDialog):
        session.start(review_held(session, agent))
