"""What the commands on notes print in common."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from arp_desktop.cli.terminal import say
from arp_desktop.control.folders import FollowedFolder, LeftOut
from arp_desktop.control.notes import NoteView
from arp_desktop.notes.wording import folder_projects, folder_state, need_a_look
from arp_desktop.protocol.names import domain
from arp_desktop.wording import counted, one_line

_MOST_ALIKE = 5


def heading(note: NoteView) -> str:
    parts = [note.id, f"project {note.project}" if note.project else "private", note.tier]
    parts += [
        " ".join(f"#{tag}" for tag in note.tags),
        f"from {domain(note.source_did)}" if note.source_did else "",
        f"“{one_line(note.title, 120)}”" if note.title else "",
    ]
    return "  ".join(filter(None, parts))


def say_hint(hint: str) -> None:
    if hint:
        say(hint)


def say_held(notes: int) -> None:
    if notes:
        say(f"{need_a_look(notes)}. `arpc notes held` says what is held back, and why.")


def say_folder(folder: FollowedFolder) -> None:
    counts = (
        f"{counted(folder.notes, 'note')}, {folder.held:,} with something held, {folder.left_out:,} left out"
    )
    say(f"Following {folder.path} ({folder_projects(folder)})")
    say(f"  {folder_state(folder).capitalize()}: {counts}. {folder.trouble}".rstrip())


def say_left_out(left_out: Iterable[LeftOut], how_to_see_all: str) -> None:
    """Names a few for each reason and ending, so that 400 pictures do not hide one document."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in left_out:
        alike[each.why, PurePath(each.path).suffix.lower()].append(each.path)
    for (why, _), paths in sorted(alike.items()):
        say(*(f"  {path} {why}." for path in paths[:_MOST_ALIKE]))
        if more := len(paths[_MOST_ALIKE:]):
            say(f"    And {more:,} more like these. {how_to_see_all}")
