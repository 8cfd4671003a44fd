"""Everything that can happen to a connection, and in `after` the one table of what each event does."""

from dataclasses import dataclass
from typing import assert_never

from msgspec.structs import replace

from arp_desktop.policy.access import Tier
from arp_desktop.policy.connection import (
    Allowance,
    Announcement,
    ChatReach,
    CloudChange,
    Connection,
    PeerIdentity,
    Role,
    has_quote,
)
from arp_desktop.policy.scopes import with_implied
from arp_desktop.protocol.encoding import epoch_seconds
from arp_desktop.protocol.frames import ListedConnection
from arp_desktop.protocol.grant import Grant, RawObligation
from arp_desktop.protocol.names import domain

# Pairing.


@dataclass(frozen=True)
class InvitationIssued:
    """The cloud has taken our signed invitation."""

    terms: Grant
    invitation_id: str
    link: str
    short_link: str | None


class InvitationCancelled:
    """By our owner, here."""


class InvitationClosed:
    """The cloud no longer has it as open, or refused to issue it."""


@dataclass(frozen=True)
class InvitationRead:
    """What an invitation's link says, on either side."""

    role: Role
    purpose: str
    expires_at: float
    replaces: str | None
    # So soon that a warning would be no news.
    expires_soon: bool


@dataclass(frozen=True)
class OwnTermsRead:
    """From the link of an invitation that our owner made in the browser."""

    terms: Grant
    link: str


@dataclass(frozen=True)
class AcceptedHere:
    offered: Grant
    in_return: Grant
    tiers: dict[str, tuple[Tier, ...]]


@dataclass(frozen=True)
class AcceptingInBrowser:
    """We will not see what is granted in return, so what the owner named here stands as allowances."""

    offered: Grant
    allowances: tuple[Allowance, ...]
    tiers: dict[str, tuple[Tier, ...]]


@dataclass(frozen=True)
class AcceptedBySibling:
    """Another agent of this app has accepted our invitation."""

    in_return: Grant
    same_owner: bool


class AcceptedAfterCancel:
    """The peer accepted an invitation before the cloud heard that it was cancelled."""


class Began:
    """Both sides have agreed, and the owner knows."""


@dataclass(frozen=True)
class TermsFetched:
    """From the owner's account. None is a direction that could not be made out."""

    role: Role
    terms: Grant | None
    granted_to_us: Grant | None


# The owner's decisions.


class Paused:
    """By our owner, here."""


@dataclass(frozen=True)
class ResumeAsked:
    """The pause itself stays until `PauseLifted`."""

    signed_in: bool


@dataclass(frozen=True)
class PauseLifted:
    # The reason that the owner saw. A pause for another one, found since, stays.
    hold_reason: str


class OriginalPaused:
    """For a rescope, which the peer could otherwise accept to end the pause."""


class OriginalResumed:
    """For a rescope."""


class Revoked:
    """By our owner, here."""


@dataclass(frozen=True)
class Narrowed:
    """A rescope was made. The granted tiers and the whole model stay only where it has them too."""

    # None for a renewal with the same terms.
    to: Grant | None
    tiers: dict[str, tuple[Tier, ...]]
    whole_model: bool = False


class NarrowingUndone:
    """The rescope was cancelled."""


@dataclass(frozen=True)
class TiersSet:
    project: str
    tiers: tuple[Tier, ...]


@dataclass(frozen=True)
class ChatSet:
    reach: ChatReach | None


@dataclass(frozen=True)
class AllowanceGiven:
    allowance: Allowance


@dataclass(frozen=True)
class AllowanceForgotten:
    action: str
    project: str | None


@dataclass(frozen=True)
class PeerConfirmed:
    identity: PeerIdentity


# What the gateway and the owner's account say.


@dataclass(frozen=True)
class Listed:
    row: ListedConnection


class Unlisted:
    """The listing does not say why."""


@dataclass(frozen=True)
class FoundInAccount:
    """One that the gateway does not list for us: it is paused, or our sibling has the only row."""

    row: ListedConnection
    same_owner: bool


class FoundSameOwner:
    """The peer has our owner, so the gateway may never list the connection for us."""


@dataclass(frozen=True)
class RequestRelayed:
    """The gateway has just let a request through, with these obligations and by these policies."""

    obligations: tuple[RawObligation, ...]
    fired: tuple[str, ...] = ()


@dataclass(frozen=True)
class PeerShown:
    identity: PeerIdentity
    # The connection that this one replaces, whose pin it inherits.
    replaced: Connection | None = None


class PausedInCloud:
    pass


class ResumedInCloud:
    pass


class GoneFromCloud:
    """Removed or replaced there, as far as we can tell."""


class RevokedInCloud:
    pass


class RevokedByPeer:
    pass


class StillOpenInCloud:
    """The account shows a connection as not revoked."""


class Replaced:
    """By a renewal or rescope that has been accepted."""


@dataclass(frozen=True)
class LostByGateway:
    reason: str


@dataclass(frozen=True)
class CloudTold:
    change: CloudChange


@dataclass(frozen=True)
class ExpiryLearned:
    expires_at: float


@dataclass(frozen=True)
class FoundExpired:
    at: float


class FoundUnexpired:
    """The gateway's clock says that it has not expired after all."""


# What the owner has been told.


@dataclass(frozen=True)
class Announced:
    what: Announcement


class WarnedOfExpiry:
    pass


Event = (
    InvitationIssued
    | InvitationCancelled
    | InvitationClosed
    | InvitationRead
    | OwnTermsRead
    | AcceptedHere
    | AcceptingInBrowser
    | AcceptedBySibling
    | AcceptedAfterCancel
    | Began
    | TermsFetched
    | Paused
    | ResumeAsked
    | PauseLifted
    | OriginalPaused
    | OriginalResumed
    | Revoked
    | Narrowed
    | NarrowingUndone
    | TiersSet
    | ChatSet
    | AllowanceGiven
    | AllowanceForgotten
    | PeerConfirmed
    | Listed
    | Unlisted
    | FoundInAccount
    | FoundSameOwner
    | RequestRelayed
    | PeerShown
    | PausedInCloud
    | ResumedInCloud
    | GoneFromCloud
    | RevokedInCloud
    | RevokedByPeer
    | StillOpenInCloud
    | Replaced
    | LostByGateway
    | CloudTold
    | ExpiryLearned
    | FoundExpired
    | FoundUnexpired
    | Announced
    | WarnedOfExpiry
)

# These would reopen a connection that is over, or change why it ended.
_TOO_LATE_ONCE_OVER = (
    *(InvitationCancelled, InvitationClosed, Paused, OriginalPaused, ResumeAsked, PeerShown),
    *(RevokedInCloud, RevokedByPeer, Replaced, LostByGateway),
)

GATEWAY_LOST = "The local gateway's database was damaged or missing, and has been made anew. Pair again."
_SUSPECT_PARAMETER = (
    "One of its scope parameters has a quote or a backslash in it. "
    "The cloud pastes those into the policy, so the connection may allow more than it shows."
)


def after(old: Connection, event: Event) -> Connection:
    """The connection once the event has happened. It is `old` itself where the event does not apply.

    Each condition is checked here, since the connection may have changed while the caller waited.
    """
    if old.is_over and isinstance(event, _TOO_LATE_ONCE_OVER):
        return old
    match event:
        case InvitationIssued(terms, id_, link, short_link):
            new = replace(old, terms=terms, invitation_id=id_, invitation_link=link, short_link=short_link)
            return replace(new, unsent_change="cancel") if old.hold == "cancelled" else new
        case InvitationCancelled():
            return replace(old, hold="cancelled", unsent_change="cancel" if old.invitation_link else None)
        case InvitationClosed():
            return replace(old, hold="cancelled") if old.is_open_invitation else old
        case InvitationRead(role, purpose, expires_at, replaces, soon):
            new = replace(old, role=role, purpose=purpose, replaces=replaces)
            return replace(new, expires_at=expires_at, expiry_warned=soon)
        case OwnTermsRead(terms, link):
            return replace(old, terms=terms, invitation_link=link)
        case AcceptedHere(offered, in_return, tiers):
            return replace(old, granted_to_us=offered, terms=in_return, granted_tiers=tiers, allowances=())
        case AcceptingInBrowser(offered, allowances, tiers):
            return replace(old, granted_to_us=offered, granted_tiers=tiers, allowances=allowances)
        case AcceptedBySibling(in_return, same_owner):
            return replace(old, granted_to_us=in_return, same_owner=same_owner)
        case AcceptedAfterCancel():
            return _ended_here(old, "You cancelled the invitation, and it was accepted anyway.", "revoke")
        case Began():
            # The cloud starts every connection active, also one that was paused as an invitation.
            paused_before = old.hold == "paused" and (old.replaces or not old.hold_reason)
            unsent = "suspend" if paused_before else old.unsent_change
            return replace(old, announced="paired", unsent_change=unsent)
        case TermsFetched(role, ours, theirs):
            return replace(old, role=role, terms=old.terms or ours, granted_to_us=old.granted_to_us or theirs)

        case Paused():
            return replace(old, hold="paused", unsent_change="suspend", announced="ended")
        case ResumeAsked(signed_in):
            if signed_in:
                return replace(old, unsent_change="resume")
            # It does not wait for a sign-in, by when the owner may have paused it again.
            # And nothing but the account tells of a resume for a connection that is never listed.
            return replace(
                old, unsent_change=None, why_unlisted=old.why_unlisted if old.ever_listed else None
            )
        case PauseLifted(reason):
            return _without_pause(old) if reason == old.hold_reason else old
        case OriginalPaused():
            return replace(old, hold="paused")
        case OriginalResumed():
            return _without_pause(old)
        case Revoked():
            return _ended_here(old, old.hold_reason if old.is_over else "You revoked it.", "revoke")
        case Narrowed(to, tiers, whole_model):
            kept = {p: tuple(t for t in had if t in tiers.get(p, ())) for p, had in old.granted_tiers.items()}
            chat = None if old.chat == "whole_model" and not whole_model else old.chat
            return replace(_with_tiers(old, kept), narrowed_to=to, chat=chat)
        case NarrowingUndone():
            return replace(old, narrowed_to=None)
        case TiersSet(project, tiers):
            return _with_tiers(old, old.granted_tiers | {project: tiers})
        case ChatSet(reach):
            return replace(old, chat=reach)
        case AllowanceGiven(given):
            return replace(old, allowances=(*_other_allowances(old, given.action, given.project), given))
        case AllowanceForgotten(action, project):
            return replace(old, allowances=_other_allowances(old, action, project))
        case PeerConfirmed(identity):
            return replace(old, pinned=identity, unconfirmed=None) if old.unconfirmed == identity else old

        case Listed(row):
            return _with_row(old, row)
        case Unlisted():
            return replace(old, listed=False)
        case FoundInAccount(row, same_owner):
            return replace(
                _with_row(old, row), listed=False, ever_listed=not same_owner, same_owner=same_owner
            )
        case FoundSameOwner():
            return replace(old, same_owner=True)
        case RequestRelayed(obligations, fired):
            # For a connection that is never listed, this may be the only sign that a pause has ended.
            why_unlisted = old.why_unlisted if old.ever_listed else None
            new = replace(old, seen_obligations=obligations, why_unlisted=why_unlisted)
            if old.terms is None and _is_listed_policy(old, fired):
                new = replace(new, listing_is_our_grant=True)
            elif old.terms is None and old.listed_scopes and fired:
                new = replace(new, passed_by_other_policy=True)
            return _if_different(old, new)
        case PeerShown(identity, replaced):
            return _if_different(old, _with_identity(old, identity, replaced))
        case PausedInCloud():
            return old if old.listed else replace(old, why_unlisted="paused")
        case ResumedInCloud():
            return replace(old, why_unlisted=None)
        case GoneFromCloud():
            return old if old.listed else replace(old, why_unlisted="gone")
        case RevokedInCloud():
            return _ended_elsewhere(old, "It was revoked in the cloud.")
        case RevokedByPeer():
            return _ended_elsewhere(old, f"The owner of {domain(old.peer)} revoked it.")
        case StillOpenInCloud():
            return replace(old, unsent_change="revoke") if old.hold == "revoked" else old
        case Replaced():
            return _ended_here(old, "A newer connection replaced it.", None)
        case LostByGateway(reason):
            return _ended_here(old, reason, None)
        case CloudTold(change):
            # The owner may have decided otherwise while it was on its way.
            return replace(old, unsent_change=None) if old.unsent_change == change else old
        case ExpiryLearned(expires_at):
            return replace(old, expires_at=expires_at)
        case FoundExpired(at):
            return replace(old, found_expired_at=at)
        case FoundUnexpired():
            return replace(old, found_expired_at=0)

        case Announced(what):
            return replace(old, announced=what)
        case WarnedOfExpiry():
            return replace(old, expiry_warned=True)
    assert_never(event)


def passed_to_rescopes(original: Connection, event: Event) -> Event | None:
    """What an event that has happened to `original` means for the open invitations that would replace it."""
    match event:
        case Paused():
            return OriginalPaused()
        case PauseLifted() if original.hold is None:
            return OriginalResumed()
        case Revoked() | AcceptedAfterCancel() | Narrowed():
            return InvitationCancelled()
        case PeerConfirmed() | ChatSet("narrow"):
            return event
    return None


def _ended_here(old: Connection, reason: str, tell_cloud: CloudChange | None) -> Connection:
    """Revoked, with no notice of its own to follow."""
    return replace(old, hold="revoked", hold_reason=reason, unsent_change=tell_cloud, announced="ended")


def _ended_elsewhere(old: Connection, reason: str) -> Connection:
    return replace(old, hold="revoked", hold_reason=reason, unsent_change=None)


def _without_pause(old: Connection) -> Connection:
    return replace(old, hold=None, hold_reason="") if old.hold == "paused" else old


def _with_tiers(old: Connection, tiers: dict[str, tuple[Tier, ...]]) -> Connection:
    return replace(old, granted_tiers={project: granted for project, granted in tiers.items() if granted})


def _other_allowances(old: Connection, action: str, project: str | None) -> tuple[Allowance, ...]:
    return tuple(each for each in old.allowances if (each.action, each.project) != (action, project))


def _if_different(old: Connection, new: Connection) -> Connection:
    """For the events of every request, which must not wait for the disk when they bring nothing new."""
    return old if new == old else new


def _is_listed_policy(old: Connection, fired: tuple[str, ...]) -> bool:
    """The gateway numbers both directions' policies, the inviter's first. A scope has at least one."""
    listed = {scope.id for scope in with_implied(old.listed_scopes)}
    return any(f"policy{number}" in fired for number in range(len(listed)))


def _with_row(old: Connection, row: ListedConnection) -> Connection:
    """Takes in the gateway's row. That can bring the expiry forward, and never put it off."""
    if old.peer != row.peer_did or row.status != "active":
        return replace(old, listed=False)
    scopes = row.scope_selections or ()
    expiries = [at for at in (old.expires_at, _expiry(row)) if at is not None]
    if scopes != old.listed_scopes and not old.hold and has_quote([scope.params for scope in scopes]):
        old = replace(old, hold="paused", hold_reason=_SUSPECT_PARAMETER)
    return replace(
        old,
        listed=True,
        ever_listed=True,
        why_unlisted=None,
        listed_scopes=scopes,
        purpose=old.purpose or row.purpose or "",
        expires_at=min(expiries, default=None),
    )


def _expiry(row: ListedConnection) -> float | None:
    try:
        return epoch_seconds(row.expires_at) if row.expires_at else None
    except ValueError:
        # An expiry that cannot be read may have passed.
        return 0


def _with_identity(old: Connection, shown: PeerIdentity, replaced: Connection | None) -> Connection:
    """Pins what the gateway shows on first sight. From then on, anything else awaits the owner."""
    inherited = replaced.pinned if replaced and replaced.peer == old.peer else None
    pinned = old.pinned or inherited or shown
    in_doubt = shown != pinned or old.unconfirmed is not None
    return replace(old, pinned=pinned, unconfirmed=shown if in_doubt else None)
