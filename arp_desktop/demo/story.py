"""Atlas and Mythos on a real host, whose home and keychain end with the demo."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import msgspec

from arp_desktop.control.activity import ActivityEntry, ActivityFilter, Direction, ListActivity
from arp_desktop.control.agents import CreateLocalAgent
from arp_desktop.control.connections import ListConnections
from arp_desktop.control.consent import PROJECT_NOTES, Sharing
from arp_desktop.control.messages import Ask
from arp_desktop.control.notes import FollowFolder, ListNotes, NoteFilter
from arp_desktop.control.pairing import Invite
from arp_desktop.control.status import HostKind, State
from arp_desktop.errors import Problem
from arp_desktop.host.host import Host, open_host
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain

QUESTION = "How do I get access to staging?"
_PATIENCE_S = 30


class Passage(msgspec.Struct, frozen=True):
    title: str
    heading: str
    content: str


@dataclass(frozen=True)
class Reply:
    # Atlas's entry for an answer, and Mythos's for a denial.
    entry: ActivityEntry
    passages: tuple[Passage, ...] = ()
    denial: str = ""


@dataclass(frozen=True)
class Story:
    host: Host
    atlas: str
    mythos: str

    async def invite(self) -> str:
        """Has Atlas offer project alpha to Mythos. Returns the link."""
        sharing = Sharing(preset=PROJECT_NOTES, project="alpha")
        invitation = Invite(agent=self.atlas, peer=self.mythos, sharing=sharing, purpose="Working on alpha")
        return (await self.host.run(invitation)).link

    async def is_paired(self) -> bool:
        connections = await self.host.run(ListConnections())
        return {each.agent for each in connections if each.state == "active"} >= {self.atlas, self.mythos}

    async def ask(self, project: str) -> Reply:
        """Mythos searches one of Atlas's projects."""
        params = {"collection_id": project, "query": QUESTION, "limit": 1}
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
        passages = msgspec.convert(answer["items"], tuple[Passage, ...])
        return Reply(await self._last_entry(self.atlas, "in"), passages)

    async def held_back(self) -> str:
        """What Atlas holds back, in sentences."""
        page = await self.host.run(ListNotes(self.atlas, NoteFilter(held=True)))
        return " ".join(
            f"Atlas holds back {'a paragraph of ' if hold.paragraph else ''}“{note.title}”: {hold.reason}."
            for note in page.notes
            for hold in note.held
        )

    async def _last_entry(self, agent: str, direction: Direction) -> ActivityEntry:
        latest = ListActivity(agent=agent, filter=ActivityFilter(direction=direction), limit=1)
        return (await self.host.run(latest)).rows[0].entry


@asynccontextmanager
async def open_story(kind: HostKind) -> AsyncIterator[Story]:
    """Starts both agents, with Atlas following a copy of Anna's folder, which the owner may edit."""
    with tempfile.TemporaryDirectory(prefix="arp-demo-") as folder:
        async with open_host(Home(Path(folder, "home")), kind, keychain=MemoryKeychain()) as host:
            atlas, mythos = [(await host.run(CreateLocalAgent(name))).did for name in ("atlas", "mythos")]
            notes = await asyncio.to_thread(_copy_notes, Path(folder, "Anna's notes"))
            await host.run(FollowFolder(atlas, str(notes), subfolders=("Alpha", "Beta")))
            await _until_online(host)
            yield Story(host, atlas, mythos)


def _copy_notes(to: Path) -> Path:
    """Copies the demo's notes without their permissions, since the installed files may be read-only."""
    originals = Path(str(files("arp_desktop.resources") / "demo"))
    for original in originals.rglob("*.md"):
        copy = to / original.relative_to(originals)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, copy)
    return to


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
