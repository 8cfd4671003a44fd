"""Pairing, revocation and key rotation, picked out of the host's events."""

from dataclasses import dataclass
from typing import Literal

from arp_desktop.control.events import ConnectionChanged, Event, PeerKeyChanged
from arp_desktop.control.status import Trouble
from arp_desktop.owner.state.agent import Agent
from arp_desktop.policy.connection import Connection

Kind = Literal["pairing", "revocation", "rotation"]


@dataclass(frozen=True)
class LifecycleEvent:
    kind: Kind
    # The peer's, or for our own replaced key, ours.
    did: str
    connection_id: str | None
    # A sentence.
    reason: str


class Lifecycle:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._ended = {each.id for each in agent.bridge.connections.all() if _why_ended(each)}
        self._key_replaced = False

    def notice(self, event: Event | Trouble) -> LifecycleEvent | None:
        match event:
            case ConnectionChanged(agent=self._agent.did):
                return self._connection_changed(event)
            case PeerKeyChanged(agent=self._agent.did):
                reason = f"{event.peer} has a new key or owner, and is paused until you confirm that."
                return LifecycleEvent("rotation", event.peer, None, reason)
            case Trouble(code="key_replaced") if not self._key_replaced:
                self._key_replaced = True
                reason = f"{event.cause} Start again with the newest handoff file."
                return LifecycleEvent("rotation", self._agent.did, None, reason)
        return None

    def _connection_changed(self, event: ConnectionChanged) -> LifecycleEvent | None:
        connection = self._agent.bridge.connections.get(event.connection_id)
        if why := connection and _why_ended(connection):
            if event.connection_id in self._ended:
                return None
            self._ended.add(event.connection_id)
            return LifecycleEvent("revocation", event.peer, event.connection_id, why)
        self._ended.discard(event.connection_id)
        if event.change == "paired":
            return LifecycleEvent("pairing", event.peer, event.connection_id, f"Paired with {event.peer}.")
        return None


def _why_ended(connection: Connection) -> str | None:
    if connection.hold == "revoked":
        return f"The connection with {connection.peer} was revoked. {connection.hold_reason}".strip()
    if connection.ever_listed and not connection.listed and not connection.hold:
        return f"The connection with {connection.peer} was revoked, replaced or paused at the gateway."
    return None
