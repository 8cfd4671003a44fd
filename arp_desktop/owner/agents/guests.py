"""Hosting a folder's agent without registering it."""

import asyncio
import dataclasses
from pathlib import Path

from arp_desktop.answerers.open import check_answerer
from arp_desktop.config.agent_folder import find_handoff, require_answerer
from arp_desktop.config.handoff_file import read_handoff
from arp_desktop.control.answerers import AnswererChoice
from arp_desktop.control.command import Confirmation
from arp_desktop.control.guests import ConnectGuest, KeepGuest
from arp_desktop.control.status import AgentStatus
from arp_desktop.errors import Problem
from arp_desktop.owner.agents.answerers import describe_answerer
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.doubts import open_checked_answerer, pause_if_undecided
from arp_desktop.owner.state.services import Services
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.addresses import is_private_channel
from arp_desktop.protocol.handoff import Handoff
from arp_desktop.protocol.names import domain


async def open_folder(services: Services, command: ConnectGuest) -> Agent:
    """Not started."""
    handoff, answerer = _read(command)
    agent = await open_checked_answerer(services, handoff.identity.did, answerer)
    return Agent(services, Path(command.folder).resolve(), handoff, answerer, agent)


async def _opening(workspace: Workspace, command: ConnectGuest) -> Confirmation | None:
    if _already_running(workspace, command):
        return None
    handoff, answerer = _read(command)
    details = (
        f"Its peers' requests will go to {describe_answerer(answerer)}.",
        f"Gateway: {handoff.identity.gateway_ws_url}",
    )
    return Confirmation(f"Run {domain(handoff.identity.did)} until its terminal closes?", details, "Connect")


@handler(widening=_opening)
async def connect_guest(workspace: Workspace, command: ConnectGuest) -> AgentStatus:
    async with workspace.changing_agents:
        if (agent := _already_running(workspace, command)) is None:
            await pause_if_undecided(workspace.services, _read(command)[0])
            agent = await open_folder(workspace.services, command)
            await workspace.agents.take_in(agent)
    try:
        await agent.first_dial()
    except asyncio.CancelledError:
        await workspace.agents.see_off(agent.root)
        raise
    return agent.status()


@handler()
async def keep_guest(workspace: Workspace, command: KeepGuest) -> None:
    try:
        await asyncio.Event().wait()
    finally:
        await workspace.agents.see_off(Path(command.folder).resolve())


def _read(command: ConnectGuest) -> tuple[Handoff, AnswererChoice]:
    folder = Path(command.folder).resolve()
    handoff = read_handoff(Path(command.handoff) if command.handoff else find_handoff(folder))
    if (url := command.gateway_ws_url) is not None:
        if not is_private_channel(url, "ws"):
            raise Problem(
                "That gateway is neither a wss: address nor a ws: address on this computer.",
                "Correct --cloud-ws-url.",
            )
        identity = dataclasses.replace(handoff.identity, gateway_ws_url=url)
        handoff = dataclasses.replace(handoff, identity=identity)
    answerer = command.answerer or require_answerer(folder)
    check_answerer(answerer)
    return handoff, answerer


def _already_running(workspace: Workspace, command: ConnectGuest) -> Agent | None:
    handoff, answerer = _read(command)
    running = workspace.agents.get(handoff.identity.did)
    if running and (running.identity, running.answerer) == (handoff.identity, answerer):
        return running
    if running and running.root != Path(command.folder).resolve():
        raise Problem(
            f"{running.name} is set up in {running.root}, with other settings.",
            "Run `arpc host` to use those, or `arpc host add .` to move it here.",
        )
    return None
