"""Running a host in this process, until it is told to stop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from arp_desktop.cli.background import running_host
from arp_desktop.cli.session import PATIENCE_S, Session, wait_for_lock
from arp_desktop.cli.signals import stop_on_signals
from arp_desktop.errors import Problem
from arp_desktop.host.host import Host, open_host
from arp_desktop.host.lock import HostRunning
from arp_desktop.system.autostart import repair_autostart
from arp_desktop.system.home import Home

Started = Callable[[Host], Awaitable[None]]


def serve(session: Session, started: Started | None) -> None:
    """Silent without `started`. Waits for a one-off command's lock; raises HostRunning beside a host."""
    if running_host(session):
        raise HostRunning
    with suppress(Problem):  # `arpc doctor` reports an entry that stays broken.
        repair_autostart(session.home)
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return asyncio.run(_serve(session.home, started))
        except HostRunning:
            if running_host(session):
                raise
        wait_for_lock(session.home, deadline)


async def _serve(home: Home, started: Started | None) -> None:
    signalled = stop_on_signals()
    async with open_host(home, "headless", log_to_terminal=started is not None) as host:
        if started:
            await started(host)
        waits = [asyncio.create_task(event.wait()) for event in (signalled, host.stop_requested)]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
