import asyncio
import json
import sqlite3
import time
from contextlib import closing

import pytest

from arp_desktop.protocol.encoding import iso_time
from arp_desktop.protocol.handoff import parse_handoff
from tests.local_gateway.clients import SEARCH, Owner, outcome, take

PROVISION = "/api/agents/provision-cloud"


async def proof_for(owner, did):
    nonce = (await owner.expect("POST", "/api/auth/challenge", {"principalDid": did}))["nonce"]
    return {"principalDid": did, "nonce": nonce, "signature": owner.key.sign(nonce.encode())}


async def every_page(owner, path, name):
    pages, cursor = [], ""
    while cursor is not None:
        page = await owner.expect("GET", f"{path}&cursor={cursor}")
        pages.append(page[name])
        cursor = page["nextCursor"]
    return pages


async def test_signing_up_does_not_open_an_account_that_exists(w, http):
    again = Owner(http, w.anna.key)
    assert await outcome(again.sign_up()) == (409, "already_registered")
    assert await outcome(again.call("GET", "/api/agents")) == (401, "unauthorized")
    mismatched = Owner(http).sign_up(publicKeyMultibase=w.bob.key.public_key)
    assert await outcome(mismatched) == (400, "did_key_pubkey_mismatch")


async def test_a_nonce_signs_its_own_owner_in_once(w):
    def verify(proof):
        return outcome(w.anna.call("POST", "/api/auth/verify", proof))

    proof = await proof_for(w.anna, w.anna.did)
    assert await verify(proof) == (200, None)
    assert await verify(proof) == (401, "unknown_or_expired_nonce")
    assert await verify(await proof_for(w.anna, w.bob.did)) == (401, "signature_verify_failed")
    borrowed = await proof_for(w.anna, w.bob.did) | {"principalDid": w.anna.did}
    assert await verify(borrowed) == (401, "unknown_or_expired_nonce")


async def test_nonces_and_sessions_expire(w, days_pass):
    proof = await proof_for(w.anna, w.anna.did)
    days_pass(1)
    assert (await w.anna.call("POST", "/api/auth/verify", proof))[0] == 401
    assert (await w.anna.call("GET", "/api/agents"))[0] == 401


async def test_an_owner_who_never_signed_up_has_no_account(http):
    owner = Owner(http)
    await owner.expect("POST", "/api/auth/verify", await proof_for(owner, owner.did))
    assert await outcome(owner.call("GET", "/api/agents")) == (404, "no_tenant")


async def test_the_handoff_imports(w, gateway):
    identity = parse_handoff(json.dumps(w.atlas.handoff)).identity
    assert (identity.owner_did, identity.gateway_ws_url) == (w.anna.did, gateway.ws_url)


async def test_a_name_is_provisioned_again_only_by_its_owner_and_on_purpose(w):
    form = {"domain": "Atlas.agent", "agentName": "Atlas"}
    assert await outcome(w.bob.call("POST", PROVISION, form | {"force": True})) == (
        403,
        "no_binding_for_domain",
    )
    assert await outcome(w.anna.call("POST", PROVISION, form)) == (409, "already_provisioned")
    assert (await w.atlas.listing())[0] == 200


@pytest.mark.parametrize("domain", ["atlas.com", 'a".agent', "a_b.agent", ".agent"])
async def test_a_malformed_name_is_refused(w, domain):
    form = {"domain": domain, "agentName": "Atlas"}
    assert await outcome(w.anna.call("POST", PROVISION, form)) == (400, "bad_request")


async def test_provisioning_again_changes_the_key_and_clears_that_side(w):
    connection = await w.pair()
    await w.mythos.ask(w.atlas)
    old_socket = await w.atlas.dial()
    renewed = await w.anna.provision("atlas", force=True)
    assert await outcome(w.atlas.listing()) == (401, "bad_signature")
    assert (await renewed.listed(), await w.mythos.listed()) == ([], [connection])
    audit = await w.anna.expect("GET", f"/api/agents/{renewed.did}/audit?connection_id={connection}")
    assert audit["entries"] == []
    await take(old_socket)
    await w.pair()
    (_, receipt), _ = await asyncio.gather(w.mythos.ask(renewed), take(old_socket))
    assert receipt["queued"] is False


async def test_connections_are_paged_and_filtered(w):
    async def listed(query):
        pages = await every_page(w.anna, f"/api/connections?{query}", "connections")
        return [[row["connectionId"] for row in page] for page in pages]

    a, b, c, d = [await w.pair() for _ in range(4)]
    await w.anna.expect("POST", f"/api/connections/{b}/suspend")
    assert await listed("limit=2") == [[d, c], [a]]
    assert await listed("limit=2&status=all") == [[d, c], [b, a]]
    assert await listed("status=suspended") == [[b]]
    assert await listed(f"agentDid={w.mythos.did}") == [[]]
    assert await outcome(w.anna.call("GET", "/api/connections?cursor=x")) == (400, "bad_request")


async def test_the_audit_is_paged_and_filtered(w, days_pass):
    async def seqs(query):
        pages = await every_page(w.anna, f"/api/connections/{connection}/audit?{query}", "entries")
        return [[entry["seq"] for entry in page] for page in pages]

    connection = await w.pair()
    for project in ("beta", "alpha", "beta"):
        await w.mythos.ask(w.atlas, SEARCH | {"collection_id": project})
    days_pass(0.2)
    noon = iso_time(time.time())
    await w.anna.expect("POST", f"/api/connections/{connection}/suspend")
    await w.mythos.ask(w.atlas, SEARCH | {"connection_id": connection})
    assert await seqs("decision=deny&limit=2") == [[4, 2], [0]]
    assert await seqs("direction=inbound") == [[1]]
    assert (await seqs(f"from={noon}"), await seqs(f"to={noon}")) == ([[4, 3]], [[2, 1, 0]])


async def test_an_altered_audit_entry_is_named(w, tmp_path):
    path = f"/api/agents/{w.atlas.did}/audit?limit=1&connection_id={await w.pair()}"
    for project in ("alpha", "beta", "alpha"):
        await w.mythos.ask(w.atlas, SEARCH | {"collection_id": project})
    audit = await w.anna.expect("GET", path)
    assert (len(audit["entries"]), audit["verification"]) == (1, {"valid": True, "entriesSeen": 3})
    with closing(sqlite3.connect(tmp_path / "gateway.db")) as sql, sql:
        sql.execute("UPDATE audit SET entry = replace(entry, 'deny', 'allow')")
    assert (await w.anna.expect("GET", path))["verification"]["firstBreakAt"] == 1
    assert (await w.bob.call("GET", path))[0] == 404


async def test_a_revocation_is_final_and_only_for_its_owner(w, http):
    path = f"/api/connections/{await w.pair()}"
    stranger = Owner(http)
    await stranger.sign_up()
    assert await outcome(stranger.call("POST", f"{path}/revoke")) == (404, "not_found")
    assert not (await w.anna.expect("POST", f"{path}/revoke", {"reason": "done"}))["alreadyRevoked"]
    assert (await w.anna.expect("POST", f"{path}/revoke"))["alreadyRevoked"]
    assert await outcome(w.anna.call("POST", f"{path}/resume")) == (409, "cannot_resume_revoked")
    assert (await w.anna.expect("GET", path))["connection"]["revokeReason"] == "done"
