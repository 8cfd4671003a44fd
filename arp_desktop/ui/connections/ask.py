"""Asking the peer's agent: a form for each action, and the answers so far."""

from dataclasses import dataclass

from PySide6.QtWidgets import QLineEdit, QWidget

from arp_desktop.control.connections import ConnectionView
from arp_desktop.control.messages import Ask, ExplainSilence
from arp_desktop.errors import Problem
from arp_desktop.policy.requests import MAX_CHAT_LENGTH, Chat, Query, Read, Search
from arp_desktop.protocol.names import display_name
from arp_desktop.ui.connections.history import History
from arp_desktop.ui.kit.fields import Choice, Suggesting, say
from arp_desktop.ui.kit.layout import boxed, column, row
from arp_desktop.ui.kit.text import Text, without_commands
from arp_desktop.ui.kit.widgets import Banner, button
from arp_desktop.ui.session import Session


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
        """`typed` goes back into the field if the request fails."""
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
                self._problem.say(f"{display_name(thread.peer)} has not answered.", without_commands(why))
