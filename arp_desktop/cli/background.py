"""Starting and stopping the host that runs without a terminal."""

import time

from arp_desktop.cli.session import PATIENCE_S, POLL_S, Session, wait_for_lock
from arp_desktop.control.client import NoHost
from arp_desktop.control.host import GetStatus, StopHost
from arp_desktop.control.status import HostStatus
from arp_desktop.errors import Problem
from arp_desktop.host.lock import HostRunning, host_lock
from arp_desktop.system.home import Home
from arp_desktop.system.official_tool import OfficialTool, find_official_tool
from arp_desktop.system.programs import program_command, start_detached

# The codes of a host that is not there, or that hung up as it went.
GONE = ("no_host", "host_stopped")
# How `arpc host` begins the line that says why it gave up.
_FAILURE = "arpc host: "


def running_host(session: Session) -> HostStatus | None:
    try:
        return session.send(GetStatus())
    except Problem as problem:
        if problem.code not in GONE:
            raise
        return None


def start_host(session: Session) -> HostStatus:
    """Returns once a host answers: ours, or one that another command started at the same time."""
    home = session.home
    output = home.output_file
    earlier = output.stat().st_size if output.exists() else 0
    start_detached([*program_command("arpc"), "--home", str(home.path), "host", "--background"], output)
    deadline = time.monotonic() + PATIENCE_S
    while (status := running_host(session)) is None:
        said = output.read_bytes()[earlier:].decode(errors="replace")
        if _FAILURE in said and said.endswith("\n"):
            raise Problem(f"The host could not start. {said.partition(_FAILURE)[2].strip()}")
        if "Traceback" in said or time.monotonic() > deadline:
            raise Problem("The host did not start.", f"See {output} and {home.log_file}.")
        time.sleep(POLL_S)
    return status


def stop_host(session: Session, running: HostStatus) -> None:
    """Returns once the lock is free, or a newer host has it."""
    session.send(StopHost())
    deadline = time.monotonic() + PATIENCE_S
    while _is_locked(session.home):
        if (now := running_host(session)) and now.pid != running.pid:
            return
        wait_for_lock(session.home, deadline)


def official_tool(home: Home) -> OfficialTool | None:
    """When it runs or starts at login, with the agents of this home. It knows only ~/.arp."""
    tool = find_official_tool()
    return tool if tool and tool.uses(home) and (tool.host or tool.service) else None


class OfficialHost(Problem):
    def __init__(self, pid: int) -> None:
        super().__init__(
            f"The official arpc's host is running (pid {pid}), and ours cannot run beside it.",
            "`arpc host stop` stops it, and `arpc service install` replaces it.",
            code="official_tool",
        )
        self.pid = pid


def explain_foreign_host(home: Home, problem: Problem) -> Problem:
    if (tool := official_tool(home)) and tool.host:
        return OfficialHost(tool.host.pid)
    # With the lock free, a crash left control.json, and its port is some other program's by now.
    return problem if _is_locked(home) else NoHost()


def _is_locked(home: Home) -> bool:
    try:
        with host_lock(home):
            return False
    except HostRunning:
        return True
