"""Lists of two-line rows: `OptionList` for a few choices, `LineList` for thousands of notes or requests.

Their text is only ever drawn, so it cannot become markup.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSignalBlocker,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QIcon, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from arp_desktop.ui.kit.text import tooltip
from arp_desktop.ui.kit.theme import GAP, SCROLL_BAR, TIGHT, Tone, colour, shade, tint
from arp_desktop.wording import one_line

_ICON = 16
_DOT = 4
# Before a row's words, and after them.
_BEFORE, _AFTER = _ICON + 20, 6

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
T = TypeVar("T")

_INSET = 12
_LONGEST_LINE = 200
_LONGEST_CHIP = 22
_TYPING_PAUSE_MS = 200


@dataclass(frozen=True)
class Option:
    name: str
    about: str
    # A tone is drawn as a dot.
    mark: QIcon | Tone


class OptionList(QListWidget):
    """A short list of agents or connections, of which one is always chosen."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_OptionPainter(self))
        self.options: Sequence[Option] = ()

    def width_for(self, words: str) -> int:
        """Returns the width at which a row shows all of `words`, with room for the scroll bar."""
        return _BEFORE + self.fontMetrics().horizontalAdvance(words) + _AFTER + SCROLL_BAR + 1

    def show_options(self, options: Sequence[Option], chosen: int) -> None:
        """Replaces the options without emitting a signal. Rows are reused, so nothing scrolls."""
        with QSignalBlocker(self):
            while self.count() > len(options):
                self.takeItem(self.count() - 1)
            self.options = options
            for index, option in enumerate(options):
                item = self.item(index) or QListWidgetItem(self)
                # For a screen reader, and for jumping to a name by typing it.
                item.setText(f"{option.name}, {option.about}")
                item.setToolTip(tooltip(f"{option.name}\n{option.about}"))
                # Its mark may have changed. `Scrolling` says why the viewport is not asked for.
                self.update(self.indexFromItem(item))
            self.setCurrentRow(chosen)


class _OptionPainter(QStyledItemDelegate):
    def __init__(self, options: OptionList) -> None:
        super().__init__(options)
        self._list = options

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * self._list.fontMetrics().height() + 2 * GAP + 2)

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        """Leaves the text out, so that the style draws only the row's background."""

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


@dataclass(frozen=True)
class Line:
    title: str
    subtitle: str = ""
    # At the end of the title, and at the end of the subtitle.
    chips: tuple[tuple[str, Tone], ...] = ()
    aside: str = ""

    def words(self) -> str:
        parts = (self.title[:600], ", ".join(text for text, _ in self.chips), self.subtitle, self.aside)
        return "\n".join(filter(None, parts))


class Lines(QAbstractListModel):
    """The rows of a `LineList`. Subclasses write `rowCount` and `line`."""

    def line(self, row: int) -> Line:
        raise NotImplementedError

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return self.line(index.row()).words()
        return tooltip(self.line(index.row()).words()) if role == Qt.ItemDataRole.ToolTipRole else None


class LinesOf(Lines, Generic[T]):
    """A row for each item of a list."""

    def __init__(self, line_of: Callable[[T], Line]) -> None:
        super().__init__()
        self._line_of = line_of
        self.items: Sequence[T] = ()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.items)

    def line(self, row: int) -> Line:
        return self._line_of(self.items[row])

    def show(self, items: Sequence[T]) -> None:
        self.beginResetModel()
        self.items = items
        self.endResetModel()

    def chosen_in(self, view: QTableView) -> T | None:
        return next((self.items[index.row()] for index in view.selectedIndexes()), None)


class LineList(QTableView):
    """A long list in which only the rows in view cost anything.

    It is a table of one column, since QListView visits every row whenever their number changes.
    """

    # Enter, or a double click.
    opened = Signal()

    def __init__(self, lines: Lines, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setModel(lines)
        self.setItemDelegate(_LinePainter(lines, self))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(2 * (self.fontMetrics().height() + TIGHT + GAP))
        self.doubleClicked.connect(self.opened)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        last = self.model().rowCount() - 1
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            # Tab marks a row without selecting it.
            if not self.selectionModel().hasSelection():
                self.selectRow(self.currentIndex().row())
            self.opened.emit()
        elif event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End):
            # In a table these keys would only move along the row.
            self.setCurrentIndex(self.model().index(0 if event.key() == Qt.Key.Key_Home else last, 0))
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Turns off jumping to a row by typing, for which Qt would read every row."""


def search_field(name: str, on_change: Callable[[], object]) -> QLineEdit:
    """Makes a search field that calls `on_change` once the typing pauses."""
    field = QLineEdit(placeholderText=name, clearButtonEnabled=True)
    field.setAccessibleName(name)
    pause = QTimer(field, singleShot=True, interval=_TYPING_PAUSE_MS)
    pause.timeout.connect(on_change)
    field.textChanged.connect(lambda: pause.start())
    return field


class _LinePainter(QStyledItemDelegate):
    def __init__(self, lines: Lines, view: LineList) -> None:
        super().__init__(view)
        self._lines = lines

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        line, area = self._lines.line(index.row()), option.rect
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, tint(Tone.INFO, 0.16))
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.fillRect(QRect(area.left(), area.top(), 3, area.height()), colour(Tone.INFO))
        painter.fillRect(QRect(area.left(), area.bottom(), area.width(), 1), shade(0.08))
        height = area.height() // 2 - GAP
        upper = QRect(area.left() + _INSET, area.top() + GAP, area.width() - 2 * _INSET, height)
        lower = upper.translated(0, height + 1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for text, tone in reversed(line.chips):
            upper.setRight(_draw_chip(painter, upper, one_line(text, _LONGEST_CHIP), tone) - TIGHT)
        painter.setPen(shade(1))
        if not line.subtitle:
            upper.setBottom(lower.bottom())
            upper.setRight(min(upper.right(), lower.right() - _width(painter, line.aside)))
        _draw_text(painter, upper.adjusted(0, 0, -GAP, 0), line.title)
        painter.setPen(colour(Tone.NEUTRAL))
        painter.drawText(lower, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, line.aside)
        _draw_text(painter, lower.adjusted(0, 0, -_width(painter, line.aside) - _INSET, 0), line.subtitle)
        painter.restore()


def _width(painter: QPainter, text: str) -> int:
    return painter.fontMetrics().horizontalAdvance(text)


def _draw_text(painter: QPainter, area: QRect, text: str) -> None:
    line = one_line(text, _LONGEST_LINE)
    shown = painter.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter, shown)


def _draw_chip(painter: QPainter, area: QRect, text: str, tone: Tone) -> int:
    """Draws a chip at the right end of `area`. Returns its left edge."""
    pill = QRect(area)
    pill.setLeft(area.right() - _width(painter, text) - 2 * GAP)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(tint(tone))
    painter.drawRoundedRect(pill, GAP, GAP)
    painter.setPen(colour(tone))
    painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, text)
    return pill.left()
