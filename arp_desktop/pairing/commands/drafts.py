"""From the owner's choice to a grant: first in words, then in the cloud's own Cedar."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from arp_desktop.control.consent import Direction, Draft, Sharing
from arp_desktop.control.pairing import DescribeSharing
from arp_desktop.control.preview import PreviewInvitation
from arp_desktop.errors import Problem
from arp_desktop.notes.names import similar_project
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.agent import Agent, find_peer
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.choices import settle
from arp_desktop.pairing.commands.offers import projects_of
from arp_desktop.pairing.commands.records import granted_now
from arp_desktop.pairing.commands.second_connection import second_connection
from arp_desktop.pairing.consent import NO_CHANGE, Half
from arp_desktop.pairing.grants import compile_grant, fingerprint
from arp_desktop.pairing.invitations import check_grant
from arp_desktop.pairing.owner_api import OwnerApi
from arp_desktop.policy.access import Tier
from arp_desktop.policy.cedar import BadPolicy
from arp_desktop.policy.connection import Connection
from arp_desktop.protocol.grant import Grant
from arp_desktop.protocol.names import is_agent_did
from arp_desktop.wording import one_line, tier_words


@dataclass(frozen=True)
class Prepared:
    draft: Draft
    grant: Grant

    @property
    def tiers(self) -> dict[str, tuple[Tier, ...]]:
        ticked = tuple(map(Tier, self.draft.sharing.tiers))
        return dict.fromkeys(self.draft.direction.projects, ticked) if ticked else {}


@handler()
async def describe_sharing(workspace: Workspace, command: DescribeSharing) -> Draft:
    agent = workspace.agents.find(command.agent)
    peer = peer_of(agent, command.peer)
    return (await prepare(workspace, agent, peer, command.sharing, command.replaces)).draft


def peer_of(agent: Agent, typed: str) -> str:
    peer = find_peer(agent, typed).lower()
    if not is_agent_did(peer):
        raise Problem(f"{typed[:80]!r} is not an agent.", "Use a name such as mythos.agent.", code="bad_name")
    if peer == agent.did:
        raise Problem(f"{agent.name} cannot pair with itself.", "Name another agent.", code="bad_name")
    return peer


async def prepare(
    workspace: Workspace, agent: Agent, peer: str, sharing: Sharing, replaces: str | None
) -> Prepared:
    """With our own compiler, so it needs no network."""
    projects, catalog = await projects_of(agent), workspace.accounts.catalog(agent)
    half = Half(peer, agent.did, catalog, agent.bridge.answerer.actions)
    old = agent.bridge.connections.get(replaces)
    before = granted_now(old)
    # A project that is shared already keeps its spelling, even with no notes in it.
    shown = sharing.shown
    sharing = settle(sharing, catalog, [*projects, *(half.describe(before).projects if before else ())])
    try:
        grant = compile_grant(sharing.scopes, peer, catalog)
        check_grant(grant, peer, catalog)
    except Problem as problem:
        if problem.code == "bad_scope":
            raise
        cause = f"The catalog turns these scopes into Cedar that this app will not sign. {problem.cause}"
        raise Problem(cause, "Choose other scopes.", code="bad_scope") from None
    sharing = replace(sharing, shown=fingerprint(grant))
    if shown not in ("", sharing.shown):
        raise _not_as_shown("The cloud's catalog has changed since you read the terms")
    direction = half.describe(grant, before)
    if old and (lapsing := _lapsing_tiers(old, direction, sharing)):
        changes = (each for each in direction.changes if each != NO_CHANGE)
        direction = replace(direction, changes=(*changes, *lapsing))
    notes = tuple(_notes(agent, direction, sharing, projects))
    tiers = dict.fromkeys(direction.projects, sharing.tiers)
    preview = PreviewInvitation(agent=agent.did, peer=peer, grant=grant, tiers={**tiers})
    draft = Draft(
        agent=agent.did,
        peer=peer,
        sharing=sharing,
        direction=direction,
        preview=preview,
        purpose=_usual_purpose(direction.projects, old, half),
        notes=notes,
        second_connection=None if replaces else second_connection(workspace, agent, peer),
    )
    return Prepared(draft, grant)


async def compiled_by_cloud(workspace: Workspace, api: OwnerApi, shown: Grant, grantee: str) -> Grant:
    """The cloud accepts only its own text. That is signed only if it means what the owner was shown."""
    compiled = await api.compile(shown.scopes, grantee)
    try:
        if fingerprint(compiled) == fingerprint(shown):
            return compiled
    except BadPolicy:
        pass
    await workspace.accounts.refresh_catalog(api, at_most_s_old=0)
    raise _not_as_shown("The cloud turned the scopes into something other than what you were shown")


def _not_as_shown(cause: str) -> Problem:
    remedy = "Start again, and read what would be granted."
    return Problem(f"{cause}, so nothing was signed.", remedy, code="compiled_differently")


def _usual_purpose(projects: tuple[str, ...], old: Connection | None, half: Half) -> str:
    """The purpose of the connection that is replaced, as long as the projects stay the same."""
    if old and old.purpose and old.terms and set(half.describe(old.terms).projects) == set(projects):
        return one_line(old.purpose)
    return one_line(f"Project {' and '.join(projects)}") if projects else "Pairing"


def _lapsing_tiers(old: Connection, direction: Direction, sharing: Sharing) -> list[str]:
    lapsing = []
    for project, granted in old.granted_tiers.items():
        still_shared = project in direction.projects
        if lost := [tier for tier in granted if not (still_shared and tier.value in sharing.tiers)]:
            unless = ", unless you tick them again" if still_shared else ""
            lapsing.append(f"No longer: the {tier_words(lost)} notes in {project}{unless}.")
    return lapsing


def _notes(
    agent: Agent, direction: Direction, sharing: Sharing, projects: Mapping[str, int]
) -> Iterator[str]:
    for project in direction.projects:
        if project not in projects:
            similar = similar_project(project, projects)
            hint = f" Did you mean {similar}?" if similar else ""
            yield f"{agent.name} has no notes in project {project} yet.{hint}"
    if direction.projects and sharing.tiers:
        yield f"The {tier_words(sharing.tiers)} notes in {' and '.join(direction.projects)} can leave too."
    elif direction.projects:
        yield "Confidential and personal notes stay on this computer."
    elif sharing.tiers:
        yield "Tiers are granted for one project at a time, and no project is named: none is granted."
