"""The controls of every window, as Qt describes them to a screen reader."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass

from dbus_fast import Message, MessageType

_ROOT = "/org/a11y/atspi/accessible/root"
_ACCESSIBLE = "org.a11y.atspi.Accessible"
# Bits of AtspiStateType.
ACTIVE, ENABLED, FOCUSED, SHOWING = (1 << bit for bit in (1, 8, 12, 25))
ROWS = ("cell", "list item")
# The bus refuses a call while 128 await their reply, which a long list would reach.
_MOST_CALLS = 32


def readable():
    """The environment in which Qt describes its widgets on the session bus."""
    return {
        "AT_SPI_BUS_ADDRESS": os.environ["DBUS_SESSION_BUS_ADDRESS"],
        "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
    }


@dataclass(frozen=True)
class Control:
    address: tuple[str, str]
    name: str
    role: str
    states: int
    # Left, top, width and height on the screen, in points.
    box: tuple[int, int, int, int]
    # What it is in, from its window down.
    within: tuple["Control", ...]

    @property
    def window(self):
        return self.within[0] if self.within else self

    @property
    def has_keyboard(self):
        # A tab bar or a list marks its current one as focused wherever the keyboard is.
        marked = (self, self.within[-1]) if self.role in ("page tab", *ROWS) else (self,)
        return all(each.states & FOCUSED for each in marked)

    @property
    def scrolled_out_of(self):
        """The nearest area that it lies above or below. A box's open list may reach out of its dialog."""
        areas = [] if self.is_option else reversed(self.within)
        return next((each for each in areas if not 3 < self.middle[1] - each.box[1] < each.box[3] - 3), None)

    @property
    def is_option(self):
        return self.role in ROWS and any(each.role == "combo box" for each in self.within)

    @property
    def middle(self):
        left, top, width, height = self.box
        # A check box is as wide as its row, but takes clicks only on its words.
        return left + min(width // 2, 40), top + height // 2


class _Gone(Exception):
    """A widget or its program went away while it was being read."""


class ScreenReader:
    def __init__(self, bus):
        self._bus, self._turn = bus, asyncio.Semaphore(_MOST_CALLS)
        self._asking = {}

    async def controls(self):
        """All that is showing or can be scrolled to, the window on top first."""
        while True:
            with suppress(_Gone):
                windows = await self._windows()
                windows.sort(key=lambda window: (window[0].role == "frame", not window[0].states & ACTIVE))
                return [control for window in windows for control in window]

    async def _windows(self):
        windows = []
        for program in await self._call("org.freedesktop.DBus", "/", "org.freedesktop.DBus", "ListNames"):
            if program.startswith(":") and await self._is_readable(program):
                windows += filter(None, await self._children(program, _ROOT, ()))
        return windows

    async def _is_readable(self, program):
        """A silent one is not asked again, since the bus would count each such call against us for ever."""
        earlier = self._asking.get(program)
        if program == self._bus.unique_name or (earlier and not earlier.done()):
            return False
        asking = self._asking[program] = asyncio.create_task(self._has_root(program))
        await asyncio.wait([asking], timeout=2)
        return asking.done() and asking.result()

    async def _has_root(self, program):
        with suppress(_Gone, EOFError):
            return bool(await self._call(program, _ROOT, _ACCESSIBLE, "GetRoleName"))
        return False

    async def _children(self, program, path, within):
        children = await self._call(program, path, _ACCESSIBLE, "GetChildren")
        return await asyncio.gather(*(self._read(program, child, within) for _, child in children))

    async def _read(self, program, path, within):
        """It, and then all that is in it."""
        states = (await self._call(program, path, _ACCESSIBLE, "GetState"))[0]
        role = await self._call(program, path, _ACCESSIBLE, "GetRoleName")
        if not states & SHOWING and role not in ROWS:
            return []
        # Such a box is named after its chosen option.
        naming = "Description" if role == "combo box" else "Name"
        name, box = await asyncio.gather(
            self._call(program, path, "org.freedesktop.DBus.Properties", "Get", "ss", _ACCESSIBLE, naming),
            self._call(program, path, "org.a11y.atspi.Component", "GetExtents", "u", 0),
        )
        control = Control((program, path), name.value, role, states, tuple(box), within)
        children = [] if role in ROWS else await self._children(program, path, (*within, control))
        return [control, *(each for child in children for each in child)]

    async def _call(self, program, path, interface, method, signature="", *body):
        message = Message(program, path, interface, method, signature=signature, body=list(body))
        async with self._turn:
            reply = await self._bus.call(message)
        if reply.message_type is MessageType.ERROR:
            raise _Gone(reply.error_name)
        return reply.body[0]
