"""When the owner's decisions may be missing, nothing leaves until the owner resumes."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from arp_desktop.config.handoff_file import read_handoff
from arp_desktop.control.agents import AddFolder, ExportHandoff, ImportHandoff, ImportHandoffText, RemoveAgent
from arp_desktop.control.connections import RevokeConnection
from arp_desktop.control.doctor import Diagnose
from arp_desktop.control.guests import ConnectGuest
from arp_desktop.control.host import ResumeSharing
from arp_desktop.control.notes import Remember
from arp_desktop.host.host import open_host
from arp_desktop.owner.state import keys
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.damage import delete, empty
from tests.support.hosts import Stage, search
from tests.support.kyberbot import KyberBot


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as stage:
        await stage.pair()
        await stage.host.run(Remember("atlas", "hiring two engineers", project="alpha"))
        yield stage


@pytest.fixture
async def kyberbot_stage(tmp_path):
    async with KyberBot(tmp_path / "bot") as bot, Stage(tmp_path, bot.answerer) as stage:
        bot.add("hiring two engineers", "alpha")
        await stage.pair()
        yield stage


async def is_answered(stage):
    return "engineers" in json.dumps(await stage.ask(search()))


def why_paused(host):
    status = host.status()
    assert status.sharing_paused
    (why,) = status.troubles
    assert "arpc resume" in why.remedy
    return why.cause


def as_0_1_0_left_it(home):
    """That release kept no record of which databases it had made."""
    (home.path / "used").unlink(missing_ok=True)
    with closing(sqlite3.connect(home.database)) as sql, sql:
        sql.execute("DELETE FROM settings WHERE name GLOB 'databases *' OR name GLOB 'known *'")


def unmarked(export):
    return json.dumps(
        {name: value for name, value in json.loads(export).items() if name != "arp_desktop_export"}
    )


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize(("lose", "state"), [(delete, "missing"), (empty, "empty")])
async def test_a_revoked_peer_is_not_answered_once_arp_db_is_lost(stage, lose, state, upgraded):
    await stage.host.run(RevokeConnection(agent="atlas", connection_id="conn_test"))
    await stage.stop_host()
    if upgraded:
        as_0_1_0_left_it(stage.home)
    lose(stage.home.database)
    # A single arpc command may well be the first to find it so.
    async with open_host(stage.home, "command", keychain=stage.keychain):
        pass
    await stage.restart()
    assert f"arp.db was {state}" in why_paused(stage.host)
    assert not await is_answered(stage)
    assert f"arp.db was {state}" in (await stage.host.run(Diagnose())).report()
    await stage.host.run(ResumeSharing())
    await stage.restart()
    assert not stage.host.status().troubles and await is_answered(stage)


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize("lose", [delete, empty])
async def test_memories_stay_once_kyberbot_db_is_lost(kyberbot_stage, lose, upgraded):
    stage = kyberbot_stage
    await stage.stop_host()
    if upgraded:
        as_0_1_0_left_it(stage.home)
    lose(stage.home.agent_folder(stage.atlas.did) / "kyberbot.db")
    for _ in range(2):
        await stage.restart()
        assert "kyberbot.db was" in why_paused(stage.host)
        assert not await is_answered(stage)
    await stage.host.run(ResumeSharing())
    await stage.restart()
    assert await is_answered(stage)


async def test_lost_notes_do_not_pass_for_an_empty_notebook(stage):
    await stage.stop_host()
    delete(stage.home.agent_folder(stage.atlas.did) / "notes.db")
    await stage.restart()
    assert "notes.db was missing" in why_paused(stage.host)


async def test_a_whole_home_is_not_paused_by_the_upgrade(kyberbot_stage):
    stage = kyberbot_stage
    export = unmarked(await stage.host.run(ExportHandoff("atlas")))
    await stage.stop_host()
    as_0_1_0_left_it(stage.home)
    (stage.home.agent_folder(stage.atlas.did) / "arp-handoff.json").write_text(export)
    await stage.restart()
    assert not stage.host.status().troubles and await is_answered(stage)


@pytest.mark.parametrize("written", [str, unmarked])
@pytest.mark.parametrize("way", ["file", "pasted", "folder", "connect", "host.yaml"])
async def test_an_export_starts_paused_and_keeps_its_key(stage, tmp_path, way, written):
    export = written(await stage.host.run(ExportHandoff("atlas")))
    await stage.stop_host()
    file, home = tmp_path / "atlas" / "arp-handoff.json", Home(tmp_path / "new")
    file.parent.mkdir()
    file.write_text(export)
    file.with_name("arp.json").write_text('{"framework": "notes"}')
    commands = {
        "file": ImportHandoff(str(file)),
        "pasted": ImportHandoffText(export),
        "folder": AddFolder(str(file.parent)),
        "connect": ConnectGuest(folder=str(file.parent)),
    }
    if way == "host.yaml":
        home.create()
        home.host_file.write_text(json.dumps({"agents": [{"root": str(file.parent)}]}))
    keychain = MemoryKeychain()
    async with open_host(home, "headless", keychain=keychain) as host:
        if way in commands:
            await host.run(commands[way])
        assert "Atlas came from an export" in why_paused(host)
        await host.run(ResumeSharing())
    assert file.read_text() == export
    async with open_host(home, "headless", keychain=keychain) as host:
        assert not host.status().sharing_paused


async def test_an_export_does_not_pause_the_home_that_has_its_decisions(stage, tmp_path):
    file = tmp_path / "backup.json"
    file.write_text(await stage.host.run(ExportHandoff("atlas")))
    await stage.host.run(RemoveAgent("atlas", delete_key=True))
    imported = await stage.host.run(ImportHandoff(str(file)))
    assert not imported.secrets_removed and read_handoff(file).secrets
    assert not stage.host.status().sharing_paused


async def import_into(home, stage, *, then=None):
    async with open_host(home, "command", keychain=stage.keychain) as host:
        await host.run(ImportHandoff(str(stage.write_handoff(stage.atlas))))
        return then and await host.run(then)


async def test_a_key_is_deleted_only_by_the_last_home_that_uses_it(stage, tmp_path):
    remove = RemoveAgent("atlas", delete_key=True)
    removed = await import_into(Home(tmp_path / "other"), stage, then=remove)
    await stage.restart()
    assert await is_answered(stage)
    assert removed.key_kept_for == (str(stage.home.path),)
    await stage.host.run(remove)
    assert not stage.keychain.secrets


async def test_an_entry_of_0_1_0_opens_and_is_kept_for_the_usual_home(stage, tmp_path):
    other, entry = Home(tmp_path / "other"), keys.agent_entry(stage.hosted.identity)
    for home in (Home.usual(), other):
        await import_into(home, stage)
    old = {"version": 1, "key": stage.atlas.key.reveal(), "bootstrap_token": None, "home": str(other.path)}
    stage.keychain.secrets[entry] = json.dumps(old)
    async with open_host(other, "command", keychain=stage.keychain) as host:
        removed = await host.run(RemoveAgent("atlas", delete_key=True))
    assert list(map(Path, removed.key_kept_for)) == [Home.usual().path]
    await stage.restart()
    assert await is_answered(stage)
    assert str(stage.home.path) in json.loads(stage.keychain.secrets[entry]).values()
