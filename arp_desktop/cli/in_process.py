"""This process as the host: for one command, or until it is told to stop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Self

from arp_desktop.cli.background import running_host, wait_for_lock
from arp_desktop.cli.terminal import draw_progress
from arp_desktop.control.command import Command, R
from arp_desktop.control.events import Event
from arp_desktop.control.notes import ImportProgress
from arp_desktop.errors import Problem
from arp_desktop.host.host import Host, open_host
from arp_desktop.host.lock import HostRunning
from arp_desktop.system.autostart import repair_autostart
from arp_desktop.system.home import Home
from arp_desktop.system.tasks import stop_on_signals


@dataclass(frozen=True)
class OneOffHost:
    """A host for the length of one arpc command. It keeps no agent online, and takes no other commands."""

    _runner: asyncio.Runner
    _stack: AsyncExitStack
    _host: Host

    @classmethod
    def open(cls, home: Home) -> Self | None:
        """Takes the home's lock and opens it. Returns None while another process has the lock."""
        runner, stack = asyncio.Runner(), AsyncExitStack()
        try:
            host = runner.run(stack.enter_async_context(open_host(home, "command")))
        except BaseException as error:
            runner.close()
            if isinstance(error, HostRunning):
                return None
            raise
        host.events.subscribe(_show_progress)
        return cls(runner, stack, host)

    def run(self, command: Command[R]) -> R:
        return self._runner.run(self._host.run(command))

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._stack.aclose())


def _show_progress(event: Event) -> None:
    if isinstance(event, ImportProgress):
        draw_progress(event.done, event.total, event.unit)


Started = Callable[[Host], Awaitable[None]]


def serve(home: Home, started: Started | None) -> None:
    """Runs a host until it is told to stop, or raises HostRunning if there is one already.

    With `started`, it calls that once the host is up, and logs to the terminal too.
    """
    if running_host(home):
        raise HostRunning
    with suppress(Problem):  # `arpc doctor` reports an entry that stays broken.
        repair_autostart(home)
    first_try = time.monotonic()
    while True:
        try:
            return asyncio.run(_serve(home, started))
        except HostRunning:
            if running_host(home):
                raise
        wait_for_lock(home, first_try)


async def _serve(home: Home, started: Started | None) -> None:
    signalled = stop_on_signals()
    async with open_host(home, "headless", log_to_terminal=started is not None) as host:
        if started:
            await started(host)
        waits = [asyncio.create_task(event.wait()) for event in (signalled, host.stop_requested)]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
