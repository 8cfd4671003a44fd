"""The edges of narrow chat, where one condition alone keeps a project or the whole model closed."""

import pytest

from arp_desktop.policy.cedar import Entity
from arp_desktop.policy.chat import as_question, reaches_model
from arp_desktop.policy.connection import Allowance, Connection
from arp_desktop.policy.gate import Deny, HowReceived, Pass, admit, admit_call
from arp_desktop.policy.obligations import RateLimit, Summarize
from arp_desktop.policy.permits import Call
from arp_desktop.policy.requests import Chat, Search
from arp_desktop.policy.scopes import FULL_ACCESS, SERVED
from arp_desktop.policy.transitions import ChatSet, Narrowed, after, passed_to_rescopes
from tests.support.hosts import CHAT, SHARE_ALPHA, grant

NOW = 1_800_000_000


def connection(**fields):
    return Connection(id="conn", peer="did:web:mythos.agent", **fields)


def projects_asked(known):
    return [each.project for each in as_question(known, Chat("?"), ["alpha", "beta"], NOW).lookups]


@pytest.mark.parametrize("scopes", [CHAT, {FULL_ACCESS: {}}])
@pytest.mark.parametrize("role", ["inviter", "acceptor"])
def test_what_the_peer_granted_us_does_not_open_our_model(scopes, role):
    assert reaches_model(connection(role=role, listed_scopes=grant(scopes).scopes)) == (role == "inviter")


def test_without_terms_only_the_listed_project_is_asked():
    known = connection(listed_scopes=grant(SHARE_ALPHA | CHAT).scopes, listing_is_our_grant=True)
    assert projects_asked(known) == ["alpha"]


@pytest.mark.parametrize(("until", "asked"), [(None, ["alpha"]), (NOW + 1, ["alpha"]), (NOW, [])])
def test_a_remembered_yes_opens_its_own_project_while_it_lasts(until, asked):
    assert projects_asked(connection(allowances=(Allowance(Search.action, "alpha", 0, until),))) == asked


def test_a_question_is_bound_by_both_the_chat_and_the_search():
    known = connection(terms=grant({Search.action: {"collection_id": "alpha"}} | CHAT))
    verdict = admit(known, as_question(known, Chat("?"), (), NOW), HowReceived(()), NOW)
    assert set(verdict.obligations) == {RateLimit(10, "hour", Chat.action), Summarize(100)}


@pytest.mark.parametrize(("chat", "verdict"), [(None, Deny), ("whole_model", Pass)])
def test_a_bot_that_checks_a_chat_itself_is_refused_a_narrow_one(chat, verdict):
    scope = SERVED[Chat.action]
    call = Call(scope.cedar_action, Entity(scope.resource_type, "self"), {})
    assert type(admit_call(connection(terms=grant(SHARE_ALPHA | CHAT), chat=chat), call, 1, NOW)) is verdict


@pytest.mark.parametrize("ticked", [True, False])
def test_a_rescope_keeps_the_whole_model_only_with_the_tick(ticked):
    opened = connection(terms=grant(SHARE_ALPHA | CHAT), chat="whole_model")
    assert reaches_model(after(opened, Narrowed(None, {}, whole_model=ticked))) == ticked


def test_closing_the_model_reaches_an_open_rescope_and_opening_it_does_not():
    assert passed_to_rescopes(connection(), ChatSet("narrow")) == ChatSet("narrow")
    assert passed_to_rescopes(connection(), ChatSet("whole_model")) is None
