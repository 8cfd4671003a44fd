"""Reading files in a child process, so that none can freeze, crash or swell the host."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.notes.files import Stamp
from arp_desktop.notes.readers import child, limits
from arp_desktop.notes.readers.child import FileRead, Outcome, Unchanged, Unreadable
from arp_desktop.system.programs import start_child

__all__ = ["FileRead", "FileReader", "Outcome", "Unchanged", "Unreadable"]

# More than one, so that an edited note need not wait behind a batch of long PDFs.
_MAX_CHILDREN = 3
_NOT_STARTED = Unreadable("cannot be read, since the reader of files could not start", None)
_CLOSED = Unreadable("was not read, since the app is stopping", None)
_decode = msgspec.json.Decoder(child.Message).decode


class _Ending(NamedTuple):
    """How a child ended before its batch did."""

    had_begun: bool
    exit_code: int
    # Of the file that it was at. It has no stamp until it has been read from the disk.
    seconds: float
    stamp: Stamp | None


class _Child:
    def __init__(self) -> None:
        self._process = start_child(child.__name__, child.FROZEN_SWITCH)

    def ask(self, batch: child.Batch) -> tuple[list[Outcome], _Ending | None]:
        """Blocks. The outcomes stop short if the child ends."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        outcomes: list[Outcome] = []
        had_begun, stamp, since = False, None, time.monotonic()
        with suppress(OSError, msgspec.DecodeError):
            requests.write(msgspec.json.encode(batch) + b"\n")
            requests.flush()
            for line in answers:
                match message := _decode(line):
                    case child.Ready():
                        had_begun = True
                    case child.Parsing():
                        stamp = message.stamp
                    case _:
                        outcomes.append(message)
                        stamp, since = None, time.monotonic()
                        if len(outcomes) == len(batch.files):
                            return outcomes, None
        return outcomes, _Ending(had_begun, self.end(), time.monotonic() - since, stamp)

    def kill(self) -> None:
        self._process.kill()

    def end(self) -> int:
        """Blocks until it is gone, and gives its exit code."""
        self.kill()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        return self._process.wait()


class FileReader:
    def __init__(
        self,
        *,
        seconds_each: float = limits.MAX_SECONDS,
        memory_bytes: int = limits.MAX_MEMORY_BYTES,
        idle_seconds: float = 5,
    ) -> None:
        self._seconds_each = seconds_each
        self._memory_bytes = memory_bytes
        self._idle_seconds = idle_seconds
        self._turns = asyncio.Semaphore(_MAX_CHILDREN)
        self._busy: set[_Child] = set()
        self._idle: dict[_Child, asyncio.TimerHandle] = {}
        self._closed = False

    async def read(self, files: Sequence[tuple[str, str]]) -> list[Outcome]:
        """Takes each file's resolved path and its known digest, or "". The outcomes are in order."""
        outcomes: list[Outcome] = []
        async with self._turns:
            while rest := files[len(outcomes) :]:
                outcomes += await self._read_some(rest)
        return outcomes

    async def close(self) -> None:
        self._closed = True
        for each in self._busy:
            each.kill()
        for each in list(self._idle):
            self._retire(each)

    async def _read_some(self, files: Sequence[tuple[str, str]]) -> list[Outcome]:
        """The outcomes of the first few. None at all if a child that had been used before has ended."""
        if self._closed:
            return [_CLOSED] * len(files)
        is_fresh = not self._idle
        try:
            reader = _Child() if is_fresh else self._wake()
        except (OSError, Problem):
            return [_NOT_STARTED] * len(files)
        outcomes, ending = await self._ask(reader, files)
        if ending is None or self._closed:
            return outcomes
        if not ending.had_begun:
            return [_NOT_STARTED] * len(files) if is_fresh else []
        if ending.seconds >= self._seconds_each:
            why = f"takes more than {self._seconds_each:g} seconds to read"
        elif outcomes or not is_fresh:
            return outcomes  # Earlier files may have used up the memory, so this one gets another try.
        elif ending.exit_code == child.OUT_OF_MEMORY:
            why = f"takes more than {self._memory_bytes / limits.MIB:,g} MiB of memory to read"
        else:
            why = "made the reader of files crash"
        return [*outcomes, Unreadable(why, ending.stamp)]

    async def _ask(
        self, reader: _Child, files: Sequence[tuple[str, str]]
    ) -> tuple[list[Outcome], _Ending | None]:
        wanted = [(os.fsencode(path), digest) for path, digest in files]
        batch = child.Batch(wanted, self._seconds_each, self._memory_bytes)
        self._busy.add(reader)
        try:
            outcomes, ending = await asyncio.to_thread(reader.ask, batch)
        except BaseException:
            reader.kill()  # Its answers would go to the next caller.
            raise
        finally:
            self._busy.remove(reader)
        if ending is None:
            wait_s = 0 if self._closed else self._idle_seconds
            self._idle[reader] = asyncio.get_running_loop().call_later(wait_s, self._retire, reader)
        return outcomes, ending

    def _wake(self) -> _Child:
        reader, timer = self._idle.popitem()
        timer.cancel()
        return reader

    def _retire(self, reader: _Child) -> None:
        self._idle.pop(reader).cancel()
        reader.end()
