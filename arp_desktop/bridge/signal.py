"""Waking whoever waits for something to change."""

import asyncio
from contextlib import suppress


class Signal:
    def __init__(self) -> None:
        self._fired = asyncio.Event()

    def fire(self) -> None:
        self._fired.set()
        self._fired = asyncio.Event()

    async def wait(self, at_most_s: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(at_most_s):
                await self._fired.wait()
