"""Who would gain notes from a change, as numbers for programs. The window and arpc use GetQuestion."""

from arp_desktop.control.notes import (
    ForeseeEdit,
    ForeseeImport,
    Foreseen,
    ForeseeRetag,
    ForeseeUndo,
    ImportNotes,
)
from arp_desktop.notes.commands.importing import foresee_import
from arp_desktop.notes.commands.tagging import foresee_relabelling
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace


@handler()
async def foresee(
    workspace: Workspace, command: ForeseeRetag | ForeseeUndo | ForeseeEdit | ForeseeImport
) -> Foreseen:
    if isinstance(change := command.command, ImportNotes):
        return await foresee_import(workspace, change)
    return await foresee_relabelling(workspace, change)
