"""The scopes and presets on offer: the cloud's ids, parameters and Cedar, in our own words."""

import msgspec

from arp_desktop.policy.requests import Chat, Query, Read, Search
from arp_desktop.policy.scope_effects import FORCES, IMPLIES
from arp_desktop.policy.scopes import DEFAULT_MAX_TOKENS, FULL_ACCESS, SERVED, Risk, Scope
from arp_desktop.protocol.encoding import Json

TOOL_ACTION = "invoke_tool"
TOOL_SCOPES = READ_TOOLS, MUTATING_TOOLS = "tools.invoke.read", "tools.invoke.mutating"

# No agent of ours serves it, so it shows what a peer is told in that case.
_TASKS = Scope("tasks.list", "list", "Project", "project_id", "low", "list the tasks of project {project}")
# The scopes that name one action on one resource.
TARGETED = SERVED | {_TASKS.id: _TASKS}

_TOOL_LIST = {"name": "tool_allowlist", "type": "ToolIDList", "required": True, "validation": "at-least-one"}
_LISTED_TOOL = "resource.id in {{tool_allowlist_json}}"
_USER_PICKS = "<user-picks>"


def _integer(name: str, default: int, validation: str) -> Json:
    return {"name": name, "type": "Integer", "required": True, "default": default, "validation": validation}


def _permit(action: str | None, resource: str, *conditions: str) -> str:
    head = ",\n  ".join(
        (
            'principal == Agent::"{{audience_did}}"',
            f'action == Action::"{action}"' if action else "action",
            resource,
        )
    )
    when = " when {\n  " + " &&\n  ".join(conditions) + "\n}" if conditions else ""
    return f"permit (\n  {head}\n){when};\n"


def _entry(scope_id: str, label: str, category: str, risk: Risk, can: str, cedar: str, *params: Json) -> Json:
    """`can` completes "The peer can…"."""
    return {
        "id": scope_id,
        "version": "1.0.0",
        "label": label,
        "description": f"The peer can {can}.",
        "category": category,
        "risk": risk,
        "parameters": list(params),
        "cedar_template": cedar,
        "consent_text_template": f"Let the peer {can}.",
        "obligations_forced": msgspec.to_builtins(list(FORCES.get(scope_id, ()))),
        "implies": list(IMPLIES.get(scope_id, ())),
        "conflicts_with": [],
        "step_up_required": scope_id in (FULL_ACCESS, MUTATING_TOOLS),
    }


def _targeted(scope_id: str, label: str, category: str, operator: str, limit: Json | None = None) -> Json:
    scope = TARGETED[scope_id]
    resource_id, params, conditions = "self", [], []
    if scope.project_param:
        resource_id = "{{" + scope.project_param + "}}"
        params.append({"name": scope.project_param, "type": "ProjectID", "required": True})
    if limit:
        params.append(limit)
        conditions.append("context.requested_tokens <= {{" + limit["name"] + "}}")
    resource = f'resource {operator} {scope.resource_type}::"{resource_id}"'
    cedar = _permit(scope.cedar_action, resource, *conditions)
    can = scope.wording.replace("project {project}", "one project")
    entry = _entry(scope_id, label, category, scope.risk, can, cedar, *params)
    return entry | {"consent_text_template": f"Let the peer {scope.words(resource_id)}."}


CATALOG: dict[str, Json] = {
    entry["id"]: entry
    for entry in (
        _targeted(Search.action, "Search a project's notes", "notes", "in"),
        _targeted(Read.action, "Read a project's notes", "notes", "in"),
        _targeted(
            Query.action,
            "Ask about a project",
            "notes",
            "==",
            _integer("max_tokens", DEFAULT_MAX_TOKENS, "100..50000"),
        ),
        _targeted(Chat.action, "Chat", "messaging", "=="),
        _targeted(_TASKS.id, "See a project's tasks", "tasks", "in"),
        _entry(
            READ_TOOLS,
            "Use tools that only read",
            "tools",
            "medium",
            "use the tools that you list, if they change nothing",
            _permit(TOOL_ACTION, "resource == Tool", _LISTED_TOOL, "resource.readonly == true"),
            _TOOL_LIST,
        ),
        _entry(
            MUTATING_TOOLS,
            "Use tools that change things",
            "tools",
            "high",
            "use the tools that you list, up to a daily limit, even if they change things",
            _permit(
                TOOL_ACTION, "resource == Tool", _LISTED_TOOL, "context.requests_last_day <= {{max_per_day}}"
            ),
            _TOOL_LIST,
            _integer("max_per_day", 20, "1..1000"),
        ),
        _entry(
            FULL_ACCESS,
            "Everything",
            "delegation",
            "critical",
            "ask for anything in any project, and chat",
            _permit(None, "resource"),
        ),
    )
}

BUNDLES: list[Json] = [
    {
        "id": "bundle.project_collaboration.v1",
        "label": "Project collaboration",
        "description": "The peer can list one project's tasks, and search and read its notes.",
        "scopes": [
            {"id": scope_id, "params": {TARGETED[scope_id].project_param: _USER_PICKS}}
            for scope_id in (_TASKS.id, Search.action, Read.action)
        ],
        "needsParams": True,
    },
    {
        "id": "bundle.trusted_full_access.v1",
        "label": "Full access",
        "description": "The peer can ask for anything. Choose it only between agents of your own.",
        "scopes": [{"id": FULL_ACCESS, "params": {}}],
        "needsParams": False,
    },
]
