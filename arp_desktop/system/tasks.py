"""Ways to run and time work that asyncio does not offer."""

import asyncio
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


async def to_the_end(work: Awaitable[T]) -> T:
    """Await work that must not stop halfway. A caller that is cancelled waits for it to end first.

    Cancelled a second time, the caller stops waiting and the work runs on.
    """
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise


def on_thread(work: Callable[[], T]) -> Future[T]:
    """Start work that may block for ever on a thread of its own, with the caller's context variables.

    Unlike asyncio.to_thread, it fills no pool and does not hold up the program's exit.
    """
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), name="arp", daemon=True).start()
    return result


async def next_tick(every_s: float) -> None:
    """Sleep until the clock's next multiple of `every_s`, so that one wake-up serves every idle loop."""
    now = time.monotonic()
    # Rounding, since a timer may fire a little early.
    await asyncio.sleep((round(now / every_s) + 1) * every_s - now)


def stop_on_signals() -> asyncio.Event:
    """Returns an event that Ctrl-C or SIGTERM sets, so that a server can end cleanly."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # Windows has no loop.add_signal_handler.
        signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
    return stop
