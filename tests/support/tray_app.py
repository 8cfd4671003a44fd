"""The installed arp-desktop, as a process."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, suppress

from arp_desktop.control.client import send_command
from arp_desktop.control.host import GetStatus
from arp_desktop.errors import Problem
from tests.support.processes import running
from tests.support.programs import program
from tests.support.waiting import eventually


@asynccontextmanager
async def started(*words, env=None, cwd=None):
    """A failure within it also tells whether the app had ended, or else where its threads stood."""
    env = os.environ | {"PYTHONFAULTHANDLER": "1"} | (env or {})
    async with running(program("arp-desktop"), *words, env=env, cwd=cwd, stderr=subprocess.PIPE) as app:
        try:
            yield app
        except Exception as failure:
            failure.add_note(f"The app's exit code: {app.returncode}")
            if app.returncode is None and sys.platform != "win32":
                app.send_signal(signal.SIGABRT)
            with suppress(TimeoutError):
                async with asyncio.timeout(5):
                    failure.add_note((await app.stderr.read())[-10_000:].decode(errors="replace"))
            raise


async def ends_cleanly(process):
    said = (await asyncio.wait_for(process.communicate(), 30))[1].decode()
    assert process.returncode == 0, said
    assert not any(
        sign in said for sign in ("Traceback", "Task was destroyed", "never awaited", "Unclosed")
    ), said


async def ask(home, command):
    return await asyncio.to_thread(send_command, home.control_file, command)


async def status_once(home, condition=lambda status: status.kind == "tray"):
    async def look():
        with suppress(Problem):
            status = await ask(home, GetStatus())
            return condition(status) and status

    return await eventually(look, 40)
