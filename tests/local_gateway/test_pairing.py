import asyncio

import pytest
from msgspec.structs import replace

from tests.local_gateway.clients import ALPHA, Owner, fetch, outcome
from tests.support.hosts import CHAT

OPEN_TO_ALL = ["permit (principal, action, resource);"]
ADDS_A_POLICY = 'alpha"); permit (principal, action, resource); //'


def resolve(http, issued):
    token = issued["shortUrl"].partition("/i#")[2]
    return fetch(http, "POST", "/api/pairing/invitations/resolve", json={"token": token})


@pytest.mark.parametrize(
    "scopes",
    [
        {"notes.search": {"collection_id": ADDS_A_POLICY}},
        {"notes.search": {"collection_id": "alpha\\"}},
        {"notes.search": {"collection_id": "alpha\n"}},
        {"notes.search": {"collection_id": " "}},
        {"notes.search": {"collection_id": "a" * 10_000}},
        {"notes.search": {}},
        {"knowledge.query": {"kb_id": "alpha", "max_tokens": "100 || true"}},
        {"knowledge.query": {"kb_id": "alpha", "max_tokens": 99}},
        {"tools.invoke.read": {"tool_allowlist": ['a"] || true || ["']}},
        {"tools.invoke.read": {"tool_allowlist": []}},
        {"calendar.events.read": {}},
    ],
)
async def test_a_parameter_cannot_add_cedar(w, scopes):
    assert await outcome(w.anna.compile(scopes, w.mythos.did)) == (400, "compile_failed")


async def test_nor_can_the_audience(w):
    assert await outcome(w.anna.compile(ALPHA, ADDS_A_POLICY)) == (400, "compile_failed")


@pytest.mark.parametrize("project", ["{{audience_did}}", "resource == Tool", "café; (ü)"])
async def test_an_odd_project_name_stays_a_name(w, project):
    await w.pair({"notes.search": {"collection_id": project}})
    asked = w.mythos.ask(w.atlas, {"action": "notes.search", "collection_id": project})
    assert await outcome(asked) == (202, "allow")


async def test_a_short_link_gives_the_long_one_until_it_is_used(w, http):
    proposal = await w.anna.propose(w.atlas, w.mythos)
    _, issued = await w.anna.issue(proposal)
    assert await resolve(http, issued) == (200, {"payload": issued["invitationUrl"].partition("#")[2]})
    assert (await resolve(http, {"shortUrl": "/i#unknown"}))[0] == 404
    await w.bob.accept(proposal)
    assert (await resolve(http, issued))[0] == 404
    assert (await w.anna.expect("GET", "/api/pairing/invitations"))["invitations"] == []


async def test_a_cancelled_invitation_is_refused_whatever_its_unsigned_id(w, http):
    proposal = await w.anna.propose(w.atlas, w.mythos)
    _, issued = await w.anna.issue(proposal)
    path = f"/api/pairing/invitations/{issued['invitationId']}"
    stranger = Owner(http)
    await stranger.sign_up()
    assert await outcome(stranger.call("DELETE", path)) == (403, "forbidden")
    assert (await w.anna.expect("DELETE", path))["cancelled"]
    assert (await resolve(http, issued))[0] == 404
    for copy in (proposal, replace(proposal, proposal_id="prop_another_id")):
        assert await outcome(w.bob.accept(copy)) == (409, "invitation_cancelled")


async def test_only_owners_speak_for_their_agents(w):
    on_behalf_of_atlas = await w.bob.propose(w.atlas, w.mythos)
    assert await outcome(w.bob.issue(on_behalf_of_atlas)) == (403, "subject_not_tenant_agent")
    assert await outcome(w.bob.accept(on_behalf_of_atlas)) == (403, "issuer_not_subject_owner")
    proposal = await w.anna.propose(w.atlas, w.mythos)
    assert await outcome(w.bob.issue(proposal)) == (403, "issuer_mismatch")
    assert await outcome(w.anna.issue(replace(proposal, purpose="edited"))) == (400, "signature_invalid")
    assert await outcome(w.anna.accept(proposal)) == (403, "accepting_agent_not_tenant")
    uncountersigned = {"proposal": proposal, "acceptingAgentDid": w.mythos.did}
    assert await outcome(w.bob.call("POST", "/api/pairing/accept", uncountersigned)) == (
        400,
        "signature_invalid",
    )


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"cedar_policies": OPEN_TO_ALL}, "cedar_policy_mismatch"),
        ({"cedar_policies": ["(" * 5000]}, "cedar_policy_mismatch"),
        ({"scope_selections": [], "cedar_policies": []}, "bad_request"),
        ({"expires_at": "2099-01-01"}, "bad_request"),
        ({"expires_at": "9999-12-31T23:59:59-23:00"}, "bad_request"),
        ({"purpose": ""}, "bad_request"),
    ],
)
async def test_a_signed_but_unsound_invitation_is_refused(w, changes, error):
    assert await outcome(w.bob.accept(await w.anna.propose(w.atlas, w.mythos, **changes))) == (400, error)


async def test_a_bad_amendment_is_refused_and_leaves_the_invitation_good(w):
    proposal = await w.anna.propose(w.atlas, w.mythos)
    for amendment, error in (
        (await w.bob.amendment(proposal, CHAT, cedar_policies=OPEN_TO_ALL), "amendment_cedar_mismatch"),
        (await w.bob.amendment(proposal, CHAT, connection_id="conn_other"), "amendment_mismatch"),
        (await w.anna.amendment(proposal, CHAT), "amendment_signature_invalid"),
    ):
        assert await outcome(w.bob.accept(proposal, amendment)) == (400, error)
    assert (await w.bob.accept(proposal, await w.bob.amendment(proposal, CHAT)))[0] == 200


async def test_an_invitation_is_good_once_even_in_a_race_or_after_a_new_key(w):
    proposal = await w.anna.propose(w.atlas, w.mythos)
    answers = await asyncio.gather(w.bob.accept(proposal), w.bob.accept(proposal))
    assert sorted(status for status, _ in answers) == [200, 409]
    await w.bob.provision("mythos", force=True)
    assert await outcome(w.bob.accept(proposal)) == (409, "already_consumed")


async def test_replaces_must_name_a_live_connection_of_the_same_pair(w):
    async def replacing(subject, connection):
        return await outcome(w.bob.accept(await w.anna.propose(subject, w.mythos, replaces=connection)))

    old = await w.pair()
    assert await replacing(w.atlas, "conn_unknown") == (404, "replaces_not_found")
    assert await replacing(await w.anna.provision("nova"), old) == (403, "replaces_pair_mismatch")
    assert await replacing(w.atlas, old) == (200, None)
    assert await replacing(w.atlas, old) == (409, "replaces_revoked")
    assert await w.atlas.revoked() == []
