"""What is left to do after a command: a link to send, or a step in the browser."""

from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from arp_desktop.control.pairing import Outcome
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.kit.layout import row
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.widgets import ButtonKind, button
from arp_desktop.ui.opening import open_in_browser
from arp_desktop.ui.session import Session


class LinkBox(QWidget):
    def __init__(self, link: str, kind: ButtonKind = "normal") -> None:
        super().__init__()
        self._link = link
        shown = QLineEdit(readOnly=True, maxLength=max(len(link), 1))
        shown.setAccessibleName("Link")
        shown.setText(link)
        shown.setCursorPosition(0)
        self.copy = button("Copy link", self._copy, kind)
        self.copy.setMinimumWidth(self.copy.sizeHint().width())
        self.setLayout(row(shown, self.copy, grow=shown))

    def _copy(self) -> None:
        QApplication.clipboard().setText(self._link)
        self.copy.setText("Copied")


async def show_outcome(session: Session, title: str, outcome: Outcome) -> None:
    dialog = Dialog(session.window, title, outcome.summary, width=540)
    if outcome.left_to_do:
        dialog.body.addWidget(Text(outcome.left_to_do))
    if outcome.browser_url:
        dialog.add_button("Open the browser", lambda: open_in_browser(session, outcome.browser_url))
    done = dialog.add_button("Done", dialog.accept, default=not outcome.link)
    done.setFocus()
    if outcome.link:
        link = LinkBox(outcome.link, "primary")
        dialog.body.addWidget(link)
        link.copy.setDefault(True)
        link.copy.setFocus()
    await accepted(dialog)
