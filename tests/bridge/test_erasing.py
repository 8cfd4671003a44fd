"""Erasing shares the database with the requests that go on meanwhile."""

import asyncio
import subprocess
import sys

import pytest

from arp_desktop.control.activity import EraseContent
from arp_desktop.control.notes import Forget
from arp_desktop.owner import retention
from tests.support.disk import files_with
from tests.support.hosts import search
from tests.support.waiting import eventually


@pytest.mark.parametrize("command", [Forget, EraseContent])
async def test_closing_the_window_does_not_leave_an_erasure_half_done(stage, monkeypatch, command):
    monkeypatch.setattr(retention, "SCRUBBED_ONLINE_BYTES", 0)
    await stage.pair()
    await stage.ask(search(query="hiring zebras"))
    db = stage.host.workspace.services.db
    await eventually(lambda: not db.reader.execute("SELECT * FROM outbox").fetchall())
    assert files_with(stage.home.path, "zebras")
    write = db.write_off_loop
    monkeypatch.setattr(
        db, "write_off_loop", lambda work: (erasing.cancelling() or erasing.cancel(), write(work))[1]
    )
    erasing = asyncio.create_task(stage.host.run(command(agent=stage.atlas.did, peer=stage.mythos.did)))
    await asyncio.wait([erasing])
    assert erasing.cancelled() and not files_with(stage.home.path, "zebras")
    await eventually(lambda: stage.gateway.dials == 2)


# In a process of its own, since SQLite's limit on memory cannot be raised again.
_EXPIRING = """
import asyncio, pathlib, sys, time
from arp_desktop.control.activity import EntryKind
from arp_desktop.owner.retention import expire_old_records
from arp_desktop.store import audit
from tests.support.hosts import Stage

async def main():
    async with Stage(pathlib.Path(sys.argv[1])) as stage:
        db, now = stage.host.workspace.services.db, time.time
        record = audit.Record(direction="in", peer="", connection_id=None, msg_id="", thid="", action="",
            kind=EntryKind.ANSWERED, answer="x" * 2**20)
        time.time = lambda: now() - 365 * 86400
        await db.write(lambda sql: [audit.append(sql, stage.atlas.did, record) for _ in range(24)])
        db.reader.execute(f"PRAGMA hard_heap_limit={16 * 2**20}")
        time.time = now
        await expire_old_records(stage.host.workspace)
        assert not db.reader.execute("SELECT entry_id FROM audit_content").fetchall()

asyncio.run(main())
"""


def test_old_answers_expire_in_less_memory_than_they_take(tmp_path, pytestconfig):
    subprocess.run(
        [sys.executable, "-c", _EXPIRING, tmp_path], cwd=pytestconfig.rootpath, check=True, timeout=30
    )
