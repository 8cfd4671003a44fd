"""This process as the host, for the length of one arpc command. It neither dials nor listens."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Self

from arp_desktop.cli.progress import draw_progress
from arp_desktop.control.command import Command, R
from arp_desktop.host.host import Host, open_host
from arp_desktop.host.lock import HostRunning
from arp_desktop.system.home import Home


@dataclass(frozen=True)
class OneOffHost:
    _runner: asyncio.Runner
    _stack: AsyncExitStack
    _host: Host

    @classmethod
    def open(cls, home: Home) -> Self | None:
        """None while another process has the lock."""
        runner, stack = asyncio.Runner(), AsyncExitStack()
        try:
            host = runner.run(stack.enter_async_context(open_host(home, "command")))
        except BaseException as error:
            runner.close()
            if isinstance(error, HostRunning):
                return None
            raise
        host.events.subscribe(draw_progress)
        return cls(runner, stack, host)

    def run(self, command: Command[R]) -> R:
        return self._runner.run(self._host.run(command))

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._stack.aclose())
