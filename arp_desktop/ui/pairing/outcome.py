"""What is left to do after a command: a link to send, or a step in the browser."""

from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton, QWidget

from arp_desktop.control.pairing import Outcome
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.kit.layout import row
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.widgets import ButtonKind, button
from arp_desktop.ui.opening import open_in_browser
from arp_desktop.ui.session import Session


class LinkBox(QWidget):
    """Offers the short link where there is one, since mail and chat cut long ones."""

    def __init__(self, long_link: str, short_link: str, kind: ButtonKind = "normal") -> None:
        super().__init__()
        link = short_link or long_link
        shown = QLineEdit(readOnly=True, maxLength=max(len(link), 1))
        shown.setAccessibleName("Link")
        shown.setText(link)
        shown.setCursorPosition(0)
        self.copy = _copy_button("Copy link", link, kind)
        long_form = [_copy_button("Copy long form", long_link, "link")] if short_link else []
        self.setLayout(row(shown, self.copy, *long_form, grow=shown))


def _copy_button(label: str, text: str, kind: ButtonKind) -> QPushButton:
    def copy() -> None:
        QApplication.clipboard().setText(text)
        made.setText("Copied")

    made = button(label, copy, kind)
    made.setMinimumWidth(made.sizeHint().width())
    return made


async def show_outcome(session: Session, title: str, outcome: Outcome) -> None:
    dialog = Dialog(session.window, title, outcome.summary, width=600)
    if outcome.left_to_do:
        dialog.body.addWidget(Text(outcome.left_to_do))
    if outcome.browser_url:
        dialog.add_button("Open the browser", lambda: open_in_browser(session, outcome.browser_url))
    done = dialog.add_button("Done", dialog.accept, default=not outcome.link)
    done.setFocus()
    if outcome.link:
        link = LinkBox(outcome.link, outcome.short_link, "primary")
        dialog.body.addWidget(link)
        link.copy.setDefault(True)
        link.copy.setFocus()
    await accepted(dialog)
