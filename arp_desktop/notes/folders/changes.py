"""What differs between a followed folder and what was last seen of it."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import astuple

from arp_desktop.errors import Problem
from arp_desktop.notes.files import Stamp
from arp_desktop.notes.folders import records
from arp_desktop.notes.folders.records import Folder, Seen
from arp_desktop.notes.folders.walk import IGNORE_FILE, Listing, parent_of, walk
from arp_desktop.notes.readers import may_take_long


@dataclass
class Changes:
    # Each with what was last seen at its path.
    to_read: dict[str, Seen] = field(default_factory=dict)
    gone: dict[str, Seen] = field(default_factory=dict)
    # Those to read that may take long.
    slow: set[str] = field(default_factory=set)
    # Subfolders, and what is left out by its name.
    listed: dict[str, Seen] = field(default_factory=dict)
    # Files in a subfolder that cannot be listed, with the reason.
    out_of_reach: dict[str, tuple[Seen, str]] = field(default_factory=dict)
    # Only after a look at everything: the folders that were listed, and which one the top one is.
    entered: set[str] | None = None
    identity: str = ""


def changes_in(db: sqlite3.Connection, folder: Folder, touched: Collection[str], everything: bool) -> Changes:
    """Looks only beside the touched paths, if that is enough. Raises a Problem for a folder out of reach."""
    if touched and not everything and not any(path.rpartition("/")[2] == IGNORE_FILE for path in touched):
        parents = set(map(parent_of, touched))
        listing = walk(folder.path, parents)
        changes = _compare(listing, records.seen(db, folder.id, parents), touched)
        same_subfolders = not any(path.endswith("/") for path in (*changes.listed, *changes.gone))
        # With no file left, the drive may have gone.
        if listing.entered == parents and listing.files and same_subfolders:
            return changes
    identity = records.identity_of(folder.path)
    listing, seen = walk(folder.path), records.seen(db, folder.id, None)
    if "" not in listing.entered:
        raise Problem(f"It {listing.unreadable.get('', 'is missing, or its drive is unplugged')}.")
    if not listing.files and seen and identity != folder.identity:
        raise Problem("It is empty, as if its drive were unplugged.")
    changes = _compare(listing, seen, touched)
    changes.entered, changes.identity = listing.entered, identity
    return changes


def written(stamp: Stamp | None) -> str:
    return "%d %d %d %d" % astuple(stamp) if stamp else ""  # noqa: UP031


def inode_in(stamp: str) -> str:
    return stamp.rpartition(" ")[2]


def _compare(listing: Listing, seen: dict[str, Seen], touched: Collection[str]) -> Changes:
    """A file that was `touched` is read even if its stamp is the same, since clocks are coarse."""
    changes = Changes()
    for path, stamp in listing.files.items():
        last = seen.pop(path, None)
        if last is None or last.stamp != written(stamp) or path in touched:
            changes.to_read[path] = last or Seen()
            if may_take_long(path, stamp.size):
                changes.slow.add(path)
    listed = {f"{path}/": Seen(str(inode)) for path, inode in listing.subfolders.items()}
    listed |= {path: Seen(left_out=why) for path, why in listing.left_out.items()}
    listed |= {f"{path}/": Seen(left_out=why) for path, why in listing.unreadable.items()}
    for path, now in listed.items():
        if (last := seen.pop(path, None)) != now:
            changes.listed[path] = now
            if last and last.note:
                changes.gone[path] = last
    for path, last in seen.items():
        above = parent_of(path)
        while above and above not in listing.unreadable:
            above = parent_of(above)
        if not (above and last.note):
            changes.gone[path] = last
        elif last.stamp:
            changes.out_of_reach[path] = (last, f"is in a folder that {listing.unreadable[above]}")
    return changes
