import errno
import json
from pathlib import Path

import pytest

from arp_desktop.config.contacts import read_contacts, set_contact
from arp_desktop.config.host_file import change_roots
from arp_desktop.control.agents import (
    AddFolder,
    CreateLocalAgent,
    ExportHandoff,
    ImportHandoff,
    RemoveAgent,
    SetAnswerer,
)
from arp_desktop.control.answerers import HttpAnswerer
from arp_desktop.control.guests import ConnectGuest
from arp_desktop.control.pairing import GetAccount
from arp_desktop.control.status import State
from arp_desktop.errors import Problem
from arp_desktop.host.host import open_host
from arp_desktop.owner.dispatch import dispatch
from arp_desktop.protocol.handoff import parse_handoff
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.disk import files_with, needs_modes
from tests.support.hosts import Stage, search
from tests.support.kyberbot import KyberBot
from tests.support.scripted_gateway import Party
from tests.support.waiting import eventually


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as running:
        yield running


async def test_the_secrets_move_to_the_keychain_and_export_gives_them_back(stage):
    path = stage.write_handoff(stage.mythos)
    original = json.loads(path.read_text())
    imported = await stage.host.run(ImportHandoff(str(path)))
    assert (imported.outcome, imported.secrets_removed, imported.agent.key_in_file) == ("added", True, False)
    for secret in (stage.mythos.key.reveal(), original["handoff"]["bootstrap_token"]):
        assert not files_with(stage.folder, secret)
    assert json.loads(await stage.host.run(ExportHandoff("mythos"))) == original | {"arp_desktop_export": 1}
    await eventually(lambda: stage.mythos.did in stage.gateway.sockets)


async def test_keep_file_leaves_the_file_alone_and_copies_the_key_to_no_other(stage):
    path = stage.write_handoff(stage.mythos)
    before = path.read_bytes()
    await stage.host.run(ImportHandoff(str(path), keep_file=True))
    assert path.read_bytes() == before and files_with(stage.folder, stage.mythos.key.reveal()) == [path]


async def test_the_file_keeps_its_key_when_the_keychain_fails(stage):
    async def refuse(name, secret):
        raise Problem("The keychain is locked.")

    stage.keychain.put = refuse
    path = stage.write_handoff(stage.mythos)
    with pytest.raises(Problem, match="locked"):
        await stage.host.run(ImportHandoff(str(path)))
    assert stage.mythos.key.reveal() in path.read_text() and len(stage.host.status().agents) == 1


async def test_a_handoff_imports_while_its_gateway_is_unreachable(stage):
    await stage.gateway.stop()
    assert (await stage.host.run(ImportHandoff(str(stage.write_handoff(stage.mythos))))).outcome == "added"
    await stage.gateway.start()
    await eventually(lambda: stage.host.status().state is State.ONLINE)


async def test_a_second_key_replaces_the_first_only_when_the_gateway_shows_it(stage):
    old = stage.atlas.key.reveal()
    reprovisioned = Party(stage.atlas.did, stage.atlas.owner_did)
    path = stage.write_handoff(reprovisioned)
    with pytest.raises(Problem, match="key was kept"):
        await stage.host.run(ImportHandoff(str(path)))
    assert (
        old in await stage.host.run(ExportHandoff("atlas")) and reprovisioned.key.reveal() in path.read_text()
    )

    stage.atlas = stage.gateway.parties[stage.atlas.did] = reprovisioned
    assert (await stage.host.run(ImportHandoff(str(path)))).outcome == "key replaced"
    assert old not in str(stage.keychain.secrets)
    await stage.dialled()
    await stage.pair()
    assert (await stage.ask(search()))["ok"]


async def test_a_file_without_the_key_cannot_move_an_agent_to_another_gateway(stage):
    stripped = stage.folder / "downloads" / "atlas.agent.arp-handoff.json"
    assert (await stage.host.run(ImportHandoff(str(stripped)))).outcome == "already known"
    stripped.write_text(
        json.dumps(json.loads(stripped.read_text()) | {"gateway_ws_url": "ws://127.0.0.1:1/ws"})
    )
    with pytest.raises(Problem, match="another gateway"):
        await stage.host.run(ImportHandoff(str(stripped)))


async def test_a_file_from_a_kyberbot_folder_is_answered_by_that_kyberbot(stage, tmp_path):
    async with KyberBot(tmp_path / "mythos") as bot:
        path = stage.write_handoff(stage.mythos).rename(bot.root / "arp-handoff.json")
        agent = (await stage.host.run(ImportHandoff(str(path)))).agent
        assert (agent.answerer, agent.answerer_location) == ("kyberbot", str(bot.root))


@pytest.mark.parametrize("owner_known_by", ["its handoff", "running"])
async def test_a_file_in_another_agents_folder_does_not_get_its_memories(stage, tmp_path, owner_known_by):
    async with KyberBot(tmp_path / "kyberbot") as bot:
        if owner_known_by == "running":
            await stage.host.run(SetAnswerer("atlas", bot.answerer))
        else:
            stage.write_handoff(stage.gateway.add("hermes")).rename(bot.root / "arp-handoff.json")
        path = stage.write_handoff(stage.mythos).rename(bot.root / "mythos.agent.arp-handoff.json")
        assert (await stage.host.run(ImportHandoff(str(path)))).agent.answerer == "notes"


async def test_an_old_backup_does_not_overwrite_the_only_copy_of_a_newer_key(stage):
    backup = stage.folder / "backup.json"
    backup.write_text(await stage.host.run(ExportHandoff("atlas")))
    folder = stage.folder / "atlas"
    folder.mkdir()
    stage.write_handoff(stage.atlas).rename(folder / "arp-handoff.json")
    await stage.host.run(AddFolder(str(folder)))
    newer = stage.gateway.parties[stage.atlas.did] = Party(stage.atlas.did, stage.atlas.owner_did)
    stage.write_handoff(newer).replace(folder / "arp-handoff.json")
    with pytest.raises(Problem, match="key was kept"):
        await stage.host.run(ImportHandoff(str(backup)))
    assert files_with(stage.folder, newer.key.reveal()) == [folder / "arp-handoff.json"]
    assert (await stage.host.run(AddFolder(str(folder)))).outcome == "key replaced"


async def test_a_file_that_is_saved_over_during_the_keychains_prompt_is_left_alone(stage):
    async def prompt(name, secret):
        stage.write_handoff(hermes).replace(path)
        await put(name, secret)

    hermes, path = stage.gateway.add("hermes"), stage.write_handoff(stage.mythos)
    put, stage.keychain.put = stage.keychain.put, prompt
    assert not (await stage.host.run(ImportHandoff(str(path)))).secrets_removed
    assert hermes.key.reveal() in path.read_text()


@needs_modes
async def test_the_report_says_that_a_hard_link_keeps_the_key(stage):
    path = stage.write_handoff(stage.mythos)
    (stage.folder / "link.json").hardlink_to(path)
    path.chmod(0o400)
    report = " ".join((await stage.host.run(ImportHandoff(str(path)))).report)
    assert files_with(stage.folder, stage.mythos.key.reveal()) == [stage.folder / "link.json"]
    assert "hard link" in report and "only copy" not in report


def listed_by_hand(stage):
    """Mythos' handoff, in a folder that was only added to host.yaml."""
    (folder := stage.folder / "by hand").mkdir()
    (folder / "arp.json").write_text('{"framework": "notes"}')
    path = stage.write_handoff(stage.mythos).rename(folder / "arp-handoff.json")
    path.chmod(0o644)
    change_roots(stage.home.host_file, add=folder)
    return path


@needs_modes
async def test_a_folder_listed_by_hand_runs_from_its_file_which_is_made_private(stage):
    path = listed_by_hand(stage)
    await stage.host.follow_files()
    assert stage.host.status().agents[1].key_in_file and path.stat().st_mode & 0o777 == 0o600
    report = " ".join((await stage.host.run(ImportHandoff(str(stage.write_handoff(stage.mythos))))).report)
    assert str(path) in report and "only copy" not in report


async def test_a_key_that_is_put_back_into_the_folder_is_used(stage):
    path = listed_by_hand(stage)
    whole = path.read_text()
    path.write_text(parse_handoff(whole).text())
    await stage.host.follow_files()
    await eventually(lambda: stage.host.status().agents[1].troubles)
    path.write_text(whole)
    await stage.host.follow_files()
    await eventually(lambda: stage.mythos.did in stage.gateway.sockets, within_s=5)


async def test_a_server_can_use_a_file_whose_mode_it_cannot_change(stage, tmp_path, monkeypatch):
    def chmod(path, mode):
        if path.name == "arp-handoff.json" and path.parent == folder:
            raise OSError(errno.EROFS, "Read-only file system")

    (folder := tmp_path / "server").mkdir()
    stage.write_handoff(stage.mythos).rename(folder / "arp-handoff.json").chmod(0o444)
    monkeypatch.setattr(Path, "chmod", chmod)
    async with open_host(Home(tmp_path / "other-home"), "headless") as host:
        assert "others may read" in (await host.run(AddFolder(str(folder)))).report[0]


async def test_an_import_that_fails_halfway_loses_nothing_and_can_be_repeated(stage):
    path = stage.write_handoff(stage.mythos)
    obstacle = stage.home.agent_folder(stage.mythos.did)
    obstacle.touch()
    with pytest.raises(Problem, match="cannot be written"):
        await stage.host.run(ImportHandoff(str(path)))
    assert files_with(stage.folder, stage.mythos.key.reveal()) == [path]
    obstacle.unlink()
    assert (await stage.host.run(ImportHandoff(str(path)))).secrets_removed


async def test_adding_the_folder_of_an_imported_agent_moves_it_there(stage, tmp_path):
    set_contact(stage.hosted.root, "mythos", stage.mythos.did)
    folder = tmp_path / "my atlas"
    folder.mkdir()
    (tmp_path / "downloads" / "atlas.agent.arp-handoff.json").rename(folder / "arp-handoff.json")
    await stage.host.run(AddFolder(str(folder)))
    assert [agent.root for agent in stage.host.status().agents] == [str(folder)]
    assert read_contacts(folder) == {"mythos": stage.mythos.did}


@needs_modes
async def test_with_no_keychain_a_folders_file_is_used_where_it_lies(stage, tmp_path):
    path = stage.write_handoff(stage.mythos)
    (folder := tmp_path / "server").mkdir()
    async with open_host(Home(tmp_path / "other-home"), "headless") as host:
        with pytest.raises(Problem, match="No keychain"):
            await host.run(ImportHandoff(str(path)))
        path = path.rename(folder / path.name)
        assert (await host.run(AddFolder(str(folder)))).agent.key_in_file
        await eventually(lambda: host.status().state is State.ONLINE)
    assert path.stat().st_mode & 0o777 == 0o600
    assert files_with(tmp_path, stage.mythos.key.reveal()) == [path]


async def test_removing_keeps_the_key_unless_asked(stage):
    await stage.host.run(RemoveAgent("atlas"))
    await eventually(lambda: not stage.gateway.sockets)
    backup = stage.folder / "backup.json"
    backup.write_text(await stage.host.run(ExportHandoff("atlas")))
    await stage.host.run(ImportHandoff(str(backup)))
    await stage.host.run(RemoveAgent("atlas", delete_key=True))
    assert not stage.keychain.secrets and not stage.host.status().agents


async def test_a_local_agent_comes_back_on_the_same_port(tmp_path):
    keychain, home = MemoryKeychain(), Home(tmp_path)
    async with open_host(home, "headless", keychain=keychain) as host:
        created = await host.run(CreateLocalAgent("My Atlas"))
        assert (created.did, created.this_computer_only) == ("did:web:my-atlas.agent", True)
        with pytest.raises(Problem, match="another name"):
            await host.run(CreateLocalAgent("my-atlas"))
    async with open_host(home, "headless", keychain=keychain) as host:
        await eventually(lambda: host.status().state is State.ONLINE)
    for entry in keychain.secrets.values():
        assert not files_with(tmp_path, json.loads(entry)["key"])


@pytest.mark.parametrize(
    ("url", "token", "said"),
    [
        ("http://127.0.0.1:1/my agent", None, "not an http or https address"),
        ("http://127.0.0.1:1/arp", "Bearer secret", "token has a space"),
        ("http://anna:secret@127.0.0.1:1/arp", "secret", "a login in its URL"),
    ],
)
async def test_an_answerer_that_could_not_start_changes_nothing(stage, url, token, said):
    answerer, handoff = HttpAnswerer(url, token), stage.write_handoff(stage.mythos)
    for command in (SetAnswerer("atlas", answerer), ImportHandoff(str(handoff), answerer=answerer)):
        with pytest.raises(Problem, match=said):
            await stage.host.run(command)
    assert [(each.answerer, each.state) for each in stage.host.status().agents] == [("notes", State.ONLINE)]
    assert stage.mythos.key.reveal() in handoff.read_text()


async def test_the_key_of_an_agent_that_cannot_start_is_not_said_to_be_deleted(stage):
    root = stage.hosted.root
    (root / "arp.json").write_text('{"framework": "hermes"}')
    await stage.host.follow_files()
    with pytest.raises(Problem, match="arpc host remove"):
        await stage.host.run(RemoveAgent(str(root), delete_key=True))
    await stage.host.run(RemoveAgent(str(root)))
    assert stage.host.status().agents == () and stage.keychain.secrets


async def test_an_agent_of_arpc_connect_is_not_said_to_be_removed_or_changed(stage):
    handoff = stage.write_handoff(stage.mythos)
    elsewhere = HttpAnswerer("http://127.0.0.1:1/arp")
    await stage.host.run(ConnectGuest(folder=str(handoff.parent), handoff=str(handoff), answerer=elsewhere))
    for command in (RemoveAgent("mythos"), SetAnswerer("mythos", elsewhere)):
        with pytest.raises(Problem, match="arpc connect"):
            await stage.host.run(command)
    assert not (handoff.parent / "arp.json").exists()


async def test_what_widens_access_waits_for_the_click(stage):
    asked = []

    async def decline(confirmation):
        asked.append(confirmation.question)
        return False

    elsewhere = HttpAnswerer("http://127.0.0.1:1/arp", "bearer-secret")
    handoff = str(stage.write_handoff(stage.mythos))
    for command in (
        ExportHandoff("atlas"),
        SetAnswerer("atlas", elsewhere),
        ImportHandoff(handoff, answerer=elsewhere),
        RemoveAgent("atlas", delete_key=True),
    ):
        with pytest.raises(Problem, match="not approved"):
            await dispatch(stage.host.workspace, command, decline)
    assert [agent.answerer for agent in stage.host.status().agents] == ["notes"]
    assert stage.mythos.key.reveal() in Path(handoff).read_text()
    await dispatch(stage.host.workspace, ImportHandoff(handoff), decline)
    assert len(asked) == 4


async def test_another_home_is_no_way_round_the_trays_click(tmp_path):
    async with Stage(tmp_path, kind="tray") as stage:
        stripped = ImportHandoff(str(tmp_path / "downloads" / "atlas.agent.arp-handoff.json"))
        other = Home(tmp_path / "other")
        other.create()
        change_roots(other.host_file, add=stage.hosted.root)
        async with open_host(other, "command", keychain=stage.keychain) as host:
            for command in (stripped, ExportHandoff("atlas"), GetAccount("atlas")):
                with pytest.raises(Problem, match="runs in ARP Desktop"):
                    await host.run(command)
            await stage.stop_host()
            assert stage.atlas.key.reveal() in await host.run(ExportHandoff("atlas"))
