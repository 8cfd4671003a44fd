"""A value under the user's Run key."""

import re
import subprocess
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from arp_desktop.errors import Problem
from arp_desktop.system.autostart.entry import Kind
from arp_desktop.system.programs import Program

_RUN = r"Software\Microsoft\Windows\CurrentVersion\Run"
# Task Manager and Settings switch an entry off here, with an odd first byte, and leave it under Run.
_APPROVED = r"Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"
_MAX_COMMAND_LENGTH = 260


class RunKey:
    kind: Kind = "run-key"
    starts: Program = "arp-desktop"

    def __init__(self, name: str) -> None:
        self._name = name
        self._registry = import_module("winreg")
        self.location = rf"HKEY_CURRENT_USER\{_RUN}\{name}"

    def program(self) -> Path | None:
        line, approval = self._read(_RUN), self._read(_APPROVED)
        if not isinstance(line, str) or (isinstance(approval, bytes) and approval and approval[0] % 2):
            return None
        first_word = re.match(r'"([^"]+)"|(\S+)', line)
        return Path(first_word[1] or first_word[2]) if first_word else None

    def write(self, command: list[str]) -> None:
        line = f'"{command[0]}" {subprocess.list2cmdline(command[1:])}'
        if len(line) > _MAX_COMMAND_LENGTH:
            raise Problem(
                f"Windows starts no command of over {_MAX_COMMAND_LENGTH} characters at login: {line}",
                "Move ARP Desktop or its home to a shorter path.",
            )
        try:
            with self._registry.CreateKey(self._registry.HKEY_CURRENT_USER, _RUN) as key:
                self._registry.SetValueEx(key, self._name, 0, self._registry.REG_SZ, line)
        except OSError as error:
            cause = f"{self.location} cannot be written: {error.strerror}."
            raise Problem(cause, "Ask whoever manages this computer.") from None
        self._delete(_APPROVED)

    def remove(self) -> None:
        self._delete(_RUN)
        self._delete(_APPROVED)

    def _read(self, path: str) -> object:
        with suppress(OSError), self._registry.OpenKey(self._registry.HKEY_CURRENT_USER, path) as key:
            return self._registry.QueryValueEx(key, self._name)[0]
        return None

    def _delete(self, path: str) -> None:
        if self._read(path) is not None:
            with self._registry.CreateKey(self._registry.HKEY_CURRENT_USER, path) as key:
                self._registry.DeleteValue(key, self._name)
