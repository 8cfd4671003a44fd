"""One app for each home. The lock decides which, so two starts that race end as one."""

import asyncio
import sys
import time
from contextlib import AsyncExitStack, suppress

from arp_desktop.control.client import send_command
from arp_desktop.control.host import GetStatus, OpenWindow, StopHost
from arp_desktop.errors import Problem
from arp_desktop.host.host import Host, open_host
from arp_desktop.host.lock import HostRunning
from arp_desktop.owner.dispatch import Confirmer
from arp_desktop.system.home import Home
from arp_desktop.system.keychain_process import ChildKeychain

_PATIENCE_S = 30
_RETRY_S = 0.1


async def become_host(
    stack: AsyncExitStack,
    home: Home,
    confirmer: Confirmer,
    arguments: tuple[str, ...] | None,
    quitting: asyncio.Event,
) -> Host | None:
    """None once another app has been handed `arguments`. With None for those, its window is left alone."""
    deadline = time.monotonic() + _PATIENCE_S
    keychain = ChildKeychain() if sys.platform == "linux" else None
    while not quitting.is_set():
        with suppress(HostRunning):
            return await stack.enter_async_context(
                open_host(home, "tray", keychain=keychain, confirmer=confirmer)
            )
        # Whoever has the lock may not be listening yet, or not any more.
        with suppress(Problem):
            if await asyncio.to_thread(_hand_over, home, arguments):
                break
        if time.monotonic() > deadline:
            raise Problem(f"Another program is using {home.path}.", "Stop it, and start ARP Desktop again.")
        await asyncio.sleep(_RETRY_S)
    return None


def _hand_over(home: Home, arguments: tuple[str, ...] | None) -> bool:
    kind = send_command(home.control_file, GetStatus()).kind
    if kind == "headless":
        send_command(home.control_file, StopHost())
    elif kind == "tray" and arguments is not None:
        send_command(home.control_file, OpenWindow(arguments))
    return kind == "tray"
