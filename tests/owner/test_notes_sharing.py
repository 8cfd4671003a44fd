"""Two local agents, paired and talking through the embedded gateway."""

import json

import pytest

from arp_desktop.control.agents import CreateLocalAgent
from arp_desktop.control.consent import Sharing
from arp_desktop.control.messages import Ask
from arp_desktop.control.notes import Forget, ListNotes, Relabel, Remember, Retag
from arp_desktop.control.pairing import Accept, Invite
from arp_desktop.control.status import State
from arp_desktop.host.host import open_host
from arp_desktop.protocol.grant import ScopeSelection
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.waiting import eventually


@pytest.fixture
async def host(tmp_path):
    async with open_host(Home(tmp_path), "headless", keychain=MemoryKeychain()) as running:
        for name in ("atlas", "mythos"):
            await running.run(CreateLocalAgent(name))
        await eventually(lambda: running.status().state is State.ONLINE)
        yield running


async def pair(host, peer):
    sharing = Sharing(scopes=(ScopeSelection("notes.search", {}),), project="Project Alpha", chat=True)
    invitation = await host.run(Invite(agent="atlas", peer=peer, sharing=sharing))
    return (await host.run(Accept(link=invitation.link, agent=peer))).connection_id


async def answered(host):
    params = {"collection_id": "alpha", "query": "what do we know about hiring?"}
    thread = await host.run(Ask(agent="mythos", peer="atlas", action="notes.search", params=params))
    return [item["content"] for item in json.loads(thread.answer)["items"]]


async def test_untagged_beta_and_confidential_notes_stay_home(host):
    await pair(host, "mythos")
    await host.run(Remember("atlas", "We hired an ML lead", project="alpha"))
    await host.run(Remember("atlas", "My doubts about hiring for alpha"))
    await host.run(Remember("atlas", "Beta freezes hiring", project="beta"))
    await host.run(Remember("atlas", "Hiring salary is L6", project="alpha", tier="confidential"))
    assert await answered(host) == ["We hired an ML lead"]


async def test_a_retag_takes_effect_on_the_next_request(host):
    await pair(host, "mythos")
    note = (await host.run(Remember("atlas", "We hired an ML lead"))).note
    for change, shared in [
        (Relabel(project="alpha"), True),
        (Relabel(tier="pii"), False),
        (Relabel(tier="public"), True),
        (Relabel(private=True), False),
    ]:
        retagged = await host.run(Retag("atlas", (note.id,), change))
        assert bool(retagged.gains) == shared
        assert await answered(host) == [note.text] * shared


async def test_forgetting_by_connection_takes_only_what_was_said_under_it(host):
    await host.run(CreateLocalAgent("nova"))
    await eventually(lambda: host.status().state is State.ONLINE)
    connection_id = await pair(host, "mythos")
    await pair(host, "nova")
    for peer in ("mythos", "nova"):
        await host.run(Ask(agent=peer, peer="atlas", text=f"{peer} is hiring"))
    assert await answered(host) == []
    assert (await host.run(Forget("atlas", connection_id=connection_id))).notes == 1
    assert [note.text for note in (await host.run(ListNotes("atlas"))).notes] == ["nova is hiring"]
