"""A forgetting that is cut off finishes by itself."""

import sqlite3

import pytest

from arp_desktop.control.activity import EraseContent
from arp_desktop.control.notes import Forget, Remember
from arp_desktop.errors import Problem
from arp_desktop.notes.notebook import Notebook
from arp_desktop.owner import retention
from arp_desktop.store import audit
from arp_desktop.store.database import Database
from tests.support.disk import files_with
from tests.support.hosts import CHAT, SHARE_ALPHA
from tests.support.notes import found, listed
from tests.support.waiting import eventually

STEPS = [(Notebook, "forget"), (audit, "erase_content"), (Database, "scrub"), (Notebook, "scrub")]


def disk_full(*_, **__):
    raise sqlite3.OperationalError("database or disk is full")


async def cut_off(stage, command, step):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Problem, match="full"):
        patch.setattr(*step, disk_full)
        await stage.host.run(command)


def is_finished(stage):
    return not retention.unfinished(stage.host.workspace.services.db.reader)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: f"{step[0].__name__}.{step[1]}")
@pytest.mark.parametrize("then", ["restart", "retry", "wait"])
async def test_forgetting_a_note(stage, monkeypatch, step, then):
    if then == "wait":
        monkeypatch.setattr(retention, "RETRY_EVERY_S", 0.05)
        await stage.restart()
    note = (await stage.host.run(Remember("", "Hiring a xylophonist", project="alpha"))).note
    await stage.host.run(Remember("", "Roses stay", project="alpha"))
    assert await found(stage, "hiring")
    await cut_off(stage, Forget("", (note.id,)), step)
    if then == "restart":
        await stage.restart()
    if then == "retry":
        assert (await stage.host.run(Forget("", (note.id,)))).notes == 1
    await eventually(lambda: is_finished(stage))
    assert files_with(stage.home.path, "ylophon") == []
    assert await found(stage, "roses") == ["Roses stay"]


@pytest.mark.parametrize("step", STEPS[1:3], ids=lambda step: step[1])
@pytest.mark.parametrize("by", ["id", "peer"])
async def test_forgetting_what_a_peer_said(stage, step, by):
    await stage.pair(SHARE_ALPHA | CHAT)
    await stage.ask({"text": "I am a xylophonist"})
    (note,) = (await listed(stage)).values()
    await cut_off(stage, Forget("", (note.id,)) if by == "id" else Forget("", peer="mythos"), step)
    await stage.restart()
    await eventually(lambda: is_finished(stage))
    assert files_with(stage.home.path, "ylophon") == []


async def test_erasing_activity(stage):
    await found(stage, "xylophonist")
    await cut_off(stage, EraseContent(agent=""), (audit, "erase_content"))
    assert files_with(stage.home.path, "ylophon")
    await stage.restart()
    await eventually(lambda: is_finished(stage))
    assert files_with(stage.home.path, "ylophon") == []
