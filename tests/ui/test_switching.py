"""The app's first start in ~/.arp, where the official arpc's host is stopped and has no service."""

import asyncio
import json

import pytest

from arp_desktop.config.host_file import change_roots
from arp_desktop.control.agents import AddFolder
from arp_desktop.host.host import open_host
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from arp_desktop.system.official_tool import find_official_tool
from arp_desktop.ui.switching import switch_before_starting
from tests.support.scripted_gateway import ScriptedGateway
from tests.support.widgets import click, dialog


@pytest.fixture
async def folder_of(user_home):
    def folder(name):
        (root := user_home / name).mkdir()
        (root / "arp-handoff.json").write_text(json.dumps(gateway.handoff(gateway.add(name))))
        (root / "arp.json").write_text('{"framework": "notes"}')
        return root

    async with ScriptedGateway() as gateway:
        yield folder


async def add_with_arpc(root):
    async with open_host(Home(), "command", keychain=MemoryKeychain()) as host:
        await host.run(AddFolder(str(root)))


async def starts():
    tool = find_official_tool()
    return tool is None or await switch_before_starting(tool, asyncio.Event())


async def test_the_offer_outlasts_our_own_commands_until_it_is_taken(folder_of):
    change_roots(Home().host_file, add=folder_of("atlas"))
    await add_with_arpc(folder_of("mythos"))
    for label, started in (("Quit", False), ("Switch", True)):
        starting = asyncio.create_task(starts())
        await click(await dialog("Switch from the official arpc?"), label)
        assert await starting is started
    assert await asyncio.wait_for(starts(), 5)


async def test_an_owner_who_began_with_our_arpc_is_never_asked(folder_of):
    await add_with_arpc(folder_of("atlas"))
    assert await asyncio.wait_for(starts(), 5)
    change_roots(Home().host_file, add=folder_of("mythos"))
    assert await asyncio.wait_for(starts(), 5)
