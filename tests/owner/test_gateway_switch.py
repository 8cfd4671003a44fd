"""The app's own gateway, opened to other computers."""

import socket
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import aiohttp
import pytest

from arp_desktop.control.agents import CreateLocalAgent
from arp_desktop.control.backup import BackUp, Restore
from arp_desktop.control.confirming import GetQuestion
from arp_desktop.control.gateway import (
    CloseGateway,
    GetGateway,
    ListMembers,
    MakeJoinLink,
    OpenGateway,
    RemoveMember,
)
from arp_desktop.control.notes import Remember
from arp_desktop.control.pairing import CancelInvitation, Invite
from arp_desktop.control.status import State
from arp_desktop.errors import Problem
from arp_desktop.host.host import open_host
from arp_desktop.local_gateway.members import cancel_join_links
from arp_desktop.local_gateway.server import LocalGateway
from arp_desktop.pairing.commands.cloud_sync import catch_up
from arp_desktop.protocol.envelope import read_envelope
from arp_desktop.protocol.joining import find_join_link
from arp_desktop.protocol.links import read_link
from arp_desktop.system.gateway_lock import gateway_lock
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.local_gateway.clients import Newcomer, Owner, outcome, take
from tests.support.backups import PASSPHRASE, cheap_passphrases
from tests.support.local_agents import ask_atlas, pair_local_agents
from tests.support.public_gateway import client_of, free_port, on_loopback, served_pin
from tests.support.town import notes_of
from tests.support.waiting import eventually

__all__ = ["cheap_passphrases"]


class Anna:
    def __init__(self, folder):
        self.home, self.keychain, self.running = Home(folder), MemoryKeychain(), AsyncExitStack()
        self.url = f"https://127.0.0.1:{free_port()}"

    async def start(self):
        await self.running.aclose()
        opening = open_host(self.home, "headless", keychain=self.keychain)
        self.host = await self.running.enter_async_context(opening)
        self.run = self.host.run

    def online(self):
        return eventually(lambda: all(each.state is State.ONLINE for each in self.host.status().agents))

    async def link(self):
        return find_join_link((await self.run(MakeJoinLink())).link)


@pytest.fixture
async def anna(tmp_path):
    """She has two local agents, and Mythos may ask Atlas."""
    anna = Anna(tmp_path / "anna")
    async with anna.running:
        await anna.start()
        for name in ("atlas", "mythos"):
            await anna.run(CreateLocalAgent(name))
        await anna.run(Remember("atlas", "hiring two engineers", project="alpha"))
        await anna.online()
        await pair_local_agents(anna.host)
        yield anna


@pytest.fixture
async def http(anna):
    async with client_of(anna.url) as session:
        yield session


async def test_local_agents_work_while_it_is_turned_on_and_off(anna, http):
    assert not (await anna.run(GetGateway())).open
    with pytest.raises(Problem, match="cannot reach"):
        await anna.link()
    await anna.run(OpenGateway(anna.url))
    assert (await ask_atlas(anna.host))["items"]
    _, nova = await Newcomer(http).join(await anna.link(), "nova")
    dialled = await nova.dial()

    await anna.run(CloseGateway())
    assert (await dialled.receive_json())["kind"] == "shutdown"
    with pytest.raises(aiohttp.ClientConnectionError):
        await nova.listed()
    assert (await ask_atlas(anna.host))["items"]

    await anna.run(OpenGateway((await anna.run(GetGateway())).url))
    assert await nova.listed() == []


async def test_a_member_reaches_a_local_agent_until_removed(anna, http):
    await anna.run(OpenGateway(anna.url))
    bob, nova = await Newcomer(http).join(await anna.link(), "nova")
    invited = await anna.run(Invite(agent="atlas", peer="nova", sharing=notes_of("alpha")))
    assert (await bob.accept(read_link(invited.link)))[0] == 200
    atlas = anna.host.workspace.agents.get("did:web:atlas.agent")
    await catch_up(anna.host.workspace, [atlas])
    dialled = await nova.dial()
    await nova.ask(atlas)
    assert "two engineers" in str(read_envelope((await take(dialled))["envelope"]).message.body)

    assert [each.did for each in await anna.run(ListMembers())] == [nova.did]
    with pytest.raises(Problem, match="own agents"):
        await anna.run(RemoveMember("atlas"))
    await anna.run(RemoveMember("nova"))
    assert await anna.run(ListMembers()) == []
    await catch_up(anna.host.workspace, [atlas])
    assert atlas.bridge.connections.get(invited.connection_id).state(0).name == "REVOKED"


async def test_cancelling_an_invitation_cancels_the_join_that_it_carries(anna, http):
    await anna.run(OpenGateway(anna.url))
    invited = await anna.run(Invite(agent="atlas", peer="nova", sharing=notes_of("alpha")))
    await anna.run(CancelInvitation(agent="atlas", connection_id=invited.connection_id))
    joining = Newcomer(http).try_to_join(find_join_link(invited.link), "nova")
    assert await outcome(joining) == (403, "unknown_link")


async def test_while_it_is_on_only_the_app_signs_up_on_loopback(anna):
    async with client_of(await anna.host.workspace.local_cloud.origin()) as loopback:
        early = Owner(loopback)
        await early.sign_up()
        await anna.run(OpenGateway(anna.url))
        assert await outcome(Owner(loopback).sign_up()) == (403, "invitation_required")
        form = {"domain": "late.agent", "agentName": "Late"}
        assert (await early.call("POST", "/api/agents/provision-cloud", form))[0] == 403
        await anna.run(CreateLocalAgent("third"))
        await anna.run(CloseGateway())
        assert (await Owner(loopback).sign_up())[0] == 200


async def test_it_stays_on_with_the_same_pin_and_a_taken_port_stops_no_local_agent(anna):
    await anna.run(OpenGateway(anna.url))
    link = await anna.link()
    await anna.running.aclose()
    with socket.create_server(("127.0.0.1", urlsplit(anna.url).port)):
        await anna.start()
        assert "Another program is using port" in (await anna.run(GetGateway())).trouble
        await anna.online()
        assert (await ask_atlas(anna.host))["items"]
    await anna.host.follow_files()
    assert await served_pin(anna.url) == link.pin
    assert not (await anna.run(GetGateway())).trouble


async def test_it_stays_off_when_its_port_is_taken(anna):
    taken = socket.create_server(("127.0.0.1", urlsplit(anna.url).port))
    with taken, pytest.raises(Problem, match="Another program"):
        await anna.run(OpenGateway(anna.url))
    assert not (await anna.run(GetGateway())).open


async def test_the_question_names_the_address_and_warns_of_a_new_one(anna, http):
    async def details(url):
        return " ".join((await anna.run(GetQuestion.about(OpenGateway(url)))).details)

    assert "https://office.example:8788," in await details(" Office.example ")
    assert "https://office.example:9000," in await details("office.example:9000")
    await anna.run(OpenGateway(anna.url))
    await Newcomer(http).join(await anna.link(), "nova")
    assert "cut off" in await details("office.example")
    assert "cut off" not in await details(anna.url)


async def test_a_backup_has_the_keys_and_members_of_both_gateways(anna, http, tmp_path, cheap_passphrases):
    await anna.run(OpenGateway(anna.url))
    link, public = await anna.link(), on_loopback()
    _, nova = await Newcomer(http).join(link, "nova")
    async with LocalGateway(anna.home.standalone_gateway_database, None, public=public) as standalone:
        other, unused = await standalone.join_link(), await anna.link()
        await anna.run(BackUp(str(tmp_path / "backup"), PASSPHRASE))

    anna.home, anna.keychain = Home(tmp_path / "new computer"), MemoryKeychain()
    await anna.start()
    restore = Restore(str(tmp_path / "backup"), PASSPHRASE)
    with gateway_lock(anna.home), pytest.raises(Problem, match="Stop it first"):
        await anna.run(restore)
    assert "Check the gateway's members" in " ".join((await anna.run(restore)).remarks)
    with pytest.raises(ConnectionError):
        await served_pin(anna.url)
    await anna.run(OpenGateway((await anna.run(GetGateway())).url))
    assert await served_pin(anna.url) == link.pin
    assert await nova.listed() == []
    async with LocalGateway(anna.home.standalone_gateway_database, None, public=public):
        assert await served_pin(public.origin) == other.pin != link.pin
        # It may have been used or cancelled since the backup.
        assert (await Newcomer(http).try_to_join(unused, "orion"))[0] == 403
    standalone = LocalGateway(anna.home.standalone_gateway_database, None, public=public)
    async with standalone:
        assert await standalone.write(cancel_join_links) == 0
