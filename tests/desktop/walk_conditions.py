"""What may differ about the desktop and the owner, and how each is brought about."""

import json
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass

from arp_desktop.control.agents import ImportHandoff
from arp_desktop.host.host import open_host
from arp_desktop.protocol.encoding import iso_time
from arp_desktop.system.home import Home
from arp_desktop.wording import DAY_S
from tests.support.desk import Desk, at_the_desk
from tests.support.keyboard_desk import KeyboardDesk
from tests.support.screen import another_desktop, darken, double_the_screen

LONG_PURPOSE = ("Hiring for the spring launch. " * 7)[:200]


@dataclass(frozen=True)
class Conditions:
    mouse: bool = True
    dark: bool = False
    doubled: bool = False
    # With 20 agents and 50 connections already there.
    crowded: bool = False
    tray: bool = True
    notifications: bool = True
    keyring: bool = True

    @asynccontextmanager
    async def desk(self, monkeypatch, folder):
        """A desktop of its own, so that its keychain and its notifications are only the walk's."""
        if self.doubled:
            double_the_screen(monkeypatch, folder)
        if self.dark:
            darken(monkeypatch)
        missing = [part for part in ("tray", "notifications", "keyring") if not getattr(self, part)]
        with another_desktop(monkeypatch, without=" ".join(missing)):
            async with at_the_desk(Desk if self.mouse else KeyboardDesk) as desk:
                yield desk


async def crowd(anna, stranger, folder):
    """Puts 20 more agents of Anna's on this computer, and pairs Atlas with 50 of a stranger's."""
    async with open_host(Home(), "headless") as host:
        for number in range(1, 21):
            agent = await anna.owner.provision(f"desk-{number}")
            (file := folder / "crowd.json").write_text(json.dumps(agent.handoff))
            await host.run(ImportHandoff(str(file)))
    terms = {"purpose": LONG_PURPOSE, "expires_at": iso_time(time.time() + 90 * DAY_S)}
    for number in range(1, 51):
        name = f"peer-{number}" if number % 5 else f"the-research-and-development-office-{number}"
        proposal = await anna.owner.propose(anna.agent, await stranger.provision(name), **terms)
        assert (await stranger.accept(proposal))[0] == 200
