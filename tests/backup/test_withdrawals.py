"""What the owner took away after a backup stays away when that backup is restored over the same home."""

import json
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from arp_desktop.control.activity import EraseContent, VerifyActivity
from arp_desktop.control.agents import CreateLocalAgent, EraseAgent, RemoveAgent
from arp_desktop.control.approvals import ListApprovals
from arp_desktop.control.backup import BackUp, Restore
from arp_desktop.control.confirming import GetQuestion
from arp_desktop.control.connections import PauseConnection, RevokeConnection, SetTiers, SetWholeModel
from arp_desktop.control.folders import UnfollowFolder
from arp_desktop.control.host import ResumeSharing
from arp_desktop.control.notes import Forget, ImportNotes, ListNotes, Relabel, Remember, Retag
from arp_desktop.control.people import ListPeople, SetAskFirst
from arp_desktop.errors import Problem
from arp_desktop.host.host import open_host
from arp_desktop.local_gateway import members
from arp_desktop.local_gateway.records import add_agents
from arp_desktop.local_gateway.server import LocalGateway
from arp_desktop.policy.transitions import Narrowed
from arp_desktop.protocol.handoff import Identity
from arp_desktop.store.database import Database
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.answers import is_denial
from tests.support.backups import PASSPHRASE, cheap_passphrases
from tests.support.damage import damage_table
from tests.support.disk import files_with
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage, grant, search
from tests.support.kyberbot import KyberBot
from tests.support.local_agents import ask_atlas, pair_local_agents
from tests.support.notes import follow, found, write
from tests.support.town import Town
from tests.support.waiting import eventually

__all__ = ["cheap_passphrases"]
pytestmark = pytest.mark.usefixtures("cheap_passphrases")

CONFIDENTIAL = SetTiers(connection_id="conn_test", project="alpha", tiers=("confidential",))


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as stage:
        await stage.pair()
        await stage.host.run(Remember("atlas", "hiring two engineers", project="alpha"))
        yield stage


async def back_up(stage):
    await stage.host.run(BackUp(str(stage.folder / "backup"), PASSPHRASE))


async def restore(stage):
    report = await stage.host.run(Restore(str(stage.folder / "backup"), PASSPHRASE, replace=True))
    await stage.dialled()
    await stage.host.run(ResumeSharing())
    return " ".join(report.remarks)


@pytest.mark.parametrize("made_later", [False, True])
@pytest.mark.parametrize("change", [RevokeConnection, PauseConnection, Narrowed(grant(CHAT), {})])
async def test_a_connection_stays_closed(stage, change, made_later):
    await back_up(stage)
    connection_id = "conn_later" if made_later else "conn_test"
    if made_later:
        await stage.pair(connection_id=connection_id)
    if isinstance(change, Narrowed):
        await stage.connections.apply(connection_id, change)
    else:
        await stage.host.run(change(connection_id=connection_id))
    assert "the access of Mythos" in await restore(stage)
    assert is_denial(await stage.ask(search(), connection_id=connection_id))


async def test_a_tier_stays_taken_away_and_the_owner_is_still_asked_first(stage):
    await stage.host.run(Remember("atlas", "hiring budget", project="alpha", tier="confidential"))
    await stage.host.run(CONFIDENTIAL)
    await back_up(stage)
    await stage.host.run(SetTiers(connection_id="conn_test", project="alpha", tiers=()))
    await stage.host.run(SetAskFirst(peer="mythos", on=True))
    await restore(stage)
    await stage.send(search())
    (approval,) = await eventually(lambda: stage.host.run(ListApprovals()))
    assert "engineers" in approval.would_send and "budget" not in approval.would_send


@pytest.mark.parametrize("lost", ["arp.db", "agents/atlas.agent/notes.db"])
async def test_what_a_lost_database_lacks_was_not_taken_away(stage, lost):
    await stage.host.run(Remember("atlas", "hiring budget", project="alpha", tier="confidential"))
    await stage.host.run(CONFIDENTIAL)
    await back_up(stage)
    await stage.stop_host()
    for file in stage.home.path.glob(f"{lost}*"):
        file.unlink()
    await stage.restart()
    await stage.refresh()
    await stage.host.run(Forget("", ((await stage.host.run(Remember("", "roses"))).note.id,)))
    assert "stricter" not in await restore(stage)
    assert len(await found(stage, "hiring")) == 2


@pytest.mark.parametrize(
    "change",
    [
        Relabel(private=True),
        Relabel(project="beta"),
        Relabel(tier="pii"),
        Relabel(add_tags=("private",)),
        None,
    ],
)
async def test_notes_stay_back_whether_typed_followed_or_newer_than_the_backup(stage, tmp_path, change):
    vault = tmp_path / "vault"
    await stage.host.run(Remember("", "hiring a typed xylophonist", project="alpha"))
    write(vault, {"Old.md": "hiring a xylophonist of old", "Open.md": "hiring is open"})
    await follow(stage, vault)
    assert len(await found(stage, "hiring")) == 4
    await back_up(stage)
    write(vault, {"New.md": "hiring the newest xylophonist"})
    await follow(stage, vault)
    ids = tuple(note.id for note in (await stage.host.run(ListNotes(""))).notes if "xylo" in note.text)
    assert len(ids) == 3
    await stage.host.run(Retag("", ids, change) if change else Forget("", ids))
    await restore(stage)
    await follow(stage, vault)
    assert sorted(await found(stage, "hiring")) == ["hiring is open", "hiring two engineers"]
    assert (await stage.host.run(ListNotes(""))).total == (5 if change else 2)
    assert change or files_with(stage.home.path, "ylophon") == []


@pytest.mark.parametrize(("subfolders", "left"), [(("Alpha",), ["roses are red"]), (None, [])])
async def test_a_folder_that_is_no_longer_shared_stays_so(stage, tmp_path, subfolders, left):
    vault = tmp_path / "vault"
    write(vault, {"Alpha/Red.md": "roses are red", "Beta/White.md": "roses are white"})
    await follow(stage, vault)
    await back_up(stage)
    if subfolders:
        await follow(stage, vault, subfolders=subfolders)
    else:
        await stage.host.run(UnfollowFolder("", str(vault)))
    assert str(vault) in await restore(stage)
    assert await found(stage, "roses") == left


async def test_erased_activity_stays_erased(stage):
    await found(stage, "xylophone")
    await back_up(stage)
    await stage.host.run(EraseContent(agent="atlas"))
    await restore(stage)
    assert files_with(stage.home.path, "ylophon") == [] and (await stage.host.run(VerifyActivity()))[0].intact


async def test_a_kyberbot_keeps_its_model_closed_and_its_memories_back(tmp_path):
    async with KyberBot(tmp_path / "bot") as bot, Stage(tmp_path, bot.answerer) as stage:
        await stage.pair(SHARE_ALPHA | CHAT, chat="whole_model")
        for text in ("hiring one", "hiring two", "hiring three", "hiring four"):
            bot.add(text, "alpha")
        await back_up(stage)
        *kept_back, shared = (await stage.host.run(ListNotes(""))).notes
        await stage.host.run(Forget("", (kept_back[0].id,)))
        await stage.host.run(Retag("", (kept_back[1].id,), Relabel(private=True)))
        await stage.host.run(Retag("", (kept_back[2].id,), Relabel(tier="confidential")))
        await stage.host.run(SetWholeModel(connection_id="conn_test", opened=False))
        assert "3 memories" in await restore(stage)
        assert await found(stage, "hiring") == [shared.text]
        assert await stage.ask({"text": "hiring?"}) != bot.reply


async def test_tags_and_edits_that_kept_a_memory_back_outlast_the_sleep_cycle_and_a_restore(tmp_path):
    async with KyberBot(tmp_path / "bot") as bot, Stage(tmp_path, bot.answerer) as stage:
        await stage.pair()
        check = stage.hosted.bridge.answerer.check
        early, late = (
            [bot.add(f"{when} {n}", "alpha", response="hiring Anna", facts=[]) for n in range(2)]
            for when in ("early", "late")
        )
        bot.add("hiring Bob", "alpha", facts=[])
        await check()
        await back_up(stage)
        for change in (Relabel(private=True), Relabel(project="alpha", add_tags=("private",))):
            await stage.host.run(Retag("", ("m5",), change))
        newer = bot.add("hiring Carol", "alpha", facts=[])
        for memory in late:
            bot.sleep(memory, "A summary that a model wrote")
        await check()
        bot.sql("UPDATE timeline_events SET tags_json = '[\"private\"]' WHERE id IN (1, 3)")
        bot.sql("UPDATE timeline_events SET summary = 'Somebody joined us in May' WHERE id IN (2, 4)")
        await check()
        for memory in (*early, *late, newer):
            bot.sleep(memory, "Another summary that a model wrote")
        assert await found(stage, "hiring") == ["hiring Carol"]
        await restore(stage)
        assert await found(stage, "hiring") == ["hiring Carol"]


async def test_a_backup_still_mends_the_connections_that_a_lost_gateway_ended(tmp_path):
    home, keychain, file = Home(tmp_path / "home"), MemoryKeychain(), str(tmp_path / "backup")
    async with open_host(home, "headless", keychain=keychain) as host:
        for name in ("atlas", "mythos"):
            await host.run(CreateLocalAgent(name))
        await host.run(Remember("atlas", "hiring two engineers", project="alpha"))
        await pair_local_agents(host)
        await host.run(BackUp(file, PASSPHRASE))
    for part in home.path.glob("gateway.db*"):
        part.unlink()
    async with open_host(home, "headless", keychain=keychain) as host:
        connections = host.workspace.agents.find("atlas").bridge.connections
        await eventually(lambda: connections.all()[0].is_over)
        await host.run(Restore(file, PASSPHRASE, replace=True))
        await host.run(ResumeSharing())
        assert "engineers" in json.dumps(await ask_atlas(host))


async def test_questions_stay_encrypted(tmp_path):
    async with Town(tmp_path) as town:
        anna, bob, file = town.anna, town.bob, str(tmp_path / "backup")
        await town.sign_in()
        await town.pair()
        await bob.run(BackUp(file, PASSPHRASE))
        await bob.search(anna)
        await bob.run(Restore(file, PASSPHRASE, replace=True))
        assert [person.encryption for person in await bob.run(ListPeople(bob.agent.did))] == ["on"]


async def test_erasing_an_agent_takes_the_copy_that_a_restore_kept(stage):
    await back_up(stage)
    await restore(stage)
    (kept,) = stage.home.path.glob("replaced-*/before.arpbackup")
    await stage.host.run(RemoveAgent("atlas", delete_key=True))
    asked = await stage.host.run(GetQuestion.about(EraseAgent("atlas")))
    await stage.host.run(EraseAgent("atlas"))
    assert str(kept) in " ".join(asked.details) and not kept.exists()


async def test_a_gateway_keeps_its_removals_and_what_its_members_revoked(stage, tmp_path):
    path = stage.home.standalone_gateway_database
    (tmp_path / "town").mkdir()
    town = Town(tmp_path / "town")
    town.gateway = LocalGateway(path)
    leaver, latecomer = (Identity(f"did:web:{n}.agent", f"did:key:{n}", n, "") for n in ("hermes", "nova"))
    async with town:
        await town.sign_in()
        connection_id = await town.pair()
        await town.gateway.write(lambda sql: add_agents(sql, [leaver]))
        await back_up(stage)
        await town.anna.run(RevokeConnection(connection_id=connection_id))
        await town.gateway.write(lambda sql: add_agents(sql, [latecomer]))
        for each in (leaver, latecomer):
            await town.gateway.write(partial(members.remove_member, did=each.did))
    await restore(stage)
    async with LocalGateway(path) as gateway:
        names = [member.did for member in await gateway.write(members.list_members)]
        assert names == [town.anna.agent.did, town.bob.agent.did]
        assert await gateway.write(partial(members.is_taken, did=latecomer.did))
        statuses = await gateway.write(
            lambda sql: dict(sql.execute("SELECT agent_did, status FROM connections"))
        )
        assert statuses == {town.anna.agent.did: "revoked", town.bob.agent.did: "active"}


async def forget_after_a_backup(stage):
    note = (await stage.host.run(Remember("", "hiring a xylophonist", project="alpha"))).note
    await found(stage, "hiring")
    await back_up(stage)
    await stage.host.run(Forget("", (note.id,)))


async def test_a_note_stays_forgotten_when_a_restore_is_cut_off_and_done_again(stage):
    async def disk_full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    await forget_after_a_backup(stage)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Problem, match="full"):
        patch.setattr(Database, "replace_with", disk_full)
        await restore(stage)
    await stage.restart()
    await restore(stage)
    assert await found(stage, "hiring") == ["hiring two engineers"]
    assert files_with(stage.home.path, "ylophon") == []


async def test_and_when_arp_db_is_damaged_which_is_said(stage):
    await forget_after_a_backup(stage)
    damage_table(stage.home.database, "audit_content")
    assert "arp.db was damaged" in await restore(stage)
    assert await found(stage, "hiring") == ["hiring two engineers"]
    assert files_with(stage.home.path, "ylophon") == []


async def test_a_backup_mends_damage_that_sqlite_does_not_notice(stage):
    await back_up(stage)
    with closing(sqlite3.connect(stage.home.agent_folder(stage.atlas.did) / "notes.db")) as sql, sql:
        sql.execute("UPDATE notes SET details = '{\"label'")
    assert "notes.db was damaged" in await restore(stage)
    assert await found(stage, "hiring") == ["hiring two engineers"]


async def test_going_back_returns_a_newer_note_in_the_project_that_it_was_given(stage, tmp_path):
    await back_up(stage)
    write(tmp_path / "once", {"New.md": "roses are new"})
    await stage.host.run(ImportNotes("", (str(tmp_path / "once"),)))
    await stage.host.run(Retag("", ("2",), Relabel(project="alpha")))
    await restore(stage)
    next(stage.home.path.glob("replaced-*/before.arpbackup")).replace(stage.folder / "backup")
    assert "stricter" not in await restore(stage)
    assert await found(stage, "roses") == ["roses are new"]
