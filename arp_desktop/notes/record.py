"""One of the built-in agent's notes as it is stored, and what of it may leave."""

import os
import re
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from arp_desktop.errors import Problem
from arp_desktop.notes import search
from arp_desktop.notes.document import (
    Document,
    Finding,
    digest,
    holds_whole_note,
    in_force,
    on_note,
    without_held,
)
from arp_desktop.notes.labels import Labelling
from arp_desktop.notes.marks import marks_in_tags
from arp_desktop.notes.model import Hold, Labels, Note
from arp_desktop.notes.readers import read_typed
from arp_desktop.policy.access import OPEN_TIERS, EffectiveLabels, NoteRef, strictest
from arp_desktop.wording import storable

UNSCREENED = "it has not been checked since the upgrade"
FOLDER_AWAY = "its folder cannot be reached"


class File(msgspec.Struct, frozen=True, array_like=True):
    """The version of a file that a note was read from. The path is bytes, since it need not be Unicode."""

    raw_path: bytes
    size: int = 0
    digest: str = ""

    @property
    def path(self) -> str:
        return os.fsdecode(self.raw_path)


class Details(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Stored as JSON."""

    labelling: Labelling = Labelling()
    title: str = ""
    names: tuple[str, ...] = ()
    file: File | None = None
    # In its text and its path. Each reading replaces them.
    findings: tuple[Finding, ...] = ()
    # That it may be a note which the owner kept back. They outlast edits.
    doubts: tuple[Finding, ...] = ()
    # Why its file could not be read the last time, going on from "its file".
    unreadable: str = ""
    # The keys of the findings that the owner shares anyway.
    released: tuple[str, ...] = ()
    # The identities of the holds that the owner has looked at, and keeps.
    kept_held: tuple[str, ...] = ()


class Record(msgspec.Struct, frozen=True, kw_only=True):
    # None until it is stored.
    id: int | None = None
    source_path: str = msgspec.field(default_factory=lambda: f"note://{uuid.uuid4()}")
    created_at: float = msgspec.field(default_factory=time.time)
    source_did: str | None = None
    connection_id: str | None = None
    # The followed folder that its file is in.
    folder: int | None = None
    text: str = ""
    visible: str = ""
    details: Details = Details()
    # False for a note that 0.1.0 stored, until `upgrade` has read it.
    screened: bool = True

    @property
    def labels(self) -> Labels:
        return self.details.labelling.labels

    def with_details(self, **changes: object) -> "Record":
        return replace(self, details=replace(self.details, **changes))

    def retagged(self, to: Labels) -> "Record":
        return self.with_details(labelling=self.details.labelling.retagged(to))

    def with_document(self, document: Document, *findings: Finding) -> "Record":
        details = replace(
            self.details,
            title=document.title,
            names=document.names,
            findings=(*document.findings, *findings, *self.still_kept(document)),
            unreadable="",
        )
        return replace(self, text=document.text, visible=document.visible, details=details, screened=True)

    def still_kept(self, document: Document) -> Iterator[Finding]:
        """A paragraph that the owner keeps held stays so, even once the rules find nothing in it."""
        lost = set(self.details.kept_held).difference(finding.key for finding in document.findings)
        for finding in self.details.findings:
            if finding.span and finding.key in lost:
                lost.remove(finding.key)
                paragraph = re.escape(self.visible[slice(*finding.span)].strip("\n"))
                for found in re.finditer(f"^{paragraph}$", document.visible, re.MULTILINE):
                    yield replace(finding, span=found.span())

    def with_text(self, text: str) -> "Record":
        """For text typed in the app. It has lost the marks of its file, so those are kept."""
        try:
            document = read_typed(text)
        except Problem:
            document = Document(text=text, visible="")
        before, labelling = self.details, self.details.labelling
        if document.tier not in OPEN_TIERS:
            labelling = labelling.retagged(
                replace(self.labels, tier=strictest((self.labels.tier, document.tier)))
            )
        if before.file:
            marks = (finding for finding in before.findings if finding.span is None)
            edited = self.with_document(replace(document, title=before.title, names=before.names), *marks)
        else:
            edited = self.with_document(document)
        return replace(edited, text=text).with_details(labelling=labelling, unreadable=before.unreadable)

    def all_findings(self) -> list[Finding]:
        details, labels = self.details, self.labels
        found = [*details.findings, *details.doubts, *marks_in_tags(labels.tags)]
        named, given = details.labelling.stated.project, details.labelling.given.project
        if self.folder and given and named not in (None, given, labels.project):
            found.append(on_note(f"it names the project {named}, and its folder is {given}"))
        if details.unreadable:
            found.append(on_note(f"its file {details.unreadable}"))
        return list(dict.fromkeys(found))


class Screened:
    """A record, less what is held back."""

    def __init__(self, record: Record, *, folder_away: bool = False) -> None:
        self.record = record
        self.labels = record.labels
        details = record.details
        self.findings = in_force(record.all_findings(), self.labels.tier, details.released)
        # The owner cannot release these: only the file itself could tell what may leave.
        self._obstacles = {
            *([] if record.screened else [UNSCREENED]),
            *([FOLDER_AWAY] if folder_away else []),
            *([f"its file {details.unreadable}"] if record.folder and details.unreadable else []),
        }
        self.held = bool(self._obstacles) or holds_whole_note(self.findings)
        self.shareable = "" if self.held else without_held(record.visible, self.findings)
        self.effective_labels = EffectiveLabels(self.labels.project, self.labels.tier, held=self.held)

    @property
    def title(self) -> str:
        """For peers. One that was taken from a held paragraph is held with it."""
        title = self.record.details.title
        return "" if any(title in paragraph for paragraph in self._held_paragraphs()) else title

    @property
    def ref(self) -> NoteRef:
        return NoteRef(self.record.source_path, digest(self.title, self.shareable))

    def entry(self) -> search.Entry:
        record, paragraphs = self.record, self._held_paragraphs()
        return search.Entry(
            project=self.labels.project,
            tier=self.labels.tier,
            folder=record.folder,
            tags=self.labels.tags,
            title=self.title,
            names=tuple(name for name in record.details.names if not any(name in p for p in paragraphs)),
            text=record.text,
            shareable=None if self.held else self.shareable,
            held_text="\n\n".join(paragraphs),
            peer=record.source_did,
            connection_id=record.connection_id,
            kept_held=self.is_kept_held,
        )

    @property
    def is_kept_held(self) -> bool:
        """Whether something is held back, and the owner has had a look at all of it."""
        return bool(holds := self.holds()) and all(hold.kept for hold in holds)

    def holds(self) -> list[Hold]:
        record = self.record
        holds = [Hold(reason) for reason in sorted(self._obstacles)]
        holds += (
            Hold(finding.reason, finding.key, record.visible[slice(*finding.span)] if finding.span else "")
            for finding in self.findings
            if finding.reason not in self._obstacles
        )
        if kept := set(record.details.kept_held):
            return [replace(hold, kept=hold.identity in kept) for hold in holds]
        return holds

    def note(self) -> Note:
        record, file = self.record, self.record.details.file
        return Note(
            id=str(record.id),
            text=record.text,
            source_paths=(record.source_path,),
            effective_labels=self.effective_labels,
            tags=self.labels.tags,
            created_at=record.created_at,
            source_did=record.source_did,
            connection_id=record.connection_id,
            title=record.details.title,
            names=record.details.names,
            file=storable(file.path) if file else None,
            followed=record.folder is not None,
            holds=tuple(self.holds()),
            shareable=self.shareable,
        )

    def _held_paragraphs(self) -> list[str]:
        return [self.record.visible[slice(*finding.span)] for finding in self.findings if finding.span]


def origin_of(path: str) -> str:
    """A path as `notes.origin` holds it."""
    return Path(path).as_uri()
