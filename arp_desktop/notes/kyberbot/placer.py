"""Where the notes of one answer stand, quickly enough to ask on the loop."""

import asyncio
import sqlite3
import time
from collections.abc import Collection
from contextlib import suppress

from arp_desktop.notes.kyberbot.overrides import Overrides
from arp_desktop.notes.kyberbot.timeline import Placed, Snapshot, Timeline

# While we have the file open, KyberBot cannot fold its log into it on exit, nor Windows replace it.
KEPT_OPEN_S = 1
LONGEST_ON_LOOP_S = 0.01
_STEPS_BETWEEN_CLOCK_READINGS = 2000


class Placer:
    """Raises AgentDown when KyberBot's database cannot be read."""

    def __init__(self, timeline: Timeline, overrides: Overrides) -> None:
        self._timeline = timeline
        self._ours = overrides.database.reader
        self._theirs: sqlite3.Connection | None = None
        self._closing: asyncio.TimerHandle | None = None
        self._file: object = None
        self._versions: object = None
        self._snapshot: Snapshot | None = None
        self._read_at_versions: Placed = {}

    async def read(self, paths: Collection[str]) -> Placed:
        """An earlier answer stands while SQLite shows that nobody has written to either database.

        When KyberBot holds a lock or the queries turn out slow, they start again on a thread.
        """
        with suppress(sqlite3.Error, OSError, KeyError):
            self._drop_outdated(self._connection())
            return {path: self._read_at_versions[path] for path in paths}
        with suppress(sqlite3.Error, OSError):
            return self._read_on_loop(paths)
        return (
            await self._timeline.read(lambda snapshot: snapshot.placed(paths))
            if self._timeline.exists
            else {}
        )

    def close(self) -> None:
        if self._theirs and self._closing:
            self._closing.cancel()
            self._theirs.close()
        self._theirs = self._versions = self._snapshot = None
        self._read_at_versions = {}

    def _read_on_loop(self, paths: Collection[str]) -> Placed:
        theirs, deadline = self._connection(), time.monotonic() + LONGEST_ON_LOOP_S
        theirs.execute("BEGIN")
        try:
            self._drop_outdated(theirs)
            theirs.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CLOCK_READINGS)
            self._snapshot = self._snapshot or self._timeline.snapshot(theirs, self._ours)
            placed = self._snapshot.placed(paths)
        finally:
            theirs.set_progress_handler(None, 0)
            # A transaction left open would hold up KyberBot's checkpoints.
            theirs.rollback()
        self._read_at_versions |= placed
        return placed

    def _connection(self) -> sqlite3.Connection:
        """SQLite does not notice a file that was replaced or copied over."""
        found = self._timeline.path.stat()
        file = (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        if self._theirs is None or file != self._file:
            self.close()
            self._theirs, self._file = self._timeline.connect(wait_for_locks_s=0), file
            self._closing = asyncio.get_running_loop().call_later(KEPT_OPEN_S, self.close)
        return self._theirs

    def _drop_outdated(self, theirs: sqlite3.Connection) -> None:
        versions = [each.execute("PRAGMA data_version").fetchall() for each in (theirs, self._ours)]
        if versions != self._versions:
            self._versions, self._snapshot, self._read_at_versions = versions, None, {}
