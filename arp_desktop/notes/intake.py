"""What a file that was just read comes to: a new note, a known one, or one that stays forgotten."""

import os
import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from arp_desktop.errors import Problem
from arp_desktop.notes import gaps, store, traces
from arp_desktop.notes.document import Document, Finding, Kind, digest, on_note
from arp_desktop.notes.files import has_digest
from arp_desktop.notes.folders.leaving_out import numbered_original
from arp_desktop.notes.marks import marks_in_folders
from arp_desktop.notes.model import Labels
from arp_desktop.notes.names import project_slug
from arp_desktop.notes.readers.process import FileRead
from arp_desktop.notes.record import File, Record, Screened
from arp_desktop.notes.traces import Sign
from arp_desktop.policy.access import OPEN_TIERS
from arp_desktop.protocol.encoding import within_calendar

FORGOTTEN = "was forgotten"
_MAY_BE_KEPT_BACK = "it may be a note that you retagged or forgot"
_NEIGHBOURS = 5


class IncomingFile(NamedTuple):
    path: str
    read: FileRead
    # The names of the folders between the one that the owner chose and the file.
    below: Sequence[str] = ()
    # The followed folder that it is in.
    folder: int | None = None
    # Notes whose file went as this one came, with its inode or its name.
    may_replace: Collection[int] = ()

    @property
    def file(self) -> File:
        return File(os.fsencode(self.path), self.read.stamp.size, self.read.digest)


class Taken(NamedTuple):
    # None for a note that is new, or has come back.
    before: Record | None
    after: Record


class StaysForgotten(NamedTuple):
    note: int
    file: File
    wording: Sequence[int]

    def leave_traces(self, db: sqlite3.Connection) -> None:
        """So that this version of the file is known again too."""
        traces.leave(db, self.note, self.file, self.wording)


# Gives a file's labels from those that it had, with any change to its front matter applied.
Placing = Callable[[IncomingFile, Labels], Labels]


class Intake:
    """One import of the files at `paths`, or one scan of a followed folder."""

    def __init__(self, projects: Collection[str], place: Placing, paths: Collection[str] = ()) -> None:
        self._projects = projects
        self._paths = paths
        self._place = place
        # A note is at most one file. A second file that fits it is a copy.
        self._claimed: set[int | str] = set()
        # The wording of each file that has a numbered one beside it, which may come before it is saved.
        self._originals: dict[str | None, Sequence[int]] = dict.fromkeys(map(numbered_original, paths), ())
        self._last_earlier_note: int | None = None

    def take(self, db: sqlite3.Connection, incoming: IncomingFile) -> Taken | StaysForgotten:
        """Only reads the database."""
        document = incoming.read.document
        exported = self._exported_path(db, incoming)
        named = store.by_source_path(db, [exported]) if exported else []
        before = named[0] if named else store.by_file(db, incoming.path)
        earlier, certain = before, True
        if self._last_earlier_note is None:
            self._last_earlier_note = traces.last_note(db)
        in_doubt = not before and gaps.in_doubt(db, [incoming.path])
        is_unchanged = before and before.details.file and before.details.file.digest == incoming.read.digest
        # Files in doubt are held anyway, and comparing each with all the others from its template takes long.
        up_to = self._last_earlier_note if in_doubt else None
        signs = {} if is_unchanged else _signs(db, incoming, up_to)
        if incoming.path in self._originals:
            self._originals[incoming.path] = traces.wording_of(document.text)
        if not before:
            for note, shared in sorted(signs.items(), key=lambda item: _strength(item[1]), reverse=True):
                former = store.former(db, note)
                if former and former.forgotten and self._is_forgotten_file(db, note, shared):
                    self._claimed.add(note)
                    return StaysForgotten(note, incoming.file, traces.wording_of(document.text))
                if note in self._claimed or (former and former.forgotten):
                    continue
                before = None if former else _moved_import(db, note)
                if earlier := (former.record if former else before):
                    certain = Sign.BYTES in shared or len(shared) > 1
                    break
        record = self._updated(
            earlier or _new(document, exported),
            incoming,
            self._copy_findings(db, incoming, is_new=not before),
        )
        if not certain:
            record = record.with_details(labelling=record.details.labelling.only_narrowing(), released=())
        self._claimed |= {record.source_path, record.id or 0}
        others = _newly_resembled(db, incoming, earlier, signs)
        if in_doubt and not earlier:
            record = record.with_details(doubts=(gaps.DOUBT,))
        if doubts := _doubts(db, record, others):
            record = record.with_details(doubts=tuple(dict.fromkeys((*record.details.doubts, *doubts))))
        return Taken(before, record)

    def _exported_path(self, db: sqlite3.Connection, incoming: IncomingFile) -> str | None:
        """The source path that an imported export names. A copy of one is a note of its own."""
        arp_id = incoming.read.document.arp_id
        path = f"note://{arp_id}"
        if not arp_id or incoming.folder or path in self._claimed:
            return None
        files = (note.details.file for note in store.by_source_path(db, [path]))
        is_copy = any(file and file.path != incoming.path and file.path in self._paths for file in files)
        return None if is_copy else path

    def _is_forgotten_file(self, db: sqlite3.Connection, note: int, shared: Collection[Sign]) -> bool:
        """Wording alone counts only where the forgotten file has gone, since templates share it too."""
        if Sign.PATH in shared or Sign.BYTES in shared:
            return True
        return (
            note not in self._claimed
            and not db.execute("SELECT 1 FROM files WHERE note = ?", (note,)).fetchone()
        )

    def _copy_findings(self, db: sqlite3.Connection, incoming: IncomingFile, is_new: bool) -> list[Finding]:
        """iCloud names a conflict "Plan 2.md", and so do people their second plan. Only the text can tell."""
        if not (path := numbered_original(incoming.path)):
            return []
        wording, file = self._originals.get(path, ()), None
        if not wording and (original := store.by_file(db, path)):
            wording, file = traces.wording_of(original.text), original.details.file
        if traces.resembles(incoming.read.document.text, wording):
            return [on_note("it looks like a sync conflict's copy of the file beside it")]
        # New files are read before edited ones, so the original's new text is not there to compare.
        if is_new and file and not has_digest(path, file.size, file.digest) and path in self._paths:
            return [on_note("it came as the file beside it changed, and may be a sync conflict's copy")]
        return []

    def _updated(self, record: Record, incoming: IncomingFile, findings: Sequence[Finding]) -> Record:
        document, labelling = incoming.read.document, record.details.labelling
        try:
            project = document.project and project_slug(document.project, self._projects)
        except Problem:
            project, findings = None, [*findings, on_note("its `project` is not a project's name")]
        stated = Labels(project, document.tier, document.tags)
        given = self._place(incoming, labelling.restated(stated))
        labelling = labelling.read_again(
            stated, replace(given, project=None) if document.exported_private else given
        )
        file = incoming.file
        date = within_calendar(document.created_at or max(incoming.read.stamp.modified_ns / 1e9, 0))
        if record.details.file and record.details.file.digest == file.digest:
            date = record.created_at
        updated = record.with_document(document, *marks_in_folders(incoming.below), *findings)
        return replace(updated, folder=incoming.folder, created_at=date).with_details(
            labelling=labelling, file=file
        )


def reading_order(path: str) -> tuple[bool, str]:
    """A file that may be a copy comes after the one that it will be compared with."""
    return numbered_original(path) is not None, path


def _new(document: Document, source_path: str | None) -> Record:
    record = Record(source_did=document.source_did, connection_id=document.connection_id)
    return replace(record, source_path=source_path or record.source_path)


def _strength(shared: Collection[Sign]) -> tuple[bool, int, bool]:
    return Sign.BYTES in shared, len(shared), Sign.PATH in shared


def _moved_import(db: sqlite3.Connection, note: int) -> Record | None:
    """The imported note, if its file is no longer where it was."""
    for record in store.by_id(db, [note]):
        if not record.folder and record.details.file and not os.path.lexists(record.details.file.raw_path):
            return record
    return None


def _signs(db: sqlite3.Connection, incoming: IncomingFile, up_to: int | None) -> dict[int, set[Sign]]:
    """Wording that the shared notes beside it have too is their template's, and points to no note."""
    text = incoming.read.document.text
    signs = traces.find(db, incoming.file, text, up_to)
    if alike := [note for note, shared in signs.items() if shared == {Sign.WORDING}]:
        shared_text = "\n".join(
            Screened(note).shareable
            for note in store.beside(db, incoming.path, _NEIGHBOURS)
            if note.labels.project
            and note.labels.tier in OPEN_TIERS
            and not note.details.labelling.retags.restrict
        )
        for note in traces.only_through(db, alike, text, shared_text):
            del signs[note]
    return signs


def _newly_resembled(
    db: sqlite3.Connection, incoming: IncomingFile, earlier: Record | None, signs: Mapping[int, set[Sign]]
) -> set[int]:
    """Notes from one template were always alike, so only a likeness that is new or complete tells."""
    alike = {note for note, shared in signs.items() if shared != {Sign.PATH}}.union(incoming.may_replace)
    if not (alike and earlier):
        return alike
    identical = {note for note, shared in signs.items() if Sign.BYTES in shared}
    if file := earlier.details.file:
        if file.digest == incoming.read.digest:
            return set()
        return identical | alike.difference(traces.resembled_by(db, earlier.text))
    # A note that comes back has no text to compare. Its own bytes show that nothing was added.
    return identical if earlier.id in identical else alike


def _doubts(db: sqlite3.Connection, record: Record, others: set[int]) -> list[Finding]:
    """For the first of these other notes that the owner kept back."""
    return [
        Finding(Kind.NOTE, _MAY_BE_KEPT_BACK, digest(_MAY_BE_KEPT_BACK, str(note)))
        for note in sorted(others - {record.id or 0})
        if _was_kept_back(db, note, record)
    ][:1]


def _was_kept_back(db: sqlite3.Connection, note: int, than: Record) -> bool:
    former = store.former(db, note)
    if former and former.forgotten:
        return True
    for other in [former.record] if former else store.by_id(db, [note]):
        details = other.details
        # A doubt that holds them both is not passed on as a second, so that one release settles it.
        if _open_doubts(other) - _open_doubts(than):
            return True
        return details.labelling.retags.restrict and other.labels != than.labels
    return False


def _open_doubts(record: Record) -> set[str]:
    return {doubt.key for doubt in record.details.doubts}.difference(record.details.released)
