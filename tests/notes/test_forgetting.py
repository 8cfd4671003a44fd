"""A forgetting that is cut off finishes by itself."""

import sqlite3

import pytest

from arp_desktop.control.activity import EraseContent, GetEntries, VerifyActivity
from arp_desktop.control.agents import RemoveAgent, SetAnswerer
from arp_desktop.control.answerers import HttpAnswerer
from arp_desktop.control.backup import BackUp, Restore
from arp_desktop.control.confirming import GetQuestion
from arp_desktop.control.notes import Forget, Remember
from arp_desktop.errors import Problem
from arp_desktop.notes.notebook import Notebook
from arp_desktop.owner import retention
from arp_desktop.owner.backup.contents import unpack
from arp_desktop.store import audit, erasures
from arp_desktop.store.database import Database
from tests.support.backups import PASSPHRASE, cheap_passphrases
from tests.support.damage import damage_table
from tests.support.disk import files_with
from tests.support.hosts import CHAT, SHARE_ALPHA, search
from tests.support.notes import found, listed
from tests.support.waiting import eventually

__all__ = ["cheap_passphrases"]

STEPS = [(Notebook, "forget"), (audit, "erase_content"), (Database, "scrub"), (Notebook, "scrub")]


def disk_full(*_, **__):
    raise sqlite3.OperationalError("database or disk is full")


async def cut_off(stage, command, step):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Problem, match="full"):
        patch.setattr(*step, disk_full)
        await stage.host.run(command)


def is_finished(stage):
    return not erasures.unfinished(stage.host.workspace.services.db.reader)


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


@pytest.fixture
async def half_forgotten(stage):
    note = (await stage.host.run(Remember("", "Hiring a xylophonist", project="alpha"))).note
    assert await found(stage, "hiring")
    await cut_off(stage, Forget("", (note.id,)), (Notebook, "forget"))
    return stage


@pytest.mark.parametrize("change", ["remove", "answerer"])
async def test_it_is_finished_before_the_notes_are_closed(half_forgotten, change):
    stage = half_forgotten
    url = HttpAnswerer(f"http://127.0.0.1:{stage.gateway.port}/no-agent")
    await stage.host.run(RemoveAgent("atlas") if change == "remove" else SetAnswerer("atlas", url))
    assert is_finished(stage) and files_with(stage.home.path, "ylophon") == []


async def test_a_backup_does_not_keep_its_text(half_forgotten, tmp_path, cheap_passphrases):
    await half_forgotten.host.run(BackUp(str(tmp_path / "backup"), PASSPHRASE))
    unpack(tmp_path / "backup", PASSPHRASE, tmp_path / "opened")
    assert list((tmp_path / "opened").rglob("notes.db")) and files_with(tmp_path / "opened", "ylophon") == []


async def test_a_restore_finishes_what_the_backup_could_not(half_forgotten, tmp_path, cheap_passphrases):
    stage, file = half_forgotten, str(tmp_path / "backup")
    await stage.host.workspace.agents.stop_until_next_sync()
    await stage.host.run(BackUp(file, PASSPHRASE))
    assert not is_finished(stage)
    await stage.host.run(Restore(file, PASSPHRASE, replace=True))
    assert is_finished(stage) and not await listed(stage)


@pytest.mark.parametrize(
    ("body", "passage_stays"),
    [
        (search(), True),
        ({"action": "knowledge.query", "kb_id": "alpha", "query": "hiring", "max_tokens": 4000}, True),
        ({"text": "hiring"}, False),
    ],
    ids=["search", "query", "chat"],
)
async def test_the_other_notes_of_an_answer_stay_on_record(stage, body, passage_stays):
    await stage.pair(SHARE_ALPHA | CHAT)
    first, second = [
        (await stage.host.run(Remember("", f"Hiring a {who}", project="alpha"))).note
        for who in ("xylophonist", "quokka")
    ]
    assert "xylophonist" in str(await stage.ask(body))

    async def after_forgetting(note):
        await stage.host.run(Forget("", (note.id,)))
        assert (await stage.host.run(VerifyActivity()))[0].intact
        return (await stage.host.run(GetEntries((stage.activity[0].id,))))[0].content

    content = await after_forgetting(first)
    assert files_with(stage.home.path, "ylophon") == []
    assert content.trimmed and "hiring" in content.asked
    assert ("quokka" in content.answer) == passage_stays
    assert await after_forgetting(second) is None
    assert files_with(stage.home.path, "quokka") == []


async def test_a_note_no_longer_leaves_once_its_forgetting_has_begun(half_forgotten):
    await half_forgotten.host.run(Remember("", "Roses stay", project="alpha"))
    assert await listed(half_forgotten) and not is_finished(half_forgotten)
    assert "xylophonist" not in str(await half_forgotten.ask(search()))
    assert await found(half_forgotten, "roses") == ["Roses stay"]


async def test_activity_is_erased_without_waiting_for_an_agent_that_cannot_start(half_forgotten, monkeypatch):
    stage = half_forgotten
    manifest = stage.host.workspace.agents.find("atlas").root / "arp.json"
    await stage.stop_host()
    whole = manifest.read_text()
    manifest.write_text("{")
    monkeypatch.setattr(retention, "RETRY_EVERY_S", 0.05)
    await stage.start_host()
    await eventually(lambda: [file.name for file in files_with(stage.home.path, "ylophon")] == ["notes.db"])
    assert not is_finished(stage)
    manifest.write_text(whole)
    await eventually(lambda: is_finished(stage))
    assert files_with(stage.home.path, "ylophon") == []


@pytest.mark.parametrize("erasing", ["the note", "Activity"])
async def test_a_damaged_database_that_was_set_aside_is_deleted(stage, erasing):
    note = (await stage.host.run(Remember("", "Hiring a xylophonist", project="alpha"))).note
    assert await found(stage, "hiring")
    await stage.stop_host()
    damage_table(stage.home.database, "connections")
    await stage.restart()
    (aside,) = stage.home.path.glob("arp.db.damaged-*[0-9]")
    assert b"ylophon" in aside.read_bytes()
    command = Forget("", (note.id,)) if erasing == "the note" else EraseContent(agent="")
    asked = await stage.host.run(GetQuestion.about(command))
    assert any(aside.name in line for line in asked.details)
    await stage.host.run(command)
    left = {file.name.partition("-")[0] for file in files_with(stage.home.path, "ylophon")}
    assert left == (set() if erasing == "the note" else {"notes.db"})


async def test_what_a_restore_kept_goes_too_but_not_its_keys(stage, tmp_path, cheap_passphrases):
    note = (await stage.host.run(Remember("", "Hiring a xylophonist", project="alpha"))).note
    await stage.host.run(BackUp(str(tmp_path / "backup"), PASSPHRASE))
    await stage.host.run(Restore(str(tmp_path / "backup"), PASSPHRASE, replace=True))
    (replaced,) = stage.home.path.glob("replaced-*")
    backup = replaced / "before.arpbackup"
    asked = await stage.host.run(GetQuestion.about(Forget("", (note.id,))))
    assert any(str(backup) in line for line in asked.details) and backup.exists()
    assert str(backup) in (await stage.host.run(asked.agreed_to(Forget("")))).report
    assert not backup.exists() and (replaced / "agents" / "atlas.agent" / "arp-handoff.json").exists()


async def test_so_does_a_damaged_home_that_a_restore_kept_as_it_was(stage, tmp_path, cheap_passphrases):
    await stage.pair()
    note = (await stage.host.run(Remember("", "Hiring a xylophonist", project="alpha"))).note
    await stage.ask(search())
    await stage.host.run(BackUp(str(tmp_path / "backup"), PASSPHRASE))
    await stage.stop_host()
    damage_table(stage.home.agent_folder(stage.atlas.did) / "notes.db", "folders")
    await stage.start_host()
    await stage.host.run(Restore(str(tmp_path / "backup"), PASSPHRASE, replace=True))
    (replaced,) = stage.home.path.glob("replaced-*")
    assert files_with(replaced, "ylophon")
    await stage.host.run(Forget("", (note.id,), delete_replaced=True))
    assert files_with(stage.home.path, "ylophon") == []
