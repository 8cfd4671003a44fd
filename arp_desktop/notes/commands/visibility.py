"""Who can see a note, by the functions that judge a real request."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from arp_desktop.control.answerers import KyberBotAnswerer
from arp_desktop.control.command import Confirmation
from arp_desktop.control.notes import Foreseen, Gain, Held, NoteView
from arp_desktop.notes.model import Labels, Note
from arp_desktop.notes.wording import count_paragraphs
from arp_desktop.owner.state.agent import Agent
from arp_desktop.policy.access import EffectiveLabels, why_withheld
from arp_desktop.policy.chat import reaches_model
from arp_desktop.policy.connection import Connection, ConnectionState
from arp_desktop.policy.permits import shared_projects
from arp_desktop.policy.requests import LOOKUP_ACTIONS
from arp_desktop.policy.scopes import SERVED
from arp_desktop.policy.visibility import PeerView, Visibility, in_force
from arp_desktop.protocol.names import display_name, domain
from arp_desktop.wording import abridged, counted


class WhoCanSee:
    """Which peers can see which notes, given an agent's connections at one moment.

    A paused or invited peer counts, since it will see what is shared by the time it is active.
    """

    def __init__(self, agent: Agent) -> None:
        self._agent, self._settings = agent, agent.bridge.context.settings.now
        self._now = now = agent.gateway.now()
        self._by_id = {each.id: each for each in agent.bridge.connections.all()}
        coming = map(in_force, self._by_id.values())
        usable = [each for each in coming if each.state(now) is ConnectionState.ACTIVE]
        self._peer_view = PeerView(connections=usable, served=LOOKUP_ACTIONS, now=now, sharing_paused=False)
        self._readers: dict[str, list[Connection]] = {}

    def projects(self) -> set[str]:
        """Lists the projects that some connection shares. They may have no notes yet."""
        named = {
            project for connection in self._peer_view.connections for project in shared_projects(connection)
        }
        for connection in self._peer_view.connections:
            for scope in connection.listed_scopes if connection.role is None else ():
                param = SERVED[scope.id].project_param if scope.id in SERVED else None
                if param and isinstance(project := scope.params.get(param), str):
                    named.add(project)
        return named

    def readers(self, project: str | None) -> list[Connection]:
        """Lists the connections that can search or read the project."""
        if not project:
            return []
        if project not in self._readers:
            self._readers[project] = [self._by_id[each.id] for each in self._peer_view.readers(project)]
        return self._readers[project]

    def view(self, note: Note) -> NoteView:
        seeing = self._seeing(note.place)
        paragraphs = sum(map(count_paragraphs, {hold.paragraph for hold in note.holds}))
        less = f", except for {counted(paragraphs, 'held paragraph')}" if paragraphs else ""
        audience = f"{self._names(seeing)} can see it{less}." if seeing else self._why_nobody(note)
        shut_out = [peer for peer in self._reaching_model if less or all(c.peer != peer for c in seeing)]
        if shut_out:
            audience += (
                f" But in a chat with {abridged([*map(display_name, shut_out)])} the model can repeat it."
            )
        return NoteView(
            id=note.id,
            text=note.text,
            project=note.effective_labels.project,
            tier=note.effective_labels.tier.value,
            tags=note.tags,
            created_at=note.created_at,
            source_did=note.source_did,
            connection_id=note.connection_id,
            seen_by=tuple(dict.fromkeys(connection.peer for connection in seeing)),
            audience=audience,
            title=note.title,
            name=note.name,
            file=note.file,
            followed=note.followed,
            held=tuple(Held(hold.reason, hold.key, hold.paragraph, hold.kept) for hold in note.holds),
        )

    def gains_from(self, changes: Iterable[tuple[Labels, Labels]], hint: str = "") -> Foreseen:
        """Counts the notes that each peer would gain, from each note's labels before and after."""
        gained: Counter[str] = Counter()
        for (before, after), notes in Counter(changes).items():
            gained.update(dict.fromkeys(self.peers(after) - self.peers(before), notes))
        gains = tuple(Gain(peer, notes) for peer, notes in sorted(gained.items()))
        warnings = tuple(
            f"{domain(gain.peer)} will be able to see {counted(gain.notes, 'more note')}." for gain in gains
        )
        return Foreseen(gains, warnings, hint)

    def peers(self, labels: Labels) -> frozenset[str]:
        """Returns the DIDs of the peers who can see a note with these labels."""
        return self.viewers(EffectiveLabels(labels.project, labels.tier))

    def viewers(self, effective_labels: EffectiveLabels) -> frozenset[str]:
        """As `peers`, but a note that is held back has none."""
        return frozenset(connection.peer for connection in self._seeing(effective_labels))

    def _seeing(self, effective_labels: EffectiveLabels) -> list[Connection]:
        project = effective_labels.project or ""
        return [
            each
            for each in self.readers(project)
            if not why_withheld(effective_labels, project, each.tiers(project))
        ]

    @cached_property
    def _reaching_model(self) -> list[str]:
        """The peers who can chat with a KyberBot's whole model, which no label keeps from a memory."""
        if not isinstance(self._agent.answerer, KyberBotAnswerer):
            return []
        view = self._peer_view
        chatting = (
            c
            for c in view.connections
            if reaches_model(c) and replace(view, connections=[c]).of_chat() is Visibility.VISIBLE
        )
        return sorted({each.peer for each in chatting})

    def _names(self, connections: list[Connection]) -> str:
        """Names each peer once, as paused or invited only if none of its connections is active."""
        remarks: dict[str, str] = {}
        for each in sorted(connections, key=lambda each: each.state(self._now) is not ConnectionState.ACTIVE):
            remarks.setdefault(each.peer, self._remark(each))
        return abridged([display_name(peer) + remark for peer, remark in remarks.items()])

    def _remark(self, connection: Connection) -> str:
        state = connection.state(self._now)
        if state is ConnectionState.WAITING:
            return " (invited)"
        if state is not ConnectionState.ACTIVE or self._settings.sharing_paused:
            return " (paused)"
        return " (if you allow it)" if self._settings.asks_first(self._agent.did, connection.peer) else ""

    def _why_nobody(self, note: Note) -> str:
        effective_labels, project = note.effective_labels, note.effective_labels.project or ""
        if project and note.holds and note.place.held:
            holds = [hold for hold in note.holds if not hold.paragraph] or note.holds
            reasons = dict.fromkeys(hold.reason for hold in holds)
            return f"Nobody can see it: it is held back ({'; '.join(reasons)})."
        readers = self.readers(project)
        if project and not readers:
            return f"Nobody can see it: {project} is not shared."
        tiers = readers[0].tiers(project) if readers else ()
        return f"Nobody can see it: {why_withheld(effective_labels, project, tiers)}."


def ask_if_anyone_gains(foreseen: Foreseen, question: str, verb: str) -> Confirmation | None:
    """Returns the question to ask if some peer would see more, and else None."""
    details = tuple(filter(None, (*foreseen.warnings, foreseen.hint)))
    return Confirmation(question, details, verb) if foreseen.warnings else None
