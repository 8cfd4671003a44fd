"""Forgetting notes, and every copy that this app holds of them."""

from collections.abc import Collection, Sequence

from arp_desktop.control.command import Confirmation
from arp_desktop.control.notes import Forget, Forgotten, NoteFilter, NotesChanged
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.shelf import EVERY_NOTE, shelf_of
from arp_desktop.notes.model import Note
from arp_desktop.notes.notebook import Notebook
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.hosted import Hosted
from arp_desktop.owner.state.names import find_peer
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.owner.tidying import offline_if_slow
from arp_desktop.policy.sentences import counted
from arp_desktop.policy.wording import one_line
from arp_desktop.protocol.names import domain
from arp_desktop.store import audit
from arp_desktop.system.tasks import to_the_end

_MOST_SHOWN = 5


async def _erasing(workspace: Workspace, command: Forget) -> Confirmation:
    """It opens nothing, but would hide from the owner what a persuaded model let out."""
    hosted, peer = _subject(workspace, command)
    if command.ids:
        notes = await shelf_of(workspace, command.agent).library.get(command.ids)
        what = f"{counted(len(notes), 'note')} of {hosted.name}'s"
        details = [f"“{one_line(note.text, 120)}”" for note in notes[:_MOST_SHOWN]]
        details += [f"and {len(notes) - _MOST_SHOWN:,} more"] if notes[_MOST_SHOWN:] else []
        lost = "the answers that held any of it"
    else:
        what = f"all that came from {domain(peer) if peer else f'the connection {command.connection_id}'}"
        details, lost = [], f"what it asked of {hosted.name}, or what left"
    details.append(f"You will no longer see in Activity {lost}. There is no undo.")
    return Confirmation(f"Forget {what}?", tuple(details), "Forget")


@handler(widening=_erasing)
async def forget(workspace: Workspace, command: Forget) -> Forgotten:
    """Closing the window cancels this, and once a note is gone nothing can find its copies in Activity."""
    return await to_the_end(_forget(workspace, command))


async def _forget(workspace: Workspace, command: Forget) -> Forgotten:
    hosted, peer = _subject(workspace, command)
    said = NoteFilter(peer=peer, connection_id=command.connection_id or None)
    # An agent with no notes still has Activity to erase.
    library = shelf_of(workspace, command.agent).library if command.ids else hosted.bridge.agent.library
    notes: Sequence[Note] = ()
    sources: Collection[str] = ()
    if library:
        async with shelf_of(workspace, command.agent).changing():
            notes = (
                await library.get(command.ids)
                if command.ids
                else (await library.page(said, 0, EVERY_NOTE)).notes
            )
            sources = await library.forget([note.id for note in notes]) if notes else ()
    db = workspace.services.db
    texts = [note.text for note in notes if note.source_did]
    async with offline_if_slow(workspace):
        entries = await db.write_off_loop(
            lambda sql: audit.erase_content(
                sql, hosted.did, sources=sources, texts=texts, connection_id=said.connection_id, peer=peer
            )
        )
        hosted.bridge.context.changed.fire()
        workspace.services.events.publish(NotesChanged(hosted.did))
        await db.scrub()
    if isinstance(library, Notebook):
        await library.scrub()
    count = len(notes)
    activity = f"the content of {counted(entries, 'Activity entry', 'Activity entries')}"
    if library is None or isinstance(library, Notebook):
        return Forgotten(count, f"Erased {counted(count, 'note')} and {activity}.")
    return Forgotten(
        count,
        f"Hid {counted(count, 'memory', 'memories')} and erased {activity}. "
        "KyberBot keeps a hidden memory, and chat can still reach it.",
    )


def _subject(workspace: Workspace, command: Forget) -> tuple[Hosted, str | None]:
    """The agent, and the peer if one is named."""
    if sum(map(bool, (command.ids, command.connection_id, command.peer))) != 1:
        raise Problem("It is unclear what to forget.", "Give notes, a connection or a peer.", code="usage")
    hosted = workspace.agents.find(command.agent)
    return hosted, find_peer(hosted, command.peer) if command.peer else None
