"""The embedded gateway's answers and catalog against recordings of the official cloud."""

import json

import aiohttp
import msgspec
import pytest

from arp_desktop.local_gateway.catalog import BUNDLES, CATALOG
from arp_desktop.local_gateway.server import LocalGateway
from arp_desktop.pairing.grants import compile_grant
from arp_desktop.protocol.proposal import Proposal
from tests.support.shared import load_arpwire, vector

SEARCH = {"action": "notes.search", "collection_id": "alpha", "query": "hiring"}
# Their keys differ from scope to scope.
FREE_FORM = ("params",)


def shape(value):
    """The path and type of everything in an answer."""
    if isinstance(value, list):
        return {f"[]{path}" for item in value for path in shape(item)}
    if isinstance(value, dict):
        return {
            f".{name}{path}"
            for name, item in value.items()
            for path in shape(0 if name in FREE_FORM else item)
        }
    return {f": {type(value).__name__}"}


@pytest.fixture
async def answers(tmp_path):
    """The recorded session again, by the name of each recording."""
    wire = load_arpwire()
    jar = aiohttp.DummyCookieJar()
    async with (
        LocalGateway(tmp_path / "gateway.db") as gateway,
        aiohttp.ClientSession(cookie_jar=jar) as http,
    ):
        anna, bob = wire.Owner(http, gateway.origin), wire.Owner(http, gateway.origin)
        await anna.sign_up()
        await bob.sign_up()
        atlas, mythos = await anna.provision("atlas.agent"), await bob.provision("mythos.agent")
        got = {"handoff": atlas.handoff}

        async def ask(name, project):
            envelope = mythos.envelope(atlas.did, SEARCH | {"collection_id": project})
            status, body = await mythos.post(http, atlas.host, envelope)
            got[name] = {"status": status, "body": body}

        connection = vector("accept.json")["response"]["connectionId"]
        scopes = {"notes.read": {"collection_id": "alpha"}}
        proposal = await anna.propose(atlas, mythos.did, scopes, connection_id=connection)
        issue, listing, *others = vector("owner-api.json")
        got[issue] = await anna.expect(*issue.split(), {"proposal": proposal})
        got[listing] = await anna.expect(*listing.split())
        _, got["accept"] = await bob.accept(proposal, {"messaging.relay.to_principal": {}})
        await ask("queued", "alpha")
        line = await atlas.dial(http)
        got["server_hello"], got["from_queue"] = await line.next("server_hello"), await line.next()
        await ask("delivered", "alpha")
        got["live"] = await line.next()
        await ask("denied", "beta")
        await line.close()
        _, got["agent_connections"] = await atlas.connections(http)
        got["did_document"] = await anna.expect("GET", "/.well-known/did.json?target=mythos.agent")
        for route in others:
            got[route] = await anna.expect(*route.split()[-2:])
        return got


def test_answers_have_the_recorded_shapes(answers):
    gateway = vector("gateway.json")
    recorded = {
        "handoff": vector("atlas.agent.arp-handoff.json"),
        "accept": vector("accept.json")["response"],
        "did_document": gateway["did_document"],
        "agent_connections": gateway["agent_connections"],
        **gateway["frames"],
        **gateway["didcomm_replies"],
        **vector("owner-api.json"),
    }
    # The recordings are older than short links, and a local agent has no DNS records.
    recorded["POST /api/pairing/invitations"]["shortUrl"] = ""
    recorded["handoff"]["handoff"]["dns_records_published"] = []
    assert {name: shape(answers[name]) for name in recorded} == {
        name: shape(recorded[name]) for name in recorded
    }


@pytest.mark.parametrize("scope_id", [scope.id for scope in CATALOG.scopes])
def test_a_scope_is_the_official_one_in_other_words(scope_id):
    (official,) = (each for each in vector("scope-catalog-list.json")["catalog"] if each["id"] == scope_id)
    ours = json.loads(msgspec.json.encode(CATALOG.get(scope_id)))
    assert ours.keys() == official.keys()
    for field in ours.keys() - {"label", "description", "consent_text_template", "risk"}:
        assert ours[field] == official[field], field
    assert ours["description"] != official["description"]


def test_a_preset_is_the_official_one_less_the_scopes_that_we_lack():
    officials = {bundle["id"]: bundle for bundle in vector("scope-catalog-list.json")["bundles"]}
    for ours in BUNDLES:
        official = officials[ours["id"]]
        assert (ours.keys(), ours["needsParams"]) == (official.keys(), official["needsParams"])
        assert ours["scopes"] == [scope for scope in official["scopes"] if CATALOG.get(scope["id"])]


def test_the_compiler_writes_the_recorded_text():
    proposal = msgspec.convert(vector("accept.json")["request"]["proposal"], Proposal)
    amendment = proposal.audience_amendment
    assert compile_grant(amendment.scope_selections, proposal.subject, CATALOG) == amendment.grant
    known = {n: scope for n, scope in enumerate(proposal.scope_selections) if CATALOG.get(scope.id)}
    compiled = compile_grant(list(known.values()), proposal.audience, CATALOG)
    assert compiled.policies == tuple(proposal.cedar_policies[n] for n in known)
