import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from arp_desktop.errors import Problem
from arp_desktop.store.database import Database
from tests.support.disk import files_with
from tests.support.waiting import eventually

FIRST = "CREATE TABLE notes (text TEXT NOT NULL)"


def add(text):
    return lambda sql: sql.execute("INSERT INTO notes (text) VALUES (?)", (text,)).lastrowid


def rows(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT * FROM notes").fetchall()


async def test_a_failed_write_undoes_only_itself(tmp_path):
    db = Database(tmp_path / "a.db", [FIRST])
    results = await asyncio.gather(
        db.write(add("one")),
        db.write(lambda sql: (add("half")(sql), add(None)(sql))),
        db.write(add("two")),
        return_exceptions=True,
    )
    db.write_lazily(add("lazy"))
    await db.close()
    assert isinstance(results[1], sqlite3.IntegrityError)
    assert rows(db.path) == [("one",), ("two",), ("lazy",)]


async def test_a_migration_keeps_the_data_and_a_backup_and_cannot_be_undone_by_an_old_release(tmp_path):
    db = Database(tmp_path / "a.db", [FIRST])
    await db.write(add("kept"))
    await db.close()
    with pytest.raises(sqlite3.OperationalError):
        Database(db.path, [FIRST, "DELETE FROM notes; NOT SQL"])
    await Database(db.path, [FIRST, "ALTER TABLE notes ADD tier TEXT DEFAULT 'internal'"]).close()
    assert rows(db.path) == [("kept", "internal")] and rows(tmp_path / "a.v1.backup") == [("kept",)]
    with pytest.raises(Problem, match="newer"):
        Database(db.path, [FIRST])


async def test_long_work_that_is_cancelled_stays_whole_and_fails_no_other_write(tmp_path):
    db, halfway, may_end = Database(tmp_path / "a.db", [FIRST]), threading.Event(), threading.Event()
    long = asyncio.create_task(
        db.write_off_loop(lambda sql: (add("one")(sql), halfway.set(), may_end.wait(20), add("two")(sql)))
    )
    await eventually(halfway.is_set)
    long.cancel()
    other = db.write(add("other"))
    await eventually(lambda: other.done() or db._writing._waiters)
    may_end.set()
    await asyncio.wait([long, other])
    await db.close()
    assert long.cancelled() and rows(db.path) == [("one",), ("two",), ("other",)]


async def test_long_work_gets_its_turn_among_writes_that_never_pause(tmp_path):
    db = Database(tmp_path / "a.db", [FIRST])

    def again(_):
        if not erasing.done() and next(rounds, None):
            db.write(again)

    async def erase():
        await db.write_off_loop(add("long"))
        await db.scrub()

    rounds, erasing = iter(range(1, 1000)), asyncio.create_task(erase())
    db.write(again)
    await erasing
    await db.close()
    assert next(rounds, None) and rows(db.path) == [("long",)]


async def test_a_scrub_outwaits_a_long_read(tmp_path):
    db, reading, may_end = Database(tmp_path / "a.db", [FIRST]), threading.Event(), threading.Event()
    await db.write(add("zebras"))
    scan = asyncio.create_task(
        db.scan(
            lambda sql: (sql.executescript("BEGIN; SELECT * FROM notes"), reading.set(), may_end.wait(20))
        )
    )
    await eventually(reading.is_set)
    await db.write(lambda sql: sql.execute("DELETE FROM notes"))
    statements = []
    db._writer.execute("PRAGMA busy_timeout=0")
    db._writer.set_trace_callback(statements.append)
    scrub = asyncio.create_task(db.scrub())
    await eventually(lambda: "wal_checkpoint" in "".join(statements) and not db._writing.locked())
    may_end.set()
    await asyncio.gather(scan, scrub)
    assert not files_with(tmp_path, "zebras")
    await db.close()
