"""The chosen connection: its state, what can be done to it, and its Access and Ask tabs."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabBar, QWidget

from arp_desktop.control.command import Command
from arp_desktop.control.connections import (
    ConfirmPeer,
    ConnectionView,
    PauseConnection,
    ResumeConnection,
    RevokeConnection,
)
from arp_desktop.control.pairing import Outcome
from arp_desktop.protocol.names import domain
from arp_desktop.ui.connections.access import Access
from arp_desktop.ui.connections.ask import AskBox
from arp_desktop.ui.connections.header import Header
from arp_desktop.ui.kit.dialogs import confirm
from arp_desktop.ui.kit.layout import STRETCH, column, row
from arp_desktop.ui.kit.scrolling import Scrolling
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.ui.kit.widgets import Banner, Busy, button
from arp_desktop.ui.opening import open_in_browser
from arp_desktop.ui.pairing.flows import change_scopes
from arp_desktop.ui.session import Session

_ACCESS, _ASK = 0, 1


class ConnectionDetail(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._header, self._busy = Header(), Busy()
        # One button, so that the keyboard's focus stays on it.
        self._pause = button("Pause", self._pause_or_resume)
        self._rescope = button("Change scopes…", self._change_scopes)
        self._renew = button("Renew…", lambda: self._change_scopes(renewing=True))
        self._revoke = button(
            "Revoke…", lambda: session.start(self._confirm_revoke(self._view), self), "danger"
        )
        self._browser = button("Open the browser", lambda: open_in_browser(session, self._view.browser_url))
        self._left_to_do = Banner("", "", self._browser)
        review = button("Review…", lambda: session.start(self._confirm_peer(self._view), self))
        self._peer_change = Banner("", "", review)

        self._tabs = QTabBar(expanding=False, drawBase=False, usesScrollButtons=False)
        self._tabs.setAccessibleName("This connection")
        self._tabs.addTab("Access")
        self._tabs.addTab("Ask")
        self._access, self._ask = Access(session), AskBox(session)
        self._scrolled = Scrolling("Access", column(self._access))
        self._access.changed.connect(self.changed)
        self._tabs.currentChanged.connect(self._show_tab)

        actions = row(self._pause, self._rescope, self._renew, self._revoke, STRETCH)
        layout = column(
            self._header, actions, self._peer_change, self._left_to_do, column(self._busy, self._tabs, gap=0)
        )
        layout.addWidget(self._scrolled, 1)
        layout.addWidget(self._ask, 1)
        self.setLayout(layout)
        self._ask.hide()

    def show_view(self, view: ConnectionView) -> None:
        self._view = view
        # The chip has said that much.
        why = "" if view.state_words == f"{view.state.capitalize()}." else view.state_words
        self._header.show_entry(view, why, "" if view.state == "revoked" else view.expiry, view.last_activity)
        self._pause.setText("Resume" if view.can_resume else "Pause")
        self._pause.setVisible(view.can_pause or view.can_resume)
        self._rescope.setVisible(view.can_rescope)
        self._renew.setVisible(view.can_rescope)
        self._revoke.setVisible(view.can_revoke)
        self._left_to_do.say("Left to do", view.left_to_do, Tone.INFO)
        self._left_to_do.setVisible(bool(view.left_to_do))
        self._browser.setVisible(bool(view.browser_url))
        if change := view.peer_change:
            self._peer_change.say(change.words, "Nothing passes until you confirm the change.", Tone.WARNING)
        self._peer_change.setVisible(change is not None)
        self._access.show_view(view)
        self._ask.show_view(view)

    def _show_tab(self, index: int) -> None:
        self._scrolled.setVisible(index == _ACCESS)
        self._ask.setVisible(index == _ASK)
        if index == _ASK and not self._tabs.hasFocus():
            self._ask.start_typing()

    def _pause_or_resume(self) -> None:
        kind = ResumeConnection if self._view.can_resume else PauseConnection
        self._session.start(self._run(kind(agent=self._view.agent, connection_id=self._view.id)))

    def _change_scopes(self, renewing: bool = False) -> None:
        self._session.start(change_scopes(self._session, self._view.agent, self._view.id, renewing=renewing))

    async def _confirm_revoke(self, view: ConnectionView) -> None:
        question = f"Revoke the connection with {domain(view.peer)}?"
        text = "Nothing more passes either way, from this moment. To undo it, you would have to pair again."
        if await confirm(self.window(), question, text, "Revoke", danger=True):
            await self._run(RevokeConnection(agent=view.agent, connection_id=view.id))

    async def _confirm_peer(self, view: ConnectionView) -> None:
        change, question = view.peer_change, f"Go on sharing with {domain(view.peer)}?"
        if change is None:
            return
        text = "\n\n".join((change.words, "\n".join(change.differences), change.at_stake))
        if await confirm(self.window(), question, text, "Confirm", danger=True):
            await self._run(ConfirmPeer(agent=view.agent, connection_id=view.id, identity=change.identity))

    async def _run(self, command: Command[Outcome]) -> None:
        with self._busy.during():
            await self._session.run(command)
        self.changed.emit()
