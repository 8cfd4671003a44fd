import asyncio
import json
import logging

import pytest

from arp_desktop import ArpAgent, Problem, practice_agents
from arp_desktop.config.handoff_file import read_handoff
from arp_desktop.control.agents import ImportHandoff, RemoveAgent
from arp_desktop.control.client import send_command
from arp_desktop.control.host import ResumeSharing
from arp_desktop.host.host import open_host
from arp_desktop.owner.state import keys
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.guard.bots import WEATHER, AsyncBot
from tests.support.damage import delete, empty
from tests.support.hosts import CHAT
from tests.support.waiting import eventually


async def test_the_handoff_and_the_programs_logging_are_left_alone(scene):
    before = (scene.handoff.read_bytes(), list(logging.root.handlers))
    bot = await scene.start()
    assert (scene.handoff.read_bytes(), logging.root.handlers) == before
    assert not (scene.folder / "data" / "host.log").exists()
    await scene.guarded.stop()
    assert not bot.running
    await eventually(lambda: not scene.gateway.sockets)


async def test_a_key_in_the_keychain_works_and_a_missing_one_is_named(scene):
    handoff, keychain = read_handoff(scene.handoff), MemoryKeychain()
    scene.handoff.write_text(handoff.text())
    agent = ArpAgent(scene.handoff, scene.folder / "data", keychain=keychain)
    with pytest.raises(Problem, match="neither in the keychain nor"):
        await agent.start()
    await keys.store(keychain, keys.agent_entry(handoff.identity), handoff.secrets)
    await scene.start(agent=agent)
    await scene.pair(CHAT | WEATHER)
    assert await scene.ask("weather") == "ran weather"


@pytest.mark.parametrize(("kind", "named"), [("tray", "ARP Desktop"), ("headless", "another host")])
async def test_an_agent_that_a_host_runs_is_refused_before_dialling(scene, kind, named):
    async with open_host(Home(), kind, keychain=MemoryKeychain()) as host:
        await host.run(ImportHandoff(str(scene.handoff), keep_file=True))
        await eventually(lambda: scene.gateway.sockets)
        with pytest.raises(Problem, match=f"Atlas already runs in {named}"):
            await scene.start()
        assert scene.gateway.dials == 1 and not scene.bot.running


async def test_a_namesake_on_another_gateway_runs_beside_the_hosts_agent(scene):
    async with open_host(Home(), "tray", keychain=MemoryKeychain()) as host:
        await host.run(ImportHandoff(str(scene.handoff), keep_file=True))
        await eventually(lambda: scene.gateway.sockets)
        async with practice_agents("atlas") as (atlas,):
            assert atlas.did == scene.atlas.did and await atlas.connections() == ()
        assert scene.gateway.dials == 1


async def test_a_data_dir_holds_one_program(scene):
    await scene.start()
    with pytest.raises(Problem, match="Another program is using"):
        await ArpAgent(scene.handoff, scene.folder / "data").start()


async def test_agent_commands_from_arpc_do_not_drop_it(scene):
    def arpc(command):
        return asyncio.to_thread(send_command, Home(scene.folder / "data").control_file, command)

    await scene.start(agent=ArpAgent(scene.handoff, scene.folder / "data", keychain=MemoryKeychain()))
    await scene.pair(CHAT | WEATHER)
    with pytest.raises(Problem, match="inside a Python program"):
        await arpc(RemoveAgent("atlas"))
    other = scene.folder / "other.json"
    other.write_text(json.dumps(scene.gateway.handoff(scene.hermes)))
    await arpc(ImportHandoff(str(other)))
    await arpc(RemoveAgent("hermes"))
    assert await scene.ask("weather") == "ran weather"


async def test_a_queued_message_waits_for_the_bot_to_start(scene):
    class Slow(AsyncBot):
        async def start(self):
            await eventually(lambda: not scene.gateway.queued[scene.atlas.did])
            await scene.refresh()
            self.running = True

        async def handle_message(self, message):
            return {"running": self.running}

    await scene.start()
    await scene.pair(CHAT)
    await scene.guarded.stop()
    envelope = scene.mythos.envelope(scene.atlas, {"text": "Hello"})
    scene.gateway.queue(scene.atlas, scene.gateway.frame(scene.mythos, envelope, "mythos", live=False))
    await scene.start(Slow())
    assert await scene.answer_to(envelope) == {"running": True}


async def test_a_bot_that_takes_no_messages_is_told_so(scene):
    bot = AsyncBot()
    bot.handle_message = None
    await scene.start(bot)
    await scene.pair(CHAT)
    assert (await scene.ask("Hello"))["error"] == "unsupported_action"
    assert any("handle_message" in text for _, text, _ in bot.lines)


async def test_pairing_revocation_and_both_rotations_are_events(scene):
    async def seen(kind, party):
        await eventually(lambda: events)
        assert [(event.kind, event.did) for event in events] == [(kind, party.did)]
        events.clear()

    events = []
    await scene.start()
    for kind in ("pairing", "revocation", "rotation"):
        scene.agent.on(kind)(events.append)
    connection = await scene.pair(CHAT)
    await seen("pairing", scene.mythos)
    await scene.ask("Hello")
    scene.mythos.key = PrivateKey.generate()
    await scene.ask("Hello")
    await seen("rotation", scene.mythos)
    scene.gateway.unlist(scene.atlas, connection)
    await scene.refresh()
    await seen("revocation", scene.mythos)
    scene.atlas.key = PrivateKey.generate()
    await scene.gateway.sockets[scene.atlas.did].close()
    await seen("rotation", scene.atlas)


async def test_being_displaced_by_another_bridge_shows_in_the_bots_log(scene):
    bot = await scene.start()
    async with ArpAgent(scene.handoff, scene.folder / "elsewhere"):
        await eventually(
            lambda: ("error", "displaced") in [(a, meta.get("code")) for a, _, meta in bot.lines]
        )


async def test_a_peer_with_a_new_key_gets_no_tool_until_the_owner_confirms(scene, monkeypatch):
    monkeypatch.setattr("arp_desktop.bridge.pipeline.VOUCHED_S", 0)
    bot = await scene.start()
    connection = await scene.pair({"tools.invoke.read": {"tool_allowlist": ["weather"]}})
    assert await scene.agent.check("invoke_tool", "Tool:weather", connection_id=connection)
    scene.mythos.key = PrivateKey.generate()
    assert not await scene.agent.check("invoke_tool", "Tool:weather", connection_id=connection)
    await eventually(lambda: "peer_changed" in [meta.get("code") for _, _, meta in bot.lines])
    (view,) = await scene.agent.connections()
    await scene.agent.confirm(connection, view.peer_change.identity)
    assert await scene.agent.check("invoke_tool", "Tool:weather", connection_id=connection)


@pytest.mark.parametrize("lose", [delete, empty])
async def test_a_lost_database_pauses_the_bot_and_its_log_says_how_to_go_on(scene, lose):
    await scene.start()
    await scene.pair(CHAT | WEATHER)
    await scene.guarded.stop()
    await eventually(lambda: not scene.gateway.sockets)
    lose(scene.folder / "data" / "arp.db")
    bot = await scene.start()
    await scene.pair(CHAT | WEATHER)
    assert await scene.ask("weather") != "ran weather"
    await eventually(lambda: "arp.db was" in str(bot.lines) and "arpc resume --home" in str(bot.lines))
    await scene.agent.run(ResumeSharing())
    assert await scene.ask("weather") == "ran weather"


async def test_a_bot_that_starts_from_an_export_is_paused(scene):
    handoff = read_handoff(scene.handoff)
    scene.handoff.write_text(handoff.export(handoff.secrets))
    bot = await scene.start()
    await scene.pair(CHAT | WEATHER)
    assert await scene.ask("weather") != "ran weather"
    await eventually(lambda: "came from an export" in str(bot.lines))
