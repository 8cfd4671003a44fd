"""A broken file is named as the cause, with its remedy."""

import json

import pytest

from arp_desktop.control.agents import CreateLocalAgent, ExportHandoff
from arp_desktop.control.connections import ListConnections
from arp_desktop.control.doctor import Diagnose
from arp_desktop.control.notes import ListNotes, Remember
from arp_desktop.errors import Problem
from arp_desktop.host.host import open_host
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.damage import damage_table, delete, empty, overwrite
from tests.support.hosts import Stage, search
from tests.support.kyberbot import KyberBot
from tests.support.local_agents import ask_atlas, pair_local_agents
from tests.support.shell import Shell
from tests.support.waiting import eventually


@pytest.fixture
async def stopped(tmp_path):
    async with Stage(tmp_path) as stage:
        await stage.host.run(Remember("atlas", "hiring two engineers", project="alpha"))
        await stage.stop_host()
        stage.notes = stage.home.agent_folder(stage.atlas.did) / "notes.db"
        yield stage


def failures(diagnosis):
    return [check.detail for check in diagnosis.checks if check.outcome == "failed"]


@pytest.mark.parametrize("table", ["notes", "traces", "owner_search_data"])
async def test_doctor_finds_damage_anywhere_in_the_notes(stopped, table):
    damage_table(stopped.notes, table)
    await stopped.start_host()
    assert f"{stopped.notes} is damaged." in failures(await stopped.host.run(Diagnose()))


async def test_damage_that_a_command_or_a_request_meets_names_the_file(stopped):
    damage_table(stopped.notes, "notes")
    await stopped.start_host()
    with pytest.raises(Problem, match=r"notes\.db is damaged\. Restore a backup"):
        await stopped.host.run(ListNotes(agent="atlas"))
    await stopped.dialled()
    await stopped.pair()
    await stopped.send(search())
    await eventually(lambda: [trouble.code for trouble in stopped.status.troubles] == ["file_damaged"])


@pytest.mark.parametrize("agent", ["", "atlas"])
async def test_notes_that_cannot_be_opened_are_the_cause(stopped, agent):
    overwrite(stopped.notes)
    await stopped.start_host()
    for command in (ListNotes(agent=agent), ListConnections(agent)):
        with pytest.raises(Problem, match=r"Atlas cannot start\. .*notes\.db is damaged\. Restore a backup"):
            await stopped.host.run(command)
    assert failures(await stopped.host.run(Diagnose(agent))) == [f"{stopped.notes} is damaged."]
    assert stopped.atlas.key.reveal() in await stopped.host.run(ExportHandoff(agent))


async def test_a_kyberbot_db_that_cannot_be_opened_is_the_cause(tmp_path):
    async with KyberBot(tmp_path / "bot") as bot, Stage(tmp_path, bot.answerer) as stage:
        await stage.stop_host()
        overwrite(stage.home.agent_folder(stage.atlas.did) / "kyberbot.db")
        await stage.start_host()
        with pytest.raises(Problem, match=r"kyberbot\.db is damaged"):
            await stage.host.run(ListNotes(agent=""))


@pytest.mark.parametrize("text", ["agents: [", "agents:\n  - rot: /somewhere"])
async def test_arpc_names_a_mistake_in_host_yaml(stopped, tmp_path, text):
    stopped.home.host_file.write_text(text)
    shell = Shell(tmp_path / "anna", stopped.home)
    for words in (["notes"], ["connections"], ["recall", "hiring", "--as", "atlas"], ["doctor"]):
        ran = await shell.run(*words)
        said = ran.out + ran.err
        assert ran.code == 1 and "host.yaml, line" in said and "No agent is set up" not in said, ran


@pytest.mark.parametrize("lose", [delete, empty, overwrite, lambda path: damage_table(path, "agents")])
async def test_local_agents_outlive_their_gateways_database(tmp_path, lose):
    home, keychain = Home(tmp_path / "arp"), MemoryKeychain()
    async with open_host(home, "headless", keychain=keychain) as host:
        for name in ("atlas", "mythos"):
            await host.run(CreateLocalAgent(name))
        await host.run(Remember("atlas", "hiring two engineers", project="alpha"))
        await pair_local_agents(host)
    lose(home.gateway_database)
    async with open_host(home, "headless", keychain=keychain) as host:
        (old,) = host.workspace.agents.find("atlas").bridge.connections.all()
        assert old.is_over and "Pair again" in old.hold_reason
        await pair_local_agents(host)
        assert "engineers" in json.dumps(await ask_atlas(host))
