"""arpc connect: this folder's agent, online until Ctrl-C."""

import signal
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from arp_desktop.cli.agents import chosen_http
from arp_desktop.cli.background import GONE
from arp_desktop.cli.in_process import serve
from arp_desktop.cli.options import absolute, runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, warn
from arp_desktop.config.agent_folder import MANIFEST, find_handoff
from arp_desktop.control.guests import ConnectGuest, KeepGuest
from arp_desktop.control.status import AgentStatus, State
from arp_desktop.errors import Problem
from arp_desktop.host.host import Host
from arp_desktop.host.lock import HostRunning


def define_connect(parser: ArgumentParser) -> None:
    runs(parser, _connect, "cd ~/atlas && arpc", "arpc --handoff atlas.json --url http://127.0.0.1:8080/arp")
    parser.add_argument("--handoff", metavar="FILE", type=absolute, help="default: the one in this folder")
    parser.add_argument("--url", help="an HTTP endpoint answers")
    parser.add_argument("--token", help="the bearer token for --url")
    parser.add_argument("--cloud-ws-url", metavar="URL", help="default: the handoff's gateway")


def _connect(arguments: Namespace, session: Session) -> None:
    command = ConnectGuest(
        folder=str(Path.cwd()),
        answerer=chosen_http(arguments),
        handoff=arguments.handoff or _handoff_here(),
        gateway_ws_url=arguments.cloud_ws_url,
    )

    async def connect(host: Host) -> None:
        _announce(command, await host.run(command))

    with suppress(KeyboardInterrupt):
        while True:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.default_int_handler)
            _stay_with_running_host(session, command)
            with suppress(HostRunning):
                return serve(session.home, connect)


def _stay_with_running_host(session: Session, command: ConnectGuest) -> None:
    """Returns when there is none, or it stops."""
    try:
        agent = session.send(command)
        _announce(command, agent)
        session.send(KeepGuest(agent.root))
    except Problem as problem:
        if problem.code not in GONE:
            raise


def _handoff_here() -> str:
    try:
        return str(find_handoff(Path.cwd()))
    except Problem as problem:
        remedy = f"{problem.remedy} `arpc host` runs the agents that are set up; `arpc --help` says more."
        raise Problem(problem.cause, remedy) from None


def _announce(command: ConnectGuest, agent: AgentStatus) -> None:
    source = "manifest" if Path(command.folder, MANIFEST).exists() else "auto-detect"
    say(
        f"arpc · framework={agent.answerer} · source={source} · cwd={command.folder}",
        f"agent did:   {agent.did}",
        f"gateway:     {agent.gateway_ws_url}",
        f"adapter:     {agent.answerer}",
        f"handoff:     {command.handoff}",
    )
    for trouble in agent.troubles:
        warn(str(trouble))
    state = "Connected" if agent.state is State.ONLINE else f"{agent.name}: {agent.doing}"
    say(f"{state}. Ctrl-C to stop.")
