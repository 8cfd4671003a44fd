"""Whoever holds host.lock is the host. The OS releases it when the process dies, so it is never stale."""

from collections.abc import Iterator
from contextlib import contextmanager

import filelock

from arp_desktop.errors import Problem
from arp_desktop.system.home import Home


class HostRunning(Problem):
    def __init__(self) -> None:
        super().__init__("A host is already running.", "See `arpc host status`.", code="host_running")


@contextmanager
def host_lock(home: Home) -> Iterator[None]:
    lock = filelock.FileLock(home.lock_file, mode=0o600)
    try:
        home.create()
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise HostRunning from None
    except OSError as error:
        raise Problem(f"{home.path} cannot be used: {error.strerror}.", "Check its permissions.") from None
    try:
        yield
    finally:
        lock.release()
