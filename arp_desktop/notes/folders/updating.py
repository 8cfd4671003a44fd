"""Finding what has changed in a followed folder, and bringing its notes in line."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import astuple, replace

from arp_desktop.errors import Problem
from arp_desktop.notes import gaps, store
from arp_desktop.notes.files import Stamp, has_changed
from arp_desktop.notes.folders import records
from arp_desktop.notes.folders.records import Folder, Seen
from arp_desktop.notes.folders.walk import IGNORE_FILE, Listing, Paths, on_disk, parent_of, walk
from arp_desktop.notes.intake import FORGOTTEN, IncomingFile, Intake, StaysForgotten, reading_order
from arp_desktop.notes.model import Labels
from arp_desktop.notes.readers import may_take_long
from arp_desktop.notes.readers.process import FileRead, Outcome, Unchanged, Unreadable
from arp_desktop.notes.record import Record
from arp_desktop.notes.storage import MANY_FILES, Storage, in_steps
from arp_desktop.system.birth import made_after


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
    listing = walk(folder.path)
    if "" not in listing.entered:
        raise Problem(f"It {listing.unreadable.get('', 'is missing, or its drive is unplugged')}.")
    if not listing.files and identity != folder.identity and list(records.seen(db, folder.id, None)):
        raise Problem("It is empty, as if its drive were unplugged.")
    changes = _compare(listing, records.seen(db, folder.id, None), touched)
    changes.entered, changes.identity = listing.entered, identity
    return changes


def written(stamp: Stamp | None) -> str:
    return "%d %d %d %d" % astuple(stamp) if stamp else ""  # noqa: UP031


def inode_in(stamp: str) -> str:
    return stamp.rpartition(" ")[2]


def _took_over_inode(path: str, gone: str) -> bool:
    """Whether the file is younger than the one with the stamp `gone`, and so is not that one renamed."""
    return made_after(path, Stamp(*map(int, gone.split())).changed_ns)


def _compare(listing: Listing, rows: Iterable[tuple[str, Seen]], touched: Collection[str]) -> Changes:
    """A file that was `touched` is read even if its stamp is the same, since clocks are coarse."""
    changes = Changes()
    # Nearly all rows are of unchanged files, and are not kept.
    differing, seen = dict(listing.files), {}
    for path, last in rows:
        if (stamp := differing.get(path)) and last.stamp == written(stamp) and path not in touched:
            del differing[path]
        else:
            seen[path] = last
    for path, stamp in differing.items():
        changes.to_read[path] = seen.pop(path, Seen())
        if may_take_long(path, stamp.size):
            changes.slow.add(path)
    listed = {f"{path}/": Seen(str(inode)) for path, inode in listing.subfolders.items()}
    listed |= {path: Seen(left_out=why) for path, why in listing.left_out.items()}
    listed |= {f"{path}/": Seen(left_out=why) for path, why in listing.unreadable.items()}
    for path, now in listed.items():
        if (before := seen.pop(path, None)) != now:
            changes.listed[path] = now
            if before and before.note:
                changes.gone[path] = before
    for path, last in seen.items():
        above = parent_of(path)
        while above and above not in listing.unreadable:
            above = parent_of(above)
        if not (above and last.note):
            changes.gone[path] = last
        elif last.stamp:
            changes.out_of_reach[path] = (last, f"is in a folder that {listing.unreadable[above]}")
    return changes


Progress = Callable[[int, int], None]


class Update:
    """Notes are saved before their files' rows, so an update that is cut off is done again."""

    def __init__(self, storage: Storage, folder: Folder, changes: Changes, progress: Progress) -> None:
        self._storage = storage
        self._folder = folder
        self._changes = changes
        self._progress = progress
        self._done = 0
        paths = [on_disk(folder.path, path) for path in changes.to_read]
        self._intake = Intake({folder.project or "", *folder.subfolders.values()}, self._place, paths)
        self._gone_by_inode_or_name: dict[str, list[int]] = defaultdict(list)
        self._gone_stamps: dict[str, str] = {}

    async def run(self) -> None:
        changes = self._changes
        if changes.entered is not None:
            root = self._folder.path
            entered = [on_disk(root, path) for path in changes.entered]
            files = (on_disk(root, path) for path in changes.to_read)
            left_out = [on_disk(root, path) for path, seen in changes.listed.items() if seen.left_out]
            await gaps.record_first_reading(self._storage.database, entered, files, left_out)
        # What has gone goes first, so that a renamed file finds its note free.
        for paths in in_steps(list(changes.gone)):
            await self._remove(paths)
        for paths in in_steps(list(changes.listed)):
            await self._put({path: changes.listed[path] for path in paths})
        for paths in in_steps(list(changes.out_of_reach)):
            away = {path: changes.out_of_reach[path] for path in paths}
            await self._take([(path, last, Unreadable(why, None)) for path, (last, why) in away.items()])
        order = self._in_order(changes.to_read.keys() - changes.slow)
        async with aclosing(self._storage.read_files(list(map(self._file, order)))) as steps:
            async for outcomes in steps:
                paths = order[self._done : self._done + len(outcomes)]
                await self._take_read(paths, outcomes)
        if len(order) >= MANY_FILES:
            await self._storage.merge_index()

    @property
    def slow(self) -> list[str]:
        """What `run` leaves for `read_slow` and `take_slow`."""
        return self._in_order(self._changes.slow)

    async def read_slow(self, path: str) -> Outcome:
        return (await self._storage.reader.read([self._file(path)]))[0]

    async def take_slow(self, path: str, outcome: Outcome) -> bool:
        """False if the file has moved on while it was read."""
        root = self._folder.path
        if await asyncio.to_thread(
            lambda: has_changed(on_disk(root, path), outcome.stamp) or not Paths(root).admit(path)
        ):
            return False
        await self._take_read([path], [outcome])
        return True

    def _in_order(self, paths: Iterable[str]) -> list[str]:
        """New files go before edited ones, whose old wording may be what gives a new one away."""
        return sorted(paths, key=lambda path: (bool(self._changes.to_read[path].note), reading_order(path)))

    def _file(self, path: str) -> tuple[str, str]:
        return on_disk(self._folder.path, path), self._changes.to_read[path].digest

    async def _take_read(self, paths: Sequence[str], outcomes: Sequence[Outcome]) -> None:
        to_read = self._changes.to_read
        await self._take(list(zip(paths, map(to_read.__getitem__, paths), outcomes, strict=True)))
        self._done += len(paths)
        self._progress(self._done, len(to_read))

    def _place(self, incoming: IncomingFile, labels: Labels) -> Labels:
        return replace(labels, project=self._folder.project_of(self._folder.below(incoming.path) or ""))

    async def _remove(self, paths: Sequence[str]) -> None:
        gone = {last.note: path for path in paths if (last := self._changes.gone[path]).note}
        for note, path in gone.items():
            stamp = self._changes.gone[path].stamp
            self._gone_stamps[inode_in(stamp)] = stamp
            for sign in (inode_in(stamp), path.rpartition("/")[2]):
                self._gone_by_inode_or_name[sign].append(note)
        async with self._storage.changing:
            await self._storage.remove(
                [r for r in await self._storage.load(list(gone)) if self._is_at(r, gone)]
            )
            await self._storage.database.write(
                partial(records.drop_seen, folder=self._folder.id, paths=paths)
            )
        self._storage.announce()

    def _is_at(self, record: Record, paths: dict[int, str]) -> bool:
        file = record.details.file
        return bool(file and record.id and file.path == on_disk(self._folder.path, paths[record.id]))

    async def _take(self, files: Sequence[tuple[str, Seen, Outcome]]) -> None:
        rows: dict[str, Seen] = {}
        notes: dict[str, Record] = {}
        forgotten: list[StaysForgotten] = []

        def plan(db: sqlite3.Connection) -> None:
            for path, last, outcome in files:
                stamp, where = written(outcome.stamp), on_disk(self._folder.path, path)
                match outcome:
                    case Unchanged() if stamp != last.stamp:
                        # `last` is from before the lock, and the note may have been forgotten since.
                        rows[path] = replace(last, stamp=stamp, left_out=_if_forgotten(db, last))
                    case Unreadable(why):
                        record = store.by_file(db, where)
                        rows[path] = Seen(stamp, "", record.id if record else last.note, why)
                        if record and record.details.unreadable != why:
                            notes[path] = replace(record, folder=self._folder.id).with_details(unreadable=why)
                    case FileRead():
                        taken = self._intake.take(db, self._incoming(path, last, outcome))
                        if isinstance(taken, StaysForgotten):
                            rows[path] = Seen(stamp, outcome.digest, taken.note, FORGOTTEN)
                            forgotten.append(taken)
                        else:
                            rows[path], notes[path] = Seen(stamp, outcome.digest), taken.after

        async with self._storage.changing:
            await self._storage.database.scan(plan)
            for path, note in zip(notes, await self._storage.save(list(notes.values())), strict=True):
                rows[path] = replace(rows[path], note=note)
            await self._put(rows, forgotten)

    def _incoming(self, path: str, last: Seen, read: FileRead) -> IncomingFile:
        *below, name = path.split("/")
        where, inode = on_disk(self._folder.path, path), str(read.stamp.inode)
        is_reused = inode in self._gone_stamps and _took_over_inode(where, self._gone_stamps[inode])
        signs = () if last.note else (name,) if is_reused else (inode, name)
        # A name that many files had, such as README.md, says nothing.
        replaced = [
            notes[0] for sign in signs if len(notes := self._gone_by_inode_or_name.get(sign, [])) == 1
        ]
        return IncomingFile(where, read, below, self._folder.id, replaced)

    async def _put(self, rows: dict[str, Seen], forgotten: Sequence[StaysForgotten] = ()) -> None:
        def write(db: sqlite3.Connection) -> None:
            records.put_seen(db, self._folder.id, rows)
            for each in forgotten:
                each.leave_traces(db)

        if rows:
            await self._storage.database.write(write)
            self._storage.announce()


def _if_forgotten(db: sqlite3.Connection, last: Seen) -> str | None:
    return FORGOTTEN if last.note and store.former(db, last.note) else None
