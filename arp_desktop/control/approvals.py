"""Requests that wait for the owner."""

from typing import Literal

import msgspec

from arp_desktop.control.command import Command

Choice = Literal["deny", "once", "hour", "always"]


class Approval(msgspec.Struct, frozen=True, kw_only=True):
    id: int
    agent: str
    peer: str
    connection_id: str
    # Completes "Mythos asks to…".
    wants: str
    # The peer's own words: the query or the chat text.
    asked: str
    why: str
    # For a read, exactly what would be sent.
    would_send: str | None
    withheld: int
    choices: tuple[Choice, ...]
    deadline: float


class ListApprovals(Command[tuple[Approval, ...]], frozen=True):
    """Of all agents, oldest first."""


class DecideApproval(Command[None], frozen=True):
    id: int
    choice: Choice
