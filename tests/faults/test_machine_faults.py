"""A disk that really fills and a route that really changes, in private mount and network namespaces."""

import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from arp_desktop.cloud import link
from arp_desktop.control.connections import (
    ListConnections,
    PauseConnection,
    ResumeConnection,
    RevokeConnection,
    SetTiers,
)
from arp_desktop.control.host import PauseSharing, ResumeSharing
from arp_desktop.control.status import State
from arp_desktop.errors import Problem
from arp_desktop.owner.backup.encryption import write_records
from arp_desktop.policy.access import Tier
from tests.support.answers import is_denial
from tests.support.hosts import Stage, search
from tests.support.town import Town
from tests.support.waiting import eventually

UNSHARE = ["unshare", "--map-root-user", "--mount", "--net"]
INSIDE = "ARP_TEST_NAMESPACE"


def run(command):
    subprocess.run(command.split(), check=True)


@pytest.fixture
def inside(request):
    """True in the namespaces. Outside, it runs the same test there and fails unless that passes."""
    if os.environ.get(INSIDE):
        run("ip link set lo up")
        return True
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs Linux user namespaces and iproute2")
    again = [*UNSHARE, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", request.node.nodeid]
    result = subprocess.run(
        again, env=os.environ | {INSIDE: "1"}, cwd=request.config.rootpath, capture_output=True, text=True
    )
    assert result.returncode == 0 and "1 passed" in result.stdout, result.stdout + result.stderr
    return False


def fill(folder):
    filler = folder / "filler"
    with suppress(OSError):
        filler.write_bytes(bytes(4 * 2**20))
    return filler


async def test_a_full_disk_is_reported_and_nothing_is_acknowledged(inside, tmp_path):
    if not inside:
        return
    run(f"mount -t tmpfs -o size=4m none {tmp_path}")
    async with Stage(tmp_path) as stage:
        await stage.pair()
        filler = fill(tmp_path)
        frame = stage.gateway.frame(stage.mythos, stage.mythos.envelope(stage.atlas, search()), live=False)
        assert not await stage.gateway.push(stage.atlas, frame)
        assert any("disk is full" in trouble.cause for trouble in stage.status.troubles)
        stage.gateway.queue(stage.atlas, frame)
        filler.unlink()
        (answer,) = await eventually(lambda: stage.gateway.posted)
        assert '"ok":true' in answer.body["text"]
        await eventually(lambda: stage.status.state is State.ONLINE)


@pytest.mark.parametrize(
    ("command", "state", "undoing"),
    [
        (PauseSharing(), "active", ResumeSharing()),
        (PauseConnection(connection_id="conn_test"), "paused", ResumeConnection(connection_id="conn_test")),
        (RevokeConnection(connection_id="conn_test"), "revoked", None),
        (
            SetTiers(connection_id="conn_test", project="alpha", tiers=()),
            "paused",
            ResumeConnection(connection_id="conn_test"),
        ),
    ],
    ids=["sharing", "pause", "revoke", "tiers"],
)
async def test_access_taken_away_on_a_full_disk_stays_away(inside, tmp_path, command, state, undoing):
    if not inside:
        return
    run(f"mount -t tmpfs -o size=4m none {tmp_path}")
    async with Stage(tmp_path) as stage:
        await stage.pair(granted_tiers={"alpha": (Tier.PII,)})
        filler = fill(tmp_path)
        await asyncio.wait_for(stage.host.run(command), 10)
        await stage.stop_host()
        filler.unlink()
        await stage.restart()
        assert [view.state for view in await stage.host.run(ListConnections())] == [state]
        assert is_denial(await stage.ask(search()))
        if undoing:
            await stage.host.run(undoing)
            await stage.restart()
            assert (await stage.ask(search()))["ok"]


async def test_a_decision_is_saved_as_it_was_made_once_there_is_room(inside, tmp_path):
    if not inside:
        return
    run(f"mount -t tmpfs -o size=4m none {tmp_path}")
    async with Stage(tmp_path) as stage:
        await stage.pair(granted_tiers={"alpha": (Tier.PII,)})
        filler = fill(tmp_path)
        withdrawing = SetTiers(connection_id="conn_test", project="alpha", tiers=())
        await asyncio.wait_for(stage.host.run(withdrawing), 10)
        filler.unlink()
        await stage.refresh()
        await stage.restart()
        (view,) = await stage.host.run(ListConnections())
        assert (view.state, view.tiers) == ("active", {"alpha": ()})


async def test_resuming_on_a_full_disk_fails_and_sharing_stays_paused(inside, tmp_path):
    if not inside:
        return
    run(f"mount -t tmpfs -o size=4m none {tmp_path}")
    async with Stage(tmp_path) as stage:
        await stage.host.run(PauseSharing())
        fill(tmp_path)
        with pytest.raises(Problem, match="disk is full"):
            await stage.host.run(ResumeSharing())
        assert stage.host.status().sharing_paused


async def test_with_no_room_even_for_an_empty_file_the_owner_is_told(inside, tmp_path):
    if not inside:
        return
    run(f"mount -t tmpfs -o size=4m,nr_inodes=100 none {tmp_path}")
    async with Stage(tmp_path) as stage:
        await stage.pair()
        fill(tmp_path)
        with suppress(OSError):
            for number in range(100):
                (tmp_path / str(number)).touch()
        for command in [PauseSharing(), RevokeConnection(connection_id="conn_test")] * 2:
            with pytest.raises(Problem, match="holds only until"):
                await asyncio.wait_for(stage.host.run(command), 10)
        assert stage.host.status().sharing_paused and stage.connections.get("conn_test").is_over


async def test_a_changed_network_is_noticed_without_waiting_for_the_ping(inside, tmp_path, monkeypatch):
    if not inside:
        return
    monkeypatch.setattr(link, "PING_EVERY_S", None)
    async with Stage(tmp_path) as stage:
        await stage.pair()
        run("ip route replace local 127.0.0.1 dev lo table local src 127.0.0.2")
        await eventually(lambda: stage.gateway.dials == 2 and stage.status.state is State.ONLINE)
        assert (await stage.ask(search()))["ok"]


@pytest.mark.parametrize(("change", "state"), [(PauseConnection, "paused"), (RevokeConnection, "revoked")])
async def test_signed_in_a_full_disk_holds_up_neither_the_change_nor_the_cloud(
    inside, tmp_path, change, state
):
    if not inside:
        return
    async with Town(tmp_path) as town:
        anna = town.anna
        await town.sign_in()
        connection = await town.pair()
        await anna.stop()
        shutil.copytree(anna.folder, tmp_path / "copy")
        run(f"mount -t tmpfs -o size=4m none {anna.folder}")
        shutil.copytree(tmp_path / "copy", anna.folder, dirs_exist_ok=True)
        await anna.start()
        filler = fill(anna.folder)
        await asyncio.wait_for(anna.run(change(connection_id=connection)), 10)
        assert await town.bob.search(anna) == "gateway"
        await anna.stop()
        filler.unlink()
        await anna.start()
        assert (await anna.view()).state == state


async def test_a_backup_that_misses_the_disk_by_a_little_is_not_called_saved(inside, tmp_path):
    if not inside:
        return
    stick = tmp_path / "stick"
    stick.mkdir()
    run(f"mount -t tmpfs -o size=128k tmpfs {stick}")
    write_records(stick / "fits", "a passphrase", [bytes(127 * 1024)])
    (stick / "fits").unlink()
    with pytest.raises(Problem, match="free"):
        write_records(stick / "cut", "a passphrase", [bytes(128 * 1024)])
    assert not list(stick.iterdir())
