"""Forgetting notes, and every copy that this app holds of them."""

from collections.abc import Sequence

from arp_desktop.control.command import Confirmation
from arp_desktop.control.notes import Forget, Forgotten, NoteFilter
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.shelf import EVERY_NOTE, shelf_of
from arp_desktop.notes.model import Note
from arp_desktop.notes.notebook import Notebook
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.retention import Erasure, erase, unfinished
from arp_desktop.owner.state.agent import Agent, find_peer
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.names import domain
from arp_desktop.system.tasks import to_the_end
from arp_desktop.wording import counted, one_line

_MOST_SHOWN = 5


async def _erasing(workspace: Workspace, command: Forget) -> Confirmation | None:
    """It opens nothing, but would hide from the owner what a persuaded model let out."""
    agent, peer = _subject(workspace, command)
    if _cut_off(workspace, agent, command):
        return None
    if command.ids:
        notes = await shelf_of(workspace, command.agent).library.get(command.ids)
        what = f"{counted(len(notes), 'note')} of {agent.name}'s"
        details = [f"“{one_line(note.text, 120)}”" for note in notes[:_MOST_SHOWN]]
        details += [f"and {len(notes) - _MOST_SHOWN:,} more"] if notes[_MOST_SHOWN:] else []
        lost = "the answers that held any of it"
    else:
        what = f"all that came from {domain(peer) if peer else f'the connection {command.connection_id}'}"
        details, lost = [], f"what it asked of {agent.name}, or what left"
    details.append(f"You will no longer see in Activity {lost}. There is no undo.")
    return Confirmation(f"Forget {what}?", tuple(details), "Forget")


@handler(widening=_erasing)
async def forget(workspace: Workspace, command: Forget) -> Forgotten:
    """Closing the window cancels this, and the erasure goes on."""
    return await to_the_end(_forget(workspace, command))


async def _forget(workspace: Workspace, command: Forget) -> Forgotten:
    agent, peer = _subject(workspace, command)
    # An agent with no notes still has Activity to erase.
    library = shelf_of(workspace, command.agent).library if command.ids else agent.bridge.answerer.library
    notes: Sequence[Note] = ()
    if not (erasure := _cut_off(workspace, agent, command)):
        wanted = NoteFilter(peer=peer, connection_id=command.connection_id or None)
        if library:
            notes = (
                await library.get(command.ids)
                if command.ids
                else (await library.page(wanted, 0, EVERY_NOTE)).notes
            )
        erasure = Erasure(
            agent=agent.did,
            notes=tuple(note.id for note in notes),
            sources=tuple(path for note in notes for path in note.source_paths),
            connection_id=wanted.connection_id,
            peer=peer,
        )
    entries = await erase(workspace, erasure, {n.source_paths[0]: n.text for n in notes if n.source_did})
    count = len(erasure.notes)
    activity = f"the content of {counted(entries, 'Activity entry', 'Activity entries')}"
    if library is None or isinstance(library, Notebook):
        return Forgotten(count, f"Erased {counted(count, 'note')} and {activity}.")
    return Forgotten(
        count,
        f"Hid {counted(count, 'memory', 'memories')} and erased {activity}. "
        "KyberBot keeps a hidden memory, and chat can still reach it.",
    )


def _subject(workspace: Workspace, command: Forget) -> tuple[Agent, str | None]:
    """The agent, and the peer if one is named."""
    if sum(map(bool, (command.ids, command.connection_id, command.peer))) != 1:
        raise Problem("It is unclear what to forget.", "Give notes, a connection or a peer.", code="usage")
    agent = workspace.agents.find(command.agent)
    return agent, find_peer(agent, command.peer) if command.peer else None


def _cut_off(workspace: Workspace, agent: Agent, command: Forget) -> Erasure | None:
    """The unfinished erasure that this command tries again. Its notes may be gone already."""
    for erasure in unfinished(workspace.services.db.reader):
        if command.ids and erasure.agent == agent.did and set(command.ids) <= set(erasure.notes):
            return erasure
    return None
