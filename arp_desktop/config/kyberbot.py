"""What a KyberBot's own files say about how to reach it."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path

from dotenv.parser import parse_stream

from arp_desktop.config.agent_folder import is_kyberbot_folder
from arp_desktop.config.yaml_file import line_of, mistake, read_yaml
from arp_desktop.errors import Problem
from arp_desktop.system.files import read_text

DEFAULT_PORT = 3456
TOKEN_VARIABLE = "KYBERBOT_API_TOKEN"


@dataclass(frozen=True)
class KyberBotSettings:
    name: str
    port: int
    token: str | None = field(repr=False)


def require_kyberbot_folder(root: Path) -> None:
    if not is_kyberbot_folder(root):
        raise Problem(
            f"{root} is not a KyberBot folder: it has no identity.yaml.",
            "Choose the folder that the agent runs in.",
            code="bad_config",
        )


def read_settings(root: Path) -> KyberBotSettings:
    require_kyberbot_folder(root)
    path = root / "identity.yaml"
    identity = read_yaml(path)
    if not identity:
        raise mistake(path, None, "The file is empty.", "Restore it.")
    server = identity.get("server") or {}
    # The default port may be another agent's, so a port that is out of place must not be passed over.
    if not isinstance(server, dict) or ("port" in identity and "port" not in server):
        line = line_of(identity, "port") or line_of(identity, "server")
        raise mistake(path, line, "The port belongs on an indented line `port: 3456` under `server:`.")
    port = str(server.get("port") or DEFAULT_PORT).strip()
    if not re.fullmatch(r"[0-9]{1,5}", port) or not 0 < int(port) < 2**16:
        raise mistake(path, line_of(server, "port"), "`port` must be a number from 1 to 65535.")
    name = str(identity.get("agent_name") or root.name).strip()
    return KyberBotSettings(name, int(port), _read_token(root / ".env"))


def fleet_name(root: Path, agent_name: str) -> str | None:
    """Returns what KyberBot's fleet calls the agent in `root`, unless that name is another folder's."""
    agents = read_yaml(Path.home() / ".kyberbot" / "registry.yaml").get("agents")
    entries = agents if isinstance(agents, dict) else {}
    for name, entry in entries.items():
        if isinstance(entry, dict) and entry.get("root") and Path(str(entry["root"])).resolve() == root:
            return str(name)
    sanitised = re.sub(r"[^a-z0-9_-]", "_", agent_name.lower())
    return None if sanitised in entries else sanitised


def _read_token(path: Path) -> str | None:
    token = None
    text = read_text(path) if path.exists() else ""
    # dotenv_values would only log a line that it cannot read, and leave the token unset.
    for binding in parse_stream(io.StringIO(text, newline=None)):
        written = binding.original.string
        if binding.key == TOKEN_VARIABLE or (binding.error and TOKEN_VARIABLE in written):
            if binding.value is None or not re.fullmatch(r"[!-~]*", binding.value):
                line = binding.original.line + written.count("\n", 0, written.find(TOKEN_VARIABLE))
                raise mistake(path, line, f"Expected {TOKEN_VARIABLE}=token, in ASCII and with no spaces.")
            token = binding.value or None
    return token
