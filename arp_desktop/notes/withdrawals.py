"""Giving a backup's notes.db what the owner has forgotten or kept back in the one that it replaces.

Notes are matched by source path, since the two may have given one id to different notes.
"""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from arp_desktop.notes import store, traces
from arp_desktop.notes.folders import records
from arp_desktop.notes.folders.records import Folder
from arp_desktop.notes.intake import FORGOTTEN
from arp_desktop.notes.marks import marks_in_tags
from arp_desktop.notes.model import Labels
from arp_desktop.notes.record import Details, Record
from arp_desktop.notes.store import Former
from arp_desktop.policy.access import OPEN_TIERS, strictest


class Carried(NamedTuple):
    # Their copies in Activity are still to be erased.
    forgotten: list[Record]
    narrowed_notes: int
    narrowed_folders: list[str]


def carry_over(restored: sqlite3.Connection, here: sqlite3.Connection) -> Carried:
    to_forget, narrowed = [], 0
    ids = dict(restored.execute("SELECT source_path, id FROM former_notes"))
    ids |= restored.execute("SELECT source_path, id FROM notes")
    for record, forgotten in _all_known(here):
        number = ids.get(record.source_path)
        if number and (saved := next(iter(store.by_id(restored, [number])), None)):
            if forgotten:
                to_forget.append(saved)
            elif (labels := _stricter(saved, record)) != saved.labels:
                store.relabel(restored, saved, labels)
                narrowed += 1
            else:
                continue
        elif forgotten or record.details.labelling.retags.restrict:
            # The backup does not have its file as a note, and would read it as a new one.
            number = number or store.reserve_id(restored)
            if not ((former := store.former(restored, number)) and former.forgotten):
                kept = Details(labelling=record.details.labelling)
                store.put_former(restored, Former(replace(record, id=number, details=kept), forgotten))
        else:
            continue
        assert record.id
        traces.copy(here, record.id, restored, number)
    # Now and not by the erasure, or a restore that is cut off and done again would find them unforgotten.
    store.remove(restored, to_forget, forgotten=True)
    records.leave_out(restored, [note.id for note in to_forget if note.id], FORGOTTEN)
    return Carried(to_forget, narrowed, list(_narrow_folders(restored, here)))


def _all_known(db: sqlite3.Connection) -> Iterator[Former]:
    # A forgotten note comes back under its source path if an export of it is imported.
    gone = "SELECT id FROM former_notes WHERE source_path NOT IN (SELECT source_path FROM notes)"
    yield from filter(None, (store.former(db, number) for (number,) in db.execute(gone)))
    for (number,) in db.execute("SELECT id FROM notes"):
        yield Former(store.by_id(db, [number])[0], forgotten=False)


def _stricter(saved: Record, here: Record) -> Labels:
    """Two projects count as none."""
    ours, theirs = saved.labels, here.labels
    if saved.folder and saved.details.labelling.retags == here.details.labelling.retags:
        return ours  # Any difference comes from its file or its folder, which are read again.
    marks = (tag for tag in theirs.tags if tag not in ours.tags and marks_in_tags([tag]))
    return Labels(
        ours.project if ours.project == theirs.project else None,
        ours.tier if theirs.tier in OPEN_TIERS else strictest((ours.tier, theirs.tier)),
        (*ours.tags, *marks),
    )


def _narrow_folders(restored: sqlite3.Connection, here: sqlite3.Connection) -> Iterator[str]:
    """Leaves each followed folder only the projects that it has on both sides. Yields those that lose one."""
    followed = {folder.path: folder for folder in records.folders(here)}
    removed = {path for (path,) in here.execute("SELECT source_path FROM former_notes")}
    for saved in records.folders(restored):
        if not (now := followed.get(saved.path)):
            notes = restored.execute("SELECT source_path FROM notes WHERE folder = ?", (saved.id,))
            paths = {path for (path,) in notes}
            if not paths or not paths <= removed:
                continue
            now = saved._replace(project=None, subfolders={})  # It is no longer followed.
        if (common := _in_common(saved, now)) != saved:
            records.set_projects(restored, common)
            yield saved.path


def _in_common(saved: Folder, now: Folder) -> Folder:
    if saved.project and saved.project == now.project:
        return saved
    subfolders = {
        name: project
        for name, project in {**now.subfolders, **saved.subfolders}.items()
        if saved.project_of(f"{name}/") == now.project_of(f"{name}/") == project
    }
    return saved._replace(project=None, subfolders=subfolders)
