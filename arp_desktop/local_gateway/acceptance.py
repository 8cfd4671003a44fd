"""Checks a countersigned invitation and makes the connection."""

import re
import time
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.local_gateway.answers import Refusal
from arp_desktop.local_gateway.catalog import CATALOG
from arp_desktop.local_gateway.records import find_connection, owns
from arp_desktop.pairing.grants import compile_grant
from arp_desktop.protocol.encoding import epoch_seconds, iso_time
from arp_desktop.protocol.grant import Grant
from arp_desktop.protocol.names import is_did
from arp_desktop.protocol.proposal import Amendment, Proposal, Signature

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def check_form(proposal: Proposal) -> None:
    """What the cloud's schema asks for, beyond the types."""
    sound = {
        "proposal_id": re.fullmatch(r"prop_[A-Za-z0-9_-]{8,128}", proposal.proposal_id),
        "audience": is_did(proposal.audience),
        "purpose": proposal.purpose,
        "scope_selections": proposal.scope_selections,
        "cedar_policies": proposal.cedar_policies,
        "scope_catalog_version": proposal.scope_catalog_version,
        "expires_at": _is_timestamp(proposal.expires_at),
        "created_at": _is_timestamp(proposal.created_at),
    }
    for name, is_sound in sound.items():
        if not is_sound:
            raise Refusal(400, "bad_request", detail=f"{name} is empty or malformed")


def check_signed(proposal: Proposal, owner_did: str) -> None:
    if not (proposal.is_signed_by(owner_did) and _names_key(proposal.sigs[owner_did], owner_did)):
        raise Refusal(400, "signature_invalid", reason=f"no valid signature from {owner_did}")


def accept(sql: Sql, proposal: Proposal, acceptor: str) -> None:
    check_form(proposal)
    if not owns(sql, acceptor, proposal.audience):
        raise Refusal(403, "accepting_agent_not_tenant")
    if epoch_seconds(proposal.expires_at) <= time.time():
        raise Refusal(400, "signature_invalid", reason="proposal expired")
    check_signed(proposal, proposal.issuer)
    check_signed(proposal, acceptor)
    if not owns(sql, proposal.issuer, proposal.subject):
        raise Refusal(403, "issuer_not_subject_owner")
    _check_compiled(proposal.grant, proposal.audience, "cedar_policy_mismatch")
    if proposal.audience_amendment:
        _check_amendment(proposal.audience_amendment, proposal, acceptor)
    _use_up(sql, proposal)
    if proposal.replaces:
        _retire(sql, proposal.replaces, proposal, acceptor)
    # With one owner on both sides the second row is ignored, which leaves the acceptor's.
    for side in (
        (acceptor, proposal.audience, proposal.subject),
        (proposal.issuer, proposal.subject, proposal.audience),
    ):
        sql.execute(
            "INSERT OR IGNORE INTO connections (id, owner_did, agent_did, peer_did, proposal, created_at)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (proposal.connection_id, *side, msgspec.json.encode(proposal), iso_time(time.time())),
        )


def _is_timestamp(text: str) -> bool:
    try:
        iso_time(epoch_seconds(text))
    except (ValueError, OverflowError):
        return False
    return _TIMESTAMP.fullmatch(text) is not None


def _names_key(signature: object, owner_did: str) -> bool:
    return isinstance(signature, Signature) and signature.kid == f"{owner_did}#key-1"


def _check_compiled(grant: Grant, grantee: str, error: str) -> None:
    """Only Cedar that our own compiler writes is ever stored or parsed."""
    try:
        compiled = compile_grant(grant.scopes, grantee, CATALOG)
    except Problem as problem:
        raise Refusal(400, error, reason=problem.cause) from None
    if compiled.policies != grant.policies:
        raise Refusal(400, error, reason="The policies are not those of the listed scopes.")


def _check_amendment(amendment: Amendment, proposal: Proposal, acceptor: str) -> None:
    if amendment.connection_id != proposal.connection_id:
        raise Refusal(400, "amendment_mismatch")
    if not (amendment.is_signed_by(acceptor) and _names_key(amendment.sig, acceptor)):
        raise Refusal(400, "amendment_signature_invalid")
    _check_compiled(amendment.grant, proposal.subject, "amendment_cedar_mismatch")


def _use_up(sql: Sql, proposal: Proposal) -> None:
    """By connection id, because the proposal's own id is not signed."""
    if not sql.execute("INSERT OR IGNORE INTO accepted VALUES (?)", (proposal.connection_id,)).rowcount:
        raise Refusal(409, "already_consumed", connectionId=proposal.connection_id)
    if sql.execute(
        "SELECT 1 FROM invitations WHERE owner_did = ? AND connection_id = ? AND cancelled",
        (proposal.issuer, proposal.connection_id),
    ).fetchone():
        raise Refusal(409, "invitation_cancelled")


def _retire(sql: Sql, old_id: str, proposal: Proposal, acceptor: str) -> None:
    old = find_connection(sql, acceptor, old_id)
    if old is None:
        raise Refusal(404, "replaces_not_found", replaces=old_id)
    if not old.joins(proposal.subject, proposal.audience):
        raise Refusal(403, "replaces_pair_mismatch")
    if old.status == "revoked":
        raise Refusal(409, "replaces_revoked")
    sql.execute(
        "UPDATE connections SET status = 'revoked', revoke_reason = ? WHERE id = ? AND status != 'revoked'",
        (f"superseded_by:{proposal.connection_id}", old_id),
    )
