"""Keeping up with one folder: watching it, and telling whether a note is still what its file says."""

import asyncio
import logging
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Collection, Coroutine, Iterable
from functools import partial

from arp_desktop.errors import Problem
from arp_desktop.notes.files import has_digest
from arp_desktop.notes.folders import records
from arp_desktop.notes.folders.records import Folder
from arp_desktop.notes.folders.updating import Changes, Progress, Update, changes_in
from arp_desktop.notes.folders.walk import Paths, on_disk, parent_of
from arp_desktop.notes.record import Record
from arp_desktop.notes.storage import Storage

log = logging.getLogger(__name__)

# No system tells of a drive that was unplugged, nor of what another computer changed on a network drive.
_CHECK_DRIVE_S = 10
_LOOK_ANYWAY_S = 600
# Without a watch it looks this often, or less often where looking would take over a tenth of the time.
_POLL_S = 1
# The system may drop events from a burst of this many.
_BURST = 1_000
# Fewer than there are readers, so that one is always free for an edited note.
_SLOW_AT_ONCE = 2
_NOT_SAVED = "Its notes cannot be saved: {}."


class Follower:
    def __init__(self, storage: Storage, folder: Folder) -> None:
        self.folder = folder
        # Why all its notes are held, or "".
        self.trouble = ""
        self._progress: Progress | None = None
        self._storage = storage
        self._looking = asyncio.Lock()
        self._entered: set[str] = set()
        self._touched: set[str] = set()
        self._needs_new_watch = False
        self._woken = asyncio.Event()
        self._watch: Watch | None = None
        self._looked = asyncio.Event()
        self._stopped = False
        self._tasks: set[asyncio.Task[None]] = set()
        # Files that may take long are read beside the looks. Each has the task that will take it in.
        self._slow: dict[str, asyncio.Task[None]] = {}
        self._slow_turns = asyncio.Semaphore(_SLOW_AT_ONCE)

    @property
    def busy(self) -> bool:
        return not self._looked.is_set()

    def start(self, *, watching: bool) -> None:
        """Looks once and, if `watching`, again whenever something changes."""
        self._run(self._follow() if watching else self._look(()))

    async def first_look(self, progress: Progress | None = None) -> None:
        """Waits for it, and meanwhile tells how many files are read, of how many."""
        self._progress = progress or self._progress
        await self._looked.wait()

    async def stop(self) -> None:
        self._stopped = True
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def look_again(self, notes: Collection[Record] = ()) -> None:
        """At the files of these notes, whatever their stamps say, and at all else that has changed."""
        files = filter(None, (note.details.file for note in notes))
        paths, earlier = {self.folder.below(file.path) or "" for file in files}, set(self._slow)
        await self._look(paths, everything=True)
        if awaited := {task for path, task in self._slow.items() if path in paths or path not in earlier}:
            await asyncio.wait(awaited)

    def unchanged(self, notes: Iterable[Record]) -> list[Record]:
        """Those of its notes whose file, read now, is the one that they were made from. It blocks."""
        folder, paths = self.folder, Paths(self.folder.path)
        return [
            note
            for note in notes
            if note.folder == folder.id
            and (file := note.details.file)
            and (path := folder.below(file.path))
            and note.details.labelling.given.project in (None, folder.project_of(path))
            and paths.admit(path)
            and has_digest(file.path, file.size, file.digest)
        ]

    async def _follow(self) -> None:
        self._entered = {
            "",
            *await self._storage.database.scan(partial(records.subfolders, folder=self.folder.id)),
        }
        try:
            while True:
                watched = await self._watch_anew()
                started = time.monotonic()
                await self._look(self._take_touched(), everything=True)
                if self.trouble or not self._watch:
                    await asyncio.sleep(max(_POLL_S, min(10 * (time.monotonic() - started), 60)))
                else:
                    await self._follow_events(watched)
        finally:
            if self._watch:
                self._watch.stop()

    async def _follow_events(self, watched: set[str]) -> None:
        """Returns when the watch may be missing something."""
        until = time.monotonic() + _LOOK_ANYWAY_S
        while not (self.trouble or self._needs_new_watch or time.monotonic() > until):
            if WATCHES_EACH_FOLDER and not self._entered <= watched:
                return
            if self._touched:
                await self._look(self._take_touched())
                continue
            self._woken.clear()
            try:
                async with asyncio.timeout(_CHECK_DRIVE_S):
                    await self._woken.wait()
            except TimeoutError:
                if await asyncio.to_thread(records.identity_of, self.folder.path) != self.folder.identity:
                    return

    async def _watch_anew(self) -> set[str]:
        """Gives the folders that it was meant to watch."""
        wanted = set(self._entered) if WATCHES_EACH_FOLDER else {""}
        paths = (on_disk(self.folder.path, each) for each in wanted if each)
        self._needs_new_watch = False
        old, self._watch = self._watch, Watch(self._heard, self._doubt_watch)
        try:
            await self._watch.start(
                [self.folder.path, *await asyncio.to_thread(list, filter(os.path.isdir, paths))]
            )
        except (OSError, RuntimeError, UnicodeError):
            self._watch = None
        finally:
            if old:
                old.stop()
        return wanted

    def _heard(self, changed: set[str]) -> None:
        paths = {path for each in changed if (path := self.folder.below(each)) is not None}
        self._touched |= {path for path in paths if parent_of(path) in self._entered}
        # A folder that was removed and made again has lost its watch.
        if len(changed) > _BURST or (WATCHES_EACH_FOLDER and not paths.isdisjoint(self._entered)):
            self._needs_new_watch = True
        self._woken.set()

    def _doubt_watch(self) -> None:
        self._needs_new_watch = True
        self._woken.set()

    def _take_touched(self) -> set[str]:
        touched, self._touched = self._touched, set()
        return touched

    async def _look(self, touched: Collection[str], *, everything: bool = False) -> None:
        database = self._storage.database
        async with self._looking:
            try:
                changes = await database.scan(
                    partial(changes_in, folder=self.folder, touched=touched, everything=everything)
                )
                await self._update(changes)
                if changes.entered is not None:
                    self._entered = changes.entered
                    await self._keep_identity(changes.identity)
                self._report("")
            except Problem as problem:
                self._report(problem.cause)
            except sqlite3.Error as error:
                self._report(_NOT_SAVED.format(error))
        self._end_first_look()

    async def _update(self, changes: Changes) -> None:
        for path in changes.gone:
            self._slow.pop(path, None)
        for path in changes.slow & self._slow.keys():
            changes.slow.remove(path)
            del changes.to_read[path]
        update = Update(self._storage, self.folder, changes, self._tell_progress)
        await update.run()
        if changes.slow and not self._stopped:
            self._slow |= dict.fromkeys(changes.slow, self._run(self._read_slow(update)))

    async def _read_slow(self, update: Update) -> None:
        this = asyncio.current_task()
        try:
            for path in update.slow:
                async with self._slow_turns:
                    outcome = await update.read_slow(path)
                async with self._looking:
                    if self._slow.get(path) is not this:
                        continue
                    if not await update.take_slow(path, outcome):
                        self._touched.add(path)
                        self._woken.set()
                    del self._slow[path]
        except sqlite3.Error as error:
            self._report(_NOT_SAVED.format(error))
        finally:
            self._slow = {path: task for path, task in self._slow.items() if task is not this}

    def _run(self, work: Coroutine[None, None, None]) -> "asyncio.Task[None]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _end_first_look(self) -> None:
        if self.busy and (self._stopped or not self._slow):
            self._looked.set()
            self._storage.announce()

    def _tell_progress(self, done: int, total: int) -> None:
        if self._progress and self.busy:
            self._progress(done, total)

    async def _keep_identity(self, identity: str) -> None:
        if identity != self.folder.identity:
            await self._storage.database.write(
                partial(records.set_identity, folder=self.folder.id, identity=identity)
            )
            self.folder = self.folder._replace(identity=identity)

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            self.trouble = trouble
            self._storage.announce()

    def _ended(self, task: "asyncio.Task[None]") -> None:
        self._tasks.remove(task)
        self._end_first_look()
        if not task.cancelled() and (error := task.exception()):
            log.error("Following a folder failed", exc_info=error)
            self._report("Following it failed. Restart the app; host.log has the details.")


# Linux needs a watch for each folder. Naming them spares vendored folders, and whatever links lead to.
WATCHES_EACH_FOLDER = sys.platform == "linux"
_STEP_MS = 250
_LONGEST_BURST_MS = 750


class Watch:
    """Calls `changed` with the paths that did, or `failed` once, on the loop that made it."""

    def __init__(self, changed: Callable[[set[str]], None], failed: Callable[[], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._changed = changed
        self._failed = failed
        self._stopping = threading.Event()

    async def start(self, folders: Collection[str]) -> None:
        """Returns once changes are heard. Raises OSError when the system has no watches left."""
        from watchfiles._rust_notify import RustNotify

        # `watchfiles.watch` does not say when it has begun to listen.
        notify = await asyncio.to_thread(
            RustNotify,
            list(folders),
            debug=False,
            force_polling=False,
            poll_delay_ms=0,
            recursive=not WATCHES_EACH_FOLDER,
            ignore_permission_denied=False,
        )

        def listen() -> None:
            with notify:
                try:
                    while isinstance(
                        heard := notify.watch(_LONGEST_BURST_MS, _STEP_MS, 0, self._stopping), set
                    ):
                        self._tell(self._changed, {path for _, path in heard})
                except (OSError, RuntimeError):
                    self._tell(self._failed)

        threading.Thread(target=listen, name="watch", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _tell(self, listener: Callable[..., None], *news: object) -> None:
        if not self._stopping.is_set():
            self._loop.call_soon_threadsafe(listener, *news)
