"""The owner's go-ahead for an invitation link."""

import time
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from arp_desktop.control.command import Confirmation
from arp_desktop.control.consent import Sharing
from arp_desktop.control.pairing import Accept, AcceptConfirmation, Outcome, Review
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.choices import requests_covered
from arp_desktop.pairing.commands.drafts import Prepared, compiled_by_cloud, prepare
from arp_desktop.pairing.commands.holds import narrow
from arp_desktop.pairing.commands.news import WARN_BEFORE_EXPIRY_S, welcome
from arp_desktop.pairing.commands.records import sibling
from arp_desktop.pairing.commands.reviews import Examined, examine
from arp_desktop.pairing.invitations import as_terms, expiry_of
from arp_desktop.pairing.owner_api import OwnerApi
from arp_desktop.policy.connection import Allowance, Connection
from arp_desktop.protocol.grant import Grant, ScopeSelection
from arp_desktop.protocol.names import domain
from arp_desktop.protocol.proposal import Amendment, Proposal
from arp_desktop.wording import as_typed, one_line


async def _accepting(workspace: Workspace, command: Accept) -> Confirmation:
    agent, examined = await _cleared(workspace, command)
    review, sharing = examined.review, Sharing()
    notes: tuple[str, ...] = ()
    if review.can_sign or command.in_return != Sharing():
        draft = (await prepare(workspace, agent, review.peer, command.in_return, review.replaces)).draft
        review = replace(review, in_return=draft.direction, preview=draft.preview)
        sharing, notes = draft.sharing, draft.notes
    second = [str(review.second_connection)] if review.second_connection else []
    return AcceptConfirmation(
        f"{review.title}. Go ahead?",
        (
            *review.offered.lines(),
            *review.in_return.lines(),
            *notes,
            *second,
            review.expiry,
            review.what_happens,
        ),
        review.verb,
        Accept(link=review.link, agent=agent.did, in_return=sharing),
        review=review,
        notes=notes,
    )


@handler(widening=_accepting)
async def accept(workspace: Workspace, command: Accept) -> Outcome:
    agent, examined = await _cleared(workspace, command)
    proposal, review = examined.proposal, examined.review
    if review.role == "inviter":
        kept = await _keep_as_inviter(agent, proposal, review)
        send = "" if kept.was_accepted else f"Send the link to the owner of {domain(review.peer)}."
        summary = f"{agent.name} now holds {domain(review.peer)} to these terms. {send}".strip()
        return Outcome(connection_id=kept.id, summary=summary, link=review.link if send else "")
    prepared = await prepare(workspace, agent, review.peer, command.in_return, review.replaces)
    if examined.api is None:
        return await _continue_in_browser(workspace, agent, proposal, review, prepared)
    await _pair(workspace, agent, examined.api, proposal, review, prepared)
    summary = f"{domain(agent.did)} is paired with {domain(review.peer)}."
    return Outcome(connection_id=proposal.connection_id, summary=summary)


async def _cleared(workspace: Workspace, command: Accept) -> tuple[Agent, Examined]:
    examined = await examine(workspace, command.link, command.agent)
    if refusal := examined.review.refusal:
        raise refusal.problem()
    if examined.review.unchecked or examined.agent is None:
        raise Problem(" ".join(examined.review.unchecked), "Accepting needs every check.", code="unchecked")
    if examined.review.role == "inviter" and command.in_return != Sharing():
        cause = "This is your own invitation, so there is nothing to grant in return."
        raise Problem(cause, "Give the link alone.", code="usage")
    return examined.agent, examined


async def _pair(
    workspace: Workspace,
    agent: Agent,
    api: OwnerApi,
    proposal: Proposal,
    review: Review,
    prepared: Prepared,
) -> None:
    signed, returned = proposal.signed(api.key), Grant()
    if prepared.grant.policies:
        returned = await compiled_by_cloud(workspace, api, prepared.grant, proposal.subject)
        amendment = Amendment(
            connection_id=proposal.connection_id,
            scope_selections=returned.scopes,
            cedar_policies=returned.policies,
            obligations=returned.obligations,
        )
        signed = replace(signed, audience_amendment=amendment.signed(api.key))
    inviter = sibling(workspace, agent, proposal.subject)
    async with workspace.accounts.announcing:
        await api.accept(signed)
        kept = await _keep_as_acceptor(
            agent, proposal, terms=returned, granted_tiers=prepared.tiers, allowances=()
        )
        await welcome(agent, kept)
        if inviter:
            same_owner = proposal.issuer == agent.identity.owner_did
            kept = await _keep_as_inviter(
                inviter, proposal, review, granted_to_us=returned, same_owner=same_owner
            )
            await welcome(inviter, kept)
    for side in filter(None, (agent, inviter)):
        with suppress(Problem):
            await side.refresh_listing()


async def _continue_in_browser(
    workspace: Workspace, agent: Agent, proposal: Proposal, review: Review, prepared: Prepared
) -> Outcome:
    """What was named in return is not signed here, so it only stands for the owner's answer to the prompt."""
    projects, now = prepared.draft.direction.projects, time.time()
    covered = requests_covered(prepared.grant, review.peer, proposal.connection_id, projects)
    allowances = tuple(Allowance(each.action, each.project, now) for each in covered if each.project != "")
    await _keep_as_acceptor(agent, proposal, allowances=allowances, granted_tiers=prepared.tiers)
    if inviter := sibling(workspace, agent, proposal.subject):
        await _keep_as_inviter(inviter, proposal, review)
    # Never the page that the link named: a look-alike would ask for the recovery phrase.
    known = workspace.accounts.console(agent) is not None
    where = "in the browser" if known else "in your own console, in the browser"
    named = "; ".join(map(_as_in_the_console, prepared.grant.scopes))
    in_return = f"grant there in return: {named}" if named else "choose there what to grant in return"
    return Outcome(
        connection_id=proposal.connection_id,
        summary="The signed terms are kept. You are not signed in, so nothing was signed.",
        left_to_do=f"Approve the invitation {where}, and {in_return}.",
        browser_url=review.link if known else "",
    )


def _as_in_the_console(scope: ScopeSelection) -> str:
    params = ", ".join(f"{name}={as_typed(value)}" for name, value in scope.params.items())
    return f"{scope.id} ({params})" if params else scope.id


async def _keep_as_acceptor(agent: Agent, proposal: Proposal, **more: Any) -> Connection:
    """The proposal never becomes our terms."""
    return await _keep(
        agent, proposal, proposal.subject, role="acceptor", granted_to_us=proposal.grant, **more
    )


async def _keep_as_inviter(agent: Agent, proposal: Proposal, review: Review, **more: Any) -> Connection:
    known = agent.bridge.connections.get(proposal.connection_id)
    if known is None or known.terms is None:
        more |= {"terms": as_terms(proposal.grant), "invitation_link": review.link}
        if old := agent.bridge.connections.get(proposal.replaces or None):
            more |= {"hold": "paused"} if old.is_paused and known is None else {}
            await narrow(agent, old, more["terms"], {})
    return await _keep(agent, proposal, proposal.audience, role="inviter", **more)


async def _keep(agent: Agent, proposal: Proposal, peer: str, **changes: Any) -> Connection:
    now, connections = time.time(), agent.bridge.connections
    known = connections.get(proposal.connection_id) or Connection(
        id=proposal.connection_id, peer=peer, created_at=now
    )
    kept = replace(
        known,
        purpose=one_line(proposal.purpose),
        expires_at=expiry_of(proposal),
        expiry_warned=expiry_of(proposal) - now <= WARN_BEFORE_EXPIRY_S,
        replaces=proposal.replaces or None,
        **changes,
    )
    await connections.save(kept)
    return kept
