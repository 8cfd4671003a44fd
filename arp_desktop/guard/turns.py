"""Whose message a tool call or a response belongs to."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from arp_desktop.errors import Problem

Worker = asyncio.Task[Any] | threading.Thread


class Unclear(Problem):
    def __init__(self) -> None:
        super().__init__(
            "It is unclear whether this is for the owner or for a peer.",
            "The bot must name its connection_id, or run it inside `with guarded.as_owner():`.",
            code="unclear",
        )


@dataclass(eq=False)
class _Turn:
    bot: "Turns"
    # None for the owner.
    connection_id: str | None
    # For a message whose end we are not told: it lasts until this worker ends or takes another.
    worker: Worker | None = None
    # How many peers' messages the bot had answered when it began.
    answered_before: int = 0
    ended: bool = False

    @property
    def is_open(self) -> bool:
        if isinstance(self.worker, threading.Thread):
            return not self.ended and self.worker.is_alive()
        return not (self.ended or (self.worker and self.worker.done()))


# One for all bots, so that a peer's turn with one is never taken for the owner's by another.
_current: ContextVar[_Turn | None] = ContextVar("arp_turn", default=None)


def running_task() -> "asyncio.Task[Any] | None":
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


def _worker() -> Worker:
    return running_task() or threading.current_thread()


class Turns:
    def __init__(self) -> None:
        self._peers: set[_Turn] = set()
        self._heard_a_peer = False
        self._delivered = self._answered = 0

    @contextmanager
    def answering(self, connection_id: str) -> Iterator[None]:
        """Around a peer's message that we hand to the bot."""
        self._delivered += 1
        try:
            with self.during(connection_id):
                yield
        finally:
            self._answered += 1

    @contextmanager
    def during(self, connection_id: str | None) -> Iterator[None]:
        turn = self._begin(connection_id, None)
        token = _current.set(turn)
        try:
            yield
        finally:
            turn.ended = True
            _current.reset(token)

    def take(self, connection_id: str | None) -> None:
        """From now on this task or thread works for that connection, or with None for the owner."""
        if (before := _current.get()) and before.worker is _worker():
            before.ended = True
        _current.set(self._begin(connection_id, _worker()))

    def owner_answered(self) -> None:
        """The worker's next job may be one that a peer left in a queue."""
        if (turn := _current.get()) and turn.bot is self and turn.worker and not turn.connection_id:
            turn.ended = True

    def peer_answered_here(self) -> str | None:
        """The connection whose message we are waiting for this very code to answer."""
        turn = _current.get()
        return turn.connection_id if turn and turn.bot is self and turn.is_open and not turn.worker else None

    def whose(self, named: str | None) -> str | None:
        """A connection's id, or None for the owner. Raises Unclear."""
        if named:
            if self.peer_answered_here() not in (None, named):
                raise Unclear
            return named
        self._forget_ended()
        turn, in_hand = _current.get(), list(self._peers)
        if turn and turn.bot is self and turn.is_open:
            if any(other.connection_id != turn.connection_id for other in _may_share(turn, in_hand)):
                raise Unclear
            # Nothing tells us when a worker is done with the owner's message and takes up a peer's job.
            if turn.worker and not turn.connection_id and turn.answered_before != self._delivered:
                raise Unclear
            return turn.connection_id
        # Threads and queues lose the turn, and may go on with a peer's work after its message was answered.
        if self._heard_a_peer or (turn and turn.connection_id):
            raise Unclear
        return None

    def _begin(self, connection_id: str | None, worker: Worker | None) -> _Turn:
        turn = _Turn(self, connection_id, worker, self._answered)
        if connection_id:
            self._heard_a_peer = True
            self._forget_ended()
            self._peers.add(turn)
        return turn

    def _forget_ended(self) -> None:
        self._peers.difference_update([turn for turn in list(self._peers) if not turn.is_open])


def _may_share(turn: _Turn, in_hand: list[_Turn]) -> list[_Turn]:
    """The peers' turns that code under `turn` could really be working for."""
    if turn.worker is None or turn.worker is running_task():
        return []
    # A pool's thread keeps its last turn for its next job, and a shared worker that of its creator.
    return [other for other in in_hand if turn.connection_id is None or other.worker is None]
