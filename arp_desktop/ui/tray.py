"""The icon in the tray."""

import asyncio
import sys

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from arp_desktop.control.events import StatusChanged
from arp_desktop.control.status import State
from arp_desktop.ui.icons import state_icon
from arp_desktop.ui.session import Session

_LONGEST_LOOK_S = 20


class Tray(QObject):
    def __init__(self, session: Session, menu: QMenu) -> None:
        super().__init__(session)
        self._session, self.menu = session, menu
        self._state: State | None = None
        self.icon = QSystemTrayIcon(self)
        self._dress()
        session.listen(StatusChanged, lambda _: self._show_state(), self)
        session.ended.connect(lambda: self.icon.hide())

    @staticmethod
    def has_panel() -> bool:
        return QSystemTrayIcon.isSystemTrayAvailable()

    async def wait_for_panel(self) -> None:
        """Qt follows a panel that restarts, but picks its kind of icon by the one that it finds first."""
        if self.has_panel():
            return
        pause_s = 0.5
        while not self.has_panel():
            await asyncio.sleep(pause_s)
            pause_s = min(pause_s * 1.2, _LONGEST_LOOK_S)
        self.icon.hide()
        self.icon.deleteLater()
        self.icon, self._state = QSystemTrayIcon(self), None
        self._dress()

    def _dress(self) -> None:
        self.icon.setContextMenu(self.menu)
        self.icon.activated.connect(self._on_activated)
        self._show_state()
        self.icon.show()

    def _show_state(self) -> None:
        status = self._session.status()
        self.icon.setToolTip(f"ARP Desktop: {status.state if status.agents else 'no agent yet'}")
        if status.state is not self._state:
            self._state = status.state
            self.icon.setIcon(state_icon(status.state))

    def _on_activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        # On macOS the same click opens the menu.
        if reason == QSystemTrayIcon.ActivationReason.Trigger and sys.platform != "darwin":
            self._session.go_to("")
