"""One hook for sync and async bots: written as a coroutine, and run to its end for a caller that blocks."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from typing import Any

from arp_desktop.guard.loops import awaited
from arp_desktop.system.tasks import on_thread

# Gives the value of a future, an awaitable or a plain value.
Wait = Callable[[Any], Awaitable[Any]]


def run_hook(hook: Callable[[Wait], Coroutine[Any, Any, Any]], *, caller_awaits: bool) -> Any:
    if caller_awaits:
        return hook(_suspending)
    try:
        hook(_blocking).send(None)
    except StopIteration as finished:
        return finished.value
    raise AssertionError("a hook awaits nothing but its Wait")


def has_async_method(bot: object) -> bool:
    return bool(inspect.getmembers_static(bot, inspect.iscoroutinefunction))


async def _suspending(value: Any) -> Any:
    return await awaited(asyncio.wrap_future(value) if isinstance(value, Future) else value)


async def _blocking(value: Any) -> Any:
    if inspect.isawaitable(value):
        return on_thread(lambda: asyncio.run(awaited(value))).result()
    return value.result() if isinstance(value, Future) else value
