"""What a peer could get, found by putting the smallest request of each kind to the gate itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum

from msgspec.structs import replace

from arp_desktop.policy.access import EffectiveLabels, Withheld, why_withheld
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.gate import (
    AskOwner,
    Deny,
    HowReceived,
    Pass,
    Verdict,
    admit,
    asking_first,
    why_closed,
)
from arp_desktop.policy.obligations import Aggregate, of_kind
from arp_desktop.policy.permits import sample_lookups, scopes_permit, shared_projects
from arp_desktop.policy.requests import Chat, Query, Read, Request, Search
from arp_desktop.wording import joined, only_words

_WAYS = {Search.action: "searching", Read.action: "reading", Query.action: "asking"}


class Visibility(IntEnum):
    """From the most open to the least."""

    VISIBLE = 0
    ASKS_FIRST = 1
    HELD_BACK = 2


@dataclass(frozen=True)
class NoteVisibility:
    level: Visibility
    why: str


# Stands for one connection's "Only alpha is shared", which need not be true of the peer.
_OTHER_PROJECT = NoteVisibility(Visibility.HELD_BACK, "Its project is not shared.")


@dataclass(frozen=True, kw_only=True)
class PeerView:
    """What can be had through some connections. `of_note` and `of_chat` need at least one."""

    connections: Sequence[Connection]
    served: Collection[str]
    now: float
    sharing_paused: bool
    ask_first: bool = False
    # The id of one whose grant is not compiled yet. What is outside its scopes is denied, not asked.
    uncompiled: str | None = None

    def of_note(self, labels: EffectiveLabels) -> NoteVisibility:
        """Returns the most that any of the connections allows for a note with these labels."""
        # A closed connection gives the reason only where none is open.
        connections = [each for each in self.connections if not self._why_closed(each)] or self.connections
        visibilities = (self._of_note_on(connection, labels) for connection in connections)
        best = min(visibilities, key=lambda visibility: (visibility.level, visibility is _OTHER_PROJECT))
        if best is not _OTHER_PROJECT:
            return best
        if any(each.terms is None for each in connections):
            return best
        shared = dict.fromkeys(project for each in connections for project in shared_projects(each))
        return NoteVisibility(Visibility.HELD_BACK, only_words(list(shared)))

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
            if best.other_project:
                return _OTHER_PROJECT
            return NoteVisibility(Visibility.HELD_BACK, best.reason)
        if withheld := why_withheld(labels, project, connection.tiers(project)):
            return _held(withheld)
        if isinstance(best, AskOwner):
            return NoteVisibility(Visibility.ASKS_FIRST, best.why)
        passed = {action: verdict for action, verdict in verdicts.items() if isinstance(verdict, Pass)}
        ways = joined((_WAYS[action] for action in passed), "or")
        only_counts = all(of_kind(verdict.obligations, Aggregate) for verdict in passed.values())
        return NoteVisibility(Visibility.VISIBLE, f"By {ways}{', as a count only' if only_counts else ''}.")

    def _why_closed(self, connection: Connection) -> Deny | None:
        return why_closed(connection, connection.peer, self.now, self.sharing_paused)

    def _verdict(self, connection: Connection, request: Request) -> Verdict:
        if refusal := self._why_closed(connection):
            return refusal
        if connection.id == self.uncompiled and not scopes_permit(connection.listed_scopes, request):
            return Deny(_OTHER_PROJECT.why, other_project=True)
        # A live request gets at least as far as a queued one.
        verdict = admit(connection, request, HowReceived(connection.seen_obligations or ()), self.now)
        return asking_first(verdict) if self.ask_first and not isinstance(verdict, Deny) else verdict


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
