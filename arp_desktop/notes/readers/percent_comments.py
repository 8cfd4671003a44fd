"""Which `%%` closes which.

Obsidian's comments open and close with the same sign, so one stray sign, as in "50%%", could turn every later
comment inside out. Signs that pair up within a line, or stand in code, therefore close no earlier comment.
"""

import re
from bisect import bisect

_SIGN = re.compile("%%")
_FROM_FIRST_SIGN = re.compile(r"%%.*")
_CODE_OR_COMMENT_IN_LINE = re.compile(r"`[^`\n]++`|<!--(?:(?!<!--|-->).)*+-->")
_FENCE_OR_COMMENT = re.compile(
    r"^[ \t>*+\d.)-]*+(```|~~~)[`~]*+[^`\n]*+\n.*?\1|<!--(?:(?!<!--|-->).)*+-->", re.DOTALL | re.MULTILINE
)
_BLANK_LINE = re.compile(r"\n[ \t>]*+\n")


class PercentComments:
    def __init__(self, text: str, *, reads_on: bool) -> None:
        self._text = text
        self._reads_on = reads_on
        # Whether a sign that `closing` has paired across lines may be a stray one.
        self.in_doubt = False
        self._after_long_comment = self._after_unlikely_comment = False
        # Each sign from which an odd number remain on its line, with the last of them.
        self._unpaired: dict[int, int] = {}
        # The last sign of each line that has an odd number.
        self._left_over: list[int] = []
        self._opening_a_line: set[int] = set()
        self._blank_lines: list[int] = []
        if "%%" in text:
            self._find_signs(text)

    def _find_signs(self, text: str) -> None:
        # Only a guess at what is a fence, so a sign in one may still open a comment, but closes none.
        prose, lines = _blanked(_FENCE_OR_COMMENT, text), _blanked(_CODE_OR_COMMENT_IN_LINE, text)
        for line in _FROM_FIRST_SIGN.finditer(lines):
            starts = [sign.start() for sign in _SIGN.finditer(lines, *line.span())]
            self._unpaired.update(dict.fromkeys(starts[::-2], starts[-1]))
            if len(starts) % 2 and prose[starts[-1]] == "%":
                self._left_over.append(starts[-1])
            if not text[text.rfind("\n", 0, starts[0]) + 1 : starts[0]].strip(" \t>*+-"):
                self._opening_a_line.add(starts[0])
        self._blank_lines = [each.start() for each in _BLANK_LINE.finditer(text)]

    def closing(self, start: int) -> re.Match[str] | None:
        """To be asked for each opening in turn."""
        closing = self._next(start)
        if start in self._unpaired:
            self.in_doubt |= self._after_long_comment and not closing
            # Two strays pair up like a comment. That is cause to hold, but not to share what may be one.
            self.in_doubt |= self._after_unlikely_comment and not self._reads_on
            self._after_long_comment = True
            self._after_unlikely_comment = self._is_unlikely(start, closing)
        return closing

    def closing_in_doubt(self, start: int) -> re.Match[str] | None:
        """The first sign that may be stray hides the rest. To read on, the likely strays are plain text."""
        closing = self._next(start)
        is_stray = start in self._unpaired and (not self._reads_on or self._is_unlikely(start, closing))
        return None if is_stray else closing

    def _next(self, start: int) -> re.Match[str] | None:
        if start not in self._unpaired:
            return _SIGN.search(self._text, start + 2)
        following = bisect(self._left_over, self._unpaired[start])
        if following == len(self._left_over):
            return None
        return _SIGN.match(self._text, self._left_over[following])

    def _is_unlikely(self, start: int, closing: re.Match[str] | None) -> bool:
        """People seldom open a comment of several paragraphs in the middle of a line."""
        if not closing or start in self._opening_a_line:
            return False
        return bisect(self._blank_lines, start) < bisect(self._blank_lines, closing.start())


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """With spaces for each match, so that all else keeps its place."""
    return pattern.sub(lambda found: " " * len(found[0]), text)
