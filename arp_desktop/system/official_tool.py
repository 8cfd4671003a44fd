"""The official Node arpc, which must not bridge the same agents at the same time as we do."""

import http.client
import os
import signal
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from arp_desktop.control.client import TOKEN_HEADER, ControlFile
from arp_desktop.errors import Problem
from arp_desktop.system import launchd
from arp_desktop.system.files import write_text
from arp_desktop.system.home import Home

SERVICE_LABEL = "com.kybernesis.arpc-host"

_ANSWER_TIMEOUT_S = 2
_STOP_TIMEOUT_S = 10


@dataclass(frozen=True)
class OfficialTool:
    service: Path | None
    # Holds the host's control token, so it stays out of logs.
    host: ControlFile | None = field(repr=False)
    # Lists its agents. With the default home this is our own host.yaml too.
    host_file: Path | None

    def uses(self, home: Home) -> bool:
        return home.is_same_as(Home.usual())


def find_official_tool() -> OfficialTool | None:
    """Look for its service, its running host, or a host.yaml that the owner has not yet handed to us."""
    theirs = Home.usual()
    plist = launchd.plist_path(SERVICE_LABEL)
    service = plist if plist.is_file() and not launchd.is_disabled(SERVICE_LABEL) else None
    # host.pid is no evidence: launchd's host writes none, and a stale one may name any process.
    control = ControlFile.read(theirs.control_file)
    host = control if control and _is_official(control) else None
    host_file = theirs.host_file if theirs.host_file.is_file() else None
    if service or host or (host_file and not theirs.switched_file.exists()):
        return OfficialTool(service, host, host_file)
    return None


def turn_off_official_tool(tool: OfficialTool) -> None:
    """Stop its service and host. Its own `arpc service install` or `arpc host start` brings it back."""
    if tool.service:
        if not launchd.launchctl("disable", SERVICE_LABEL):
            remedy = f"Run `launchctl unload -w {tool.service}`."
            raise Problem("macOS did not turn off the official arpc's service.", remedy)
        launchd.launchctl("bootout", SERVICE_LABEL)  # Fails when it is not loaded, which is as good.
    if tool.host:
        _stop(tool.host)


def mark_switched(home: Home) -> None:
    write_text(home.switched_file, "")


def _stop(host: ControlFile) -> None:
    if _is_official(host):
        with suppress(OSError):  # Whatever the reason, what counts is whether it still answers.
            os.kill(host.pid, signal.SIGTERM)
    deadline = time.monotonic() + _STOP_TIMEOUT_S
    while _is_official(host):
        if time.monotonic() > deadline:
            cause = f"The official arpc's host (pid {host.pid}) did not stop."
            raise Problem(cause, "End that process, and try again.")
        time.sleep(0.05)


def _is_official(host: ControlFile) -> bool:
    """Whether the port's server is the official host: it knows the token and has none of our commands.

    Knowing the token also shows that it wrote the file, so the pid in that is its own.
    """
    return (
        host.pid > 0
        and _status(host, "GET", "/agents", token="") == 401
        and _status(host, "GET", "/agents", host.token) == 200
        and _status(host, "POST", "/commands/GetSettings", host.token) == 404
    )


def _status(host: ControlFile, method: str, path: str, token: str) -> int | None:
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", host.port, timeout=_ANSWER_TIMEOUT_S)) as link:
            link.request(method, path, b"{}" if method == "POST" else None, {TOKEN_HEADER: token})
            return link.getresponse().status
    except (OSError, OverflowError, ValueError, http.client.HTTPException):
        return None
