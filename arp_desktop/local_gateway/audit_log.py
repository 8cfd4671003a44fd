"""A hash chain of decisions for each agent and connection."""

import time
from collections.abc import Iterator, Sequence
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.protocol.audit_chain import FIRST_PREV_HASH, first_altered, self_hash
from arp_desktop.protocol.encoding import Json, iso_time
from arp_desktop.protocol.grant import Obligation

_CHAIN = "FROM audit WHERE agent_did = ? AND connection_id = ?"


class AuditLog:
    def __init__(self, sql: Sql, agent_did: str, connection_id: str) -> None:
        self._sql = sql
        self._chain = (agent_did, connection_id)

    def append(
        self,
        msg_id: str,
        decision: str,
        reason: str | None,
        fired: Sequence[str] = (),
        obligations: Sequence[Obligation] = (),
    ) -> None:
        last: Json = next(iter(self.newest(1)), {"seq": -1, "self_hash": FIRST_PREV_HASH})
        entry = {
            "seq": last["seq"] + 1,
            "timestamp": iso_time(time.time()),
            "msg_id": msg_id,
            "decision": decision,
            "policies_fired": fired,
            "obligations": msgspec.to_builtins(obligations),
            "spend_delta_cents": 0,
            "reason": reason,
            "prev_hash": last["self_hash"],
        }
        entry["self_hash"] = self_hash(entry)
        self._sql.execute(
            "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)",
            (*self._chain, decision, entry["timestamp"], msgspec.json.encode(entry)),
        )

    def newest(self, most: int) -> list[Json]:
        return list(self._entries("ORDER BY number DESC LIMIT ?", most))

    def search(
        self, decision: str, direction: str, since: str, until: str, before: int, most: int
    ) -> list[tuple[int, Json]]:
        """Newest first, each with its row's number. What was allowed is inbound, and nothing else is."""
        rows = self._sql.execute(
            f"SELECT number, entry {_CHAIN} AND ? IN ('all', decision)"
            " AND ? IN ('all', iif(decision = 'allow', 'inbound', 'outbound'))"
            " AND timestamp >= ? AND timestamp < ? AND number < ? ORDER BY number DESC LIMIT ?",
            (*self._chain, decision, direction, since, until, before, most),
        )
        return [(number, msgspec.json.decode(entry)) for number, entry in rows]

    def verification(self) -> Json:
        altered = first_altered(self._entries("ORDER BY number"))
        if altered is not None:
            return {"valid": False, "entriesSeen": altered, "firstBreakAt": altered}
        (count,) = self._sql.execute(f"SELECT count(*) {_CHAIN}", self._chain).fetchone()
        return {"valid": True, "entriesSeen": count}

    def _entries(self, clauses: str, *values: int) -> Iterator[Json]:
        for (entry,) in self._sql.execute(f"SELECT entry {_CHAIN} {clauses}", (*self._chain, *values)):
            yield msgspec.json.decode(entry)
