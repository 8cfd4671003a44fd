import asyncio
import io
import subprocess
import sys

import aiohttp
import pytest

from arp_desktop.errors import Problem
from arp_desktop.local_gateway.gateway_routes import MAX_ENVELOPE_BYTES
from arp_desktop.local_gateway.http import MAX_JSON_BYTES
from arp_desktop.local_gateway.server import LocalGateway
from tests.local_gateway.clients import fetch, outcome, take
from tests.support.disk import bytes_in

ON_QT_LOOP = """
import asyncio, pathlib, sys, aiohttp, qasync
from PySide6.QtCore import QCoreApplication
from arp_desktop.local_gateway.server import LocalGateway
from tests.local_gateway.clients import Owner, World, take

async def main():
    gateway = LocalGateway(pathlib.Path(sys.argv[1]))
    async with gateway, aiohttp.ClientSession(gateway.origin) as http:
        anna = Owner(http)
        await anna.sign_up()
        w = World(anna, anna, await anna.provision("atlas"), await anna.provision("mythos"))
        await w.pair()
        socket = await w.atlas.dial()
        (_, receipt), _ = await asyncio.gather(w.mythos.ask(w.atlas), take(socket))
        await gateway.stop()
        await gateway.start()
        print(receipt["queued"], (await socket.receive_json())["kind"], len(await w.mythos.listed()))

with qasync.QEventLoop(QCoreApplication([])) as loop:
    loop.run_until_complete(main())
"""


@pytest.mark.parametrize(
    ("headers", "error"),
    [
        ({"Host": "rebound.example"}, "foreign_host"),
        ({"Host": "127.0.0.1.rebound.example"}, "foreign_host"),
        ({"Origin": "https://page.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
@pytest.mark.parametrize("path", ["/health", "/ws", "/api/agents"])
async def test_another_site_is_refused(http, path, headers, error):
    assert await outcome(fetch(http, "GET", path, headers=headers)) == (403, error)


async def test_its_own_names_and_origin_are_served(gateway, http):
    for headers in ({"Origin": gateway.origin}, {"Host": f"localhost:{gateway.port}"}):
        assert (await fetch(http, "GET", "/health", headers=headers))[1]["ok"]


async def test_a_taken_port_is_a_problem(gateway, tmp_path):
    with pytest.raises(Problem) as problem:
        await LocalGateway(tmp_path / "other.db", gateway.port).start()
    assert problem.value.code == "port_in_use"


async def test_a_damaged_database_is_a_problem_that_loses_nothing_and_frees_the_port(tmp_path):
    damaged = tmp_path / "damaged.db"
    damaged.write_text("not SQLite " * 100)
    gateway = LocalGateway(damaged)
    with pytest.raises(Problem, match=r"damaged\.db"):
        await gateway.start()
    assert damaged.read_text() == "not SQLite " * 100
    async with LocalGateway(tmp_path / "sound.db", gateway.port) as second:
        assert second.port == gateway.port


async def test_stopping_says_so_and_a_restart_keeps_a_message_that_was_in_flight(gateway, w):
    connection = await w.pair()
    socket = await w.atlas.dial()
    posting = asyncio.create_task(w.mythos.ask(w.atlas))
    unacknowledged = await socket.receive_json()
    await gateway.stop()
    assert (await socket.receive_json())["kind"] == "shutdown"
    assert (await posting)[1]["queued"] is True
    with pytest.raises(aiohttp.ClientConnectionError):
        await w.atlas.listed()

    await gateway.start()
    assert (await take(await w.atlas.dial()))["msgId"] == unacknowledged["msgId"]
    assert (await w.anna.expect("GET", "/api/connections"))["connections"][0]["connectionId"] == connection


def test_it_runs_on_the_loop_of_qt(tmp_path, pytestconfig):
    command = [sys.executable, "-c", ON_QT_LOOP, tmp_path / "gateway.db"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False shutdown 1\n", "")


async def test_no_secret_is_stored(w, tmp_path):
    stored = bytes_in(tmp_path)
    handoff = w.atlas.handoff
    assert handoff["public_key_multibase"].encode() in stored
    for secret in (
        handoff["agent_private_key_multibase"],
        handoff["handoff"]["bootstrap_token"],
        w.anna.session,
    ):
        assert secret.encode() not in stored


@pytest.mark.parametrize(
    ("path", "limit"), [("/api/tenants", MAX_JSON_BYTES), ("/didcomm?target=atlas.agent", MAX_ENVELOPE_BYTES)]
)
async def test_a_body_past_its_limit_is_refused(w, http, path, limit):
    assert (await fetch(http, "POST", path, data=io.BytesIO(b"x" * (limit - 1))))[0] == 400
    assert await outcome(fetch(http, "POST", path, data=io.BytesIO(b"x" * (limit + 1)))) == (413, "too_large")


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff", b'{"principalDid": "\\ud800"}', b"[" * 100_000],
    ids=lambda body: body[:20],
)
async def test_junk_is_a_bad_request(http, body):
    assert await outcome(fetch(http, "POST", "/api/auth/challenge", data=body)) == (400, "bad_request")


@pytest.mark.parametrize("path", ["/pair/accept", "/i"])
async def test_a_link_opened_in_a_browser_says_where_to_paste_it(http, path):
    async with http.get(path) as page:
        assert page.content_type == "text/plain"
        assert "paste it into ARP Desktop" in await page.text()
