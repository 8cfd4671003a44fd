import asyncio
import json
import os

import aiohttp
import pytest
from aiohttp import web

from arp_desktop.control.client import TOKEN_HEADER
from arp_desktop.protocol.envelope import RESPONSE
from tests.support.hosts import CHAT, Stage
from tests.support.waiting import eventually

HI = {"from": "did:web:atlas.agent", "to": "did:web:mythos.agent", "text": "hi"}


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as stage:
        await stage.list_only(CHAT)
        yield stage


async def call(stage, path, body=None, headers=None):
    control = json.loads(stage.home.control_file.read_text())
    data = json.dumps(body) if isinstance(body, dict) else body
    async with aiohttp.request(
        "GET" if body is None else "POST",
        f"http://127.0.0.1:{control['port']}{path}",
        data=data,
        headers={TOKEN_HEADER: control["token"]} | (headers or {}),
    ) as response:
        return response.status, await response.json()


async def test_the_control_file_is_private_and_goes_with_the_host(stage):
    file = stage.home.control_file
    assert json.loads(file.read_text()).keys() == {"port", "token", "pid", "startedAt"}
    assert os.name != "posix" or file.stat().st_mode & 0o777 == 0o600
    await stage.stop_host()
    assert not file.exists()


async def test_only_health_needs_no_token(stage):
    for token in ("", "wrong", "é"):
        for path, body in (("/agents", None), ("/send", HI), ("/commands/ExportHandoff", {"agent": ""})):
            assert await call(stage, path, body, {TOKEN_HEADER: token}) == (401, {"error": "unauthorised"})
    status, health = await call(stage, "/health", headers={TOKEN_HEADER: ""})
    assert (status, health["ok"], health["agents"]) == (200, True, 1)
    assert not stage.gateway.posted


async def test_a_web_page_is_refused_even_with_the_token(stage):
    for header in ({"Origin": "https://a.example"}, {"Sec-Fetch-Site": "none"}, {"Host": "a.example"}):
        assert (await call(stage, "/send", HI, header))[0] == 403
        assert (await call(stage, "/health", headers=header))[0] == 403


async def test_agents_follow_an_edit_of_host_yaml_at_once(stage):
    agent = {"root": stage.status.root, "agentDid": stage.atlas.did, "gatewayWsUrl": stage.gateway.ws_url}
    assert await call(stage, "/agents") == (200, {"agents": [agent]})
    stage.home.host_file.write_text("agents: []\n")
    assert await call(stage, "/agents") == (200, {"agents": []})


async def test_peer_actions(stage):
    did = stage.atlas.did
    listing = {"from": did, "connections": stage.gateway.listings[did]}
    assert await call(stage, f"/peer-actions?from={did}&to={stage.mythos.did}") == (200, listing)
    assert (await call(stage, f"/peer-actions?from={did}&to=did:web:nova.agent"))[1]["connections"] == []
    assert (await call(stage, "/peer-actions"))[0] == 400
    assert (await call(stage, "/peer-actions?from=did:web:nova.agent"))[0] == 404


async def test_a_timeout_names_several_connections_with_the_peer(stage):
    for connection_id in ("conn_one", "conn_two"):
        await stage.pair(connection_id=connection_id)
    status, body = await call(stage, "/send", HI | {"syncTimeoutMs": 1})
    assert (status, body["error"]) == (504, "reply_timeout")
    assert "official arpc" in body["detail"]


async def test_send_waits_for_the_reply(stage):
    sending = asyncio.create_task(call(stage, "/send", HI))
    thid = (await eventually(lambda: stage.gateway.posted))[0].thread
    await stage.deliver(stage.mythos.envelope(stage.atlas, {"text": "hello"}, RESPONSE, thid))
    reply = {"peerDid": stage.mythos.did, "text": "hello"}
    assert await sending == (200, {"msgId": thid, "thid": thid, "reply": reply})


@pytest.mark.parametrize(
    ("body", "gateway", "status", "error"),
    [
        (HI | {"syncTimeoutMs": 0}, None, 202, None),
        (HI | {"syncTimeoutMs": 1}, None, 504, "reply_timeout"),
        (HI, (202, {"decision": "deny", "reason": "policy_denied"}), 403, "denied"),
        (HI, (400, {"error": "unknown_peer"}), 502, "gateway_rejected"),
        (HI | {"from": "did:web:nova.agent"}, None, 404, "sender_not_supervised"),
        ({"text": "hi"}, None, 400, "missing_fields"),
        ("{", None, 400, "bad_json"),
    ],
)
async def test_send_outcomes(stage, body, gateway, status, error):
    if gateway:
        stage.gateway.overrides["/didcomm"] = lambda _: web.json_response(gateway[1], status=gateway[0])
    found, answer = await call(stage, "/send", body)
    assert (found, answer.get("error")) == (status, error)


async def test_a_bad_command_is_refused(stage):
    assert await call(stage, "/commands/Nothing", {}) == (404, {"error": "not_found"})
    status, trouble = await call(stage, "/commands/Ask", {"peer": 1})
    assert (status, trouble["code"]) == (422, "usage")
