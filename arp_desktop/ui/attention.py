"""Which agents have notes that need a look or a folder in trouble, for the tray and the notifications."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QApplication

from arp_desktop.control.events import StatusChanged
from arp_desktop.control.notes import DescribeNotes, ListNotes, NoteFilter, NotesChanged
from arp_desktop.control.status import AgentStatus
from arp_desktop.errors import Problem
from arp_desktop.notes.wording import need_a_look
from arp_desktop.protocol.names import display_name
from arp_desktop.system.notifications import Notification
from arp_desktop.ui.session import Session

# While a large folder is read, its notes change several times a second.
_REST_S = 1
# A KyberBot does not tell us when it stores a memory, and each count reads all those in a project.
RECOUNT_KYBERBOT_MS = 5 * 60 * 1000


class Needs(NamedTuple):
    held: int
    # The paths of the followed folders: those in trouble, and those that have been read once.
    troubled: frozenset[str] = frozenset()
    read: frozenset[str] = frozenset()
    reading: bool = False


class Attention(QObject):
    """Keeps `needs` current, and notifies the owner when more is held back or a folder fails."""

    changed = Signal()

    def __init__(self, session: Session, notify: Callable[[Notification], None]) -> None:
        super().__init__(session)
        self._session, self._notify = session, notify
        # By each agent's DID.
        self.needs: dict[str, Needs] = {}
        self._outdated: set[str] = set()
        self._woken = asyncio.Event()
        session.listen(NotesChanged, lambda event: self._recount(event.agent), self)
        session.listen(StatusChanged, lambda _: self._woken.set(), self)
        recounting = QTimer(self, interval=RECOUNT_KYBERBOT_MS)
        recounting.timeout.connect(self._recount_kyberbots)
        recounting.start()

    async def run(self) -> None:
        answerers: dict[str, tuple[str, str]] = {}
        while True:
            self._woken.clear()
            outdated, self._outdated = self._outdated, set()
            agents, earlier = self._agents_with_notes(), answerers
            answerers = {each.did: (each.answerer, each.answerer_location) for each in agents}
            # With another answerer, an agent has other notes.
            needs = {did: each for did, each in self.needs.items() if answerers.get(did) == earlier[did]}
            for agent in agents:
                before = needs.get(agent.did)
                if agent.did in outdated or before is None:
                    # It may be removed or restarted meanwhile.
                    with suppress(Problem):
                        needs[agent.did] = await self._count(agent)
                        self._tell(agent.did, before, needs[agent.did])
            if needs != self.needs:
                self.needs = needs
                self.changed.emit()
            await asyncio.sleep(_REST_S)
            await self._woken.wait()

    def _agents_with_notes(self) -> list[AgentStatus]:
        agents = self._session.status().agents
        return [each for each in agents if each.did and each.answerer in ("notes", "kyberbot")]

    def _recount(self, agent: str) -> None:
        self._outdated.add(agent)
        self._woken.set()

    def _recount_kyberbots(self) -> None:
        for agent in self._agents_with_notes():
            if agent.answerer == "kyberbot":
                self._recount(agent.did)

    async def _count(self, agent: AgentStatus) -> Needs:
        if agent.answerer == "kyberbot":
            # It has no folders, and an overview would read its private memories too.
            return Needs((await self._session.run(ListNotes(agent.did, NoteFilter(held=True), 0, 1))).total)
        overview = await self._session.run(DescribeNotes(agent.did))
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
