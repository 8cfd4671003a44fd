"""One person's terminal, with a home of its own, in which the real arpc runs."""

import asyncio
import json
import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arp_desktop.control.client import NoHost, send_command
from arp_desktop.control.host import GetStatus
from arp_desktop.system.home import Home
from tests.support.processes import running
from tests.support.programs import program
from tests.support.waiting import eventually


@dataclass
class Ran:
    code: int
    out: str
    err: str


class Shell:
    """Use as `async with`, which ends any host that its commands left running."""

    def __init__(self, user_home, arp_home=None):
        user_home.mkdir(parents=True, exist_ok=True)
        self.user_home = self.cwd = user_home
        self.home = arp_home or Home(user_home / ".arp")
        self.env = {"HOME": str(user_home), "USERPROFILE": str(user_home), "ARP_HOME": str(self.home.path)}

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        with suppress(NoHost):
            pid = (await asyncio.to_thread(send_command, self.home.control_file, GetStatus())).pid
            if pid != os.getpid():
                os.kill(pid, signal.SIGTERM)
                await self.run("host", "stop")

    def started(self, *words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return running(program("arpc"), *words, cwd=self.cwd, env=os.environ | self.env, **pipes | options)

    async def run(self, *words, typed=""):
        async with self.started(*words) as process:
            out, err = await process.communicate(typed.encode())
        ran = Ran(process.returncode, *(each.decode().replace("\r\n", "\n") for each in (out, err)))
        assert "Traceback" not in ran.err, ran.err
        return ran

    async def ok(self, *words, typed=""):
        ran = await self.run(*words, typed=typed)
        assert ran.code == 0, ran
        return ran.out

    async def line(self, line, typed=""):
        """Through the system's shell. It must succeed."""
        path = f"{Path(program('arpc')).parent}{os.pathsep}{os.environ['PATH']}"
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        process = await asyncio.create_subprocess_shell(
            line, cwd=self.cwd, env=os.environ | self.env | {"PATH": path}, **pipes
        )
        out = (await process.communicate(typed.encode()))[0].decode()
        assert process.returncode == 0, (line, out)
        return out

    async def json(self, *words):
        return json.loads(await self.ok(*words, "--json"))

    async def online(self):
        async def is_online():
            return (await self.json("host", "status"))["state"] == "online"

        await eventually(is_online)

    def agent_folder(self, name, handoff, framework="notes"):
        folder = self.user_home / name
        folder.mkdir(exist_ok=True)
        (folder / "arp-handoff.json").write_text(json.dumps(handoff))
        if framework:
            (folder / "arp.json").write_text(json.dumps({"framework": framework}))
        return folder


async def line_with(stream, text):
    async with asyncio.timeout(30):
        while text not in (line := (await stream.readline()).decode()):
            assert line, f"the output ended without {text!r}"
    return line
