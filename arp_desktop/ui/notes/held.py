"""Needs a look: all that is held back from peers, why, and the way to share it anyway."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QSignalBlocker

from arp_desktop.control.notes import (
    Held,
    ListNotes,
    NoteFilter,
    NotesChanged,
    NoteView,
    Release,
)
from arp_desktop.ui.confirming import confirmed
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.kit.layout import add, boxed, column, row
from arp_desktop.ui.kit.lists import Line, LineList, LinesOf
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.ui.kit.widgets import Choice, EmptyState, Excerpt, button, say
from arp_desktop.ui.opening import open_path
from arp_desktop.ui.session import Session
from arp_desktop.wording import counted, one_line

_NOTES_AT_A_TIME = 500
_OPENING_LENGTH = 1000
_REST_S = 0.5


@dataclass(frozen=True)
class _Finding:
    """One row: one reason in one note, so that sharing a draft does not also share the password in it."""

    note_id: str
    title: str
    project: str
    file: str | None
    reason: str
    # Empty if it cannot be shared anyway.
    keys: tuple[str, ...]
    # 0 if the whole note is held.
    paragraphs: int
    # Those paragraphs, or how the note begins.
    text: str

    def line(self) -> Line:
        what = counted(self.paragraphs, "paragraph") if self.paragraphs else "The whole note"
        return Line(self.title, f"{what}: {self.reason}", ((self.project, Tone.INFO),))


async def review_held(session: Session, agent: str) -> None:
    dialog = HeldDialog(session, agent)
    session.start(dialog.keep_current(), dialog)
    await accepted(dialog)


class HeldDialog(Dialog):
    def __init__(self, session: Session, agent: str) -> None:
        text = "Peers do not get these. Leave them so, change the note, or share it anyway."
        super().__init__(session.window, "Needs a look", text, width=680)
        self._session, self._agent = session, agent
        self._findings: list[_Finding] = []
        self._outdated = asyncio.Event()
        session.listen(NotesChanged, lambda _: self._outdated.set(), self)

        self.reason = Choice()
        self.reason.setAccessibleName("Reason")
        self.reason.currentIndexChanged.connect(lambda _: self._show_list())
        self._share_all = button("Share all for this reason…", self._share_listed)
        self._listed = LinesOf(_Finding.line)
        self.list = LineList(self._listed, "Held back")
        self.list.setMinimumHeight(200)
        self.list.selectionModel().selectionChanged.connect(self._show_chosen)
        self.excerpt, self._where = Excerpt(4), Text(kind="muted")
        choice = row(self.reason, self._share_all, grow=self.reason)
        self._lists = boxed(column(choice, self.list, self.excerpt, self._where, grow=self.list))
        self._empty = EmptyState("Nothing needs a look", "No note in a project has anything held back.")
        add(self.body, self._lists, self._empty, grow=self._lists)
        self._empty.hide()
        self._open = self.add_button("Open the file", self._open_file)
        self._share = self.add_button("Share anyway…", self._share_chosen)
        self.add_button("Close", self.accept)
        self._show_list()
        self.list.setFocus()

    async def keep_current(self) -> None:
        while True:
            self._outdated.clear()
            self._show(await self._load())
            await asyncio.sleep(_REST_S)
            await self._outdated.wait()

    async def _load(self) -> list[_Finding]:
        """Collects every held note's findings, a page at a time, since each comes with all its text."""
        found: dict[str, list[_Finding]] = {}
        offset, total = 0, 1
        while offset < total:
            page = await self._session.run(
                ListNotes(self._agent, NoteFilter(held=True), offset, _NOTES_AT_A_TIME)
            )
            found |= {note.id: list(_findings_in(note)) for note in page.notes}
            offset, total = offset + _NOTES_AT_A_TIME, page.total
        return [finding for each in found.values() for finding in each]

    def _show(self, findings: list[_Finding]) -> None:
        self._lists.setVisible(bool(findings))
        self._empty.setVisible(not findings)
        if findings == self._findings:
            return
        self._findings, chosen = findings, self.reason.currentData()
        reasons = Counter(each.reason for each in findings).most_common()
        with QSignalBlocker(self.reason):
            self.reason.offer([("Every reason", None), *((f"{why} ({n:,})", why) for why, n in reasons)])
            self.reason.setCurrentIndex(max(self.reason.findData(chosen), 0))
        self._show_list()

    def _show_list(self) -> None:
        reason, chosen = self.reason.currentData(), self._listed.chosen_in(self.list)
        listed = [each for each in self._findings if reason in (None, each.reason)]
        self._listed.show(listed)
        self.list.selectRow(listed.index(chosen) if chosen in listed else 0)
        self._share_all.setEnabled(reason is not None and any(each.keys for each in listed))
        self._show_chosen()

    def _show_chosen(self) -> None:
        chosen = self._listed.chosen_in(self.list)
        caption = "What is held back" if chosen and chosen.paragraphs else "How the note begins"
        self.excerpt.show_text(caption, chosen.text if chosen else "")
        say(self._where, (chosen and chosen.file) or "")
        self._open.setVisible(bool(chosen and chosen.file))
        self._share.setVisible(chosen is not None)
        self._share.setEnabled(bool(chosen and chosen.keys))

    def _open_file(self) -> None:
        if (chosen := self._listed.chosen_in(self.list)) and chosen.file:
            open_path(self._session, Path(chosen.file))

    def _share_chosen(self) -> None:
        if chosen := self._listed.chosen_in(self.list):
            self._session.start(self.attempt(self._release([chosen])), self)

    def _share_listed(self) -> None:
        self._session.start(
            self.attempt(self._release([each for each in self._listed.items if each.keys])), self
        )

    async def _release(self, findings: Sequence[_Finding]) -> None:
        """Asks, then shares these findings only. One that has appeared or changed since stays held."""
        keys = {each.note_id: each.keys for each in findings}
        release = Release(self._agent, tuple(keys), findings[0].reason, keys)
        if command := await confirmed(self._session, release, self):
            await self._session.run(command)


def _findings_in(note: NoteView) -> Iterator[_Finding]:
    by_reason: dict[str, list[Held]] = defaultdict(list)
    for hold in note.held:
        by_reason[hold.reason].append(hold)
    for reason, holds in by_reason.items():
        paragraphs = dict.fromkeys(hold.paragraph for hold in holds if hold.paragraph)
        yield _Finding(
            note_id=note.id,
            title=note.title or one_line(note.text),
            project=note.project or "",
            file=note.file,
            reason=reason,
            keys=tuple(hold.key for hold in holds if hold.key),
            paragraphs=len(paragraphs),
            text="\n\n".join(paragraphs) or note.text[:_OPENING_LENGTH],
        )
