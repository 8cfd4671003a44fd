"""The scopes that this app serves. The cloud's catalog needs a sign-in, so the gate cannot rely on it."""

from dataclasses import dataclass

from arp_desktop.control.consent import Risk
from arp_desktop.policy.requests import TOOL_SCOPES, Chat, Query, Read, Search

FULL_ACCESS = "system.trusted.full_access"
# What knowledge.query allows when its selection gives no max_tokens.
DEFAULT_MAX_TOKENS = 8000


@dataclass(frozen=True)
class Scope:
    id: str
    cedar_action: str
    resource_type: str
    # The parameter that names the project; without one the resource's id is "self".
    project_param: str | None
    risk: Risk
    # Completes "Mythos asked to…".
    wording: str

    def words(self, project: object = None) -> str:
        return self.wording.format(project=project)


SERVED = {
    scope.id: scope
    for scope in (
        Scope(Search.action, "search", "Collection", "collection_id", "medium", "search project {project}"),
        Scope(
            Read.action, "read", "Collection", "collection_id", "medium", "read a note in project {project}"
        ),
        Scope(Query.action, "query", "KnowledgeBase", "kb_id", "medium", "query project {project}"),
        # The catalog calls this low, but chat opens all that the agent's model can reach.
        Scope(Chat.action, "relay_to_principal", "Principal", None, "high", "chat"),
    )
}


def describe(action: str, project: str | None) -> str:
    """Completes "Mythos asked to…" for any action."""
    if not action:
        return "deliver a message"
    if project and action in TOOL_SCOPES:
        return f"use the tool {project}"
    scope = SERVED.get(action)
    return scope.words(project) if scope and (project or not scope.project_param) else f"use {action}"
