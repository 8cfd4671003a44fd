"""The list of connections and open invitations."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from arp_desktop.control.connections import ConnectionView
from arp_desktop.control.pairing import OpenInvitation
from arp_desktop.protocol.names import display_name
from arp_desktop.ui.kit.text import one_line
from arp_desktop.ui.kit.theme import GAP, Tone, colour, shade

Entry = ConnectionView | OpenInvitation

_LINES = Qt.ItemDataRole.UserRole
_STATES = {
    "active": ("Active", Tone.GOOD),
    "waiting": ("Waiting", Tone.INFO),
    "paused": ("Paused", Tone.WARNING),
    "ended": ("Ended", Tone.NEUTRAL),
    "expired": ("Expired", Tone.NEUTRAL),
    "revoked": ("Revoked", Tone.NEUTRAL),
}


def entry_id(entry: Entry) -> str:
    return entry.id if isinstance(entry, ConnectionView) else entry.connection_id


def state_of(entry: Entry) -> tuple[str, Tone]:
    if isinstance(entry, OpenInvitation):
        return "Invited", Tone.INFO
    if entry.state == "active" and entry.expires_soon:
        return "Expires soon", Tone.WARNING
    return _STATES[entry.state]


class Listing(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Connections and open invitations")
        self.setItemDelegate(_TwoLines(self))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedWidth(190)
        self._entries: Sequence[Entry] = ()

    def chosen(self) -> Entry | None:
        return self._entries[self.currentRow()] if self.currentRow() >= 0 else None

    def show_entries(self, entries: Sequence[Entry], wanted: str = "") -> None:
        """Chooses `wanted`, else what was chosen or what replaced it. Rows are reused, so nothing scrolls."""
        before = self.chosen()

        def closeness(index: int) -> tuple[bool, ...]:
            entry = entries[index]
            kept = (entry_id(entry) == entry_id(before), entry.peer == before.peer) if before else ()
            return entry_id(entry) == wanted, *kept

        self._entries = entries
        self.blockSignals(True)
        while self.count() > len(entries):
            self.takeItem(self.count() - 1)
        while self.count() < len(entries):
            self.addItem(QListWidgetItem())
        for index, entry in enumerate(entries):
            name, (state, tone) = one_line(display_name(entry.peer)), state_of(entry)
            about = " · ".join(filter(None, (state, one_line(entry.purpose))))
            self.item(index).setText(f"{name}, {about}")
            self.item(index).setData(_LINES, [name, about, tone.value])
        self.setCurrentRow(max(range(len(entries)), key=closeness, default=-1))
        self.blockSignals(False)


class _TwoLines(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(0, option.fontMetrics.height() * 2 + 2 * GAP + 2)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        name, about, tone = index.data(_LINES)
        option.widget.style().drawControl(
            QStyle.ControlElement.CE_ItemViewItem, option, painter, option.widget
        )
        line = option.fontMetrics.height()
        place = option.rect.adjusted(GAP + 18, GAP, -GAP, 0)
        strong = QFont(option.font)
        strong.setWeight(QFont.Weight.DemiBold)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(Tone(tone)))
        painter.drawEllipse(place.left() - 15, place.top() + line // 2 - 4, 8, 8)
        for text, font, pen in ((name, strong, shade(1)), (about, option.font, colour(Tone.NEUTRAL))):
            painter.setFont(font)
            painter.setPen(pen)
            painter.drawText(
                place, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, place.width())
            )
            place.translate(0, line + 2)
        painter.restore()
