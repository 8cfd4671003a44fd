"""Holding the files that may be notes which version 1 forgot. All that it left is a gap in the ids.

The migration stores each missing id as a forgotten note that may be anywhere, which is how a typed note
looks too. A folder's files are put in doubt when it is first read, and only then.
"""

import os
import sqlite3
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from arp_desktop.notes import store, traces
from arp_desktop.notes.document import on_note
from arp_desktop.notes.traces import NO_NOTE, Sign
from arp_desktop.store.database import Database
from arp_desktop.system.birth import made_after

DOUBT = on_note("it may be a note that you forgot in 0.1.0; forget that again, and share the rest")

_READ_BY_VERSION_1 = (".md", ".markdown", ".txt", ".text")


def record_gaps(db: sqlite3.Connection) -> None:
    """Ties a gap to one folder if its files there explain it, since an import gave out ids in order."""
    missing = traces.notes_with(db, Sign.ANYWHERE)
    for _, run in groupby(enumerate(missing), lambda each: each[1] - each[0]):
        ids = [note for _, note in run]
        sides = (
            note.details.file for note in store.by_id(db, (ids[0] - 1, ids[-1] + 1)) if not note.screened
        )
        files = [Path(file.path) for file in sides if file]
        if len(files) == 2 and _files_between(db, *files) == len(ids):
            for note in ids:
                traces.wipe(db, note)
                traces.leave_paths(db, note, Sign.FOLDER, [str(files[0].parent)])


def _files_between(db: sqlite3.Connection, first: Path, last: Path) -> int:
    """How many without a note lie between two in one folder. If too few, the gap was some other import."""
    with suppress(OSError):
        if first.parent == last.parent:
            between = (str(file) for file in first.parent.iterdir() if first.name < file.name < last.name)
            return sum(_could_be_imported(path) and not store.by_file(db, path) for path in between)
    return 0


def in_doubt(db: sqlite3.Connection, paths: Iterable[str]) -> list[str]:
    """Those of these files that have no note, and may have had one."""
    if not _has_gaps(db):
        return []
    upgraded_ns = cache(partial(_upgraded_ns, db))

    def may_be_forgotten(path: str) -> bool:
        if traces.first_at(db, Sign.IN_DOUBT, [path]) is not None:
            return True
        since = upgraded_ns(Path(path).parent)
        return since is not None and not _is_newer(path, since)

    return [p for p in paths if _could_be_imported(p) and may_be_forgotten(p) and not store.by_file(db, p)]


async def record_first_reading(
    database: Database, folders: Collection[str], files: Iterable[str], passed_over: Collection[str]
) -> None:
    """Fixes which files are in doubt, so that those which appear in these folders later are not.

    `passed_over` are the files and subfolders that are not read now, and may be one day.
    """

    def plan(db: sqlite3.Connection) -> dict[Sign, list[str]]:
        unread = [each for each in folders if not _was_listed(db, Path(each))] if _has_gaps(db) else []
        if not unread:
            return {}
        subfolders = (Path(each) for each in passed_over if os.path.isdir(each))  # noqa: PTH112
        return {
            Sign.IN_DOUBT: in_doubt(db, (*files, *passed_over)),
            Sign.NOT_LISTED: [str(each) for each in subfolders if not _was_listed(db, each)],
            Sign.LISTED: unread,
        }

    def write(db: sqlite3.Connection) -> None:
        for sign, paths in planned.items():
            traces.leave_paths(db, NO_NOTE, sign, paths)

    if planned := await database.scan(plan):
        await database.write_off_loop(write)


def _has_gaps(db: sqlite3.Connection) -> bool:
    return traces.has_any(db, Sign.ANYWHERE) or traces.has_any(db, Sign.FOLDER)


def _gap_for(db: sqlite3.Connection, folder: Path) -> int | None:
    near = traces.first_at(db, Sign.FOLDER, map(str, (folder, *folder.parents)))
    return near or min(traces.notes_with(db, Sign.ANYWHERE, limit=1), default=None)


def _upgraded_ns(db: sqlite3.Connection, folder: Path) -> int | None:
    """When the gaps were found, if one may be in this folder and it has not been read since."""
    gap = store.former(db, _gap_for(db, folder) or NO_NOTE)
    return int(gap.record.created_at * 1e9) if gap and not _was_listed(db, folder) else None


def _was_listed(db: sqlite3.Connection, folder: Path) -> bool:
    for each in map(str, (folder, *folder.parents)):
        for sign in (Sign.LISTED, Sign.NOT_LISTED):
            if traces.first_at(db, sign, [each]) is not None:
                return sign is Sign.LISTED
    return False


def _could_be_imported(path: str) -> bool:
    return path.lower().endswith(_READ_BY_VERSION_1)


def _is_newer(path: str, time_ns: int) -> bool:
    """Its folder must be new too, since many editors save by putting a new file in the old one's place."""
    with suppress(OSError):
        file = Path(path)
        return file.lstat().st_mtime_ns > time_ns and all(
            _made_after(p, time_ns) for p in (file, file.parent)
        )
    return False


def _made_after(path: Path, time_ns: int) -> bool:
    status = path.lstat()
    made = status.st_ctime if sys.platform == "win32" else getattr(status, "st_birthtime", 0)
    return made * 1e9 > time_ns or made_after(str(path), time_ns)
