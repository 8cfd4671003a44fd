"""Saving an assistant's note privately, and keeping the project that it suggested until the owner decides."""

from collections.abc import Callable
from contextlib import suppress
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.control.notes import Remember
from arp_desktop.control.suggestions import (
    DismissSuggestion,
    ListSuggestions,
    RememberPrivately,
    SavedPrivately,
    Suggestion,
)
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.agent_notes import AgentNotes, notes_of
from arp_desktop.notes.commands.tagging import remember
from arp_desktop.notes.model import NoSuchNote
from arp_desktop.notes.names import project_slug
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.store import settings

_MOST_WAITING = 200


class _Suggested(msgspec.Struct, frozen=True):
    """Stored as JSON."""

    note_id: str
    # An id can come to mean another note, as after a change of who answers.
    created_at: float
    project: str


@handler()
async def remember_privately(workspace: Workspace, command: RememberPrivately) -> SavedPrivately:
    agent_notes, typed = notes_of(workspace, command.agent), command.suggested_project
    project = project_slug(typed, ()) if typed else None
    note = (await remember(workspace, Remember(command.agent, command.text))).note
    if typed:
        new = _Suggested(note.id, note.created_at, project_slug(typed, await agent_notes.projects()))
        await _change(agent_notes, lambda kept: [*kept, new][-_MOST_WAITING:])
    return SavedPrivately(note.id, project)


@handler()
async def list_suggestions(workspace: Workspace, command: ListSuggestions) -> tuple[Suggestion, ...]:
    agent_notes, found = notes_of(workspace, command.agent), []
    for each in _kept(workspace.services.db.reader, agent_notes):
        with suppress(NoSuchNote):
            (note,) = await agent_notes.library.get([each.note_id])
            if note.created_at == each.created_at and note.labels.project is None:
                readers = sorted({reader.peer for reader in agent_notes.visibility.readers(each.project)})
                found.append(Suggestion(agent_notes.visibility.view(note), each.project, tuple(readers)))
    return tuple(found)


@handler()
async def dismiss_suggestion(workspace: Workspace, command: DismissSuggestion) -> None:
    agent_notes = notes_of(workspace, command.agent)
    if all(each.note_id != command.id for each in _kept(workspace.services.db.reader, agent_notes)):
        raise Problem(f"No project is suggested for note {command.id[:40]}.", code="no_note")
    await _change(agent_notes, lambda kept: [each for each in kept if each.note_id != command.id])


def _kept(sql: Sql, agent_notes: AgentNotes) -> list[_Suggested]:
    return settings.get(sql, _setting(agent_notes), list[_Suggested]) or []


async def _change(agent_notes: AgentNotes, change: Callable[[list[_Suggested]], list[_Suggested]]) -> None:
    await agent_notes.agent.bridge.context.db.write(
        lambda sql: settings.put(sql, _setting(agent_notes), change(_kept(sql, agent_notes)))
    )
    agent_notes.announce_change()


def _setting(agent_notes: AgentNotes) -> str:
    return f"suggested-projects-v1 {agent_notes.agent.did}"
