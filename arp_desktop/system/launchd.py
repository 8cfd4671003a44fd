"""macOS keeps a switch for each LaunchAgent apart from its file."""

import re
from pathlib import Path

from arp_desktop.system.programs import ask_system, user_id


def plist_path(label: str) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"


def is_disabled(label: str) -> bool:
    switches = ask_system("launchctl", "print-disabled", _domain()) or ""
    # macOS 13 changed the words from true and false to disabled and enabled.
    return bool(re.search(rf'"{re.escape(label)}" => (disabled|true)', switches))


def launchctl(verb: str, label: str) -> bool:
    return ask_system("launchctl", verb, f"{_domain()}/{label}") is not None


def _domain() -> str:
    return f"gui/{user_id()}"
