"""A conversation in its own words. KyberBot's database cuts them short, and later writes over them."""

import re
import string
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from arp_desktop.notes.document import digest
from arp_desktop.notes.kyberbot.rows import RESPONSE_LENGTH, TITLE_LENGTH, Row

_CHANNEL = re.compile(r"^\[.*?\]\s*")
_ASCII_WORD = string.ascii_letters + string.digits + string.punctuation
# Each segment in ChromaDB starts with the last 50 characters of the one before, less some white space.
_OVERLAPS = range(50, 19, -1)
_USER, _ASSISTANT = "User:", "Assistant:"
# The sleep cycle throws away a shorter one.
_SHORTEST_SUMMARY = 21


class Original(msgspec.Struct, frozen=True):
    """A timeline event as it was before the sleep cycle."""

    title: str
    # None when it was written over before we saw it.
    response: str | None
    # All of its text, where that is known.
    whole: str = ""
    # The whole text came from ChromaDB, which turns a break after a sentence into a space.
    recovered: bool = False
    # `Row.rewritten` and a digest of the summary, when we last looked.
    last_seen: tuple[str, str] | None = None
    # The owner has changed the summary since it was written over, so no earlier words may stand in for it.
    edited: bool = False

    @property
    def opening(self) -> str:
        return _CHANNEL.sub("", self.title).strip()

    @property
    def text(self) -> str:
        if self.whole:
            return self.whole
        opening, response = self.opening, self.response or ""
        if _units(response) >= RESPONSE_LENGTH:
            response = _cut_cleanly(response)
        if opening.removesuffix("...").rstrip("\ufffd") in (self.response or ""):
            return response.strip()
        if opening.endswith("...") and _units(opening) >= TITLE_LENGTH:
            opening = _cut_cleanly(opening.removesuffix("..."))
        return f"{opening}\n\n{response}".strip()


def original_of(event: Row, kept: Original | None) -> Original:
    """An event's original words: the copy that we kept, unless the event has been edited since."""
    title = event.title or ""
    if not event.rewritten:
        is_same = kept and (kept.title, kept.response) == (title, event.text)
        return kept if kept and is_same else Original(title, event.text)
    seen = event.rewritten, digest(event.text)
    if kept and (kept.edited or _was_edited(event, kept)):
        return Original(title, None, last_seen=seen, edited=True)
    return replace(kept if kept and kept.title == title else Original(title, None), last_seen=seen)


def _was_edited(event: Row, kept: Original) -> bool:
    """Whether the summary has changed in a way that the sleep cycle would not: unstamped, or very short."""
    stamp, summary = kept.last_seen or (None, digest(kept.response or ""))
    is_short = _units(event.text) < _SHORTEST_SUMMARY
    return digest(event.text) != summary and (event.rewritten == stamp or is_short)


def recovered(known: Original, pieces: Mapping[int | None, str]) -> Original:
    """Add the whole text to `known`, if ChromaDB's pieces make it up, agree with it and say more.

    `pieces` are by segment number. A short conversation is one piece, with none. Less than the whole is of no
    use: a piece may be the middle of a key or a comment, or lack the line that marks it as private.
    """
    text, _, response = (pieces.get(None) or _joined(pieces)).partition(_ASSISTANT)
    if known.whole or known.edited or not text.startswith(_USER):
        return known
    text, response = text.removeprefix(_USER).strip(), response.strip()
    # This app repeats a long text in the response, since the database keeps more of that.
    whole = response if _squashed(text) in _squashed(response) else f"{text}\n\n{response}".strip()
    if not (
        _agrees(text, known.opening, TITLE_LENGTH) and _agrees(response, known.response, RESPONSE_LENGTH)
    ):
        return known
    return known if _squashed(whole) == _squashed(known.text) else replace(known, whole=whole, recovered=True)


def is_within(piece: str, text: str) -> bool:
    """Whether a piece from ChromaDB says nothing that the text does not."""
    squashed = _squashed(text)
    return all(_squashed(part) in squashed for part in piece.removeprefix(_USER).split(_ASSISTANT))


def _agrees(whole: str, known: str | None, cut_at: int) -> bool:
    """Whether ChromaDB's text fits what is known. It never learns of edits, so may only extend a cut one."""
    if known is None:
        return True
    if _units(known) < cut_at:
        return _squashed(whole) == _squashed(known)
    return _squashed(whole).startswith(_squashed(known.removesuffix("...").rstrip("\ufffd")))


def _joined(segments: Mapping[int | None, str]) -> str:
    """Join overlapping segments, or return "" if one is missing. The last is nothing but overlap."""
    text, number = segments.get(0, ""), 1
    while segment := segments.get(number):
        overlap = next((n for n in _OVERLAPS if n <= len(segment) and text.endswith(segment[:n])), 0)
        if not overlap:
            break
        if overlap == len(segment):
            return text
        text, number = text + segment[overlap:], number + 1
    return ""


def _cut_cleanly(text: str) -> str:
    """Drop the word or number that was cut through, since half a key or a card would not be recognised."""
    return text.rstrip("\ufffd").rstrip(_ASCII_WORD).rstrip(string.digits + " -").rstrip() + "…"


def _squashed(text: str) -> str:
    return "".join(text.split())


def _units(text: str) -> int:
    """A length as JavaScript counts it."""
    return len(text.encode("utf-16-le")) // 2
