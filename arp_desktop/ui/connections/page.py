"""Every connection and open invitation of the chosen agent."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence, QShortcut

from arp_desktop.control.connections import ConnectionView, ListConnections
from arp_desktop.control.events import ConnectionChanged, Recorded
from arp_desktop.control.pairing import GetAccount, ListInvitations, OpenInvitation
from arp_desktop.ui.connections.detail import ConnectionDetail
from arp_desktop.ui.connections.invitation import InvitationDetail
from arp_desktop.ui.connections.listing import Entry, Listing, matches
from arp_desktop.ui.kit.layout import boxed, column, row
from arp_desktop.ui.kit.lines import search_field
from arp_desktop.ui.kit.tab_order import tab_in_reading_order
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import MARGIN, WIDE
from arp_desktop.ui.kit.widgets import EmptyState, button
from arp_desktop.ui.page import Page
from arp_desktop.ui.pairing.flows import pair
from arp_desktop.ui.pairing.sign_in import sign_in
from arp_desktop.ui.session import Session

# Requests change only “last activity”, which is not worth a refresh for each one.
_AFTER_ACTIVITY_MS = 1500
# About as many as are in view at once.
_MOST_WITHOUT_SEARCH = 10


class ConnectionsPage(Page):
    refresh_on = (ConnectionChanged,)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._newest = ""
        self.listing = Listing()
        self._connection, self._invitation = ConnectionDetail(session), InvitationDetail(session)
        self._search = search_field("Find a connection", self.refresh_soon)
        self._search.setFixedWidth(self.listing.width())
        self._no_match = EmptyState("No connection matches", "Try a peer's name, or words from the purpose.")
        details = column(self._connection, self._invitation, self._no_match)
        self._filled = boxed(row(column(self._search, self.listing), details, gap=MARGIN, grow=details))
        self._empty = EmptyState(
            "No connections yet",
            "Pair with another agent to share a project's notes, or to ask about theirs.\n"
            "Nobody can ask for anything until you do.",
            button("Pair…", lambda: session.start(pair(session, self.agent.did))),
        )
        self._account = Text(kind="muted")
        sign = button("Sign in…", lambda: session.start(self._sign_in(), self), "link")
        self._account_line = boxed(row(self._account, sign, grow=self._account))
        layout = column()
        layout.setContentsMargins(MARGIN, WIDE, MARGIN, WIDE)
        for part, stretch in ((self._filled, 1), (self._empty, 1), (self._account_line, 0)):
            layout.addWidget(part, stretch)
            part.hide()
        self.setLayout(layout)

        self.listing.currentRowChanged.connect(self._show_chosen)
        self._connection.changed.connect(self.refresh_soon)
        self._invitation.changed.connect(self.refresh_soon)
        session.listen(ConnectionChanged, self._on_change, self)
        later = QTimer(self, singleShot=True, interval=_AFTER_ACTIVITY_MS)
        later.timeout.connect(self.refresh_soon)
        session.listen(Recorded, lambda _: None if later.isActive() else later.start(), self)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self._search.setFocus)
        tab_in_reading_order(self)

    def agent_changed(self) -> None:
        self.listing.show_entries(())
        self._search.clear()
        self._filled.hide()

    async def refresh(self) -> None:
        if not (did := self.agent.did):
            return
        connections = await self.session.run(ListConnections(did))
        invitations = await self.session.run(ListInvitations(did))
        if did != self.agent.did:
            return
        entries: tuple[Entry, ...] = (*invitations, *connections)
        words = self._search.text().casefold().split()
        self._search.setVisible(bool(words) or len(entries) > _MOST_WITHOUT_SEARCH)
        self.listing.show_entries([each for each in entries if matches(each, words)], self._newest)
        self._newest = ""
        self._show_chosen()
        self._filled.setVisible(bool(entries))
        self._empty.setVisible(not entries)
        account = await self.session.run(GetAccount(did))
        self._account.setText(account.summary)
        self._account_line.setVisible(not account.signed_in)

    def _show_chosen(self) -> None:
        entry = self.listing.chosen()
        if isinstance(entry, ConnectionView):
            self._connection.show_view(entry)
        elif entry:
            self._invitation.show_invitation(entry)
        self._connection.setVisible(isinstance(entry, ConnectionView))
        self._invitation.setVisible(isinstance(entry, OpenInvitation))
        self._no_match.setVisible(entry is None)

    def _on_change(self, event: ConnectionChanged) -> None:
        # Never while the owner is working on the page, or a click could land on another connection.
        if not self.isActiveWindow():
            # It might hide what has just been made in a dialog.
            self._search.clear()
            if event.change == "paired":
                self._newest = event.connection_id

    async def _sign_in(self) -> None:
        await sign_in(self.session, self.agent.did)
        self.refresh_soon()
