"""Needs a look: all that is held back from peers, why, and the ways to keep it so or share it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, QTimer

from arp_desktop.control.confirming import GetQuestion
from arp_desktop.control.notes import (
    Held,
    KeepHeld,
    ListNotes,
    ListRecipients,
    NoteFilter,
    NotesChanged,
    NoteView,
    Release,
)
from arp_desktop.notes.model import NoSuchNote
from arp_desktop.notes.wording import count_paragraphs, sent_before_held
from arp_desktop.ui.kit.dialogs import ALLOW_ENABLED_AFTER_MS, Dialog, accepted
from arp_desktop.ui.kit.layout import STRETCH, add, boxed, column, row
from arp_desktop.ui.kit.lists import Line, LineList, LinesOf
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.ui.kit.widgets import Choice, EmptyState, Excerpt, button
from arp_desktop.ui.notes.files import open_in_editor
from arp_desktop.ui.notes.places import short_path
from arp_desktop.ui.session import Session
from arp_desktop.wording import counted

_NOTES_AT_A_TIME = 500
_OPENING_LENGTH = 1000
_REST_S = 0.5
_HEIGHT = 560


@dataclass(frozen=True)
class _Finding:
    """One row: one reason in one note, so that sharing a draft does not also share the password in it."""

    note_id: str
    title: str
    project: str
    file: str | None
    reason: str
    # Each is empty if it cannot be shared anyway.
    keys: tuple[str, ...]
    # 0 if the whole note is held.
    paragraphs: int
    # Those paragraphs, or how the note begins.
    text: str
    # Who got the note before it was held, in a sentence.
    warning: str

    def line(self) -> Line:
        what = counted(self.paragraphs, "paragraph") if self.paragraphs else "The whole note"
        return Line(
            self.title,
            ". ".join(filter(None, (f"{what}: {self.reason}", self.warning))),
            ((self.project, Tone.INFO),),
        )


async def review_held(session: Session, agent: str) -> None:
    dialog = HeldDialog(session, agent)
    session.start(dialog.keep_current(), dialog)
    await accepted(dialog)


class HeldDialog(Dialog):
    def __init__(self, session: Session, agent: str) -> None:
        text = "Nobody gets these. Keep them held, change the note, or share them anyway."
        super().__init__(session.window, "Needs a look", text, width=680)
        self._session, self._agent = session, agent
        self._findings: list[_Finding] = []
        self._outdated = asyncio.Event()
        session.listen(NotesChanged, lambda _: self._outdated.set(), self)
        # What the owner is being asked about, in the excerpt's place.
        self._sharing: Release | None = None

        self.reason = Choice()
        self.reason.setAccessibleName("Reason")
        self.reason.currentIndexChanged.connect(lambda _: self._show_list())
        self._share_all = button("Share all for this reason…", lambda: self._ask(self._listed.items))
        self._listed = LinesOf(_Finding.line)
        self.list = LineList(self._listed, "Held back")
        self.list.setMinimumHeight(150)
        self.list.selectionModel().selectionChanged.connect(self._show_chosen)
        self.excerpt, self._where = Excerpt(4), Text(kind="muted", wrap=False)
        self._open = button("Open in my editor", self._open_file, "link")
        self._keep = button("Keep it held", lambda: self._keep_held(self._chosen()))
        self._share = button("Share anyway…", lambda: self._ask(self._chosen()))
        self._deciding = boxed(row(self._where, self._open, self._keep, self._share, grow=self._where))
        self._agree = button("Share anyway", self._release, "danger")
        self._cancel = button("Cancel", self._stop_asking)
        self._asking = boxed(row(STRETCH, self._agree, self._cancel))
        self._delay = QTimer(self, singleShot=True, interval=ALLOW_ENABLED_AFTER_MS)
        self._delay.timeout.connect(lambda: self._agree.setEnabled(True))
        self._choosing = boxed(column(row(self.reason, self._share_all, grow=self.reason), self.list))
        self._lists = boxed(
            column(self._choosing, self.excerpt, self._deciding, self._asking, grow=self._choosing)
        )
        self._empty = EmptyState("Nothing needs a look", "What you keep held is in Notes, under Kept held.")
        add(self.body, self._lists, self._empty, grow=self._lists)
        self._keep_all = self.add_button("Keep all held", self._keep_listed)
        self.add_button("Close", self.accept)
        for hidden in (self._empty, self._asking):
            hidden.hide()
        self._show_list()
        self.resize(self.width(), _HEIGHT)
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
            held_whole, warnings = tuple(note.id for note in page.notes if note.is_held_whole), {}
            # If one has gone meanwhile, all are about to be loaded again.
            with suppress(NoSuchNote):
                warnings = sent_before_held(await self._session.run(ListRecipients(self._agent, held_whole)))
            found |= {note.id: list(_findings_in(note, warnings.get(note.id, ""))) for note in page.notes}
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
        # After a decision, the next one takes its row.
        at = (
            listed.index(chosen) if chosen in listed else min(self.list.currentIndex().row(), len(listed) - 1)
        )
        self._listed.show(listed)
        self.list.selectRow(max(at, 0))
        self._share_all.setEnabled(reason is not None and any(any(each.keys) for each in listed))
        self._keep_all.setEnabled(bool(listed))
        self._show_chosen()

    def _chosen(self) -> list[_Finding]:
        return list(filter(None, [self._listed.chosen_in(self.list)]))

    def _show_chosen(self) -> None:
        if self._sharing:
            return
        chosen = self._listed.chosen_in(self.list)
        caption = "What is held back" if chosen and chosen.paragraphs else "How the note begins"
        self.excerpt.show_text(caption, (chosen and chosen.text) or " ")
        self._where.setText(short_path(chosen.file) if chosen and chosen.file else "")
        self._open.setVisible(bool(chosen and chosen.file))
        self._keep.setEnabled(chosen is not None)
        self._share.setEnabled(bool(chosen and any(chosen.keys)))

    def _open_file(self) -> None:
        if (chosen := self._listed.chosen_in(self.list)) and chosen.file:
            open_in_editor(self._session, chosen.file)

    def _keep_held(self, findings: Sequence[_Finding]) -> None:
        self._session.start(self.attempt(self._keep_now(findings)), self)

    def _keep_listed(self) -> None:
        """With all of them decided there is nothing more to show."""
        run = self.attempt if self.reason.currentData() else self.submit
        self._session.start(run(self._keep_now(self._listed.items)), self)

    async def _keep_now(self, findings: Sequence[_Finding]) -> None:
        if keys := _keys_by_note(findings):
            decided = set(findings)
            self._show([each for each in self._findings if each not in decided])
            try:
                await self._session.run(KeepHeld(self._agent, tuple(keys), keys=keys))
            finally:
                self._outdated.set()

    def _ask(self, findings: Sequence[_Finding]) -> None:
        """Asks about these findings only. One that has appeared or changed since stays held."""

        async def ask(release: Release) -> None:
            if asked := await self._session.run(GetQuestion.about(release)):
                self._set_sharing(asked.agreed_to(release))
                self.excerpt.show_text(asked.question, "\n".join(asked.details))
                self._cancel.setFocus()

        if keys := _keys_by_note(findings):
            release = Release(self._agent, tuple(keys), findings[0].reason, keys)
            self._session.start(self.attempt(ask(release)), self)

    def _release(self) -> None:
        if release := self._sharing:
            self._stop_asking()
            self._session.start(self.attempt(self._session.run(release)), self)

    def _stop_asking(self) -> None:
        self._set_sharing(None)
        self._show_chosen()
        self.list.setFocus()

    def _set_sharing(self, release: Release | None) -> None:
        self._sharing = release
        self._choosing.setEnabled(not release)
        for part in (self._deciding, self._asking):
            part.hide()
        (self._asking if release else self._deciding).show()
        self._agree.setEnabled(False)
        self._delay.start()


def _keys_by_note(findings: Sequence[_Finding]) -> dict[str, tuple[str, ...]]:
    keys: dict[str, tuple[str, ...]] = {}
    for each in findings:
        keys[each.note_id] = (*keys.get(each.note_id, ()), *each.keys)
    return keys


def _findings_in(note: NoteView, warning: str) -> Iterator[_Finding]:
    by_reason: dict[str, list[Held]] = defaultdict(list)
    for hold in note.held:
        if not hold.kept:
            by_reason[hold.reason].append(hold)
    for reason, holds in by_reason.items():
        paragraphs = dict.fromkeys(hold.paragraph for hold in holds if hold.paragraph)
        yield _Finding(
            note_id=note.id,
            title=note.name,
            project=note.project or "",
            file=note.file,
            reason=reason,
            keys=tuple(hold.key for hold in holds),
            paragraphs=sum(map(count_paragraphs, paragraphs)),
            warning=warning,
            text="\n\n".join(paragraphs) or note.text[:_OPENING_LENGTH],
        )
