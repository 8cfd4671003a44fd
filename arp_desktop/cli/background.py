"""Finding, starting and stopping a host in another process."""

import time

from arp_desktop.cli.terminal import say_click_needed
from arp_desktop.control.client import NoHost, send_command
from arp_desktop.control.host import GetStatus, StopHost
from arp_desktop.control.status import HostStatus
from arp_desktop.errors import Problem
from arp_desktop.host.lock import HostRunning, host_lock
from arp_desktop.system.home import Home
from arp_desktop.system.official_tool import OfficialTool, find_official_tool
from arp_desktop.system.programs import program_command, start_detached

# The codes of a host that is not there, or that hung up as it went.
GONE = ("no_host", "host_stopped")
PATIENCE_S = 60
POLL_S = 0.05


def running_host(home: Home) -> HostStatus | None:
    try:
        return send_command(home.control_file, GetStatus())
    except Problem as raised:
        problem = explain_foreign_host(home, raised) if raised.code == "foreign_host" else raised
    if problem.code not in GONE:
        raise problem
    return None


def start_host(home: Home) -> HostStatus:
    """Returns once a host answers: ours, or one that another command started at the same time."""
    output = home.output_file
    earlier = output.stat().st_size if output.exists() else 0
    process = start_detached(
        [*program_command("arpc"), "--home", str(home.path), "host", "--background"], output
    )
    deadline = time.monotonic() + PATIENCE_S
    while (status := running_host(home)) is None:
        # It ends with 0 when it gave way to another host.
        if process.returncode:
            cause_and_remedy = output.read_bytes()[earlier:].decode(errors="replace").splitlines()[-2:]
            raise Problem("The host could not start.", " ".join([*cause_and_remedy, f"See {output}."]))
        if time.monotonic() > deadline:
            raise Problem("The host did not start.", f"See {output} and {home.log_file}.")
        time.sleep(POLL_S)
    return status


def stop_host(home: Home, running: HostStatus) -> None:
    """Returns once the lock is free, or a newer host has it."""
    send_command(home.control_file, StopHost(), say_click_needed)
    started = time.monotonic()
    while _is_locked(home):
        if (now := running_host(home)) and now.pid != running.pid:
            return
        wait_for_lock(home, started)


def wait_for_lock(home: Home, started: float) -> None:
    """Sleeps before another try at the home's lock, or gives up if the first try was too long ago."""
    if time.monotonic() > started + PATIENCE_S:
        raise Problem(
            f"Another program holds {home.lock_file} and does not answer.",
            "Let the other arpc command finish (it may be waiting for the keychain), or quit ARP Desktop.",
        )
    time.sleep(POLL_S)


def official_tool(home: Home) -> OfficialTool | None:
    """Returns the official arpc if it runs this home's agents, now or at login. It knows only ~/.arp."""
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
    """Works out why the program on the control port refused a command, and returns that Problem."""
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
