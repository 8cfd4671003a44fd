"""The scopes that this app serves, and what each of the catalog's scopes implies and forces.

The cloud's catalog needs a sign-in, so the gate cannot rely on it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from arp_desktop.control.consent import Risk
from arp_desktop.policy.requests import TOOL_SCOPES, Chat, Query, Read, Search
from arp_desktop.protocol.grant import RawObligation, ScopeSelection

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
        Scope(
            Query.action,
            "query",
            "KnowledgeBase",
            "kb_id",
            "medium",
            "look up an answer in project {project}",
        ),
        # The catalog calls this low, but chat opens all that the agent's model can reach.
        Scope(Chat.action, "relay_to_principal", "Principal", None, "high", "chat"),
    )
}


_AUDIT = RawObligation("audit_level", {"level": "verbose"})
_NOTIFY = RawObligation("notify_principal")
_CONFIRM_EACH = RawObligation("require_principal_confirmation", {"max_age_seconds": 0})
_CONFIRM_DAILY = RawObligation("require_principal_confirmation", {"max_age_seconds": 86400})


def _summary(most: int | str) -> RawObligation:
    return RawObligation("summarize_only", {"max_words": most})


# The scopes that come along with each scope.
IMPLIES: dict[str, tuple[str, ...]] = {
    "calendar.events.cancel": ("calendar.events.read",),
    "calendar.events.create": ("calendar.availability.read",),
    "calendar.events.modify": ("calendar.events.read",),
    "calendar.events.propose": ("calendar.availability.read",),
    "calendar.events.read": ("calendar.availability.read",),
    "files.project.files.list": ("files.project.metadata.read",),
    "files.project.files.read": ("files.project.files.list", "files.project.metadata.read"),
    "files.project.files.summarize": ("files.project.files.read",),
    "files.project.files.write": ("files.project.files.read",),
    "identity.principal.verify": ("identity.card.read",),
    "messaging.email.send.reviewed": ("messaging.email.draft.compose",),
    "messaging.email.thread.read": ("messaging.email.summary",),
    "notes.read": ("notes.search",),
    "notes.write": ("notes.read",),
    "tasks.assign": ("tasks.read",),
    "tasks.read": ("tasks.list",),
    "tasks.status.update": ("tasks.read",),
    "work.reports.summary": ("work.status.read",),
}

# The obligations that each scope adds to a grant.
FORCES: dict[str, tuple[RawObligation, ...]] = {
    "calendar.availability.read": (
        RawObligation(
            "redact_fields",
            {"fields": ["event.title", "event.attendees", "event.description", "event.location"]},
        ),
    ),
    "calendar.events.cancel": (_AUDIT, _NOTIFY),
    "calendar.events.create": (_AUDIT, _NOTIFY),
    "calendar.events.modify": (_AUDIT, _NOTIFY),
    "calendar.events.propose": (_CONFIRM_DAILY,),
    "calendar.events.read": (_AUDIT,),
    "connection.extend": (_CONFIRM_EACH,),
    "connection.rescope.request": (_CONFIRM_EACH,),
    "contacts.attributes.read": (
        RawObligation("redact_fields_except", {"allowlist": "{{attributes_json}}"}),
    ),
    "contacts.introduce": (_CONFIRM_DAILY,),
    "contacts.search": (
        RawObligation("redact_fields_except", {"allowlist": "{{attribute_allowlist_json}}"}),
    ),
    "contacts.share": (_CONFIRM_EACH, _AUDIT),
    "credentials.present.request": (_AUDIT, RawObligation("log_zk_disclosure")),
    "credentials.proof.zk.request": (RawObligation("log_zk_disclosure"),),
    "delegation.forward.task": (_AUDIT, _NOTIFY),
    "files.project.files.delete": (_CONFIRM_EACH, _AUDIT, _NOTIFY),
    "files.project.files.read": (_AUDIT,),
    "files.project.files.summarize": (_summary("{{max_output_words}}"),),
    "files.project.files.write": (_AUDIT, _NOTIFY),
    "files.share.external": (_CONFIRM_EACH, _AUDIT, _NOTIFY, RawObligation("insert_watermark")),
    "identity.introduction.request": (_CONFIRM_DAILY,),
    "knowledge.query": (_summary("{{max_tokens}}"),),
    "messaging.chat.send": (_AUDIT,),
    "messaging.email.send.reviewed": (_CONFIRM_EACH, _AUDIT),
    "messaging.email.summary": (_summary(250),),
    "messaging.email.thread.read": (_AUDIT,),
    "messaging.relay.to_principal": (RawObligation("rate_limit", {"window": "hour", "max": 10}),),
    "notes.read": (_AUDIT,),
    "notes.search": (_summary(100),),
    "notes.write": (_AUDIT,),
    "payments.authorize.capped": (_NOTIFY, _AUDIT),
    "payments.history.read": (_AUDIT,),
    "payments.refund.request": (_CONFIRM_EACH, _AUDIT),
    "system.trusted.full_access": (_AUDIT,),
    "tasks.assign": (_AUDIT, _NOTIFY),
    "tasks.create": (_AUDIT,),
    "tools.invoke.mutating": (
        _AUDIT,
        RawObligation("rate_limit", {"window": "day", "max": "{{max_per_day}}"}),
    ),
    "tools.invoke.read": (_AUDIT,),
    "work.reports.summary": (_summary(1000),),
}


def with_implied(
    selections: Iterable[ScopeSelection], implies: Mapping[str, Sequence[str]] = IMPLIES
) -> list[ScopeSelection]:
    """Returns the selections, then what they imply with the parent's parameters, as the compiler does."""
    expanded = list(selections)
    ids = {selection.id for selection in expanded}
    for selection in expanded:
        for implied in implies.get(selection.id, ()):
            if implied not in ids:
                ids.add(implied)
                expanded.append(ScopeSelection(implied, selection.params))
    return expanded


def describe(action: str, project: str | None) -> str:
    """Completes "Mythos asked to…" for any action."""
    if not action:
        return "deliver a message"
    if project and action in TOOL_SCOPES:
        return f"use the tool {project}"
    scope = SERVED.get(action)
    return scope.words(project) if scope and (project or not scope.project_param) else f"use {action}"
