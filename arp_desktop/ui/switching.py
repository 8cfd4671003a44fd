"""The offer, made once, to take over from the official arpc."""

import asyncio
from pathlib import Path

from arp_desktop.config.host_file import read_roots
from arp_desktop.control.agents import AddFolder, Reconnect
from arp_desktop.control.host import ChangeSettings
from arp_desktop.errors import Problem
from arp_desktop.system.official_tool import OfficialTool, find_official_tool, turn_off_official_tool
from arp_desktop.ui.kit.dialogs import tell
from arp_desktop.ui.kit.prompts import Prompt
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.widgets import Card
from arp_desktop.ui.login import set_start_at_login
from arp_desktop.ui.session import Session

_MOST_LISTED = 8


async def offer_to_switch(session: Session, tool: OfficialTool) -> None:
    roots = _their_agents(tool)
    if session.settings.switch_offered or not (roots or tool.service or tool.host):
        return
    prompt = Prompt[bool]("Switch from the official arpc?")
    if roots:
        listed = [Text(str(root), wrap=False) for root in roots[:_MOST_LISTED]]
        more = [Text(f"and {len(roots) - _MOST_LISTED} more", "muted")] if roots[_MOST_LISTED:] else []
        prompt.body.addWidget(Text("ARP Desktop will run these agents, and put their keys in the keychain."))
        prompt.body.addWidget(Card(*listed, *more))
    if tool.service or tool.host:
        prompt.body.addWidget(Text("The official arpc will be turned off, since an agent takes one bridge."))
    if tool.service:
        prompt.body.addWidget(Text("ARP Desktop will start at login in its place."))
    prompt.body.addWidget(Text("Your handoff files keep their keys, so you can go back.", "muted"))
    prompt.add_choice("No, thanks", False, allows=False)
    prompt.add_choice("Switch", True, allows=True, kind="primary")
    switch = await session.prompts.ask(prompt)
    if switch:
        await _switch(session, tool, roots)
    if switch is not None:
        await session.run(ChangeSettings(switch_offered=True))


async def turn_off_other_bridge(session: Session) -> None:
    if tool := await asyncio.to_thread(find_official_tool):
        await asyncio.to_thread(turn_off_official_tool, tool)
    for agent in session.status().agents:
        if agent.did:
            await session.run(Reconnect(agent.did))


def _their_agents(tool: OfficialTool) -> list[Path]:
    try:
        return read_roots(tool.host_file)[0] if tool.host_file else []
    except Problem:
        return []


async def _switch(session: Session, tool: OfficialTool, roots: list[Path]) -> None:
    await asyncio.to_thread(turn_off_official_tool, tool)
    failures = []
    for root in roots:
        try:
            agent = (await session.run(AddFolder(str(root), keep_file=True))).agent
            # The official host may have displaced ours in the meantime.
            await session.run(Reconnect(agent.did))
        except Problem as problem:
            failures.append(str(problem))
    if tool.service:
        await set_start_at_login(session, True)
    session.go_to("")
    if failures:
        session.start(tell(session.window, "Not every agent could be taken over.", "\n\n".join(failures)))
