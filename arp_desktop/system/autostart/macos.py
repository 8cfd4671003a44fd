"""A LaunchAgent. It is never loaded or unloaded here: that would start a second app, or end this one."""

import plistlib
from pathlib import Path
from xml.parsers.expat import ExpatError

from arp_desktop.system import launchd
from arp_desktop.system.autostart.entry import Kind, remove_file
from arp_desktop.system.files import write_text
from arp_desktop.system.programs import Program

BUNDLE_ID = "app.arp-desktop"


class LaunchAgent:
    kind: Kind = "launchd"
    starts: Program = "arp-desktop"

    def __init__(self, name: str) -> None:
        self._label = f"app.{name}"
        self.location = launchd.plist_path(self._label)

    def program(self) -> Path | None:
        try:
            job = plistlib.loads(self.location.read_bytes())
        except (OSError, ValueError, ExpatError):
            return None
        match job:
            case {"RunAtLoad": True, "ProgramArguments": [str(program), *_]} if not job.get("Disabled"):
                return None if launchd.is_disabled(self._label) else Path(program)
        return None

    def write(self, command: list[str]) -> None:
        job = {
            "Label": self._label,
            "ProgramArguments": command,
            "RunAtLoad": True,
            "LimitLoadToSessionType": "Aqua",
            "ProcessType": "Interactive",
            "AssociatedBundleIdentifiers": [BUNDLE_ID],
        }
        write_text(self.location, plistlib.dumps(job).decode())
        launchd.launchctl("enable", self._label)

    def remove(self) -> None:
        remove_file(self.location)
