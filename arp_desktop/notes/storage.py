"""notes.db, and what all that changes it shares."""

import asyncio
import sqlite3
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from arp_desktop.notes import search, store
from arp_desktop.notes.readers.process import FileReader, Outcome
from arp_desktop.notes.record import Record
from arp_desktop.notes.semantic.index import SemanticIndex
from arp_desktop.notes.store import MIGRATIONS
from arp_desktop.store.database import Database, Work

T = TypeVar("T")

# Writes run on the loop, so a long job goes in pieces of about this much text.
_BATCH_LETTERS = 100_000
_ROW_LETTERS = 500
# How many files or notes a long job has in memory at once.
STEP = 200
# After taking in this many files, the index is worth merging.
MANY_FILES = 5_000


class Storage:
    def __init__(self, data_folder: Path) -> None:
        self.database = Database(data_folder / "notes.db", MIGRATIONS)
        self.reader = FileReader()
        self.semantic = SemanticIndex(self.database)
        # Held from reading a record until the change that builds on it is saved.
        self.changing = asyncio.Lock()
        # Called when notes change without a command, as followed ones do.
        self.announce: Callable[[], None] = lambda: None

    async def save(self, records: Sequence[Record]) -> list[int]:
        """Adds or replaces each, and gives their ids."""
        ids: list[int] = []
        for batch in _batches(records):
            prepared = await asyncio.to_thread(list, map(store.prepare, batch))
            ids += await self._write(partial(store.save, notes=prepared), batch)
            self.semantic.notes_changed.set()
        return ids

    async def remove(self, records: Sequence[Record], *, forgotten: bool = False) -> None:
        for batch in _batches(records):
            await self._write(partial(store.remove, records=batch, forgotten=forgotten), batch)

    async def merge_index(self) -> None:
        """Joins the parts that the index was written in. That drops removed words and speeds up searches."""
        while await self.database.write(search.merge_some):
            pass

    async def load(self, ids: Sequence[int]) -> list[Record]:
        def run(db: sqlite3.Connection) -> list[Record]:
            return store.by_id(db, ids)

        return await self.database.scan(run) if ids else []

    async def read_files(self, files: Sequence[tuple[str, str]]) -> AsyncGenerator[list[Outcome], None]:
        """As `FileReader.read`, in steps. The next step is read while the caller saves this one."""
        reading: list[asyncio.Task[list[Outcome]]] = []
        try:
            for some in in_steps(files):
                reading.append(asyncio.create_task(self.reader.read(some)))
                if len(reading) > 1:
                    yield await reading.pop(0)
            if reading:
                yield await reading.pop()
        finally:
            for task in reading:
                task.cancel()

    async def close(self) -> None:
        await self.reader.close()
        await self.semantic.close()
        await self.database.close()

    async def _write(self, work: Work[T], batch: Sequence[Record]) -> T:
        if len(batch[-1].text) > _BATCH_LETTERS:
            return await self.database.write_off_loop(work)
        return await self.database.write(work)


def in_steps(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + STEP] for start in range(0, len(items), STEP))


def _batches(records: Sequence[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    letters = 0
    for record in records:
        batch.append(record)
        if (letters := letters + len(record.text) + _ROW_LETTERS) >= _BATCH_LETTERS:
            yield batch
            batch, letters = [], 0
    if batch:
        yield batch
