"""A backup brings all of a home to a new computer, and a bad one changes nothing."""

import asyncio
import itertools
import json
import shutil
import sqlite3
import unicodedata
from contextlib import closing

import pytest

from arp_desktop.config.contacts import read_contacts, set_contact
from arp_desktop.control.activity import ListActivity, VerifyActivity
from arp_desktop.control.agents import AddFolder, CreateLocalAgent, ImportHandoff, RemoveAgent, SetAnswerer
from arp_desktop.control.answerers import KyberBotAnswerer
from arp_desktop.control.backup import BackUp, Restore
from arp_desktop.control.connections import RevokeConnection, SetTiers
from arp_desktop.control.host import ResumeSharing
from arp_desktop.control.notes import Forget, ListNotes, NoteFilter, Remember
from arp_desktop.control.pairing import GetAccount
from arp_desktop.errors import Problem
from arp_desktop.host.host import open_host
from arp_desktop.owner.backup import restoring, saving
from arp_desktop.policy.access import Tier
from arp_desktop.store.database import Database
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.answers import is_denial
from tests.support.backups import PASSPHRASE, cheap_passphrases
from tests.support.damage import damage_table, overwrite
from tests.support.disk import files_in, files_with, needs_modes
from tests.support.hosts import Stage, search
from tests.support.kyberbot import KyberBot
from tests.support.local_agents import ask_atlas, pair_local_agents
from tests.support.notes import follow, found, listed, write
from tests.support.town import Town
from tests.support.waiting import eventually

__all__ = ["cheap_passphrases"]
pytestmark = pytest.mark.usefixtures("cheap_passphrases")


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as stage:
        await stage.pair()
        await stage.host.run(Remember("atlas", "hiring two engineers", project="alpha"))
        yield stage


@pytest.fixture
def file(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick" / "all é.arpbackup"


async def move_to_a_new_computer(stage):
    await stage.stop_host()
    await eventually(lambda: not stage.gateway.sockets)
    shutil.rmtree(stage.home.path)
    stage.keychain.secrets.clear()
    stage.home = Home(stage.folder / "new home")
    await stage.start_host()


async def restore_and_resume(stage, file, **more):
    report = await stage.host.run(Restore(str(file), PASSPHRASE, **more))
    await stage.dialled()
    assert stage.host.status().sharing_paused and is_denial(await stage.ask(search()))
    await stage.host.run(ResumeSharing())
    return report


async def test_notes_terms_holds_grants_and_activity_come_along(stage, file):
    hermes = stage.gateway.add("hermes")
    await stage.pair(connection_id="conn_hermes", peer=hermes)
    await stage.host.run(RevokeConnection(connection_id="conn_hermes"))
    await stage.host.run(Remember("atlas", "hiring budget", project="alpha", tier="confidential"))
    await stage.host.run(SetTiers(connection_id="conn_test", project="alpha", tiers=(Tier.CONFIDENTIAL,)))
    gone = (await stage.host.run(Remember("atlas", "hiring a xylophonist", project="alpha"))).note
    await stage.host.run(Forget("atlas", (gone.id,)))
    set_contact(stage.hosted.root, "bob", stage.mythos.did)
    answer = await found(stage, "hiring")
    entries = [row.entry for row in (await stage.host.run(ListActivity())).rows]
    connections = stage.connections.all()
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    await move_to_a_new_computer(stage)

    # Typed on another keyboard.
    report = await stage.host.run(Restore(str(file), unicodedata.normalize("NFD", f"{PASSPHRASE} ")))
    assert (report.agents, report.remarks) == (("Atlas",), ())
    assert [row.entry for row in (await stage.host.run(ListActivity())).rows] == entries
    assert stage.connections.all() == connections
    await stage.restart()
    assert [trouble.code for trouble in stage.host.status().troubles] == ["restored"]
    assert is_denial(await stage.ask(search()))
    await stage.host.run(ResumeSharing())
    assert len(answer) == 2 and await found(stage, "hiring") == answer
    assert is_denial(await stage.ask(search(), hermes, connection_id="conn_hermes"))
    assert read_contacts(stage.hosted.root)["bob"] == stage.mythos.did
    assert (await stage.host.run(VerifyActivity()))[0].intact
    assert int((await stage.host.run(Remember("atlas", "roses"))).note.id) > int(gone.id)
    assert not files_with(stage.home.path, stage.atlas.key.reveal())


@needs_modes
async def test_the_file_is_private_and_no_plain_text_is_written(stage, file, tmp_path):
    before = set(files_in(tmp_path))
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    assert set(files_in(tmp_path)) - before == {file} and file.stat().st_mode & 0o777 == 0o600
    assert not any(files_with(file.parent, text) for text in ("engineers", "atlas", stage.atlas.key.reveal()))
    await stage.host.run(Restore(str(file), PASSPHRASE, replace=True))
    assert not [
        path for path in files_in(stage.home.path) if ".db" in path.name and path.stat().st_mode & 0o77
    ]


async def test_local_agents_come_with_their_gateway_and_owners(tmp_path, file):
    async with open_host(Home(tmp_path / "old"), "headless", keychain=MemoryKeychain()) as host:
        for name in ("atlas", "mythos"):
            await host.run(CreateLocalAgent(name))
        await host.run(Remember("atlas", "hiring two engineers", project="alpha"))
        connection = await pair_local_agents(host)
        await host.run(BackUp(str(file), PASSPHRASE))
    async with open_host(Home(tmp_path / "new"), "headless", keychain=MemoryKeychain()) as host:
        await host.run(Restore(str(file), PASSPHRASE))
        assert not (await ask_atlas(host))["ok"]
        await host.run(ResumeSharing())
        assert "engineers" in json.dumps(await ask_atlas(host))
        await host.run(RevokeConnection(agent="atlas", connection_id=connection))
        await pair_local_agents(host)
        assert "engineers" in json.dumps(await ask_atlas(host))


async def test_an_owner_stays_signed_in(tmp_path, file):
    async with Town(tmp_path) as town:
        anna = town.anna
        await anna.sign_in()
        await anna.run(BackUp(str(file), PASSPHRASE))
        anna.home, anna.keychain = Home(tmp_path / "new"), MemoryKeychain()
        await anna.start()
        await anna.run(Restore(str(file), PASSPHRASE))
        assert (await anna.run(GetAccount("atlas"))).signed_in


@pytest.mark.parametrize("left_empty", [False, True])
async def test_a_missing_folder_is_held_and_its_forgotten_note_stays_so(stage, file, tmp_path, left_empty):
    vault, away = tmp_path / "vault", tmp_path / "away"
    write(vault, {"Plan.md": "The roadmap has a harbour.", "Old.md": "The roadmap had a xylophone."})
    await follow(stage, vault)
    await stage.host.run(Forget("atlas", ((await listed(stage))["Old"].id,)))
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    await move_to_a_new_computer(stage)
    vault.rename(away)
    if left_empty:
        vault.mkdir()
    report = await restore_and_resume(stage, file)
    assert left_empty or f"follows {vault}, which is missing" in report.remarks[0]
    assert await found(stage, "roadmap") == [] and "Plan" in await listed(stage)
    await stage.stop_host()
    shutil.copytree(away, vault, dirs_exist_ok=True)
    await stage.restart()
    (passage,) = await eventually(lambda: found(stage, "roadmap"))
    assert "harbour" in passage


@pytest.mark.parametrize("moved", [False, True])
async def test_a_kyberbot_keeps_what_was_forgotten_wherever_its_folder_is(tmp_path, file, moved):
    async with KyberBot(tmp_path / "bot") as bot, Stage(tmp_path, bot.answerer) as stage:
        folder = tmp_path / "bot"
        shutil.copy(stage.write_handoff(stage.atlas), folder / "mine.json")
        (folder / "arp.json").write_text('{"framework": "kyberbot", "handoff": "mine.json"}')
        await stage.host.run(AddFolder(str(folder)))
        await stage.pair()
        bot.add("hiring a xylophonist", "alpha")
        await stage.host.run(Forget("", ((await stage.host.run(ListNotes(""))).notes[0].id,)))
        bot.add("hiring two engineers", "alpha")
        await stage.host.run(BackUp(str(file), PASSPHRASE))
        await move_to_a_new_computer(stage)
        if moved:
            for name in ("mine.json", "identity.yaml"):
                (folder / name).rename(tmp_path / name)
            (remark,) = (await stage.host.run(Restore(str(file), PASSPHRASE))).remarks
            assert f"Atlas cannot start. {folder} is not a KyberBot folder" in remark
            (tmp_path / "identity.yaml").rename(folder / "identity.yaml")
            await stage.host.run(SetAnswerer("atlas", KyberBotAnswerer(str(folder))))
            await stage.dialled()
            await stage.host.run(ResumeSharing())
        else:
            await restore_and_resume(stage, file)
        assert (stage.hosted.root == folder) is not moved
        answer = json.dumps(await stage.ask(search()))
        assert "engineers" in answer and "xylophonist" not in answer


async def test_a_removed_agent_keeps_its_notes_and_stays_removed(stage, file):
    await stage.host.run(RemoveAgent("atlas", delete_key=True))
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    await move_to_a_new_computer(stage)
    await stage.host.run(Restore(str(file), PASSPHRASE))
    assert not stage.host.status().agents
    await stage.host.run(ImportHandoff(str(stage.write_handoff(stage.atlas))))
    assert len(await listed(stage)) == 1


async def test_a_backup_is_whole_while_notes_are_being_saved(stage, file):
    async def keep_saving():
        for number in itertools.count():
            await stage.host.run(Remember("atlas", f"busy {number} " + "word " * 2000, project="beta"))

    async def count(**wanted):
        return (await stage.host.run(ListNotes("", NoteFilter(**wanted), limit=1))).total

    async def has_many():
        return await count() > 20

    busy = asyncio.create_task(keep_saving())
    await eventually(has_many)
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    busy.cancel()
    await move_to_a_new_computer(stage)
    await stage.host.run(Restore(str(file), PASSPHRASE))
    assert await count(query="busy") == await count() - 1 >= 20
    await stage.stop_host()
    with closing(sqlite3.connect(stage.home.agent_folder(stage.atlas.did) / "notes.db")) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for index in ("owner_search", "passage_search"):
            sql.execute(f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (None, "not the passphrase"),
        (lambda data: b"", "cut short"),
        (lambda data: data[:10], "cut short"),
        (lambda data: data[:40], "cut short"),
        (lambda data: data[:100], "cut short"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\n", "damaged"),
        (lambda data: flipped(data, len(data) - 100), "damaged"),
        (lambda data: b'{"agent_did": 1}', "not a backup"),
        (lambda data: data.replace(b"backup 1 ", b"backup 2 ", 1), "newer"),
    ],
)
async def test_a_wrong_passphrase_or_a_bad_file_changes_nothing(stage, file, spoil, cause):
    await stage.host.run(Remember("atlas", "long " * 40_000))
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    await stage.host.run(Remember("atlas", "hiring later", project="alpha"))
    if spoil:
        file.write_bytes(spoil(file.read_bytes()))
    before = files_in(stage.home.path), dict(stage.keychain.secrets)
    with pytest.raises(Problem, match=cause):
        await stage.host.run(Restore(str(file), PASSPHRASE if spoil else "another one", replace=True))
    assert (files_in(stage.home.path), stage.keychain.secrets) == before
    assert len(await found(stage, "hiring")) == 2


async def test_a_backup_by_a_newer_release_is_refused(stage, file, monkeypatch):
    monkeypatch.setattr(saving, "__version__", "99.0.0")
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    with pytest.raises(Problem, match="newer"):
        await stage.host.run(Restore(str(file), PASSPHRASE, replace=True))


async def test_a_restore_replaces_only_when_asked_and_keeps_what_was_there(stage, file):
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    await stage.host.run(Remember("atlas", "hiring a xylophonist", project="alpha"))
    nova = stage.gateway.add("nova")
    await stage.host.run(ImportHandoff(str(stage.write_handoff(nova))))
    with pytest.raises(Problem, match="already has Atlas, Nova"):
        await stage.host.run(Restore(str(file), PASSPHRASE))
    assert len(await found(stage, "hiring")) == 2
    report = await restore_and_resume(stage, file, replace=True)
    assert len(await found(stage, "hiring")) == 1
    (replaced,) = stage.home.path.glob("replaced-*")
    assert str(replaced) in report.remarks[0] and files_with(stage.home.path, "ylophon") == []
    # Nova's decisions went with the rest.
    await stage.host.run(ImportHandoff(str(replaced / "agents" / "nova.agent" / "arp-handoff.json")))
    assert "lacks Nova's pauses" in stage.host.status().troubles[0].cause

    report = await stage.host.run(Restore(str(replaced / "before.arpbackup"), PASSPHRASE, replace=True))
    assert report.agents == ("Atlas", "Nova")
    assert [trouble.code for trouble in stage.host.status().troubles] == ["restored"]
    assert (await stage.host.run(ListNotes("atlas", NoteFilter(query="xylophonist")))).notes


async def test_what_cannot_be_backed_up_is_set_aside_as_it_is(stage, file):
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    await stage.stop_host()
    overwrite(notes := stage.home.path / "agents" / "atlas.agent" / "notes.db")
    damaged = notes.read_bytes()
    await stage.start_host()
    report = await stage.host.run(Restore(str(file), PASSPHRASE, replace=True))
    (kept,) = stage.home.path.glob("replaced-*/agents/atlas.agent/notes.db")
    assert kept.read_bytes() == damaged and "unencrypted" in report.remarks[0]


async def test_a_restore_that_is_cut_off_leaves_sharing_paused_and_can_be_done_again(stage, file):
    async def disk_full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    await stage.host.run(BackUp(str(file), PASSPHRASE))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Problem, match="full"):
        patch.setattr(Database, "replace_with", disk_full)
        await stage.host.run(Restore(str(file), PASSPHRASE, replace=True))
    await stage.restart()
    assert stage.host.status().troubles == (restoring._CUT_OFF,) and is_denial(await stage.ask(search()))
    await restore_and_resume(stage, file, replace=True)
    assert await found(stage, "hiring")


@pytest.mark.parametrize("name", ["arp.db", "agents/atlas.agent/notes.db", "host.yaml"])
async def test_a_backup_mends_a_damaged_file_with_no_host_running(stage, file, name):
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    await stage.stop_host()
    overwrite(stage.home.path / name)
    async with open_host(stage.home, "command", keychain=stage.keychain) as host:
        await host.run(Restore(str(file), PASSPHRASE, replace=True))
        await host.run(ResumeSharing())
    await stage.restart()
    assert await found(stage, "hiring")


async def test_a_good_backup_is_not_overwritten_unasked_nor_from_a_damaged_home(stage, file):
    await stage.host.run(BackUp(str(file), PASSPHRASE))
    good = file.read_bytes()
    with pytest.raises(Problem, match="already exists"):
        await stage.host.run(BackUp(str(file), PASSPHRASE))
    await stage.stop_host()
    damage_table(stage.home.agent_folder(stage.atlas.did) / "notes.db", "notes")
    await stage.start_host()
    with pytest.raises(Problem, match=r"notes\.db is damaged"):
        await stage.host.run(BackUp(str(file), PASSPHRASE, replace=True))
    assert files_in(file.parent) == [file] and file.read_bytes() == good


async def test_a_backup_needs_a_passphrase_and_a_place_outside_the_home(stage, file):
    for path, passphrase, cause in (
        (file, "  short  ", "at least 8"),
        (stage.home.database, PASSPHRASE, "lost together"),
        (file.parent, PASSPHRASE, "is a folder"),
        (file / "below", PASSPHRASE, "does not exist"),
    ):
        with pytest.raises(Problem, match=cause):
            await stage.host.run(BackUp(str(path), passphrase, replace=True))
