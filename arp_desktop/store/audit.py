"""Activity: one hash chain for each agent, with content that can be erased without breaking it."""

import secrets
import time
from collections.abc import Collection, Iterator, Mapping
from operator import attrgetter
from sqlite3 import Connection as Sql
from typing import Any

import msgspec

from arp_desktop.control.activity import ActivityEntry, Direction, EntryKind
from arp_desktop.protocol.audit_chain import FIRST_PREV_HASH, digest, self_hash
from arp_desktop.protocol.encoding import Json, iso_time
from arp_desktop.protocol.grant import RawObligation

ENTRY_COLUMNS = ", ".join(ActivityEntry.__struct_fields__)
_CHAIN_COLUMNS = "msg_id, policies_fired, obligations, content_digest, prev_hash, hash_version"
_INSERT = f"INSERT INTO audit ({ENTRY_COLUMNS}, {_CHAIN_COLUMNS}, self_hash) VALUES ({', '.join('?' * 21)})"
# The fields that an entry takes from its Record: all but id, agent, seq and at.
_recorded_fields = attrgetter(*ActivityEntry.__struct_fields__[4:])
# Version 1 is that of 0.1.0, whose entries had no kind.
_HASH_VERSION = 2
# The salt of content that a forgotten note was taken out of. The chain counts it as erased.
TRIMMED = ""


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """What a caller gives `append` to make an entry from."""

    direction: Direction
    peer: str
    connection_id: str | None
    msg_id: str
    thid: str
    action: str
    project: str | None = None
    kind: EntryKind
    reason: str = ""
    withheld: int = 0
    policies_fired: tuple[str, ...] = ()
    obligations: tuple[RawObligation, ...] = ()
    asked: str = ""
    answer: str = ""
    sources: tuple[str, ...] = ()
    # One for each source. The chain does not cover them.
    revisions: tuple[str, ...] = ()

    @property
    def allowed(self) -> bool:
        return self.kind in (EntryKind.ANSWERED, EntryKind.NOTHING_FOUND, EntryKind.ASKED, EntryKind.KEPT)


def append(sql: Sql, agent: str, record: Record) -> ActivityEntry:
    head = sql.execute("SELECT seq, self_hash FROM audit WHERE agent = ? ORDER BY seq DESC LIMIT 1", (agent,))
    last_seq, previous = head.fetchone() or (-1, FIRST_PREV_HASH)
    (entry_id,) = sql.execute("SELECT coalesce(max(id), 0) + 1 FROM audit").fetchone()
    row = (entry_id, agent, last_seq + 1, round(time.time(), 3), *_recorded_fields(record))
    entry = entry_of(row)
    # The salt goes when the content does, so that what was erased cannot be guessed from its digest.
    content = (secrets.token_hex(16), record.asked, record.answer, _json(record.sources))
    chain = (
        record.msg_id,
        _json(record.policies_fired),
        _json(record.obligations),
        _digest(content),
        previous,
        _HASH_VERSION,
    )
    sql.execute(_INSERT, (*row, *chain, self_hash(_official(entry, *chain))))
    revisions = _json(dict(zip(record.sources, record.revisions, strict=False)))
    sql.execute(
        "INSERT INTO audit_content (entry_id, salt, asked, answer, sources, revisions)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (entry_id, *content, revisions),
    )
    return entry


def entry_of(row: tuple[Any, ...]) -> ActivityEntry:
    """Makes an entry from a row that begins with ENTRY_COLUMNS."""
    fields: Json = dict(zip(ActivityEntry.__struct_fields__, row, strict=False))
    fields["allowed"] = bool(fields["allowed"])
    fields["kind"] = EntryKind(fields["kind"])
    return ActivityEntry(**fields)


def get(sql: Sql, entry_id: int) -> ActivityEntry | None:
    row = sql.execute(f"SELECT {ENTRY_COLUMNS} FROM audit WHERE id = ?", (entry_id,)).fetchone()
    return entry_of(row) if row else None


def chain(sql: Sql, agent: str) -> Iterator[Json]:
    """In the official format, oldest first, rebuilt from what is stored so that any change to that shows."""
    rows = sql.execute(
        f"SELECT {ENTRY_COLUMNS}, {_CHAIN_COLUMNS}, self_hash, salt, asked, answer, sources"
        " FROM audit LEFT JOIN audit_content ON entry_id = id WHERE agent = ? ORDER BY seq",
        (agent,),
    )
    for row in rows:
        msg_id, fired, obligations, content_digest, previous, version, claimed, *content = row[-11:]
        try:
            found_digest = content_digest if content[0] in (None, TRIMMED) else _digest(content)
            official = _official(entry_of(row), msg_id, fired, obligations, found_digest, previous, version)
        except (ValueError, TypeError, OverflowError):
            official = {"seq": row[2], "prev_hash": previous}
        yield official | {"self_hash": claimed}


def erase_content(
    sql: Sql,
    agent: str,
    *,
    sources: Collection[str] = (),
    connection_id: str | None = None,
    peer: str | None = None,
    before: float | None = None,
) -> int:
    """Erases what was asked and answered where any of these fits, and counts the entries.

    `sources` are notes' source paths. An answer that also held other notes keeps those, and its question.
    Unsent answers, waiting prompts and the answers that peers gave us go too. Follow it with
    `Database.scrub`.
    """
    where = {"agent": agent, "connection_id": connection_id, "peer": peer, "before": before}
    where |= {"sources": _json(list(sources))}
    erased = sql.execute(
        "DELETE FROM audit_content WHERE entry_id IN ("
        " SELECT id FROM audit_content JOIN audit ON id = entry_id WHERE +agent = :agent AND ("
        "  connection_id = :connection_id OR peer = :peer OR at < :before"
        "  OR id IN (SELECT entry_id FROM reworded JOIN json_each(:sources) ON value = source_path)))",
        where,
    ).rowcount
    if sources:
        erased += _take_out_notes(sql, agent, set(sources))
    sql.execute(
        "UPDATE outbox SET reply = NULL WHERE agent = :agent"
        " AND NOT EXISTS (SELECT 1 FROM audit_content WHERE audit_content.entry_id = outbox.entry_id"
        " AND salt != :trimmed)",
        where | {"trimmed": TRIMMED},
    )
    sql.execute(
        "UPDATE inbox SET approval = NULL WHERE agent = :agent AND EXISTS ("
        " SELECT 1 FROM json_each(CAST(approval AS TEXT), '$.draft.sources')"
        " WHERE json_extract(value, '$.path') IN (SELECT value FROM json_each(:sources)))",
        where,
    )
    sql.execute(
        "DELETE FROM threads WHERE agent = :agent"
        " AND (connection_id = :connection_id OR peer = :peer OR sent_at < :before)",
        where,
    )
    return erased


def erase_as_in(sql: Sql, other: Sql) -> None:
    """Erases the content of each entry that another copy of the database has erased, wholly or in part."""
    entries = "FROM audit LEFT JOIN audit_content ON id = entry_id"
    theirs = f"SELECT salt, answer {entries} WHERE agent = ? AND seq = ? AND self_hash = ?"
    erased = [
        (number, agent, thid)
        for number, thid, answer, agent, *entry in sql.execute(
            f"SELECT id, thid, answer, agent, seq, self_hash {entries} WHERE salt NOT NULL"
        )
        if (row := other.execute(theirs, (agent, *entry)).fetchone())
        and row[0] in (None, TRIMMED)
        and row[1] != answer
    ]
    for number, agent, thid in erased:
        sql.execute("DELETE FROM audit_content WHERE entry_id = ?", (number,))
        sql.execute("UPDATE outbox SET reply = NULL WHERE entry_id = ?", (number,))
        sql.execute("DELETE FROM threads WHERE thid = ? AND agent = ?", (thid, agent))


def _take_out_notes(sql: Sql, agent: str, paths: set[str]) -> int:
    """Takes the notes out of every answer that held one, and counts those answers."""
    holding = sql.execute(
        "SELECT id FROM audit_content JOIN audit ON id = entry_id WHERE +agent = ? AND EXISTS ("
        " SELECT 1 FROM json_each(sources) WHERE value IN (SELECT value FROM json_each(?)))",
        (agent, _json(list(paths))),
    ).fetchall()
    for entry in holding:
        query = "SELECT answer, sources, revisions FROM audit_content WHERE entry_id = ?"
        answer, sources, revisions = sql.execute(query, entry).fetchone()
        if others := [path for path in msgspec.json.decode(sources) if path not in paths]:
            kept = {path: each for path, each in msgspec.json.decode(revisions).items() if path in others}
            sql.execute(
                "UPDATE audit_content SET salt = ?, answer = ?, sources = ?, revisions = ?"
                " WHERE entry_id = ?",
                (TRIMMED, _passages_of(others, answer), _json(others), _json(kept), *entry),
            )
        else:
            sql.execute("DELETE FROM audit_content WHERE entry_id = ?", entry)
    return len(holding)


def _passages_of(paths: Collection[str], answer: str) -> str:
    """What the answer has under these notes' paths. Running text may blend notes, so none of that stays."""
    try:
        fields = msgspec.json.decode(answer, type=dict[str, Any])
        passages = msgspec.convert(fields.get("items") or fields.get("sources"), list[dict[str, Any]])
    except (ValueError, RecursionError):
        return ""
    kept = [each for each in passages if each.get("source_path") in paths]
    return _json({"ok": True, "items": kept}) if kept else ""


def link_to_notes(sql: Sql, said: Mapping[str, str]) -> None:
    """Ties notes that peers dictated to the entries that hold their text, before the owner rewords them.

    `said` is each note's present text by source path. Forgetting the note then still erases those entries.
    """
    sql.execute(
        "INSERT OR IGNORE INTO reworded SELECT key, entry_id FROM audit_content CROSS JOIN json_each(?1)"
        " WHERE asked IN (SELECT value FROM json_each(?1)) AND asked = value",
        (_json(said),),
    )


def expire_content(sql: Sql, before: float) -> int:
    """Erases the oldest content from before then, a batch at a time, and counts what it erased."""
    oldest = "SELECT id, at FROM audit_content JOIN audit ON id = entry_id ORDER BY entry_id LIMIT 500"
    expired = f"SELECT id FROM ({oldest}) WHERE at < ? AND id NOT IN (SELECT entry_id FROM outbox)"
    erased = sql.execute(f"DELETE FROM audit_content WHERE entry_id IN ({expired})", (before,)).rowcount
    return erased + sql.execute("DELETE FROM threads WHERE sent_at < ?", (before,)).rowcount


def _official(
    entry: ActivityEntry,
    msg_id: str,
    fired: str,
    obligations: str,
    content: str,
    previous: str,
    hash_version: int,
) -> Json:
    """Returns the entry in the official audit format, without its own hash."""
    details = msgspec.structs.asdict(entry)
    if hash_version == 1:
        del details["kind"]
    # The official fields leave out who asked for what. This last obligation brings that under the hash.
    ours = {"type": "audit_record", "params": {"details": _digest(details), "content": content}}
    return {
        "seq": entry.seq,
        "timestamp": iso_time(entry.at),
        "msg_id": msg_id,
        "decision": "allow" if entry.allowed else "deny",
        "policies_fired": msgspec.json.decode(fired),
        "obligations": [*msgspec.json.decode(obligations), ours],
        "spend_delta_cents": 0,
        "reason": entry.reason or None,
        "prev_hash": previous,
    }


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _digest(value: object) -> str:
    return digest(msgspec.json.encode(value))
