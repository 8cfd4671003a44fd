"""Sharing anyway what was held back, and taking in again a file that was forgotten."""

import asyncio
import os
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path

from arp_desktop.control.command import Confirmation
from arp_desktop.control.notes import Foreseen, ForeseeRelease, NoteFilter, Release, Released, Unforget
from arp_desktop.errors import Problem
from arp_desktop.notes import store, traces
from arp_desktop.notes.commands.shelf import EVERY_NOTE, Shelf, fresh_shelf, shelf_of
from arp_desktop.notes.files import read_content
from arp_desktop.notes.folders import records
from arp_desktop.notes.model import Hold, Labels, Note
from arp_desktop.notes.readers.limits import MAX_DOCUMENT_BYTES
from arp_desktop.notes.record import File
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.names import domain
from arp_desktop.wording import counted, one_line, storable

_MOST_SHOWN = 5

_Chosen = Sequence[tuple[Note, Sequence[Hold]]]


@handler()
async def foresee_release(workspace: Workspace, command: ForeseeRelease) -> Foreseen:
    shelf = await fresh_shelf(workspace, command.command.agent)
    return _foresee(shelf, await _chosen(shelf, command.command))


async def _sharing_anyway(workspace: Workspace, command: Release) -> Confirmation:
    """It asks even if nobody would see more today, since a release outlasts the next pairing or retag."""
    shelf = await fresh_shelf(workspace, command.agent)
    chosen = await _chosen(shelf, command)
    details = [
        f"“{one_line(note.title or note.text, 60)}”: {', '.join(sorted({hold.reason for hold in holds}))}"
        for note, holds in chosen[:_MOST_SHOWN]
    ]
    details += [f"and {len(chosen) - _MOST_SHOWN:,} more"] if chosen[_MOST_SHOWN:] else []
    keys = _keys(chosen)
    settled = Release(command.agent, tuple(keys), keys=tuple({key for each in keys.values() for key in each}))
    question = f"Share what was held back in {counted(len(chosen), 'note')} of {shelf.agent.name}'s?"
    return Confirmation(question, (*details, *_foresee(shelf, chosen).warnings), "Share anyway", settled)


@handler(widening=_sharing_anyway)
async def release(workspace: Workspace, command: Release) -> Released:
    shelf = shelf_of(workspace, command.agent)
    async with shelf.changing():
        chosen = await _chosen(shelf, command)
        try:
            await shelf.library.release(_keys(chosen))
        finally:
            shelf.announce()
        notes = await shelf.library.get([note.id for note, _ in chosen])
    return Released(tuple(map(shelf.audience.view, notes)), _foresee(shelf, chosen).gains)


async def _chosen(shelf: Shelf, command: Release) -> _Chosen:
    if not (command.ids or command.reason):
        raise Problem("It is unclear what to share.", "Give notes, or a reason.", code="usage")
    if command.ids:
        notes = await shelf.library.get(command.ids)
    else:
        notes = (await shelf.library.page(NoteFilter(held=True), 0, EVERY_NOTE)).notes
    keys = None if command.keys is None else set(command.keys)

    def is_meant(hold: Hold) -> bool:
        return bool(hold.key) and command.reason in (None, hold.reason) and (keys is None or hold.key in keys)

    if chosen := [(note, holds) for note in notes if (holds := list(filter(is_meant, note.holds)))]:
        return chosen
    if stuck := next(
        (hold.reason for note in notes for hold in note.holds if not hold.key and command.ids), None
    ):
        raise Problem(
            f"It cannot be shared while {stuck}.", "It comes back by itself after that.", code="not_held"
        )
    raise Problem("Nothing like that is held back now.", "`arpc notes held` lists what is.", code="not_held")


def _keys(chosen: _Chosen) -> Mapping[str, list[str]]:
    return {note.id: [hold.key for hold in holds] for note, holds in chosen}


def _foresee(shelf: Shelf, chosen: _Chosen) -> Foreseen:
    opened = (note for note, holds in chosen if all(each in holds or each.paragraph for each in note.holds))
    gains = shelf.audience.foresee((Labels(), note.labels) for note in opened).gains
    warnings = (
        f"{domain(gain.peer)} will be able to see more of {counted(gain.notes, 'note')}." for gain in gains
    )
    return Foreseen(gains, tuple(warnings))


async def _taking_back(workspace: Workspace, command: Unforget) -> Confirmation:
    name = shelf_of(workspace, command.agent).agent.name
    detail = "In a followed folder it becomes a note again, and is shared as the notes beside it are."
    return Confirmation(f"Let {name} read {storable(command.file)} again?", (detail,), "Read again")


@handler(widening=_taking_back)
async def unforget(workspace: Workspace, command: Unforget) -> None:
    shelf = shelf_of(workspace, command.agent)
    notebook = shelf.built_in("bring back a file")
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
    shelf.announce()
