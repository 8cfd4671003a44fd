"""A database as a stream of small pieces, and back.

SQLite's own ways to copy a live database need a second file, or the whole of it in memory.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

_PIECE_BYTES = 256 * 1024
# Full-text tables, which have no root page, come before the tables that they make.
_SCHEMA = """SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'
    ORDER BY rootpage > 0, rowid"""


class Schema(msgspec.Struct, frozen=True, tag=True):
    """The first piece of a database."""

    version: int
    # The statement that makes each table, by its name.
    tables: dict[str, str]
    # Those for indexes, triggers and views, which run once the rows are in.
    others: list[str]


class Rows(msgspec.Struct, frozen=True, tag=True):
    table: str
    rows: list[Any]


def snapshot(path: Path) -> sqlite3.Connection:
    """A connection that sees the database as it is now, whatever is written to it later."""
    sql = sqlite3.connect(path, isolation_level=None)
    try:
        sql.executescript("PRAGMA query_only=ON; BEGIN; SELECT count(*) FROM sqlite_master")
    except BaseException:
        sql.close()
        raise
    return sql


def dump(sql: sqlite3.Connection) -> Iterator[Schema | Rows]:
    schema = sql.execute(_SCHEMA).fetchall()
    yield Schema(
        version=sql.execute("PRAGMA user_version").fetchone()[0],
        tables={name: statement for kind, name, statement in schema if kind == "table"},
        others=[statement for kind, _, statement in schema if kind != "table"],
    )
    for table in _stored_tables(sql):
        rows, size = [], 0
        for row in sql.execute(f"SELECT * FROM {_quoted(table)}"):
            rows.append(row)
            size += sum(len(value) if isinstance(value, (str, bytes)) else 8 for value in row)
            if size >= _PIECE_BYTES:
                yield Rows(table, rows)
                rows, size = [], 0
        if rows:
            yield Rows(table, rows)


class Loader:
    """Makes a new database from the pieces of a dump."""

    def __init__(self, path: Path, schema: Schema) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        self._schema = schema
        self._sql = sqlite3.connect(path, isolation_level=None)
        try:
            self._make_tables()
        except BaseException:
            self.close()
            raise

    def add(self, piece: Rows) -> None:
        if piece.table == "sqlite_sequence":
            # The other tables' rows have filled it, but it remembers the ids of deleted ones too.
            self._sql.execute("DELETE FROM sqlite_sequence")
        marks = ", ".join("?" * len(piece.rows[0]))
        self._sql.executemany(f"INSERT INTO {_quoted(piece.table)} VALUES ({marks})", piece.rows)

    def finish(self) -> None:
        for statement in self._schema.others:
            self._sql.execute(statement)
        self._sql.execute(f"PRAGMA user_version={self._schema.version}")
        self._sql.commit()
        self.close()

    def close(self) -> None:
        self._sql.close()

    def _make_tables(self) -> None:
        for name, statement in self._schema.tables.items():
            # A full-text table makes the tables that hold its index, with a few rows in them.
            if not self._sql.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone():
                self._sql.execute(statement)
        self._sql.execute("BEGIN")
        for table in _stored_tables(self._sql):
            self._sql.execute(f"DELETE FROM {_quoted(table)}")


def _stored_tables(sql: sqlite3.Connection) -> list[str]:
    """Lists the tables that hold rows themselves, unlike a full-text table. The counters of ids come last."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage ORDER BY name GLOB 'sqlite_*'"
    return [name for (name,) in sql.execute(query) if not name.startswith("sqlite_stat")]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
