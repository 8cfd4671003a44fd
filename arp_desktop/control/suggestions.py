"""Notes that an assistant saved, and the projects that it suggested for them. `Retag` confirms one."""

import msgspec

from arp_desktop.control.command import Command
from arp_desktop.control.notes import NoteView


class SavedPrivately(msgspec.Struct, frozen=True):
    """It tells nothing of the owner's other notes or projects."""

    id: str
    suggested_project: str | None


class RememberPrivately(Command[SavedPrivately], frozen=True):
    """Saves a note in no project, whatever its text or the suggestion says."""

    agent: str
    text: str
    suggested_project: str | None = None


class Suggestion(msgspec.Struct, frozen=True):
    note: NoteView
    project: str
    # The DIDs of the peers who can read that project.
    shared_with: tuple[str, ...]


class ListSuggestions(Command[tuple[Suggestion, ...]], frozen=True):
    """Oldest first, and only of notes that are still private."""

    agent: str


class DismissSuggestion(Command[None], frozen=True):
    """The note stays, and stays private."""

    agent: str
    id: str
