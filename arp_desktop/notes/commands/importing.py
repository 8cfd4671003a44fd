"""Importing files as notes."""

import asyncio
import os
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from msgspec.structs import astuple, replace

from arp_desktop.control.command import Confirmation
from arp_desktop.control.notes import ForeseeImport, Foreseen, ImportNotes, ImportProgress, NotesImported
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.audience import confirmation
from arp_desktop.notes.commands.markdown import read_note
from arp_desktop.notes.commands.shelf import Shelf, fresh_shelf, shelf_of
from arp_desktop.notes.labels import hint_for, relabelled
from arp_desktop.notes.model import Labels
from arp_desktop.notes.store import Draft
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.policy.tiers import OPEN_TIERS, strictest
from arp_desktop.policy.wording import storable

SUFFIXES = (".md", ".markdown", ".txt", ".text")
MAX_FILES = 200_000
_FILES_PER_STEP = 100
_CANNOT = "import files into it"


@dataclass
class _Step:
    """What some of the files come to."""

    done: int
    total: int
    drafts: list[Draft] = field(default_factory=list)
    # Labels before and after. New text counts as private before.
    changes: list[tuple[Labels, Labels]] = field(default_factory=list)
    unchanged: int = 0
    skipped: list[str] = field(default_factory=list)


@handler()
async def foresee_import(workspace: Workspace, command: ForeseeImport) -> Foreseen:
    shelf = await fresh_shelf(workspace, command.command.agent)
    projects = await shelf.projects()
    changes = [change async for step in _steps(shelf, command.command, projects) for change in step.changes]
    return shelf.audience.foresee(changes, hint_for(command.command.labels.project, projects))


async def _sharing_files(workspace: Workspace, command: ImportNotes) -> Confirmation | None:
    question = f"Import notes that {workspace.agents.find(command.agent).name} will share?"
    return confirmation(await foresee_import(workspace, ForeseeImport(command)), question, "Import")


@handler(widening=_sharing_files)
async def import_notes(workspace: Workspace, command: ImportNotes) -> NotesImported:
    shelf = shelf_of(workspace, command.agent)
    store, projects = shelf.built_in(_CANNOT), await shelf.projects()
    added = updated = unchanged = 0
    changes: list[tuple[Labels, Labels]] = []
    skipped: list[str] = []
    try:
        async with store.changing:
            async for step in _steps(shelf, command, projects):
                await shelf.save(store, step.drafts)
                new = sum(draft.id is None for draft in step.drafts)
                added, updated = added + new, updated + len(step.drafts) - new
                unchanged += step.unchanged
                changes += step.changes
                skipped += step.skipped
                workspace.services.events.publish(ImportProgress(shelf.hosted.did, step.done, step.total))
    finally:
        shelf.announce()
    foreseen = shelf.audience.foresee(changes, hint_for(command.labels.project, projects))
    return NotesImported(
        added=added,
        updated=updated,
        unchanged=unchanged,
        skipped=tuple(skipped),
        gains=foreseen.gains,
        hint=foreseen.hint,
    )


async def _steps(shelf: Shelf, command: ImportNotes, projects: Collection[str]) -> AsyncIterator[_Step]:
    """A few files at a time, so that a large folder is never in memory whole."""
    store = shelf.built_in(_CANNOT)
    relabelled(Labels(), command.labels, projects)
    files, unreadable = await asyncio.to_thread(_find, command.paths)
    claimed: set[str] = set()
    for start in range(0, len(files), _FILES_PER_STEP):
        some = files[start : start + _FILES_PER_STEP]
        step = _Step(start + len(some), len(files), skipped=[] if start else unreadable)
        drafts = await asyncio.to_thread(_read, some, projects, step.skipped)
        for position, draft in enumerate(drafts):
            # A copy of an exported file is a note of its own.
            if draft.source_path in claimed:
                drafts[position] = replace(draft, source_path=None)
            elif draft.source_path:
                claimed.add(draft.source_path)
        for draft, earlier in zip(drafts, await store.imported(drafts), strict=True):
            note, stated = earlier or (None, None)
            kept = _merged(note.labels, stated, draft.labels) if note and stated else draft.labels
            labels = _no_wider(relabelled(kept, command.labels, projects), kept, draft)
            same_text = note is not None and note.text.strip() == draft.text.strip()
            if note and same_text and labels == note.labels and stated in (None, draft.stated):
                step.unchanged += 1
                continue
            step.drafts.append(replace(draft, id=note.id if note else None, labels=labels))
            step.changes.append((note.labels if note and same_text else Labels(), labels))
        yield step


def _merged(now: Labels, stated_before: Labels, stated: Labels) -> Labels:
    """Only what has changed in the file changes the note, so a retag made in the app survives."""
    parts = zip(astuple(now), astuple(stated_before), astuple(stated), strict=True)
    return Labels(*(current if old == new else new for current, old, new in parts))


def _no_wider(chosen: Labels, kept: Labels, draft: Draft) -> Labels:
    """One choice for the batch must not open the few files that are marked as sensitive."""
    tier = chosen.tier if kept.tier in OPEN_TIERS else strictest((chosen.tier, kept.tier))
    return Labels(None if draft.marked_private else chosen.project, tier, chosen.tags)


def _find(paths: Sequence[str]) -> tuple[list[Path], list[str]]:
    """The files, and a sentence for each link or unreadable folder that was left out."""
    unreadable: list[str] = []

    def note_error(error: OSError) -> None:
        unreadable.append(storable(f"{error.filename} cannot be read: {error.strerror}."))

    def within(path: Path) -> Iterator[Path]:
        if not path.exists():
            raise Problem(f"{path} does not exist.", "Check its name.", code="bad_note")
        if not path.is_dir():
            if path.suffix.lower() not in SUFFIXES:
                raise Problem(f"{path} is not a Markdown or text file.", "Its name must end in .md or .txt.")
            yield path.resolve()
        for folder, folders, names in os.walk(path.resolve(), onerror=note_error) if path.is_dir() else ():
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
                if file.suffix.lower() in SUFFIXES:
                    if file.is_symlink():
                        unreadable.append(storable(f"{file} is a link. Import what it points to by name."))
                    else:
                        yield file

    files = list(
        dict.fromkeys(islice((file for path in paths for file in within(Path(path))), MAX_FILES + 1))
    )
    if len(files) > MAX_FILES:
        raise Problem(f"There are more than {MAX_FILES:,} files.", "Import one folder at a time.")
    if not files:
        cause = unreadable[0] if unreadable else "There are no Markdown or text files there."
        raise Problem(cause, "Choose files whose names end in .md or .txt.", code="bad_note")
    return files, unreadable


def _read(files: Sequence[Path], projects: Collection[str], skipped: list[str]) -> list[Draft]:
    drafts = []
    for file in files:
        try:
            drafts.append(read_note(file, projects))
        except Problem as problem:
            skipped.append(storable(str(problem)))
    return drafts
