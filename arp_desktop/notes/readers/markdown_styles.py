"""What the styles of the HTML within a Markdown note do to its text."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from arp_desktop.notes.readers.css.sight import sight_of

# The tags that a renderer may make of each sign, which a stylesheet can select too.
_WITHIN_A_LINE = {
    r"`": "<code>{0}</code>",
    r"\[|://": "<a href=a>{0}</a>",
    r"!\[": "<img>",
    r"[*_]": "<em>{0}</em> <strong>{0}</strong>",
    r"==": "<mark>{0}</mark>",
    r"~~": "<del>{0}</del> <s>{0}</s>",
}
_BLOCKS = {
    r"#|^(==|--)": "".join(f"<h{level}>{{0}}</h{level}>" for level in range(1, 7)),
    r"```|~~~|^(    |\t)": "<pre><code>{0}</code></pre>",
    r"^[ \t>]*[-*+] ": "<ul><li>{0}</ul>",
    r"^[ \t>]*\d+[.)] ": "<ol><li>{0}</ol>",
    r"^ *>": "<blockquote><p>{0}</blockquote>",
    r"^ *(---|\*\*\*|___)": "<hr>",
    r"\|": "<table><thead><tr><th>{0}<tbody><tr><td>{0}<tr><td>{0}</table>",
}
_ADDRESS = re.compile(r"\]\([^\s()]++\)")
# Each may bring all those samples with it.
_MOST_TAGS = 5000
# Goes through the parser with a text, to say which stretch that is from.
_LABEL = re.compile(r"\x01(\d+)\x02")


class Stretch(NamedTuple):
    """The Markdown between two tags."""

    start: int
    text: str

    @property
    def label(self) -> str:
        return f"\x01{self.start}\x02"


def unseen_stretches(pieces: Sequence[str | Stretch]) -> tuple[set[int], set[str]]:
    """Takes a note's tags and stretches. Gives the starts of those that are hidden, and what is in doubt."""
    seen, doubts = _read(pieces, _as_written)
    has_sheet = any(isinstance(piece, str) and piece.lower().startswith("<style") for piece in pieces)
    if has_sheet and len(pieces) > 2 * _MOST_TAGS:
        doubts.add("has a stylesheet and too many tags to check")
    elif has_sheet:
        ends = (pieces[0], pieces[-1])
        rendered, more = _read(pieces, lambda stretch: _as_rendered(stretch, is_outermost=stretch in ends))
        doubts |= more
        for start, ways in rendered.items():
            seen[start] |= ways
    if {True, False} in seen.values():
        doubts.add("has styles that apply to its Markdown")
    return {start for start, ways in seen.items() if True not in ways}, doubts


def _read(
    pieces: Sequence[str | Stretch], html_of: Callable[[Stretch], str]
) -> tuple[dict[int, set[bool]], set[str]]:
    """Whether the parts of each stretch are seen."""
    html = "".join(piece if isinstance(piece, str) else html_of(piece) for piece in pieces)
    page = LexborHTMLParser(f"<!doctype html>{html}".encode(errors="replace"))
    assert page.root
    starts: dict[int, list[str]] = {}
    for node in [each for each in page.root.traverse(include_text=True) if each.is_text_node]:
        if labels := _LABEL.findall(text := node.text_content or ""):
            # Without its labels, which would take room.
            node.insert_before(_LABEL.sub("", text))
            assert node.prev
            starts[node.prev.mem_id] = labels
            node.remove()
    sight = sight_of(page, "style")
    seen: dict[int, set[bool]] = defaultdict(set)
    for text_id, labels in starts.items():
        for start in labels:
            seen[int(start)].add(text_id in sight.seen and text_id not in sight.unclear)
    return seen, sight.doubts


def _as_written(stretch: Stretch) -> str:
    """Any line of Markdown may start a block. The address of a link takes no room."""
    text = _ADDRESS.sub("]", stretch.text)
    lines = [escape(line).replace("\x01", "") for line in text.split("\n") if line.strip()]
    return "<br>".join(stretch.label + line for line in lines) or " "


def _as_rendered(stretch: Stretch, *, is_outermost: bool) -> str:
    """With a sample of each tag that a renderer may add."""

    def samples(signs: dict[str, str]) -> str:
        found = (tags for sign, tags in signs.items() if re.search(sign, stretch.text, re.MULTILINE))
        return " ".join(found).format(f"{stretch.label}x")

    html = _as_written(stretch) + samples(_WITHIN_A_LINE)
    has_blocks = html.strip() and (is_outermost or re.search(r"\n[ \t]*\n", stretch.text))
    return f"<p>{html}</p>{samples(_BLOCKS)}" if has_blocks else html
