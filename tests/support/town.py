"""Anna and Bob, each with an app, a browser and an agent, on one embedded gateway."""

import json
import time
from contextlib import AsyncExitStack

import aiohttp

from arp_desktop.control.agents import ImportHandoff
from arp_desktop.control.connections import ListConnections
from arp_desktop.control.consent import PROJECT_NOTES, Sharing
from arp_desktop.control.events import Notice
from arp_desktop.control.messages import Ask
from arp_desktop.control.notes import Remember
from arp_desktop.control.pairing import Accept, Invite, ReviewLink, SignIn
from arp_desktop.control.status import State
from arp_desktop.errors import Problem
from arp_desktop.host.host import open_host
from arp_desktop.local_gateway.server import LocalGateway
from arp_desktop.pairing.commands.cloud_sync import catch_up
from arp_desktop.protocol.encoding import iso_time
from arp_desktop.protocol.links import long_link
from arp_desktop.protocol.phrase import owner_keys
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.local_gateway.clients import Owner
from tests.support.waiting import eventually

# Two of BIP-39's published test phrases.
ANNAS_PHRASE = "abandon " * 11 + "about"
BOBS_PHRASE = "zoo " * 11 + "wrong"
NOTHING = Sharing()


def notes_of(project, **more):
    return Sharing(preset=PROJECT_NOTES, project=project, **more)


class Person:
    def __init__(self, town, folder, phrase):
        self.town, self.folder, self.phrase = town, folder, phrase
        self.home = Home(folder / "arp-home")
        self.keychain = MemoryKeychain()
        self.browser = Owner(town.http, owner_keys(phrase)[0])
        self.events = []
        self._running = AsyncExitStack()

    async def start(self, kind="headless", confirmer=None):
        await self.stop()
        opening = open_host(self.home, kind, keychain=self.keychain, confirmer=confirmer)
        self.host = await self._running.enter_async_context(opening)
        self.host.events.subscribe(self.events.append)
        if kind != "command":
            await self.online()

    async def stop(self):
        await self._running.aclose()

    async def online(self):
        for agent in self.host.workspace.agents.all():
            if agent.status().state is not State.ONLINE and agent.has_key:
                agent.retry()
                agent.bridge.listing.doubt()
        await eventually(lambda: all(each.state is State.ONLINE for each in self.host.status().agents))

    async def add_agent(self, name):
        """It has one note in each of alpha and beta, and a confidential one in alpha."""
        agent = await self.browser.provision(name)
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps(agent.handoff))
        await self.run(ImportHandoff(str(path)))
        await self.run(Remember(name, "hiring two engineers", project="alpha"))
        await self.run(Remember(name, "hiring budget", project="alpha", tier="confidential"))
        await self.run(Remember(name, "hiring freeze", project="beta"))
        await self.online()
        return agent

    def run(self, command):
        return self.host.run(command)

    def sign_in(self):
        return self.run(SignIn(phrase=self.phrase))

    @property
    def hosted(self):
        return self.host.workspace.agents.get(self.agent.did)

    def record(self, connection_id):
        return self.hosted.bridge.connections.get(connection_id)

    @property
    def notices(self):
        return [f"{event.title}: {event.text}" for event in self.events if isinstance(event, Notice)]

    async def poll(self):
        """What the next timed poll would do."""
        await catch_up(self.host.workspace, self.host.workspace.agents.all())

    async def view(self):
        (only,) = await self.run(ListConnections(self.agent.did))
        return only

    def invite(self, peer, sharing=None, **more):
        sharing = sharing or notes_of("alpha")
        return self.run(Invite(agent=self.agent.did, peer=peer.agent.did, sharing=sharing, **more))

    def accept(self, link, in_return=NOTHING):
        return self.run(Accept(link=link, in_return=in_return))

    async def refusal(self, link):
        refusal = (await self.run(ReviewLink(link))).refusal
        return refusal and refusal.code

    async def search(self, peer, project="alpha", agent=None, **more):
        """The notes that came, or who said no: "gateway" or "app"."""
        asker, asked = (agent or self.agent).did, getattr(peer, "agent", peer).did
        params = {"collection_id": project, "query": "hiring"}
        try:
            thread = await self.run(
                Ask(agent=asker, peer=asked, action="notes.search", params=params, **more)
            )
        except Problem:
            return "gateway"
        answer = json.loads(thread.answer)
        return sorted(item["content"] for item in answer["items"]) if answer["ok"] else "app"


class Town:
    """Use as `async with Town(tmp_path) as town`. Anna owns Atlas and Bob Mythos; nobody is signed in."""

    def __init__(self, folder):
        self.folder = folder
        self.gateway = LocalGateway(folder / "cloud.db")
        self._running = AsyncExitStack()

    async def __aenter__(self):
        await self._running.enter_async_context(self.gateway)
        session = aiohttp.ClientSession(self.gateway.origin, cookie_jar=aiohttp.DummyCookieJar())
        self.http = await self._running.enter_async_context(session)
        self.anna = await self._person("anna", ANNAS_PHRASE, "atlas")
        self.bob = await self._person("bob", BOBS_PHRASE, "mythos")
        return self

    async def __aexit__(self, *_):
        await self._running.aclose()

    async def _person(self, name, phrase, agent):
        (self.folder / name).mkdir()
        person = Person(self, self.folder / name, phrase)
        self._running.push_async_callback(person.stop)
        await person.browser.sign_up()
        await person.start()
        person.agent = await person.add_agent(agent)
        return person

    async def sign_in(self):
        await self.anna.sign_in()
        await self.bob.sign_in()

    async def pair(self, sharing=None, in_return=NOTHING, **more):
        """Through both apps. Lets Mythos ask Atlas, and returns the connection's id."""
        invited = await self.anna.invite(self.bob, sharing, **more)
        await self.bob.accept(invited.link, in_return)
        await self.anna.poll()
        return invited.connection_id

    async def browser_invitation(self, scopes=None, **changes):
        """Anna's, to Mythos: the proposal and its link."""
        scopes = scopes or {"notes.search": {"collection_id": "alpha"}}
        changes = {"expires_at": iso_time(time.time() + 30 * 86400)} | changes
        proposal = await self.anna.browser.propose(self.anna.agent, self.bob.agent, scopes, **changes)
        return proposal, long_link("https://elsewhere.example", proposal)

    async def back_online(self):
        await self.gateway.start()
        for person in (self.anna, self.bob):
            await person.online()
            await person.poll()
