"""Areas that scroll up and down, by the wheel or by keys."""

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QLayout, QScrollArea, QSizePolicy, QWidget

from arp_desktop.ui.kit.layout import boxed
from arp_desktop.ui.kit.tab_order import tab_in_reading_order
from arp_desktop.ui.kit.theme import WIDE, restyle

_LAYOUT_MS = 50


class Scrolling(QScrollArea):
    """A stop for Tab only while the arrow keys have something to scroll. Its bar then shows the focus."""

    def __init__(self, name: str, layout: QLayout) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._content = boxed(layout)
        for widget in (self._content, self.viewport()):
            widget.setProperty("kind", "scrolled")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(self._content)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.verticalScrollBar().rangeChanged.connect(self._take_keys)

    def bring_to_top(self, part: QWidget) -> None:
        """Once Qt has made room for what was just added to it."""
        QTimer.singleShot(_LAYOUT_MS, part, lambda: self.verticalScrollBar().setValue(part.y() - WIDE))

    def focusInEvent(self, event: QFocusEvent) -> None:
        restyle(self.verticalScrollBar(), keys=True)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        restyle(self.verticalScrollBar(), keys=False)

    def _take_keys(self) -> None:
        scrolls = self.verticalScrollBar().maximum() > 0
        policy = Qt.FocusPolicy.TabFocus if scrolls else Qt.FocusPolicy.NoFocus
        if policy != self.focusPolicy():
            self.setFocusPolicy(policy)
            tab_in_reading_order(self.window())


class Fitting(Scrolling):
    """Asks for its content's height, and scrolls when the screen has less."""

    def __init__(self, name: str, layout: QLayout) -> None:
        super().__init__(name, layout)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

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
