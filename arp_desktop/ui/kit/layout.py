"""Rows and columns with the app's spacing."""

from typing import TypeVar

from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QVBoxLayout, QWidget

from arp_desktop.ui.kit.theme import GAP

L = TypeVar("L", bound=QBoxLayout)

# Empty space that takes whatever room is left.
STRETCH = None
Item = QWidget | QLayout | None


def row(*items: Item, gap: int = GAP, margin: int = 0, grow: Item = None) -> QHBoxLayout:
    """`grow` is the item that takes the spare room."""
    return _fill(QHBoxLayout(), items, gap, margin, grow)


def column(*items: Item, gap: int = GAP, margin: int = 0, grow: Item = None) -> QVBoxLayout:
    return _fill(QVBoxLayout(), items, gap, margin, grow)


def add(layout: QBoxLayout, *items: Item, grow: Item = None) -> None:
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item, int(item is grow))
        elif item is not None:
            layout.addLayout(item, int(item is grow))


def clear(layout: QLayout) -> None:
    """Deletes everything in it."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)
            inner.deleteLater()


def boxed(layout: QLayout) -> QWidget:
    """A layout as a widget, which can be hidden."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def _fill(layout: L, items: tuple[Item, ...], gap: int, margin: int, grow: Item) -> L:
    layout.setSpacing(gap)
    layout.setContentsMargins(margin, margin, margin, margin)
    add(layout, *items, grow=grow)
    return layout
