"""The order in which Tab goes through a window."""

from collections.abc import Iterable
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QSplitter, QWidget


def tab_in_reading_order(window: QWidget) -> None:
    """Qt tabs through widgets in the order they were made, which is wrong for rows that are added later."""
    stops = [each for each in _reading_order(window) if each.focusPolicy() & Qt.FocusPolicy.TabFocus]
    for before, after in pairwise(stops):
        QWidget.setTabOrder(before, after)


def _reading_order(part: QWidget | QLayout | None) -> Iterable[QWidget]:
    if isinstance(part, QWidget):
        yield part
    for inner in _parts_of(part):
        yield from _reading_order(inner)


def _parts_of(part: QWidget | QLayout | None) -> list[QWidget | QLayout | None]:
    match part:
        case QScrollArea():
            return [part.widget()]
        case QSplitter():
            return [part.widget(index) for index in range(part.count())]
        case QWidget():
            return [part.layout()]
        case QLayout():
            items = filter(None, map(part.itemAt, range(part.count())))
            return [item.widget() or item.layout() for item in items]
    return []
