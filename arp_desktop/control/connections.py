"""Seeing and changing connections. With no `agent`, a command finds the one that has the connection."""

from typing import Literal

import msgspec

from arp_desktop.control.command import Command
from arp_desktop.control.consent import Direction, GuardedTier, Sharing
from arp_desktop.control.pairing import Outcome

# "waiting" is to be finished in the browser. "ended" is no longer listed, for a reason not known.
ConnectionState = Literal["active", "waiting", "paused", "ended", "expired", "revoked"]


class Remembered(msgspec.Struct, frozen=True):
    """An answer to a prompt that still holds."""

    action: str
    project: str | None
    # A sentence.
    words: str


class PeerChange(msgspec.Struct, frozen=True, kw_only=True):
    """The gateway shows another key or owner for the peer than the connection began with."""

    # A sentence.
    words: str
    # The old and new values, a line each.
    differences: tuple[str, ...]
    at_stake: str
    # Names the new key and owner for ConfirmPeer.
    identity: str

    def lines(self) -> tuple[str, ...]:
        return self.words, "", *self.differences, "", self.at_stake


class ConnectionView(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    agent: str
    peer: str
    purpose: str
    state: ConnectionState
    # The state in a sentence.
    state_words: str
    # What the peer may ask of us, and we of the peer.
    inbound: Direction
    outbound: Direction
    # The actions that we may ask for, each with the projects named for it. None when that is unknown.
    may_ask: dict[str, tuple[str, ...]] | None
    # What the gateway lists when neither direction is known. It does not say who may ask whom.
    undirected: tuple[str, ...] = ()
    expires_at: float | None
    expiry: str
    expires_soon: bool
    last_activity_at: float | None
    last_activity: str
    # Every project for which tiers can be granted, with those that are.
    tiers: dict[str, tuple[GuardedTier, ...]]
    # Whether chat reaches the agent's whole model. None where there is no such choice to make.
    whole_model: bool | None = None
    remembered: tuple[Remembered, ...]
    # What we grant now, without tiers: where Change scopes and Renew start.
    sharing: Sharing
    can_pause: bool
    can_resume: bool
    can_revoke: bool
    can_rescope: bool
    # What pausing or revoking it leaves open, in a sentence. Empty when the peer has no other active one.
    others: str = ""
    left_to_do: str = ""
    browser_url: str = ""
    # The connection is paused until this is confirmed.
    peer_change: PeerChange | None = None


class ListConnections(Command[tuple[ConnectionView, ...]], frozen=True):
    """With no agent, those of all agents. Live ones first, without open invitations and replaced ones."""

    agent: str = ""
    # Asks the gateway first, and does not go by the last poll.
    fetch: bool = False


class PauseConnection(Command[Outcome], frozen=True, kw_only=True):
    agent: str = ""
    connection_id: str


class ResumeConnection(Command[Outcome], frozen=True, kw_only=True):
    agent: str = ""
    connection_id: str


class ConfirmPeer(Command[Outcome], frozen=True, kw_only=True):
    """Goes on with whoever holds the peer's name now."""

    agent: str = ""
    connection_id: str
    # From the PeerChange that the owner saw, so that a later change is not confirmed unseen.
    identity: str = ""


class RevokeConnection(Command[Outcome], frozen=True, kw_only=True):
    agent: str = ""
    connection_id: str


class SetTiers(Command[Outcome], frozen=True, kw_only=True):
    """Grants exactly these tiers of one project, and withdraws the others."""

    agent: str = ""
    connection_id: str
    project: str
    tiers: tuple[GuardedTier, ...]


class SetWholeModel(Command[Outcome], frozen=True, kw_only=True):
    """Lets chat reach the agent's whole model, or has it answered from the shared notes alone."""

    agent: str = ""
    connection_id: str
    opened: bool


class ForgetAllowance(Command[Outcome], frozen=True, kw_only=True):
    agent: str = ""
    connection_id: str
    action: str
    project: str | None
