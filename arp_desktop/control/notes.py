"""Commands on an agent's notes, or on a KyberBot's memories."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from arp_desktop.control.command import Command
from arp_desktop.control.events import Event
from arp_desktop.control.folders import FollowedFolder, LeftOut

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
    # Only notes that need a look: those in a project, with a hold that the owner has not yet kept.
    held: bool = False
    # Only notes in a project of which the owner keeps held all that is held back.
    kept_held: bool = False
    # Only the notes of the followed folder with this id.
    folder: int | None = None


class Held(msgspec.Struct, frozen=True):
    """One reason why a note, or a paragraph of it, is held back."""

    reason: str
    # For `Release.keys`. Empty where it cannot be shared anyway, as while its file cannot be read.
    key: str
    # Empty when the whole note is held.
    paragraph: str
    # The owner has had a look, and keeps it held.
    kept: bool = False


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
    title: str = ""
    # What to call it in a list or a sentence: its title or first line, without Markdown's marks.
    name: str = ""
    # The file that it was read from. A followed note changes with its file, and cannot be edited here.
    file: str | None = None
    followed: bool = False
    held: tuple[Held, ...] = ()

    @property
    def is_held_whole(self) -> bool:
        return not all(hold.paragraph for hold in self.held)


class NotePage(msgspec.Struct, frozen=True):
    notes: tuple[NoteView, ...]
    total: int


class ListNotes(Command[NotePage], frozen=True):
    """Best match first; with no query, newest first."""

    agent: str
    filter: NoteFilter = NoteFilter()
    offset: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = 0
    limit: Annotated[int, msgspec.Meta(ge=1, le=2**31)] = 100


class Part(msgspec.Struct, frozen=True):
    """A stretch of a note, as Markdown."""

    text: str
    # The reasons, if it is a paragraph that is held back.
    held_for: tuple[str, ...] = ()


class Reading(msgspec.Struct, frozen=True):
    note: NoteView
    # What a reader of the note sees, in order. Comments and front matter are not among it.
    parts: tuple[Part, ...]


class ReadNote(Command[Reading], frozen=True):
    agent: str
    id: str


class FindNotes(Command[dict[str, NoteView]], frozen=True):
    """The notes behind the source paths that an answer named. One that has gone is left out."""

    agent: str
    source_paths: tuple[str, ...]


class Project(msgspec.Struct, frozen=True):
    slug: str
    notes: int
    # The DIDs of the peers who can read it.
    shared_with: tuple[str, ...]


class SemanticStatus(msgspec.Struct, frozen=True, kw_only=True):
    """How search by meaning stands."""

    on: bool = False
    # How many passages are yet to be read. Their words find them meanwhile.
    waiting: int = 0
    # Why only words are searched for now.
    trouble: str = ""


class SetSemantic(Command[SemanticStatus], frozen=True):
    """Turning it on downloads the model, reports ImportProgress, and returns once the index is built."""

    agent: str
    on: bool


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
    # How many notes need a look.
    held: int = 0
    kept_held: int = 0
    folders: tuple[FollowedFolder, ...] = ()
    # How many private notes an assistant has suggested a project for.
    suggested: int = 0
    # None where the agent cannot search by meaning.
    semantic: SemanticStatus | None = None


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


class Recipient(msgspec.Struct, frozen=True):
    """A peer who has been sent some of the notes in question, in whole or in part."""

    peer: str
    ids: tuple[str, ...]


class ListRecipients(Command[tuple[Recipient, ...]], frozen=True):
    """Who has been sent any of these notes, as far as Activity still has the answers."""

    agent: str
    ids: tuple[str, ...]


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
    # Those who were sent a note before, and can no longer get it.
    recipients: tuple[Recipient, ...] = ()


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
    # Also delete what restores have kept, which may be the only copy of other notes. A confirmation sets it.
    delete_replaced: bool = False


class NotesImported(msgspec.Struct, frozen=True, kw_only=True):
    added: int
    updated: int
    unchanged: int
    # For each file that could not be read, a sentence that names it and the cause.
    skipped: tuple[str, ...]
    gains: tuple[Gain, ...]
    hint: str = ""
    # How many need a look, and how many stay in another project or none, where the owner had put them.
    held: int = 0
    retagged: int = 0
    # What is no note by rule, such as hidden files.
    left_out: tuple[LeftOut, ...] = ()


class ImportNotes(Command[NotesImported], frozen=True):
    """Files or folders. `labels` is one choice for the batch. Its project wins over front matter's, but it
    never opens a marked file, lowers a confidential or personal one, or undoes a retag.
    """

    agent: str
    paths: tuple[str, ...]
    labels: Relabel = Relabel()


class Followed(msgspec.Struct, frozen=True, kw_only=True):
    folder: FollowedFolder
    left_out: tuple[LeftOut, ...]
    gains: tuple[Gain, ...]
    hint: str = ""
    # The path of the missing folder whose place it took.
    moved_from: str = ""


class FollowFolder(Command[Followed], frozen=True):
    """Give `project` for all of it, or the names of the `subfolders` that are each a project; the rest is
    then private. For a folder that is followed already, it changes that choice. It reports ImportProgress.
    """

    agent: str
    folder: str
    project: str | None = None
    subfolders: tuple[str, ...] | None = None


class Released(msgspec.Struct, frozen=True):
    notes: tuple[NoteView, ...]
    gains: tuple[Gain, ...]


class Release(Command[Released], frozen=True):
    """Shares anyway what is held in these notes, or in all for this reason, until the finding changes."""

    agent: str
    ids: tuple[str, ...] = ()
    reason: str | None = None
    # Only these holds, by note id. With those that the owner was shown, one that came since stays held.
    keys: dict[str, tuple[str, ...]] | None = None


class KeepHeld(Command[int], frozen=True):
    """Takes holds off "Needs a look" until the finding changes. The result is in how many notes.

    It narrows as `Release` does, and with no ids or reason means all.
    """

    agent: str
    ids: tuple[str, ...] = ()
    reason: str | None = None
    keys: dict[str, tuple[str, ...]] | None = None


class Unforget(Command[None], frozen=True):
    """Lets a file whose note was forgotten be followed or imported again."""

    agent: str
    file: str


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
    """Who would see more. Like those below, it changes nothing."""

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
    # For search by meaning it is "MB", and then "passages".
    unit: str = "files"


class NextImportProgress(Command[ImportProgress | None], frozen=True):
    """The next step of the agent's import, or None when a moment passes without one."""

    agent: str
