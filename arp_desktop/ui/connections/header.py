"""Who a connection or an invitation is with."""

from PySide6.QtWidgets import QWidget

from arp_desktop.protocol.names import domain
from arp_desktop.ui.connections.listing import Entry, state_of
from arp_desktop.ui.kit.fields import say
from arp_desktop.ui.kit.layout import STRETCH, column, row
from arp_desktop.ui.kit.text import Chip, Text
from arp_desktop.ui.kit.theme import TIGHT
from arp_desktop.wording import one_line


class Header(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._name, self._state = Text(kind="heading"), Chip()
        self._purpose, self._facts = Text(), Text(kind="muted")
        self.setLayout(column(row(self._name, self._state, STRETCH), self._purpose, self._facts, gap=TIGHT))

    def show_entry(self, entry: Entry, *facts: str) -> None:
        self._name.setText(domain(entry.peer))
        self._state.set(*state_of(entry))
        say(self._purpose, entry.purpose and f"“{one_line(entry.purpose, 240)}”")
        self._facts.setText(" ".join(filter(None, facts)))
