"""arpc service: start at login."""

import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from arp_desktop.cli.background import OfficialHost, official_tool, running_host
from arp_desktop.cli.options import add_json, runs, subcommands
from arp_desktop.cli.session import PATIENCE_S, POLL_S, Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.control.host import GetStatus
from arp_desktop.errors import Problem
from arp_desktop.system.autostart import autostart_status, disable_autostart, enable_autostart
from arp_desktop.system.official_tool import mark_switched, turn_off_official_tool
from arp_desktop.system.programs import has_desktop


def define_service(parser: ArgumentParser) -> None:
    runs(parser, _status, "arpc service install && arpc service status")
    add = subcommands(parser)
    add("install", _install, "Start at every login, and now.")
    add("uninstall", _uninstall, "Do not start at login. A running host stays running.")
    for each in (parser, add("status", _status, "Show what the system starts at login.")):
        add_json(each)


def _install(arguments: Namespace, session: Session) -> None:
    if tool := official_tool(session.home):
        turn_off_official_tool(tool)
        say("Turned off the official arpc's host, which would fight ours for the same agents.")
    mark_switched(session.home)
    enable_autostart(session.home, start_now=True)
    say(f"Installed {autostart_status(session.home).location}")
    _wait_until_started(session)
    _status(arguments, session)


def _wait_until_started(session: Session) -> None:
    """On a desktop the tray app starts, and takes over from a headless host."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(Problem):
            if session.send(GetStatus()).kind == "tray" or not has_desktop():
                return
        time.sleep(POLL_S)
    raise Problem("It is set to start at login, but did not start now.", f"See {session.home.output_file}.")


def _uninstall(arguments: Namespace, session: Session) -> None:
    before = autostart_status(session.home)
    disable_autostart(session.home)
    say(f"Uninstalled {before.location}" if before.installed else "arpc service: not installed")


def _status(arguments: Namespace, session: Session) -> None:
    entry = autostart_status(session.home)
    try:
        host = running_host(session) if entry.installed else None
    except OfficialHost:
        host = None
    if arguments.json:
        say_json(vars(entry) | {"pid": host and host.pid})
        return
    loaded = f" · loaded · pid {host.pid}" if host else ""
    say(f"arpc service · {'installed' if entry.installed else 'not installed'}{loaded}")
    say(f"  entry:  {entry.location}")
    if entry.installed:
        say(f"  log:    {session.home.log_file}", *([f"  {entry.caveat}"] if entry.caveat else []))
    if entry.installed and not entry.points_here:
        say("  It starts another installation, or one that has moved. `arpc service install` corrects it.")
