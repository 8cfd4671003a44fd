"""What each system's way of starting at login provides."""

from pathlib import Path
from typing import Literal, Protocol

from arp_desktop.errors import Problem
from arp_desktop.system.programs import Program

Kind = Literal["xdg", "systemd", "launchd", "run-key"]


class Entry(Protocol):
    kind: Kind
    starts: Program

    @property
    def location(self) -> Path | str: ...

    def program(self) -> Path | None:
        """What the system would start at the next login. None when the entry is missing or switched off."""

    def write(self, command: list[str]) -> None:
        """Create or replace the entry, and switch it on."""

    def remove(self) -> None: ...


def remove_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise Problem(f"{path} cannot be removed: {error.strerror}.", "Check its permissions.") from None
