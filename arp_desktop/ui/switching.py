"""Taking over from the official arpc. Nothing of its own is touched until the owner agrees."""

import asyncio
from pathlib import Path

from arp_desktop.config.agent_folder import find_handoff
from arp_desktop.config.handoff_file import read_handoff, saved_handoff
from arp_desktop.config.host_file import read_roots
from arp_desktop.control.agents import AddFolder, Reconnect
from arp_desktop.control.host import ChangeSettings
from arp_desktop.errors import Problem
from arp_desktop.system.home import Home
from arp_desktop.system.official_tool import (
    OfficialTool,
    find_official_tool,
    mark_switched,
    turn_off_official_tool,
)
from arp_desktop.ui.kit.dialogs import Prompt, Prompts, tell
from arp_desktop.ui.kit.layout import add
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.widgets import Card
from arp_desktop.ui.login import set_start_at_login
from arp_desktop.ui.session import Session

_MOST_LISTED = 8
_ONE_FOLDER = (
    "Both keep their state in ~/.arp, so ARP Desktop starts only once you switch. "
    "To try it with other agents first, start it with --home and a folder of its own."
)


async def switch_before_starting(tool: OfficialTool, quitting: asyncio.Event) -> bool:
    """Asks the owner to switch, if the official tool is in use. Returns whether our host may start.

    This is for a start in the tool's own home, where our host would dial the tool's agents.
    """
    if _is_in_use(tool):
        prompt = _prompt(tool, "Quit")
        prompt.body.addWidget(Text(_ONE_FOLDER, "muted"))
        withdrawing = asyncio.create_task(quitting.wait())
        withdrawing.add_done_callback(lambda _: prompt.finish(None))
        switch = await Prompts().ask(prompt, forward=True)
        withdrawing.cancel()
        if not switch:
            return False
        await asyncio.to_thread(turn_off_official_tool, tool)
    mark_switched(Home.usual())
    return True


async def offer_to_switch(session: Session, tool: OfficialTool) -> None:
    """Takes over the tool's agents. In its own home the owner has agreed already; in another, asks once."""
    if not _is_in_use(tool):
        return
    if not tool.uses(session.host.home):
        if session.settings.switch_offered:
            return
        switch = await session.prompts.ask(_prompt(tool, "No, thanks"))
        if switch:
            await asyncio.to_thread(turn_off_official_tool, tool)
        if switch is not None:
            await session.run(ChangeSettings(switch_offered=True))
        if not switch:
            return
    await _import_their_agents(session, tool)


async def turn_off_other_bridge(session: Session) -> None:
    if tool := await asyncio.to_thread(find_official_tool):
        await asyncio.to_thread(turn_off_official_tool, tool)
    for agent in session.status().agents:
        if agent.did:
            await session.run(Reconnect(agent.did))


def _is_in_use(tool: OfficialTool) -> bool:
    return bool(tool.service or tool.host) or not all(map(_was_imported, _their_agents(tool)))


def _was_imported(root: Path) -> bool:
    """Whether the agent is already ours, since both tools list their agents in the same host.yaml."""
    try:
        return saved_handoff(Home.usual(), read_handoff(find_handoff(root)).identity.did) is not None
    except Problem:
        return False


def _their_agents(tool: OfficialTool) -> list[Path]:
    try:
        return read_roots(tool.host_file)[0] if tool.host_file else []
    except Problem:
        return []


def _prompt(tool: OfficialTool, declining: str) -> Prompt[bool]:
    prompt = Prompt[bool]("Switch from the official arpc?")
    if roots := _their_agents(tool):
        listed = [Text(str(root), wrap=False) for root in roots[:_MOST_LISTED]]
        more = [Text(f"and {len(roots) - _MOST_LISTED} more", "muted")] if roots[_MOST_LISTED:] else []
        keys = "ARP Desktop will run these agents, and copy their keys to the keychain."
        add(
            prompt.body,
            Text(f"{keys} Your handoff files keep them, so you can go back."),
            Card(*listed, *more),
        )
    if tool.service or tool.host:
        add(prompt.body, Text("The official arpc will be turned off, since an agent takes one bridge."))
    if tool.service:
        add(prompt.body, Text("ARP Desktop will start at login in its place."))
    prompt.add_choice(declining, False, allows=False)
    prompt.add_choice("Switch", True, allows=True, kind="primary")
    return prompt


async def _import_their_agents(session: Session, tool: OfficialTool) -> None:
    failures = []
    for root in _their_agents(tool):
        try:
            await session.run(AddFolder(str(root), keep_file=True))
        except Problem as problem:
            failures.append(str(problem))
    if tool.service:
        await set_start_at_login(session, True)
    session.go_to("")
    if failures:
        session.start(tell(session.window, "Not every agent could be taken over.", "\n\n".join(failures)))
