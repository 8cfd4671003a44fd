"""Remembering, editing and retagging notes."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from arp_desktop.control.command import Confirmation
from arp_desktop.control.notes import (
    EditNote,
    Foreseen,
    Labelled,
    NoteView,
    Relabel,
    Remember,
    Remembered,
    Retag,
    Retagged,
    UndoRetag,
)
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.audience import confirmation
from arp_desktop.notes.commands.copying import confirm_copy
from arp_desktop.notes.commands.shelf import Shelf, fresh_shelf, shelf_of
from arp_desktop.notes.labels import checked_text, hint_for, relabelled
from arp_desktop.notes.model import Labels, Note
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.policy.access import Tier

Relabelling = Retag | UndoRetag | EditNote


@dataclass(frozen=True)
class _Plan:
    # Each note, with the labels that it is to get.
    changes: list[tuple[Note, Labels]]
    foreseen: Foreseen


def _text_and_labels(command: Remember, projects: Collection[str]) -> tuple[str, Labels]:
    given = Relabel(project=command.project, tier=command.tier, tags=command.tags)
    text, labels = checked_text(command.text), relabelled(Labels(), given, projects)
    checked_text(text + command.response)
    return text, labels


async def _confirm_remember(workspace: Workspace, command: Remember) -> Confirmation | None:
    shelf = await fresh_shelf(workspace, command.agent)
    text, labels = _text_and_labels(command, await shelf.projects())
    return await confirm_copy(shelf, f"{text}\n\n{command.response}", labels)


@handler(widening=_confirm_remember)
async def remember(workspace: Workspace, command: Remember) -> Remembered:
    shelf = shelf_of(workspace, command.agent)
    projects = await shelf.projects()
    text, labels = _text_and_labels(command, projects)
    async with shelf.changing():
        note = await shelf.library.remember(text, command.response.strip(), labels)
    shelf.announce()
    return Remembered(shelf.audience.view(note), hint_for(command.project, projects))


async def foresee_relabelling(workspace: Workspace, command: Relabelling) -> Foreseen:
    """Works out who would see more notes after the change, without making it."""
    return (await _plan(await fresh_shelf(workspace, command.agent), command)).foreseen


async def _confirm_relabelling(workspace: Workspace, command: Relabelling) -> Confirmation | None:
    name = workspace.agents.find(command.agent).name
    return confirmation(
        await foresee_relabelling(workspace, command), f"Share more of {name}'s notes?", "Share"
    )


async def _confirm_edit(workspace: Workspace, command: EditNote) -> Confirmation | None:
    shelf = await fresh_shelf(workspace, command.agent)
    ((note, labels),) = (await _plan(shelf, command)).changes
    copied = await confirm_copy(shelf, checked_text(command.text), labels, replacing=note.shareable)
    return copied or await _confirm_relabelling(workspace, command)


@handler(widening=_confirm_edit)
async def edit_note(workspace: Workspace, command: EditNote) -> NoteView:
    shelf = shelf_of(workspace, command.agent)
    notebook, text = shelf.built_in("edit its memories"), checked_text(command.text)
    async with shelf.changing():
        ((note, labels),) = (await _plan(shelf, command)).changes
        (record,) = await notebook.records([note.id])
        if text != note.text.strip("\n").rstrip():
            if note.followed:
                raise Problem(f"This note follows {note.file}.", "Edit that file.", code="unsupported")
            record = await asyncio.to_thread(record.retagged(labels).with_text, text)
        else:
            record = record.retagged(labels)
        await shelf.save(notebook, [record])
        (edited,) = await notebook.get([note.id])
    shelf.announce()
    return shelf.audience.view(edited)


@handler(widening=_confirm_relabelling)
async def relabel(workspace: Workspace, command: Retag | UndoRetag) -> Retagged:
    shelf = shelf_of(workspace, command.agent)
    async with shelf.changing():
        plan = await _plan(shelf, command)
        try:
            await shelf.library.relabel({n.id: labels for n, labels in plan.changes if labels != n.labels})
        finally:
            shelf.announce()
        notes = await shelf.library.get([note.id for note, _ in plan.changes])
    return Retagged(
        notes=tuple(map(shelf.audience.view, notes)),
        gains=plan.foreseen.gains,
        before=tuple(Labelled(n.id, n.labels.project, n.labels.tier.value, n.tags) for n, _ in plan.changes),
        hint=plan.foreseen.hint,
    )


async def _plan(shelf: Shelf, command: Relabelling) -> _Plan:
    if isinstance(command, UndoRetag):
        changes, hint = await _undo_changes(shelf, command), ""
    else:
        changes, hint = await _retag_changes(shelf, command)
    # A held note counts too, since its mark may go without anyone being asked.
    return _Plan(changes, shelf.audience.foresee(((note.labels, to) for note, to in changes), hint))


async def _retag_changes(shelf: Shelf, command: Retag | EditNote) -> tuple[list[tuple[Note, Labels]], str]:
    if isinstance(command, Retag) and (not command.ids or command.change == Relabel()):
        raise Problem("There is nothing to retag.", "Give notes, and a project, tag or tier.", code="usage")
    projects = await shelf.projects()
    notes = await shelf.library.get(command.ids if isinstance(command, Retag) else [command.id])
    outcomes = {labels: relabelled(labels, command.change, projects) for labels in {n.labels for n in notes}}
    if any(
        to.tags != labels.tags and to.project in (None, labels.project) for labels, to in outcomes.items()
    ):
        shelf.built_in("change a memory's tags unless it joins a project")
    return [(note, outcomes[note.labels]) for note in notes], hint_for(command.change.project, projects)


async def _undo_changes(shelf: Shelf, command: UndoRetag) -> list[tuple[Note, Labels]]:
    notes = await shelf.library.get([each.id for each in command.before])
    if len(notes) != len(command.before):
        raise Problem("The undo names one note twice.", code="usage")
    return [
        (note, Labels(was.project or None, Tier(was.tier), was.tags))
        for note, was in zip(notes, command.before, strict=True)
    ]
