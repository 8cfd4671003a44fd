import asyncio
import os
import signal
import socket
import struct
import sys
import tempfile
from pathlib import Path

import pytest

from arp_desktop.errors import Problem
from arp_desktop.system.keychain import NoKeychain
from arp_desktop.system.keychain_process import ChildKeychain
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux asks through a child")


@pytest.fixture
async def unanswered(monkeypatch):
    """A read that waits on a silent bus, as it would on a prompt, and the pid of its child."""
    # pytest's own folders can be too long for a socket's address.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as bus:
        bus.bind(f"{folder}/bus")
        bus.listen()
        bus.setblocking(False)
        monkeypatch.delenv("PYTHON_KEYRING_BACKEND", raising=False)
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={folder}/bus")
        reading = asyncio.create_task(ChildKeychain().get("atlas"))
        with (await asyncio.get_running_loop().sock_accept(bus))[0] as caller:
            yield reading, struct.unpack("i", caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))[0]


async def test_an_absent_keychain_is_reported_as_absent():
    with pytest.raises(NoKeychain):
        await ChildKeychain().put("atlas", "key")


async def test_a_child_that_dies_is_not_taken_for_a_missing_key(unanswered):
    reading, pid = unanswered
    os.kill(pid, signal.SIGKILL)
    with pytest.raises(Problem, match="could not be asked"):
        await reading


async def test_a_cancelled_call_leaves_no_child(unanswered):
    reading, pid = unanswered
    os.kill(pid, signal.SIGSTOP)  # Or it would give up on the bus by itself.
    reading.cancel()
    await eventually(lambda: not Path(f"/proc/{pid}").exists())
    assert reading.cancelled()
