"""Our keychain against GNOME Keyring."""

import os
import subprocess
import sys

import pytest

from arp_desktop.system.keychain import SERVICE, SystemKeychain
from tests.support.shared import SHARED

# Runs on a desktop of its own, where the keychain starts after us and is then locked.
LATE_THEN_LOCKED = """
import asyncio, subprocess, sys, secretstorage
from arp_desktop.errors import Problem
from arp_desktop.system.keychain import SystemKeychain
from tests.support.waiting import eventually

async def outcome(work):
    try:
        return await work or "nothing"
    except Problem as problem:
        return problem.code

async def main():
    keychain = SystemKeychain()
    print(await outcome(keychain.get("atlas")))
    command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as daemon:
        try:
            daemon.stdin.write(b"test")
            daemon.stdin.close()
            async def stored():
                return await outcome(keychain.put("atlas", "key")) == "nothing"
            await eventually(stored)
            print(await outcome(keychain.get("atlas")))
            secretstorage.get_default_collection(secretstorage.dbus_init()).lock()
            print(await outcome(keychain.get("atlas")))
        finally:
            daemon.terminate()

asyncio.run(main())
"""


def stored(name):
    command = ["secret-tool", "lookup", "service", SERVICE, "username", name]
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.mark.parametrize("length", [40, 3000])
async def test_a_secret_goes_into_the_secret_service_and_out_again(length):
    keychain, secret = SystemKeychain(), os.urandom(length // 2).hex()
    await keychain.put("round trip", secret)
    assert stored("round trip") == secret[:1200]
    assert await keychain.get("round trip") == secret
    await keychain.delete("round trip")
    assert (await keychain.get("round trip"), stored("round trip (part 2)")) == (None, "")


def test_a_late_keychain_is_found_and_a_locked_one_is_not_taken_for_empty():
    command = [SHARED / "with-desktop", sys.executable, "-c", LATE_THEN_LOCKED]
    environment = os.environ | {"DESKTOP_SKIP": "tray notifications keyring"}
    output = subprocess.check_output(command, env=environment, text=True, timeout=60)
    assert output.split() == ["no_keychain", "key", "keychain_locked"]
