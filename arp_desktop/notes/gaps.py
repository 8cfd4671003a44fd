"""Where version 1 forgot a note. All that it left is a gap in the ids, which an import gave out in order.

So the file was near those of the notes on each side of the gap, and any old file there may be it.
"""

import os
import sqlite3
from pathlib import Path

from arp_desktop.notes import store, traces
from arp_desktop.notes.record import Record
from arp_desktop.notes.store import Former

_READ_BY_VERSION_1 = (".md", ".markdown", ".txt", ".text")
# Each run of unused ids, by the ids on each side. One past the highest ever given stands for the end.
_GAPS = """
    WITH used (id) AS (
        SELECT id FROM notes UNION SELECT id FROM former_notes
        UNION SELECT seq + 1 FROM sqlite_sequence WHERE name = 'notes'
    )
    SELECT * FROM (SELECT lag(id, 1, 0) OVER (ORDER BY id) AS before, id FROM used) WHERE id > before + 1"""


def record_gaps(db: sqlite3.Connection) -> None:
    """Stores each as a note that was forgotten now, with the folders in which its file may be."""
    for before, after in db.execute(_GAPS).fetchall():
        files = (note.details.file for note in store.by_id(db, (before, after)) if not note.screened)
        if folders := {str(Path(file.path).parent) for file in files if file}:
            folders |= _imported_together(folders)
            store.put_former(db, Former(Record(id=before + 1), forgotten=True))
            traces.leave_folders(db, before + 1, folders)


def _imported_together(folders: set[str]) -> set[str]:
    """The folder that holds them both, since a whole subfolder of it may have been between them."""
    try:
        common = os.path.commonpath(list(folders))
    except ValueError:  # They are on two drives.
        return set()
    # They came from two imports, and everything that the owner has would be in doubt.
    return set() if Path.home().resolve().is_relative_to(common) else {common}


def that_may_be(db: sqlite3.Connection, path: str, modified_at: float) -> set[int]:
    """Gaps whose note this file may have been. Of those in one folder, the first stands for all."""
    if not path.lower().endswith(_READ_BY_VERSION_1):
        return set()
    gaps = ((note, store.former(db, note)) for note in traces.first_in_folders_above(db, path))
    return {note for note, gap in gaps if gap and modified_at <= gap.record.created_at}
