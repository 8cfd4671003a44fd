"""The gate: whether a verified request passes, needs the owner, or is denied."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import msgspec

from arp_desktop.control.activity import EntryKind
from arp_desktop.control.approvals import Choice
from arp_desktop.policy.access import Access
from arp_desktop.policy.chat import has_full_access, opens_model_on_listing_alone, reaches_model, shares
from arp_desktop.policy.connection import Allowance, Connection, ConnectionState
from arp_desktop.policy.obligations import (
    Confirm,
    Obligation,
    ObligationList,
    RateLimit,
    Unmeetable,
    check_meetable,
    obligations_for,
    of_kind,
)
from arp_desktop.policy.permits import (
    NOTES_COLLECTION,
    TOOL,
    Call,
    call_permitted,
    grant_permits,
    scopes_binding,
    scopes_permit,
    shared_projects,
)
from arp_desktop.policy.requests import (
    Chat,
    Lookup,
    Query,
    Question,
    Request,
    Search,
    UseTool,
    action_of,
    read_request,
)
from arp_desktop.policy.scopes import FORCES, SERVED
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.grant import RawObligation
from arp_desktop.wording import joined, only_words

T = TypeVar("T")

NOT_SHARED = "That is not shared on this connection."
NOT_ACTIVE = "This connection is not active."
# The `error` of a reply when nobody refused the request, and the agent could not answer it.
FAILURE_ERRORS = frozenset({"agent_error", "agent_unavailable", "interrupted", "cannot_open"})


@dataclass(frozen=True)
class Deny:
    """A refusal."""

    # For the owner.
    reason: str
    # For the peer, who must learn nothing private from it. By default the same.
    told: str = ""
    error: str = "denied_by_arp"
    # Only a pause, which holds an answer that is ready instead of dropping it.
    temporary: bool = False
    # The connection does not share the project that was asked about.
    other_project: bool = False
    # An action by which the peer may ask the same thing.
    instead: str = ""

    @property
    def kind(self) -> EntryKind:
        """What Activity records it as."""
        return EntryKind.FAILED if self.error in FAILURE_ERRORS else EntryKind.DENIED

    def reply(self) -> str:
        refusal = {"ok": False, "error": self.error, "reason": self.told or self.reason}
        return msgspec.json.encode(refusal | ({"instead": self.instead} if self.instead else {})).decode()


class Denied(Exception):
    """Carries a refusal from the step that made it to where it is recorded.

    It is no Problem, so that code which waits out a Problem cannot swallow it.
    """

    def __init__(self, refusal: Deny) -> None:
        super().__init__(refusal.reason)
        self.refusal = refusal


def unless_denied(result: T | Deny) -> T:
    """Returns what the gate gave, or raises Denied for a refusal."""
    if isinstance(result, Deny):
        raise Denied(result)
    return result


UNCONFIRMED = Deny(
    "The peer's key or owner has changed. The connection is paused until you confirm that.",
    NOT_ACTIVE,
    temporary=True,
)
NO_TERMS = Deny(
    "This agent does not hold the connection's signed terms, and uses no tool for a peer without them. "
    "Its owner supplies them by pairing through the agent, by giving the invitation link to accept(), "
    "or with sign_in()."
)


@dataclass(frozen=True)
class Pass:
    """Allowed under these obligations. `fired` names the Cedar policies that permit it."""

    obligations: tuple[Obligation, ...]
    fired: tuple[str, ...] = ()

    @property
    def if_allowed(self) -> "Pass":
        """Returns itself, so that a Pass and an AskOwner can be read alike."""
        return self


@dataclass(frozen=True)
class AskOwner:
    """Allowed only if the owner says so."""

    why: str
    choices: tuple[Choice, ...]
    if_allowed: Pass


Verdict = Pass | AskOwner | Deny


class HowReceived(msgspec.Struct, frozen=True):
    """How a request came. Stored with its answer, which is judged again before it is sent."""

    # The gateway's obligations; None for a queued request, which comes without them.
    obligations: tuple[RawObligation, ...] | None
    signed: bool = True
    # False when it came straight to this computer, so that no gateway has checked its direction.
    relayed: bool = True
    # Whether the agent that it came to can answer a chat with data, which has fields to redact.
    data_answers: bool = False
    # Who held the peer's name when the request was admitted. Its answer is for nobody else.
    asked_by: str | None = None

    @property
    def live(self) -> bool:
        return self.obligations is not None


def understand(body: Json, served: Collection[str]) -> Request | Deny:
    """Reads a message's body as a request for one of the `served` actions."""
    action = action_of(body)
    if action not in served:
        return Deny(f"This agent does not serve {action}.", error="unsupported_action")
    try:
        request = read_request(body)
    except msgspec.ValidationError as error:
        return Deny(f"The request is malformed: {error}.", error="bad_request")
    if body.get("resource") is not None and not _is_resource_of(body["resource"], request):
        return Deny("The request names one resource to the gateway and another to the agent.")
    return request


_NARROW = Deny("Chat does not reach the whole model on this connection.", NOT_SHARED)
_NOT_LISTED = Deny("The gateway does not list the connection: it was revoked or paused there.", NOT_ACTIVE)
_SHARING_PAUSED = Deny("Sharing is paused.", NOT_ACTIVE, temporary=True)
_REFUSALS = {
    ConnectionState.REVOKED: Deny("The connection was revoked.", NOT_ACTIVE),
    ConnectionState.CANCELLED: Deny("The connection was cancelled.", NOT_ACTIVE),
    ConnectionState.EXPIRED: Deny("The connection has expired."),
    ConnectionState.PEER_CHANGED: UNCONFIRMED,
    ConnectionState.PAUSED_HERE: Deny("The connection is paused.", NOT_ACTIVE, temporary=True),
    ConnectionState.PAUSED_IN_CLOUD: _NOT_LISTED,
    ConnectionState.UNLISTED: _NOT_LISTED,
    ConnectionState.WAITING: _NOT_LISTED,
}


def why_closed(connection: Connection | None, peer: str, now: float, sharing_paused: bool) -> Deny | None:
    """The refusal that every request from `peer` gets on this connection, if there is one."""
    if connection is None:
        return Deny("The gateway knows no such connection.", NOT_ACTIVE)
    if connection.peer != peer:
        return Deny("The connection is with another agent.", NOT_ACTIVE)
    if (state := connection.state(now)) is not ConnectionState.ACTIVE:
        return _REFUSALS[state]
    if sharing_paused:
        return _SHARING_PAUSED
    return None


def admit(connection: Connection, request: Request, how_received: HowReceived, now: float) -> Verdict:
    """Decides a request on an active connection, by the table under Admission in docs/security.md."""
    if connection.pinned and how_received.asked_by not in (None, connection.pinned.holder):
        return Deny("The peer's name has changed hands since it asked.", NOT_SHARED)
    if isinstance(request, UseTool):
        return _admit_tool_request(connection, request, how_received)
    fired: tuple[str, ...] = ()
    for grant in filter(None, (connection.narrowed_to, connection.terms)):
        decision = grant_permits(grant, connection.peer, connection.id, request)
        if not decision.allowed:
            return _outside_terms(connection, request, now)
        fired = decision.fired
    if isinstance(request, Chat) and not reaches_model(connection):
        return _NARROW
    lookups = request.lookups if isinstance(request, Question) else ()
    if gone := next((each for each in lookups if not shares(connection, each, now)), None):
        return Deny(f"Project {gone.project} is no longer shared.", NOT_SHARED)
    try:
        # What binds a search must not be escaped by asking in chat.
        binding = (o for each in (request, *lookups) for o in _obligations(connection, each, how_received))
        passed = Pass(tuple(dict.fromkeys(binding)), fired)
    except Unmeetable as unmet:
        return Deny(str(unmet))

    if not how_received.signed:
        return _ask_about_unsigned(passed)
    ages = _allowance_ages(connection.allowances, request.action, request.project, now)
    if of_kind(passed.obligations, Confirm):
        return _ask_unless_confirmed(passed, ages)
    if connection.terms is not None or ages:
        return passed
    doubt = _why_ask_without_terms(connection, request, how_received)
    return AskOwner(doubt, ("deny", "once", "hour", "always"), passed) if doubt else passed


def true_of_person(
    refusal: Deny, connection: Connection | None, active: Sequence[Connection], project: str | None
) -> Deny:
    """Rewords one connection's refusal for the owner, given all of the peer's `active` connections."""
    others = [each for each in active if not connection or each.id != connection.id]
    if not others or refusal is _SHARING_PAUSED:
        return refusal
    if not refusal.other_project:
        sharing = f", which shares {joined(shared)}" if (shared := _projects_of(others)) else ""
        reason = f"{refusal.reason} That is about one connection: another is active{sharing}."
    elif project in _projects_of(others):
        reason = f"Project {project} is shared, but on another connection than the one that it asked on."
    else:
        reason = all_that_is_shared(active)
    return replace(refusal, reason=reason, told=refusal.told or refusal.reason)


def all_that_is_shared(active: Sequence[Connection]) -> str:
    """Says which projects a peer's active connections share, and claims no limit that they may not have."""
    if any(each.terms is None or has_full_access(each) for each in active):
        return "This connection does not share that, but another may."
    return only_words(_projects_of(active))


def _projects_of(connections: Iterable[Connection]) -> list[str]:
    return sorted({project for each in connections for project in shared_projects(each)})


def asking_first(verdict: Pass | AskOwner) -> AskOwner:
    """The verdict for a peer whom the owner wants to be asked about. No yes is remembered."""
    why = verdict.why if isinstance(verdict, AskOwner) else "You chose to be asked first about this person."
    return AskOwner(why, ("deny", "once"), verdict.if_allowed)


def access_for(connection: Connection, request: Request, obligations: tuple[Obligation, ...]) -> Access:
    """What an admitted request may reach: the projects that it names, in the tiers that the owner granted."""
    lookups = request.lookups if isinstance(request, Question) else [request]
    projects = {each.project: connection.tiers(each.project) for each in lookups if isinstance(each, Lookup)}
    return Access(connection.peer, connection.id, projects, obligations)


def over_limit(limit: RateLimit) -> Deny:
    return Deny(f"The limit of {limit.max} requests per {limit.window} has been reached.")


def admit_call(connection: Connection, call: Call, nth_today: int, now: float) -> Verdict:
    """Decides what a bot is about to do on an active connection. Only signed terms permit that."""
    if connection.terms is None:
        return NO_TERMS
    fired: tuple[str, ...] = ()
    obligations: list[Obligation] = []
    for grant in filter(None, (connection.narrowed_to, connection.terms)):
        asking = (grant.policies, connection.peer, connection.id, call)
        decision = call_permitted(*asking, nth_today)
        if not decision.allowed:
            what = f"the tool {call.resource.id}" if call.resource.type == TOOL else call.action
            again = " again today" if call_permitted(*asking, 1).allowed else ""
            return Deny(f"The connection's terms do not allow {what[:300]}{again}.")
        fired, source = decision.fired, ObligationList(grant.obligations, grant.scopes)
        try:
            obligations += [
                obligation
                for scope in scopes_binding(*asking)
                for obligation in obligations_for(scope, source, {})
            ]
            check_meetable(obligations, on_text=False)
        except Unmeetable as unmet:
            return Deny(str(unmet))
    if call.action == SERVED[Chat.action].cedar_action and not reaches_model(connection):
        return _NARROW
    ages = _allowance_ages(connection.allowances, counted_as(connection, call), call.resource.id, now)
    return _ask_unless_confirmed(Pass(tuple(dict.fromkeys(obligations)), fired), ages)


def counted_as(connection: Connection, call: Call) -> str:
    """The action that stands for a call in rate limits, Activity and remembered answers."""
    grants = filter(None, (connection.narrowed_to, connection.terms))
    scopes = [scopes_binding(grant.policies, connection.peer, connection.id, call)[0] for grant in grants]
    # Where a pending rescope and the old terms differ, the scope that has a limit.
    return max(scopes, key=UseTool.action.__ne__, default=UseTool.action)


def answer_obligations(connection: Connection) -> tuple[Obligation, ...]:
    """Returns the obligations on a bot's response, which belongs to no one scope. Raises Unmeetable."""
    return _obligations(connection, Chat("?"), HowReceived(None, data_answers=True))


def _admit_tool_request(connection: Connection, request: UseTool, how_received: HowReceived) -> Verdict:
    """Decides a request to use a tool. Counting and confirming wait until the bot makes the call."""
    verdict = admit_call(connection, Call.of_tool(request.project, request.args), 1, now=0)
    if isinstance(verdict, Deny):
        return verdict
    passed = verdict.if_allowed
    passed = Pass(
        tuple(each for each in passed.obligations if not isinstance(each, RateLimit | Confirm)), passed.fired
    )
    return passed if how_received.signed else _ask_about_unsigned(passed)


def _ask_about_unsigned(passed: Pass) -> AskOwner:
    why = "It came from an A2A client, without a signature. The client waits only 2 minutes."
    return AskOwner(why, ("deny", "once"), passed)


def _allowance_ages(
    allowances: Iterable[Allowance], action: str, project: str | None, now: float
) -> list[float]:
    """Returns how many seconds ago the owner gave each remembered yes that still covers this."""
    return [now - each.given_at for each in allowances if each.covers(action, project, now)]


def _ask_unless_confirmed(passed: Pass, ages: Sequence[float]) -> Pass | AskOwner:
    good_for = min(
        (obligation.max_age_seconds for obligation in of_kind(passed.obligations, Confirm)), default=None
    )
    if good_for is None or any(0 <= age < good_for for age in ages):
        return passed
    choices: tuple[Choice, ...] = ("deny", "once", "hour") if good_for >= 3600 else ("deny", "once")
    return AskOwner("The connection's terms need your confirmation for this.", choices, passed)


def _why_ask_without_terms(connection: Connection, request: Request, how_received: HowReceived) -> str | None:
    """Returns why the gateway's word is not enough for this request, if there is a reason."""
    if not how_received.relayed:
        return "It did not come through the gateway, and this app has not seen the connection's terms."
    # The listed scopes are the inviter's grant, so they say nothing of an acceptor's.
    if connection.role == "acceptor":
        return "You chose what to grant in the browser, so this app has not seen it."
    if not connection.listed:
        if request.action == Chat.action or not how_received.live:
            return "It is from another agent of yours, and this app has not seen the connection's terms."
    elif not scopes_permit(connection.listed_scopes, request):
        return "The gateway does not show it as shared. You may have granted it in return."
    elif not how_received.live and isinstance(request, Chat) and opens_model_on_listing_alone(connection):
        return "It was queued, and this app has not seen what you granted. It would reach the whole model."
    elif not how_received.live and connection.seen_obligations is None:
        return "It was queued, and this app has not yet seen the connection's conditions."
    return None


def _obligations(
    connection: Connection, request: Request, how_received: HowReceived
) -> tuple[Obligation, ...]:
    """Gathers what binds a request, from the terms or else from the gateway. Raises Unmeetable."""
    grants = filter(None, (connection.terms, connection.narrowed_to))
    sources = [ObligationList(grant.obligations, grant.scopes) for grant in grants]
    if connection.terms is None:
        known = connection.seen_obligations if how_received.obligations is None else how_received.obligations
        if known is None:
            known = FORCES.get(request.action, ())
        sources.append(ObligationList(known, connection.listed_scopes, both_directions=True))
    # A query's own size is within the limit that we cannot see, so it is a safe stand-in for it.
    defaults = {"max_tokens": request.max_tokens} if isinstance(request, Query) else {}
    obligations = tuple(
        obligation for source in sources for obligation in obligations_for(request.action, source, defaults)
    )
    check_meetable(obligations, on_text=isinstance(request, Chat) and not how_received.data_answers)
    return tuple(dict.fromkeys(obligations))


def _outside_terms(connection: Connection, request: Request, now: float) -> Deny:
    if request.project is None:
        return Deny("Chat is not shared.", NOT_SHARED)
    shared = shared_projects(connection)
    if request.project in shared:
        # The peer goes by the old terms until it accepts a narrowing.
        may_search = isinstance(request, Query) and shares(connection, Search(request.project, "…"), now)
        reason = f"The terms for project {request.project} do not allow that."
        return Deny(reason, NOT_SHARED, instead=Search.action if may_search else "")
    return Deny(only_words(shared), NOT_SHARED, other_project=True)


def _is_resource_of(claimed: object, request: Request) -> bool:
    """Whether the resource that the gateway judged is the one that the request would reach."""
    if isinstance(claimed, str):
        claimed = dict(zip(("type", "id"), claimed.split(":", 1), strict=False))
    if not isinstance(claimed, dict):
        return False
    if isinstance(request, UseTool):
        return (claimed.get("type"), claimed.get("id")) == (TOOL, request.project)
    types = (SERVED[request.action].resource_type, *([NOTES_COLLECTION] if request.project else []))
    attrs = claimed.get("attrs")
    projects = [attrs["project_id"]] if isinstance(attrs, dict) and "project_id" in attrs else []
    expected = request.project or "self"
    return claimed.get("type") in types and all(name == expected for name in (claimed.get("id"), *projects))
