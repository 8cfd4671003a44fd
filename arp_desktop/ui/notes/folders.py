"""The followed folders, each with its state and counts."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QFrame, QMenu, QSizePolicy

from arp_desktop.control.folders import FollowedFolder, ListLeftOut, UnfollowFolder
from arp_desktop.notes.wording import folder_projects, folder_state
from arp_desktop.ui.kit.dialogs import accepted, confirm
from arp_desktop.ui.kit.fields import say
from arp_desktop.ui.kit.layout import STRETCH, add, clear, column, row
from arp_desktop.ui.kit.scrolling import Fitting
from arp_desktop.ui.kit.tab_order import tab_in_reading_order
from arp_desktop.ui.kit.text import Chip, Text, tooltip
from arp_desktop.ui.kit.theme import GAP, TIGHT, Tone
from arp_desktop.ui.kit.widgets import button
from arp_desktop.ui.notes.following import follow_folder
from arp_desktop.ui.notes.left_out import LeftOutDialog
from arp_desktop.ui.opening import open_path
from arp_desktop.ui.session import Session
from arp_desktop.wording import counted

# Two folders and the top of a third, which shows that it scrolls.
_MOST_LINES = 9


class Folders(Fitting):
    def __init__(self, session: Session) -> None:
        cards = column(gap=TIGHT)
        super().__init__("Followed folders", cards)
        self._session, self._layout = session, cards
        self._cards: dict[tuple[str, str], _FolderCard] = {}
        self.setMaximumHeight(_MOST_LINES * self.fontMetrics().lineSpacing())
        policy = self.sizePolicy()
        policy.setVerticalPolicy(QSizePolicy.Policy.Preferred)
        self.setSizePolicy(policy)

    def show_folders(self, agent: str, folders: Sequence[FollowedFolder]) -> None:
        """The cards stay while their counts change, so the focus does too."""
        # Only two are in view: those in trouble, and then the newest.
        folders = sorted(folders, key=lambda each: bool(each.trouble))[::-1]
        if list(self._cards) != (keys := [(agent, each.path) for each in folders]):
            clear(self._layout)
            self._cards = {key: _FolderCard(self._session, *key) for key in keys}
            add(self._layout, *self._cards.values())
            tab_in_reading_order(self.window())
        for card, folder in zip(self._cards.values(), folders, strict=True):
            card.show_folder(folder)
        self.setVisible(bool(folders))


class _FolderCard(QFrame):
    def __init__(self, session: Session, agent: str, path: str) -> None:
        super().__init__()
        self.setProperty("kind", "card")
        self._session, self._agent, self._path = session, agent, path
        self._name = Path(path).name or path
        name = Text(self._name, "strong", wrap=False)
        name.setToolTip(tooltip(path))
        self._state, self._about, self._trouble = Chip(), Text(kind="muted", wrap=False), Text()
        self._trouble.set_tone(Tone.BAD)
        self._left_out = button("", lambda: session.start(self._show_left_out()), "link")
        manage = button("Manage", lambda: None)
        manage.setAccessibleName(f"Manage {self._name}")
        menu = QMenu(manage)
        menu.addAction("Open the folder", lambda: open_path(session, Path(path)))
        menu.addAction("Change projects…", lambda: session.start(follow_folder(session, agent, path)))
        menu.addAction("Stop following…", lambda: session.start(self._stop()))
        manage.setMenu(menu)
        words = column(row(name, self._state, STRETCH), self._about, self._trouble, gap=2)
        layout = row(words, self._left_out, manage, gap=12, grow=words)
        layout.setContentsMargins(12, GAP, 12, GAP)
        self.setLayout(layout)

    def show_folder(self, folder: FollowedFolder) -> None:
        tone = Tone.BAD if folder.trouble else Tone.INFO if folder.reading else Tone.GOOD
        self._state.set(folder_state(folder).capitalize(), tone)
        held = f"{folder.held:,} with something held" if folder.held else ""
        about = " · ".join(filter(None, (counted(folder.notes, "note"), held, folder_projects(folder))))
        self._about.setText(about)
        self._about.setToolTip(tooltip(about))
        say(self._trouble, folder.trouble)
        self._left_out.setText(f"{folder.left_out:,} left out")
        self._left_out.setAccessibleName(f"{folder.left_out:,} left out of {self._name}")
        self._left_out.setVisible(folder.left_out > 0)

    async def _show_left_out(self) -> None:
        left_out = await self._session.run(ListLeftOut(self._agent, self._path))
        await accepted(LeftOutDialog(self._session, self._agent, left_out, self._path))

    async def _stop(self) -> None:
        effect = (
            "Its notes are removed here, and peers no longer get them. The files stay. "
            "If you follow it again, what you retagged or forgot still holds."
        )
        question = f"Stop following {self._name}?"
        if await confirm(self._session.window, question, effect, "Stop following", danger=True):
            await self._session.run(UnfollowFolder(self._agent, self._path))
