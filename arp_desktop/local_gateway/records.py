"""The agents and connections that the gateway knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.protocol.grant import Obligation
from arp_desktop.protocol.handoff import Identity
from arp_desktop.protocol.names import display_name
from arp_desktop.protocol.proposal import Proposal


@dataclass(frozen=True)
class Agent:
    did: str
    owner_did: str
    public_key: str
    name: str
    description: str
    last_seen_at: str | None


@dataclass(frozen=True)
class Connection:
    """One owner's side of a pairing."""

    number: int
    id: str
    owner_did: str
    agent_did: str
    peer_did: str
    proposal_json: bytes
    created_at: str
    status: str
    revoke_reason: str | None
    # Set when the owner revoked it, but not when another connection replaced it.
    revoked_at: str | None
    last_message_at: str | None

    @cached_property
    def proposal(self) -> Proposal:
        return msgspec.json.decode(self.proposal_json, type=Proposal)

    @property
    def policies(self) -> tuple[str, ...]:
        """Both directions in one set, the proposal's first."""
        amendment = self.proposal.audience_amendment
        return self.proposal.cedar_policies + (amendment.cedar_policies if amendment else ())

    @property
    def obligations(self) -> tuple[Obligation, ...]:
        amendment = self.proposal.audience_amendment
        return self.proposal.obligations + (amendment.obligations if amendment else ())

    def joins(self, one_did: str, other_did: str) -> bool:
        return {self.agent_did, self.peer_did} == {one_did, other_did}


def find_agent(sql: Sql, did: str) -> Agent | None:
    row = sql.execute("SELECT * FROM agents WHERE did = ?", (did,)).fetchone()
    return Agent(*row) if row else None


def add_agents(sql: Sql, identities: Sequence[Identity]) -> None:
    """Agents that have their keys already, with their owners."""
    for each in identities:
        sql.execute("INSERT OR IGNORE INTO owners VALUES (?)", (each.owner_did,))
        row = (each.did, each.owner_did, each.public_key, display_name(each.did))
        sql.execute("INSERT INTO agents VALUES (?, ?, ?, ?, '', NULL)", row)


def owns(sql: Sql, owner_did: str, agent_did: str) -> bool:
    agent = find_agent(sql, agent_did)
    return agent is not None and agent.owner_did == owner_did


def agents_of(sql: Sql, owner_did: str) -> list[Agent]:
    rows = sql.execute("SELECT * FROM agents WHERE owner_did = ? ORDER BY rowid", (owner_did,))
    return [Agent(*row) for row in rows]


def find_connection(sql: Sql, owner_did: str, connection_id: str) -> Connection | None:
    row = sql.execute(
        "SELECT * FROM connections WHERE owner_did = ? AND id = ?", (owner_did, connection_id)
    ).fetchone()
    return Connection(*row) if row else None


def connections_of(sql: Sql, owner_did: str) -> list[Connection]:
    """Newest first."""
    rows = sql.execute("SELECT * FROM connections WHERE owner_did = ? ORDER BY number DESC", (owner_did,))
    return [Connection(*row) for row in rows]
