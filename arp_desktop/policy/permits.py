"""Whether signed policies, or a bare list of scopes, cover a peer's request or a bot's call."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import msgspec

from arp_desktop.policy.cedar import BadPolicy, Decision, Entity, Question, parse, plain_values, policy_set
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.requests import (
    TOOL_SCOPES,
    Chat,
    Query,
    Read,
    Request,
    Search,
    UseMutatingTool,
    UseTool,
)
from arp_desktop.policy.scopes import DEFAULT_MAX_TOKENS, FORCES, FULL_ACCESS, SERVED, with_implied
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.grant import Grant, ScopeSelection

# The official guide writes grants on this type, with `resource.project_id == "alpha"`.
NOTES_COLLECTION = "NotesCollection"

TOOL_ACTION = "invoke_tool"
TOOL = "Tool"

_QUOTED = re.compile(r'"([^"\\]{1,256})"')


_DAILY_COUNT = "requests_last_day"
_RESOURCE_ID = {".": {"left": {"Var": "resource"}, "attr": "id"}}

# Requests from a peer


def grant_permits(grant: Grant, asker: str, connection_id: str, request: Request) -> Decision:
    """Puts a request to the grant's Cedar policies."""
    tokens = request.max_tokens if isinstance(request, Query) else None
    return _decide(grant.policies, asker, connection_id, request.action, request.project, tokens)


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


def scopes_permit(scopes: Iterable[ScopeSelection], request: Request) -> bool:
    """Whether one of the scopes, or one that they imply, covers the request."""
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
    """Makes the smallest search, read and query of a project, to learn what a grant covers."""
    return Search(project, "?"), Read(project, "?"), Query(project, "?", max_tokens=1)


def shared_projects(connection: Connection) -> list[str]:
    """Lists the projects that the terms name and open. Full access opens them all and names none."""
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


@lru_cache(maxsize=256)
def permits_anything(policies: tuple[str, ...], asker: str, connection_id: str) -> bool:
    """Whether they give full access, shown by permitting an action that no scope names."""
    unheard_of = Call("unheard_of", Entity("UnheardOf", "unheard_of"), {})
    return call_permitted(policies, asker, connection_id, unheard_of, None).allowed


@lru_cache(maxsize=256)
def permits_only_chat(policies: tuple[str, ...]) -> bool:
    try:
        permits = [each for text in policies for each in parse(text) if each["effect"] == "permit"]
    except BadPolicy:
        return False
    chat = {"type": "Action", "id": SERVED[Chat.action].cedar_action}
    return all(each["action"].get("entities", [each["action"].get("entity")]) == [chat] for each in permits)


# Calls that a with_arp bot makes for a peer


@dataclass(frozen=True)
class Call:
    """What an agent is about to do for a peer, in Cedar's terms."""

    action: str
    resource: Entity
    context: Mapping[str, Any]

    @classmethod
    def of_tool(cls, name: str, args: Mapping[str, Any]) -> "Call":
        return cls(name, Entity(TOOL, name), args)


def call_permitted(
    policies: tuple[str, ...], asker: str, connection_id: str, call: Call, nth_today: int | None
) -> Decision:
    """Puts a call to the policies. With no `nth_today`, one that has a daily limit permits nothing."""
    # Whoever lists a tool as read-only vouches for that, unless the agent knows better.
    attrs = {"readonly": True} if call.resource.type == TOOL else {}
    resource = replace(call.resource, attrs=attrs | call.resource.attrs | {"id": call.resource.id})
    context = _context(call.context) | ({} if nth_today is None else {_DAILY_COUNT: nth_today})
    by_name = resource.type == TOOL and call.action == resource.id
    principal = Entity("Agent", asker, {"connection_id": connection_id})
    actions = (call.action, TOOL_ACTION) if by_name else (call.action,)
    try:
        return policy_set(_as_meant(policies)).decide(
            *(Question(principal, action, resource, context) for action in actions)
        )
    except (BadPolicy, UnicodeError):
        return Decision(allowed=False)


def could_permit(policies: tuple[str, ...], asker: str, connection_id: str, call: Call) -> bool:
    """Whether to offer a model a tool: its bare call is permitted, or a policy on it looks at arguments."""
    return call_permitted(policies, asker, connection_id, call, 1).allowed or any(
        call.resource.id in _QUOTED.findall(policy) and "context" in policy for policy in policies
    )


def scopes_binding(policies: tuple[str, ...], asker: str, connection_id: str, call: Call) -> list[str]:
    """Lists the scopes that a permitted call may come under. The first is the one that it counts for."""
    if call.resource.type == TOOL:
        mutating = replace(call, resource=replace(call.resource, attrs={"readonly": False}))
        as_listed, as_mutating = (
            call_permitted(policies, asker, connection_id, each, None).allowed for each in (call, mutating)
        )
        return [UseTool.action if as_listed and not as_mutating else UseMutatingTool.action]
    target = (call.action, call.resource.type)
    if served := [s.id for s in SERVED.values() if (s.cedar_action, s.resource_type) == target]:
        return served
    # We have no table of the other scopes' actions, so it may be any of them.
    return [call.action, *(scope for scope in FORCES if scope not in SERVED and scope not in TOOL_SCOPES)]


def _context(args: Mapping[str, Any]) -> Json:
    """Makes Cedar's context from a call's arguments.

    What Cedar cannot hold stands as `true`: left out, 1000.5 would slip past `context has amount && …`.
    """
    given = {str(name): value for name, value in args.items() if value is not None and name != _DAILY_COUNT}
    return dict.fromkeys(given, True) | plain_values(given)


@lru_cache(maxsize=256)
def _as_meant(policies: tuple[str, ...]) -> tuple[str, ...]:
    """Mends the catalog's `resource.id in ["a"]`, which errors, since Cedar's `in` is for entities."""
    return tuple(map(_policy_as_meant, policies))


def _policy_as_meant(text: str) -> str:
    import cedarpy

    with suppress(BadPolicy, ValueError):
        signed = parse(text)
        if (meant := _with_contains(signed)) != signed:
            whole = {"staticPolicies": dict(enumerate(meant)), "templates": {}, "templateLinks": []}
            return cedarpy.policies_from_json_str(msgspec.json.encode(whole).decode())
    return text


def _with_contains(node: Any) -> Any:
    match node:
        case {"in": {"left": left, "right": {"Set": _} as listed}} if left == _RESOURCE_ID:
            return {"contains": {"left": listed, "right": left}}
        case dict():
            return {name: _with_contains(value) for name, value in node.items()}
        case list():
            return [*map(_with_contains, node)]
    return node
