"""An owner at the real desktop, who finds controls as a screen reader does and uses them with xdotool."""

import asyncio
import os
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from dbus_fast import Message, MessageType
from dbus_fast.aio import MessageBus

from tests.support import screen
from tests.support.waiting import eventually

_ROOT = "/org/a11y/atspi/accessible/root"
_ACCESSIBLE = "org.a11y.atspi.Accessible"
# Bits of AtspiStateType.
_ACTIVE, _ENABLED, _SHOWING = (1 << bit for bit in (1, 8, 25))
_LABELS = ("label", "dialog", "frame")
_ROWS = ("cell", "list item")
_PATIENCE_S = 30


def readable():
    """The environment in which Qt describes its widgets on the session bus."""
    return {
        "AT_SPI_BUS_ADDRESS": os.environ["DBUS_SESSION_BUS_ADDRESS"],
        "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
    }


def tool(*words):
    """Off the loop, which may be serving the app's gateway."""
    return asyncio.to_thread(screen.tool, *words)


@dataclass(frozen=True)
class Control:
    name: str
    role: str
    states: int
    # Left, top, width and height on the screen.
    box: tuple[int, int, int, int]

    @property
    def middle(self):
        left, top, width, height = self.box
        # A check box is as wide as its row, but takes clicks only on its words.
        return left + min(width // 2, 40), top + height // 2


class _Gone(Exception):
    """A widget or its program went away while it was being read."""


class Desk:
    def __init__(self, bus):
        self._bus = bus

    async def sees(self, text):
        """Waits until a window says this."""
        return await self._find(text, lambda each: text in each.name)

    async def sees_no(self, text):
        async def gone():
            with suppress(_Gone):
                return not any(text in each.name for each in await self.controls())

        await eventually(gone, _PATIENCE_S)

    async def control(self, name):
        """Waits until it is enabled and has stopped moving. A row goes by the start of its words."""

        def fits(each):
            if each.role in _ROWS:
                return each.name.startswith(name)
            return each.name == name and each.states & _ENABLED and each.role not in _LABELS

        before, now = None, await self._find(name, fits)
        while now != before:
            before, now = now, await self._find(name, fits)
        return now

    async def click(self, name):
        await tool("xdotool", "mousemove", *(await self.control(name)).middle, "click", "1")

    async def click_tray(self, button=1):
        icon = await eventually(screen.tray_icon)
        await tool("xdotool", "mousemove", "--window", icon, 10, 10, "click", button)

    async def open_tray_menu(self):
        """Qt does not list a menu among its windows, so only keys can choose from it."""

        async def windows():
            return set(
                (await tool("xdotool", "search", "--onlyvisible", "--classname", "arp-desktop")).split()
            )

        async def opened():
            return await windows() - before

        before = await windows()
        await self.click_tray(button=3)
        await eventually(opened)

    @asynccontextmanager
    async def dragging(self, text, onto):
        """Lets go at the end."""
        (x, y), (to_x, to_y) = (await self.sees(text)).middle, (await self.sees(onto)).middle
        await tool("xdotool", "mousemove", x, y, "mousedown", 1)

        async def carry():
            # The other program may be slow to begin its drag, which then needs the pointer to move on.
            for step in count(1):
                part = min(step, 10) / 10
                spot = round(x + (to_x - x) * part) + step % 2, round(y + (to_y - y) * part)
                await tool("xdotool", "mousemove", *spot)

        carrying = asyncio.create_task(carry())
        try:
            yield
        finally:
            carrying.cancel()
            await tool("xdotool", "mouseup", 1)

    async def scroll_to_end(self, over):
        await tool(
            "xdotool", "mousemove", *(await self.sees(over)).middle, "click", "--repeat", 20, "--delay", 5, 5
        )

    async def fill(self, name, text):
        await self.click(name)
        await self.press("ctrl+a")
        await self.type(text)

    async def type(self, text):
        await tool("xdotool", "type", "--delay", "4", "--", text)

    async def press(self, *keys):
        await tool("xdotool", "key", *keys)

    async def photograph(self, name):
        """Saves the screen as NAME.png in the folder ARP_SCREENSHOTS, when that is set."""
        if folder := os.environ.get("ARP_SCREENSHOTS"):
            await asyncio.sleep(0.3)
            await tool("import", "-window", "root", Path(folder) / f"{name}.png")

    async def controls(self):
        """All that is showing, the window on top first."""
        windows = []
        for program in await self._call("org.freedesktop.DBus", "/", "org.freedesktop.DBus", "ListNames"):
            if program.startswith(":") and await self._is_readable(program):
                windows += filter(None, await self._children(program, _ROOT))
        windows.sort(key=lambda window: (window[0].role == "frame", not window[0].states & _ACTIVE))
        return [control for window in windows for control in window]

    async def _find(self, wanted, fits):
        seen = []

        async def look():
            with suppress(_Gone):
                seen[:] = await self.controls()
                return next(filter(fits, seen), None)

        try:
            return await eventually(look, _PATIENCE_S)
        except AssertionError:
            await self.photograph("failure")
            raise AssertionError(f"{wanted!r} is not among {[c.name for c in seen if c.name]}") from None

    async def _is_readable(self, program):
        if program != self._bus.unique_name:
            with suppress(_Gone, TimeoutError):
                return await asyncio.wait_for(self._call(program, _ROOT, _ACCESSIBLE, "GetRoleName"), 2)
        return False

    async def _children(self, program, path):
        children = await self._call(program, path, _ACCESSIBLE, "GetChildren")
        return await asyncio.gather(*(self._read(program, child) for _, child in children))

    async def _read(self, program, path):
        """It, and then all that is in it."""
        states = (await self._call(program, path, _ACCESSIBLE, "GetState"))[0]
        if not states & _SHOWING:
            return []
        role = await self._call(program, path, _ACCESSIBLE, "GetRoleName")
        # Such a box is named after its chosen option.
        naming = "Description" if role == "combo box" else "Name"
        name, box, children = await asyncio.gather(
            self._call(program, path, "org.freedesktop.DBus.Properties", "Get", "ss", _ACCESSIBLE, naming),
            self._call(program, path, "org.a11y.atspi.Component", "GetExtents", "u", 0),
            self._children(program, path),
        )
        return [
            Control(name.value, role, states, tuple(box)),
            *(each for child in children for each in child),
        ]

    async def _call(self, program, path, interface, method, signature="", *body):
        message = Message(program, path, interface, method, signature=signature, body=list(body))
        reply = await self._bus.call(message)
        if reply.message_type is MessageType.ERROR:
            raise _Gone(reply.error_name)
        return reply.body[0]


@asynccontextmanager
async def at_the_desk():
    bus = await MessageBus().connect()
    try:
        yield Desk(bus)
    finally:
        bus.disconnect()
