"""A real host in the test's own loop, and a stage on which the scripted Mythos asks the hosted Atlas."""

import json
import time
from contextlib import AsyncExitStack

import msgspec

from arp_desktop.control.agents import ImportHandoff
from arp_desktop.control.approvals import ListApprovals
from arp_desktop.control.events import Recorded
from arp_desktop.control.status import State
from arp_desktop.host.host import open_host
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.scopes import FORCES, FULL_ACCESS, SERVED, with_implied
from arp_desktop.protocol.envelope import read_envelope
from arp_desktop.protocol.grant import Grant, ScopeSelection
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.connections import put
from tests.support.scripted_gateway import ScriptedGateway
from tests.support.waiting import eventually

SHARE_ALPHA = {
    "notes.search": {"collection_id": "alpha"},
    "notes.read": {"collection_id": "alpha"},
    "knowledge.query": {"kb_id": "alpha", "max_tokens": 8000},
}
CHAT = {"messaging.relay.to_principal": {}}


def search(project="alpha", query="hiring", **more):
    return {"action": "notes.search", "collection_id": project, "query": query, "text": "[arp]"} | more


def grant(scopes, grantee="did:web:mythos.agent"):
    """What the cloud compiles these scopes to. One that no agent serves gives only its obligations."""
    selections = tuple(ScopeSelection(name, params) for name, params in scopes.items())
    policies = []
    for selection in with_implied(selections):
        principal = f'principal == Agent::"{grantee}"'
        if selection.id == FULL_ACCESS:
            policies.append(f"permit ({principal}, action, resource);")
        elif scope := SERVED.get(selection.id):
            resource = f'{scope.resource_type}::"{selection.params.get(scope.project_param, "self")}"'
            limit = selection.params.get("max_tokens")
            condition = f" when {{ context.requested_tokens <= {limit} }}" if limit else ""
            action = f'action == Action::"{scope.cedar_action}"'
            policies.append(f"permit ({principal}, {action}, resource in {resource}){condition};")
    obligations = tuple(each for scope in with_implied(selections) for each in FORCES.get(scope.id, ()))
    return Grant(tuple(policies), obligations, selections)


class Stage:
    """Use as `async with Stage(tmp_path) as stage`. With no answerer, Atlas is the notes agent."""

    def __init__(self, folder, answerer=None, kind="headless", confirmer=None):
        self.folder = folder
        self.home = Home(folder / "arp-home")
        self.keychain = MemoryKeychain()
        self.gateway = ScriptedGateway()
        self.atlas = self.gateway.add("atlas")
        self.mythos = self.gateway.add("mythos")
        self.events = []
        self._answerer = answerer
        self._options = {"kind": kind, "confirmer": confirmer, "keychain": self.keychain}
        self._running = AsyncExitStack()

    async def __aenter__(self):
        await self.gateway.start()
        await self.start_host()
        await self.host.run(ImportHandoff(str(self.write_handoff(self.atlas)), answerer=self._answerer))
        await self.dialled()
        return self

    async def __aexit__(self, *_):
        await self.stop_host()
        await self.gateway.stop()

    def write_handoff(self, party):
        path = self.folder / "downloads" / f"{party.did.removeprefix('did:web:')}.arp-handoff.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(self.gateway.handoff(party)))
        return path

    async def start_host(self):
        self.host = await self._running.enter_async_context(open_host(self.home, **self._options))
        self.host.events.subscribe(self.events.append)

    async def stop_host(self):
        await self._running.aclose()

    async def restart(self):
        await self.stop_host()
        await eventually(lambda: self.atlas.did not in self.gateway.sockets)
        await self.start_host()
        await self.dialled()

    async def dialled(self):
        await eventually(
            lambda: self.atlas.did in self.gateway.sockets and self.status.state is not State.CONNECTING
        )

    @property
    def hosted(self):
        return self.host.workspace.agents.get(self.atlas.did)

    @property
    def connections(self):
        return self.hosted.bridge.connections

    @property
    def status(self):
        return self.hosted.status()

    @property
    def activity(self):
        return [event.entry for event in self.events if isinstance(event, Recorded)]

    async def list_only(self, scopes=SHARE_ALPHA, connection_id="conn_test", peer=None, **row):
        """A connection that was made in the browser."""
        self.gateway.list(self.atlas, peer or self.mythos, scopes, connection_id, **row)
        await self.refresh()

    async def pair(self, scopes=SHARE_ALPHA, connection_id="conn_test", peer=None, **fields):
        """A connection whose terms we hold, as its inviter."""
        peer = peer or self.mythos
        known = Connection(id=connection_id, peer=peer.did, role="inviter", terms=grant(scopes, peer.did))
        await put(self.connections, msgspec.structs.replace(known, **{"created_at": time.time()} | fields))
        await self.list_only(scopes, connection_id, peer)

    async def refresh(self):
        await self.hosted.bridge.listing.refresh(self.atlas.key)

    async def send(self, body, peer=None, **frame):
        """Returns the thread's id once the request has been acknowledged."""
        return await self.deliver((peer or self.mythos).envelope(self.atlas, body), peer, **frame)

    async def deliver(self, envelope, peer=None, **frame):
        assert await self.gateway.push(self.atlas, self.gateway.frame(peer or self.mythos, envelope, **frame))
        return read_envelope(envelope).message.thread

    async def answer(self, thid):
        """Parsed, where it is JSON."""
        text = (await self.gateway.next_on(thid)).body["text"]
        return json.loads(text) if text.startswith("{") else text

    async def ask(self, body, peer=None, **frame):
        return await self.answer(await self.send(body, peer, **frame))

    async def approval(self):
        return (await eventually(lambda: self.host.run(ListApprovals())))[0]
