"""Whether signed policies, or a bare list of scopes, cover a request."""

import re
from collections.abc import Iterable
from functools import lru_cache

from arp_desktop.policy.cedar import BadPolicy, Decision, Entity, Question, policy_set
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.requests import Query, Read, Request, Search
from arp_desktop.policy.scope_effects import with_implied
from arp_desktop.policy.scopes import DEFAULT_MAX_TOKENS, FULL_ACCESS, SERVED
from arp_desktop.protocol.grant import Grant, ScopeSelection

# The official guide writes grants on this type, with `resource.project_id == "alpha"`.
NOTES_COLLECTION = "NotesCollection"

_QUOTED = re.compile(r'"([^"\\]{1,256})"')


def grant_permits(grant: Grant, asker: str, connection_id: str, request: Request) -> Decision:
    tokens = request.max_tokens if isinstance(request, Query) else None
    return _decide(grant.policies, asker, connection_id, request.action, request.project, tokens)


def scopes_permit(scopes: Iterable[ScopeSelection], request: Request) -> bool:
    project_param = SERVED[request.action].project_param
    for scope in with_implied(scopes):
        if scope.id == FULL_ACCESS:
            return True
        if scope.id == request.action and (
            not project_param or scope.params.get(project_param) == request.project
        ):
            most_tokens = str(scope.params.get("max_tokens", DEFAULT_MAX_TOKENS))
            if not isinstance(request, Query) or (
                re.fullmatch("[0-9]{1,18}", most_tokens) and request.max_tokens <= int(most_tokens)
            ):
                return True
    return False


def sample_lookups(project: str) -> tuple[Search, Read, Query]:
    """The least that one can ask of a project in each way, to learn what a grant covers."""
    return Search(project, "?"), Read(project, "?"), Query(project, "?", max_tokens=1)


def shared_projects(connection: Connection) -> list[str]:
    """Those that its policies name and open. Full access opens them all and names none."""
    terms, narrowed, asking = connection.terms, connection.narrowed_to, (connection.peer, connection.id)
    shared = _projects_named(terms.policies, *asking) if terms else ()
    return [each for each in shared if not narrowed or each in _projects_named(narrowed.policies, *asking)]


@lru_cache(maxsize=256)
def _projects_named(policies: tuple[str, ...], asker: str, connection_id: str) -> tuple[str, ...]:
    def opens(project: str) -> bool:
        lookups = sample_lookups(project)
        return any(grant_permits(Grant(policies), asker, connection_id, each).allowed for each in lookups)

    if opens("\0"):
        return ()
    return tuple(sorted(filter(opens, set(_QUOTED.findall("\n".join(policies))))))


@lru_cache(maxsize=4096)
def _decide(
    policies: tuple[str, ...],
    asker: str,
    connection_id: str,
    action: str,
    project: str | None,
    tokens: int | None,
) -> Decision:
    scope = SERVED[action]
    principal = Entity("Agent", asker, {"connection_id": connection_id})
    if project is None:
        resources = [Entity(scope.resource_type, "self")]
    else:
        attrs = {"id": project, "project_id": project}
        resources = [Entity(kind, project, attrs) for kind in (scope.resource_type, NOTES_COLLECTION)]
    context = {} if tokens is None else {"requested_tokens": tokens}
    try:
        return policy_set(policies).decide(
            *(Question(principal, scope.cedar_action, r, context) for r in resources)
        )
    except BadPolicy:
        return Decision(allowed=False)
