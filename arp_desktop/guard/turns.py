"""Whose tool call or response it is. The owner is never inferred."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from arp_desktop.guard.bot import OWNER, Owner
from arp_desktop.policy.gate import Deny

_UNCLEAR = Deny(
    "It is unclear whether this is for the owner or for a peer. The bot must name the peer's connection_id,"
    " or for the owner give connection_id=OWNER or enter `with guarded.as_owner():` in this task or thread."
)
_NOT_THE_OWNERS = Deny(
    "This comes from work on a peer's message, so it cannot be the owner's."
    " The bot must start a worker that also serves the owner outside handle_message."
)
_NOT_THAT_PEERS = Deny("This comes from work on one connection's message, and names another connection.")


@dataclass
class _PeerTurn:
    turns: "Turns"
    connection_id: str
    ended: bool = False


# Tasks inherit it. One for all bots, so that a peer of one cannot pass for the owner of another.
_peer_turn: ContextVar[_PeerTurn | None] = ContextVar("arp_peer_turn", default=None)


def comes_from_a_peer() -> bool:
    """Whether the calling code was started by work on a peer's message, even if that work has ended."""
    return _peer_turn.get() is not None


def running_task() -> "asyncio.Task[object] | None":
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


def _task_or_thread() -> object:
    return running_task() or threading.current_thread()


class Turns:
    def __init__(self) -> None:
        # No context variable: a worker that was started inside as_owner() would inherit it.
        self._inside_as_owner: set[object] = set()

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        worker = _task_or_thread()
        nested = worker in self._inside_as_owner
        self._inside_as_owner.add(worker)
        try:
            yield
        finally:
            if not nested:
                self._inside_as_owner.discard(worker)

    def leave_as_owner(self) -> None:
        """Ends the as_owner() blocks of this task or thread early."""
        self._inside_as_owner.discard(_task_or_thread())

    @contextmanager
    def as_peer(self, connection_id: str) -> Iterator[None]:
        """Unlike as_owner(), this also covers the tasks that are started inside it."""
        turn = _PeerTurn(self, connection_id)
        token = _peer_turn.set(turn)
        try:
            yield
        finally:
            turn.ended = True
            _peer_turn.reset(token)

    def current_peer(self) -> str | None:
        """The connection that the calling code is working for, while that work lasts."""
        turn = _peer_turn.get()
        return turn.connection_id if turn and turn.turns is self and not turn.ended else None

    def whose(self, named: str | Owner | None) -> str | Owner | Deny:
        """The connection, or the owner, that a call from here which names `named` belongs to."""
        peer = self.current_peer()
        if isinstance(named, str):
            return named if peer in (None, named) else _NOT_THAT_PEERS
        if peer and named is None:
            return peer
        if named is OWNER or _task_or_thread() in self._inside_as_owner:
            # Even once the turn has ended: a task that it left behind may still be at the peer's job.
            return _NOT_THE_OWNERS if comes_from_a_peer() else OWNER
        return _UNCLEAR
