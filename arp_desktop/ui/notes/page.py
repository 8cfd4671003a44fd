"""An agent's notes, or a KyberBot's memories, and who can see each."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from PySide6.QtCore import QItemSelectionModel, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QPushButton

from arp_desktop.control.events import ConnectionChanged, Recorded
from arp_desktop.control.notes import (
    DescribeNotes,
    ExportNotes,
    Forget,
    NoteFilter,
    NotesChanged,
    NotesOverview,
    NoteView,
    UndoRetag,
)
from arp_desktop.errors import Problem
from arp_desktop.notes.readers import SUFFIXES
from arp_desktop.notes.wording import need_a_look, suggested_projects
from arp_desktop.policy.requests import Chat
from arp_desktop.ui.confirming import confirmed
from arp_desktop.ui.kit.dialogs import choose_files, choose_folder
from arp_desktop.ui.kit.layout import STRETCH, boxed, column, row
from arp_desktop.ui.kit.lists import LineList
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import MARGIN, TIGHT, WIDE, Tone
from arp_desktop.ui.kit.widgets import Banner, Busy, EmptyState, button
from arp_desktop.ui.notes import editing
from arp_desktop.ui.notes.folders import Folders, follow_folder
from arp_desktop.ui.notes.held import review_held
from arp_desktop.ui.notes.importing import import_files
from arp_desktop.ui.notes.listing import Filters, NoteRows
from arp_desktop.ui.notes.semantic import SemanticLine
from arp_desktop.ui.notes.suggested import review_suggestions
from arp_desktop.ui.page import KnownConnections, Page
from arp_desktop.ui.session import Session
from arp_desktop.wording import counted


class NotesPage(Page):
    refresh_on = (NotesChanged, ConnectionChanged)
    # Set before any button that needs it is shown.
    _overview: NotesOverview

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        session.listen(Recorded, self._recorded, self)
        # Who can see a note that was just saved may no longer be so.
        session.listen(ConnectionChanged, lambda _: None if self._undoing else self._dismiss(), self)
        self._undoing: UndoRetag | None = None
        self._acting = False
        self._connections = KnownConnections(session, self)

        self.folders = Folders(session)
        self._held = button("", self._action(partial(review_held, session)), "link")
        self._suggested = button("", self._action(partial(review_suggestions, session)), "link")
        self._follow = button("Follow a folder…", self._action(self._follow_folder), "link")
        self._links = boxed(row(self._held, self._suggested, STRETCH, self._follow))
        self.filters = Filters(self.refresh_soon)
        self._undo = button("Undo", self._action(self._undo_retag))
        self._news = Banner("", "", self._undo, button("Dismiss", self._dismiss, "link"))
        self.notes = NoteRows(session)
        self.list = LineList(self.notes, "Notes")
        self.list.setSelectionMode(LineList.SelectionMode.ExtendedSelection)
        self.list.selectionModel().selectionChanged.connect(self._show_selection)
        self.list.opened.connect(self._action(self._open))
        self._limits, self._busy = Text(kind="muted"), Busy()
        self._semantic = SemanticLine(session)
        self._import_first = self._import_button()
        self._follow_first = button("Follow a folder…", self._action(self._follow_folder))
        self._first_steps = boxed(row(self._follow_first, self._import_first, self._add_button()))
        self._empty = EmptyState("", "", self._first_steps)

        self._count = Text(kind="muted", wrap=False)
        self._edit = button("Edit…", self._action(self._open))
        retag = button("Retag…", self._action(self._retag))
        forget = button("Forget…", self._action(self._forget), "danger")
        self._on_selection = boxed(row(self._edit, retag, forget))
        self._import, self._adding = self._import_button(), self._add_button()
        export = button("Export…", self._action(self._export_all))
        self._tools = boxed(row(self._count, self._on_selection, STRETCH, self._import, export, self._adding))

        middle = column(column(self.list, self._empty), self._busy, self._tools, gap=4)
        middle.setStretch(0, 1)
        top = column(self.folders, self._links, gap=TIGHT)
        layout = column(
            top, self.filters, self._news, middle, self._semantic, self._limits, gap=12, grow=middle
        )
        layout.setContentsMargins(MARGIN, WIDE, MARGIN, WIDE)
        self.setLayout(layout)
        self._show_nothing("", "")

        keys = QKeySequence.StandardKey
        for key, action in (
            (keys.Find, self.filters.search.setFocus),
            (keys.New, self._action(self._add)),
            (keys.Undo, self._action(self._undo_retag)),
        ):
            QShortcut(key, self).activated.connect(action)
        QShortcut(keys.Delete, self.list, context=Qt.ShortcutContext.WidgetShortcut).activated.connect(
            forget.click
        )

    def _import_button(self) -> QPushButton:
        made = button("Import", lambda: None)
        sources = QMenu(made)
        sources.addAction("Files…", self._action(self._import_files))
        sources.addAction("A folder, once…", self._action(self._import_folder))
        made.setMenu(sources)
        return made

    def _add_button(self) -> QPushButton:
        return button("Add note…", self._action(self._add), "primary")

    def agent_changed(self) -> None:
        self._show_nothing("", "")
        self.filters.reset()
        self._dismiss()

    async def refresh(self) -> None:
        agent = self.agent
        try:
            overview = await self.session.run(DescribeNotes(agent.did))
            if overview.kind == "none":
                return self._show_nothing(f"{agent.name} keeps no notes here", " ".join(overview.limits))
            connections = await self._connections.of(agent.did)
            self.filters.offer(overview, (connection.peer for connection in connections))
            await self._reload(agent.did, self.filters.wanted())
        except Problem as problem:
            return self._show_nothing(problem.cause, problem.window_remedy)
        return self._show(overview) if agent.did == self.agent.did else self._show_nothing("", "")

    async def _reload(self, agent: str, wanted: NoteFilter) -> None:
        """Loads the rows again, and keeps the same notes selected when others come or go."""
        selection = self.list.selectionModel()
        chosen = {note.id for at, note in self.notes.loaded().items() if selection.isRowSelected(at)}
        partly_known = len(chosen) < sum(map(len, self._spans()))
        if await self.notes.reload(agent, wanted, max(0, self.list.rowAt(0))):
            self.list.scrollToTop()
        elif chosen and not (partly_known or selection.hasSelection()):
            rows = [at for at, note in self.notes.loaded().items() if note.id in chosen]
            for at in rows if len(rows) == len(chosen) else ():
                selection.select(self.notes.index(at), QItemSelectionModel.SelectionFlag.Select)

    def _show(self, overview: NotesOverview) -> None:
        self._overview, listed = overview, self.notes.rowCount() > 0
        self._empty.title.setText("No note matches" if overview.total else "No notes yet")
        how = "Drop a folder or some files here, or add a note." if overview.can_edit else "Add the first."
        self._empty.text.setText(
            "Try other words, or another filter."
            if overview.total
            else f"{how}\nA note stays private until you put it in a project that you share."
        )
        self._limits.setText(" ".join(overview.limits))
        self._held.setText(need_a_look(overview.held))
        self._suggested.setText(suggested_projects(overview.suggested))
        self.folders.show_folders(self.agent.did, overview.folders)
        if overview.semantic:
            self._semantic.show_status(self.agent.did, overview.semantic)
        # Qt would pass the keyboard from a button that goes to the list of agents.
        if overview.total and self._first_steps.isAncestorOf(self.window().focusWidget()):
            self._tools.show()
            self._adding.setFocus()
        for widget, visible in (
            (self.filters, overview.total),
            (self.list, listed),
            (self._empty, not listed),
            (self._tools, overview.total),
            (self._first_steps, not overview.total),
            (self._import_first, overview.can_edit),
            (self._import, overview.can_edit),
            (self._follow_first, overview.can_edit),
            (self._follow, overview.can_edit),
            (self._held, overview.held),
            (self._suggested, overview.suggested),
            (self._links, overview.total and (overview.can_edit or overview.held or overview.suggested)),
            (self._limits, overview.limits),
            (self._semantic, overview.semantic and (overview.total or overview.semantic.on)),
        ):
            widget.setVisible(bool(visible))
        self._show_selection()

    def _show_nothing(self, title: str, text: str) -> None:
        self.notes.clear()
        self._empty.title.setText(title)
        self._empty.text.setText(text)
        self._empty.show()
        for widget in (
            self.folders,
            self._links,
            self.filters,
            self.list,
            self._tools,
            self._first_steps,
            self._limits,
            self._semantic,
        ):
            widget.hide()

    def _show_selection(self) -> None:
        selected, listed = sum(map(len, self._spans())), self.notes.rowCount()
        self._count.setText(
            f"{selected:,} selected" if selected else counted(listed, "note") if listed else ""
        )
        self._on_selection.setVisible(selected > 0)
        self._edit.setVisible(selected == 1 and self._overview.can_edit)

    def _spans(self) -> list[range]:
        selection = self.list.selectionModel().selection()
        return [range(each.top(), each.bottom() + 1) for each in map(selection.at, range(selection.count()))]

    def _recorded(self, event: Recorded) -> None:
        """Refreshes after a peer's chat, since what they said is kept as a note."""
        if event.entry.allowed and (event.entry.direction, event.entry.action) == ("in", Chat.action):
            self.refresh_soon()

    def _action(self, work: Callable[[str], Coroutine[Any, Any, None]]) -> Callable[[], None]:
        """Wraps `work` for a button. It runs for the agent then shown, and not while other work does."""

        async def run(agent: str) -> None:
            try:
                await work(agent)
            finally:
                self._acting = False
                self.refresh_soon()

        def start() -> None:
            if (self._tools.isVisible() or self._first_steps.isVisible()) and not self._acting:
                self._acting = True
                self.session.start(run(self.agent.did), self)

        return start

    def _say(self, title: str, text: str = "", undoing: UndoRetag | None = None) -> None:
        self._undoing = undoing
        self._undo.setVisible(undoing is not None)
        self._news.say(title, text, Tone.INFO)

    def _dismiss(self) -> None:
        self._undoing = None
        self._news.hide()

    async def _selected(self) -> list[NoteView]:
        with self._busy.during():
            return await self.notes.notes_in(self._spans())

    async def _add(self, agent: str) -> None:
        if added := await editing.add_note(self.session, agent, self._overview):
            place = f"in project {added.note.project}" if added.note.project else "as private"
            self._say(f"Saved {place}.", f"{added.note.audience} {added.hint}".strip())

    async def _open(self, agent: str) -> None:
        if not self._edit.isVisible():
            return await self._retag(agent)
        for note in await self._selected():
            if edited := await editing.edit_note(self.session, agent, self._overview, note):
                self._say("Saved.", edited.audience)
        return None

    async def _retag(self, agent: str) -> None:
        notes = await self._selected()
        if notes and (done := await editing.retag(self.session, agent, self._overview, notes)):
            self._say(
                f"Retagged {counted(len(done.before), 'note')}.", done.hint, UndoRetag(agent, done.before)
            )

    async def _undo_retag(self, agent: str) -> None:
        if self._undoing and (undoing := await confirmed(self.session, self._undoing)):
            with self._busy.during():
                await self.session.run(undoing)
            self._say("The retag was undone.")

    async def _forget(self, agent: str) -> None:
        if not (notes := await self._selected()):
            return
        forget = Forget(agent, tuple(note.id for note in notes))
        if command := await confirmed(self.session, forget, self, danger=True):
            with self._busy.during():
                forgotten = await self.session.run(command)
            self._say(forgotten.report)

    async def _follow_folder(self, agent: str) -> None:
        if folder := await choose_folder(self, "Follow a folder of notes"):
            await follow_folder(self.session, agent, folder)

    async def _import_files(self, agent: str) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in sorted(SUFFIXES))
        if paths := await choose_files(self, "Import notes", f"Notes and documents ({patterns})"):
            await import_files(self.session, agent, paths)

    async def _import_folder(self, agent: str) -> None:
        if folder := await choose_folder(self, "Import a folder of notes"):
            await import_files(self.session, agent, [folder])

    async def _export_all(self, agent: str) -> None:
        if folder := await choose_folder(self, "Export the notes into an empty folder"):
            with self._busy.during():
                count = await self.session.run(ExportNotes(agent, str(folder)))
            self._say(f"Exported {counted(count, 'note')}.", str(folder))
