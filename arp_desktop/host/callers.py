"""Work that is pointless once the program that asked for it has hung up."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from aiohttp import web

from arp_desktop.errors import Problem

T = TypeVar("T")

_LOOK_EVERY_S = 0.1


async def while_connected(request: web.Request, work: Awaitable[T]) -> T:
    """aiohttp's own cancellation is for every handler, and would cut an import short."""
    task = asyncio.ensure_future(work)
    try:
        while request.transport is not None:
            if (await asyncio.wait([task], timeout=_LOOK_EVERY_S))[0]:
                return task.result()
        raise Problem("The caller hung up.")
    finally:
        task.cancel()
