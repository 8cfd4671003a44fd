"""Forgetting notes with every copy that this app holds of them, and letting a forgotten file back in."""

import asyncio
import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from arp_desktop.control.command import Confirmation
from arp_desktop.control.notes import Forget, Forgotten, NoteFilter, Unforget
from arp_desktop.errors import Problem
from arp_desktop.notes import store, traces
from arp_desktop.notes.commands.agent_notes import EVERY_NOTE, first_few, notes_of
from arp_desktop.notes.commands.recipients import recipients_of
from arp_desktop.notes.files import read_content
from arp_desktop.notes.folders import records
from arp_desktop.notes.model import Note
from arp_desktop.notes.notebook import Notebook
from arp_desktop.notes.readers.limits import MAX_DOCUMENT_BYTES
from arp_desktop.notes.record import File
from arp_desktop.notes.wording import already_sent
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.retention import (
    delete_damaged,
    delete_replaced,
    deleting_damaged_words,
    deleting_replaced_words,
    erase,
)
from arp_desktop.owner.state.agent import Agent, find_peer
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.names import domain
from arp_desktop.store.erasures import Erasure, unfinished
from arp_desktop.system.tasks import to_the_end
from arp_desktop.wording import counted, one_line, storable


async def _confirm_forget(workspace: Workspace, command: Forget) -> Confirmation | None:
    """Forgetting opens nothing, but would hide from the owner what a persuaded model let out."""
    agent, peer = _agent_and_peer(workspace, command)
    if _unfinished_erasure(workspace, agent, command):
        return None
    library, details = agent.bridge.answerer.library, []
    if command.ids:
        notes = await notes_of(workspace, command.agent).library.get(command.ids)
        what = f"{counted(len(notes), 'note')} of {agent.name}'s"
        details += first_few([f"“{one_line(note.name, 120)}”" for note in notes])
        if sent := already_sent(await recipients_of(agent, notes), len(notes)):
            details.append(sent)
        if any(note.followed for note in notes):
            details.append("A followed file stays where it is, and is left out from now on.")
        lost = "what left of it"
    else:
        what = f"all that came from {domain(peer) if peer else f'the connection {command.connection_id}'}"
        lost = f"what it asked of {agent.name}, or what left"
    if isinstance(library, Notebook):
        details.append("Forgetting erases a note from this computer.")
    elif library:
        details.append(
            "Forgetting only hides a memory from peers. KyberBot keeps it, and its model can reach it."
        )
    details += deleting_damaged_words(workspace)
    details += (replaced := deleting_replaced_words(workspace, agent.did))
    details.append(f"You will no longer see in Activity {lost}. There is no undo.")
    settled = replace(command, delete_replaced=bool(replaced))
    return Confirmation(f"Forget {what}?", tuple(details), "Forget", settled)


@handler(widening=_confirm_forget)
async def forget(workspace: Workspace, command: Forget) -> Forgotten:
    """The erasure runs to its end even if this is cancelled, as by closing the window."""
    return await to_the_end(_forget(workspace, command))


async def _forget(workspace: Workspace, command: Forget) -> Forgotten:
    agent, peer = _agent_and_peer(workspace, command)
    # An agent with no notes still has Activity to erase.
    library = notes_of(workspace, command.agent).library if command.ids else agent.bridge.answerer.library
    notes: Sequence[Note] = ()
    if erasure := _unfinished_erasure(workspace, agent, command):
        command = replace(command, delete_replaced=False)  # Nobody is asked about a second try.
    else:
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
    # Erasing also takes away the record of who got them.
    sent = already_sent(await recipients_of(agent, notes), len(notes))
    delete_damaged(workspace)
    replaced = workspace.services.home.replaced_copies(agent.did)
    if command.delete_replaced:
        delete_replaced(workspace, agent.did)
    entries = await erase(workspace, erasure, {n.source_paths[0]: n.text for n in notes if n.source_did})
    count = len(erasure.notes)
    activity = f"content in {counted(entries, 'Activity entry', 'Activity entries')}"
    if library is None or isinstance(library, Notebook):
        done = f"Erased {counted(count, 'note')} and {activity}."
    else:
        done = (
            f"Hid {counted(count, 'memory', 'memories')} and erased {activity}. "
            "KyberBot keeps a hidden memory, and its model can still reach it."
        )
    fate = "Deleted" if command.delete_replaced else "A copy may remain in"
    copies = (f"{fate} {file}, which a restore kept." for file in replaced)
    return Forgotten(count, " ".join(filter(None, (done, sent, *copies))))


def _agent_and_peer(workspace: Workspace, command: Forget) -> tuple[Agent, str | None]:
    """The agent, and the peer if one is named."""
    if sum(map(bool, (command.ids, command.connection_id, command.peer))) != 1:
        raise Problem("It is unclear what to forget.", "Give notes, a connection or a peer.", code="usage")
    agent = workspace.agents.find(command.agent)
    return agent, find_peer(agent, command.peer) if command.peer else None


def _unfinished_erasure(workspace: Workspace, agent: Agent, command: Forget) -> Erasure | None:
    """The unfinished erasure that this command tries again. Its notes may be gone already."""
    for erasure in unfinished(workspace.services.db.reader):
        if command.ids and erasure.agent == agent.did and set(command.ids) <= set(erasure.notes):
            return erasure
    return None


async def _confirm_unforget(workspace: Workspace, command: Unforget) -> Confirmation:
    name = notes_of(workspace, command.agent).agent.name
    details = (
        storable(command.file),
        "In a followed folder it becomes a note again, and is shared as the notes beside it are. "
        "Elsewhere it becomes one when you next import it.",
    )
    return Confirmation(f"Let {name} read {storable(Path(command.file).name)} again?", details, "Read again")


@handler(widening=_confirm_unforget)
async def unforget(workspace: Workspace, command: Unforget) -> None:
    agent_notes = notes_of(workspace, command.agent)
    notebook = agent_notes.require_notebook("bring back a file")
    path = str(await asyncio.to_thread(Path(command.file).resolve))
    try:
        content = await asyncio.to_thread(read_content, path, MAX_DOCUMENT_BYTES)
    except Problem as problem:
        raise Problem(storable(f"{command.file} {problem.cause}."), code="bad_note") from None

    def drop(db: sqlite3.Connection) -> bool:
        fitting = traces.find(db, File(os.fsencode(path), digest=content.digest), "")
        forgotten = [note for note in fitting if (former := store.former(db, note)) and former.forgotten]
        for note in forgotten:
            store.drop_former(db, note)
            records.read_again(db, note)
        return bool(forgotten)

    async with notebook.changing:
        if not await notebook.storage.database.write(drop):
            raise Problem(storable(f"{command.file} was not forgotten."), code="bad_note")
    if follower := notebook.follower_of(path):
        await follower.look_again()
    agent_notes.announce_change()
