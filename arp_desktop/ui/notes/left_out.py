"""The files and folders that are no notes, each with the reason."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QPushButton

from arp_desktop.control.folders import LeftOut
from arp_desktop.control.notes import Unforget
from arp_desktop.notes.intake import FORGOTTEN
from arp_desktop.ui.kit.dialogs import Dialog, accepted, confirm
from arp_desktop.ui.kit.layout import add
from arp_desktop.ui.kit.lines import Line, LineList, LinesOf, search_field
from arp_desktop.ui.kit.widgets import button
from arp_desktop.ui.session import Session


def left_out_button(
    session: Session, agent: str, left_out: Sequence[LeftOut], folder: str = ""
) -> QPushButton:
    def show() -> None:
        session.start(accepted(LeftOutDialog(session, agent, left_out, folder)))

    return button(f"{len(left_out):,} left out", show, "link")


class LeftOutDialog(Dialog):
    def __init__(self, session: Session, agent: str, left_out: Sequence[LeftOut], folder: str) -> None:
        """The paths are below `folder`, or else whole."""
        super().__init__(
            session.window, "Left out", "These are not read, and no peer can get them.", width=620
        )
        self._session, self._agent, self._folder = session, agent, folder
        # Rare reasons are the news, and a folder's many pictures would bury them.
        alike = Counter(map(_sort_of, left_out))
        self._all = sorted(left_out, key=lambda each: (alike[_sort_of(each)], each.why, each.path))
        self._search = search_field("Find a name or a reason", self._show)
        self._listed: LinesOf[LeftOut] = LinesOf(lambda each: Line(each.path, f"It {each.why}."))
        self.list = LineList(self._listed, "Left out")
        self.list.setMinimumHeight(280)
        self.list.selectionModel().selectionChanged.connect(self._offer)
        add(self.body, self._search, self.list, grow=self.list)
        self._again = self.add_button("Read again…", lambda: session.start(self._read_again(), self))
        self.add_button("Close", self.accept)
        self._show()

    def _show(self) -> None:
        typed = self._search.text().strip().casefold()
        self._listed.show([each for each in self._all if typed in f"{each.path} {each.why}".casefold()])
        self._offer()

    def _offer(self) -> None:
        chosen = self._listed.chosen_in(self.list)
        self._again.setVisible(any(each.why == FORGOTTEN for each in self._all))
        self._again.setEnabled(bool(chosen and chosen.why == FORGOTTEN))

    async def _read_again(self) -> None:
        if not (chosen := self._listed.chosen_in(self.list)):
            return
        file = Path(self._folder, chosen.path)
        effect = (
            "It becomes a note again, and is shared as the notes beside it are."
            if self._folder
            else "It becomes a note when you next import it."
        )
        if await confirm(self, f"Read {file.name} again?", effect, "Read again") and await self.attempt(
            self._session.run(Unforget(self._agent, str(file)))
        ):
            self._all.remove(chosen)
            self._show()


def _sort_of(left_out: LeftOut) -> tuple[str, str]:
    return left_out.why, Path(left_out.path).suffix.lower()
