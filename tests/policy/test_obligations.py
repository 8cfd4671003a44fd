"""Which obligations bind a search when the gateway's one list, for both halves, is all that is known."""

import pytest

from arp_desktop.policy.obligations import (
    Confirm,
    Notify,
    ObligationList,
    Summarize,
    Watermark,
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
