"""Sharing anyway what was held back."""

from collections.abc import Sequence

from arp_desktop.control.command import Confirmation
from arp_desktop.control.notes import Gain, NoteFilter, Release, Released
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.agent_notes import (
    EVERY_NOTE,
    AgentNotes,
    first_few,
    notes_of,
    notes_with_fresh_peers,
)
from arp_desktop.notes.model import Hold, Labels, Note
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.names import domain
from arp_desktop.wording import counted, one_line

# Notes, each with those of its holds that are to be lifted.
_Chosen = Sequence[tuple[Note, Sequence[Hold]]]


async def _confirm_release(workspace: Workspace, command: Release) -> Confirmation:
    """Asks even if nobody would see more today, since a release outlasts the next pairing or retag."""
    agent_notes = await notes_with_fresh_peers(workspace, command.agent)
    chosen = await _chosen(agent_notes, command)
    lines = [
        f"“{one_line(note.name, 60)}”: {', '.join(sorted({hold.reason for hold in holds}))}"
        for note, holds in chosen
    ]
    warnings = [
        f"{domain(gain.peer)} will be able to see more of {counted(gain.notes, 'note')}."
        for gain in _gains(agent_notes, chosen)
    ]
    details = (
        *(warnings or ["Nobody gets to see more today."]),
        *first_few(lines),
        "It is held back again if what was found changes.",
    )
    question = f"Share what is held back in {counted(len(chosen), 'note')} of {agent_notes.agent.name}'s?"
    keys = _keys(chosen)
    return Confirmation(
        question, details, "Share anyway", Release(agent_notes.agent.did, tuple(keys), keys=keys)
    )


@handler(widening=_confirm_release)
async def release(workspace: Workspace, command: Release) -> Released:
    agent_notes = notes_of(workspace, command.agent)
    async with agent_notes.changing():
        chosen = await _chosen(agent_notes, command)
        try:
            await agent_notes.library.release(_keys(chosen))
        finally:
            agent_notes.announce_change()
        notes = await agent_notes.library.get([note.id for note, _ in chosen])
    return Released(tuple(map(agent_notes.visibility.view, notes)), _gains(agent_notes, chosen))


async def _chosen(agent_notes: AgentNotes, command: Release) -> _Chosen:
    if not (command.ids or command.reason):
        raise Problem("It is unclear what to share.", "Give notes, or a reason.", code="usage")
    if command.ids:
        notes = await agent_notes.library.get(command.ids)
    else:
        notes = (await agent_notes.library.page(NoteFilter(held=True), 0, EVERY_NOTE)).notes

    def is_meant(note: Note, hold: Hold) -> bool:
        is_listed = command.keys is None or hold.key in command.keys.get(note.id, ())
        # Sharing all for a reason must not undo what the owner decided about one note.
        is_settled = hold.kept and not command.ids
        return bool(hold.key) and not is_settled and command.reason in (None, hold.reason) and is_listed

    meant = ((note, [hold for hold in note.holds if is_meant(note, hold)]) for note in notes)
    if chosen := [(note, holds) for note, holds in meant if holds]:
        return chosen
    if stuck := next(
        (hold.reason for note in notes for hold in note.holds if not hold.key and command.ids), None
    ):
        raise Problem(
            f"It cannot be shared while {stuck}.", "It comes back by itself after that.", code="not_held"
        )
    raise Problem(
        "Nothing like that is held back now.",
        terminal_hint="`arpc notes held` lists what is.",
        code="not_held",
    )


def _keys(chosen: _Chosen) -> dict[str, tuple[str, ...]]:
    return {note.id: tuple(hold.key for hold in holds) for note, holds in chosen}


def _gains(agent_notes: AgentNotes, chosen: _Chosen) -> tuple[Gain, ...]:
    """A note that stays held whole for another reason is no gain."""
    opened = (note for note, holds in chosen if all(each in holds or each.paragraph for each in note.holds))
    return agent_notes.visibility.gains_from((Labels(), note.labels) for note in opened).gains
