"""Covers the window while something is dragged over it."""

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QFrame, QWidget

from arp_desktop.ui.kit.layout import STRETCH, column
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import WIDE


class DropHint(QFrame):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setProperty("kind", "page")
        target = QFrame()
        target.setProperty("kind", "dropping")
        about = Text("A handoff, a folder, notes or an invitation link.", "muted", centred=True)
        target.setLayout(column(STRETCH, Text("Let go to add it", "title", centred=True), about, STRETCH))
        self.setLayout(column(target, margin=WIDE))
        self.hide()

    def cover(self, area: QRect) -> None:
        self.setGeometry(area)
        self.raise_()
        self.show()
