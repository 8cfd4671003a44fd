"""A console's scopes and presets. Every word and template in it is someone else's."""

import re
from typing import Annotated, Any

import msgspec

from arp_desktop.control.consent import Risk
from arp_desktop.policy.cedar import MAX_POLICY_LENGTH
from arp_desktop.policy.permits import TOOL_ACTION
from arp_desktop.policy.requests import Chat, Query, Read, Search, UseMutatingTool, UseTool
from arp_desktop.policy.scopes import DEFAULT_MAX_TOKENS, FORCES, FULL_ACCESS, IMPLIES, SERVED, Scope
from arp_desktop.protocol.grant import RawObligation, ScopeSelection

# In a preset, a parameter that the owner is to be asked for.
USER_PICKS = "<user-picks>"

_RANGE = re.compile(r"(-?[0-9]{1,15}(?:\.[0-9]+)?)\.\.(-?[0-9]{1,15}(?:\.[0-9]+)?)")


class CatalogParameter(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    required: bool = False
    default: Any = None
    validation: Any = None

    @property
    def is_project(self) -> bool:
        return self.type == "ProjectID"

    @property
    def is_list(self) -> bool:
        return self.type.endswith("List")

    @property
    def is_number(self) -> bool:
        return self.type in ("Integer", "Decimal")

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(map(str, self.validation)) if isinstance(self.validation, list) else ()

    @property
    def bounds(self) -> tuple[float, float] | None:
        found = _RANGE.fullmatch(str(self.validation))
        return (float(found[1]), float(found[2])) if found else None


class CatalogScope(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    version: str = "1.0.0"
    label: str
    description: str = ""
    category: str = ""
    risk: Risk
    parameters: tuple[CatalogParameter, ...] = ()
    cedar_template: Annotated[str, msgspec.Meta(max_length=MAX_POLICY_LENGTH)]
    consent_text_template: str = ""
    obligations_forced: tuple[RawObligation, ...] = ()
    implies: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()
    step_up_required: bool = False


class Bundle(msgspec.Struct, frozen=True):
    id: str
    label: str
    description: str
    scopes: tuple[ScopeSelection, ...]


class Catalog(msgspec.Struct, frozen=True):
    """In the owner API's shape."""

    scopes: Annotated[tuple[CatalogScope, ...], msgspec.Meta(max_length=1000)] = msgspec.field(name="catalog")
    bundles: tuple[Bundle, ...] = ()

    def get(self, scope_id: str) -> CatalogScope | None:
        return next((scope for scope in self.scopes if scope.id == scope_id), None)


def _integer(name: str, default: int, validation: str) -> CatalogParameter:
    return CatalogParameter(name, "Integer", required=True, default=default, validation=validation)


def permit(action: str | None, resource: str, *conditions: str) -> str:
    asker = 'principal == Agent::"{{audience_did}}"'
    head = ",\n  ".join((asker, f'action == Action::"{action}"' if action else "action", resource))
    when = " when {\n  " + " &&\n  ".join(conditions) + "\n}" if conditions else ""
    return f"permit (\n  {head}\n){when};\n"


def entry(
    scope_id: str, label: str, category: str, risk: Risk, can: str, cedar: str, *params: CatalogParameter
) -> CatalogScope:
    """Builds a scope of our own catalog. `can` completes "The peer can…"."""
    return CatalogScope(
        id=scope_id,
        label=label,
        description=f"The peer can {can}.",
        category=category,
        risk=risk,
        parameters=params,
        cedar_template=cedar,
        consent_text_template=f"Let the peer {can}.",
        obligations_forced=FORCES.get(scope_id, ()),
        implies=IMPLIES.get(scope_id, ()),
        step_up_required=scope_id in (FULL_ACCESS, UseMutatingTool.action),
    )


def targeted(
    scope: Scope, label: str, category: str, operator: str, limit: CatalogParameter | None = None
) -> CatalogScope:
    """Builds the catalog's entry for a scope that names one action on one resource."""
    resource_id, params, conditions = "self", [], []
    if scope.project_param:
        resource_id = "{{" + scope.project_param + "}}"
        params.append(CatalogParameter(scope.project_param, "ProjectID", required=True))
    if limit:
        params.append(limit)
        conditions.append("context.requested_tokens <= {{" + limit.name + "}}")
    resource = f'resource {operator} {scope.resource_type}::"{resource_id}"'
    cedar = permit(scope.cedar_action, resource, *conditions)
    can = scope.wording.replace("project {project}", "one project")
    return msgspec.structs.replace(
        entry(scope.id, label, category, scope.risk, can, cedar, *params),
        consent_text_template=f"Let the peer {scope.words(resource_id)}.",
    )


_TOOL_LIST = CatalogParameter("tool_allowlist", "ToolIDList", required=True, validation="at-least-one")
_LISTED_TOOL = "resource.id in {{tool_allowlist_json}}"

_READ_TOOLS = entry(
    UseTool.action,
    "Use tools that only read",
    "tools",
    "medium",
    "use the tools that you list, if they change nothing",
    permit(TOOL_ACTION, "resource == Tool", _LISTED_TOOL, "resource.readonly == true"),
    _TOOL_LIST,
)
_MUTATING_TOOLS = entry(
    UseMutatingTool.action,
    "Use tools that change things",
    "tools",
    "high",
    "use the tools that you list, up to a daily limit, even if they change things",
    permit(TOOL_ACTION, "resource == Tool", _LISTED_TOOL, "context.requests_last_day <= {{max_per_day}}"),
    _TOOL_LIST,
    _integer("max_per_day", 20, "1..1000"),
)

OWN_CATALOG = Catalog(
    (
        targeted(SERVED[Search.action], "Search a project's notes", "notes", "in"),
        targeted(SERVED[Read.action], "Read a project's notes", "notes", "in"),
        targeted(
            SERVED[Query.action],
            "Ask about a project",
            "notes",
            "==",
            _integer("max_tokens", DEFAULT_MAX_TOKENS, "100..50000"),
        ),
        targeted(SERVED[Chat.action], "Chat", "messaging", "=="),
        _READ_TOOLS,
        _MUTATING_TOOLS,
        entry(
            FULL_ACCESS,
            "Everything",
            "delegation",
            "critical",
            "ask for anything in any project, and chat",
            permit(None, "resource"),
        ),
    )
)
