"""Waking less often while idle."""

import asyncio
import time


async def next_tick(every_s: float) -> None:
    """Sleeps about that long, until a moment that all callers share, so that one wake-up serves them all."""
    now = time.monotonic()
    # Rounding, since a timer may fire a little early.
    await asyncio.sleep((round(now / every_s) + 1) * every_s - now)
