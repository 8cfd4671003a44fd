"""Expiry and erasing by age, under a clock that is wrong."""

import time

import pytest

from arp_desktop.bridge import delivery
from arp_desktop.control.activity import EraseContent, GetEntries
from arp_desktop.control.connections import ListConnections
from arp_desktop.errors import Problem
from arp_desktop.owner.retention import expire_old_records
from arp_desktop.protocol.encoding import iso_time
from tests.support.hosts import Stage, search
from tests.support.waiting import eventually

DAY_S = 86400
YEAR_S = 365 * DAY_S


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as stage:
        yield stage


@pytest.fixture
def set_clocks(stage, monkeypatch):
    """How far each is ahead of the true time. Alone, `ours` moves both, as with the embedded gateway."""
    true_time = time.time

    def move(ours, gateway=None):
        monkeypatch.setattr(time, "time", lambda: true_time() + ours)
        stage.gateway.clock_offset_s = 0 if gateway is None else gateway - ours
        if gateway is not None:
            monkeypatch.setattr("arp_desktop.cloud.gateway.is_loopback", lambda _: False)

    return move


async def state(stage):
    (view,) = await stage.host.run(ListConnections(fetch=True))
    return view.state


async def start_with_wrong_clock(stage):
    await stage.stop_host()
    await stage.start_host()
    await eventually(lambda: "clock" in [trouble.code for trouble in stage.status.troubles])


async def answered(stage):
    """One request, once its answer has left."""
    await stage.ask(search())
    await eventually(lambda: not rows(stage, "outbox"))


def rows(stage, table):
    return stage.host.workspace.services.db.reader.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


async def test_a_clock_that_is_a_little_slow_does_not_keep_a_connection_alive(stage, set_clocks):
    await stage.pair(expires_at=time.time() - 60)
    set_clocks(-240, gateway=0)
    assert "expired" in (await stage.ask(search()))["reason"]


async def test_a_clock_that_is_a_little_fast_ends_none_early(stage, set_clocks):
    await stage.pair(expires_at=time.time() + 120)
    set_clocks(240, gateway=0)
    assert (await stage.ask(search()))["ok"] and await state(stage) == "active"


@pytest.mark.parametrize("gateway", [None, 0], ids=["one clock", "a clock of its own"])
async def test_setting_the_clock_back_revives_no_connection(stage, set_clocks, gateway):
    await stage.list_only(expires_at=iso_time(expiry := time.time() + 0.3))
    await eventually(lambda: time.time() > expiry)
    assert "expired" in (await stage.ask(search()))["reason"]
    set_clocks(-DAY_S, gateway)
    if gateway is None:
        await stage.restart()
        assert "expired" in (await stage.ask(search()))["reason"]
    else:
        await start_with_wrong_clock(stage)
    assert await state(stage) == "expired"


@pytest.mark.parametrize(
    ("ours", "gateway", "meanwhile"),
    [(YEAR_S, None, "expired"), (YEAR_S, 0, "active"), (0, YEAR_S, "expired")],
    ids=["one clock", "ours", "the gateway's"],
)
async def test_a_clock_set_ahead_ends_nothing_for_good_and_erases_nothing(
    stage, set_clocks, ours, gateway, meanwhile
):
    await stage.pair(expires_at=time.time() + DAY_S)
    await answered(stage)
    set_clocks(ours, gateway)
    await (stage.restart() if gateway is None else start_with_wrong_clock(stage))
    assert await state(stage) == meanwhile
    await expire_old_records(stage.host.workspace)
    set_clocks(0, None if gateway is None else 0)
    await stage.restart()
    assert (await stage.host.run(GetEntries((1,))))[0].content and rows(stage, "seen") == 1
    assert (await stage.ask(search()))["ok"]


async def test_erasing_by_age_on_request_goes_by_the_gateways_time(stage, set_clocks):
    await stage.pair()
    await answered(stage)
    await stage.stop_host()
    set_clocks(YEAR_S, gateway=0)
    stage._options["kind"] = "command"
    await stage.start_host()
    assert await stage.host.run(EraseContent(agent="", older_than_days=30)) == 0


async def test_what_is_really_old_is_erased_once_a_gateway_elsewhere_agrees(stage, set_clocks, monkeypatch):
    monkeypatch.setattr("arp_desktop.owner.retention.KEEP_TIME_EVERY_S", 0.05)
    await stage.pair()
    await answered(stage)
    await stage.stop_host()
    set_clocks(YEAR_S, gateway=YEAR_S)
    await stage.restart()
    await eventually(lambda: not (rows(stage, "audit_content") or rows(stage, "seen")))


async def test_with_no_other_clock_ours_is_believed_once_it_has_held(stage, set_clocks, monkeypatch):
    await stage.pair()
    await answered(stage)
    await stage.stop_host()
    set_clocks(YEAR_S)
    monkeypatch.setattr("arp_desktop.store.clock.BELIEVED_AFTER_S", 0.1)
    monkeypatch.setattr("arp_desktop.owner.retention.KEEP_TIME_EVERY_S", 0.05)
    await stage.restart()
    await eventually(lambda: not rows(stage, "audit_content"))


@pytest.mark.parametrize("is_true", [False, True])
async def test_a_waiting_answer_is_given_up_only_by_a_time_that_is_trusted(
    stage, set_clocks, monkeypatch, is_true
):
    async def unreachable(*_):
        raise Problem("The network dropped.")

    await stage.pair(expires_at=None)
    monkeypatch.setattr(stage.hosted.gateway, "post", unreachable)
    thid = await stage.send(search())
    await eventually(lambda: rows(stage, "outbox"))
    await stage.stop_host()
    later = delivery.GIVE_UP_AFTER_S + DAY_S
    set_clocks(later, gateway=later if is_true else None)
    await stage.restart()
    if is_true:
        await eventually(lambda: "within 7 days" in stage.activity[-1].reason)
    else:
        assert (await stage.answer(thid))["ok"]
