"""What a row of the gateway's listing adds to what we know of a connection."""

import msgspec

from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.encoding import epoch_seconds
from arp_desktop.protocol.frames import ListedConnection

SUSPECT_PARAMETER = (
    "One of its scope parameters has a quote or a backslash in it. "
    "The cloud pastes those into the policy, so the connection may allow more than it shows."
)


def with_listing(known: Connection | None, row: ListedConnection, now: float) -> Connection:
    connection = known or Connection(id=row.connection_id, peer=row.peer_did, created_at=now)
    if connection.peer != row.peer_did or row.status != "active":
        return msgspec.structs.replace(connection, listed=False)
    scopes = row.scope_selections or ()
    expiries = [at for at in (connection.expires_at, _expiry(row)) if at is not None]
    if scopes != connection.listed_scopes and not connection.hold and has_quote([s.params for s in scopes]):
        connection = msgspec.structs.replace(connection, hold="paused", hold_reason=SUSPECT_PARAMETER)
    return msgspec.structs.replace(
        connection,
        listed=True,
        ever_listed=True,
        why_unlisted=None,
        listed_scopes=scopes,
        purpose=connection.purpose or row.purpose or "",
        expires_at=min(expiries, default=None),
    )


def _expiry(row: ListedConnection) -> float | None:
    try:
        return epoch_seconds(row.expires_at) if row.expires_at else None
    except ValueError:
        # An expiry that cannot be read may have passed.
        return 0


def has_quote(value: object) -> bool:
    if isinstance(value, dict):
        return has_quote(list(value.values()))
    if isinstance(value, list):
        return any(map(has_quote, value))
    return isinstance(value, str) and ('"' in value or "\\" in value)
