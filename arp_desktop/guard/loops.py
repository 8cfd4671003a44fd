"""Crossing between the program's threads and loop, and the host's.

The host has its own of both, so a sync bot can wait for it and no bot can hold it up.
"""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, InvalidStateError
from contextlib import AbstractAsyncContextManager, suppress
from contextvars import Context
from typing import Any, Generic, TypeVar

from arp_desktop.errors import Problem
from arp_desktop.system.tasks import on_thread

T = TypeVar("T")
S = TypeVar("S")


class NotRunning(Problem):
    def __init__(self) -> None:
        super().__init__("The ARP agent is not running.", "Call start() first.", code="not_running")


async def awaited(value: Awaitable[T] | T) -> T:
    return await value if isinstance(value, Awaitable) else value


class HostLoop(Generic[S]):
    """Holds `opening` open on a thread, from now until the event that `until` names is set."""

    def __init__(self, opening: AbstractAsyncContextManager[S], until: Callable[[S], asyncio.Event]) -> None:
        self.opened: Future[None] = Future()
        self.opened.set_running_or_notify_cancel()
        self._until = until
        self._open: tuple[asyncio.AbstractEventLoop, S] | None = None
        self._lock = threading.Lock()
        self._jobs: set[Future[Any]] = set()
        self.closed = Context().run(on_thread, lambda: asyncio.run(self._run(opening)))

    def submit(self, work: Callable[[S], Awaitable[T]]) -> Future[T]:
        """Runs `work` on the host's loop, from any thread. If the host ends first, it raises NotRunning."""

        async def run(state: S) -> T:
            return await work(state)

        with self._lock:
            if self._open is None:
                raise NotRunning
            loop, state = self._open
            # Whose turn it is in the program must not follow the work into the host's own tasks.
            job = Context().run(asyncio.run_coroutine_threadsafe, run(state), loop)
            self._jobs.add(job)
        result: Future[T] = Future()
        result.add_done_callback(lambda _: job.cancel())
        job.add_done_callback(lambda _: self._settle(job, result))
        return result

    async def close(self) -> None:
        """Ends the host. It does not wait for one that is still opening, perhaps at a locked keychain."""

        async def end(state: S) -> None:
            self._until(state).set()

        def ask_to_end(_: object) -> None:
            with suppress(NotRunning):
                self.submit(end)

        self.opened.add_done_callback(ask_to_end)
        if self.opened.done():
            await asyncio.wrap_future(self.closed)

    def _settle(self, job: Future[T], result: Future[T]) -> None:
        self._jobs.discard(job)
        with suppress(InvalidStateError):
            if error := NotRunning() if job.cancelled() else job.exception():
                result.set_exception(error)
            else:
                result.set_result(job.result())

    async def _run(self, opening: AbstractAsyncContextManager[S]) -> None:
        try:
            async with opening as state:
                self._open = (asyncio.get_running_loop(), state)
                self.opened.set_result(None)
                await self._until(state).wait()
                with self._lock:
                    self._open = None
                for job in list(self._jobs):
                    job.cancel()
        except Exception as error:
            if self.opened.done():
                raise
            self.opened.set_exception(error)


class Program:
    """Calls the program's functions from the host's loop. Make it on the program's own loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()

    async def call(self, function: Callable[..., Any], *args: object) -> Any:
        """Calls an async function on the program's loop, and a plain one on a thread."""
        if inspect.iscoroutinefunction(function):
            result = function(*args)
        else:
            result = await asyncio.wrap_future(on_thread(lambda: function(*args)))
        return await asyncio.wrap_future(self.run(awaited(result))) if inspect.isawaitable(result) else result

    def run(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        # A sync program has a loop only for as long as it takes to start.
        if self._loop.is_closed():
            return on_thread(lambda: asyncio.run(work))
        return asyncio.run_coroutine_threadsafe(work, self._loop)


# Gives the value of a future, an awaitable or a plain value.
Wait = Callable[[Any], Awaitable[Any]]


def run_hook(hook: Callable[[Wait], Coroutine[Any, Any, Any]], *, caller_awaits: bool) -> Any:
    """Runs one coroutine for async and sync bots: returns it to be awaited, or blocks for its result."""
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
