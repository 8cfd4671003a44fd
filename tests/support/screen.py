"""The real desktop: its windows, its tray and its notification daemon."""

import json
import os
import subprocess
from contextlib import contextmanager

from tests.support.shared import SHARED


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
