"""The checks on an invitation that need nothing but its text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.pairing.catalog import Catalog, CatalogScope
from arp_desktop.pairing.clauses import Clause, clauses_of
from arp_desktop.pairing.grants import compile_scope, expand
from arp_desktop.policy.connection import has_quote
from arp_desktop.policy.permits import TOOL, sample_lookups, scopes_permit
from arp_desktop.policy.requests import TOOL_SCOPES, Chat, Query, Request
from arp_desktop.policy.scopes import with_implied
from arp_desktop.protocol.encoding import Json, epoch_seconds
from arp_desktop.protocol.grant import Grant, ScopeSelection
from arp_desktop.protocol.names import domain, is_agent_did
from arp_desktop.protocol.proposal import Proposal

MAX_SCOPES = 64
ASK_AGAIN = "Ask for a new invitation."


@dataclass(frozen=True)
class Explained:
    """A policy, and how the scope list accounts for it."""

    clause: Clause
    explained: bool
    # The list certainly does not cover it.
    understated: bool = False
    # The listed scope that compiles to it.
    scope: CatalogScope | None = None
    params: Json | None = None


def check_proposal(proposal: Proposal, catalog: Catalog, now: float) -> None:
    """Checks an invitation's signature, parties, expiry and grant. Raises the reason to refuse it."""
    if not proposal.is_signed_by(proposal.issuer):
        raise Problem(
            "The invitation has a bad signature: it was changed after it was signed.",
            ASK_AGAIN,
            code="bad_signature",
        )
    if not (is_agent_did(proposal.subject) and is_agent_did(proposal.audience)):
        raise Problem("The invitation does not name two agents.", ASK_AGAIN, code="wrong_agent")
    if proposal.subject == proposal.audience:
        raise Problem("The invitation is from an agent to itself.", ASK_AGAIN, code="wrong_agent")
    if expiry_of(proposal) <= now:
        raise Problem("The invitation has expired.", ASK_AGAIN, code="expired")
    check_grant(proposal.grant, proposal.audience, catalog)


def expiry_of(proposal: Proposal) -> float:
    try:
        return epoch_seconds(proposal.expires_at)
    except ValueError:
        # An expiry that cannot be read may have passed.
        return 0


def check_grant(grant: Grant, grantee: str, catalog: Catalog) -> None:
    """Refuses a grant, ours or a peer's, that is too large or allows more than its scopes say."""
    check_grantee(grant.policies, grantee)
    if len(grant.scopes) > MAX_SCOPES or len(grant.obligations) > 4 * MAX_SCOPES:
        raise Problem("There are too many scopes or obligations.", ASK_AGAIN, code="policy_limit")
    if has_quote([scope.params for scope in grant.scopes]):
        cause = "A scope parameter has a quote or a backslash in it, which can add Cedar of its own."
        raise Problem(cause, ASK_AGAIN, code="suspect_parameter")
    if any(each.understated for each in explain(grant, grantee, catalog)):
        raise Problem(
            "The scopes do not match the policies: the policies allow more than the scope list says.",
            ASK_AGAIN,
            code="understated",
        )


def check_grantee(policies: Sequence[str], grantee: str) -> None:
    """Refuses a permit that is not limited to the grantee.

    The gateway uses one policy set for both directions, so a wider permit opens the other agent too.
    """
    if any(clause.permits and clause.agent != grantee for clause in clauses_of(policies)):
        raise Problem(
            f"A policy is not limited to {domain(grantee)}: it could let others in, on either side.",
            ASK_AGAIN,
            code="wrong_principal",
        )


def explain(grant: Grant, grantee: str, catalog: Catalog) -> list[Explained]:
    """Matches each policy with the listed scope that accounts for it. Raises BadPolicy."""
    listed = expand(grant.scopes[:MAX_SCOPES], catalog)
    compiled = _compiled(listed, grantee, catalog)
    # Signed out, most scopes are only names. Each of those can account for one permit.
    names_only = len(listed) - len({scope.id for _, scope, _ in compiled})
    clauses = clauses_of(grant.policies)
    forms = [form for form, _, _ in compiled]
    leftovers = sum(each.permits and not each.served and each.form not in forms for each in clauses)

    def explained(clause: Clause) -> Explained:
        scope, params = next(((s, p) for form, s, p in compiled if form == clause.form), (None, None))
        if clause.permits and clause.served:
            # Whatever a catalog says, our own table decides for what our gate would let through.
            covered = all(scopes_permit(grant.scopes, request) for request in _widest_requests(clause))
            exact = scope is not None or clause.only_served
            return Explained(clause, covered and exact, not (covered and exact), scope, params)
        if (
            clause.permits
            and clause.resource_type in (None, TOOL)
            and not (scope and scope.id in TOOL_SCOPES)
        ):
            return Explained(clause, explained=False, understated=True)
        if scope:
            return Explained(clause, True, False, scope, params)
        return Explained(clause, 0 < leftovers <= names_only, clause.permits and not names_only)

    return list(map(explained, clauses))


def as_terms(grant: Grant) -> Grant:
    """The grant of a link, without its scope list if that is longer than its policies.

    The list is unsigned, and a scope added to it could draw an obligation off a real one.
    """
    padded = len(with_implied(grant.scopes)) > len(grant.policies)
    return msgspec.structs.replace(grant, scopes=()) if padded else grant


def _compiled(
    listed: list[ScopeSelection], grantee: str, catalog: Catalog
) -> list[tuple[object, CatalogScope, Json]]:
    compiled = []
    for selection in listed:
        if scope := catalog.get(selection.id):
            # The console takes some parameters that we would not. Such a scope stays a name.
            with suppress(Problem):
                clauses = clauses_of([compile_scope(scope, selection.params, grantee)])
                compiled += [(clause.form, scope, selection.params) for clause in clauses]
    return compiled


def _widest_requests(clause: Clause) -> list[Request]:
    # No scope names this project, so only full access covers it.
    project = "\0" if clause.resource_id is None else clause.resource_id
    search, read, _ = sample_lookups(project)
    query = Query(project, "?", max_tokens=2**63 if clause.most_tokens is None else clause.most_tokens)
    opened = {scope.id for scope in clause.served}
    requests: list[Request] = [search, read, query, Chat("?")]
    return [request for request in requests if request.action in opened]
