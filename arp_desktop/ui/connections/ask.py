"""Asking the peer's agent: a form for each action, and the answers so far."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from arp_desktop.control.connections import ConnectionView
from arp_desktop.control.events import Recorded
from arp_desktop.control.messages import Ask, ExplainSilence, ListThreads, Thread
from arp_desktop.errors import Problem
from arp_desktop.policy.requests import MAX_CHAT_LENGTH, Chat, Query, Read, Search
from arp_desktop.policy.scopes import describe
from arp_desktop.protocol.names import display_name
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.kit.formatting import Answer, Passage, exact, question_in, read_answer
from arp_desktop.ui.kit.layout import STRETCH, Scrolling, add, boxed, clear, column, row
from arp_desktop.ui.kit.text import Text, plain, tooltip
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.ui.kit.widgets import Banner, Card, Choice, Suggesting, button, rule, say
from arp_desktop.ui.pairing.direction import bullet
from arp_desktop.ui.session import Session
from arp_desktop.wording import one_line

_PAGE = 20
# A card shows this much, and offers the rest in a window.
_MOST_PASSAGES = 3
_MOST_CHARACTERS = 600


@dataclass(frozen=True)
class _Form:
    label: str
    hint: str
    project_param: str = ""
    text_param: str = ""


_FORMS = {
    Search.action: _Form("Search notes", "Words to look for", "collection_id", "query"),
    Query.action: _Form("Ask a question", "What do you want to know?", "kb_id", "query"),
    Read.action: _Form("Read a note", "The note's path", "collection_id", "source_path"),
    Chat.action: _Form("Chat", "Your message"),
}


class AskBox(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._view: ConnectionView | None = None
        self._action = Choice((form.label, action) for action, form in _FORMS.items())
        self._action.setAccessibleName("What to ask")
        self._project = Suggesting("Their project")
        self._project.setAccessibleName("Their project")
        self._text = QLineEdit(maxLength=MAX_CHAT_LENGTH)
        self._caution, self._problem, self._history = Text(kind="muted"), Banner(), History(session)
        send = button("Ask", self._send, "primary")
        self._form = boxed(column(row(self._action, self._project), row(self._text, send, grow=self._text)))
        self.setLayout(column(self._form, self._caution, self._problem, self._history, grow=self._history))
        self._action.currentIndexChanged.connect(self._show_form)
        self._history.wants_note.connect(self._read)
        self._text.returnPressed.connect(self._send)
        self._project.entry.returnPressed.connect(self._text.setFocus)

    def show_view(self, view: ConnectionView) -> None:
        before, self._view = self._view, view
        if before is None or (before.agent, before.id) != (view.agent, view.id):
            self._text.clear()
            self._problem.hide()
            self._history.show_connection(view.agent, view.id)
            before = None
        if before is None or before.may_ask != view.may_ask:
            first = next((each for each in _FORMS if each in (view.may_ask or {})), Search.action)
            self._action.setCurrentIndex(self._action.findData(first))
            self._project.set_value("")
            self._show_form()
        self._form.setEnabled(view.state == "active")
        self._show_caution(view)

    def start_typing(self) -> None:
        self._text.setFocus()

    def _show_form(self) -> None:
        action = self._action.currentData()
        form, typed = _FORMS[action], self._project.value()
        self._text.setPlaceholderText(form.hint)
        self._text.setAccessibleName(form.hint)
        self._project.setVisible(bool(form.project_param))
        if self._view:
            projects = (self._view.may_ask or {}).get(action, ())
            self._project.offer((each, each) for each in projects)
            self._project.set_value(typed if typed in projects or not projects else projects[0])
            self._show_caution(self._view)

    def _show_caution(self, view: ConnectionView) -> None:
        caution = ""
        if view.state != "active":
            caution = "You can ask only while the connection is active."
        elif view.may_ask is not None and self._action.currentData() not in view.may_ask:
            caution = f"{display_name(view.peer)}'s owner has not granted this, so expect it to be denied."
        say(self._caution, caution)

    def _read(self, project: str, path: str) -> None:
        if self._form.isEnabled():
            self._start(Read.action, project, path)

    def _send(self) -> None:
        action, project, text = self._action.currentData(), self._project.value(), self._text.text().strip()
        form = _FORMS[action]
        if form.project_param and not project:
            self._problem.say("Name the project that you want to ask about.")
            self._project.setFocus()
        elif not text:
            self._text.setFocus()
        else:
            self._text.clear()
            self._start(action, project, text, typed=text)

    def _start(self, action: str, project: str, text: str, typed: str = "") -> None:
        """Sends a request. If that fails, `typed` goes back into the field."""
        if view := self._view:
            form, chat = _FORMS[action], action == Chat.action
            command = Ask(
                agent=view.agent,
                peer=view.peer,
                connection_id=view.id,
                text=text if chat else "",
                action=None if chat else action,
                params={} if chat else {form.project_param: project, form.text_param: text},
            )
            self._problem.hide()
            self._history.show_newest()
            self._session.start(self._ask(command, typed), self)

    async def _ask(self, command: Ask, typed: str) -> None:
        try:
            thread = await self._session.run(command)
        except Problem as problem:
            if not self._view or self._view.id != command.connection_id:
                raise
            self._problem.show_problem(problem)
            self._text.setText(self._text.text() or typed)
            return
        if thread.answer is None:
            why = await self._session.run(ExplainSilence(thread.agent, thread.peer))
            if why and self._view and self._view.id == command.connection_id:
                self._problem.say(
                    f"{display_name(thread.peer)} has not answered.", f"{why.cause} {why.window_remedy}"
                )


class History(QWidget):
    """What we asked on one connection, and the answers, newest first."""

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
