"""Commands on an agent's notes, or on a KyberBot's memories."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from arp_desktop.control.command import Command
from arp_desktop.control.events import Event

TierName = Literal["public", "internal", "confidential", "pii"]


class NoteFilter(msgspec.Struct, frozen=True, kw_only=True):
    """Every field that is set must fit. A query that names a project also finds that project's notes."""

    query: str = ""
    project: str | None = None
    # Only notes in no project.
    private: bool = False
    tier: TierName | None = None
    tag: str | None = None
    # Only what this peer said, or what was said under this connection.
    peer: str | None = None
    connection_id: str | None = None


class NoteView(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    text: str
    project: str | None
    tier: TierName
    tags: tuple[str, ...]
    created_at: float
    source_did: str | None
    connection_id: str | None
    # The DIDs of the peers who can get it by searching or reading.
    seen_by: tuple[str, ...]
    # The same in short, such as "Mythos can see it." or "Nobody can see it: it is in no project."
    audience: str


class NotePage(msgspec.Struct, frozen=True):
    notes: tuple[NoteView, ...]
    total: int


class ListNotes(Command[NotePage], frozen=True):
    """Best match first; with no query, newest first."""

    agent: str
    filter: NoteFilter = NoteFilter()
    offset: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = 0
    limit: Annotated[int, msgspec.Meta(ge=1, le=2**31)] = 100


class Project(msgspec.Struct, frozen=True):
    slug: str
    notes: int
    # The DIDs of the peers who can read it.
    shared_with: tuple[str, ...]


class NotesOverview(msgspec.Struct, frozen=True, kw_only=True):
    """An agent behind an HTTP URL has no notes: every other command here fails for it."""

    kind: Literal["notes", "kyberbot", "none"]
    total: int
    private: int
    projects: tuple[Project, ...]
    # Editing, importing, and changing tags without changing the project.
    can_edit: bool
    # What this kind of agent cannot do, in sentences for the page.
    limits: tuple[str, ...]


class DescribeNotes(Command[NotesOverview], frozen=True):
    agent: str


class Remembered(msgspec.Struct, frozen=True):
    note: NoteView
    # Such as "There is already a project called alpha."
    hint: str = ""


class Remember(Command[Remembered], frozen=True):
    """`project` is as typed, and becomes a slug. With none the note is private."""

    agent: str
    text: str
    response: str = ""
    project: str | None = None
    tags: tuple[str, ...] = ()
    tier: TierName = "internal"


class Relabel(msgspec.Struct, frozen=True, kw_only=True):
    """What is not set stays as it is."""

    project: str | None = None
    private: bool = False
    tier: TierName | None = None
    # Replaces the tags. The other two then apply.
    tags: tuple[str, ...] | None = None
    add_tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()


class Gain(msgspec.Struct, frozen=True):
    """A peer who gets to see notes that it could not see before."""

    peer: str
    notes: int


class Labelled(msgspec.Struct, frozen=True):
    id: str
    project: str | None
    tier: TierName
    tags: tuple[str, ...]


class Retagged(msgspec.Struct, frozen=True, kw_only=True):
    # A KyberBot memory that joined a project has a new id. The old one leads to it.
    notes: tuple[NoteView, ...]
    gains: tuple[Gain, ...]
    # For UndoRetag.
    before: tuple[Labelled, ...]
    hint: str = ""


class Retag(Command[Retagged], frozen=True):
    agent: str
    ids: tuple[str, ...]
    change: Relabel


class UndoRetag(Command[Retagged], frozen=True):
    agent: str
    before: tuple[Labelled, ...]


class EditNote(Command[NoteView], frozen=True):
    agent: str
    id: str
    text: str
    change: Relabel = Relabel()


class Forgotten(msgspec.Struct, frozen=True):
    notes: int
    # What was erased, or only hidden, in sentences.
    report: str


class Forget(Command[Forgotten], frozen=True):
    """Give one of `ids`, `connection_id` and `peer`. There is no undo."""

    agent: str
    ids: tuple[str, ...] = ()
    connection_id: str | None = None
    peer: str | None = None


class NotesImported(msgspec.Struct, frozen=True, kw_only=True):
    added: int
    updated: int
    unchanged: int
    # For each file that was left out, a sentence that names it and the cause.
    skipped: tuple[str, ...]
    gains: tuple[Gain, ...]
    hint: str = ""


class ImportNotes(Command[NotesImported], frozen=True):
    """Files or folders. `labels` is one choice for the batch. Its project wins over front matter's, but it
    never opens a file marked `private: true`, nor lowers a confidential or personal one.
    """

    agent: str
    paths: tuple[str, ...]
    labels: Relabel = Relabel()


class ExportNotes(Command[int], frozen=True):
    """One Markdown file for each note, in a new or empty folder. The result is how many."""

    agent: str
    folder: str


class Foreseen(msgspec.Struct, frozen=True):
    gains: tuple[Gain, ...]
    # The same in sentences, one for each peer: "mythos.agent will be able to see 3 more notes."
    warnings: tuple[str, ...]
    hint: str = ""


class ForeseeRetag(Command[Foreseen], frozen=True):
    """Who would see more. Like the three below, it changes nothing."""

    command: Retag


class ForeseeUndo(Command[Foreseen], frozen=True):
    command: UndoRetag


class ForeseeEdit(Command[Foreseen], frozen=True):
    command: EditNote


class ForeseeImport(Command[Foreseen], frozen=True):
    command: ImportNotes


@dataclass(frozen=True)
class NotesChanged(Event):
    agent: str


@dataclass(frozen=True)
class ImportProgress(Event):
    agent: str
    done: int
    total: int


class NextImportProgress(Command[ImportProgress | None], frozen=True):
    """The next step of the agent's import, or None when a moment passes without one."""

    agent: str
