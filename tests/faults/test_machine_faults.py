"""A disk that really fills and a route that really changes, in private mount and network namespaces."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from arp_desktop.cloud import link
from arp_desktop.control.status import State
from tests.support.hosts import Stage, search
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


async def test_a_full_disk_is_reported_and_nothing_is_acknowledged(inside, tmp_path):
    if not inside:
        return
    run(f"mount -t tmpfs -o size=4m none {tmp_path}")
    async with Stage(tmp_path) as stage:
        await stage.pair()
        filler = tmp_path / "filler"
        with suppress(OSError):
            filler.write_bytes(bytes(4 * 2**20))
        frame = stage.gateway.frame(stage.mythos, stage.mythos.envelope(stage.atlas, search()), live=False)
        assert not await stage.gateway.push(stage.atlas, frame)
        assert any("disk is full" in trouble.cause for trouble in stage.status.troubles)
        stage.gateway.queue(stage.atlas, frame)
        filler.unlink()
        (answer,) = await eventually(lambda: stage.gateway.posted)
        assert '"ok":true' in answer.body["text"]
        await eventually(lambda: stage.status.state is State.ONLINE)


async def test_a_changed_network_is_noticed_without_waiting_for_the_ping(inside, tmp_path, monkeypatch):
    if not inside:
        return
    monkeypatch.setattr(link, "PING_EVERY_S", None)
    async with Stage(tmp_path) as stage:
        await stage.pair()
        run("ip route replace local 127.0.0.1 dev lo table local src 127.0.0.2")
        await eventually(lambda: stage.gateway.dials == 2 and stage.status.state is State.ONLINE)
        assert (await stage.ask(search()))["ok"]
