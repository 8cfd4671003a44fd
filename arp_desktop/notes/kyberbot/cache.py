"""The notes that were last read from KyberBot's database, for as long as nothing has been written.

A request looks its notes up to answer, and again before it sends. Reading them anew each time would
more than double its CPU time.
"""

import asyncio
import sqlite3
from collections.abc import Collection

from arp_desktop.notes.kyberbot.overrides import Overrides
from arp_desktop.notes.kyberbot.timeline import NotesByPath, Timeline

# While we have the file open, KyberBot cannot fold its log into it on exit, nor Windows replace it.
KEPT_OPEN_S = 1


class NoteCache:
    def __init__(self, timeline: Timeline, overrides: Overrides) -> None:
        self._timeline = timeline
        self._ours = overrides.database.reader
        # Open only to be told of writes.
        self._theirs: sqlite3.Connection | None = None
        self._closing: asyncio.TimerHandle | None = None
        self._file: object = None
        self._versions: object = None
        self._notes: NotesByPath = {}
        self._reading = asyncio.Lock()

    async def notes_at(self, paths: Collection[str]) -> NotesByPath:
        """The note that each path is part of now. Raises AgentDown if KyberBot's database cannot be read."""
        async with self._reading:
            notes = self._still_true()
            while not notes.keys() >= set(paths):
                if not self._timeline.exists:
                    return {}
                before = _data_version(self._ours)
                notes |= await self._timeline.read(lambda snapshot: snapshot.notes_at(paths))
                # A note that the owner forgot during the read must not reach Activity.
                if _data_version(self._ours) != before:
                    notes = self._still_true()
            return {path: notes[path] for path in paths}

    def close(self) -> None:
        if self._theirs and self._closing:
            self._closing.cancel()
            self._theirs.close()
        self._theirs, self._versions, self._notes = None, None, {}

    def _still_true(self) -> NotesByPath:
        """What was read before, unless either database has been written to since, or may have been."""
        try:
            versions = _data_version(self._connection()), _data_version(self._ours)
        except (sqlite3.Error, OSError):
            self.close()
            return {}
        if versions != self._versions:
            self._versions, self._notes = versions, {}
        return self._notes

    def _connection(self) -> sqlite3.Connection:
        """Opened anew when the file differs, since SQLite does not notice one that was replaced."""
        found = self._timeline.path.stat()
        file = (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        if self._theirs is None or file != self._file:
            self.close()
            self._theirs, self._file = self._timeline.connect(wait_for_locks_s=0), file
            self._closing = asyncio.get_running_loop().call_later(KEPT_OPEN_S, self.close)
        return self._theirs


def _data_version(db: sqlite3.Connection) -> object:
    """Differs each time that another connection has committed."""
    return db.execute("PRAGMA data_version").fetchall()
