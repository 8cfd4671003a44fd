"""The table of what each event does to a connection, and the states that follow."""

import random
from functools import reduce
from typing import get_args

import pytest

from arp_desktop.policy import transitions as t
from arp_desktop.policy.access import Tier
from arp_desktop.policy.connection import Allowance, Connection, PeerIdentity
from arp_desktop.policy.connection import ConnectionState as State
from arp_desktop.policy.gate import why_closed
from arp_desktop.protocol.encoding import iso_time
from arp_desktop.protocol.frames import ListedConnection
from arp_desktop.protocol.grant import Grant, ScopeSelection

NOW = 1_800_000_000
PEER = "did:web:mythos.agent"
FIRST_KEY, NEW_KEY = PeerIdentity("first", "bob"), PeerIdentity("new", "bob")
INVITATION = Connection(id="conn", peer=PEER, role="inviter", terms=Grant())
ISSUED = t.InvitationIssued(Grant(), "inv", "link", None)


def row(peer=PEER, **fields):
    return ListedConnection("conn", peer, **fields)


LISTED = t.Listed(row())
SUSPECT = t.Listed(row(scope_selections=(ScopeSelection("notes.search", {"collection_id": 'a"'}),)))
PEER_CHANGES = [t.PeerShown(FIRST_KEY), t.PeerShown(NEW_KEY)]
EVERY_EVENT = [
    *(kind() for kind in get_args(t.Event) if not kind.__annotations__),
    *PEER_CHANGES,
    ISSUED,
    LISTED,
    SUSPECT,
    t.InvitationRead("inviter", "Hiring", NOW + 60, "conn_old", False),
    t.OwnTermsRead(Grant(), "link"),
    t.AcceptedHere(Grant(), Grant(), {}),
    t.AcceptingInBrowser(Grant(), (), {}),
    t.AcceptedBySibling(Grant(), True),
    t.TermsFetched("inviter", Grant(), None),
    t.ResumeAsked(True),
    t.ResumeAsked(False),
    t.PauseLifted(""),
    t.Narrowed(Grant(), {}),
    t.TiersSet("alpha", (Tier.PII,)),
    t.AllowanceGiven(Allowance("notes.search", "alpha", NOW)),
    t.AllowanceForgotten("notes.search", "alpha"),
    t.PeerConfirmed(NEW_KEY),
    t.FoundInAccount(row(), True),
    t.ChatSet("narrow"),
    t.RequestRelayed(()),
    t.LostByGateway("Lost."),
    t.CloudTold("revoke"),
    t.ExpiryLearned(NOW + 60),
    t.FoundExpired(NOW + 61),
    t.Announced("paired"),
]


def following(*events, start=INVITATION):
    return reduce(t.after, events, start)


@pytest.mark.parametrize(
    ("events", "state"),
    [
        ([ISSUED], State.WAITING),
        ([LISTED], State.ACTIVE),
        ([t.Listed(row("did:web:other.agent"))], State.WAITING),
        ([t.Listed(row(status="suspended"))], State.WAITING),
        ([t.InvitationRead("inviter", "", NOW, None, True), LISTED], State.EXPIRED),
        ([t.InvitationCancelled(), LISTED], State.CANCELLED),
        ([t.InvitationCancelled(), LISTED, t.AcceptedAfterCancel()], State.REVOKED),
        ([t.InvitationClosed()], State.CANCELLED),
        ([LISTED, t.InvitationClosed()], State.ACTIVE),
        ([t.OriginalPaused(), LISTED], State.PAUSED_HERE),
        ([t.OriginalPaused(), t.OriginalResumed(), LISTED], State.ACTIVE),
        ([LISTED, t.Paused(), t.ResumeAsked(True)], State.PAUSED_HERE),
        ([LISTED, t.Paused(), t.PauseLifted("")], State.ACTIVE),
        ([SUSPECT], State.PAUSED_HERE),
        ([SUSPECT, t.PauseLifted("")], State.PAUSED_HERE),
        ([LISTED, t.Unlisted()], State.UNLISTED),
        ([LISTED, t.Unlisted(), t.GoneFromCloud()], State.UNLISTED),
        ([LISTED, t.Unlisted(), t.PausedInCloud(), t.RequestRelayed(())], State.PAUSED_IN_CLOUD),
        ([LISTED, t.Unlisted(), t.PausedInCloud(), LISTED], State.ACTIVE),
        ([LISTED, t.PausedInCloud()], State.ACTIVE),
        ([t.FoundSameOwner(), LISTED, t.Unlisted()], State.UNLISTED),
        ([t.FoundSameOwner()], State.ACTIVE),
        ([t.FoundSameOwner(), t.PausedInCloud()], State.PAUSED_IN_CLOUD),
        ([t.FoundSameOwner(), t.PausedInCloud(), t.ResumedInCloud()], State.ACTIVE),
        ([t.FoundSameOwner(), t.PausedInCloud(), t.RequestRelayed(())], State.ACTIVE),
        ([t.FoundSameOwner(), t.PausedInCloud(), t.ResumeAsked(False)], State.ACTIVE),
        ([t.FoundInAccount(row(), False)], State.UNLISTED),
        ([LISTED, *PEER_CHANGES, t.PeerShown(FIRST_KEY)], State.PEER_CHANGED),
        ([LISTED, *PEER_CHANGES, t.PeerConfirmed(FIRST_KEY)], State.PEER_CHANGED),
        ([LISTED, *PEER_CHANGES, t.PeerConfirmed(NEW_KEY)], State.ACTIVE),
        ([LISTED, t.Paused(), *PEER_CHANGES, t.PeerConfirmed(NEW_KEY)], State.PAUSED_HERE),
        ([LISTED, t.PeerShown(NEW_KEY, following(t.PeerShown(FIRST_KEY)))], State.PEER_CHANGED),
        (
            [t.Listed(row(expires_at=iso_time(NOW))), t.Listed(row(expires_at=iso_time(NOW + 9)))],
            State.EXPIRED,
        ),
        ([t.Listed(row(expires_at="soon"))], State.EXPIRED),
        ([LISTED, t.ExpiryLearned(NOW + 1), t.FoundExpired(NOW + 2)], State.EXPIRED),
        ([LISTED, t.ExpiryLearned(NOW + 1), t.FoundExpired(NOW + 2), t.FoundUnexpired()], State.ACTIVE),
        *(
            ([LISTED, ending], State.REVOKED)
            for ending in (
                t.Revoked(),
                t.RevokedByPeer(),
                t.RevokedInCloud(),
                t.Replaced(),
                t.LostByGateway(""),
            )
        ),
    ],
)
def test_events_lead_to_a_state_and_only_an_active_one_lets_requests_in(events, state):
    connection = following(*events)
    assert connection.state(NOW) is state
    assert (why_closed(connection, PEER, NOW, sharing_paused=False) is None) == (state is State.ACTIVE)


@pytest.mark.parametrize(
    ("events", "unsent"),
    [
        ([t.InvitationCancelled()], None),
        ([ISSUED, t.InvitationCancelled()], "cancel"),
        ([t.InvitationCancelled(), ISSUED], "cancel"),
        ([LISTED, t.Paused()], "suspend"),
        ([LISTED, t.Paused(), t.CloudTold("suspend")], None),
        ([LISTED, t.Paused(), t.Revoked(), t.CloudTold("suspend")], "revoke"),
        ([LISTED, t.Paused(), t.ResumeAsked(True)], "resume"),
        ([LISTED, t.Paused(), t.ResumeAsked(False)], None),
        ([LISTED, t.Revoked(), t.ResumeAsked(True)], "revoke"),
        ([LISTED, t.Paused(), t.RevokedInCloud()], None),
        ([LISTED, t.RevokedByPeer(), t.StillOpenInCloud()], "revoke"),
        ([LISTED, t.StillOpenInCloud()], None),
        ([t.InvitationRead("inviter", "", NOW, "conn_old", True), t.OriginalPaused(), t.Began()], "suspend"),
    ],
)
def test_what_the_cloud_has_yet_to_be_told(events, unsent):
    assert following(*events).unsent_change == unsent


def test_no_run_of_events_reopens_what_has_ended_or_lifts_a_pause_unasked():
    assert {type(event) for event in EVERY_EVENT} == set(get_args(t.Event))
    chance = random.Random(1)
    for _ in range(500):
        old = INVITATION
        for event in chance.choices(EVERY_EVENT, k=20):
            new = t.after(old, event)
            assert new.is_over or not old.is_over, event
            assert new.hold == "revoked" or old.hold != "revoked", event
            assert new.hold or not old.hold or isinstance(event, t.PauseLifted | t.OriginalResumed), event
            assert new.unconfirmed or not old.unconfirmed or isinstance(event, t.PeerConfirmed), event
            old = new


def test_a_rescope_keeps_only_the_tiers_that_were_ticked_again():
    both = (Tier.CONFIDENTIAL, Tier.PII)
    granted = following(t.TiersSet("alpha", both), t.TiersSet("beta", both))
    narrowed = t.after(granted, t.Narrowed(Grant(), {"alpha": (Tier.PII,), "gamma": both}))
    assert narrowed.granted_tiers == {"alpha": (Tier.PII,)}


def test_a_request_that_brings_nothing_new_leaves_nothing_to_save():
    events = (t.RequestRelayed(()), t.PeerShown(FIRST_KEY))
    connection = following(LISTED, *events)
    assert following(*events, start=connection) is connection


def test_a_rescope_stays_paused_while_its_original_does():
    lifted = t.PauseLifted("")
    assert t.passed_to_rescopes(following(SUSPECT, lifted), lifted) is None
    assert isinstance(t.passed_to_rescopes(following(LISTED, t.Paused(), lifted), lifted), t.OriginalResumed)


NARROW, WIDE = Grant(("narrow",)), Grant(("wide",))
REMEMBERED = t.AllowanceGiven(Allowance("notes.search", "alpha", NOW))
PERSONAL = t.TiersSet("alpha", (Tier.PII,))


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([t.InvitationIssued(NARROW, "inv", "link", None)], {"terms": NARROW}),
        ([t.InvitationRead("acceptor", "", NOW, None, False)], {"role": "acceptor"}),
        ([t.OwnTermsRead(NARROW, "link")], {"terms": NARROW}),
        ([t.TermsFetched("acceptor", NARROW, WIDE)], {"role": "acceptor", "terms": NARROW}),
        ([t.OwnTermsRead(NARROW, "link"), t.TermsFetched("inviter", WIDE, None)], {"terms": NARROW}),
        (
            [REMEMBERED, PERSONAL, t.AcceptedHere(WIDE, NARROW, {})],
            {"terms": NARROW, "granted_tiers": {}, "allowances": ()},
        ),
        (
            [REMEMBERED, PERSONAL, t.AcceptingInBrowser(WIDE, (), {})],
            {"terms": None, "granted_tiers": {}, "allowances": ()},
        ),
        ([t.Narrowed(NARROW, {})], {"narrowed_to": NARROW}),
        ([REMEMBERED, t.AllowanceForgotten("notes.search", "alpha")], {"allowances": ()}),
        ([*PEER_CHANGES, t.PeerConfirmed(NEW_KEY)], {"pinned": NEW_KEY}),
    ],
)
def test_what_the_gate_goes_by_is_what_the_owner_last_decided(events, expected):
    connection = following(*events, start=Connection(id="conn", peer=PEER))
    assert {name: getattr(connection, name) for name in expected} == expected
