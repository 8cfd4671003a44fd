"""Terms, holds and grants, and the requests that count toward rate limits."""

from collections.abc import Sequence
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.policy.connection import Connection
from arp_desktop.policy.obligations import WINDOW_SECONDS, RateLimit


def load_all(sql: Sql, agent: str) -> list[Connection]:
    rows = sql.execute("SELECT record FROM connections WHERE agent = ?", (agent,))
    return [msgspec.json.decode(record, type=Connection) for (record,) in rows]


def get(sql: Sql, agent: str, connection_id: str) -> Connection | None:
    query = "SELECT record FROM connections WHERE agent = ? AND id = ?"
    row = sql.execute(query, (agent, connection_id)).fetchone()
    return msgspec.json.decode(row[0], type=Connection) if row else None


def agents(sql: Sql) -> list[str]:
    """The DIDs of the agents that have a connection."""
    return [agent for (agent,) in sql.execute("SELECT DISTINCT agent FROM connections")]


def save(sql: Sql, agent: str, connection: Connection) -> None:
    sql.execute(
        "REPLACE INTO connections VALUES (?, ?, ?)", (agent, connection.id, msgspec.json.encode(connection))
    )


def other_uses(sql: Sql, agent: str, connection_id: str, msg_id: str, action: str, since: float) -> int:
    """Counts the other requests since then for one action, or with "" for all."""
    (used,) = sql.execute(
        "SELECT count(*) FROM uses WHERE agent = ? AND connection_id = ? AND msg_id != ?"
        " AND ? IN ('', action) AND at > ?",
        (agent, connection_id, msg_id, action, since),
    ).fetchone()
    return int(used)


def count_use(
    sql: Sql,
    agent: str,
    connection_id: str,
    msg_id: str,
    action: str,
    limits: Sequence[RateLimit],
    now: float,
) -> RateLimit | None:
    """Counts a request once, however often it is retried. Returns the limit that refuses it, if any."""
    for limit in limits:
        since = now - WINDOW_SECONDS[limit.window]
        if other_uses(sql, agent, connection_id, msg_id, limit.counts, since) >= limit.max:
            return limit
    sql.execute(
        "INSERT OR IGNORE INTO uses VALUES (?, ?, ?, ?, ?)", (agent, connection_id, msg_id, action, now)
    )
    return None


def forget_old_uses(sql: Sql, now: float) -> None:
    sql.execute("DELETE FROM uses WHERE at < ?", (now - max(WINDOW_SECONDS.values()),))
