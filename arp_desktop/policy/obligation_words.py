"""A grant's obligations in sentences, each with the scopes that it binds."""

from collections.abc import Iterable

from arp_desktop.policy import obligations as duties
from arp_desktop.policy.catalog import Catalog
from arp_desktop.policy.invitations import MAX_SCOPES
from arp_desktop.policy.own_catalog import OWN_CATALOG
from arp_desktop.policy.scope_effects import with_implied
from arp_desktop.policy.scopes import DEFAULT_MAX_TOKENS, FULL_ACCESS
from arp_desktop.policy.sentences import counted
from arp_desktop.policy.wording import as_typed, one_line, span_words
from arp_desktop.protocol.grant import Grant


def obligation_words(grant: Grant, opened: Iterable[str], catalog: Catalog) -> tuple[str, ...]:
    """`opened` are the scopes that its policies open, whatever its scope list says."""
    scopes = grant.scopes[:MAX_SCOPES]
    source = duties.Source(grant.obligations[: 4 * MAX_SCOPES], scopes)
    ids = list(dict.fromkeys([*opened, *(scope.id for scope in with_implied(scopes))]))
    bound: dict[str, list[str]] = {}
    for scope_id in ids:
        for sentence in _sentences(scope_id, source):
            bound.setdefault(sentence, []).append(scope_id)
    return tuple(
        one_line(
            f"{words}." if binds == ids or FULL_ACCESS in binds else f"{words} ({_labels(binds, catalog)}).",
            400,
        )
        for words, binds in bound.items()
    )


def _sentences(scope_id: str, source: duties.Source) -> list[str]:
    try:
        found = duties.duties_for(scope_id, source, {"max_tokens": DEFAULT_MAX_TOKENS})
    except duties.Unmeetable as unmet:
        return [f"{unmet} This app denies the requests that it binds"]
    return list(dict.fromkeys(map(_words, found)))


def _labels(scope_ids: list[str], catalog: Catalog) -> str:
    scopes = {scope_id: OWN_CATALOG.get(scope_id) or catalog.get(scope_id) for scope_id in scope_ids}
    return "; ".join(scope.label if scope else scope_id for scope_id, scope in scopes.items())


_PLAIN: dict[type[duties.Duty], str] = {
    duties.Notify: "The owner is told of each request",
    duties.AuditLevel: "Each request is logged",
    duties.LogDisclosure: "What is disclosed is logged",
    duties.RedactPattern: "Text that fits a pattern is blanked out",
    duties.Aggregate: "Only totals are given",
    duties.Watermark: "Answers carry a watermark",
    duties.NoSharing: "Answers are marked as not to be passed on",
}


def _words(duty: duties.Duty) -> str:
    match duty:
        case duties.RateLimit():
            return f"At most {counted(duty.max, 'request')} per {duty.window}"
        case duties.Confirm() if duty.max_age_seconds:
            return f"The owner confirms requests, at least every {span_words(duty.max_age_seconds)}"
        case duties.Confirm():
            return "The owner confirms each request"
        case duties.Summarize():
            return f"Text is cut to {counted(duty.max_words, 'word')}"
        case duties.RedactFields():
            return f"These fields are removed: {as_typed(duty.fields)}"
        case duties.KeepFields():
            return f"Only these fields are given: {as_typed(duty.allowlist)}"
        case duties.MaxSize():
            return f"An answer is at most {duty.max:g} MB"
    return _PLAIN[type(duty)]
