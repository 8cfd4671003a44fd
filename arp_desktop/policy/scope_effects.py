"""What the cloud's compiler adds to a scope: the scopes that it implies and the obligations that it forces.

Known for every scope, served or not, because a connection has one list of obligations for all its scopes,
and one forced by a calendar scope must not bind a search.
"""

from collections.abc import Iterable, Mapping, Sequence

from arp_desktop.protocol.grant import Obligation, ScopeSelection

_AUDIT = Obligation("audit_level", {"level": "verbose"})
_NOTIFY = Obligation("notify_principal")
_CONFIRM_EACH = Obligation("require_principal_confirmation", {"max_age_seconds": 0})
_CONFIRM_DAILY = Obligation("require_principal_confirmation", {"max_age_seconds": 86400})


def _words(most: int | str) -> Obligation:
    return Obligation("summarize_only", {"max_words": most})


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

FORCES: dict[str, tuple[Obligation, ...]] = {
    "calendar.availability.read": (
        Obligation(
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
    "contacts.attributes.read": (Obligation("redact_fields_except", {"allowlist": "{{attributes_json}}"}),),
    "contacts.introduce": (_CONFIRM_DAILY,),
    "contacts.search": (Obligation("redact_fields_except", {"allowlist": "{{attribute_allowlist_json}}"}),),
    "contacts.share": (_CONFIRM_EACH, _AUDIT),
    "credentials.present.request": (_AUDIT, Obligation("log_zk_disclosure")),
    "credentials.proof.zk.request": (Obligation("log_zk_disclosure"),),
    "delegation.forward.task": (_AUDIT, _NOTIFY),
    "files.project.files.delete": (_CONFIRM_EACH, _AUDIT, _NOTIFY),
    "files.project.files.read": (_AUDIT,),
    "files.project.files.summarize": (_words("{{max_output_words}}"),),
    "files.project.files.write": (_AUDIT, _NOTIFY),
    "files.share.external": (_CONFIRM_EACH, _AUDIT, _NOTIFY, Obligation("insert_watermark")),
    "identity.introduction.request": (_CONFIRM_DAILY,),
    "knowledge.query": (_words("{{max_tokens}}"),),
    "messaging.chat.send": (_AUDIT,),
    "messaging.email.send.reviewed": (_CONFIRM_EACH, _AUDIT),
    "messaging.email.summary": (_words(250),),
    "messaging.email.thread.read": (_AUDIT,),
    "messaging.relay.to_principal": (Obligation("rate_limit", {"window": "hour", "max": 10}),),
    "notes.read": (_AUDIT,),
    "notes.search": (_words(100),),
    "notes.write": (_AUDIT,),
    "payments.authorize.capped": (_NOTIFY, _AUDIT),
    "payments.history.read": (_AUDIT,),
    "payments.refund.request": (_CONFIRM_EACH, _AUDIT),
    "system.trusted.full_access": (_AUDIT,),
    "tasks.assign": (_AUDIT, _NOTIFY),
    "tasks.create": (_AUDIT,),
    "tools.invoke.mutating": (_AUDIT, Obligation("rate_limit", {"window": "day", "max": "{{max_per_day}}"})),
    "tools.invoke.read": (_AUDIT,),
    "work.reports.summary": (_words(1000),),
}


def with_implied(
    selections: Iterable[ScopeSelection], implies: Mapping[str, Sequence[str]] = IMPLIES
) -> list[ScopeSelection]:
    """In the compiler's order: the selections, then what they imply, with the parent's parameters."""
    expanded = list(selections)
    ids = {selection.id for selection in expanded}
    for selection in expanded:
        for implied in implies.get(selection.id, ()):
            if implied not in ids:
                ids.add(implied)
                expanded.append(ScopeSelection(implied, selection.params))
    return expanded
