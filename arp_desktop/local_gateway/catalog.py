"""The scopes and presets on offer: those that we serve, and a few more of the cloud's."""

from msgspec.structs import replace

from arp_desktop.policy.catalog import USER_PICKS, Catalog, CatalogParameter
from arp_desktop.policy.own_catalog import OWN_CATALOG, entry, integer, permit, targeted
from arp_desktop.policy.requests import Read, Search
from arp_desktop.policy.scopes import FULL_ACCESS, SERVED, Scope
from arp_desktop.protocol.encoding import Json

TOOL_ACTION = "invoke_tool"
TOOL_SCOPES = READ_TOOLS, MUTATING_TOOLS = "tools.invoke.read", "tools.invoke.mutating"

# No agent of ours serves it, so it shows what a peer is told in that case.
_TASKS = Scope("tasks.list", "list", "Project", "project_id", "low", "list the tasks of project {project}")
# The scopes that name one action on one resource.
TARGETED = SERVED | {_TASKS.id: _TASKS}

_TOOL_LIST = CatalogParameter("tool_allowlist", "ToolIDList", required=True, validation="at-least-one")
_LISTED_TOOL = "resource.id in {{tool_allowlist_json}}"

_READ_TOOLS = entry(
    READ_TOOLS,
    "Use tools that only read",
    "tools",
    "medium",
    "use the tools that you list, if they change nothing",
    permit(TOOL_ACTION, "resource == Tool", _LISTED_TOOL, "resource.readonly == true"),
    _TOOL_LIST,
)
_MUTATING_TOOLS = entry(
    MUTATING_TOOLS,
    "Use tools that change things",
    "tools",
    "high",
    "use the tools that you list, up to a daily limit, even if they change things",
    permit(TOOL_ACTION, "resource == Tool", _LISTED_TOOL, "context.requests_last_day <= {{max_per_day}}"),
    _TOOL_LIST,
    integer("max_per_day", 20, "1..1000"),
)

CATALOG = Catalog(
    (
        *OWN_CATALOG.scopes,
        targeted(_TASKS, "See a project's tasks", "tasks", "in"),
        _READ_TOOLS,
        replace(_MUTATING_TOOLS, step_up_required=True),
    )
)

BUNDLES: list[Json] = [
    {
        "id": "bundle.project_collaboration.v1",
        "label": "Project collaboration",
        "description": "The peer can list one project's tasks, and search and read its notes.",
        "scopes": [
            {"id": scope_id, "params": {TARGETED[scope_id].project_param: USER_PICKS}}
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
