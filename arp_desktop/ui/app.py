"""Joins the window, the tray and the notifications to a session."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from arp_desktop.control.events import InvitationArrived, OpenRequested
from arp_desktop.system.official_tool import OfficialTool
from arp_desktop.ui.announcer import Announcer
from arp_desktop.ui.approvals.prompts import watch_approvals
from arp_desktop.ui.login import repair_login_entry
from arp_desktop.ui.menu import AppMenu
from arp_desktop.ui.session import PageName, Session
from arp_desktop.ui.switching import offer_to_switch
from arp_desktop.ui.tray import Tray

if TYPE_CHECKING:
    from arp_desktop.ui.window.window import Window

# At login the tray may start after us.
TRAY_GRACE_S = 10


class App(QObject):
    """With a `guide` it is the demo, which ends with its window."""

    def __init__(self, session: Session, guide: QWidget | None = None) -> None:
        super().__init__(session)
        self._session, self._guide = session, guide
        self._window: Window | None = None
        self.tray: Tray | None = None
        self.announcer = Announcer(session)
        session.start(self.announcer.run())
        session.navigated.connect(self._go_to)
        session.listen(OpenRequested, lambda event: self.open(event.arguments))
        session.listen(InvitationArrived, lambda event: session.start(self._review(event.link)))
        watch_approvals(session)

    @property
    def window(self) -> "Window":
        """Built when it is first needed."""
        if self._window is None:
            from arp_desktop.ui.window.window import Window

            self._window = self._session.main_window = Window(self._session, self._guide)
            self._window.closed.connect(self._on_window_closed)
        return self._window

    def live_in_tray(self, official: OfficialTool | None) -> None:
        session = self._session
        self.tray = Tray(session, AppMenu(session, for_tray=True))
        session.start(self.tray.wait_for_panel())
        session.start(self._stand_in_for_tray(self.tray))
        session.start(repair_login_entry(session))
        if official:
            session.start(offer_to_switch(session, official))

    def open(self, arguments: Sequence[str] = ()) -> None:
        self.window.bring_forward()
        if arguments:
            self.window.take(arguments)

    def _go_to(self, agent_did: str, page: PageName, entry: int | None) -> None:
        self.window.bring_forward()
        if agent_did:
            self.window.go_to(agent_did, page, entry)

    async def _review(self, link: str) -> None:
        from arp_desktop.ui.pairing.flows import open_link

        await open_link(self._session, link)

    async def _stand_in_for_tray(self, tray: Tray) -> None:
        await asyncio.sleep(TRAY_GRACE_S)
        if self._window is None and not tray.has_panel():
            self.window.showMinimized()

    def _on_window_closed(self) -> None:
        if self._guide:
            self._session.host.stop_requested.set()
        elif self.tray and not self.tray.has_panel():
            self.announcer.say_still_running()
