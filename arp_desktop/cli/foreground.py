"""Running a host in this terminal, until it is told to stop."""

import asyncio
import time

from arp_desktop.cli.background import running_host
from arp_desktop.cli.session import PATIENCE_S, Session, wait_for_lock
from arp_desktop.cli.signals import stop_on_signals
from arp_desktop.cli.terminal import say
from arp_desktop.host.host import open_host
from arp_desktop.host.lock import HostRunning


def serve(session: Session, *, quiet: bool = False) -> None:
    """Waits for a one-off command to give up the lock. Raises HostRunning beside another host."""
    session.release()
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return asyncio.run(_serve(session, quiet))
        except HostRunning:
            if running_host(session):
                raise
        wait_for_lock(session.home, deadline)


async def _serve(session: Session, quiet: bool) -> None:
    signalled = stop_on_signals()
    async with open_host(session.home, "headless", log_to_terminal=not quiet) as host:
        if not quiet:
            agents = len(host.status().agents)
            say(f"arpc host (foreground) · agents={agents} · config={session.home.host_file}")
        waits = [asyncio.create_task(event.wait()) for event in (signalled, host.stop_requested)]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
