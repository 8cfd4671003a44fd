"""Which obligations bind a search, mostly from the gateway's one list for both halves, and meeting them."""

import json

import pytest

from arp_desktop.policy.obligations import (
    Confirm,
    KeepFields,
    Notify,
    ObligationList,
    RedactPattern,
    Summarize,
    Unmeetable,
    Watermark,
    fulfil,
    obligations_for,
    of_kind,
)
from arp_desktop.policy.scopes import FORCES, with_implied
from arp_desktop.protocol.grant import RawObligation, ScopeSelection

SEARCH = ("notes.search",)
SCHEDULING = (
    "calendar.availability.read",
    "calendar.events.propose",
    "contacts.search",
    "messaging.relay.to_principal",
)
DAILY = RawObligation("require_principal_confirmation", {"max_age_seconds": 86400})
EACH = RawObligation("require_principal_confirmation", {"max_age_seconds": 0})


def forced(scope_ids):
    return [
        each for scope in with_implied(map(ScopeSelection, scope_ids)) for each in FORCES.get(scope.id, ())
    ]


def obligations(other_half, added=(), action="notes.search"):
    obligations = [*forced(SEARCH), *forced(other_half), *added]
    return obligations_for(
        action, ObligationList(obligations, list(map(ScopeSelection, SEARCH)), both_directions=True), {}
    )


@pytest.mark.parametrize(
    "other_half",
    [
        SCHEDULING,
        ("calendar.events.propose",),
        (*SCHEDULING, "calendar.events.modify", "messaging.email.send.reviewed", "notes.write"),
        ("payments.authorize.capped", "payments.history.read"),
        ("files.share.external", "files.project.files.delete"),
    ],
)
def test_what_a_scope_of_the_other_half_forces_does_not_bind_a_search(other_half):
    found = obligations(other_half)
    assert Summarize(100) in found
    assert not [obligation for kind in (Confirm, Notify, Watermark) for obligation in of_kind(found, kind)]


@pytest.mark.parametrize("other_half", [(), ("notes.read",), SCHEDULING])
@pytest.mark.parametrize("added", [DAILY, EACH])
def test_a_confirmation_that_no_scope_accounts_for_binds_everything(other_half, added):
    assert of_kind(obligations(other_half, [added]), Confirm) == [Confirm(**added.params)]


def test_a_scope_of_the_other_half_keeps_its_own_obligations():
    found = obligations(("notes.read", "payments.authorize.capped"), action="notes.read")
    assert "audit_level" in [obligation.as_raw().type for obligation in found]


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        (ObligationList(FORCES["messaging.email.summary"], []), Summarize(250)),
        (ObligationList(FORCES["notes.search"], [], both_directions=True), Summarize(100)),
    ],
    ids=["added to signed terms", "listed without its scope"],
)
def test_an_obligation_whose_scope_is_not_there_still_binds(source, kind):
    assert kind in obligations_for("notes.search", source, {})


def test_a_placeholder_is_not_taken_for_the_pattern_to_redact():
    source = ObligationList([RawObligation("redact_regex", {"pattern": "{{names}}"})], [])
    with pytest.raises(Unmeetable, match="placeholder"):
        obligations_for("notes.search", source, {})


@pytest.mark.parametrize(
    ("answer", "sent"),
    [
        ({"name": "Anna", "phones": ["555"]}, {"name": "Anna", "phones": []}),
        ({"name": {"name": "Anna", "phone": "555"}}, {"name": {"name": "Anna"}}),
        ({"name": [{"name": "Anna", "phone": "555"}]}, {"name": [{"name": "Anna"}]}),
        ({"name": ["Anna", "Bob"]}, {"name": ["Anna", "Bob"]}),
    ],
)
def test_only_allowed_fields_are_kept_at_any_depth(answer, sent):
    assert json.loads(fulfil(answer, [KeepFields(("name",))], "peer")) == sent


def test_a_pattern_is_redacted_from_the_names_of_fields():
    assert "555" not in fulfil({"555": "Anna"}, [RedactPattern("555")], "peer")


def test_text_cannot_meet_an_obligation_on_fields():
    with pytest.raises(Unmeetable, match="free text"):
        fulfil("Anna, 555", [KeepFields(("name",))], "peer")
