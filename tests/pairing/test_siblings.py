"""Two agents of one owner, paired while signed out. Only the acceptor's listing has the expiry."""

import time

import pytest

from arp_desktop.control.agents import ImportHandoff
from arp_desktop.control.connections import ListConnections
from arp_desktop.protocol.encoding import iso_time
from tests.support.hosts import SHARE_ALPHA, Stage, search


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as stage:
        stage.nova = stage.gateway.add("nova", stage.atlas.owner_did)
        yield stage


async def host_nova(stage):
    await stage.host.run(ImportHandoff(str(stage.write_handoff(stage.nova))))
    nova = stage.host.workspace.agents.get(stage.nova.did)
    await nova.bridge.listing.fresh()
    return nova


@pytest.mark.parametrize("sibling_has_polled", [True, False])
async def test_the_inviter_goes_by_the_expiry_that_its_sibling_is_told(stage, sibling_has_polled):
    nova = await host_nova(stage)
    stage.gateway.list(stage.nova, stage.atlas, SHARE_ALPHA, expires_at=iso_time(time.time() - 60))
    if sibling_has_polled:
        await nova.refresh_listing()
        await nova.stop()
    assert (await stage.ask(search(), stage.nova))["reason"] == "The connection has expired."
    assert [view.state for view in await stage.host.run(ListConnections(stage.atlas.did))] == ["expired"]


async def test_where_no_expiry_can_be_learned_it_answers_until_one_can(stage):
    stage.gateway.list(stage.nova, stage.atlas, SHARE_ALPHA, expires_at=iso_time(time.time() - 60))
    assert (await stage.ask(search(), stage.nova))["ok"]
    await host_nova(stage)
    await stage.refresh()
    assert (await stage.ask(search(), stage.nova))["reason"] == "The connection has expired."
