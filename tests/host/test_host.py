import pytest

from arp_desktop.control.agents import ImportHandoff, Reconnect, SetAnswerer
from arp_desktop.control.status import State
from arp_desktop.host import host as host_module
from arp_desktop.host.host import open_host
from arp_desktop.host.lock import HostRunning
from arp_desktop.owner.state.agent_list import AgentList
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.answers import contents
from tests.support.hosts import Stage, search
from tests.support.kyberbot import KyberBot
from tests.support.waiting import eventually


@pytest.fixture
async def stage(tmp_path, monkeypatch):
    monkeypatch.setattr(host_module, "WATCH_FILES_EVERY_S", 0.02)
    async with Stage(tmp_path) as running:
        yield running


async def test_there_is_one_host_for_a_home(stage):
    with pytest.raises(HostRunning):
        async with open_host(stage.home, "command"):
            pass
    await stage.stop_host()
    assert not stage.home.control_file.exists()
    async with open_host(stage.home, "command") as host:
        assert [agent.doing for agent in host.status().agents] == ["not running"]


async def test_edits_of_host_yaml_take_effect_without_a_restart(stage):
    listed = stage.home.host_file.read_text()
    stage.home.host_file.write_text("agents: []\n")
    await eventually(lambda: not stage.gateway.sockets)
    stage.home.host_file.write_text(listed)
    await eventually(lambda: stage.gateway.sockets)


async def test_a_mistake_in_host_yaml_is_reported_while_the_agents_run_on(stage):
    await stage.pair()
    stage.home.host_file.write_text("agents:\n  - root: [\n")
    (trouble,) = await eventually(lambda: stage.host.status().troubles)
    assert "host.yaml, line" in trouble.cause and (await stage.ask(search()))["ok"]


async def test_one_agents_trouble_does_not_touch_another(stage):
    await stage.pair()
    await stage.host.run(ImportHandoff(str(stage.write_handoff(stage.mythos))))
    manifest = stage.host.workspace.agents.find("mythos").root / "arp.json"
    good, dials = manifest.read_text(), stage.gateway.sockets[stage.atlas.did]
    manifest.write_text('{\n  "framework": "hermes"\n}')
    await eventually(lambda: stage.host.status().state is State.PROBLEM)
    assert "arp.json, line 2" in stage.host.status().agents[1].troubles[0].cause
    assert (await stage.ask(search()))["ok"]
    manifest.write_text(good)
    await eventually(lambda: stage.host.status().state is State.ONLINE)
    assert stage.gateway.sockets[stage.atlas.did] is dials


async def test_an_agent_that_is_down_shows_at_once_and_is_picked_up(stage, tmp_path):
    await stage.pair()
    async with KyberBot(tmp_path / "atlas") as bot:
        bot.add("Hiring goes well", "alpha")
        await bot.stop()
        await stage.host.run(SetAnswerer("atlas", bot.answerer))
        await eventually(lambda: [trouble.code for trouble in stage.status.troubles] == ["agent_down"])
        await eventually(lambda: stage.gateway.dials == 2)
        thid = await stage.send(search())
        await bot.start()
        assert contents(await stage.answer(thid)) == ["Hiring goes well"]
        assert stage.status.state is State.ONLINE


async def failing(*_):
    raise ZeroDivisionError("a note")


async def test_a_fault_in_an_agents_task_takes_it_off_online_until_it_is_restarted(stage):
    await stage.pair()
    stage.hosted.bridge.context.spawn(failing())
    await eventually(lambda: stage.host.status().state is State.PROBLEM)
    logged = stage.home.log_file.read_text()
    assert "ZeroDivisionError" in logged and "ZeroDivisionError: a note" not in logged
    await stage.host.run(Reconnect("atlas"))
    await eventually(lambda: stage.host.status().state is State.ONLINE)
    assert (await stage.ask(search()))["ok"]


async def test_a_fault_in_a_task_of_the_host_shows_until_it_runs_again(stage, monkeypatch):
    monkeypatch.setattr(host_module, "_RESTART_JOB_S", 0.5)
    with monkeypatch.context() as broken:
        broken.setattr(AgentList, "sync", failing)
        await eventually(lambda: stage.host.status().state is State.PROBLEM)
    assert "ZeroDivisionError" in stage.home.log_file.read_text()
    await eventually(lambda: stage.host.status().state is State.ONLINE)


async def test_files_that_another_host_wrote_over_ours_are_left_to_it(tmp_path):
    home = Home(tmp_path)
    async with open_host(home, "headless", keychain=MemoryKeychain()):
        home.control_file.write_text("theirs")
        home.pid_file.write_text("theirs")
    assert home.control_file.read_text() == home.pid_file.read_text() == "theirs"
