"""Labels that show any text as it is: never as markup, and never wider than their place."""

import html
import math
import re
from typing import Literal

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QContextMenuEvent, QPainter, QPaintEvent, QTextLayout, QTextOption
from PySide6.QtWidgets import QApplication, QLabel, QMenu, QSizePolicy

from arp_desktop.ui.kit.theme import Tone, restyle
from arp_desktop.wording import one_line

Kind = Literal["body", "title", "heading", "strong", "muted", "code"]

# Control characters, and those that reorder the text around them.
_DECEPTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PREFERRED_WIDTH = 520
_LEAST_WIDTH = 40


def plain(text: str) -> str:
    """Replaces the characters that could hide or reorder text with a visible mark."""
    return _DECEPTIVE.sub("\ufffd", text.replace("\r\n", "\n"))


def literal(text: str) -> str:
    """Escapes a label for a button, check box, tab or menu, where & would mark a shortcut."""
    return one_line(text, 120).replace("&", "&&")


def tooltip(text: str) -> str:
    """Escapes text for a tooltip, which would otherwise render anything that looks like markup."""
    return f"<p style='white-space: pre-wrap'>{html.escape(plain(text[:1000]))}</p>" if text else ""


class Text(QLabel):
    """Wraps at spaces, or anywhere in a word too long for the line. `wrap=False` ends in "…" instead."""

    def __init__(self, text: str = "", kind: Kind = "body", *, wrap: bool = True, centred: bool = False):
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("kind", kind)
        self._wrap, self._centred = wrap, centred
        self.setWordWrap(wrap)
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(wrap)
        self.setSizePolicy(policy)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(plain(text) if self._wrap else one_line(plain(text), 1000))

    def set_tone(self, tone: Tone | None) -> None:
        restyle(self, tone=str(tone or ""))

    def sizeHint(self) -> QSize:
        self.ensurePolished()
        widest = max(self.fontMetrics().horizontalAdvance(line[:200]) for line in self.text().split("\n"))
        width = min(widest + 2, _PREFERRED_WIDTH)
        return QSize(width, self.heightForWidth(width))

    def minimumSizeHint(self) -> QSize:
        return QSize(min(self.sizeHint().width(), _LEAST_WIDTH), self.fontMetrics().height())

    def heightForWidth(self, width: int) -> int:
        return self._lay_out(width)[1]

    def paintEvent(self, event: QPaintEvent) -> None:
        layout, height = self._lay_out(self.width())
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            at_top = self.alignment() & Qt.AlignmentFlag.AlignTop
            layout.draw(painter, QPointF(0, 0 if at_top else max(0, self.height() - height) // 2))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy", lambda: QApplication.clipboard().setText(self.text()))
        menu.popup(event.globalPos())

    def _lay_out(self, width: int) -> tuple[QTextLayout, int]:
        text = self.text().replace("\n", "\u2028")
        if not self._wrap:
            text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)
        option = QTextOption(Qt.AlignmentFlag.AlignHCenter if self._centred else Qt.AlignmentFlag.AlignLeft)
        modes = QTextOption.WrapMode
        option.setWrapMode(modes.WrapAtWordBoundaryOrAnywhere if self._wrap else modes.NoWrap)
        layout, height = QTextLayout(text, self.font()), 0.0
        layout.setTextOption(option)
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(width)
            line.setPosition(QPointF(0, height))
            height += line.height() + 2
        layout.endLayout()
        return layout, math.ceil(height - 2)


class Chip(QLabel):
    """A word or two on a coloured pill."""

    def __init__(self, text: str = "", tone: Tone = Tone.NEUTRAL) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("kind", "chip")
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setIndent(0)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.set(text, tone)

    def set(self, text: str, tone: Tone) -> None:
        self.setText(one_line(text, 40))
        restyle(self, tone=str(tone))
