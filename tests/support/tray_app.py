"""The installed arp-desktop, as a process."""

import asyncio
import os
import subprocess
from contextlib import suppress

from arp_desktop.control.client import send_command
from arp_desktop.control.host import GetStatus
from arp_desktop.errors import Problem
from tests.support.processes import running
from tests.support.programs import program
from tests.support.waiting import eventually


def started(*words, env=None, cwd=None):
    return running(
        program("arp-desktop"), *words, env=os.environ | (env or {}), cwd=cwd, stderr=subprocess.PIPE
    )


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
