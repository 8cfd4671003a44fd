"""Changing a database that was restored from a backup by what the one that it replaces holds."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from sqlite3 import Connection as Sql
from typing import TypeVar

import msgspec

from arp_desktop.store.damage import Damaged, is_blank, is_damaged
from arp_desktop.store.database import Database

T = TypeVar("T")


async def carry(
    here: Path, restored: Path, migrations: Sequence[str], work: Callable[[Sql, Sql], T]
) -> T | None:
    """Runs `work(restored, here)` as one write. Returns None if either is missing. Raises Damaged."""
    if is_blank(here) or is_blank(restored):
        return None
    if await asyncio.to_thread(is_damaged, here):
        raise Damaged(here)
    async with AsyncExitStack() as stack:
        stack.push_async_callback((old := Database(here, migrations)).close)
        stack.push_async_callback((new := Database(restored, migrations)).close)
        try:
            return await new.write_off_loop(lambda sql: work(sql, old.reader))
        except msgspec.DecodeError:  # SQLite does not check what a row holds.
            raise Damaged(here) from None
