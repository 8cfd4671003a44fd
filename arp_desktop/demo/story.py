"""Atlas and Mythos on a real host, whose home and keychain end with the demo."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from arp_desktop.control.activity import ActivityEntry, ActivityFilter, Direction, ListActivity
from arp_desktop.control.agents import CreateLocalAgent
from arp_desktop.control.connections import ListConnections
from arp_desktop.control.consent import PROJECT_NOTES, Sharing
from arp_desktop.control.messages import Ask
from arp_desktop.control.notes import Remember, TierName
from arp_desktop.control.pairing import Invite
from arp_desktop.control.status import HostKind, State
from arp_desktop.errors import Problem
from arp_desktop.host.host import Host, open_host
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain

QUESTION = "hiring"
NOTES: tuple[tuple[str | None, TierName, str], ...] = (
    ("alpha", "internal", "Hiring: alpha needs two backend engineers by March."),
    ("alpha", "internal", "The hiring panel meets on Tuesdays, and decides the same day."),
    ("alpha", "pii", "Hiring: the candidate Dana Reyes can be reached at home on 555-0142."),
    ("beta", "internal", "Hiring for beta is frozen until the merger is announced."),
    (None, "internal", "Ask the dentist to move Thursday's appointment."),
)
_PATIENCE_S = 30


@dataclass(frozen=True)
class Reply:
    # Atlas's entry for an answer, and Mythos's for a denial.
    entry: ActivityEntry
    notes: tuple[str, ...] = ()
    denial: str = ""

    @property
    def tally(self) -> str:
        sent, kept = len(self.notes), self.entry.withheld
        return (
            f"Atlas sent {sent} of {sent + kept} matching notes, and withheld {kept} marked personal. "
            "To Mythos, a withheld note does not exist."
        )


@dataclass(frozen=True)
class Story:
    host: Host
    atlas: str
    mythos: str

    async def invite(self) -> str:
        """The link."""
        sharing = Sharing(preset=PROJECT_NOTES, project="alpha")
        invitation = Invite(agent=self.atlas, peer=self.mythos, sharing=sharing, purpose="Hiring for alpha")
        return (await self.host.run(invitation)).link

    async def is_paired(self) -> bool:
        connections = await self.host.run(ListConnections())
        return {each.agent for each in connections if each.state == "active"} >= {self.atlas, self.mythos}

    async def ask(self, project: str) -> Reply:
        """Mythos searches one of Atlas's projects."""
        params = {"collection_id": project, "query": QUESTION, "limit": 10}
        try:
            thread = await self.host.run(
                Ask(agent=self.mythos, peer=self.atlas, action="notes.search", params=params)
            )
        except Problem as problem:
            if problem.code != "denied":
                raise
            return Reply(await self._last_entry(self.mythos, "out"), denial=problem.cause)
        if thread.answer is None:
            raise Problem("Atlas did not answer in time.", "Try again.")
        answer = msgspec.json.decode(thread.answer)
        if answer.get("ok") is False:
            return Reply(await self._last_entry(self.mythos, "out"), denial=answer["reason"])
        return Reply(
            await self._last_entry(self.atlas, "in"), tuple(item["content"] for item in answer["items"])
        )

    async def _last_entry(self, agent: str, direction: Direction) -> ActivityEntry:
        latest = ListActivity(agent=agent, filter=ActivityFilter(direction=direction), limit=1)
        return (await self.host.run(latest)).rows[0].entry


@asynccontextmanager
async def open_story(kind: HostKind) -> AsyncIterator[Story]:
    """Both agents are online, and Atlas has its notes."""
    with tempfile.TemporaryDirectory(prefix="arp-demo-") as folder:
        async with open_host(Home(Path(folder)), kind, keychain=MemoryKeychain()) as host:
            atlas, mythos = [(await host.run(CreateLocalAgent(name))).did for name in ("atlas", "mythos")]
            for project, tier, text in NOTES:
                await host.run(Remember(atlas, text, project=project, tier=tier))
            await _until_online(host)
            yield Story(host, atlas, mythos)


async def _until_online(host: Host) -> None:
    changed = asyncio.Event()
    unsubscribe = host.events.subscribe(lambda _: changed.set())
    try:
        async with asyncio.timeout(_PATIENCE_S):
            while any(agent.state is not State.ONLINE for agent in host.status().agents):
                await changed.wait()
                changed.clear()
    except TimeoutError:
        raise Problem("The demo's agents did not come online.", "Allow connections to 127.0.0.1.") from None
    finally:
        unsubscribe()
