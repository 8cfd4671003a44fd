"""A short list of agents or connections, of which one is always chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRect, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem

from arp_desktop.ui.kit.lines import Index
from arp_desktop.ui.kit.text import tooltip
from arp_desktop.ui.kit.theme import GAP, SCROLL_BAR, Tone, colour, shade
from arp_desktop.wording import one_line

_ICON = 16
_DOT = 4
# Before a row's words, and after them.
_BEFORE, _AFTER = _ICON + 20, 6


@dataclass(frozen=True)
class Option:
    name: str
    about: str
    # A tone is drawn as a dot.
    mark: QIcon | Tone


class OptionList(QListWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_Painter(self))
        self.options: Sequence[Option] = ()

    def width_for(self, words: str) -> int:
        """With room for the scroll bar."""
        return _BEFORE + self.fontMetrics().horizontalAdvance(words) + _AFTER + SCROLL_BAR + 1

    def show_options(self, options: Sequence[Option], chosen: int) -> None:
        """Emits nothing. Rows are reused, so nothing scrolls."""
        with QSignalBlocker(self):
            while self.count() > len(options):
                self.takeItem(self.count() - 1)
            self.options = options
            for index, option in enumerate(options):
                item = self.item(index) or QListWidgetItem(self)
                # For a screen reader, and for jumping to a name by typing it.
                item.setText(f"{option.name}, {option.about}")
                item.setToolTip(tooltip(f"{option.name}\n{option.about}"))
            self.setCurrentRow(chosen)
        self.viewport().update()


class _Painter(QStyledItemDelegate):
    def __init__(self, options: OptionList) -> None:
        super().__init__(options)
        self._list = options

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * self._list.fontMetrics().height() + 2 * GAP + 2)

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        """Nothing, so that the style draws only the row's background."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        shown, box, metrics = self._list.options[index.row()], option.rect, self._list.fontMetrics()
        place = QRect(box.x() + 10, box.center().y() - _ICON // 2, _ICON, _ICON)
        painter.save()
        if isinstance(shown.mark, QIcon):
            shown.mark.paint(painter, place)
        else:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour(shown.mark))
            painter.drawEllipse(place.center(), _DOT, _DOT)
        line = QRect(box.x() + _BEFORE, box.y() + GAP, box.width() - _BEFORE - _AFTER, metrics.height())
        # Long names often differ only at their ends.
        for text, pen, elide in (
            (shown.name, shade(1), Qt.TextElideMode.ElideMiddle),
            (shown.about, colour(Tone.NEUTRAL), Qt.TextElideMode.ElideRight),
        ):
            painter.setPen(pen)
            painter.drawText(line, metrics.elidedText(one_line(text), elide, line.width()))
            line.translate(0, metrics.height() + 2)
        painter.restore()
