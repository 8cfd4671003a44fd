"""One half of a connection, in words."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QWidget

from arp_desktop.control.consent import Ability, Direction
from arp_desktop.protocol.names import display_name
from arp_desktop.ui.kit.layout import STRETCH, add, clear, column, row
from arp_desktop.ui.kit.text import Chip, Text
from arp_desktop.ui.kit.theme import GAP, Tone
from arp_desktop.ui.kit.widgets import button

_RISKS = {"high": ("High risk", Tone.WARNING), "critical": ("Critical", Tone.BAD)}


class DirectionHeading(QWidget):
    """Whose agent this half opens, and who may ask whom."""

    def __init__(self) -> None:
        super().__init__()
        self._giver, self._heading = Chip(), Text(kind="heading")
        self.setLayout(column(self._giver, self._heading))

    def show_direction(self, direction: Direction) -> None:
        if direction.opens_ours:
            self._giver.set("You share", Tone.INFO)
        else:
            self._giver.set(f"{display_name(direction.asked)} shares", Tone.NEUTRAL)
        self._heading.setText(direction.heading)


class Abilities(QWidget):
    """What a half allows, riskiest first, with its conditions and, one click deeper, its Cedar."""

    def __init__(self, *links: QWidget) -> None:
        super().__init__()
        self._direction: Direction | None = None
        self._lines = column()
        self._cedar = Text(kind="code")
        self._toggle = button("Show policies", self._toggle_cedar, "link")
        self.setLayout(column(self._lines, row(*links, self._toggle, STRETCH), self._cedar))
        self._cedar.hide()

    def show_direction(self, direction: Direction) -> None:
        if direction == self._direction:
            return
        self._direction = direction
        clear(self._lines)
        add(self._lines, *(_ability(each, direction) for each in direction.abilities))
        if not direction.abilities:
            self._lines.addWidget(Text(direction.otherwise, "muted"))
        for title, sentences in (("What changes", direction.changes), ("Conditions", direction.obligations)):
            if sentences:
                lines = column(Text(title, "strong"), *map(Text, sentences), gap=2)
                lines.setContentsMargins(0, GAP // 2, 0, 0)
                self._lines.addLayout(lines)
        self._toggle.setVisible(bool(direction.cedar))
        self._show_cedar(bool(direction.cedar) and not self._cedar.isHidden())

    def _toggle_cedar(self) -> None:
        self._show_cedar(self._cedar.isHidden())

    def _show_cedar(self, shown: bool) -> None:
        policies = self._direction.cedar if shown and self._direction else ()
        self._cedar.setText("\n\n".join(policy.strip() for policy in policies))
        self._cedar.setVisible(shown)
        self._toggle.setText("Hide policies" if shown else "Show policies")


def bullet(first: Text, *beneath: QWidget, beside: QWidget | None = None) -> QBoxLayout:
    dot, words = Text("•", "muted", wrap=False), column(first, *beneath, gap=2)
    dot.setFixedWidth(dot.sizeHint().width())
    line = row(dot, words, *filter(None, [beside]), grow=words)
    for widget in filter(None, (dot, beside)):
        line.setAlignment(widget, Qt.AlignmentFlag.AlignTop)
    first.setAlignment(Qt.AlignmentFlag.AlignTop)
    return line


def _ability(ability: Ability, direction: Direction) -> QBoxLayout:
    label, tone = _RISKS.get(ability.risk, ("", Tone.NEUTRAL))
    if not ability.explained:
        label, tone = "Unexplained", Tone.BAD
    beneath = []
    if ability.warning:
        beneath.append(Text(ability.warning, "muted"))
        beneath[0].set_tone(tone)
    if not ability.served:
        beneath.append(Text(f"{display_name(direction.asked)} cannot do this.", "muted"))
    return bullet(Text(ability.words), *beneath, beside=Chip(label, tone) if label else None)
