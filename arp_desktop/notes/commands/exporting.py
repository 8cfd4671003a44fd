"""Exporting notes as files."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from arp_desktop.control.command import Confirmation
from arp_desktop.control.notes import ExportNotes, NoteFilter
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.markdown import file_name, note_text
from arp_desktop.notes.commands.shelf import EVERY_NOTE, shelf_of
from arp_desktop.notes.model import Note
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace


async def _revealing(workspace: Workspace, command: ExportNotes) -> Confirmation:
    name = shelf_of(workspace, command.agent).hosted.name
    detail = f"Every note, private and confidential ones too, will be written to {command.folder}."
    return Confirmation(f"Export all of {name}'s notes?", (detail,), "Export")


@handler(widening=_revealing)
async def export_notes(workspace: Workspace, command: ExportNotes) -> int:
    page = await shelf_of(workspace, command.agent).library.page(NoteFilter(), 0, EVERY_NOTE)
    await asyncio.to_thread(_write, Path(command.folder), page.notes)
    return len(page.notes)


def _write(folder: Path, notes: Sequence[Note]) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise Problem(
                f"{folder} is not empty.", "Choose a new or empty folder, so that nothing is replaced."
            )
        for note in notes:
            file = folder / file_name(note)
            file.touch(mode=0o600, exist_ok=False)
            file.write_bytes(note_text(note).encode())
    except OSError as error:
        raise Problem(
            f"{folder} cannot be written: {error.strerror}.", "Check its permissions and the free disk space."
        ) from None
