"""The scopes and presets on offer: those that we serve, and one more of the cloud's."""

from arp_desktop.pairing.catalog import OWN_CATALOG, USER_PICKS, Catalog, targeted
from arp_desktop.policy.requests import Read, Search
from arp_desktop.policy.scopes import FULL_ACCESS, SERVED, Scope
from arp_desktop.protocol.encoding import Json

# No agent of ours serves it, so it shows what a peer is told in that case.
_TASKS = Scope("tasks.list", "list", "Project", "project_id", "low", "list the tasks of project {project}")
# The scopes that name one action on one resource.
TARGETED = SERVED | {_TASKS.id: _TASKS}

CATALOG = Catalog((*OWN_CATALOG.scopes, targeted(_TASKS, "See a project's tasks", "tasks", "in")))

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
