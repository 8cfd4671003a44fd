"""An invitation of ours that nobody has accepted yet."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from arp_desktop.control.pairing import CancelInvitation, OpenInvitation
from arp_desktop.control.preview import PreviewConnection
from arp_desktop.protocol.names import display_name
from arp_desktop.ui.connections.header import Header
from arp_desktop.ui.kit.dialogs import confirm
from arp_desktop.ui.kit.layout import STRETCH, clear, column, row
from arp_desktop.ui.kit.scrolling import Scrolling
from arp_desktop.ui.kit.widgets import Busy, Card, button
from arp_desktop.ui.pairing.direction import Abilities, DirectionHeading
from arp_desktop.ui.pairing.flows import open_link
from arp_desktop.ui.pairing.outcome import LinkBox, show_outcome
from arp_desktop.ui.preview.dialog import show_preview
from arp_desktop.ui.session import Session


class InvitationDetail(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._link = ""
        self._header, self._link_place, self._busy = Header(), column(), Busy()
        self._review = button("Review…", lambda: session.start(open_link(session, self._link, by_hand=True)))
        self._cancel = button("Cancel invitation", lambda: session.start(self._withdraw()), "danger")
        self._parts = (
            DirectionHeading(wide=True),
            Abilities(button("What can they see?", self._preview, "link")),
        )
        offered = Scrolling("What is offered", column(Card(*self._parts), STRETCH))
        actions = row(self._review, self._cancel, STRETCH)
        self.setLayout(column(self._header, self._link_place, actions, self._busy, offered, grow=offered))

    def show_invitation(self, invitation: OpenInvitation) -> None:
        self._invitation = invitation
        waiting = f"{display_name(invitation.peer)}'s owner has not approved it yet."
        if not invitation.link:
            waiting = "It has not reached the cloud yet."
        self._header.show_entry(invitation, waiting, invitation.expiry)
        self._cancel.setText("Undo the change…" if invitation.replaces else "Cancel invitation")
        self._review.setVisible(invitation.approve_here and bool(invitation.link))
        for part in self._parts:
            part.show_direction(invitation.direction)
        if invitation.link != self._link:
            self._link = invitation.link
            clear(self._link_place)
            if invitation.link:
                self._link_place.addWidget(LinkBox(invitation.link, invitation.short_link))

    def _preview(self) -> None:
        command = PreviewConnection(
            agent=self._invitation.agent, connection_id=self._invitation.connection_id
        )
        self._session.start(show_preview(self._session, command), self)

    async def _withdraw(self) -> None:
        command = CancelInvitation(agent=self._invitation.agent, connection_id=self._invitation.connection_id)
        undoing = "Whatever it took away is allowed again.", "Undo the change"
        if self._invitation.replaces and not await confirm(
            self.window(), "Undo the change of scopes?", *undoing
        ):
            return
        with self._busy.during(self._cancel):
            outcome = await self._session.run(command)
        self.changed.emit()
        if outcome.left_to_do:
            await show_outcome(self._session, "The invitation is cancelled on this computer", outcome)
