"""Asking the peer's agent: one field for a question, and the answers so far."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from arp_desktop.answer_words import WAITS_FOR_GATEWAY, question_in
from arp_desktop.control.command import Command
from arp_desktop.control.events import QuestionSent, Recorded
from arp_desktop.control.messages import Ask, ListThreads, Thread
from arp_desktop.control.people import Person
from arp_desktop.control.questions import AskPeer, Passage, PeerAnswer, ReadPeerNote, Reply
from arp_desktop.errors import Problem
from arp_desktop.owner.questions import likeliest_first
from arp_desktop.policy.requests import MAX_CHAT_LENGTH, Chat, Query, Read, Search
from arp_desktop.policy.scopes import describe
from arp_desktop.protocol.names import display_name
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.kit.formatting import exact
from arp_desktop.ui.kit.layout import STRETCH, Scrolling, add, boxed, clear, column, row
from arp_desktop.ui.kit.text import Text, plain, tooltip
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.ui.kit.widgets import Banner, Card, button, rule, say
from arp_desktop.ui.pairing.direction import bullet
from arp_desktop.ui.session import Session
from arp_desktop.wording import abridged, one_line, with_addresses_below

_PAGE = 20
# A card shows this much, and offers the rest in a window.
_MOST_PASSAGES = 3
_MOST_CITED = 5
_MOST_CHARACTERS = 600


class AskBox(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._person: Person | None = None
        self._text = QLineEdit(maxLength=MAX_CHAT_LENGTH, placeholderText="What do you want to know?")
        self._text.setAccessibleName("Your question")
        self._caution, self._problem, self._history = Text(kind="muted"), Banner(), History(session)
        self._form = boxed(row(self._text, button("Ask", self._ask_typed, "primary"), grow=self._text))
        self.setLayout(column(self._form, self._caution, self._problem, self._history, grow=self._history))
        self._history.wants_note.connect(self._read)
        self._history.wants_chat.connect(self._chat)
        self._text.returnPressed.connect(self._ask_typed)

    def show_person(self, person: Person) -> None:
        before, self._person = self._person, person
        active = [each for each in person.connections if each.state == "active"]
        may_chat = any(each.may_ask is None or Chat.action in each.may_ask for each in active)
        if before is None or (before.agent, before.peer) != (person.agent, person.peer):
            self._text.clear()
            self._problem.hide()
        self._history.show_peer(person.agent, person.peer, may_chat=may_chat)
        self._form.setEnabled(bool(active))
        say(
            self._caution,
            "" if active else "You can ask only while a connection is active.",
        )

    def start_typing(self) -> None:
        self._text.setFocus()

    def _ask_typed(self) -> None:
        if (person := self._person) and (text := self._text.text().strip()):
            self._text.clear()
            self._start(AskPeer(agent=person.agent, peer=person.peer, question=text), typed=text)

    def _read(self, project: str, path: str) -> None:
        if person := self._person:
            self._start(ReadPeerNote(agent=person.agent, peer=person.peer, project=project, source_path=path))

    def _chat(self, text: str) -> None:
        if person := self._person:
            self._start(Ask(agent=person.agent, peer=person.peer, text=text))

    def _start(self, command: AskPeer | ReadPeerNote | Ask, typed: str = "") -> None:
        self._problem.hide()
        self._history.show_newest()
        self._session.start(self._send(command, typed), self)

    async def _send(self, command: AskPeer | ReadPeerNote | Ask, typed: str) -> None:
        """If it cannot be sent, `typed` goes back into the field."""
        try:
            answer = await self._session.run(cast(Command[PeerAnswer | Thread], command))
        except Problem as problem:
            if not self._shows(command.peer):
                raise
            self._problem.show_problem(problem)
            self._text.setText(self._text.text() or typed)
            return
        if not (isinstance(answer, PeerAnswer) and answer.advice and self._shows(answer.peer)):
            return
        # The card of a question that waits for the gateway says so, for as long as that is true.
        if not answer.waits_for_gateway:
            what = "has not answered" if answer.waiting else "denied a request"
            self._problem.say(f"{display_name(answer.peer)} {what}.", answer.advice)

    def _shows(self, peer: str) -> bool:
        return self._person is not None and self._person.peer == peer


class History(QWidget):
    """What we asked one peer, and the answers, newest first."""

    # The project and the path of a note among an answer's sources.
    wants_note = Signal(str, str)
    # Words that went to the peer's notes, and were meant for its owner.
    wants_chat = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._agent = self._peer = ""
        self._may_chat = False
        self._limit = _PAGE
        self._drawn: dict[tuple[Thread, ...], Card] = {}
        self._cards = column()
        self._none = Text("Answers appear here, also those that come late.", "muted")
        self._earlier = button("Show earlier", self._show_earlier, "link")
        self._earlier.hide()
        self._area = Scrolling("Answers", column(self._none, self._cards, self._earlier, STRETCH))
        self.setLayout(column(self._area))
        session.listen(Recorded, self._on_recorded, self)
        session.listen(QuestionSent, lambda _: self._load_soon(), self)

    def show_peer(self, agent: str, peer: str, *, may_chat: bool) -> None:
        if (agent, peer, may_chat) != (self._agent, self._peer, self._may_chat):
            self._agent, self._peer, self._may_chat, self._limit = agent, peer, may_chat, _PAGE
            self._drawn = {}
            clear(self._cards)
            self._load_soon()

    def show_newest(self) -> None:
        self._area.verticalScrollBar().setValue(0)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._load_soon()

    def _on_recorded(self, event: Recorded) -> None:
        if event.entry.direction == "out" and event.entry.peer == self._peer:
            self._load_soon()

    def _show_earlier(self) -> None:
        self._limit += _PAGE
        self._load_soon()

    def _load_soon(self) -> None:
        if self.isVisible() and self._agent:
            # An answer counts as read only once it is in view.
            self._wanted = ListThreads(agent=self._agent, peer=self._peer, limit=self._limit, mark_read=True)
            self._session.start(self._load(self._wanted), self)

    async def _load(self, command: ListThreads) -> None:
        threads = await self._session.run(command)
        if command is not self._wanted or (command.agent, command.peer) != (self._agent, self._peer):
            return
        questions: dict[str, list[Thread]] = defaultdict(list)
        for thread in reversed(threads):
            questions[thread.question_id or thread.thid].append(thread)
        before, self._drawn = self._drawn, {}
        for index, asked in enumerate(map(tuple, reversed(questions.values()))):
            card = self._drawn[asked] = before.pop(asked) if asked in before else self._card(asked)
            self._cards.insertWidget(index, card)
        for card in before.values():
            card.hide()
            card.deleteLater()
        self._none.setVisible(not threads)
        self._earlier.setVisible(len(threads) == command.limit)

    def _card(self, asked: Sequence[Thread]) -> Card:
        first, replies = asked[0], likeliest_first(asked)
        was_question = first.action in (Query.action, Search.action)
        wanted = describe(first.action, first.project)
        if was_question and first.project:
            wanted = f"asked about {abridged([reply.project for reply in replies if reply.project])}"
        about = Text(f"{wanted[:1].upper()}{wanted[1:]} · {exact(first.sent_at)}", "muted")
        # A read asks for a path, which says nothing to a person.
        question = "The whole note" if first.action == Read.action else question_in(first.asked)
        card = Card(column(Text(one_line(question, 300), "strong"), about, gap=2), rule())
        told = [reply for reply in replies if reply.has_answer or reply.refusal]
        for reply in told:
            if len(replies) > 1 and reply.project:
                card.body.addWidget(Text(one_line(f"From project {reply.project}"), "strong"))
            self._add_reply(card, first.peer, reply, can_read=was_question)
        if any(thread.is_unsent for thread in asked):
            card.body.addWidget(Text(WAITS_FOR_GATEWAY, "muted"))
        elif any(reply.waiting for reply in replies):
            rest = "the rest " if told else ""
            card.body.addWidget(Text(f"{display_name(first.peer)} has not answered {rest}yet.", "muted"))
        elif not told:
            card.body.addWidget(Text("Nothing was found."))
        # Words that ask nothing have gone as a message already.
        if was_question and self._may_chat and all(each.action != Chat.action for each in asked):
            chat = button("Send it as a message", partial(self.wants_chat.emit, question), "link")
            add(card.body, row(chat, STRETCH))
        return card

    def _add_reply(self, card: Card, peer: str, reply: Reply, *, can_read: bool) -> None:
        if reply.refusal:
            words = Text(one_line(reply.refusal, _MOST_CHARACTERS))
            words.set_tone(Tone.BAD)
            card.body.addWidget(words)
        if reply.text:
            card.body.addWidget(Text(_opening(reply.text)))
        # Under prose, the sources are only named, with the numbers that it cites.
        shown = reply.sources[: _MOST_CITED if reply.text else _MOST_PASSAGES]
        for number, source in enumerate(shown, 1):
            place = one_line(source.place(), 120)
            cited = f"[{number}] {place or one_line(source.content, 80)}"
            words = (
                Text(cited, "muted") if reply.text else Text(_opening(with_addresses_below(source.content)))
            )
            words.setToolTip(tooltip(source.source_path))
            read = None
            if can_read and source.source_path:
                read = button(
                    "Read", partial(self.wants_note.emit, reply.project, source.source_path), "link"
                )
                read.setAccessibleName(f"Read all of: {one_line(source.content, 60)}")
            if place and not reply.text:
                card.body.addWidget(Text(place, "muted"))
            card.body.addLayout(bullet(words, beside=read) if read else row(words))
        passages = (Passage(reply.text), *reply.sources) if reply.text else reply.sources
        if shown != reply.sources or any(len(each.content) > _MOST_CHARACTERS for each in passages):
            label = f"Show all {len(passages)}" if len(passages) > 1 and not reply.text else "Show all"
            more = button(label, lambda: self._session.start(self._show_whole(peer, passages)), "link")
            add(card.body, row(more, STRETCH))

    async def _show_whole(self, peer: str, passages: tuple[Passage, ...]) -> None:
        dialog = Dialog(self.window(), f"{display_name(peer)}'s answer", width=640)
        whole = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        whole.setAccessibleName("Answer")
        whole.setMinimumHeight(360)
        whole.setPlainText(
            plain("\n\n".join(f"{each.content}\n{each.source_path}".strip() for each in passages))
        )
        dialog.body.addWidget(whole)
        dialog.add_button("Close", dialog.accept, default=True)
        await accepted(dialog)


def _opening(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"
