"""The lines that give a note's text its shape."""

import re
from collections.abc import Iterator

# A longer line is text, whatever it starts with. Outliners put a bullet before a heading.
_HEADING_OR_FENCE = re.compile(
    r"^(?:(?: {0,3}|[ \t]*- )(?P<level>#{1,6})[ \t](?P<heading>.{1,200})$"
    r"|[ \t]*(?:- )?(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}))",
    re.MULTILINE,
)


def headings(text: str) -> Iterator[re.Match[str]]:
    """Not the comments in a block of code."""
    return (line for line in _outline(text) if not line["fence"])


def fences(text: str) -> list[re.Match[str]]:
    """By turns those that open and close a block of code. Each match ends with its backticks or tildes."""
    return [line for line in _outline(text) if line["fence"]]


def _outline(text: str) -> Iterator[re.Match[str]]:
    fence = ""
    for line in _HEADING_OR_FENCE.finditer(text):
        if not fence:
            fence = line["fence"] or ""
            yield line
        elif (line["fence"] or "").startswith(fence):
            fence = ""
            yield line
