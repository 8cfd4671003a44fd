"""What PDF, Word and HTML have in common: from the blocks that a reader sees to a Document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from arp_desktop.notes.document import Document, Finding, on_note
from arp_desktop.notes.marks import (
    Force,
    labels_in,
    marks_in_name,
    marks_in_properties,
    marks_in_text,
    plain,
    words_of,
)
from arp_desktop.notes.readers import limits

# Red, green and blue, up to 255.
Colour = tuple[int, ...]
BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
# Ink that differs from its ground by less than this, of 255, is not noticed. Nor is smaller type.
MIN_CONTRAST = 24
MIN_POINTS = 3

_UNPRINTED = re.compile("[\0-\x08\x0e-\x1f\x7f\xad\u200b\ufeff\ud800-\udfff\U000e0000-\U000e007f]")
_HEADING = re.compile(r"##? (.{1,200})")
_SENSITIVITY_LABEL = re.compile(r"MSIP_Label_.*_Name", re.IGNORECASE)
_DESCRIPTIONS = ("title", "subject", "description")


def stands_out(ink: Colour, ground: Colour) -> bool:
    return max(abs(one - other) for one, other in zip(ink, ground, strict=True)) >= MIN_CONTRAST


def one_line(text: str) -> str:
    return " ".join(text.split())


def heading(level: int, text: str) -> str:
    return f"{'#' * min(level, 6)} {one_line(text)}"


def raised(text: str) -> str:
    """So that a power or a footnote's number does not join the number before it."""
    return f"^{text}" if text[:1].isdigit() else text


def table(rows: Iterable[Sequence[str]]) -> str:
    lines = [[one_line(cell).replace("|", r"\|") for cell in row] for row in rows if any(map(str.strip, row))]
    if len(lines) > 1:
        lines.insert(1, ["---"] * len(lines[0]))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def join(blocks: Iterable[str]) -> str:
    """A blank line parts the blocks, except the items of a list."""
    parts, was_item = [], False
    for block in filter(str.strip, blocks):
        is_item = block.lstrip().startswith("- ")
        parts += ["\n" if is_item and was_item else "\n\n", block]
        was_item = is_item
    return _UNPRINTED.sub("", "".join(parts)).strip()


def time_of(written: str) -> float | None:
    try:
        return datetime.fromisoformat(written.strip()).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def findings_of(doubts: Iterable[str]) -> list[Finding]:
    return [on_note(f"{doubt}, which may hide some of its text") for doubt in sorted(doubts)]


def document_of(
    visible: str,
    name: str,
    *,
    properties: Sequence[tuple[str, str]],
    shown_title: str = "",
    margins: Iterable[str] = (),
    findings: Iterable[Finding] = (),
    created_at: float | None = None,
) -> Document:
    """`margins` are headers, footers and watermarks. Like the properties, they only give marks."""
    if not visible:
        raise limits.refusal("has no text that a reader can see")
    limits.check_characters(len(visible))
    stem = name.rpartition(".")[0]
    title = one_line(shown_title)[:200] or _title(visible, properties) or stem
    marks = (
        *_property_marks(properties),
        *marks_in_text(visible),
        *_margin_marks(margins),
        *marks_in_name(stem),
        *findings,
    )
    return Document(
        text=visible,
        visible=visible,
        title=title,
        names=(stem,),
        findings=tuple(dict.fromkeys(marks)),
        created_at=created_at,
    )


def _title(visible: str, properties: Iterable[tuple[str, str]]) -> str:
    """The title property is often left over from the file that this one was copied from, so it must show."""
    opening = visible[:1000]
    for key, value in properties:
        if key.lower() == "title" and plain(value) and f" {plain(value)} " in f" {plain(opening)} ":
            return one_line(value)
    found = _HEADING.match(opening)
    return found[1] if found else ""


def _property_marks(properties: Iterable[tuple[str, str]]) -> Iterator[Finding]:
    for key, value in properties:
        if key.lower() in _DESCRIPTIONS:
            yield from marks_in_text(value)
        elif value.strip():
            yield from marks_in_properties([("sensitivity" if _SENSITIVITY_LABEL.match(key) else key, value)])


def _margin_marks(margins: Iterable[str]) -> Iterator[Finding]:
    for line in dict.fromkeys(line for margin in margins for line in margin.splitlines()):
        # A footer runs its label together with other words: "Acme Ltd Confidential Page 3".
        labels = [label for word in words_of(line) for label in labels_in([word])]
        yield from marks_in_text(line.replace("\t", " | ")) or [
            on_note(f'headed "{label.name.upper()}"') for label in labels if label.force is Force.CLEAR
        ]
