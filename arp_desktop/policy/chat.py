"""How far a chat message reaches: the agent's whole model, or only the notes that the connection shares."""

from collections.abc import Iterable, Iterator

from arp_desktop.policy.connection import Connection
from arp_desktop.policy.obligations import scopes_forcing
from arp_desktop.policy.permits import (
    grant_permits,
    permits_anything,
    permits_only_chat,
    scopes_permit,
    shared_projects,
)
from arp_desktop.policy.requests import Chat, Query, Question, Search
from arp_desktop.policy.scopes import FULL_ACCESS, SERVED


def reaches_model(connection: Connection) -> bool:
    """Whether a chat, where the terms allow one, goes to the whole model. Else it is a `Question`."""
    if connection.chat == "whole_model" or has_full_access(connection):
        return True
    return connection.chat != "narrow" and _grants_only_chat(connection)


def opens_model_on_listing_alone(connection: Connection) -> bool:
    """Whether all that opens the whole model is a listing of chat alone, which may not be our grant."""
    known = connection.terms is not None or connection.listing_is_our_grant or connection.chat is not None
    return not known and _grants_only_chat(connection)


def may_grant_chat(connection: Connection) -> bool:
    """Terms that this app has not seen may grant anything."""
    terms = connection.terms
    return terms is None or grant_permits(terms, connection.peer, connection.id, Chat("?")).allowed


def has_narrow_chat(connection: Connection) -> bool:
    return may_grant_chat(connection) and not reaches_model(connection)


def has_full_access(connection: Connection) -> bool:
    grants = filter(None, (connection.terms, connection.narrowed_to))
    if not all(permits_anything(grant.policies, connection.peer, connection.id) for grant in grants):
        return False
    if connection.terms is not None:
        return True
    # The listing may be the peer's grant to us. Then the chat scope's limit shows that ours is a smaller one.
    ours = connection.listing_is_our_grant or Chat.action not in _traces_of_scopes(connection)
    return ours and FULL_ACCESS in _listed(connection)


def as_question(connection: Connection, chat: Chat, projects: Iterable[str], now: float) -> Question:
    """Gives a chat the look-up that the peer could make itself, for each project that is shared with it.

    `projects` are the agent's, for terms that open all of them and name none.
    """
    listed = (
        scope.params.get(SERVED[scope.id].project_param or "")
        for scope in connection.listed_scopes
        if scope.id in SERVED
    )
    named = (*projects, *shared_projects(connection), *listed, *(a.project for a in connection.allowances))
    lookups = (
        next((each for each in _lookups(project) if shares(connection, each, now)), None)
        for project in sorted({name for name in named if isinstance(name, str) and name})
    )
    return Question(chat.text, tuple(filter(None, lookups)))


def shares(connection: Connection, lookup: Search | Query, now: float) -> bool:
    """Whether we know that the peer may make this look-up. The gateway has judged only the chat."""
    grants = filter(None, (connection.terms, connection.narrowed_to))
    if not all(grant_permits(grant, connection.peer, connection.id, lookup).allowed for grant in grants):
        return False
    return (
        connection.terms is not None
        or has_full_access(connection)
        or (connection.listing_is_our_grant and scopes_permit(connection.listed_scopes, lookup))
        or any(each.covers(lookup.action, lookup.project, now) for each in connection.allowances)
    )


def _lookups(project: str) -> Iterator[Search | Query]:
    """The ways to look into a project, the one that gives the most first."""
    yield Query(project, "…", max_tokens=1000)
    yield Search(project, "…")
    # The least that the catalog lets a grant name.
    yield Query(project, "…", max_tokens=100)


def _grants_only_chat(connection: Connection) -> bool:
    grants = filter(None, (connection.terms, connection.narrowed_to))
    if not all(permits_only_chat(grant.policies) for grant in grants):
        return False
    if connection.terms is not None:
        return True
    # The listing may be the peer's grant to us, and then nothing shows all that ours has. Chat alone is one
    # policy, so the first live request tells whose it is. The gate asks about a queued one before that.
    in_return = connection.passed_by_other_policy or not _traces_of_scopes(connection) <= {Chat.action}
    return (connection.listing_is_our_grant or not in_return) and _listed(connection) == {Chat.action}


def _listed(connection: Connection) -> set[str]:
    """The ids of the scopes that the gateway lists, unless they are known to be the peer's grant."""
    return set() if connection.role == "acceptor" else {scope.id for scope in connection.listed_scopes}


def _traces_of_scopes(connection: Connection) -> set[str]:
    """The scopes, of either direction, that may have forced one of the gateway's obligations."""
    return {scope for each in connection.seen_obligations or () for scope in scopes_forcing(each)}
