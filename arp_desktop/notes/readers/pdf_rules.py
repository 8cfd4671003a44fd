"""What the thin lines on a PDF's page say of its text: they strike words out, and part a table's cells."""

from bisect import bisect
from collections import defaultdict
from typing import Any

import pypdfium2.raw as pdfium

from arp_desktop.notes.readers.pdf_sight import Character

# In points. PDFium counts a stroke's width twice.
_THICKEST = 4


def mark_by_rules(page: Any, characters: list[Character]) -> None:
    # By their height on the page. Text that is not level is passed over.
    lines = defaultdict(list)
    for each in sorted(characters, key=_middle):
        if each.run.cos > 0.99:
            lines[round(-each.baseline, 1)].append(each)
    heights = sorted(lines)
    tallest = max((each.run.points for each in characters), default=0)
    for path in page.get_objects([pdfium.FPDF_PAGEOBJ_PATH], max_depth=1):
        left, bottom, right, top = path.get_bounds()
        if top - bottom < min(_THICKEST, right - left):
            middle = (bottom + top) / 2
            for height in heights[bisect(heights, middle - tallest) : bisect(heights, middle)]:
                _strike(lines[height], left, right, middle - height)
        elif right - left < _THICKEST < top - bottom:
            for height in heights[bisect(heights, bottom) : bisect(heights, top)]:
                _part(lines[height], (left + right) / 2)


def _strike(line: list[Character], left: float, right: float, above_baseline: float) -> None:
    """A tracked deletion is printed this way, and would else read as a part of the text."""
    crossed = line[bisect(line, left, key=_middle) : bisect(line, right, key=_middle)]
    points = max((each.run.points for each in crossed), default=0)
    # A chart's rule runs on past the words that it crosses.
    if 0.15 * points < above_baseline < 0.45 * points and right - left < (len(crossed) + 1) * points:
        for each in crossed:
            each.is_struck = True


def _part(line: list[Character], at: float) -> None:
    if 0 < (index := bisect(line, at, key=_middle)) < len(line):
        before, after = line[index - 1], line[index]
        # Wider than a space, since a chart's rule may fall between two words.
        if before.box[2] < at < after.box[0] and after.box[0] - before.box[2] > 0.5 * after.run.points:
            after.opens_cell = True


def _middle(character: Character) -> float:
    return (character.box[0] + character.box[2]) / 2
