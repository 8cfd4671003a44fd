"""Buttons, cards, banners, empty states and the busy bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QProgressBar, QPushButton, QSizePolicy, QWidget
from shiboken6 import isValid

from arp_desktop.errors import Problem
from arp_desktop.ui.kit.layout import STRETCH, Item, column, row
from arp_desktop.ui.kit.text import Text, literal, without_commands
from arp_desktop.ui.kit.theme import GAP, MARGIN, WIDE, Tone, restyle

ButtonKind = Literal["normal", "primary", "danger", "link"]


def button(label: str, on_click: Callable[[], object], kind: ButtonKind = "normal") -> QPushButton:
    """Never the default button: Enter presses one only after `setDefault(True)`."""
    made = QPushButton(literal(label))
    made.setProperty("kind", kind)
    made.setAutoDefault(False)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    made.clicked.connect(lambda: on_click())
    return made


def rule() -> QFrame:
    """A hairline between rows."""
    line = QFrame()
    line.setProperty("kind", "rule")
    return line


class Card(QFrame):
    def __init__(self, *items: Item, gap: int = GAP) -> None:
        super().__init__()
        self.setProperty("kind", "card")
        self.body = column(*items, gap=gap, margin=WIDE)
        self.setLayout(self.body)


class Banner(QFrame):
    """A cause, its remedy, and the buttons that apply it. Hidden while it has nothing to say."""

    def __init__(self, title: str = "", text: str = "", *buttons: QWidget, tone: Tone = Tone.WARNING):
        super().__init__()
        self.setProperty("kind", "banner")
        self.title, self.text = Text(kind="strong"), Text()
        words = column(self.title, self.text, gap=2)
        self.setLayout(row(words, *buttons, margin=12, grow=words))
        self._fill(title, text, tone)
        if not title:
            self.hide()

    def say(self, title: str, text: str = "", tone: Tone = Tone.WARNING) -> None:
        self._fill(title, text, tone)
        self.show()

    def show_problem(self, problem: Problem) -> None:
        self.say(problem.cause, without_commands(problem.remedy), Tone.BAD)

    def _fill(self, title: str, text: str, tone: Tone) -> None:
        self.title.setText(title)
        self.text.setText(text)
        self.text.setVisible(bool(text))
        restyle(self, tone=str(tone))


class EmptyState(QWidget):
    """What would be here, and how to get it."""

    def __init__(self, title: str, text: str, *buttons: QWidget) -> None:
        super().__init__()
        self.title, self.text = Text(title, "heading", centred=True), Text(text, "muted", centred=True)
        actions = row(STRETCH, *buttons, STRETCH)
        actions.setContentsMargins(0, GAP, 0, 0)
        self.setLayout(column(STRETCH, self.title, self.text, actions, STRETCH, margin=MARGIN))


class Busy(QProgressBar):
    """A thin moving bar that keeps its place while hidden, so nothing jumps."""

    def __init__(self) -> None:
        super().__init__()
        self.setRange(0, 0)
        self.setTextVisible(False)
        self.setAccessibleName("Working")
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)
        self._jobs = 0
        self.hide()

    @contextmanager
    def during(self, *disabled: QWidget) -> Iterator[None]:
        """`with busy.during(button): await …`"""
        self._jobs += 1
        self.show()
        focused = [widget for widget in disabled if widget.hasFocus()]
        for widget in disabled:
            widget.setEnabled(False)
        try:
            yield
        finally:
            self._jobs -= 1
            if isValid(self):
                self.setVisible(self._jobs > 0)
            for widget in filter(isValid, disabled):
                widget.setEnabled(True)
                if widget in focused:
                    widget.setFocus()
