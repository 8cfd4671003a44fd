"""Who belongs to a gateway that serves other computers: join links, joining, and removal.

`arpc gateway` calls these from a process of its own, so all that they know is in the database.
"""

import time
from sqlite3 import Connection as Sql

from arp_desktop.control.gateway import JOIN_LINK_DAYS, Member, NewJoinLink
from arp_desktop.errors import Problem
from arp_desktop.local_gateway.http import Refusal
from arp_desktop.local_gateway.records import add_agents, find_agent, hashed
from arp_desktop.protocol.encoding import iso_time
from arp_desktop.protocol.handoff import Identity
from arp_desktop.protocol.joining import JoinLink, JoinRequest, new_code
from arp_desktop.protocol.names import is_agent_did, short_name

JOIN_LINK_LIFETIME_S = JOIN_LINK_DAYS * 24 * 3600
MAX_JOIN_LINK_LIFETIME_S = 90 * 24 * 3600
MAX_OPEN_JOIN_LINKS = 1000

_OPEN = "used_by IS NULL AND expires > ?"


def set_public_address(sql: Sql, origin: str, pin: str | None) -> None:
    sql.execute("DELETE FROM public_address")
    sql.execute("INSERT INTO public_address VALUES (?, ?)", (origin, pin))


def public_address(sql: Sql) -> str | None:
    """The gateway's origin, if it serves other computers."""
    row = sql.execute("SELECT origin FROM public_address").fetchone()
    return row[0] if row else None


def is_by_invitation(sql: Sql) -> bool:
    """Whether it serves other computers, or has members who would find a newcomer there when it does."""
    return bool(public_address(sql) or sql.execute("SELECT 1 FROM joined").fetchone())


def make_join_link(
    sql: Sql,
    *,
    lifetime_s: float = JOIN_LINK_LIFETIME_S,
    agent_did: str | None = None,
    operator: bool = False,
    made_by: str | None = None,
) -> NewJoinLink:
    """With `agent_did` the link is for that name alone, and keeps it from other links until it expires."""
    address = sql.execute("SELECT origin, pin FROM public_address").fetchone()
    if address is None:
        raise Problem(
            "This gateway does not serve other computers.",
            code="not_public",
            terminal_hint="Start it with `arpc gateway --public-url https://HOST:PORT` first.",
        )
    if not 0 < lifetime_s <= MAX_JOIN_LINK_LIFETIME_S:
        raise Problem("A join link can last for up to 90 days.", code="bad_lifetime")
    if agent_did and not is_new_name(agent_did):
        raise Problem("A name on a gateway has only letters, digits and hyphens.", code="bad_name")
    if agent_did and is_taken(sql, agent_did):
        raise Problem(
            f"This gateway has, or had, an agent called {short_name(agent_did)}.",
            "Choose another name.",
            code="name_taken",
        )
    now, code = time.time(), new_code()
    sql.execute("DELETE FROM join_links WHERE used_by IS NULL AND expires <= ?", (now,))
    if (
        sql.execute(f"SELECT count(*) FROM join_links WHERE {_OPEN}", (now,)).fetchone()[0]
        >= MAX_OPEN_JOIN_LINKS
    ):
        raise Problem(
            f"{MAX_OPEN_JOIN_LINKS} join links are still unused.",
            "Cancel them, or wait until they expire.",
            code="too_many_links",
        )
    sql.execute(
        "INSERT INTO join_links VALUES (?, ?, ?, ?, ?, NULL)",
        (hashed(code), now + lifetime_s, agent_did, operator, made_by),
    )
    return NewJoinLink(JoinLink(address[0], code, address[1]).text, now + lifetime_s)


def cancel_join_links(sql: Sql) -> int:
    """Cancels every link that could still be used, and returns how many there were."""
    return sql.execute(f"DELETE FROM join_links WHERE {_OPEN}", (time.time(),)).rowcount


def cancel_join_links_for(sql: Sql, agent_did: str, owner_did: str) -> None:
    """Cancels this owner's unused links for one name. Those of the gateway's own computer name no maker."""
    query = "SELECT 1 FROM joined JOIN agents ON did = agent_did WHERE owner_did = ?"
    maker = owner_did if sql.execute(query, (owner_did,)).fetchone() else None
    sql.execute(
        "DELETE FROM join_links WHERE agent_did = ? AND made_by IS ? AND used_by IS NULL", (agent_did, maker)
    )


def join(sql: Sql, request: JoinRequest) -> None:
    """Adds the agent and spends the link, or raises Refusal and does neither.

    The request that spent a link succeeds again, because its answer may have been lost.
    """
    now, did, code_hash = time.time(), request.agent_did, hashed(request.code)
    link = sql.execute(
        "SELECT expires, agent_did, operator, used_by FROM join_links WHERE code_hash = ?", (code_hash,)
    ).fetchone()
    if link is None:
        raise Refusal(403, "unknown_link")
    expires, only_name, operator, used_by = link
    if used_by:
        agent = find_agent(sql, used_by)
        keys = (request.principal_did, request.public_key_multibase)
        if agent is None or (agent.owner_did, agent.public_key) != keys:
            raise Refusal(403, "link_used")
        if used_by != did:
            raise Refusal(409, "joined_as_other", agent_did=used_by)
        return
    if expires <= now:
        raise Refusal(403, "link_expired")
    if only_name not in (None, did):
        raise Refusal(409, "link_for_other_name", agent_did=only_name)
    kept = sql.execute(f"SELECT 1 FROM join_links WHERE agent_did = ? AND {_OPEN}", (did, now)).fetchone()
    if is_taken(sql, did) or (kept and not only_name):
        raise Refusal(409, "name_taken")
    # Removing a member removes its owner, who must therefore own nothing else.
    if sql.execute("SELECT 1 FROM owners WHERE did = ?", (request.principal_did,)).fetchone():
        raise Refusal(409, "already_registered")
    add_agents(sql, [Identity(did, request.principal_did, request.public_key_multibase, "")])
    sql.execute("INSERT INTO joined VALUES (?, ?, ?)", (did, now, operator))
    sql.execute("UPDATE join_links SET used_by = ? WHERE code_hash = ?", (did, code_hash))


def is_new_name(did: str) -> bool:
    return is_agent_did(did) and "_" not in did


def is_taken(sql: Sql, did: str) -> bool:
    return find_agent(sql, did) is not None or was_removed(sql, did)


def was_removed(sql: Sql, did: str) -> bool:
    return sql.execute("SELECT 1 FROM removed WHERE agent_did = ?", (did,)).fetchone() is not None


def is_operator(sql: Sql, owner_did: str) -> bool:
    query = "SELECT 1 FROM joined JOIN agents ON did = agent_did WHERE owner_did = ? AND operator"
    return sql.execute(query, (owner_did,)).fetchone() is not None


def list_members(sql: Sql) -> list[Member]:
    rows = sql.execute(
        "SELECT did, joined_at, last_seen_at, operator,"
        " (SELECT count(*) FROM queue WHERE queue.agent_did = did AND expires > ?)"
        " FROM agents LEFT JOIN joined ON joined.agent_did = did ORDER BY did",
        (time.time(),),
    )
    return [
        Member(did, joined_at, last_seen_at, bool(operator), waiting)
        for did, joined_at, last_seen_at, operator, waiting in rows
    ]


def remove_member(sql: Sql, did: str) -> None:
    """Deletes an agent with all that is its own. Its name is never given out again."""
    agent = find_agent(sql, did)
    if agent is None:
        raise Problem(
            f"This gateway has no member called {short_name(did)}.",
            code="unknown_member",
            terminal_hint="`arpc gateway members` lists them.",
        )
    owner = (agent.owner_did,)
    sql.execute("INSERT INTO removed VALUES (?, ?)", (did, agent.public_key))
    # Its connections, audit and queue go with it.
    sql.execute("DELETE FROM agents WHERE did = ?", (did,))
    sql.execute("DELETE FROM queue WHERE sender_did = ?", (did,))
    sql.execute("DELETE FROM join_links WHERE made_by = ? AND used_by IS NULL", owner)
    sql.execute(
        "UPDATE connections SET status = 'revoked', revoke_reason = 'member_removed', revoked_at = ?"
        " WHERE peer_did = ? AND status != 'revoked'",
        (iso_time(time.time()), did),
    )
    if not sql.execute("SELECT 1 FROM agents WHERE owner_did = ?", owner).fetchone():
        sql.execute("DELETE FROM invitations WHERE owner_did = ?", owner)
        sql.execute("DELETE FROM sessions WHERE owner_did = ?", owner)
        sql.execute("DELETE FROM owners WHERE did = ?", owner)


def carry_over(restored: Sql, here: Sql) -> None:
    """Repeats in a backup's database each removal, revocation and pause of the one that it replaces."""
    for did, key in here.execute("SELECT agent_did, public_key FROM removed"):
        if (agent := find_agent(restored, did)) is None:
            restored.execute("INSERT OR IGNORE INTO removed VALUES (?, ?)", (did, key))
        elif agent.public_key == key:  # Else the backup is of another gateway, and this is somebody else.
            remove_member(restored, did)
    restored.executemany(
        "UPDATE connections SET status = ?, revoke_reason = ?, revoked_at = ?"
        " WHERE owner_did = ? AND id = ? AND status != 'revoked'",
        here.execute(
            "SELECT status, revoke_reason, revoked_at, owner_did, id FROM connections"
            " WHERE status != 'active'"
        ),
    )
