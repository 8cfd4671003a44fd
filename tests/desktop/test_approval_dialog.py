"""Real keys and a real click on the approval dialog of the installed arp-desktop."""

from contextlib import asynccontextmanager

from PySide6.QtGui import QColor

from arp_desktop.control.agents import CreateLocalAgent
from arp_desktop.control.connections import ListConnections
from arp_desktop.control.consent import PROJECT_NOTES, Sharing
from arp_desktop.control.pairing import Invite, ListInvitations
from arp_desktop.host.host import open_host
from arp_desktop.system.home import Home
from arp_desktop.ui.kit.theme import ACCENT
from tests.support.screen import press, tool, window
from tests.support.tray_app import ask, ends_cleanly, started, status_once
from tests.support.waiting import eventually

DIALOG = "atlas.agent invites mythos.agent"


def armed_button(app):
    """Where Approve is, once it has the colour that it takes when it works."""
    picture = app.primaryScreen().grabWindow(int(window(DIALOG))).toImage()
    x, y = picture.width() - 32, picture.height() - 38
    return picture.pixelColor(x, y) == QColor(ACCENT) and (x, y)


@asynccontextmanager
async def dialog_for(link):
    """From the moment it appears until it has closed."""
    async with started(link) as second:
        await eventually(lambda: window(DIALOG))
        yield
        await ends_cleanly(second)
    await eventually(lambda: not window(DIALOG))


async def test_enter_space_and_escape_approve_nothing_and_a_click_does(qapp):
    home = Home()
    async with open_host(home, "headless") as host:
        for name in ("atlas", "mythos"):
            await host.run(CreateLocalAgent(name))
        sharing = Sharing(preset=PROJECT_NOTES, project="alpha")
        link = (await host.run(Invite(agent="atlas", peer="mythos", sharing=sharing))).link

    async with started():
        await status_once(home)
        for key in ("Return", "KP_Enter", "space"):
            async with dialog_for(link):
                press(DIALOG, key)
                await eventually(lambda: armed_button(qapp))
                press(DIALOG, key)
                # Escape closes it, which shows that the keys before it have arrived too.
                press(DIALOG, "Escape")
        async with dialog_for(link):
            press(DIALOG, "Escape")
        assert not await ask(home, ListConnections(fetch=True))
        assert len(await ask(home, ListInvitations())) == 1

        async with dialog_for(link):
            x, y = await eventually(lambda: armed_button(qapp))
            tool("xdotool", "mousemove", "--window", window(DIALOG), x, y, "click", "1")
        assert [each.state for each in await ask(home, ListConnections(fetch=True))] == ["active", "active"]
