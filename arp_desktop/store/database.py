"""A SQLite file with versioned migrations and durable group commits."""

import asyncio
import logging
import sqlite3
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from arp_desktop.errors import Problem
from arp_desktop.store.damage import shows_damage, suspicion_file

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]

log = logging.getLogger(__name__)

_LAZY_COMMIT_S = 0.25
# How long closing waits for a read, which keeps the file open. One may hang on a drive that has gone.
_LAST_SCAN_S = 5
EMPTY_LOG_WITHIN_S = 5
# The system caches the file too. SQLite would keep 2 MiB more for each connection.
_SMALL_CACHE = "PRAGMA cache_size=-256;"


class Database:
    """Writes are queued, and those that wait together share one commit.

    Statements run on the event loop and only the commit on a thread, which would otherwise wait for the GIL
    after every statement. So keep each piece of work short, and do long jobs in batches.

    `migrations[n]` is the script that takes format version n to n + 1.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        # Whether SQLite has reported damage since it was opened.
        self.damaged = False
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        self._writer = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        try:
            self._writer.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON;"
                "PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; PRAGMA temp_store=MEMORY;" + _SMALL_CACHE
            )
            self._migrate(migrations)
        except BaseException:
            self._writer.close()
            raise
        self.reader = self._open_reader()
        """For quick look-ups on the loop. It sees what has been committed."""
        # Kept for one scan at a time, since a new connection costs a quick search a fifth of its time.
        self._scanner, self._scanning = self._open_reader(), threading.Lock()
        self._committer = ThreadPoolExecutor(1, "commit")
        self._writing = asyncio.Lock()
        self._queue: list[tuple[Work[Any], asyncio.Future[Any] | None]] = []
        self._scans: set[asyncio.Future[Any]] = set()
        self._flusher: asyncio.Task[None] | None = None
        self._lazy_timer: asyncio.TimerHandle | None = None
        self._emptying_log: asyncio.Task[None] | None = None
        self._log_holds_secret = False

    def write(self, work: Work[T]) -> "asyncio.Future[T]":
        """Queues `work`, to run in order and all or nothing. The future resolves once it is on disk."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append((work, done))
        self._flush_soon()
        return done

    def write_lazily(self, work: Work[object]) -> None:
        """Queues work that a crash may undo. It joins the next commit instead of costing one."""
        self._queue.append((work, None))
        if self._lazy_timer is None:
            self._lazy_timer = asyncio.get_running_loop().call_later(_LAZY_COMMIT_S, self._flush_lazy)

    async def write_off_loop(self, work: Work[T]) -> T:
        """Runs one long write on a thread. Other writes wait for it."""

        def run() -> T:
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                return work(self._writer)

        await self.settle()
        return await self._alone_off_loop(run)

    async def scan(self, work: Work[T]) -> T:
        """Runs a read that may take long on a thread."""

        def run() -> T:
            if not self._scanning.acquire(blocking=False):
                with closing(self._open_reader()) as connection:
                    return work(connection)
            try:
                return work(self._scanner)
            finally:
                self._scanner.executescript("PRAGMA shrink_memory")  # It also ends the transaction.
                self._scanning.release()

        scan = asyncio.get_running_loop().run_in_executor(None, run)
        self._scans.add(scan)
        scan.add_done_callback(self._scans.discard)
        try:
            # Its thread cannot be cancelled, so it stays among the scans until it ends.
            return await asyncio.shield(scan)
        except sqlite3.Error as error:
            self.note_if_damaged(error)
            raise

    def note_if_damaged(self, error: BaseException) -> None:
        """Records an error that shows damage, and adds the path to it, which SQLite leaves out."""
        if shows_damage(error):
            self.damaged = True
            error.add_note(str(self.path))
            with suppress(OSError):
                suspicion_file(self.path).touch()

    async def scrub(self) -> None:
        """Rebuilds the file so that no deleted text is left on disk. Writes wait meanwhile.

        Deleted text lingers in the write-ahead log, in pages that SQLite once moved its row out of, and in
        the copy that was kept before a migration.
        """
        for backup in self.path.parent.glob(f"{self.path.stem}.v*.backup*"):
            backup.unlink()
        await self._alone_off_loop(self._rebuild)
        while True:
            scans = set(self._scans)
            if await self._alone_off_loop(self._empty_log) or not (scans := scans | self._scans):
                return
            await asyncio.wait(scans)

    def empty_log_soon(self) -> None:
        """Clears a secret that was just deleted from the write-ahead log. One pass serves many calls."""
        self._log_holds_secret = True
        if self._emptying_log is None or self._emptying_log.done():
            self._emptying_log = asyncio.create_task(self._empty_log_of_secrets())

    async def replace_with(self, other: Path) -> None:
        """Takes all the content of another database in place of its own, in one commit."""

        def copy() -> None:
            with closing(sqlite3.connect(other)) as source:
                source.backup(self._writer)

        await self.settle()
        await self._alone_off_loop(copy)
        self.damaged = False

    async def settle(self) -> None:
        """Returns once every write so far, lazy ones too, has landed or failed."""
        with suppress(sqlite3.Error):
            await self.write(lambda _: None)

    async def close(self) -> None:
        # Closing removes the log.
        if self._emptying_log:
            self._emptying_log.cancel()
        if self._lazy_timer:
            self._lazy_timer.cancel()
            self._lazy_timer = None
        await asyncio.shield(self._flush_soon())
        self._committer.shutdown()
        if self._scans:
            await asyncio.wait(self._scans, timeout=_LAST_SCAN_S)
        self.reader.close()
        if self._scanning.acquire(blocking=False):
            self._scanner.close()
        self._writer.close()

    def _rebuild(self) -> None:
        # Its copy is as large as the database, unlike the savepoints that we keep in memory.
        try:
            self._writer.executescript("PRAGMA temp_store=FILE; VACUUM")
        finally:
            self._writer.execute("PRAGMA temp_store=MEMORY")

    def _empty_log(self) -> bool:
        """Tries to empty the write-ahead log. Returns whether it did: a long read silently prevents it."""
        (busy, _, _) = self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy

    async def _empty_log_of_secrets(self) -> None:
        while self._log_holds_secret:
            await asyncio.sleep(EMPTY_LOG_WITHIN_S)
            self._log_holds_secret = False
            try:
                # It would wait for a long read, and all writes with it.
                emptied = not self._scans and await self._alone_off_loop(self._empty_log)
            except sqlite3.Error:
                emptied = False
            self._log_holds_secret |= not emptied

    def _open_reader(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        connection.executescript("PRAGMA query_only=ON;" + _SMALL_CACHE)
        return connection

    def _migrate(self, migrations: Sequence[str]) -> None:
        (version,) = self._writer.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            raise Problem(f"{self.path} was written by a newer ARP Desktop.", "Upgrade to open it.")
        if 0 < version < len(migrations):
            backup = self.path.with_suffix(f".v{version}.backup")
            backup.touch(mode=0o600)
            with closing(sqlite3.connect(backup)) as copy:
                self._writer.backup(copy)
        for reached, script in enumerate(migrations[version:], start=version + 1):
            self._writer.executescript(f"BEGIN; {script}; PRAGMA user_version={reached}; COMMIT")

    def _flush_lazy(self) -> None:
        self._lazy_timer = None
        self._flush_soon()

    def _flush_soon(self) -> "asyncio.Task[None]":
        if self._flusher is None or self._flusher.done():
            self._flusher = asyncio.create_task(self._flush())
        return self._flusher

    def _off_loop(self, call: Callable[[], T]) -> "asyncio.Future[T]":
        return asyncio.wrap_future(self._committer.submit(call))

    async def _alone_off_loop(self, call: Callable[[], T]) -> T:
        """Runs `call` on the commit thread with the write lock held.

        Cancelling cannot stop the thread, so the lock is held until the thread is done.
        """
        await self._writing.acquire()
        running = self._off_loop(call)
        running.add_done_callback(lambda _: self._writing.release())
        return await asyncio.shield(running)

    async def _flush(self) -> None:
        while True:
            # Taken anew for each batch, so that long work gets its turn.
            async with self._writing:
                if not self._queue:
                    return
                batch, self._queue = self._queue, []
                try:
                    self._writer.execute("BEGIN IMMEDIATE")
                    outcomes = [self._attempt(work) for work, _ in batch]
                    await self._off_loop(self._writer.commit)
                except sqlite3.Error as error:
                    with suppress(sqlite3.Error):
                        self._writer.rollback()
                    outcomes = [(None, error)] * len(batch)
                for (_, done), (result, failure) in zip(batch, outcomes, strict=True):
                    if failure:
                        self.note_if_damaged(failure)
                    if done is None or done.cancelled():
                        if failure:
                            log.warning("A write to %s failed: %r", self.path.name, failure)
                    elif failure:
                        done.set_exception(failure)
                    else:
                        done.set_result(result)
                if not any(done for _, done in self._queue) and self._lazy_timer:
                    return

    def _attempt(self, work: Work[Any]) -> tuple[Any, Exception | None]:
        self._writer.execute("SAVEPOINT work")
        try:
            outcome: tuple[Any, Exception | None] = (work(self._writer), None)
        except Exception as error:
            # A full disk makes SQLite roll back the whole transaction, and so fails the whole batch.
            if not self._writer.in_transaction:
                raise
            self._writer.execute("ROLLBACK TO work")
            outcome = (None, error)
        self._writer.execute("RELEASE work")
        return outcome
