"""Running blocking work that may never return."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


def on_thread(work: Callable[[], T]) -> Future[T]:
    """With the caller's context. Unlike asyncio.to_thread, it fills no pool and does not hold up exit."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), name="arp", daemon=True).start()
    return result
