"""The record of every request, in either direction."""

from enum import StrEnum
from typing import Annotated, Literal

import msgspec

from arp_desktop.control.command import Command

Direction = Literal["in", "out"]
# What has become of an entry by now. "sending" is an answer that the gateway has not taken yet, and
# "not sent" one that was dropped instead. EntryKind explains the others.
Outcome = Literal["answered", "denied", "failed", "asked", "kept", "sending", "not sent"]
EntryId = Annotated[int, msgspec.Meta(ge=0, le=2**62)]

MAX_SEARCH_LENGTH = 200


class EntryKind(StrEnum):
    """What had happened when an entry was written. It never changes, while an `Outcome` may."""

    ANSWERED = "answered"
    # It was allowed, and the answer held no note. Its `Outcome` is "answered" too.
    NOTHING_FOUND = "nothing_found"
    # A request of ours, whose answer or denial is a later entry.
    ASKED = "asked"
    # A chat message that nothing answered. The peer was told that it is kept for the owner.
    KEPT = "kept"
    DENIED = "denied"
    # The gateway denied it for being outside the terms, and does not say what was asked.
    OUTSIDE_TERMS = "outside_terms"
    # Nobody refused the request, but the agent could not answer.
    FAILED = "failed"
    # An earlier entry's answer was given up before it could leave.
    ANSWER_DROPPED = "answer_dropped"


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
    # Notes that matched and were withheld, in whole or in part.
    withheld: int = 0
    kind: EntryKind

    @property
    def failed(self) -> bool:
        return self.kind is EntryKind.FAILED


class ActivityContent(msgspec.Struct, frozen=True):
    asked: str
    # Exactly what left; for our own request, the answer that came.
    answer: str
    # A forgotten note was taken out: `answer` has at most the other notes' passages.
    trimmed: bool = False
    # The source paths of our notes that went into the answer.
    sources: tuple[str, ...] = ()


class PeerMessage(msgspec.Struct, frozen=True):
    """What a peer said in chat."""

    entry: ActivityEntry
    text: str
    unread: bool


class ListMessages(Command[tuple[PeerMessage, ...]], frozen=True, kw_only=True):
    """Newest first. With no agent, those of all agents."""

    agent: str = ""
    unread_only: bool = False
    mark_read: bool = False
    limit: Annotated[int, msgspec.Meta(ge=0, le=2**62)] = 100


class MarkMessagesRead(Command[None], frozen=True):
    ids: tuple[EntryId, ...]


class ActivityRow(msgspec.Struct, frozen=True):
    entry: ActivityEntry
    outcome: Outcome
    # On one line, and cut short. For a read it is the note's title. Empty once the content is erased.
    question: str = ""


class ActivityFilter(msgspec.Struct, frozen=True, kw_only=True):
    """Every field that is set must fit."""

    # Each word must occur in the peer, action, project, reason or content.
    query: Annotated[str, msgspec.Meta(max_length=MAX_SEARCH_LENGTH)] = ""
    peer: str | None = None
    connection_id: str | None = None
    direction: Direction | None = None
    # "answered" includes an answer that is on its way, and none in which nothing was found.
    only: Literal["answered", "nothing found", "denied", "failed"] | None = None


class Activity(msgspec.Struct, frozen=True):
    rows: tuple[ActivityRow, ...]
    # Whether the limit cut it short.
    more: bool


class ListActivity(Command[Activity], frozen=True, kw_only=True):
    """Newest first, between two entries' ids. With no agent, that of all agents."""

    agent: str = ""
    filter: ActivityFilter = ActivityFilter()
    before: EntryId | None = None
    after: EntryId = 0
    limit: Annotated[int, msgspec.Meta(ge=1, le=5000)] = 100


class EntryDetail(msgspec.Struct, frozen=True):
    row: ActivityRow
    # None once it has been erased.
    content: ActivityContent | None


class GetEntries(Command[tuple[EntryDetail, ...]], frozen=True):
    ids: tuple[EntryId, ...]


class DayCount(msgspec.Struct, frozen=True):
    # In this computer's time zone, as 2026-03-31.
    day: str
    answered: int
    denied: int
    failed: int
    nothing_found: int


class CountByDay(Command[tuple[DayCount, ...]], frozen=True):
    """Oldest first, ending today, with the empty days too."""

    agent: str
    days: Annotated[int, msgspec.Meta(ge=1, le=366)] = 14


class ChainCheck(msgspec.Struct, frozen=True, kw_only=True):
    agent: str
    where: Literal["here", "cloud"]
    # None when it could not be checked.
    intact: bool | None
    report: str
    # The place in its chain of the first entry that does not hold.
    altered_seq: int | None = None


class VerifyActivity(Command[tuple[ChainCheck, ...]], frozen=True):
    """With no agent, the chains of all agents."""

    agent: str = ""


class ExportChain(Command[str], frozen=True):
    """In the official format, one JSON entry a line, oldest first. It holds no content."""

    agent: str


class EraseContent(Command[int], frozen=True, kw_only=True):
    """Erases what was asked and answered, and counts the entries. The entries and their chain stay.

    Give at most one of a peer, a connection and an age. With none, all of the agent's content goes.
    """

    agent: str
    peer: str | None = None
    connection_id: str | None = None
    older_than_days: Annotated[int, msgspec.Meta(ge=0, le=2**31)] | None = None
    # As in `Forget`.
    delete_replaced: bool = False
