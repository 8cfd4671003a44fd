"""The record of every request, in either direction."""

from typing import Literal

import msgspec

Direction = Literal["in", "out"]


class ActivityEntry(msgspec.Struct, frozen=True, kw_only=True):
    id: int
    agent: str
    seq: int
    at: float
    direction: Direction
    peer: str
    connection_id: str | None
    thid: str
    action: str
    project: str | None
    allowed: bool
    # For the owner, and may say more than the peer was told: "Only alpha is shared."
    reason: str
    # Notes that matched and stayed home.
    withheld: int = 0


class ActivityContent(msgspec.Struct, frozen=True):
    asked: str
    # Exactly what left; for our own request, the answer that came.
    answer: str
