"""Turns chosen scopes into the Cedar text that the cloud would write for them."""

import json
import re
from collections.abc import Sequence

from arp_desktop.errors import Problem
from arp_desktop.local_gateway.catalog import CATALOG
from arp_desktop.policy.cedar import check_limits
from arp_desktop.policy.scope_effects import FORCES, with_implied
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.grant import Grant, ScopeSelection
from arp_desktop.protocol.names import is_did


def compile_grant(selections: Sequence[ScopeSelection], audience_did: str) -> Grant:
    """A scope chosen twice counts once, with its last parameters."""
    if not is_did(audience_did):
        raise Problem("The audience is not a DID.")
    scopes = with_implied({selection.id: selection for selection in selections}.values())
    policies = tuple(_policy(scope, audience_did) for scope in scopes)
    check_limits(policies)
    obligations = tuple(forced for scope in scopes for forced in FORCES.get(scope.id, ()))
    return Grant(policies, obligations, tuple(selections))


def _policy(selection: ScopeSelection, audience_did: str) -> str:
    if selection.id not in CATALOG:
        raise Problem(f"The gateway on this computer has no scope {selection.id[:80]!r}.")
    entry = CATALOG[selection.id]
    values = {"audience_did": audience_did}
    for parameter in entry["parameters"]:
        given = selection.params.get(parameter["name"])
        values[parameter["name"]] = _literal(parameter, parameter.get("default") if given is None else given)
    template = entry["cedar_template"].strip().replace("resource == Tool", "resource is Tool")
    return re.sub(r"\{\{(\w+?)(?:_json)?\}\}", lambda placeholder: values[placeholder[1]], template)


def _literal(parameter: Json, value: object) -> str:
    match parameter["type"]:
        case "ProjectID" if _stays_text(value):
            return str(value)
        case "ToolIDList" if isinstance(value, list) and value and all(map(_stays_text, value)):
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        case "Integer" if re.fullmatch(r"[0-9]{1,9}", str(value)):
            least, most = map(int, parameter["validation"].split(".."))
            if least <= (number := int(str(value))) <= most:
                return str(number)
    raise Problem(f"The parameter {parameter['name']} is missing, out of range or not plain text.")


def _stays_text(value: object) -> bool:
    """Whether it can stand between Cedar's quotes as it is."""
    return (
        isinstance(value, str) and value.isprintable() and bool(value.strip()) and not set(value) & set('"\\')
    )
