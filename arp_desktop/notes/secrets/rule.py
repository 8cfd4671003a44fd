"""How one sort of secret is found, and which paragraph, list item or table row it then holds."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from arp_desktop.notes.document import Kind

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


_HEADING = re.compile(r"(?:- )?(#{1,6}) ")
_ITEM = re.compile(r"[ \t>]*+(?:[-*+•]|\d{1,3}[.)])\s")
_RULER = re.compile(r"[\s|:+=~`-]*+$|\s*+```\w*+$")
_CELL_BORDERS = (re.compile(r"\|"), re.compile(r"\t"), re.compile(r"[,;](?! )"))
_MAY_BE_TABLE = re.compile(r"[|\t]|,[^\s\d]|;\S")
_LONGEST_LABEL = 60


class Lines:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]

    def number(self, position: int) -> int:
        return bisect_right(self._starts, position) - 1

    def paragraphs(self, first: int, last: int) -> Span:
        """Where the paragraphs, list items or table rows that these lines are in start and end."""
        openers, ends = self._parts
        end = max(ends[opener] for opener in openers[first : last + 1])
        return self._starts[openers[first]], self._starts[end + 1] - 1

    def under(self, labels: Collection[int]) -> Iterator[tuple[int, str]]:
        """The sections of those lines that are headings, and the next block of those that are labels."""
        section, block, begun = 0, False, False
        for number, line in enumerate(self._lines):
            level = len(heading[1]) if (heading := _HEADING.match(line)) else 0
            if level:
                section, block = section if level > section else 0, False
            if not line.strip():
                continue
            if begun and not self._lines[number - 1].strip() and not _ITEM.match(line):
                block = False
            if (section or block) and not _RULER.match(line):
                begun = True
                yield number, line[:300]
            if number in labels and len(line) <= _LONGEST_LABEL:
                if level:
                    section = section or level
                elif line.rstrip("*_ ").endswith(":") or (len(line.split()) <= 3 and ":" not in line):
                    block, begun = True, False

    @cached_property
    def _parts(self) -> tuple[list[int], list[int]]:
        """For each line the one that opens its part, and for each of those the part's last line."""
        openers: list[int] = []
        ends = list(range(len(self._lines)))
        # The list items that are still open, with their indents. An item takes in those below it.
        items: list[tuple[int, int]] = []
        closed, last = True, 0
        for number, line in enumerate(self._lines):
            if not line.strip():
                openers.append(number)
                closed = True
                continue
            item = _ITEM.match(line)
            alone = bool(_HEADING.match(line)) or line.lstrip().startswith("|")
            opens = closed or alone or item
            indent = len(line) - len(line.lstrip())
            while opens and items and items[-1][1] >= indent:
                ends[items.pop()[0]] = last
            if item:
                items.append((number, indent))
            openers.append(number if opens else openers[-1])
            ends[openers[-1]] = last = number
            closed = alone
        for opener, _ in items:
            ends[opener] = last
        return openers, ends


def with_column_names(text: str) -> str:
    """Only the tables' rows, each on the line where it was, as "Name: Priya | Salary: 84,000"."""
    if not _MAY_BE_TABLE.search(text):
        return ""
    rows, lines = [], text.split("\n")
    names: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        row = ""
        if not _RULER.match(line):
            cells = _cells(line)
            if len(cells) < 2:
                names = []
            elif not names or ("|" in following and "--" in following and _RULER.match(following)):
                names = [cell[-_LONGEST_LABEL:] for cell in cells]
            else:
                row = " | ".join(f"{name}: {cell}" for name, cell in zip(names, cells, strict=False) if cell)
        rows.append(row)
    return "\n".join(rows).rstrip()


def _cells(line: str) -> list[str]:
    line = line.strip()
    border = next((border for border in _CELL_BORDERS if border.search(line)), None)
    return [cell.strip(' "') for cell in border.split(line.removeprefix("|"))] if border else []
