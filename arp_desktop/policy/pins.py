"""A connection is with whoever held the name when it began. A name can be sold, and its key replaced."""

from msgspec.structs import replace

from arp_desktop.errors import Problem
from arp_desktop.policy.connection import Connection, PeerIdentity
from arp_desktop.protocol.names import domain


def with_identity(connection: Connection, shown: PeerIdentity, replaced: Connection | None) -> Connection:
    """Pins what the gateway shows on first sight. From then on, anything else awaits the owner.

    A renewal or rescope keeps the pin of the connection that it replaces.
    """
    inherited = replaced.pinned if replaced and replaced.peer == connection.peer else None
    pinned = connection.pinned or inherited or shown
    in_doubt = shown != pinned or connection.unconfirmed is not None
    return replace(connection, pinned=pinned, unconfirmed=shown if in_doubt else None)


def change_words(peer: str, pinned: PeerIdentity, shown: PeerIdentity) -> str:
    if shown.owner != pinned.owner:
        return f"{domain(peer)} has a new owner. The name may have been sold or given away."
    if shown.key != pinned.key:
        return f"{domain(peer)} has a new key, under the same owner."
    return f"{domain(peer)} had another key or owner for a while, and now has the old ones again."


def unconfirmed_problem(connection: Connection) -> Problem:
    assert connection.pinned and connection.unconfirmed
    change = change_words(connection.peer, connection.pinned, connection.unconfirmed)
    return Problem(
        f"{change} The connection is paused.",
        "Ask the person you paired with, then confirm the change or revoke the connection. "
        f"`arpc connections confirm {connection.id}` shows it.",
        code="peer_changed",
    )
