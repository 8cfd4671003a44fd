"""The first start of the installed arp-desktop, in the home of an official arpc that is running."""

import json

from arp_desktop.control.status import State
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import SERVICE
from tests.support.desk import at_the_desk, tool
from tests.support.official_host import start_official_host  # noqa: F401
from tests.support.screen_reader import readable
from tests.support.scripted_gateway import ScriptedGateway
from tests.support.tray_app import ends_cleanly, started, status_once
from tests.support.waiting import eventually

OFFER = "Switch from the official arpc?"


def files_of(home):
    return {each.name: each.read_bytes() for each in home.path.iterdir()}


async def test_nothing_of_theirs_is_taken_until_the_owner_switches(start_official_host, user_home):  # noqa: F811
    home = Home()
    home.create()
    async with ScriptedGateway() as gateway, at_the_desk() as desk:
        atlas = gateway.add("atlas")
        (root := user_home / "atlas").mkdir()
        (handoff := root / "arp-handoff.json").write_text(json.dumps(gateway.handoff(atlas)))
        (root / "arp.json").write_text('{"framework": "notes"}')
        home.host_file.write_text(json.dumps({"agents": [{"root": str(root)}]}))
        official = start_official_host()
        home.pid_file.write_text(str(official.pid))
        before = files_of(home)

        async def in_keychain():
            return atlas.key.reveal() in await tool("secret-tool", "search", "--all", "service", SERVICE)

        for by_signal in (False, True):
            async with started(env=readable()) as app:
                await desk.sees(OFFER)
                await desk.photograph("switch")
                if by_signal:
                    app.terminate()
                else:
                    await desk.use("Quit")
                await ends_cleanly(app)
            assert (files_of(home), official.poll(), gateway.sockets) == (before, None, {})

        async with started(env=readable()):
            await desk.use("Switch")
            await status_once(home, lambda status: status.state is State.ONLINE)
            assert official.wait(20) is not None
            await eventually(in_keychain)
            assert atlas.key.reveal() in handoff.read_text()
