"""Programs that a test can kill and start again."""

import asyncio
import json
import socket
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from tests.support.programs import program

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Process:
    def __init__(self, *command, **options):
        self._command = [str(word) for word in command]
        self._options = options
        self.running = None

    async def start(self):
        self.running = await asyncio.create_subprocess_exec(
            *self._command, stdout=subprocess.DEVNULL, **self._options
        )
        return self

    async def kill(self):
        if self.running.returncode is None:
            self.running.kill()
        await self.running.wait()

    __aenter__ = start

    async def __aexit__(self, *_):
        await self.kill()


@asynccontextmanager
async def running(*command, **options):
    """The process, which is killed unless it has ended by the end of the block."""
    process = await asyncio.create_subprocess_exec(*map(str, command), **options)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


def host_process(home, root, handoff):
    """`arpc host` for a KyberBot folder, with the key in its file, as on a server."""
    (root / "arp-handoff.json").write_text(json.dumps(handoff))
    home.mkdir(exist_ok=True)
    (home / "host.yaml").write_text(json.dumps({"agents": [{"root": str(root)}]}))
    # Pipes and files are subject to a test's limit on file size; the null device is not.
    return Process(program("arpc"), "--home", home, "host", stderr=subprocess.DEVNULL)
