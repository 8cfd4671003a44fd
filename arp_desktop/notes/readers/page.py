"""What is taken out of a note's text on the way to what its reader sees."""

import re

_PLACEHOLDER = re.compile(r"\0code(\d+)\0")


class Page:
    def __init__(self) -> None:
        self.comments: list[str] = []
        # Of Org's headlines.
        self.tags: list[str] = []
        self._code: list[str] = []

    def hide(self, comment: re.Match[str]) -> str:
        self.comments.append(comment[0])
        return ""

    def set_aside(self, code: str) -> str:
        """A placeholder, so that nothing in the code is taken for a comment, a link or a mark."""
        self._code.append(self.with_code(code))
        return f"\0code{len(self._code) - 1}\0"

    def with_code(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: self._code[int(found[1])], text) if self._code else text
