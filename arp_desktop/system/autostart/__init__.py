"""Start at login: one setting for each home, kept nowhere but in the system's own entry."""

import hashlib
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from arp_desktop.control.client import NoHost, send_command
from arp_desktop.control.host import GetSettings
from arp_desktop.errors import Problem
from arp_desktop.system.autostart.entry import Entry, Kind
from arp_desktop.system.autostart.linux import SystemdUnit, XdgEntry
from arp_desktop.system.autostart.windows import RunKey
from arp_desktop.system.home import Home
from arp_desktop.system.programs import Program, has_desktop, program_command, start_detached


@dataclass(frozen=True)
class AutostartStatus:
    """Whether the app starts at login. If not, `kind` and `location` say what turning it on would make."""

    installed: bool
    kind: Kind
    location: str
    # False when it is off, when its program has moved, and when it starts another installation.
    points_here: bool = False
    # A sentence for the owner when the entry alone will not keep the host running.
    caveat: str = ""


def autostart_status(home: Home) -> AutostartStatus:
    entries = _entries(home)
    for entry in entries:
        if program := entry.program():
            points_here = program.resolve() == Path(program_command(entry.starts)[0]).resolve()
            caveat = entry.caveat() if isinstance(entry, SystemdUnit) else ""
            return AutostartStatus(True, entry.kind, str(entry.location), points_here, caveat)
    return AutostartStatus(False, entries[0].kind, str(entries[0].location))


def enable_autostart(home: Home, *, start_now: bool) -> None:
    """Make the app start at login. With `start_now` it is started too, and not waited for."""
    entry, *others = _entries(home)
    entry.write(_command(entry.starts, home))
    for other in others:
        other.remove()
    if not start_now:
        return
    if has_desktop():
        start_detached(_command("arp-desktop", home), home.output_file)
    elif not _host_is_running(home) and not (isinstance(entry, SystemdUnit) and entry.start()):
        start_detached(_command("arpc", home), home.output_file)


def disable_autostart(home: Home) -> None:
    """Stop the app from starting at login. A running host stays running."""
    for entry in _entries(home):
        entry.remove()


def repair_autostart(home: Home) -> None:
    """Point a login entry whose program has gone at ours. Another installation's entry is left alone."""
    for entry in _entries(home):
        if (program := entry.program()) and not program.exists():
            entry.write(_command(entry.starts, home))


def _entries(home: Home) -> list[Entry]:
    """The kinds of login entry that this system has, the preferred one first."""
    name = "arp-desktop"
    if not home.is_same_as(Home.usual()):
        name += "-" + hashlib.sha256(os.fsencode(home.path.resolve())).hexdigest()[:8]
    if sys.platform == "darwin":
        from arp_desktop.system.autostart.macos import LaunchAgent

        return [LaunchAgent(name)]
    if sys.platform == "win32":
        return [RunKey(name)]
    desktop, headless = XdgEntry(name), SystemdUnit(name)
    # A desktop machine stays one when it is reached over SSH.
    return [desktop, headless] if has_desktop() or desktop.program() else [headless, desktop]


def _command(program: Program, home: Home) -> list[str]:
    home_option = [] if home.is_same_as(Home.usual()) else ["--home", str(home.path)]
    command = [*program_command(program), *home_option, "host" if program == "arpc" else "--hidden"]
    for word in command:
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", word):
            raise Problem(f"The path {word!r} has a character that no login entry can hold.", "Rename it.")
    return command


def _host_is_running(home: Home) -> bool:
    try:
        send_command(home.control_file, GetSettings())
    except NoHost:
        return False
    return True
