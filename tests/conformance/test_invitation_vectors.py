"""Recorded invitations, owners and policies, with no network."""

import json
import socket

import msgspec
import pytest

from arp_desktop.control.agents import ImportHandoff
from arp_desktop.control.consent import Sharing
from arp_desktop.control.pairing import ReviewLink
from arp_desktop.host.host import open_host
from arp_desktop.pairing.catalog import USER_PICKS, Catalog
from arp_desktop.pairing.choices import as_scopes, presets_of
from arp_desktop.pairing.consent import GrantWording
from arp_desktop.pairing.grants import compile_grant, compile_scope, recognise, split_directions
from arp_desktop.pairing.invitations import check_grant
from arp_desktop.protocol.grant import Grant, ScopeSelection
from arp_desktop.protocol.links import read_link
from arp_desktop.protocol.phrase import owner_keys
from arp_desktop.protocol.proposal import Proposal
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.shared import vector

CATALOG = msgspec.convert(vector("scope-catalog-list.json"), Catalog)
INVITATIONS = vector("invitations.json")
VALID = [case for case in INVITATIONS if case["verdict"] == "valid"]
CODES = {
    "valid": None,
    "expired": "expired",
    "bad signature": "bad_signature",
    "scopes do not match policies": "understated",
    "grants access to the acceptor": "wrong_principal",
}
ATLAS, MYTHOS = "did:web:atlas.agent", "did:web:mythos.agent"


@pytest.mark.parametrize("agent", ["mythos", "atlas"])
@pytest.mark.parametrize("with_catalog", [True, False])
async def test_every_invitation_gets_its_verdict(tmp_path, agent, with_catalog):
    with socket.socket() as nobody_listens:
        nobody_listens.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{nobody_listens.getsockname()[1]}"
        handoff = vector(f"{agent}.agent.arp-handoff.json") | {"gateway_ws_url": f"ws://{address}/ws"}
        (path := tmp_path / "handoff.json").write_text(json.dumps(handoff))
        async with open_host(Home(tmp_path / "home"), "command", keychain=MemoryKeychain()) as host:
            await host.run(ImportHandoff(str(path)))
            if with_catalog:
                await host.workspace.accounts.keep_catalog(f"http://{address}", CATALOG)
            for case in INVITATIONS:
                review = await host.run(ReviewLink(case["url"]))
                assert (review.refusal and review.refusal.code) == CODES[case["verdict"]], case["name"]
                if case["verdict"] == "valid":
                    assert review.unchecked
                    assert review.offered.heading == "Mythos will be able to ask Atlas to…"
                    assert all(each.explained for each in review.offered.abilities), case["name"]


@pytest.mark.parametrize("owner", vector("owners.json"), ids=lambda owner: owner["agent_did"])
def test_a_phrase_gives_both_recorded_keys(owner):
    assert [key.owner_did for key in owner_keys(owner["phrase"])] == [owner["v2_did"], owner["v1_did"]]


@pytest.mark.parametrize("case", VALID, ids=lambda case: case["name"])
def test_our_compiler_writes_the_recorded_policies(case):
    proposal = read_link(case["url"])
    assert compile_grant(proposal.scope_selections, proposal.audience, CATALOG) == proposal.grant


def test_each_preset_settles_to_the_scopes_of_a_recorded_invitation():
    recorded = [read_link(case["url"]).cedar_policies for case in VALID]
    for name, preset in list(presets_of(CATALOG).items())[1:]:
        picks = any(USER_PICKS in scope.params.values() for scope in preset.scopes)
        scopes = as_scopes(Sharing(preset=name, project="Alpha" if picks else ""), CATALOG, ()).scopes
        assert compile_grant(scopes, MYTHOS, CATALOG).policies in recorded, name


@pytest.mark.parametrize("scope", CATALOG.scopes, ids=lambda scope: scope.id)
def test_every_scope_can_be_granted_explained_and_read_back(scope):
    typed = {
        each.name: each.choices[0] if each.choices else "nova"
        for each in scope.parameters
        if each.default in (None, [])
    }
    scopes = as_scopes(Sharing(scopes=(ScopeSelection(scope.id, typed),)), CATALOG, ()).scopes
    grant = compile_grant(scopes, MYTHOS, CATALOG)
    check_grant(grant, MYTHOS, CATALOG)
    abilities = GrantWording(MYTHOS, ATLAS, CATALOG).describe(grant).abilities
    assert abilities
    assert all(each.explained for each in abilities)
    found = recognise(grant.policies[0], CATALOG)
    assert compile_scope(CATALOG.get(found.id), typed | scopes[0].params, MYTHOS) == grant.policies[0]


def test_the_recorded_connection_splits_into_the_recorded_halves():
    proposal = msgspec.convert(vector("accept.json")["request"]["proposal"], Proposal)
    shown = vector("owner-api.json")[f"GET /api/connections/{proposal.connection_id}"]["connection"]
    merged = {"policies": shown["cedarPolicies"], "obligations": shown["obligations"]}
    merged = msgspec.structs.replace(msgspec.convert(merged, Grant), scopes=proposal.scope_selections)
    assert split_directions(merged, MYTHOS, CATALOG, None) == (
        proposal.grant,
        proposal.audience_amendment.grant,
    )
