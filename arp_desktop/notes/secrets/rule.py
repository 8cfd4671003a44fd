"""How one sort of secret is found: a cheap cue, then a closer look at the text around it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from arp_desktop.notes.findings import Kind

Span = tuple[int, int]


class Rule(NamedTuple):
    kind: Kind
    reason: str
    # An RE2 pattern: it has no lookarounds, and its \b, \w and \d know only ASCII.
    cue: str
    # Takes the text and the cue's start and end, and gives what must be held. To keep the search
    # linear, it reads only a bounded stretch, or one that holds no further cue.
    confirm: Callable[[str, int, int], Span | None]
    # Whether a line must be held when it stands under a heading or label that has the cue.
    listed: Callable[[str], bool] | None = None


def any_of(words: str) -> str:
    """A pattern for any of these patterns, in any case. Spaces part them, and ~ is a gap within one."""
    longest_first = sorted(words.split(), key=len, reverse=True)
    return f"(?i:{'|'.join(longest_first).replace('~', '[ _-]?')})"


def followed_by(pattern: str) -> Callable[[str, int, int], Span | None]:
    after = re.compile(pattern)

    def confirm(text: str, start: int, end: int) -> Span | None:
        found = after.match(text, end, end + 200)
        return (start, found.end()) if found else None

    return confirm
