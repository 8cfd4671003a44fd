"""A box for what was asked or answered, which may be long and may be a stranger's."""

import re

from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy, QWidget

from arp_desktop.ui.kit.layout import column, row
from arp_desktop.ui.kit.text import Text, plain
from arp_desktop.ui.kit.theme import TIGHT
from arp_desktop.ui.kit.widgets import button

_PADDING = 22
_LEAST_EXACT_LINES = 4
# Qt lays out a whole paragraph at once, which takes seconds for a very long one.
_LONG_LINE = re.compile(r"^.{4000,}", re.MULTILINE)
_PIECE = re.compile(r".{1,4000}(?:\s|$)|.{4000}")


class Excerpt(QWidget):
    """Hidden while it has no text."""

    def __init__(self, lines: int) -> None:
        """`lines` is its least height."""
        super().__init__()
        self._caption = Text(kind="muted", wrap=False)
        self._raw = False
        self._switch = button("", self._toggle, "link")
        self.box = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.box.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self._lines, self._text, self._readable = lines, "", ""
        self.box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        heading = row(self._caption, self._switch, grow=self._caption)
        self.setLayout(column(heading, self.box, gap=TIGHT, grow=self.box))
        self.hide()

    def show_text(self, caption: str, text: str, simply: str = "") -> None:
        """`simply` stands in for the text until the owner asks for the exact one."""
        self._text, self._readable = text, "" if simply == text else simply
        self._caption.setText(caption)
        self.box.setAccessibleName(caption)
        self._switch.setVisible(bool(self._readable))
        self._fill()
        self.setVisible(bool(text))

    def _toggle(self) -> None:
        self._raw = not self._raw
        self._fill()

    def _fill(self) -> None:
        self._switch.setText("Show simply" if self._raw else "Show exact text")
        exact = self._raw and bool(self._readable)
        lines = max(self._lines, _LEAST_EXACT_LINES if exact else 0)
        self.box.setMinimumHeight(lines * self.fontMetrics().lineSpacing() + _PADDING)
        text = plain(self._text if exact else self._readable or self._text)
        self.box.setPlainText(_LONG_LINE.sub(lambda line: "\n".join(_PIECE.findall(line[0])), text))
