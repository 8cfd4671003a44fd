"""The real desktop: its windows, its tray and its notification daemon."""

import json
import os
import shutil
import subprocess
from contextlib import asynccontextmanager, contextmanager

from tests.support.processes import running
from tests.support.shared import SHARED
from tests.support.waiting import eventually


def tool(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True).stdout.strip()


def window(title):
    """The id of a visible window with exactly this title, or nothing."""
    return tool("xdotool", "search", "--onlyvisible", "--name", f"^{title}$")


def press(title, key):
    tool("xdotool", "windowactivate", "--sync", window(title), "key", key)


def in_tray():
    return tray_icon() is not None


def tray_icon():
    """The id of its window, or nothing."""
    lines = tool("xwininfo", "-tree", "-name", "panel").splitlines()
    return next((int(line.split()[0], 16) for line in lines if "arp-desktop" in line), None)


def notifications():
    """All that dunst has shown, newest first. It takes them off the screen."""
    tool("dunstctl", "close-all")
    shown = json.loads(tool("dunstctl", "history"))["data"][0]
    return [{name: field["data"] for name, field in each.items()} for each in shown]


@contextmanager
def another_desktop(monkeypatch, without=""):
    """Points this test, and what it starts, at a desktop of its own."""
    command = [SHARED / "with-desktop", "sh", "-c", "env -0; echo; read -r _"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"DESKTOP_SKIP": without}, **pipes) as desktop:
        said = b""
        while not said.endswith(b"\0\n"):
            line = desktop.stdout.readline()
            assert line, "the desktop did not start"
            said += line
        found = dict(each.split("=", 1) for each in said.decode().split("\0")[:-1])
        for name in ("DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "HOME"):
            monkeypatch.setenv(name, found[name])
        yield


def double_the_screen(monkeypatch, folder):
    """For a desktop that starts after this: the same room in points, at two pixels a point."""
    # Xvfb takes the last size that it is given.
    (wrapper := folder / "Xvfb").write_text(
        f'#!/bin/sh\nexec {shutil.which("Xvfb")} "$@" -screen 0 2560x1600x24\n'
    )
    wrapper.chmod(0o700)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("QT_SCALE_FACTOR", "2")


def darken(monkeypatch):
    """As on a GTK desktop, whose theme Qt takes its palette from."""
    monkeypatch.setenv("QT_QPA_PLATFORMTHEME", "gtk3")
    monkeypatch.setenv("GTK_THEME", "Adwaita:dark")


@asynccontextmanager
async def keychain():
    """GNOME Keyring, unlocked, for a desktop that was started without it."""
    command = "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"
    async with running(*command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as daemon:
        daemon.stdin.write(b"test")
        daemon.stdin.close()
        names = (
            "dbus-send",
            "--print-reply",
            "--dest=org.freedesktop.DBus",
            "/",
            "org.freedesktop.DBus.ListNames",
        )
        await eventually(lambda: "org.freedesktop.secrets" in tool(*names))
        yield
