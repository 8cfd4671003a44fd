"""The link through restarts, silence, displacement and refusals."""

import asyncio
import json
import sys
import threading
import time
from dataclasses import replace

import pytest
from aiohttp import web

from arp_desktop.cloud import link, reconnecting
from arp_desktop.control.activity import EraseContent
from arp_desktop.control.agents import ImportHandoff, Reconnect
from arp_desktop.control.status import State
from arp_desktop.owner import retention
from arp_desktop.protocol.envelope import read_envelope
from arp_desktop.protocol.frames import DISPLACED_CLOSE_CODE, MAX_FRAME_BYTES
from arp_desktop.protocol.keys import PrivateKey
from tests.support.hosts import search
from tests.support.relay import Relay
from tests.support.waiting import eventually


def codes(stage):
    return {trouble.code for trouble in stage.status.troubles}


async def answers_again(stage, dials):
    await eventually(lambda: stage.gateway.dials > dials and stage.status.state is State.ONLINE)
    assert (await stage.ask(search()))["ok"]


@pytest.fixture
async def stage(stage):
    await stage.pair()
    return stage


@pytest.fixture
async def relay(stage, monkeypatch):
    """Atlas reaches its gateway through this."""
    monkeypatch.setattr(reconnecting, "CHECK_EVERY_S", 0.02)
    async with Relay(stage.gateway.port) as running:
        yield running


async def dial_through(stage, relay):
    path = stage.write_handoff(stage.atlas)
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"gateway_ws_url": f"ws://127.0.0.1:{relay.port}/ws"})
    )
    await stage.host.run(ImportHandoff(str(path)))
    await answers_again(stage, 1)


async def test_a_gateway_restart(stage):
    await stage.gateway.stop()
    await eventually(lambda: "unreachable" in codes(stage))
    assert stage.status.state is State.CONNECTING
    await stage.gateway.start()
    await answers_again(stage, 1)


async def test_a_shutdown_frame(stage):
    await stage.gateway.sockets[stage.atlas.did].send_json({"kind": "shutdown", "reason": "deploy"})
    await answers_again(stage, 1)


async def test_a_half_open_socket(stage, relay, monkeypatch):
    monkeypatch.setattr(link, "PING_EVERY_S", 0.05)
    monkeypatch.setattr(link, "PONG_WITHIN_S", 0.5)
    await dial_through(stage, relay)
    relay.go_silent()
    await answers_again(stage, stage.gateway.dials)


async def test_a_wake_does_not_wait_for_the_ping(stage, relay, monkeypatch):
    monkeypatch.setattr(link, "PING_EVERY_S", None)
    await dial_through(stage, relay)
    relay.go_silent()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3600)
    await answers_again(stage, 2)


def test_waits_are_short_in_a_short_outage_and_jittered_in_a_long_one(monkeypatch):
    clock, waits = [0.0], reconnecting.Backoff()
    monkeypatch.setattr(reconnecting.time, "monotonic", lambda: clock[0])
    schedule = []
    while clock[0] < 3600:
        schedule.append((clock[0], wait := waits.next_wait_s()))
        clock[0] += wait
    assert max(wait for at, wait in schedule if at < reconnecting.SHORT_OUTAGE_S) <= 2
    late = [wait for at, wait in schedule if at > 600]
    assert min(late) >= 30 and max(late) <= 60 and len(set(late)) == len(late)


async def test_a_backlog_of_more_than_500_drains_fully(stage):
    await stage.stop_host()
    for _ in range(1100):
        envelope = stage.mythos.envelope(stage.atlas, search("beta"))
        stage.gateway.queue(stage.atlas, stage.gateway.frame(stage.mythos, envelope, live=False))
    await stage.start_host()
    await eventually(lambda: len({message.thid for message in stage.gateway.posted}) == 1100, within_s=90)
    assert stage.gateway.dials == 4


async def test_a_displaced_bridge_does_not_fight(stage):
    await stage.gateway.sockets[stage.atlas.did].close(code=DISPLACED_CLOSE_CODE)
    await eventually(lambda: "displaced" in codes(stage))
    for _ in range(5):
        await stage.hosted.bridge.listing.fresh(since=time.monotonic())
    assert (stage.status.state, stage.gateway.dials) == (State.PAUSED, 1)
    await stage.host.run(Reconnect("atlas"))
    await answers_again(stage, 1)


@pytest.mark.parametrize("cause", ["clock", "key_replaced", "unknown_agent"])
async def test_a_bare_401_is_explained(stage, cause):
    gateway = stage.gateway
    if cause == "clock":
        gateway.clock_offset_s = 400
    elif cause == "key_replaced":
        gateway.parties[stage.atlas.did] = replace(stage.atlas, key=PrivateKey.generate())
    else:
        del gateway.parties[stage.atlas.did]
    await gateway.sockets[stage.atlas.did].close()
    await eventually(lambda: getattr(stage.hosted.bridge.link.problem, "code", None) == cause)
    assert stage.status.state is State.PROBLEM
    gateway.clock_offset_s, gateway.parties[stage.atlas.did] = 0, stage.atlas
    await answers_again(stage, 1)


@pytest.mark.parametrize(
    "portal",
    [
        lambda: web.Response(text="<h1>Sign in</h1>"),
        lambda: web.Response(status=302, headers={"Location": "/login"}),
    ],
)
async def test_a_captive_portal_is_named_and_is_no_empty_listing(stage, portal):
    stage.gateway.overrides = dict.fromkeys(("/ws", "/agent-connections"), lambda _: portal())
    await stage.gateway.sockets[stage.atlas.did].close()
    await eventually(lambda: stage.hosted.bridge.link.problem and codes(stage) == {"captive_portal"})
    assert stage.connections.get("conn_test").listed
    stage.gateway.overrides.clear()
    await answers_again(stage, 1)


@pytest.mark.parametrize("route", ["/ws", "/didcomm"])
async def test_retry_after_is_honoured(stage, route):
    attempts = []

    def slow_down(_):
        attempts.append(time.monotonic())
        return web.Response(status=429, headers={"Retry-After": "1"})

    stage.gateway.overrides[route] = slow_down
    await (stage.send(search()) if route == "/didcomm" else stage.gateway.sockets[stage.atlas.did].close())
    await eventually(lambda: len(attempts) >= 2)
    assert attempts[1] - attempts[0] >= 1


async def test_an_answer_outlasts_the_peers_monthly_quota(stage):
    denial = {"ok": True, "decision": "deny", "reason": "quota_exceeded"}
    stage.gateway.overrides["/didcomm"] = lambda _: web.json_response(denial, status=202)
    thid = await stage.send(search())
    await eventually(lambda: "quota" in codes(stage))
    stage.gateway.overrides.clear()
    await stage.gateway.sockets[stage.atlas.did].close()
    assert (await stage.answer(thid))["ok"]
    await eventually(lambda: stage.status.state is State.ONLINE)


async def test_junk_frames_are_passed_over(stage):
    socket = stage.gateway.sockets[stage.atlas.did]
    deep = '{"kind": "ping", "x": ' + "[" * 100_000 + "]" * 100_000 + "}"
    for junk in ("", "{", "null", '{"kind": "later"}', '{"kind": "inbound_message"}', deep):
        await socket.send_str(junk)
    await socket.send_bytes(b"\xff\x00")
    assert (await stage.ask(search()))["ok"] and stage.gateway.dials == 1


@pytest.mark.parametrize(
    ("oddity", "reason"),
    [
        (lambda: {"envelope": "x" * 3 * MAX_FRAME_BYTES}, "larger than 4 MiB"),
        (lambda: {"msgId": "x" * MAX_FRAME_BYTES}, "larger than 4 MiB"),
        (lambda: {"msgId": "\ud800"}, "malformed"),
    ],
    ids=["a huge envelope", "a huge id", "half a character"],
)
async def test_a_queued_frame_that_cannot_be_read_is_refused_and_holds_up_no_other(stage, oddity, reason):
    honest = stage.mythos.envelope(stage.atlas, search())
    stage.gateway.queue(stage.atlas, stage.gateway.frame(stage.mythos, "x", live=False) | oddity())
    stage.gateway.queue(stage.atlas, stage.gateway.frame(stage.mythos, honest, live=False))
    await stage.gateway.sockets[stage.atlas.did].close()
    assert (await stage.answer(read_envelope(honest).message.thread))["ok"]
    assert [reason in entry.reason for entry in stage.activity if not entry.allowed] == [True]
    await eventually(lambda: not stage.gateway.queued[stage.atlas.did])
    assert stage.gateway.dials == 2


@pytest.mark.parametrize("large", [False, True])
async def test_the_gateway_queues_while_a_large_database_is_scrubbed(stage, monkeypatch, large):
    monkeypatch.setattr(retention, "SCRUBBED_ONLINE_BYTES", 0 if large else 2**30)
    db, scrubbing, may_end = stage.host.workspace.services.db, threading.Event(), threading.Event()
    monkeypatch.setattr(db, "_rebuild", lambda: (scrubbing.set(), may_end.wait(20)))
    erasing = asyncio.create_task(stage.host.run(EraseContent(agent=stage.atlas.did)))
    await eventually(scrubbing.is_set)
    await eventually(lambda: bool(stage.gateway.sockets) is not large)
    stage.hosted.bridge.link.redial()
    await stage.refresh()
    assert stage.gateway.dials == 1
    may_end.set()
    await erasing
    await answers_again(stage, int(large))


async def test_obligations_nested_to_the_edge_of_the_stack_are_refused(stage):
    for count, depth in enumerate(range(sys.getrecursionlimit() - 150, sys.getrecursionlimit()), start=1):
        envelope = stage.mythos.envelope(stage.atlas, search())
        frame = stage.gateway.frame(stage.mythos, envelope, obligations=[{"type": "x", "params": {"a": "?"}}])
        deep = json.dumps(frame).replace('"?"', "[" * depth + "]" * depth)
        await stage.gateway.sockets[stage.atlas.did].send_str(deep)
        await eventually(lambda: len(stage.activity) == count or codes(stage))  # noqa: B023
        assert not codes(stage)
    await stage.restart()
    assert (await stage.ask(search()))["ok"]
