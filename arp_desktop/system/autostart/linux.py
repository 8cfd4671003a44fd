"""An XDG autostart entry for a desktop, and a systemd user unit for a machine with none."""

import configparser
import os
import re
import shutil
from pathlib import Path

from arp_desktop.errors import Problem
from arp_desktop.system.autostart.entry import Kind, remove_file
from arp_desktop.system.files import read_text, write_text
from arp_desktop.system.programs import Program, ask_system, user_id

_DESKTOP_ENTRY = """\
[Desktop Entry]
Type=Application
Name=ARP Desktop
Comment=Keeps your agents on the ARP network
Exec={command}
Icon=arp-desktop
Terminal=false
"""

_UNIT = """\
[Unit]
Description=ARP Desktop host

[Service]
ExecStart={command}
Restart=on-failure
RestartSec=5

[Install]
WantedBy=default.target
"""

# GLib and systemd refuse some characters in a program's path, however they are quoted, but not in arguments.
_THROUGH_SHELL = ["/bin/sh", "-c", 'exec "$0" "$@"']
_REFUSED_IN_PROGRAM = re.compile(r"""[%$='"\\]""")


class XdgEntry:
    kind: Kind = "xdg"
    starts: Program = "arp-desktop"

    def __init__(self, name: str) -> None:
        self.location = _config_folder() / "autostart" / f"{name}.desktop"

    def program(self) -> Path | None:
        keys = _section(self.location, "Desktop Entry")
        if keys.get("hidden") == "true" or keys.get("x-gnome-autostart-enabled") == "false":
            return None
        return _program_of(keys.get("exec", "").replace("\\\\", "\\").replace("%%", "%"))

    def write(self, command: list[str]) -> None:
        # Backslashes are doubled once more because the line is itself an escaped string.
        line = _command_line(command, escaped='"`$\\').replace("\\", "\\\\").replace("%", "%%")
        write_text(self.location, _DESKTOP_ENTRY.format(command=line))

    def remove(self) -> None:
        remove_file(self.location)


class SystemdUnit:
    kind: Kind = "systemd"
    starts: Program = "arpc"

    def __init__(self, name: str) -> None:
        self.location = _config_folder() / "systemd" / "user" / f"{name}.service"
        # All that `systemctl --user enable` makes. Making it ourselves works with no systemd running.
        self._wants_link = self.location.parent / "default.target.wants" / self.location.name

    def program(self) -> Path | None:
        if not self._wants_link.is_symlink():
            return None
        line = _section(self.location, "Service").get("execstart", "")
        return _program_of(line.replace("$$", "$").replace("%%", "%"))

    def write(self, command: list[str]) -> None:
        line = _command_line(command, escaped='"\\').replace("%", "%%").replace("$", "$$")
        if self.location.resolve() == Path(os.devnull):  # Masked.
            remove_file(self.location)
        write_text(self.location, _UNIT.format(command=line))
        remove_file(self._wants_link)
        try:
            self._wants_link.parent.mkdir(exist_ok=True)
            self._wants_link.symlink_to(self.location)
        except OSError as error:
            cause = f"{self._wants_link} cannot be written: {error.strerror}."
            raise Problem(cause, "Check its folder's permissions.") from None
        _systemctl("daemon-reload")

    def remove(self) -> None:
        remove_file(self._wants_link)
        if self.location.exists():
            remove_file(self.location)
            _systemctl("daemon-reload")

    def start(self) -> bool:
        return _systemctl("start", self.location.name)

    def caveat(self) -> str:
        if not _systemctl("show-environment"):
            return "systemd is not running for this user, so nothing starts the host or restarts it for now."
        if ask_system("loginctl", "show-user", str(user_id()), "--property=Linger") == "Linger=no\n":
            return "The host stops when you log out. `loginctl enable-linger` keeps it running from boot."
        return ""


def _systemctl(*arguments: str) -> bool:
    return ask_system("systemctl", "--user", *arguments) is not None


def _config_folder() -> Path:
    chosen = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return chosen if chosen.is_absolute() else Path.home() / ".config"


def _section(path: Path, name: str) -> dict[str, str]:
    parser = configparser.RawConfigParser(delimiters="=", strict=False)
    try:
        parser.read_string(read_text(path))
        return dict(parser[name])
    except (Problem, configparser.Error, KeyError):  # What cannot be read starts nothing.
        return {}


def _command_line(command: list[str], escaped: str) -> str:
    def quote(word: str) -> str:
        if re.fullmatch(r"[\w./-]+", word):
            return word
        return '"' + "".join(f"\\{letter}" if letter in escaped else letter for letter in word) + '"'

    shell = _THROUGH_SHELL if _REFUSED_IN_PROGRAM.search(command[0]) else []
    return " ".join(map(quote, shell + command))


def _program_of(line: str) -> Path | None:
    found = re.findall(r'"((?:\\.|[^"\\])*)"|(\S+)', line)
    words = [bare or re.sub(r"\\(.)", r"\1", quoted) for quoted, bare in found]
    if words[: len(_THROUGH_SHELL)] == _THROUGH_SHELL:
        del words[: len(_THROUGH_SHELL)]
    return Path(shutil.which(words[0]) or words[0]) if words else None
