"""Importing files as notes, once."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from arp_desktop.control.command import Confirmation
from arp_desktop.control.events import Event
from arp_desktop.control.folders import LeftOut
from arp_desktop.control.notes import (
    Foreseen,
    ImportNotes,
    ImportProgress,
    NextImportProgress,
    NotesImported,
    Relabel,
)
from arp_desktop.errors import Problem
from arp_desktop.notes import gaps, store
from arp_desktop.notes.commands.agent_notes import AgentNotes, notes_of, notes_with_fresh_peers
from arp_desktop.notes.commands.visibility import ask_if_anyone_gains
from arp_desktop.notes.folders.leaving_out import EMPTY
from arp_desktop.notes.folders.walk import MAX_FILES, on_disk, walk
from arp_desktop.notes.intake import FORGOTTEN, IncomingFile, Intake, StaysForgotten, Taken, reading_order
from arp_desktop.notes.labels import hint_for, relabelled
from arp_desktop.notes.model import Labels
from arp_desktop.notes.notebook import Notebook
from arp_desktop.notes.readers import KINDS, SUFFIXES
from arp_desktop.notes.readers.process import FileRead, Outcome, Unreadable
from arp_desktop.notes.record import Record, Screened, origin_of
from arp_desktop.notes.storage import MANY_FILES
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.policy.access import OPEN_TIERS, strictest
from arp_desktop.wording import storable

_CANNOT = "import files into it"
_LONGEST_WAIT_S = 0.25
_FOLLOWED = "is in a followed folder, and so a note already"


@dataclass
class _Files:
    """The files that an import's paths stand for, and those that it passes over, each with why."""

    # Each file, with the names of the folders that lead to it.
    files: dict[str, Sequence[str]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)


@dataclass
class _Tally:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    held: int = 0
    retagged: int = 0
    # Labels before and after. New text counts as private before, and a held note as private.
    changes: list[tuple[Labels, Labels]] = field(default_factory=list)

    def count(self, before: Record | None, after: Record) -> None:
        was, now = before and Screened(before), Screened(after)
        same_text = was and (was.record.text.strip(), was.shareable) == (after.text.strip(), now.shareable)
        if was is None:
            self.added += 1
        elif same_text and was.labels == now.labels:
            self.unchanged += 1
        else:
            self.updated += 1
        self.held += bool(now.labels.project and (now.held or now.findings))
        self.retagged += now.labels.project != after.details.labelling.given.project
        if not now.held:
            self.changes.append((was.labels if was and same_text else Labels(), now.labels))


class _Import:
    def __init__(self, agent_notes: AgentNotes, command: ImportNotes, projects: Collection[str]) -> None:
        relabelled(Labels(), command.labels, projects)
        self._agent_notes = agent_notes
        self._notebook = agent_notes.require_notebook(_CANNOT)
        self._command = command
        self._projects = projects
        self.found = _Files()
        self.forgotten: set[str] = set()
        self.tally = _Tally()

    async def steps(self, *, saving: bool) -> AsyncGenerator[int, None]:
        """Reads a few files at a time, to bound memory, and yields how many have been read so far."""
        storage = self._notebook.storage
        self.found = await asyncio.to_thread(_find_files, self._command.paths, self._notebook)
        known = await storage.database.scan(self._imported_before)
        if not (self.found.files or known):
            raise _nothing_to_import(self.found)
        if saving:
            found = self.found
            passed_over = found.left_out | found.unreadable
            await gaps.record_first_reading(storage.database, found.folders, found.files, passed_over)
        # New files go before known ones, whose old wording may be what gives a new one away.
        paths = sorted(
            self.found.files, key=lambda path: (bool(known) and origin_of(path) in known, reading_order(path))
        )
        place = partial(_with_batch_labels, self._command.labels, self._projects)
        intake, done = Intake(self._projects, place, self.found.files), 0
        async with aclosing(storage.read_files([(path, "") for path in paths])) as reading:
            async for outcomes in reading:
                files = list(zip(paths[done : (done := done + len(outcomes))], outcomes, strict=True))
                async with storage.changing:
                    notes, forgotten = await storage.database.scan(
                        partial(self._plan, intake=intake, files=files)
                    )
                    if saving:
                        await self._agent_notes.save(self._notebook, notes)
                        for each in forgotten:
                            await storage.database.write(each.leave_traces)
                yield done
        if saving and done >= MANY_FILES:
            await storage.merge_index()

    async def hold_what_has_gone(self) -> None:
        """Holds back the notes from an earlier import of these folders whose files were not found now."""
        storage = self._notebook.storage
        known = await storage.database.scan(self._imported_before)
        for path in self.found.files if known else ():
            known.pop(origin_of(path), None)
        self.tally.held += await self._notebook.hold_missed(list(known.values()), self.found.left_out)

    def _imported_before(self, db: sqlite3.Connection) -> dict[str, int]:
        return {
            origin: n for each in self.found.folders for origin, n in store.imported_from(db, each).items()
        }

    def _plan(
        self, db: sqlite3.Connection, intake: Intake, files: Sequence[tuple[str, Outcome]]
    ) -> tuple[list[Record], list[StaysForgotten]]:
        notes, forgotten = [], []
        for path, outcome in files:
            if isinstance(outcome, Unreadable):
                self.found.unreadable[path] = outcome.why
                if note := store.by_file(db, path):
                    notes.append(note.with_details(unreadable=outcome.why))
                    self.tally.held += bool(note.labels.project)
            elif isinstance(outcome, FileRead):
                match intake.take(db, IncomingFile(path, outcome, self.found.files[path])):
                    case StaysForgotten() as taken:
                        self.found.left_out[path] = FORGOTTEN
                        self.forgotten.add(path)
                        forgotten.append(taken)
                    case Taken(before, _) if before and before.folder:
                        self.found.left_out[path] = "is the export of a followed note"
                    case Taken(before, after):
                        after = _kept_private(after) if self._command.labels.private else after
                        self.tally.count(before, after)
                        notes += [after] if after != before else []
        return notes, forgotten


async def foresee_import(workspace: Workspace, command: ImportNotes) -> Foreseen:
    """Reads the files without saving them, and works out who would see more notes."""
    agent_notes = await notes_with_fresh_peers(workspace, command.agent)
    projects = await agent_notes.projects()
    importing = _Import(agent_notes, command, projects)
    async with aclosing(importing.steps(saving=False)) as steps:
        async for _ in steps:
            pass
    return agent_notes.visibility.gains_from(
        importing.tally.changes, hint_for(command.labels.project, projects)
    )


async def _confirm_import(workspace: Workspace, command: ImportNotes) -> Confirmation | None:
    question = f"Import notes that {workspace.agents.find(command.agent).name} will share?"
    return ask_if_anyone_gains(await foresee_import(workspace, command), question, "Import")


@handler(widening=_confirm_import)
async def import_notes(workspace: Workspace, command: ImportNotes) -> NotesImported:
    agent_notes = notes_of(workspace, command.agent)
    projects = await agent_notes.projects()
    importing = _Import(agent_notes, command, projects)
    try:
        async with aclosing(importing.steps(saving=True)) as steps:
            async for done in steps:
                workspace.services.events.publish(
                    ImportProgress(agent_notes.agent.did, done, len(importing.found.files))
                )
        await importing.hold_what_has_gone()
    finally:
        agent_notes.announce_change()
    found, tally = importing.found, importing.tally
    foreseen = agent_notes.visibility.gains_from(tally.changes, hint_for(command.labels.project, projects))
    return NotesImported(
        added=tally.added,
        updated=tally.updated,
        unchanged=tally.unchanged,
        held=tally.held,
        retagged=tally.retagged,
        skipped=tuple(storable(f"{path} {why}.") for path, why in found.unreadable.items()),
        left_out=tuple(
            LeftOut(storable(path), why, path in importing.forgotten)
            for path, why in sorted(found.left_out.items())
        ),
        gains=foreseen.gains,
        hint=foreseen.hint,
    )


def _with_batch_labels(batch: Relabel, projects: Collection[str], _: IncomingFile, labels: Labels) -> Labels:
    """Applies the batch's labels to one file's own, but never lowers a confidential or personal tier."""
    chosen = relabelled(labels, batch, projects)
    tier = chosen.tier if labels.tier in OPEN_TIERS else strictest((chosen.tier, labels.tier))
    return Labels(chosen.project, tier, chosen.tags)


def _kept_private(note: Record) -> Record:
    return note.retagged(Labels(None, note.labels.tier, note.labels.tags))


def _nothing_to_import(found: _Files) -> Problem:
    reasons = (storable(f"{path} {why}.") for path, why in (found.unreadable | found.left_out).items())
    return Problem(f"There are no {KINDS} files to import there.", next(reasons, ""), code="bad_note")


@handler()
async def next_import_progress(workspace: Workspace, command: NextImportProgress) -> ImportProgress | None:
    """Waits a moment for the import's next step. It is for another process, which gets no events."""
    agent = workspace.agents.find(command.agent).did
    steps: asyncio.Queue[ImportProgress] = asyncio.Queue()

    def on_event(event: Event) -> None:
        if isinstance(event, ImportProgress) and event.agent == agent:
            steps.put_nowait(event)

    unsubscribe = workspace.services.events.subscribe(on_event)
    try:
        async with asyncio.timeout(_LONGEST_WAIT_S):
            return await steps.get()
    except TimeoutError:
        return None
    finally:
        unsubscribe()


def _find_files(typed: Sequence[str], notebook: Notebook) -> _Files:
    chosen, paths = _Files(), list(map(Path, typed))
    for path in paths:
        if not os.path.lexists(path):
            raise Problem(f"{path} does not exist.", "Check its name.", code="bad_note")
    if len(paths) == 1:
        _add_one(chosen, paths[0])
    else:
        places = [
            path.resolve() if path.name == ".." else path.parent.resolve() / path.name for path in paths
        ]
        for drive in {place.anchor for place in places}:
            _add_several(chosen, [place for place in places if place.anchor == drive])
    for file in [each for each in chosen.files if notebook.follower_of(each)]:
        del chosen.files[file]
        chosen.left_out[file] = _FOLLOWED
    return chosen


def _add_one(chosen: _Files, typed: Path) -> None:
    path = typed.resolve()
    if path.is_dir():
        _add_folder(chosen, str(path))
    elif path.suffix.lower() in SUFFIXES:
        chosen.files[str(path)] = ()
    else:
        raise Problem(f"{typed} is not a {KINDS} file.", "Check the ending of its name.", code="bad_note")


def _add_several(chosen: _Files, paths: Sequence[Path]) -> None:
    """Adds paths under their common folder's rules: `folder/*` must not open what `folder` leaves out."""
    root = os.path.commonpath([path.parent for path in paths])
    below = [path.relative_to(root).parts for path in paths]
    listing = walk(root, {"/".join(names[:count]) for names in below for count in range(len(names))})
    # An empty file is read, so that the note which it once was is held.
    reasons = {path.rstrip("/"): why for path, why in listing.left_out.items() if why != EMPTY}
    for path, names in zip(paths, below, strict=True):
        leading = ["/".join(names[:count]) for count in range(len(names) + 1)]
        if why := next(filter(None, map(reasons.get, leading)), None):
            chosen.left_out[str(path)] = why if leading[-1] in reasons else f"is in a folder that {why}"
        elif why := listing.unreadable.get(leading[-2]):
            chosen.unreadable[str(path)] = f"is in a folder that {why}"
        elif path.is_dir():
            _add_folder(chosen, root, leading[-1])
        else:
            chosen.files[str(path)] = names[:-1]
        if len(chosen.files) > MAX_FILES:
            raise Problem(f"There are more than {MAX_FILES:,} files.", "Import one folder at a time.")


def _add_folder(chosen: _Files, root: str, start: str = "") -> None:
    listing = walk(root, start=start)
    chosen.folders.append(on_disk(root, start))
    chosen.files |= {on_disk(root, path): tuple(path.split("/")[:-1]) for path in listing.files}
    chosen.left_out |= {on_disk(root, path): why for path, why in listing.left_out.items()}
    chosen.unreadable |= {on_disk(root, path): why for path, why in listing.unreadable.items()}
