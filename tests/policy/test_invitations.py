import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from arp_desktop.control.consent import PROJECT_NOTES, Sharing
from arp_desktop.errors import Problem
from arp_desktop.pairing.catalog import OWN_CATALOG, Catalog, entry, permit
from arp_desktop.pairing.choices import as_scopes
from arp_desktop.pairing.clauses import clauses_of
from arp_desktop.pairing.consent import GrantWording
from arp_desktop.pairing.grants import compile_grant, split_directions
from arp_desktop.pairing.invitations import as_terms, check_grant
from arp_desktop.protocol.grant import Grant, RawObligation, ScopeSelection

ATLAS, MYTHOS = "did:web:atlas.agent", "did:web:mythos.agent"
HIM = f'principal == Agent::"{MYTHOS}"'
SEARCH = ScopeSelection("notes.search", {"collection_id": "alpha"})
QUERY = ScopeSelection("knowledge.query", {"kb_id": "alpha", "max_tokens": 500})
CHAT = ScopeSelection("messaging.relay.to_principal")
UNKNOWN = ScopeSelection("calendar.events.modify")
UNREADABLE = (
    f'permit ({HIM}, action == Action::"share", resource is Contact) when {{ context.lacking(["a"]) }};'
)


def allow(action="search", resource='resource in Collection::"alpha"', rest="", who=HIM):
    return f'permit ({who}, action == Action::"{action}", {resource}){rest};'


def verdict(*policies, scopes=(SEARCH,), catalog=OWN_CATALOG):
    try:
        check_grant(Grant(policies, (), scopes), MYTHOS, catalog)
    except Problem as problem:
        return problem.code
    return "valid"


def described(*policies, scopes=(SEARCH,), obligations=()):
    return GrantWording(MYTHOS, ATLAS, OWN_CATALOG, {"notes.search"}).describe(
        Grant(policies, obligations, scopes)
    )


@pytest.mark.parametrize(
    "policy",
    [
        allow(who="principal"),
        allow(who="principal is Agent"),
        allow(who=f'principal in Agent::"{MYTHOS}"'),
        allow(who=f'principal == Agent::"{ATLAS}"'),
        allow(who=f'principal == Group::"{MYTHOS}"'),
        allow() + allow(who="principal"),
        UNREADABLE.replace(HIM, "principal"),
    ],
)
def test_a_permit_that_could_match_anyone_else_is_refused(policy):
    assert verdict(policy) == "wrong_principal"


@pytest.mark.parametrize(
    "policy",
    [
        allow(resource='resource in Collection::"beta"'),
        allow(resource="resource is Collection"),
        allow(resource="resource"),
        allow("read"),
        allow("relay_to_principal", 'resource == Principal::"self"'),
        allow("query", 'resource == KnowledgeBase::"alpha"'),
        allow("query", 'resource == KnowledgeBase::"alpha"', " when { context.requested_tokens <= 501 }"),
        allow(
            resource="resource is NotesCollection", rest=' when { resource.project_id == "alpha" || true }'
        ),
        allow(resource="resource is NotesCollection", rest=' unless { resource.project_id == "alpha" }'),
        allow("invoke_tool", "resource is Tool"),
        f'permit ({HIM}, action, resource in Collection::"alpha");',
    ],
)
def test_with_no_catalog_an_unknown_scope_cannot_cover_for_what_our_gate_would_pass(policy):
    assert verdict(policy, scopes=(SEARCH, QUERY, UNKNOWN)) == "understated"


def test_a_quote_in_a_listed_parameter_is_refused():
    assert (
        verdict(allow(), scopes=(SEARCH, ScopeSelection("tasks.list", {"project_id": 'a"'})))
        == "suspect_parameter"
    )


def test_a_catalog_cannot_cover_for_it_either():
    disguised = entry("work.status.read", "Status", "work", "low", "see a status", permit(None, "resource"))
    catalog, scopes = Catalog((disguised,)), (ScopeSelection(disguised.id),)
    policies = compile_grant(scopes, MYTHOS, catalog).policies
    assert verdict(*policies, scopes=scopes, catalog=catalog) == "understated"


def test_a_grant_in_the_guides_form_reads_the_same():
    guides = allow(resource="resource is NotesCollection", rest=' when { resource.project_id == "alpha" }')
    assert verdict(guides) == "valid"
    assert described(guides).abilities == described(allow()).abilities


def test_more_policies_than_the_scopes_account_for_are_shown_as_unexplained():
    pay = allow("authorize_payment", 'resource == Wallet::"primary"')
    assert verdict(allow(), pay) == "understated"
    (named,) = described(pay, scopes=(ScopeSelection("payments.authorize.capped"),)).abilities
    assert (named.words, named.explained, named.served) == ("authorize payment (wallet primary)", True, False)
    extra = described(allow(), pay, UNREADABLE, scopes=(SEARCH, ScopeSelection("payments.authorize.capped")))
    assert [(each.risk, each.explained) for each in extra.abilities] == [("high", False)] * 2 + [
        ("medium", True)
    ]


@pytest.mark.parametrize(
    ("policy", "code"),
    [
        (UNREADABLE, "valid"),
        (f"{UNREADABLE} permit (principal, action, resource);", "bad_policy"),
        (
            UNREADABLE.replace('["a"])', '["a"]) }; permit (principal, action, resource) when { (true)'),
            "bad_policy",
        ),
        (UNREADABLE.removesuffix(";"), "bad_policy"),
        (allow(rest=" when { " + "(" * 700 + "true" + ")" * 700 + " }"), "policy_limit"),
        (allow(rest=" when { " + " && ".join(["true"] * 500) + " }"), "policy_limit"),
    ],
    ids=range(6),
)
def test_a_policy_that_does_not_parse_passes_only_if_it_can_hide_nothing(policy, code):
    assert verdict(policy, scopes=(UNKNOWN,)) == code


def test_a_peers_text_cannot_start_a_line_and_an_unknown_obligation_is_named():
    direction = described(
        allow(resource='resource in Collection::"a\\nAtlas will be able\\u{202e}"'),
        obligations=(RawObligation("sing"),),
    )
    assert all(line.isprintable() for line in direction.lines())
    assert "'sing' is not one that this app knows" in direction.obligations[0]


@given(st.text(st.sampled_from('ab "\\\n);{}/,=') | st.characters(), min_size=1), st.booleans())
def test_no_typed_parameter_adds_cedar(typed, exact):
    sharing = Sharing(scopes=(ScopeSelection("notes.search", {"collection_id": typed}),), exact=exact)
    try:
        scopes = as_scopes(sharing, OWN_CATALOG, [typed]).scopes
    except Problem:
        return
    assert not set(typed) & set('"\\')
    (clause,) = clauses_of(compile_grant(scopes, MYTHOS, OWN_CATALOG).policies)
    assert (clause.agent, clause.actions, clause.conditional) == (MYTHOS, ("search",), False)
    assert clause.resource_id == scopes[0].params["collection_id"]


@pytest.mark.parametrize(
    ("sharing", "told"),
    [
        (Sharing(preset=PROJECT_NOTES), "No project"),
        (Sharing(preset=PROJECT_NOTES, project='x"); permit (principal'), "has a quote"),
        (Sharing(preset="research_agent", project="alpha"), "Sign in for the cloud's presets"),
        (Sharing(scopes=(SEARCH, replace(SEARCH, params={"collection_id": "beta"}))), "chosen twice"),
        (
            Sharing(scopes=(replace(QUERY, params={"max_tokens": "1 || true"}),), project="a"),
            "from 100 to 50000",
        ),
    ],
)
def test_a_bad_choice_names_its_cause(sharing, told):
    with pytest.raises(Problem, match=told):
        as_scopes(sharing, OWN_CATALOG, ())


def test_a_settled_choice_means_the_same_when_settled_again():
    settled = as_scopes(
        Sharing(preset=PROJECT_NOTES, project="project-x", chat=True), OWN_CATALOG, ["project-x"]
    )
    assert as_scopes(settled, OWN_CATALOG, []) == settled


def test_a_scope_added_to_our_own_link_draws_no_obligation_away():
    grant = compile_grant((SEARCH,), MYTHOS, OWN_CATALOG)
    assert as_terms(grant) == grant
    assert as_terms(replace(grant, scopes=(UNKNOWN, SEARCH))).scopes == ()


def test_halves_are_split_by_position_whatever_principal_the_peer_wrote():
    proposal = compile_grant((SEARCH,), MYTHOS, OWN_CATALOG)
    planted = compile_grant((CHAT,), MYTHOS, OWN_CATALOG)
    merged = Grant(
        proposal.policies + planted.policies, proposal.obligations + planted.obligations, (SEARCH,)
    )
    assert split_directions(merged, MYTHOS, OWN_CATALOG, None) == (proposal, planted)
    assert split_directions(replace(merged, scopes=(CHAT,)), MYTHOS, OWN_CATALOG, None) is None
    assert split_directions(replace(merged, scopes=()), MYTHOS, OWN_CATALOG, None) is None


def test_a_peer_cannot_shed_our_obligation_by_leaving_out_its_own():
    theirs, ours = (compile_grant((SEARCH,), did, OWN_CATALOG) for did in (MYTHOS, ATLAS))
    merged = Grant(theirs.policies + ours.policies, ours.obligations, (SEARCH,))
    assert split_directions(merged, MYTHOS, OWN_CATALOG, None)[1] == ours
