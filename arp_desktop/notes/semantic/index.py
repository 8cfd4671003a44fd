"""One agent's search by meaning: turning it on and off, keeping its vectors made, and asking it."""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from arp_desktop.cloud.http import Http
from arp_desktop.control.notes import SemanticStatus
from arp_desktop.notes import search
from arp_desktop.notes.semantic import blend, download, process, vectors
from arp_desktop.notes.semantic.process import ModelFailed, ModelProcess
from arp_desktop.store.database import Database

# Few, since a search waits for the model to finish them.
_BATCH = 16
_MEGABYTE = 1_000_000

# Takes how much is done, of how much, and of what.
Progress = Callable[[int, int, str], None]


class SemanticIndex:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._folder = database.path.with_name("embedding-model")
        self._model = ModelProcess(self._folder)
        self._switching, self._making = asyncio.Lock(), asyncio.Lock()
        # How many vectors were made since the start, whoever asked for them.
        self._made = 0
        # Set when passages may be waiting for their vectors.
        self.notes_changed = asyncio.Event()

    async def status(self) -> SemanticStatus:
        if not vectors.is_on(self._database.reader):
            return SemanticStatus()
        waiting = await self._database.scan(vectors.count_waiting)
        return SemanticStatus(on=True, waiting=waiting, trouble=self._model.trouble)

    async def turn_on(self, http: Http, progress: Progress) -> None:
        """Returns once each passage has its vector. If the model cannot be had or run, it stays as it was."""

        def downloaded(done: int, total: int) -> None:
            progress(done // _MEGABYTE, max(total // _MEGABYTE, 1), "MB")

        async with self._switching:
            await download.download(self._folder, http, downloaded)
            await asyncio.to_thread(self._model.reset)
            await asyncio.to_thread(self._model.embed, ["Does it run?"])
            before = self._made
            try:
                await self._database.write_off_loop(partial(vectors.turn_on, model=download.MODEL))
            finally:
                # Should the caller stop waiting, `keep_current` goes on.
                self.notes_changed.set()
        async with self._making:
            total = await self._database.scan(vectors.count_waiting) + self._made - before
        more = total > 0
        while more:
            more = await self._make_some()
            progress(min(self._made - before, total), total, "passages")

    async def turn_off(self) -> None:
        """Erases the vectors and the model."""
        async with self._switching, self._making:
            was_on = vectors.is_on(self._database.reader)
            await self._database.write_off_loop(vectors.turn_off)
            await asyncio.to_thread(self._model.reset)
            shutil.rmtree(self._folder, ignore_errors=True)
            if was_on:
                await self._database.scrub()

    async def keep_current(self, announce: Callable[[], None]) -> None:
        """Makes the vectors of new passages until cancelled, and calls `announce` after each round."""
        while True:
            self.notes_changed.clear()
            try:
                if await self._make_some():
                    while await self._make_some():
                        pass
                    announce()
            except (ModelFailed, sqlite3.Error):
                announce()
                with suppress(TimeoutError):
                    async with asyncio.timeout(process.RETRY_AFTER_S):
                        await self.notes_changed.wait()
            else:
                await self.notes_changed.wait()

    def reorder(
        self, db: sqlite3.Connection, question: str, within: str, by_words: Sequence[int]
    ) -> Sequence[int]:
        """Blends meaning into what word search found. While it is off or failing, that stands. Blocks."""
        with suppress(ModelFailed):
            if vectors.is_on(db):
                return blend.blended(db, self._model, question, within, by_words)
        return by_words

    def nearest_notes(self, db: sqlite3.Connection, question: str) -> list[int]:
        """For the owner: of all notes with vectors, those that the question seems to be about. Blocks."""
        with suppress(ModelFailed):
            if question.strip() and vectors.is_on(db):
                nearest = blend.measure(db, self._model, question, "").nearest
                return list(dict.fromkeys(match.note for match in search.matches(db, nearest)))
        return []

    async def close(self) -> None:
        await asyncio.to_thread(self._model.reset)

    async def _make_some(self) -> bool:
        """Makes a few of the missing vectors. False if none was missing."""
        async with self._making:
            if waiting := vectors.next_waiting(self._database.reader, _BATCH):
                texts = list(map(vectors.for_model, waiting))
                made = await asyncio.to_thread(self._model.embed, texts, only_english=True)
                await self._database.write(partial(vectors.fill, passages=waiting, made=made))
                self._made += len(made)
            return bool(waiting)
