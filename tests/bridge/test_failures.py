"""An agent that fails has denied nobody."""

import json

import pytest

from arp_desktop.bridge import agent_watch
from arp_desktop.control.activity import CountByDay, VerifyActivity
from tests.support.hosts import CHAT, SHARE_ALPHA, search
from tests.support.shell import Shell
from tests.support.waiting import eventually

HELLO = {"text": "hello"}


@pytest.fixture
async def stage(stage, monkeypatch, tmp_path):
    monkeypatch.setattr("arp_desktop.host.host.CHAT_GRACE_S", 0)
    await stage.pair(SHARE_ALPHA | CHAT, chat="whole_model")
    stage.shell = Shell(tmp_path / "anna", stage.home)
    return stage


@pytest.mark.parametrize("fault", ["error", "rubbish"])
async def test_both_sides_read_that_the_agent_failed(stage, bot, fault):
    bot.fault = fault
    told = await stage.ask(HELLO)
    assert told == {"ok": False, "error": "agent_error", "reason": "The agent failed, and could not answer."}
    line = await stage.shell.ok("audit")
    assert "  failed  " in line and "The agent failed. KyberBot" in line and "cut off" not in line


async def test_activity_keeps_every_kind_of_failure_apart_from_denials(stage, bot, monkeypatch):
    await stage.ask(search("beta"))
    bot.fault = "error"
    await stage.ask(search())
    bot.fault, asked = "hang", len(bot.requests)
    cut_off = await stage.send(HELLO)
    await eventually(lambda: len(bot.requests) > asked)
    await stage.restart()
    await stage.answer(cut_off)
    monkeypatch.setattr(agent_watch, "AGENT_PATIENCE_S", 0.2)
    await bot.stop()
    await stage.ask(HELLO)

    (denied,) = await stage.shell.json("audit", "--denied")
    assert (denied["project"], denied["outcome"]) == ("beta", "denied")
    failed = await stage.shell.json("audit", "--failed")
    errors = [json.loads(each["content"]["answer"])["error"] for each in failed]
    assert errors == ["agent_unavailable", "interrupted", "agent_error"]
    assert {(each["outcome"], each["allowed"]) for each in failed} == {("failed", False)}
    days = await stage.host.run(CountByDay(stage.atlas.did))
    assert (sum(day.denied for day in days), sum(day.failed for day in days)) == (1, 3)
    await stage.shell.ok("audit", "erase", "--all", "--yes")
    assert len(await stage.shell.json("audit", "--failed")) == 3
    assert (await stage.host.run(VerifyActivity(stage.atlas.did)))[0].intact
