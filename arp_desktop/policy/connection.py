"""All that this machine knows about one connection of one agent, and the state that follows from it.

A connection changes only by the events in transitions.py.
"""

from enum import Enum, auto
from typing import Literal

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.policy.access import OPEN_TIERS, Tier
from arp_desktop.protocol.grant import Grant, RawObligation, ScopeSelection
from arp_desktop.protocol.names import domain
from arp_desktop.wording import DAY_S

EXPIRES_SOON_S = 7 * DAY_S

Role = Literal["inviter", "acceptor"]
Announcement = Literal["paired", "paused", "ended"]
Hold = Literal["paused", "revoked", "cancelled"]
ChatReach = Literal["whole_model", "narrow"]
CloudChange = Literal["suspend", "resume", "revoke", "cancel", "invite"]


class ConnectionState(Enum):
    """Requests pass only on an active connection. Where several states are true, the first one counts."""

    REVOKED = auto()
    # An invitation that was withdrawn or declined.
    CANCELLED = auto()
    EXPIRED = auto()
    # The peer has another key or owner, which our owner has yet to confirm.
    PEER_CHANGED = auto()
    PAUSED_HERE = auto()
    PAUSED_IN_CLOUD = auto()
    # The gateway has stopped listing it, and we know of no revocation or pause.
    UNLISTED = auto()
    # The gateway has yet to list it: it is an open invitation, or is being accepted.
    WAITING = auto()
    ACTIVE = auto()


class Allowance(msgspec.Struct, frozen=True):
    """The owner's answer to a prompt, kept for an hour or, with no `until`, for good."""

    action: str
    project: str | None
    given_at: float
    until: float | None = None

    def covers(self, action: str, project: str | None, now: float) -> bool:
        return (self.action, self.project) == (action, project) and (self.until is None or now < self.until)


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
    role: Role | None = None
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
    # The listed scopes are the inviter's. The gateway has let the peer in by one of them, so we invited.
    listing_is_our_grant: bool = False
    # It has let the peer in by a later policy, which may be one of those that we granted in return.
    passed_by_other_policy: bool = False
    seen_obligations: tuple[RawObligation, ...] | None = None
    # The peer has our owner. The gateway then lists the connection for only one of the two agents.
    same_owner: bool = False
    pinned: PeerIdentity | None = None
    # What the gateway has shown since it differed from the pin. Nothing passes until the owner confirms it.
    unconfirmed: PeerIdentity | None = None

    # Decided here, and in force whatever the cloud says.
    hold: Hold | None = None
    hold_reason: str = ""
    # What the cloud has yet to be told.
    unsent_change: CloudChange | None = None
    granted_tiers: dict[str, tuple[Tier, ...]] = {}
    # None leaves it to the terms: see chat.py.
    chat: ChatReach | None = None
    allowances: tuple[Allowance, ...] = ()
    # What the owner last heard of it, or did themselves.
    announced: Announcement | None = None
    expiry_warned: bool = False

    def state(self, now: float) -> ConnectionState:
        if self.is_over:
            return ConnectionState.REVOKED if self.hold == "revoked" else ConnectionState.CANCELLED
        if self.expired(now):
            return ConnectionState.EXPIRED
        if self.awaits_confirmation:
            return ConnectionState.PEER_CHANGED
        if self.is_paused:
            return ConnectionState.PAUSED_HERE if self.hold else ConnectionState.PAUSED_IN_CLOUD
        if not self.known_to_gateway:
            return ConnectionState.UNLISTED if self.ever_listed else ConnectionState.WAITING
        return ConnectionState.ACTIVE

    def tiers(self, project: str) -> frozenset[Tier]:
        return OPEN_TIERS.union(self.granted_tiers.get(project, ()))

    def expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= max(now, self.found_expired_at)

    def expires_soon(self, now: float) -> bool:
        return self.expired(now + EXPIRES_SOON_S) and not self.expired(now)

    @property
    def latest_terms(self) -> Grant | None:
        """What our owner last chose to grant, where that is known."""
        return self.narrowed_to or self.terms

    @property
    def known_to_gateway(self) -> bool:
        """Whether it is listed, or is the side of one owner's two agents that never is."""
        return self.listed or (self.same_owner and not self.ever_listed)

    @property
    def was_accepted(self) -> bool:
        return self.ever_listed or self.same_owner

    @property
    def is_paused(self) -> bool:
        """Here or in the cloud, even where its state shows an expiry or a changed peer instead."""
        return (self.hold or self.why_unlisted) == "paused"

    @property
    def is_over(self) -> bool:
        """Whether it has ended for good. An expired connection has not: it can be renewed."""
        return self.hold in ("revoked", "cancelled")

    @property
    def awaits_confirmation(self) -> bool:
        return self.unconfirmed is not None and self.known_to_gateway and not self.is_over

    @property
    def is_open_invitation(self) -> bool:
        return self.role == "inviter" and not self.was_accepted and not self.is_over


def has_quote(value: object) -> bool:
    """Whether a scope's parameters could break out of the Cedar string that the cloud pastes them into."""
    if isinstance(value, dict):
        return has_quote(list(value.values()))
    if isinstance(value, list):
        return any(map(has_quote, value))
    return isinstance(value, str) and ('"' in value or "\\" in value)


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
        "Ask the person you paired with, then confirm the change or revoke the connection.",
        terminal_hint=f"`arpc connections confirm {connection.id}` shows it.",
        code="peer_changed",
    )
