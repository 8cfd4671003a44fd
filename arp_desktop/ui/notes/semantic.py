"""The line on the Notes page that offers search by meaning, and shows its progress."""

from PySide6.QtWidgets import QProgressBar, QWidget

from arp_desktop.control.notes import ImportProgress, SemanticStatus, SetSemantic
from arp_desktop.notes.wording import SEMANTIC_OFFER, semantic_state
from arp_desktop.ui.kit.layout import row
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.widgets import button
from arp_desktop.ui.session import Session


class SemanticLine(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._agent, self._status = "", SemanticStatus()
        # The agents for which a click is being carried out, and how far each is.
        self._working: dict[str, ImportProgress | None] = {}
        self._text, self._bar = Text(kind="muted"), QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Preparing search by meaning")
        self._on = button("", lambda: self._switch(on=True), "link")
        self._off = button("Turn off", lambda: self._switch(on=False), "link")
        self._off.setAccessibleName("Turn off search by meaning")
        self.setLayout(row(self._text, self._bar, self._on, self._off, grow=self._text))
        session.listen(ImportProgress, self._advance, self)

    def show_status(self, agent: str, status: SemanticStatus) -> None:
        self._agent, self._status = agent, status
        self._draw()

    def _draw(self) -> None:
        status, working, step = self._status, self._agent in self._working, self._working.get(self._agent)
        if step:
            doing = "Downloading the model" if step.unit == "MB" else "Reading the notes"
            self._text.setText(f"{doing}: {step.done:,} of {step.total:,} {step.unit}")
        else:
            self._text.setText(
                "Working…" if working else semantic_state(status) if status.on else SEMANTIC_OFFER
            )
        self._bar.setRange(0, step.total if step else 0)
        self._bar.setValue(step.done if step else 0)
        self._bar.setVisible(working)
        self._on.setText("Repair" if status.on else "Search by meaning")
        self._on.setVisible(not working and (not status.on or bool(status.trouble)))
        self._off.setVisible(step.unit == "passages" if step else status.on and not working)

    def _advance(self, step: ImportProgress) -> None:
        if step.agent in self._working and step.unit != "files":
            self._working[step.agent] = step
            self._draw()

    def _switch(self, *, on: bool) -> None:
        async def run(agent: str) -> None:
            try:
                status = await self._session.run(SetSemantic(agent, on))
                self._status = status if agent == self._agent else self._status
            finally:
                self._working.pop(agent, None)
                self._draw()

        self._working[self._agent] = None
        self._draw()
        self._session.start(run(self._agent), self)
