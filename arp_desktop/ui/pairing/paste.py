"""Asking for an invitation's link."""

from PySide6.QtWidgets import QLineEdit, QWidget

from arp_desktop.control.pairing import Account, ReviewLink
from arp_desktop.protocol.names import domain
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.kit.fields import labelled
from arp_desktop.ui.kit.layout import STRETCH, column, row
from arp_desktop.ui.kit.tab_order import tab_in_reading_order
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.widgets import Card, button
from arp_desktop.ui.opening import open_in_browser
from arp_desktop.ui.pairing.sign_in import sign_in
from arp_desktop.ui.session import Session


class PasteDialog(Dialog):
    def __init__(self, session: Session, parent: QWidget | None, title: str = "Open an invitation") -> None:
        super().__init__(parent, title, width=540)
        self._session = session
        # Qt would cut a long link short without a word. The command refuses one that is too long.
        self._entry = QLineEdit(placeholderText="Paste it here", maxLength=2**30)
        promise = Text("A peer's or your own. You will see what it grants before you approve.", "muted")
        self.body.addLayout(column(labelled("Invitation link", self._entry), promise))
        self.add_button("Cancel", self.reject)
        self.add_button("Open", self._open, "primary", default=True)
        self._entry.setFocus()

    async def link(self) -> str:
        """Text that holds an invitation, or nothing."""
        return self._entry.text() if await accepted(self) else ""

    def _open(self) -> None:
        self._session.start(self.submit(self._session.run(ReviewLink(self._entry.text()))), self)


class SignedOutDialog(PasteDialog):
    """An invitation is made in the browser, and its link comes back here, as a peer's link does."""

    def __init__(self, session: Session, account: Account) -> None:
        super().__init__(session, session.window, f"Pair {domain(account.agent)}")
        self.signed_in = False
        actions = row(button("Sign in…", lambda: session.start(self._sign_in(account.agent), self)), STRETCH)
        if account.invite_url:
            actions.insertWidget(
                1, button("Invite in the browser", lambda: open_in_browser(session, account.invite_url))
            )
        how = (
            "Sign in to do it here. Or invite in the browser, and then paste its link below, "
            "so that this computer can hold the peer to the signed terms."
        )
        self.body.insertWidget(0, Card(Text("Invite an agent", "strong"), Text(how), actions))
        tab_in_reading_order(self)

    async def _sign_in(self, agent_did: str) -> None:
        self.signed_in = await sign_in(self._session, agent_did, self)
        if self.signed_in:
            self.reject()
