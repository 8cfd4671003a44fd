"""Signed in, as a local agent always is, `audit verify` checks the cloud's chains too."""

import sqlite3
from contextlib import closing

import pytest

from arp_desktop.control.activity import VerifyActivity
from arp_desktop.control.agents import CreateLocalAgent
from arp_desktop.control.consent import Sharing
from arp_desktop.control.messages import Ask
from arp_desktop.control.pairing import Accept, Invite
from arp_desktop.control.status import State
from arp_desktop.host.host import open_host
from arp_desktop.owner import activity
from arp_desktop.pairing.commands import cloud_audit
from arp_desktop.protocol.grant import ScopeSelection
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.hosts import Stage
from tests.support.waiting import eventually


@pytest.fixture
async def host(tmp_path):
    """Mythos has searched Atlas four times."""
    async with open_host(Home(tmp_path), "headless", keychain=MemoryKeychain()) as host:
        for name in ("atlas", "mythos"):
            await host.run(CreateLocalAgent(name))
        await eventually(lambda: host.status().state is State.ONLINE)
        invited = await host.run(
            Invite(
                agent="atlas",
                peer="mythos",
                sharing=Sharing(scopes=(ScopeSelection("notes.search"),), project="alpha"),
            )
        )
        await host.run(Accept(link=invited.link, agent="mythos"))
        for _ in range(4):
            params = {"collection_id": "alpha", "query": "hiring"}
            await host.run(Ask(agent="mythos", peer="atlas", action="notes.search", params=params))
        yield host


async def verdicts(host):
    return [
        (check.where, check.intact, check.altered_seq) for check in await host.run(VerifyActivity("atlas"))
    ]


@pytest.mark.parametrize("fetched", [2000, 3])
async def test_an_altered_cloud_entry_is_named_also_in_a_chain_that_starts_partway(
    host, monkeypatch, fetched
):
    for module in (activity, cloud_audit):
        monkeypatch.setattr(module, "MAX_CHAIN_ENTRIES", fetched)
    assert await verdicts(host) == [("here", True, None), ("cloud", True, None)]
    with closing(sqlite3.connect(host.home.gateway_database)) as db, db:
        db.execute(
            "UPDATE audit SET entry = json_set(CAST(entry AS TEXT), '$.decision', 'deny')"
            " WHERE json_extract(CAST(entry AS TEXT), '$.seq') = 2"
        )
    assert await verdicts(host) == [("here", True, None), ("cloud", False, 2)]


async def test_signed_out_it_says_that_the_cloud_was_not_checked(tmp_path):
    async with Stage(tmp_path) as stage:
        _, cloud = await stage.host.run(VerifyActivity())
    assert (cloud.intact, cloud.report.endswith("You are signed out.")) == (None, True)
