"""What the terminal and the window both say of followed folders, held notes and search by meaning."""

from collections import defaultdict
from collections.abc import Sequence

from arp_desktop.control.folders import FollowedFolder, Subfolder
from arp_desktop.control.notes import Recipient, SemanticStatus
from arp_desktop.protocol.names import display_name, domain
from arp_desktop.wording import abridged, counted

SEMANTIC_OFFER = (
    "To find English notes by what they mean, a model of 23 MB is downloaded from Hugging Face. "
    "It runs on this computer, and no note is sent anywhere."
)


def semantic_state(status: SemanticStatus) -> str:
    if status.trouble:
        return f"{status.trouble} Only words are searched meanwhile."
    waiting = f", with {counted(status.waiting, 'passage')} still to read" if status.waiting else ""
    return f"Search by meaning is {'on' if status.on else 'off'}{waiting}."


def need_a_look(notes: int) -> str:
    return f"{counted(notes, 'note needs', 'notes need')} a look"


def already_sent(recipients: Sequence[Recipient], notes: int) -> str:
    """Warns that some of so many notes have left. Empty if none has."""
    if not recipients:
        return ""
    if notes == 1:
        who = abridged([display_name(each.peer) for each in recipients])
        sent = f"{who} already {'has' if len(recipients) == 1 else 'have'} it"
    else:
        shares = abridged([f"{display_name(each.peer)} already has {len(each.ids):,}" for each in recipients])
        sent = f"{shares} of them"
    return f"{sent}, in whole or in part. What was sent cannot be taken back."


def sent_before_held(recipients: Sequence[Recipient]) -> dict[str, str]:
    """The warning for each of the notes that they have, by its id."""
    by_note: defaultdict[str, list[Recipient]] = defaultdict(list)
    for each in recipients:
        for note_id in each.ids:
            by_note[note_id].append(each)
    return {note_id: already_sent(some, 1) for note_id, some in by_note.items()}


def folder_state(folder: FollowedFolder) -> str:
    return "all held back" if folder.trouble else "reading" if folder.reading else "up to date"


def folder_projects(folder: FollowedFolder) -> str:
    projects = [folder.project] if folder.project else sorted(set(folder.subfolders.values()))
    if not projects:
        return "all private"
    named = f"{'project' if len(projects) == 1 else 'projects'} {abridged(projects)}"
    return named if folder.project else f"{named}; the rest is private"


def about_subfolder(subfolder: Subfolder) -> str:
    """What ticking it would do."""
    files = counted(subfolder.files, "file")
    if not subfolder.project:
        return f"{files}; its name makes no project, so it stays private"
    if subfolder.marked:
        return f"{files}; its name marks it as private, so its notes would be held back"
    return f"{files}; project {subfolder.project}, {shared_with(subfolder.shared_with)}"


def shared_with(peers: tuple[str, ...]) -> str:
    return f"shared with {abridged([domain(peer) for peer in peers] or ['nobody'])}"


def suggested_projects(notes: int) -> str:
    return f"{counted(notes, 'note')} suggested for a project"


def count_paragraphs(text: str) -> int:
    return sum(1 for paragraph in text.split("\n\n") if paragraph.strip())
