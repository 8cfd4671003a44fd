"""Try the demo: a process of its own, so that it shares nothing with the real host."""

import asyncio
import subprocess

from arp_desktop.errors import Problem
from arp_desktop.system.programs import program_command
from arp_desktop.ui.session import Session

_OPENS_WITHIN_S = 3


class DemoProcess:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._running = False

    async def start(self) -> None:
        """Runs the demo and waits for its end. Cancelling ends it, so Quit leaves nothing behind."""
        if self._running:
            raise Problem("The demo is already open.", "It has a window of its own.")
        command = [*program_command("arp-desktop"), "--demo"]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL)  # noqa: ASYNC220
        self._running = True
        try:
            with self._session.working("The demo is opening in a window of its own."):
                await asyncio.sleep(_OPENS_WITHIN_S)
            await asyncio.to_thread(process.wait)
        finally:
            self._running = False
            process.terminate()
            await asyncio.to_thread(process.wait)
