"""The checks on an invitation that depend on who we are and on what has happened so far."""

from arp_desktop.errors import Problem
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.records import sibling
from arp_desktop.pairing.invitations import ASK_AGAIN
from arp_desktop.pairing.owner_api import OwnerApi
from arp_desktop.protocol.names import domain
from arp_desktop.protocol.proposal import Proposal


class Refused(Problem):
    """A check was made, and failed."""

    def __init__(self, cause: str, code: str) -> None:
        super().__init__(cause, ASK_AGAIN, code=code)


def check_here(workspace: Workspace, agent: Agent | None, proposal: Proposal) -> None:
    if agent is None:
        if workspace.agents.all():
            raise Refused(f"The invitation is for another agent, {domain(proposal.audience)}.", "wrong_agent")
        return
    if agent.did == proposal.subject and proposal.issuer != agent.identity.owner_did:
        raise _wrong_issuer(proposal)
    for side in _sides(workspace, agent, proposal):
        _check_id_is_free(side, proposal, main_side=side is agent)
        if old := side.bridge.connections.get(proposal.replaces or None):
            if old.peer != _peer(side, proposal):
                raise _replaces_another()
            if side is agent and old.is_over:
                raise Refused("The connection that the invitation replaces has ended.", "replaces_ended")


async def check_online(workspace: Workspace, agent: Agent, api: OwnerApi | None, proposal: Proposal) -> None:
    """Any Problem but Refused means that a check could not be made."""
    if agent.did == proposal.audience:
        document = await agent.gateway.document(proposal.subject)
        if document is None or document.owner_did != proposal.issuer:
            raise _wrong_issuer(proposal)
    await agent.refresh_listing()
    check_here(workspace, agent, proposal)
    for did in (proposal.subject, proposal.audience):
        if proposal.connection_id in await agent.gateway.revoked_by(did):
            raise _used()
    # The listing leaves out a paused connection.
    if api and agent.did == proposal.audience and await api.terms(proposal.connection_id):
        raise _used()
    sides = _sides(workspace, agent, proposal)
    if proposal.replaces and not any(side.bridge.connections.get(proposal.replaces) for side in sides):
        old = await api.terms(proposal.replaces) if api else None
        if old is None or {old.token.subject, old.token.audience} != {proposal.subject, proposal.audience}:
            raise _replaces_another()


def _check_id_is_free(side: Agent, proposal: Proposal, main_side: bool) -> None:
    """Only this same invitation may have the id already, or a connection that it would fill in."""
    known = side.bridge.connections.get(proposal.connection_id)
    if known is None:
        return
    inviting = side.did == proposal.subject
    held = known.terms if inviting else known.granted_to_us
    if (
        known.peer != _peer(side, proposal)
        or known.role not in (None, "inviter" if inviting else "acceptor")
        or (held is not None and held.policies != proposal.cedar_policies)
    ):
        raise Refused("The invitation has the id of another connection.", "id_in_use")
    if known.is_over:
        raise Refused(f"The invitation was {known.hold}.", "used")
    # Our own link still tells us our terms after the peer has accepted it.
    if main_side and known.was_accepted and (held is not None or not inviting):
        raise _used()


def _sides(workspace: Workspace, agent: Agent, proposal: Proposal) -> list[Agent]:
    return [agent, *filter(None, [sibling(workspace, agent, _peer(agent, proposal))])]


def _peer(side: Agent, proposal: Proposal) -> str:
    return proposal.audience if side.did == proposal.subject else proposal.subject


def _used() -> Refused:
    return Refused("The invitation has been used already.", "used")


def _wrong_issuer(proposal: Proposal) -> Refused:
    return Refused(f"Whoever signed the invitation does not own {domain(proposal.subject)}.", "wrong_issuer")


def _replaces_another() -> Refused:
    return Refused(
        "The invitation would replace a connection that is not with this peer.", "replaces_another"
    )
