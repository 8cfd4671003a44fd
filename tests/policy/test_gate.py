"""The edges of admission, where one condition alone stands between a request and a pass."""

import pytest
from msgspec.structs import replace

from arp_desktop.policy.cedar import Entity
from arp_desktop.policy.connection import Allowance, Connection, PeerIdentity
from arp_desktop.policy.gate import AskOwner, Deny, HowReceived, Pass, admit, admit_call, understand
from arp_desktop.policy.obligations import RateLimit, Summarize
from arp_desktop.policy.permits import Call
from arp_desktop.policy.requests import ACTIONS, Chat, Query, Question, Read, Search, UseTool
from arp_desktop.protocol.grant import Grant, RawObligation
from tests.support.hosts import CHAT, SHARE_ALPHA, grant, search

NOW = 1_800_000_000
LIVE, QUEUED = HowReceived(()), HowReceived(None)
SEARCH, TOOL = Search("alpha", "?"), UseTool("pay")
CALL = Call.of_tool("pay", {})
EVERYTHING = ("permit (principal, action, resource);",)


def connection(**fields):
    return Connection(id="conn", peer="did:web:mythos.agent", **fields)


def listed(scopes=SHARE_ALPHA, **fields):
    return connection(listed=True, listed_scopes=grant(scopes).scopes, **fields)


def under(kind, **params):
    return Grant(EVERYTHING, (RawObligation(kind, params),))


@pytest.mark.parametrize(
    ("known", "asked", "how", "verdict"),
    [
        (listed(), SEARCH, LIVE, Pass),
        (listed(), SEARCH, HowReceived((), relayed=False), AskOwner),
        (listed(), SEARCH, HowReceived((), signed=False), AskOwner),
        (listed(), SEARCH, QUEUED, AskOwner),
        (listed(role="acceptor"), SEARCH, LIVE, AskOwner),
        (listed(), Search("beta", "?"), LIVE, AskOwner),
        (listed(), Chat("?"), LIVE, Deny),
        (listed(chat="whole_model"), Chat("?"), LIVE, AskOwner),
        (listed(), Question("?", ()), LIVE, AskOwner),
        (listed(SHARE_ALPHA | CHAT), Question("?", (SEARCH,)), LIVE, Deny),
        (listed(SHARE_ALPHA | CHAT, listing_is_our_grant=True), Question("?", (SEARCH,)), LIVE, Pass),
        (listed(), Query("alpha", "?", 8000), LIVE, Pass),
        (listed(), Query("alpha", "?", 8001), LIVE, AskOwner),
        (listed({"notes.search": {"collection_id": "alpha"}}), Read("alpha", "?"), LIVE, AskOwner),
        (connection(same_owner=True), SEARCH, LIVE, Pass),
        (connection(same_owner=True), SEARCH, QUEUED, AskOwner),
        (connection(same_owner=True, chat="whole_model"), Chat("?"), LIVE, AskOwner),
        (connection(same_owner=True), Question("?", ()), LIVE, AskOwner),
        (listed(), TOOL, LIVE, Deny),
        (connection(terms=Grant(EVERYTHING)), TOOL, LIVE, Pass),
        (connection(terms=Grant(EVERYTHING)), TOOL, HowReceived((), signed=False), AskOwner),
    ],
)
def test_who_decides(known, asked, how, verdict):
    assert type(admit(known, asked, how, NOW)) is verdict


@pytest.mark.parametrize("asked", [SEARCH, TOOL])
@pytest.mark.parametrize("side", ["terms", "narrowed_to"])
@pytest.mark.parametrize(
    "refusing",
    [grant(CHAT), Grant((*EVERYTHING, "forbid (")), under("unheard_of"), under("redact_regex", pattern="(")],
    ids=["other scopes", "a broken forbid", "an unknown obligation", "a broken pattern"],
)
def test_the_terms_and_a_pending_rescope_can_each_deny(asked, side, refusing):
    both = connection(terms=Grant(EVERYTHING), narrowed_to=Grant(EVERYTHING))
    assert isinstance(admit(both, asked, LIVE, NOW), Pass)
    assert isinstance(admit(replace(both, **{side: refusing}), asked, LIVE, NOW), Deny)


@pytest.mark.parametrize(
    ("allowance", "verdict"),
    [
        (Allowance("notes.search", "alpha", NOW - 9, NOW + 1), Pass),
        (Allowance("notes.search", "alpha", NOW - 9, NOW), AskOwner),
        (Allowance("notes.search", "beta", NOW), AskOwner),
        (Allowance("notes.read", "alpha", NOW), AskOwner),
    ],
)
def test_a_remembered_yes_covers_only_its_action_project_and_time(allowance, verdict):
    assert type(admit(listed(CHAT, allowances=(allowance,)), SEARCH, LIVE, NOW)) is verdict


@pytest.mark.parametrize(("age", "verdict"), [(59, Pass), (60, AskOwner), (-1, AskOwner)])
def test_a_confirmation_lasts_as_long_as_the_strictest_obligation_says(age, verdict):
    terms, rescope = (under("require_principal_confirmation", max_age_seconds=s) for s in (60, 86400))
    allowances = (Allowance("notes.search", "alpha", NOW - age),)
    known = connection(terms=terms, narrowed_to=rescope, allowances=allowances)
    assert type(admit(known, SEARCH, LIVE, NOW)) is verdict


def test_without_terms_the_latest_known_obligations_bind():
    seen, live = ((RawObligation("summarize_only", {"max_words": most}),) for most in (7, 3))
    assert Summarize(3) in admit(listed(seen_obligations=seen), SEARCH, HowReceived(live), NOW).obligations
    assert Summarize(7) in admit(listed(seen_obligations=seen), SEARCH, QUEUED, NOW).obligations
    assert Summarize(100) in admit(listed(), SEARCH, QUEUED, NOW).if_allowed.obligations


def test_where_no_owner_is_shown_an_answer_is_for_the_key_that_asked():
    asked = HowReceived((), asked_by=PeerIdentity("first", None).holder)
    assert isinstance(admit(listed(pinned=PeerIdentity("first", None)), SEARCH, asked, NOW), Pass)
    assert isinstance(admit(listed(pinned=PeerIdentity("new", None)), SEARCH, asked, NOW), Deny)


@pytest.mark.parametrize(
    "body",
    [
        search(resource="KnowledgeBase:alpha"),
        search(resource={"type": "Collection", "id": "alpha", "attrs": {"project_id": "beta"}}),
        search(resource=["Collection", "alpha"]),
        {"action": UseTool.action, "tool": "pay", "resource": "Tool:clock"},
    ],
)
def test_the_gateway_must_have_judged_the_same_resource(body):
    assert "one resource" in understand(body, ACTIONS | {UseTool.action}).reason


@pytest.mark.parametrize(
    ("policy", "allowed", "refused"),
    [
        ("when { resource.readonly }", CALL, Call("read", Entity("File", "a"), {})),
        ('when { action == Action::"invoke_tool" }', CALL, Call("erase", Entity("Tool", "pay"), {})),
    ],
)
def test_a_grant_to_use_tools_covers_no_other_call(policy, allowed, refused):
    known = connection(terms=Grant((f"permit (principal, action, resource) {policy};",)))
    assert isinstance(admit_call(known, allowed, 1, NOW), Pass)
    assert isinstance(admit_call(known, refused, 1, NOW), Deny)


@pytest.mark.parametrize(
    "condition",
    ["true", "context.requests_last_day <= 5", "resource.readonly && context.requests_last_day <= 5"],
)
def test_a_tool_that_is_not_only_granted_as_read_only_has_the_daily_limit(condition):
    scopes = grant({"tools.invoke.read": {}, "tools.invoke.mutating": {"max_per_day": 5}})
    terms = replace(scopes, policies=(f"permit (principal, action, resource) when {{ {condition} }};",))
    verdict = admit_call(connection(terms=terms), Call.of_tool("pay", {"requests_last_day": 0}), 1, NOW)
    assert RateLimit(5, "day", "tools.invoke.mutating") in verdict.obligations
