"""A database that is too large to check whole at every start."""

import pytest

from arp_desktop.store import damage
from tests.support.damage import damage_table
from tests.support.hosts import SHARE_ALPHA, Stage, search
from tests.support.waiting import eventually


@pytest.fixture
async def stage(tmp_path, monkeypatch):
    monkeypatch.setattr(damage, "CHECKED_WHOLE_BYTES", 0)
    async with Stage(tmp_path) as running:
        await running.pair(SHARE_ALPHA)
        yield running


async def restart_with_damage_in(stage, table):
    await stage.stop_host()
    damage_table(stage.home.database, table)
    await stage.restart()


def was_set_aside(stage):
    return bool(list(stage.home.path.glob("arp.db.damaged-*"))) and stage.host.status().sharing_paused


async def test_damage_to_the_terms_is_found_at_the_start(stage):
    await restart_with_damage_in(stage, "connections")
    assert was_set_aside(stage)


@pytest.mark.parametrize("table", ["audit", "audit_content", "seen"])
async def test_damage_that_a_request_meets_sends_nothing_and_is_set_aside_at_the_next_start(stage, table):
    await restart_with_damage_in(stage, table)
    assert not was_set_aside(stage)
    await stage.send(search())
    await eventually(lambda: stage.status.troubles)
    assert stage.gateway.posted == []
    await stage.restart()
    assert was_set_aside(stage)
