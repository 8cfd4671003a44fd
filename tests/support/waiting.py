"""Waiting on conditions, so that no test sleeps for a fixed time."""

import asyncio
import inspect
import time

POLL_S = 0.01


async def eventually(condition, within_s=20):
    """The first true value of `condition`, which may be async."""
    deadline = time.monotonic() + within_s
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"still false after {within_s} s: {_source(condition)}"
        await asyncio.sleep(POLL_S)


def wait_until(condition, within_s=20):
    deadline = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {within_s} s: {_source(condition)}"
        time.sleep(POLL_S)
    return value


def _source(condition):
    return inspect.getsource(condition).strip() if inspect.isfunction(condition) else repr(condition)
