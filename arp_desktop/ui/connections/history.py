"""What we asked on one connection, and the answers, newest first."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from arp_desktop.control.events import Recorded
from arp_desktop.control.messages import ListThreads, Thread
from arp_desktop.policy.requests import Read, Search
from arp_desktop.policy.scopes import describe
from arp_desktop.protocol.names import display_name
from arp_desktop.ui.kit.answers import Answer, Passage, question_in, read_answer
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.kit.layout import STRETCH, add, clear, column, row
from arp_desktop.ui.kit.scrolling import Scrolling
from arp_desktop.ui.kit.text import Text, plain, tooltip
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.ui.kit.times import exact
from arp_desktop.ui.kit.widgets import Card, button, rule
from arp_desktop.ui.pairing.direction import bullet
from arp_desktop.ui.session import Session
from arp_desktop.wording import one_line

_PAGE = 20
# A card shows this much, and offers the rest in a window.
_MOST_PASSAGES = 3
_MOST_CHARACTERS = 600


class History(QWidget):
    # The project and the path of a note that a search found.
    wants_note = Signal(str, str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._agent = self._connection_id = ""
        self._limit = _PAGE
        self._drawn: dict[Thread, Card] = {}
        self._cards = column()
        self._none = Text("Answers appear here, also those that come late.", "muted")
        self._earlier = button("Show earlier", self._show_earlier, "link")
        self._earlier.hide()
        self._area = Scrolling("Answers", column(self._none, self._cards, self._earlier, STRETCH))
        self.setLayout(column(self._area))
        session.listen(Recorded, self._on_recorded, self)

    def show_connection(self, agent: str, connection_id: str) -> None:
        self._agent, self._connection_id, self._limit = agent, connection_id, _PAGE
        self._drawn = {}
        clear(self._cards)
        self._load_soon()

    def show_newest(self) -> None:
        self._area.verticalScrollBar().setValue(0)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._load_soon()

    def _on_recorded(self, event: Recorded) -> None:
        if event.entry.direction == "out" and event.entry.connection_id == self._connection_id:
            self._load_soon()

    def _show_earlier(self) -> None:
        self._limit += _PAGE
        self._load_soon()

    def _load_soon(self) -> None:
        if self.isVisible() and self._agent:
            # An answer counts as read only once it is in view.
            self._wanted = ListThreads(
                agent=self._agent, connection_id=self._connection_id, limit=self._limit, mark_read=True
            )
            self._session.start(self._load(self._wanted), self)

    async def _load(self, command: ListThreads) -> None:
        threads = await self._session.run(command)
        if command is not self._wanted or command.connection_id != self._connection_id:
            return
        before, self._drawn = self._drawn, {}
        for index, thread in enumerate(threads):
            card = self._drawn[thread] = before.pop(thread) if thread in before else self._card(thread)
            self._cards.insertWidget(index, card)
        for card in before.values():
            card.hide()
            card.deleteLater()
        self._none.setVisible(not threads)
        self._earlier.setVisible(len(threads) == command.limit)

    def _card(self, thread: Thread) -> Card:
        wanted = describe(thread.action, thread.project)
        about = Text(f"{wanted[:1].upper()}{wanted[1:]} · {exact(thread.sent_at)}", "muted")
        # A read asks for a path, which says nothing to a person.
        question = "The whole note" if thread.action == Read.action else question_in(thread.asked)
        card = Card(column(Text(one_line(question, 300), "strong"), about, gap=2), rule())
        if thread.answer is None:
            card.body.addWidget(Text(f"{display_name(thread.peer)} has not answered yet.", "muted"))
            return card
        answer = read_answer(thread.answer) or Answer(summary=thread.answer)
        passages = (Passage(answer.summary),) if answer.summary else answer.notes
        if not passages:
            words = Text(one_line(answer.refusal, _MOST_CHARACTERS) or "Nothing was found.")
            words.set_tone(Tone.BAD if answer.refusal else Tone.NEUTRAL)
            card.body.addWidget(words)
        shown = [each.content[:_MOST_CHARACTERS] for each in passages[:_MOST_PASSAGES]]
        for text, passage in zip(shown, passages, strict=False):
            words = Text(text if text == passage.content else f"{text}…")
            words.setToolTip(tooltip(passage.source_path))
            read = None
            if thread.action == Search.action and passage.source_path:
                read = button(
                    "Read", partial(self.wants_note.emit, thread.project, passage.source_path), "link"
                )
                read.setAccessibleName(f"Read all of: {one_line(text, 60)}")
            if place := one_line(passage.place(), 120):
                card.body.addWidget(Text(place, "muted"))
            card.body.addLayout(bullet(words, beside=read) if read else row(words))
        if shown != [each.content for each in passages]:
            label = f"Show all {len(passages)}" if len(passages) > 1 else "Show all"
            more = button(label, lambda: self._session.start(self._show_whole(thread, passages)), "link")
            add(card.body, row(more, STRETCH))
        return card

    async def _show_whole(self, thread: Thread, passages: tuple[Passage, ...]) -> None:
        dialog = Dialog(self.window(), f"{display_name(thread.peer)}'s answer", width=640)
        whole = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        whole.setAccessibleName("Answer")
        whole.setMinimumHeight(360)
        whole.setPlainText(
            plain("\n\n".join(f"{each.content}\n{each.source_path}".strip() for each in passages))
        )
        dialog.body.addWidget(whole)
        dialog.add_button("Close", dialog.accept, default=True)
        await accepted(dialog)
