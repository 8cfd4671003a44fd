"""All that this machine knows about one connection of one agent."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from arp_desktop.errors import Problem
from arp_desktop.policy.access import OPEN_TIERS, Tier
from arp_desktop.protocol.encoding import epoch_seconds
from arp_desktop.protocol.frames import ListedConnection
from arp_desktop.protocol.grant import Grant, RawObligation, ScopeSelection
from arp_desktop.protocol.names import domain

Hold = Literal["paused", "revoked", "cancelled"]
CloudChange = Literal["suspend", "resume", "revoke", "cancel", "invite"]


class Allowance(msgspec.Struct, frozen=True):
    """The owner's answer to a prompt, kept for an hour or, with no `until`, for good."""

    action: str
    project: str | None
    given_at: float
    until: float | None = None


class PeerIdentity(msgspec.Struct, frozen=True):
    """Who holds an agent's name, as the gateway shows it."""

    key: str
    owner: str | None

    @property
    def holder(self) -> str:
        """Stays the same when an owner replaces the key. Where no owner is shown, the key stands for one."""
        return self.owner or self.key


class Connection(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Stored as JSON, so renaming a field changes the database's format."""

    id: str
    peer: str
    purpose: str = ""
    created_at: float = 0
    expires_at: float | None = None
    # A trusted time that was past the expiry, so that setting the clock back does not revive it.
    found_expired_at: float = 0

    # Known once the pairing or its link has passed through the app, or the owner is signed in.
    role: Literal["inviter", "acceptor"] | None = None
    # What our owner granted: the proposal if we invited, the amendment if we accepted.
    terms: Grant | None = None
    # What the peer's owner granted us. It never permits anything here.
    granted_to_us: Grant | None = None
    # A pending rescope. Until the peer accepts it, a request must fit both this and the old terms.
    narrowed_to: Grant | None = None
    replaces: str | None = None
    invitation_id: str | None = None
    # The long link holds the signed invitation. The short one only names it at the console.
    invitation_link: str | None = None
    short_link: str | None = None

    # From the gateway.
    listed: bool = False
    ever_listed: bool = False
    # Why it is no longer listed, once a poll has found out. "gone" may also be a pause that we cannot tell.
    why_unlisted: Literal["paused", "gone"] | None = None
    listed_scopes: tuple[ScopeSelection, ...] = ()
    seen_obligations: tuple[RawObligation, ...] | None = None
    # The peer has our owner. The gateway then lists the connection for only one of the two agents.
    same_owner: bool = False
    pinned: PeerIdentity | None = None
    # What the gateway has shown since it differed from the pin. Nothing passes until the owner confirms it.
    unconfirmed: PeerIdentity | None = None

    # Decided here, and in force whatever the cloud says.
    hold: Hold | None = None
    hold_reason: str = ""
    unsent_change: CloudChange | None = None
    granted_tiers: dict[str, tuple[Tier, ...]] = {}
    allowances: tuple[Allowance, ...] = ()
    # What the owner last heard of it, or did themselves.
    announced: Literal["paired", "paused", "ended"] | None = None
    expiry_warned: bool = False

    def tiers(self, project: str) -> frozenset[Tier]:
        return OPEN_TIERS.union(self.granted_tiers.get(project, ()))

    def expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= max(now, self.found_expired_at)

    @property
    def known_to_gateway(self) -> bool:
        return self.listed or (self.same_owner and not self.ever_listed)

    @property
    def was_accepted(self) -> bool:
        return self.ever_listed or self.same_owner

    @property
    def is_paused(self) -> bool:
        """Here, or in the cloud."""
        return (self.hold or self.why_unlisted) == "paused"

    @property
    def is_over(self) -> bool:
        return self.hold in ("revoked", "cancelled")

    @property
    def awaits_confirmation(self) -> bool:
        return self.unconfirmed is not None and self.known_to_gateway and not self.is_over

    @property
    def is_open_invitation(self) -> bool:
        return self.role == "inviter" and not self.was_accepted and not self.is_over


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
