"""What can happen to a database while no host has it open."""

import sqlite3
from contextlib import closing


def delete(path):
    path.unlink()


def empty(path):
    path.write_bytes(b"")


def overwrite(path):
    path.write_bytes(b"\xff" * path.stat().st_size)


def damage_table(path, table):
    """The database still opens."""
    with closing(sqlite3.connect(path)) as sql:
        query = "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        (offset,) = sql.execute(query, (table,)).fetchone()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 512)
