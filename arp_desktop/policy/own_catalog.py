"""The scopes that we serve, as a catalog: the cloud's ids, parameters and Cedar, in our own words."""

import msgspec

from arp_desktop.control.consent import Risk
from arp_desktop.policy.catalog import Catalog, CatalogParameter, CatalogScope
from arp_desktop.policy.requests import Chat, Query, Read, Search, UseMutatingTool, UseTool
from arp_desktop.policy.scope_effects import FORCES, IMPLIES
from arp_desktop.policy.scopes import DEFAULT_MAX_TOKENS, FULL_ACCESS, SERVED, Scope
from arp_desktop.policy.tools import TOOL_ACTION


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
    """`can` completes "The peer can…"."""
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
    """For a scope that names one action on one resource."""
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
