"""Bots as people write them, and a scripted gateway on which Mythos and Hermes ask a guarded Atlas."""

import asyncio
import json

import msgspec

from arp_desktop import ToolCall, with_arp
from arp_desktop.control.activity import ListActivity
from arp_desktop.local_gateway.catalog import CATALOG
from arp_desktop.pairing.grants import compile_grant
from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.envelope import read_envelope
from arp_desktop.protocol.grant import RawObligation, ScopeSelection
from tests.support.connections import put
from tests.support.waiting import eventually

WEATHER = {"tools.invoke.read": {"tool_allowlist": ["weather"]}}
WATERMARK = RawObligation("insert_watermark")


def mutating(*tools, per_day=20):
    return {"tools.invoke.mutating": {"tool_allowlist": list(tools), "max_per_day": per_day}}


class SyncBot:
    """Unless a test sets `answer`, it uses the tool that the message names."""

    def __init__(self):
        self.lines, self.ran, self.running = [], [], False
        self.answer = lambda message: self.use(message.body.get("tool") or message.body["text"])

    def on_message(self, handler):
        self.admit = handler

    def use_tool_middleware(self, middleware):
        self.middleware = middleware

    def use_response_filter(self, response_filter):
        self.filter = response_filter

    def log(self, level, message, meta):
        self.lines.append((level, message, meta))

    def start(self):
        self.running = True

    def stop(self):
        self.running = False

    def handle_message(self, message):
        return self.answer(message)

    def use(self, name, connection_id=None, result=None, **args):
        def run():
            self.ran.append(name)
            return f"ran {name}" if result is None else result

        return self.middleware(ToolCall(name, args, connection_id), run)


class AsyncBot(SyncBot):
    async def log(self, level, message, meta):
        super().log(level, message, meta)

    async def start(self):
        super().start()

    async def handle_message(self, message):
        return await self.answer(message)


class Scene:
    def __init__(self, gateway, folder):
        self.gateway, self.folder = gateway, folder
        self.atlas, self.mythos, self.hermes = map(gateway.add, ("atlas", "mythos", "hermes"))
        self.handoff = folder / "arp-handoff.json"
        self.handoff.write_text(json.dumps(gateway.handoff(self.atlas)))
        self.guarded = None

    async def start(self, bot=None, **options):
        self.bot = bot or AsyncBot()
        if "agent" not in options:
            options = {"handoff": self.handoff, "data_dir": self.folder / "data"} | options
        self.guarded = with_arp(self.bot, **options)
        self.agent = self.guarded.agent
        await self.guarded.start()
        await self.adopt(self.guarded)
        return self.bot

    async def adopt(self, guarded):
        self.guarded, self.agent = guarded, guarded.agent
        await eventually(lambda: self.atlas.did in self.gateway.sockets)

    def in_bridge(self, work):
        return asyncio.wrap_future(self.agent.submit(lambda library: work(library.agent.bridge)))

    def terms(self, scopes, peer=None, obligations=(), policies=()):
        selections = [ScopeSelection(*scope) for scope in scopes.items()]
        grant = compile_grant(selections, (peer or self.mythos).did, CATALOG)
        return msgspec.structs.replace(
            grant, obligations=(*grant.obligations, *obligations), policies=(*grant.policies, *policies)
        )

    async def pair(self, scopes, peer=None, obligations=(), policies=(), **fields):
        """Returns the connection's id, which is the peer's name."""
        peer = peer or self.mythos
        fields = {"role": "inviter", "terms": self.terms(scopes, peer, obligations, policies)} | fields
        # As with sharing(chat=True).
        connection = Connection(id=_name(peer), peer=peer.did, **{"chat": "whole_model"} | fields)
        await self.in_bridge(lambda bridge: put(bridge.connections, connection))
        return await self.list_only(scopes, peer)

    async def list_only(self, scopes, peer=None):
        self.gateway.list(self.atlas, peer or self.mythos, scopes, _name(peer or self.mythos))
        await self.refresh()
        return _name(peer or self.mythos)

    def refresh(self):
        return self.in_bridge(lambda bridge: bridge.listing.refresh(self.atlas.key))

    async def ask(self, body, peer=None):
        peer = peer or self.mythos
        envelope = peer.envelope(self.atlas, {"text": body} if isinstance(body, str) else body)
        assert await self.gateway.push(self.atlas, self.gateway.frame(peer, envelope, _name(peer)))
        return await self.answer_to(envelope)

    async def answer_to(self, envelope):
        text = (await self.gateway.next_on(read_envelope(envelope).message.thread)).body["text"]
        return json.loads(text) if text.startswith("{") else text

    async def activity(self):
        return [row.entry for row in reversed((await self.agent.run(ListActivity())).rows)]


def _name(peer):
    return peer.did.removeprefix("did:web:").removesuffix(".agent")
