"""Messages that we acknowledged and have not finished, and the record of those that we have."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.policy.access import Answer
from arp_desktop.protocol.envelope import Message
from arp_desktop.protocol.frames import InboundMessage

# Finished messages are remembered this long, and an older envelope is refused. The gateway queues for 7 days.
RECORD_S = 30 * 86400


class Prompt(msgspec.Struct, frozen=True):
    """What the owner was shown, so that a restart shows the same and the countdown goes on."""

    deadline: float
    draft: Answer | None
    # As JSON. A draft that was made under other obligations is made again.
    obligations: str = msgspec.field(default="", name="duties")


@dataclass(frozen=True)
class Received:
    # 0 for a message that is refused without going into the inbox.
    id: int
    received_at: float
    frame: InboundMessage
    # The agent may have begun on it.
    started: bool = False
    prompt: Prompt | None = None


class NeverStored(Exception):
    """Its `add` failed, so it was not acknowledged and must have no effect."""


def unused_ids(sql: Sql) -> Iterator[int]:
    (last,) = sql.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'inbox'").fetchone()
    return itertools.count(last + 1)


def add(sql: Sql, agent: str, received: Received) -> None:
    row = (received.id, agent, received.received_at, msgspec.json.encode(received.frame))
    sql.execute("INSERT INTO inbox (id, agent, received_at, frame) VALUES (?, ?, ?, ?)", row)


def holds(sql: Sql, row_id: int) -> bool:
    return sql.execute("SELECT 1 FROM inbox WHERE id = ?", (row_id,)).fetchone() is not None


def unfinished(sql: Sql, agent: str) -> list[Received]:
    rows = sql.execute(
        "SELECT id, received_at, frame, started, approval FROM inbox WHERE agent = ? ORDER BY id", (agent,)
    )
    return [
        Received(
            row_id,
            received_at,
            msgspec.json.decode(frame, type=InboundMessage),
            bool(started),
            prompt and msgspec.json.decode(prompt, type=Prompt),
        )
        for row_id, received_at, frame, started, prompt in rows
    ]


def set_started(sql: Sql, row_id: int, started: bool) -> None:
    _change(sql, "UPDATE inbox SET started = ? WHERE id = ?", (started, row_id))


def set_prompt(sql: Sql, row_id: int, prompt: Prompt) -> None:
    _change(sql, "UPDATE inbox SET approval = ? WHERE id = ?", (msgspec.json.encode(prompt), row_id))


def remove(sql: Sql, row_id: int) -> None:
    if row_id:
        _change(sql, "DELETE FROM inbox WHERE id = ?", (row_id,))


def clear(sql: Sql) -> None:
    sql.execute("DELETE FROM inbox")


def _change(sql: Sql, statement: str, values: tuple[object, ...]) -> None:
    if not sql.execute(statement, values).rowcount:
        raise NeverStored


def was_seen(sql: Sql, agent: str, message: Message) -> bool:
    query = "SELECT 1 FROM seen WHERE agent = ? AND sender = ? AND msg_id = ?"
    return sql.execute(query, (agent, message.sender, message.id)).fetchone() is not None


def mark_seen(sql: Sql, agent: str, message: Message, now: float) -> None:
    # A message with no time of its own can never be refused as old, so it is remembered for good.
    created = None if message.created_time is None else max(message.created_time, now)
    sql.execute(
        "INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", (agent, message.sender, message.id, created)
    )


def forget_old(sql: Sql, now: float) -> None:
    sql.execute("DELETE FROM seen WHERE created < ?", (now - RECORD_S,))
