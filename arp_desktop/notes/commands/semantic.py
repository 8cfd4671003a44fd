"""Turning search by meaning on and off."""

from arp_desktop.control.notes import ImportProgress, SemanticStatus, SetSemantic
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.agent_notes import notes_of
from arp_desktop.notes.notebook import Notebook
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.system.tasks import to_the_end


@handler()
async def set_semantic(workspace: Workspace, command: SetSemantic) -> SemanticStatus:
    """It needs no click, since no peer may have a note that it could not have before."""
    agent_notes = notes_of(workspace, command.agent)
    if not isinstance(notebook := agent_notes.library, Notebook):
        raise Problem(
            f"{agent_notes.agent.name} is a KyberBot, which searches its memories in its own way.",
            "Search by meaning is for the built-in notes agent.",
            code="unsupported",
        )
    last: ImportProgress | None = None

    def report(done: int, total: int, unit: str) -> None:
        nonlocal last
        if (step := ImportProgress(agent_notes.agent.did, done, total, unit)) != last:
            workspace.services.events.publish(last := step)

    try:
        if command.on:
            await notebook.caught_up()
            await notebook.semantic.turn_on(workspace.services.http, report)
        else:
            await to_the_end(notebook.semantic.turn_off())
    finally:
        agent_notes.announce_change()
    return await notebook.semantic.status()
