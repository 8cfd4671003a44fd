import asyncio
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from arp_desktop.cloud import agent_calls
from arp_desktop.cloud.agent_calls import AgentDown, AgentFailed
from arp_desktop.control.answerers import HttpAnswerer
from arp_desktop.errors import Problem
from tests.answerers.asking import MYTHOS


@pytest.fixture
async def served(opened):
    """`response` holds the arguments of the next response; None hangs."""
    state = SimpleNamespace(response={"status": 405}, requests=[])

    async def handle(request):
        state.requests.append(
            (request.headers.get("Authorization"), request.body_exists and await request.json())
        )
        return web.Response(**state.response or await asyncio.Future())

    async with RawTestServer(handle) as state.server:
        state.agent = opened(HttpAnswerer(str(state.server.make_url("/chat?key=secret")), "secret"))
        yield state


@pytest.mark.parametrize(
    "response",
    [
        {"text": '{"reply": "Grüße", "trace": "private"}', "content_type": "application/json"},
        {"text": '{"reply": "Grüße"}'},
        {"text": "Grüße"},
        {"text": "Grüße", "charset": "latin-1"},
    ],
)
async def test_a_reply_is_json_or_plain_text(served, response):
    served.response = response
    assert await served.agent.chat("Hello", MYTHOS) == "Grüße"
    session = "arp:did:web:mythos.agent:conn_1"
    body = {"prompt": "Hello", "peerDid": MYTHOS.peer, "thid": "thread-1", "sessionId": session}
    assert served.requests == [("Bearer secret", body)]


@pytest.mark.parametrize(
    ("response", "failure"),
    [
        ({"status": 401}, AgentDown),
        ({"status": 500, "text": "secret"}, AgentFailed),
        ({"status": 307, "headers": {"Location": "/elsewhere"}}, AgentFailed),
        ({"text": '{"state": "secret"}', "content_type": "application/json"}, AgentFailed),
        ({"body": b"\xff\xfe\xfd"}, AgentFailed),
        ({"text": " "}, AgentFailed),
        ({"text": "x" * 3 * 2**20}, AgentFailed),
        (None, AgentFailed),
    ],
)
async def test_a_bad_reply_is_sorted_and_quotes_nothing(served, response, failure, monkeypatch):
    served.response = response
    if response is None:
        monkeypatch.setattr(agent_calls, "CHAT_TIMEOUT_S", 0.05)
    with pytest.raises(failure) as raised:
        await served.agent.chat("Hello", MYTHOS)
    assert "secret" not in str(raised.value)
    assert len(served.requests) <= 1


async def test_a_check_sends_no_prompt_and_notices_a_stopped_agent(served):
    await served.agent.check()
    assert served.requests == [("Bearer secret", False)]
    await served.server.close()
    for attempt in (served.agent.check(), served.agent.chat("Hello", MYTHOS)):
        with pytest.raises(AgentDown):
            await attempt


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("localhost:8080/secret", None),
        ("file:///secret", None),
        ("http://", None),
        ("http://[secret", None),
        ("http://localhost:99999/secret", None),
        ("http://localhost/", "secret\nmore"),
        ("http://anna:secret@localhost/", "secret"),
    ],
)
async def test_a_bad_url_or_token_is_refused_unseen(opened, url, token):
    with pytest.raises(Problem) as raised:
        opened(HttpAnswerer(url, token))
    assert "secret" not in str(raised.value)


async def test_a_socks_proxy_that_is_down_counts_as_never_started(opened, monkeypatch, unused_tcp_port):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{unused_tcp_port}")
    with pytest.raises(AgentDown, match="cannot be reached"):
        await opened(HttpAnswerer("https://agent.test/chat")).chat("Hello", MYTHOS)
