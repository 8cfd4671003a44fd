"""The assistants that can start `arpc mcp`: where each keeps its list of servers, and adding ours to it."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from arp_desktop.errors import Problem
from arp_desktop.mcp.json_edit import with_value
from arp_desktop.protocol.names import short_name
from arp_desktop.system.files import read_text, write_text
from arp_desktop.system.home import Home
from arp_desktop.system.programs import program_command

# Claude Code keeps the state of every project in the same file.
_MOST_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Assistant:
    name: str
    settings_file: Callable[[], Path]
    servers_key: str = "mcpServers"
    wants_type: bool = True
    reads_comments: bool = False


def _folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual)


def _app_settings() -> Path:
    if sys.platform == "win32":
        return _folder("APPDATA", "AppData/Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return _folder("XDG_CONFIG_HOME", ".config")


def _claude_desktop_file() -> Path:
    name = "Claude/claude_desktop_config.json"
    if sys.platform == "win32":
        # Windows shows a packaged app its own copy, where there is one, in place of the usual file.
        for copy in _folder("LOCALAPPDATA", "AppData/Local").glob(
            f"Packages/Claude_*/LocalCache/Roaming/{name}"
        ):
            return copy
    return _app_settings() / name


def _claude_code_file() -> Path:
    # Early versions kept their settings here, and while the file is there Claude Code reads no other.
    older = _folder("CLAUDE_CONFIG_DIR", ".claude") / ".config.json"
    if older.is_file() and older.stat().st_size:
        return older
    return _folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"


ASSISTANTS = {
    "claude-desktop": Assistant("Claude Desktop", _claude_desktop_file, wants_type=False),
    "claude-code": Assistant("Claude Code", _claude_code_file),
    "cursor": Assistant("Cursor", lambda: Path.home() / ".cursor/mcp.json", reads_comments=True),
    "vscode": Assistant(
        "VS Code", lambda: _app_settings() / "Code/User/mcp.json", "servers", reads_comments=True
    ),
}


def add_server(assistant: Assistant, agent: str, home: Home) -> Path:
    """Lists the agent's server in the assistant's settings, and changes nothing else. Returns the file."""
    path = assistant.settings_file()
    before = read_text(path, _MOST_BYTES) if path.exists() else ""
    (program,) = program_command("arpc")
    # An assistant starts its servers in a folder and an environment of its own.
    arguments = ["mcp", "--as", agent, "--home", str(home.path)]
    fields = ({"type": "stdio"} if assistant.wants_type else {}) | {"command": program, "args": arguments}
    text, server = before, f"arp-{short_name(agent).replace('.', '-')}"
    try:
        # One at a time, so that what the owner added to our entry stays too.
        for name, value in fields.items():
            keys = [assistant.servers_key, server, name]
            text = with_value(text, keys, value, comments=assistant.reads_comments)
    except ValueError as error:
        raise Problem(f"{path} was left as it is: {error}.", "Mend that, and try again.") from None
    if text != before:
        write_text(path, text)
    return path
