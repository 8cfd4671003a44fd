"""What the picker's choice would grant, kept up to date as the owner edits it."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from arp_desktop.control.consent import Direction, Draft
from arp_desktop.control.pairing import DescribeSharing
from arp_desktop.control.preview import PreviewInvitation
from arp_desktop.errors import Problem
from arp_desktop.ui.kit.fields import say
from arp_desktop.ui.kit.layout import column
from arp_desktop.ui.kit.text import Text, without_commands
from arp_desktop.ui.kit.widgets import button
from arp_desktop.ui.pairing.direction import Abilities
from arp_desktop.ui.preview.dialog import show_preview
from arp_desktop.ui.session import Session


class Granted(QWidget):
    """A half in words. One that opens our agent also offers “What can they see?”."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._preview_button = button("What can they see?", self._preview, "link")
        self._abilities, self._notes = Abilities(self._preview_button), Text(kind="muted")
        self.setLayout(column(self._abilities, self._notes))

    def show_direction(
        self, direction: Direction, preview: PreviewInvitation | None = None, notes: tuple[str, ...] = ()
    ) -> None:
        self._command = preview
        self._abilities.show_direction(direction)
        self._abilities.show()
        self._preview_button.setVisible(bool(preview and direction.opens_ours and direction.abilities))
        say(self._notes, "\n".join(notes))

    def show_instead(self, words: str) -> None:
        self._abilities.hide()
        say(self._notes, words)

    def _preview(self) -> None:
        if command := self._command:
            self._session.start(show_preview(self._session, command, self.window()), self)


class LiveDraft(Granted):
    described = Signal(Draft)
    unfinished = Signal()

    def __init__(self, session: Session, question: Callable[[], DescribeSharing]) -> None:
        """`question` gives the choice as it stands, or raises a Problem that says what is missing."""
        super().__init__(session)
        self._question = question
        self._outdated = self._following = False
        self.show_instead("")

    def follow(self) -> None:
        self._outdated = True
        if not self._following:
            self._following = True
            self._session.start(self._catch_up(), self)

    async def settle(self) -> Draft:
        """The draft of the choice as it stands, which is then the one on show."""
        while True:
            question = self._question()
            draft = await self._session.run(question)
            if not isValid(self):
                # The owner closed the dialog meanwhile, so nothing may go ahead.
                raise asyncio.CancelledError
            if question == self._question():
                self.show_direction(draft.direction, draft.preview, draft.notes)
                self.described.emit(draft)
                return draft

    async def _catch_up(self) -> None:
        try:
            while self._outdated:
                self._outdated = False
                try:
                    await self.settle()
                except Problem as problem:
                    self.show_instead(without_commands(str(problem)))
                    self.unfinished.emit()
        finally:
            self._following = False
