"""“What can they see?”, for a connection and for an invitation."""

import asyncio
import dataclasses
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from arp_desktop.control.answerers import KyberBotAnswerer, NotesAnswerer
from arp_desktop.control.notes import NoteFilter
from arp_desktop.control.preview import (
    Preview,
    PreviewCommand,
    PreviewConnection,
    PreviewInvitation,
    PreviewNote,
    Section,
)
from arp_desktop.errors import Problem
from arp_desktop.notes.commands.shelf import EVERY_NOTE
from arp_desktop.notes.model import Note
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.hosted import Hosted
from arp_desktop.owner.state.names import find_peer, suggest_peer
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.policy.admission import standing
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.scope_effects import FORCES, with_implied
from arp_desktop.policy.sentences import counted
from arp_desktop.policy.sight import Fate, Reach, Sight, in_force
from arp_desktop.policy.tiers import Placement, Tier
from arp_desktop.protocol.names import domain


@handler()
async def preview_connection(workspace: Workspace, command: PreviewConnection) -> Preview:
    hosted = workspace.agents.find(command.agent)
    # A running host keeps the listing fresh.
    stale = [] if workspace.services.dials else await _refresh(hosted)
    connections = _chosen(hosted, command)
    sight = Sight(
        connections=[replace(each, listed=True) if _is_pending(each) else each for each in connections],
        served=hosted.bridge.agent.actions,
        now=time.time(),
        sharing_paused=workspace.services.settings.now.sharing_paused,
    )
    pending = all(map(_is_pending, connections))
    return await _preview(hosted, sight, command, "would get" if pending else "can get", stale)


@handler()
async def preview_invitation(workspace: Workspace, command: PreviewInvitation) -> Preview:
    hosted = workspace.agents.find(command.agent)
    connection = Connection(
        id=command.connection_id,
        peer=find_peer(hosted, command.peer),
        terms=command.grant,
        listed=True,
        listed_scopes=command.scopes,
        seen_obligations=tuple(o for scope in with_implied(command.scopes) for o in FORCES.get(scope.id, ())),
        granted_tiers={project: tuple(map(Tier, tiers)) for project, tiers in command.tiers.items()},
    )
    sight = Sight(
        connections=[connection],
        served=hosted.bridge.agent.actions,
        now=time.time(),
        sharing_paused=False,
        scopes_are_terms=command.grant is None,
    )
    return await _preview(hosted, sight, command, "would get", [])


async def _refresh(hosted: Hosted) -> list[str]:
    try:
        await hosted.refresh_listing()
    except Problem as problem:
        return [f"The connections are as this computer last saw them. {problem.cause}"]
    return []


def _chosen(hosted: Hosted, command: PreviewConnection) -> list[Connection]:
    """The liveliest first, since of equal fates the first gives the reason."""
    if command.connection_id:
        connection = hosted.bridge.connections.get(command.connection_id)
        if connection and (not command.peer or connection.peer == find_peer(hosted, command.peer)):
            return [connection]
        with_whom = f" with {command.peer[:80]}" if command.peer else ""
        cause = f"{hosted.name} has no connection {command.connection_id[:80]}{with_whom}."
        raise Problem(cause, "`arpc connections` lists them.", code="no_connection")
    peer, now = find_peer(hosted, command.peer), time.time()
    connections = [each for each in reversed(hosted.bridge.connections.all()) if each.peer == peer]
    if not connections:
        remedy = suggest_peer(hosted, command.peer) or "`arpc connections` lists them."
        raise Problem(f"{hosted.name} has no connection with {domain(peer)}.", remedy, code="no_connection")
    # What a peer can get today must not be mixed with what it has only been offered.
    if any(each.known_to_gateway and not each.expired(now) for each in connections):
        connections = [each for each in connections if not _is_pending(each)]
    return sorted(connections, key=lambda each: standing(each, peer, now, False) is not None)


def _is_pending(connection: Connection) -> bool:
    return connection.terms is not None and not connection.was_accepted


async def _preview(
    hosted: Hosted, sight: Sight, command: PreviewCommand, can_get: str, unknowns: list[str]
) -> Preview:
    peer = sight.connections[0].peer
    unknowns = [*_unknowns(hosted, sight), *unknowns]
    library = hosted.bridge.agent.library
    if library is None:
        summary = f"This app cannot list what {domain(peer)} {can_get}."
        return Preview(peer=peer, summary=summary, unknowns=tuple(unknowns))
    notes = (await library.page(NoteFilter(), 0, EVERY_NOTE)).notes
    matching = notes
    if command.query.strip():
        matching = (await library.page(NoteFilter(query=command.query), 0, EVERY_NOTE)).notes

    def sort_out() -> Preview:
        places = Counter(note.placement for note in notes)
        fates = {place: sight.fate(place) for place in {*places, *(note.placement for note in matching)}}
        sections = _sections(matching, fates, command.limit)
        return Preview(
            peer=peer,
            summary=_summary(sight, places, fates, f"{domain(peer)} {can_get}"),
            visible=sections[Reach.VISIBLE],
            asks_first=sections[Reach.ASKS_FIRST],
            held_back=sections[Reach.HELD_BACK],
            unknowns=tuple(unknowns),
        )

    return await asyncio.to_thread(sort_out)


def _sections(notes: Sequence[Note], fates: Mapping[Placement, Fate], limit: int) -> dict[Reach, Section]:
    listed: dict[Reach, list[PreviewNote]] = {reach: [] for reach in Reach}
    reasons: dict[Reach, Counter[str]] = {reach: Counter() for reach in Reach}
    for note in notes:
        place, fate = note.placement, fates[note.placement]
        reasons[fate.reach][fate.why] += 1
        if len(listed[fate.reach]) < limit:
            listed[fate.reach].append(
                PreviewNote(
                    id=note.id,
                    text=note.text if fate.reach is Reach.HELD_BACK else note.shareable,
                    project=place.project,
                    tier=place.tier.value,
                    why=fate.why,
                    title=note.title,
                )
            )
    return {
        reach: Section(tuple(listed[reach]), reasons[reach].total(), dict(reasons[reach].most_common()))
        for reach in Reach
    }


def _summary(sight: Sight, places: Counter[Placement], fates: Mapping[Placement, Fate], opening: str) -> str:
    if not places:
        return f"{opening} no notes, since there are none yet."
    visible, asking = (
        sum(count for place, count in places.items() if fates[place].reach is reach)
        for reach in (Reach.VISIBLE, Reach.ASKS_FIRST)
    )
    summary = f"{opening} {f'{visible:,}' if visible else 'none'} of your {counted(places.total(), 'note')}"
    summary += f", and {asking:,}{' more' if visible else ''} if you allow it when asked." if asking else "."
    if sight.sharing_paused or any(each.hold == "paused" for each in sight.connections):
        resumed = list(map(in_force, sight.connections))
        later = dataclasses.replace(sight, connections=resumed, sharing_paused=False)
        then = sum(count for place, count in places.items() if later.fate(place).reach is Reach.VISIBLE)
        summary += f" Once you resume, it can get {then:,}." if then > visible else ""
    return summary


def _unknowns(hosted: Hosted, sight: Sight) -> Iterator[str]:
    kyberbot = isinstance(hosted.answerer, KyberBotAnswerer)
    if hosted.bridge.agent.library is None:
        yield f"{hosted.name}'s own program chooses what it answers with, and this app cannot look inside it."
    # The notes agent only keeps what it is told.
    if (chat := sight.chat()) is not Reach.HELD_BACK and not isinstance(hosted.answerer, NotesAnswerer):
        opening = "Chat is shared." if chat is Reach.VISIBLE else "Chat asks you first."
        reach = "any memory, also one that is held back here" if kyberbot else "whatever it can reach"
        yield f"{opening} In a chat {hosted.name} can repeat {reach}."
    if kyberbot:
        yield "KyberBot may send more of a listed conversation than the summary and facts shown here."
    unseen = (each for each in sight.connections if each.terms is None and each.known_to_gateway)
    if not sight.scopes_are_terms and any(unseen):
        yield (
            "This app has not seen the connection's signed terms, so it goes by what the gateway lists."
            " Sign in, or paste the invitation link, to make this exact."
        )
