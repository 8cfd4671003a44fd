"""Tests each link for real, over HTTP only: a second socket would displace the agent's bridge."""

import asyncio
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from arp_desktop import __version__
from arp_desktop.answerers.open import DATABASES
from arp_desktop.config.agent_folder import find_handoff
from arp_desktop.config.handoff_file import read_handoff
from arp_desktop.control.doctor import Check, Diagnose, Diagnosis
from arp_desktop.control.guests import ConnectGuest
from arp_desktop.control.status import AgentStatus
from arp_desktop.errors import Problem
from arp_desktop.owner.agents.guests import open_folder
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.doctor.agent_checks import check_agent, failed
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.second_connection import lost_answers
from arp_desktop.store import threads
from arp_desktop.store.damage import Damaged, is_damaged
from arp_desktop.system.autostart import autostart_status
from arp_desktop.system.home import Home
from arp_desktop.system.official_tool import find_official_tool
from arp_desktop.wording import counted


@handler()
async def diagnose(workspace: Workspace, command: Diagnose) -> Diagnosis:
    groups = await asyncio.gather(
        *(_check_folder(workspace, root) for root in _roots(workspace, command.agent)),
    )
    system = await asyncio.to_thread(lambda: [_autostart(workspace.services.home), _official_tool()])
    checks = [
        *_host(workspace, has_agents=bool(groups)),
        *system,
        *(check for each in groups for check in each),
    ]
    return Diagnosis(f"ARP Desktop {__version__} on {platform.system()} {platform.release()}", tuple(checks))


def _roots(workspace: Workspace, typed: str) -> list[Path]:
    if not typed:
        return [Path(status.root) for status in workspace.agents.statuses()]
    if not Path(typed).is_absolute():
        return [workspace.agents.folder_named(typed)]
    # A handoff that was imported from here runs from a folder in the home.
    with suppress(Problem):
        if agent := workspace.agents.get(read_handoff(find_handoff(Path(typed))).identity.did):
            return [agent.root]
    return [Path(typed).resolve()]


def _host(workspace: Workspace, has_agents: bool) -> list[Check]:
    services = workspace.services
    config = [failed("config", mistake) for mistake in workspace.agents.mistakes]
    if not (config or has_agents):
        config = [failed("config", Problem("No agent is set up.", "Import a handoff: `arpc import FILE`."))]
    listed = len(workspace.agents.statuses())
    fine = Check("config", "ok", f"{counted(listed, 'agent')} in {services.home.host_file}.")
    if not services.dials:
        host = Check("host", "skipped", "No host is running.", "Open ARP Desktop, or `arpc host start`.")
    elif services.settings.now.sharing_paused:
        host = Check("host", "ok", "Running, with sharing paused.", "`arpc resume` resumes it.")
    else:
        host = Check("host", "ok", "Running.")
    problems = [*(why.problem() for why in workspace.why_paused()), *workspace.troubles.values()]
    troubles = [failed("host", problem) for problem in problems]
    return [*(config or [fine]), *(troubles or [host])]


def _autostart(home: Home) -> Check:
    try:
        entry = autostart_status(home)
    except Problem as problem:
        return failed("autostart", problem)
    if not entry.installed:
        return Check("autostart", "ok", "Off.")
    if not entry.points_here:
        cause = f"{entry.location} starts another installation, or one that has moved."
        return failed("autostart", Problem(cause, "Run `arpc service install`.", code="autostart"))
    return Check("autostart", "ok", f"On: {entry.location}.", entry.caveat)


def _official_tool() -> Check:
    tool = find_official_tool()
    if not (tool and (tool.host or tool.service)):
        return Check("second bridge", "ok", "The official arpc is not running here.")
    problem = Problem(
        f"The official arpc {f'is running (pid {tool.host.pid})' if tool.host else 'starts at login'}.",
        "`arpc service install` turns it off, and starts this app instead.",
        code="official_tool",
    )
    return failed("second bridge", problem)


async def _check_folder(workspace: Workspace, root: Path) -> list[Check]:
    status = next((each for each in workspace.agents.statuses() if Path(each.root) == root), None)
    if agent := workspace.agents.at(root):
        name, checks = agent.name, await check_agent(workspace.services, agent, registered=True)
        checks += _several_connections(workspace, agent)
        checks += await _databases(workspace.services.home.agent_folder(agent.did))
    elif status:
        name, checks = status.name, _cannot_start(status)
    else:
        name, checks = await _check_unregistered(workspace, root)
    return [msgspec.structs.replace(check, agent=name) for check in checks]


def _several_connections(workspace: Workspace, agent: Agent) -> Iterator[Check]:
    """Which bridge a peer runs cannot be seen, so this fails only once a request has gone unanswered."""
    for peer in sorted({each.peer for each in agent.bridge.connections.all()}):
        if problem := lost_answers(workspace, agent, peer):
            if threads.last_is_unanswered(workspace.services.db.reader, agent.did, peer):
                cause = f"{problem.cause} The last request to it has no answer."
                yield Check("connections", "failed", cause, problem.remedy, problem.code)
            else:
                yield Check("connections", "ok", f"{problem.cause} There is no sign of that so far.")


async def _databases(folder: Path) -> list[Check]:
    """Reads every page, since SQLite notices damage only in those that a query needs."""
    return [
        failed("notes", Damaged(path))
        if await asyncio.to_thread(is_damaged, path)
        else Check("notes", "ok", f"{path.name} is sound.")
        for path in (folder / name for name in DATABASES.values())
        if path.exists()
    ]


def _cannot_start(status: AgentStatus) -> list[Check]:
    failures = [failed("config", trouble.problem()) for trouble in status.troubles]
    return failures or [Check("config", "skipped", f"It is {status.doing}.", "Check again in a moment.")]


async def _check_unregistered(workspace: Workspace, root: Path) -> tuple[str, list[Check]]:
    try:
        agent = await open_folder(workspace.services, ConnectGuest(folder=str(root)))
    except Problem as problem:
        return root.name, [failed("config", problem)]
    try:
        return agent.name, await check_agent(workspace.services, agent, registered=False)
    finally:
        await agent.stop()
