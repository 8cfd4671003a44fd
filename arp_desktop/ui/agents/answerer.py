"""Choosing who answers for an agent."""

import os
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QRadioButton

from arp_desktop.control.agents import SetAnswerer
from arp_desktop.control.answerers import AnswererChoice, HttpAnswerer, KyberBotAnswerer, NotesAnswerer
from arp_desktop.control.status import AgentStatus
from arp_desktop.errors import Problem
from arp_desktop.ui.kit.dialogs import Dialog, accepted, choose_folder
from arp_desktop.ui.kit.layout import Item, boxed, column, row
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import TIGHT
from arp_desktop.ui.kit.widgets import Card, button
from arp_desktop.ui.session import Session

LABELS = {"notes": "The built-in notes agent", "kyberbot": "A KyberBot", "generic-http": "An agent at a URL"}
HINTS = {
    "notes": "Answers from the notes that you add here.",
    "kyberbot": "Answers from its own memories.",
    "generic-http": "Your own program, which is sent each permitted request.",
}
_INDENT = 24


class AnswererFields(Card):
    def __init__(self, session: Session, agent: AgentStatus) -> None:
        super().__init__(gap=12)
        self._session, self._agent = session, agent
        self.folder = _field("KyberBot folder", "The folder that it runs in")
        self.url = _field("URL", "http://127.0.0.1:8080/arp")
        self.token = _field("Token", "Token, if it needs one")
        self.token.setEchoMode(QLineEdit.EchoMode.Password)
        browse = button("Choose…", lambda: session.start(self._browse(), self))
        self._options = {
            "notes": self._add_option("notes"),
            "kyberbot": self._add_option("kyberbot", row(self.folder, browse)),
            "generic-http": self._add_option("generic-http", column(self.url, self.token)),
        }
        self._options.get(agent.answerer, self._options["notes"]).setChecked(True)
        (self.folder if agent.answerer == "kyberbot" else self.url).setText(agent.answerer_location)
        self._at_first = self._typed()

    async def apply(self) -> None:
        # Left alone, an HTTP agent keeps the token and login that this form cannot show.
        if self._typed() != self._at_first or not self._agent.answerer:
            await self._session.run(SetAnswerer(self._agent.root, self._answerer()))

    def _add_option(self, kind: str, fields: Item = None) -> QRadioButton:
        option, below = QRadioButton(LABELS[kind]), column(Text(HINTS[kind], "muted"))
        below.setContentsMargins(_INDENT, 0, 0, 0)
        if fields:
            form = boxed(column(fields))
            form.hide()
            option.toggled.connect(form.setVisible)
            below.addWidget(form)
        self.body.addLayout(column(option, below, gap=TIGHT // 2))
        return option

    def _typed(self) -> tuple[str, ...]:
        kind = next(kind for kind, option in self._options.items() if option.isChecked())
        return kind, *(field.text().strip() for field in (self.folder, self.url, self.token))

    def _answerer(self) -> AnswererChoice:
        kind, folder, url, token = self._typed()
        if kind == "generic-http":
            return HttpAnswerer(url, token or None)
        if kind == "notes":
            return NotesAnswerer()
        if not folder:
            raise Problem("No folder is chosen.", "Choose the folder that your KyberBot runs in.")
        return KyberBotAnswerer(str(Path.home() / os.path.expanduser(folder.strip("\"'"))))  # noqa: PTH111

    async def _browse(self) -> None:
        if folder := await choose_folder(self.window(), "Choose your KyberBot's folder"):
            self.folder.setText(str(folder))


async def change_answerer(session: Session, agent: AgentStatus) -> None:
    # The button that led here may be older than the last change.
    agent = next((each for each in session.status().agents if each.root == agent.root), agent)
    dialog = Dialog(session.window, f"Who answers for {agent.name}?")
    choice = AnswererFields(session, agent)
    dialog.body.addWidget(choice)
    dialog.add_button("Cancel", dialog.reject)
    dialog.add_button("Save", lambda: session.start(dialog.submit(choice.apply())), "primary", default=True)
    await accepted(dialog)


def _field(name: str, placeholder: str) -> QLineEdit:
    field = QLineEdit(placeholderText=placeholder)
    field.setAccessibleName(name)
    return field
