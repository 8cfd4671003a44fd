"""What a peer could get, found by putting the smallest request of each kind to the gate itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum

from msgspec.structs import replace

from arp_desktop.policy.access import EffectiveLabels, Withheld, why_withheld
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.gate import AskOwner, Deny, HowReceived, Pass, Verdict, admit, why_closed
from arp_desktop.policy.obligations import Aggregate, of_kind
from arp_desktop.policy.permits import sample_lookups, scopes_permit
from arp_desktop.policy.requests import Chat, Query, Read, Request, Search
from arp_desktop.wording import joined

_WAYS = {Search.action: "searching", Read.action: "reading", Query.action: "querying"}


class Visibility(IntEnum):
    """From the most open to the least."""

    VISIBLE = 0
    ASKS_FIRST = 1
    HELD_BACK = 2


@dataclass(frozen=True)
class NoteVisibility:
    level: Visibility
    why: str


@dataclass(frozen=True, kw_only=True)
class PeerView:
    """What can be had through some connections. `of_note` and `of_chat` need at least one."""

    connections: Sequence[Connection]
    served: Collection[str]
    now: float
    sharing_paused: bool
    # Before a grant is compiled its scopes stand in for it, so what is outside them is denied, not asked.
    scopes_are_terms: bool = False

    def of_note(self, labels: EffectiveLabels) -> NoteVisibility:
        """Returns the most that any of the connections allows for a note with these labels."""
        visibilities = (self._of_note_on(connection, labels) for connection in self.connections)
        return min(visibilities, key=lambda visibility: visibility.level)

    def of_chat(self) -> Visibility:
        return min(_visibility(self._verdict(connection, Chat("?"))) for connection in self.connections)

    def readers(self, project: str) -> list[Connection]:
        """The connections that can look into a project without the owner being asked."""
        return [
            connection
            for connection in self.connections
            if Visibility.VISIBLE in map(_visibility, self._lookups(connection, project).values())
        ]

    def _lookups(self, connection: Connection, project: str) -> dict[str, Verdict]:
        requests = (request for request in sample_lookups(project) if request.action in self.served)
        return {request.action: self._verdict(connection, request) for request in requests}

    def _of_note_on(self, connection: Connection, labels: EffectiveLabels) -> NoteVisibility:
        if not (project := labels.project):
            return _held(Withheld.PRIVATE)
        verdicts = self._lookups(connection, project)
        if not verdicts:
            return NoteVisibility(Visibility.HELD_BACK, "The agent serves no searches.")
        best = min(verdicts.values(), key=_visibility)
        if isinstance(best, Deny):
            return NoteVisibility(Visibility.HELD_BACK, best.reason)
        if withheld := why_withheld(labels, project, connection.tiers(project)):
            return _held(withheld)
        if isinstance(best, AskOwner):
            return NoteVisibility(Visibility.ASKS_FIRST, best.why)
        passed = {action: verdict for action, verdict in verdicts.items() if isinstance(verdict, Pass)}
        ways = joined((_WAYS[action] for action in passed), "or")
        only_counts = all(of_kind(verdict.obligations, Aggregate) for verdict in passed.values())
        return NoteVisibility(Visibility.VISIBLE, f"By {ways}{', as a count only' if only_counts else ''}.")

    def _verdict(self, connection: Connection, request: Request) -> Verdict:
        if refusal := why_closed(connection, connection.peer, self.now, self.sharing_paused):
            return refusal
        if self.scopes_are_terms and not scopes_permit(connection.listed_scopes, request):
            return Deny("Its project is not shared.")
        # A live request gets at least as far as a queued one.
        return admit(connection, request, HowReceived(connection.seen_obligations or ()), self.now)


def in_force(connection: Connection) -> Connection:
    """Returns the connection as it will be once accepted, confirmed or resumed. An ended one stays so."""
    connection = replace(connection, unconfirmed=None)
    if connection.hold == "paused":
        return replace(connection, hold=None, listed=True, why_unlisted=None)
    if connection.known_to_gateway:
        return replace(connection, why_unlisted=None)
    return connection if connection.was_accepted else replace(connection, listed=True)


def _visibility(verdict: Verdict) -> Visibility:
    if isinstance(verdict, Deny):
        return Visibility.HELD_BACK
    return Visibility.ASKS_FIRST if isinstance(verdict, AskOwner) else Visibility.VISIBLE


def _held(why: Withheld) -> NoteVisibility:
    return NoteVisibility(Visibility.HELD_BACK, f"{why.capitalize()}.")
