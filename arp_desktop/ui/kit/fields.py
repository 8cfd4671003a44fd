"""Parts of forms."""

from collections.abc import Iterable
from itertools import pairwise

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QLayout, QLineEdit, QScrollArea, QSizePolicy, QWidget

from arp_desktop.policy.wording import one_line
from arp_desktop.ui.kit.layout import boxed, column
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import TIGHT


class Choice(QComboBox):
    """Ignores the wheel, so that scrolling past it cannot change what is shared."""

    def __init__(self, options: Iterable[tuple[str, object]] = ()) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setMaxVisibleItems(16)
        self.offer(options)

    def offer(self, options: Iterable[tuple[str, object]]) -> None:
        """Each option is a label and a value."""
        self.clear()
        for label, value in options:
            self.addItem(one_line(label), value)

    def setAccessibleName(self, name: str) -> None:
        """Except on Windows, Qt gives a screen reader the chosen option in place of the name."""
        super().setAccessibleName(name)
        self.setAccessibleDescription(name)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Suggesting(Choice):
    """Takes one of its options, or anything typed."""

    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.entry = QLineEdit(placeholderText=placeholder)
        self.setLineEdit(self.entry)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        # Completion would turn "alpha" into "alpha-secrets", and share that.
        self.setCompleter(None)  # type: ignore[arg-type]

    def value(self) -> str:
        index = self.findText(self.currentText())
        return str(self.itemData(index)) if index >= 0 else self.currentText().strip()

    def set_value(self, value: str) -> None:
        index = self.findData(value)
        self.setCurrentIndex(index)
        self.setEditText(self.itemText(index) if index >= 0 else value)


class Fitting(QScrollArea):
    """Asks for its content's height, and scrolls when the screen has less."""

    def __init__(self, layout: QLayout) -> None:
        super().__init__()
        self._content = boxed(layout)
        for widget in (self._content, self.viewport()):
            widget.setProperty("kind", "scrolled")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(self._content)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        # It is a stop for Tab only while the arrow keys have something to scroll.
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.verticalScrollBar().rangeChanged.connect(self._take_keys)

    def heightForWidth(self, width: int) -> int:
        # With room for the scroll bar, which would otherwise wrap a line and so keep itself needed.
        beside_bar = width - self.verticalScrollBar().sizeHint().width()
        return max(self._content.heightForWidth(beside_bar), self._content.minimumSizeHint().height())

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().eventFilter(watched, event)

    def _take_keys(self) -> None:
        scrolls = self.verticalScrollBar().maximum() > 0
        policy = Qt.FocusPolicy.TabFocus if scrolls else Qt.FocusPolicy.NoFocus
        if policy != self.focusPolicy():
            self.setFocusPolicy(policy)
            tab_in_reading_order(self.window())


def labelled(label: str, field: QWidget) -> QWidget:
    field.setAccessibleName(label)
    # Fields that stand side by side take one height.
    field.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Minimum)
    return boxed(column(Text(label, "muted"), field, gap=TIGHT, grow=field))


def say(label: Text, text: str) -> None:
    """It takes no room while it has nothing to say."""
    label.setText(text)
    label.setVisible(bool(text))


def tab_in_reading_order(window: QWidget) -> None:
    """Qt tabs through widgets in the order they were made, which is wrong for rows that are added later."""
    stops = [each for each in _reading_order(window) if each.focusPolicy() & Qt.FocusPolicy.TabFocus]
    for before, after in pairwise(stops):
        QWidget.setTabOrder(before, after)


def _reading_order(part: QWidget | QLayout | None) -> Iterable[QWidget]:
    if isinstance(part, QWidget):
        yield part
        yield from _reading_order(part.widget() if isinstance(part, QScrollArea) else part.layout())
    elif part:
        for item in filter(None, map(part.itemAt, range(part.count()))):
            yield from _reading_order(item.widget() or item.layout())
