"""A pytest plugin: an xdist worker that runs out of time says where it was.

On Windows pytest-timeout ends the whole process, and reports to stdout, which a worker has none of.
"""

import asyncio
import faulthandler
import gc
import os
import sys
import threading

import pytest

_STDERR = pytest.StashKey[int]()
_TIMER = pytest.StashKey[threading.Timer]()


def pytest_configure(config):
    # During a test, stderr is captured.
    config.stash[_STDERR] = os.dup(sys.stderr.fileno())


def pytest_timeout_set_timer(item, settings):
    if settings.method != "thread" or not hasattr(item.config, "workerinput"):
        return None
    item.stash[_TIMER] = threading.Timer(settings.timeout, _report_and_exit, (item, settings.timeout))
    item.stash[_TIMER].start()
    return True


def pytest_timeout_cancel_timer(item):
    if _TIMER in item.stash:
        item.stash[_TIMER].cancel()


def _report_and_exit(item, seconds):
    try:
        with os.fdopen(item.config.stash[_STDERR], "w", encoding="utf-8") as stderr:
            print(f"\nTimeout: {item.nodeid} took more than {seconds:g} s.", file=stderr, flush=True)
            faulthandler.dump_traceback(stderr)
            # A task that waits is on no thread's stack, and asyncio lists tasks only for a known loop.
            for each in gc.get_objects():
                if issubclass(type(each), asyncio.Task) and not each.done():
                    print(f"\n{each.get_name()} (most recent call last):", file=stderr)
                    stderr.writelines(_awaits(each.get_coro()))
    finally:
        os._exit(1)


def _awaits(coroutine):
    while frame := getattr(coroutine, "cr_frame", None):
        yield f'  File "{frame.f_code.co_filename}", line {frame.f_lineno} in {frame.f_code.co_name}\n'
        coroutine = coroutine.cr_await
