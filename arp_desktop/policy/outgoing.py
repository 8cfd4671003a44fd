"""Our own requests: their body, and the connection that they fit."""

from collections.abc import Sequence

import msgspec

from arp_desktop.control.messages import TEXT_PARAMETERS
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.permits import grant_permits, scopes_permit
from arp_desktop.policy.requests import ACTIONS, Query, action_of, read_request
from arp_desktop.protocol.encoding import Json

_USUAL_TOKENS = 4000


def request_body(text: str, action: str | None, params: Json) -> Json:
    if not action:
        return {"text": text}
    params = {
        name: str(value) if name in TEXT_PARAMETERS and isinstance(value, int | float) else value
        for name, value in params.items()
    }
    return params | {
        "action": action,
        "text": text or f"[arp:{action}] {msgspec.json.encode(params).decode()}",
    }


def addressed(body: Json, connection: Connection | None) -> Json:
    """With the connection's id, and the context without which the gateway denies a knowledge query."""
    if body.get("action") == Query.action:
        context = body.get("context")
        context = context if isinstance(context, dict) else {}
        tokens = body.get("max_tokens") or context.get("requested_tokens") or _tokens_within(connection)
        body = body | {"max_tokens": tokens, "context": {"requested_tokens": tokens} | context}
    return body | ({"connection_id": connection.id} if connection else {})


def best_connection(candidates: Sequence[Connection], our_did: str, body: Json) -> Connection | None:
    """The newest that we know allows the request; else the newest that might."""

    def likelihood(connection: Connection) -> int:
        granted = connection.granted_to_us
        try:
            request = read_request(addressed(body, connection)) if action_of(body) in ACTIONS else None
        except msgspec.ValidationError:
            request = None
        if granted and request:
            return 3 if grant_permits(granted, our_did, connection.id, request).allowed else 0
        scopes = (
            granted.scopes if granted else () if connection.role == "inviter" else connection.listed_scopes
        )
        fits = scopes_permit(scopes, request) if request else any(s.id == action_of(body) for s in scopes)
        return 2 if fits else 1

    return max(candidates, key=lambda each: (likelihood(each), each.created_at), default=None)


def _tokens_within(connection: Connection | None) -> int:
    if connection is None:
        return _USUAL_TOKENS
    scopes = connection.granted_to_us.scopes if connection.granted_to_us else connection.listed_scopes
    limits = [scope.params.get("max_tokens") for scope in scopes if scope.id == Query.action]
    return min([_USUAL_TOKENS, *(limit for limit in limits if isinstance(limit, int))])
