import io
import socket

import aiohttp
import msgspec
import pytest

from arp_desktop import Problem
from arp_desktop.bridge.pipeline import MAX_ENVELOPE_BYTES
from arp_desktop.protocol.encoding import b64
from arp_desktop.protocol.envelope import read_envelope
from tests.guard.bots import WEATHER
from tests.support.answers import is_denial
from tests.support.hosts import CHAT
from tests.support.scripted_gateway import Party


async def post(scene, envelope, **headers):
    url = f"http://127.0.0.1:{scene.agent.port}/didcomm"
    async with aiohttp.request("POST", url, data=envelope, headers=headers) as reply:
        return reply.status, (await reply.json()).get("error")


async def test_a_signed_envelope_is_answered_once(scene):
    bot = await scene.start(port=0)
    await scene.pair(WEATHER)
    envelope = scene.mythos.envelope(scene.atlas, {"action": "tools.invoke.read", "tool": "weather"})
    assert [await post(scene, f"{envelope}\n") for _ in range(2)] == [(202, None)] * 2
    assert await scene.answer_to(envelope) == "ran weather"
    chat = scene.mythos.envelope(scene.atlas, {"text": "weather"})
    await post(scene, chat)
    assert is_denial(await scene.answer_to(chat))
    assert bot.ran == ["weather"]


async def test_listed_scopes_are_not_enough_with_no_gateway_to_check_their_direction(scene):
    asked = []
    await scene.start(port=0, on_approval=asked.append)
    await scene.list_only(CHAT)
    await scene.ask("Live, so that its obligations have been seen")
    envelope = scene.mythos.envelope(scene.atlas, {"text": "Hello"})
    await post(scene, envelope)
    assert (await scene.answer_to(envelope))["ok"] is False
    assert ["not come through the gateway" in approval.why for approval in asked] == [True]


async def test_anything_else_is_refused_and_stores_nothing(scene):
    await scene.start(port=0)
    await scene.pair(CHAT)
    hello, atlas, mythos = {"text": "Hello"}, scene.atlas, scene.mythos
    good = mythos.envelope(atlas, hello)
    for envelope, headers, refusal in [
        (good, {"Origin": "null"}, (403, "forbidden")),
        (good, {"Sec-Fetch-Site": "cross-site"}, (403, "forbidden")),
        (good, {"Host": "rebound.example"}, (403, "forbidden")),
        (b"\xff\xfe", {}, (400, "invalid_envelope")),
        (f"a2a:{b64(msgspec.json.encode(read_envelope(good).message))}", {}, (400, "invalid_signature")),
        (Party(mythos.did, "").envelope(atlas, hello), {}, (400, "invalid_signature")),
        (mythos.envelope(scene.hermes, hello), {}, (400, "wrong_agent")),
        (scene.hermes.envelope(atlas, hello | {"connection_id": "mythos"}), {}, (400, "unknown_connection")),
        (io.BytesIO(bytes(MAX_ENVELOPE_BYTES + 1)), {}, (413, "too_large")),
    ]:
        assert await post(scene, envelope, **headers) == refusal
    assert not await scene.activity()


async def test_a_port_in_use_is_named_and_leaves_nothing_running(scene):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Problem, match="in use"):
        await scene.start(port=taken.getsockname()[1])
    assert not scene.bot.running
    assert (await scene.start(port=0)).running
