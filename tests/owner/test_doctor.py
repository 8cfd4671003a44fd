import asyncio
import json
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from arp_desktop.control.doctor import Diagnose
from arp_desktop.host.host import open_host
from arp_desktop.owner import doctor
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.system.autostart import enable_autostart
from tests.support.hosts import Stage
from tests.support.kyberbot import KyberBot
from tests.support.recorder import install, recorder
from tests.support.waiting import eventually

__all__ = ["install", "recorder"]


@pytest.fixture
async def stage(tmp_path):
    async with KyberBot(tmp_path / "atlas") as bot, Stage(tmp_path, bot.answerer) as stage:
        stage.bot = bot
        yield stage


async def failures(stage, agent=""):
    diagnosis = await stage.host.run(Diagnose(agent))
    failed = {check.name: check for check in diagnosis.checks if check.outcome == "failed"}
    assert diagnosis.healthy == (not failed)
    assert all(check.remedy for check in failed.values())
    for secret in (stage.atlas.key.reveal(), "kyberbot-secret"):
        assert secret not in diagnosis.report()
    return {name: check.detail for name, check in failed.items()}


async def test_every_link_of_a_working_agent_passes_with_no_second_dial(stage):
    checks = (await stage.host.run(Diagnose())).checks
    assert {check.outcome for check in checks} == {"ok"}
    names = {"config", "host", "keychain", "clock", "gateway", "key", "agent", "token", "autostart"}
    assert {check.name for check in checks} == names | {"notes", "second bridge"}
    await stage.stop_host()
    async with open_host(stage.home, "command", keychain=stage.keychain) as stage.host:
        assert await failures(stage) == {}
    assert stage.gateway.dials == 1


async def test_a_mistake_in_a_file_has_its_line(stage):
    (stage.hosted.root / "contacts.yaml").write_text("bob: did:web:mythos.agent\nann: [1]\n")
    assert "contacts.yaml, line 2" in (await failures(stage))["config"]
    (stage.hosted.root / "arp.json").write_text('{\n"framework": "notes",\n}')
    await stage.host.follow_files()
    assert "arp.json, line" in (await failures(stage))["config"]


async def test_a_keychain_that_lost_the_key_or_never_answers(stage, monkeypatch):
    stage.keychain.secrets.clear()
    assert await failures(stage) == {"keychain": "The keychain has no key for Atlas."}
    monkeypatch.setattr(doctor, "KEYCHAIN_PATIENCE_S", 0.01)
    stage.keychain.get = lambda name: asyncio.Future()
    assert await failures(stage) == {"keychain": "The keychain does not answer."}


async def test_a_wrong_clock(stage):
    date = {"Date": formatdate(time.time() + 600, usegmt=True)}
    stage.gateway.overrides["/health"] = lambda _: web.json_response({"ok": True}, headers=date)
    assert await failures(stage) == {"clock": "This computer's clock is 10 minutes slow."}


async def test_a_gateway_that_refuses_the_socket_or_is_down(stage):
    stage.gateway.overrides["/ws"] = lambda _: web.Response(status=403)
    await stage.gateway.sockets[stage.atlas.did].close()
    await eventually(lambda: stage.hosted.bridge.link.problem)
    assert "last dial failed" in (await failures(stage))["gateway"]
    await stage.gateway.stop()
    assert await failures(stage) == {"gateway": f"127.0.0.1:{stage.gateway.port} cannot be reached."}


async def test_a_replaced_key(stage):
    stage.atlas.key = PrivateKey.generate()
    assert (await failures(stage)).keys() == {"key"}


async def test_a_wrong_token_and_a_stopped_agent(stage):
    stage.bot.token = "another"
    assert (await failures(stage)).keys() == {"token"}
    await stage.bot.stop()
    assert (await failures(stage)).keys() == {"agent"}


async def test_autostart_of_another_installation(stage, install, tmp_path):
    install(tmp_path / "old")
    enable_autostart(stage.home, start_now=False)
    assert await failures(stage) == {}
    install(tmp_path / "new")
    assert (await failures(stage)).keys() == {"autostart"}


async def test_a_second_bridge(stage):
    await stage.gateway.sockets[stage.atlas.did].close(code=4000)
    await eventually(lambda: stage.status.troubles)
    assert (await failures(stage)).keys() == {"second bridge"}


async def test_a_folder_that_was_never_added_is_checked_with_its_own_key_only(stage):
    handoff, file = stage.gateway.handoff(stage.mythos), stage.bot.root / "arp-handoff.json"
    outcomes = []
    for fields in (handoff, handoff | {"agent_private_key_multibase": None}):
        file.write_text(json.dumps(fields))
        checks = (await stage.host.run(Diagnose(str(stage.bot.root)))).checks
        outcomes += [check.outcome for check in checks if (check.agent, check.name) == ("Mythos", "key")]
    assert outcomes == ["ok", "skipped"]
