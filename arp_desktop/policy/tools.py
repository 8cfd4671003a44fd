"""Whether signed policies cover a tool call, and which scopes' obligations then bind it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import msgspec

from arp_desktop.policy.cedar import BadPolicy, Decision, Entity, Question, parse, plain_values, policy_set
from arp_desktop.policy.requests import TOOL_SCOPES, UseMutatingTool, UseTool
from arp_desktop.policy.scope_effects import FORCES
from arp_desktop.policy.scopes import SERVED
from arp_desktop.protocol.encoding import Json

TOOL_ACTION = "invoke_tool"
TOOL = "Tool"

_DAILY_COUNT = "requests_last_day"
_RESOURCE_ID = {".": {"left": {"Var": "resource"}, "attr": "id"}}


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
    """With no `nth_today`, a policy that has a daily limit permits nothing."""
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


def scopes_binding(policies: tuple[str, ...], asker: str, connection_id: str, call: Call) -> list[str]:
    """The scopes that a permitted call may come under. The first is the one that it is counted for."""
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
    """What Cedar cannot hold stands as `true`: left out, 1000.5 would slip past `context has amount && …`."""
    given = {str(name): value for name, value in args.items() if value is not None and name != _DAILY_COUNT}
    return dict.fromkeys(given, True) | plain_values(given)


@lru_cache(maxsize=256)
def _as_meant(policies: tuple[str, ...]) -> tuple[str, ...]:
    """The catalog writes `resource.id in ["a"]`, which errors, since Cedar's `in` is for entities."""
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
