"""A PDF draws a table cell by cell. This makes one line of each row, with every cell in its column.

A password or a salary is known by its column's name, so a cell that slips out of its column would leave.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from arp_desktop.notes.readers.pdf_layout import Line, rejoined, words_in

# Its lines, from the top down.
_Cell = list[Line]

# More than this is a column of the page.
_MOST_LINES = 20
# Distances between baselines, as multiples of the type's size.
_SAME_LINE, _NEXT_LINE = 0.6, 2.2
# A tall cell starts above its neighbours where they are centred.
_MOST_RISE = 8


@dataclass
class _Row:
    """With one cell, it is a line of ordinary text."""

    cells: list[_Cell]
    drawn: list[Line]

    @property
    def top(self) -> float:
        return min(cell[0].baseline for cell in self.cells)

    @property
    def bottom(self) -> float:
        return max(cell[-1].baseline for cell in self.cells)


def with_whole_rows(lines: list[Line]) -> Iterator[Line]:
    words, rows = words_in(lines), _rows(lines)
    in_table = (len(row.cells) > 1 or _divides_table(rows, number) for number, row in enumerate(rows))
    for is_table, group in groupby(zip(in_table, rows, strict=True), key=lambda pair: pair[0]):
        block = [row for _, row in group]
        if not is_table or len(block) == 1:
            yield from (line for row in block for line in row.drawn)
            continue
        count = max(len(row.cells) for row in block)
        full_rows = (row.cells for row in block if len(row.cells) == count)
        columns = [_extent([line for cell in each for line in cell]) for each in zip(*full_rows, strict=True)]
        for row in block:
            texts = (rejoined(cell, words) if cell else "" for cell in _in_columns(row.cells, columns))
            yield row.drawn[0]._replace(text="\t".join(texts), baseline=row.bottom)


def _rows(lines: list[Line]) -> list[_Row]:
    rows: list[_Row] = []
    for line in lines:
        first, *others = (
            line._replace(text=text, left=left, right=right, baseline=baseline)
            for text, (left, right, baseline) in zip(line.text.split("\t"), line.places, strict=True)
        )
        if rows and _wraps_last_cell(first, rows[-1]):
            rows[-1].cells[-1].append(first)
        elif not (rows and _add_beside(first, rows)):
            rows.append(_Row([[first]], []))
        rows[-1].drawn.append(line)
        for part in others:
            if not _add_beside(part, rows):
                rows[-1].cells.append([part])
    return rows


def _wraps_last_cell(part: Line, row: _Row) -> bool:
    if len(row.cells) < 2 or len(cell := row.cells[-1]) >= _MOST_LINES:
        return False
    return _follows(part, cell[-1].baseline) and _extent(row.cells[-2])[1] < part.left < _extent(cell)[1]


def _add_beside(part: Line, rows: list[_Row]) -> bool:
    """Makes it the last row's next cell, if that is where it stands."""
    last = rows[-1]
    if part.left <= _extent(last.cells[-1])[1] or part.baseline > last.bottom + _SAME_LINE * part.points:
        return False
    own = rows[-_lines_of_first_cell(part, rows) :] if len(last.cells) == 1 else [last]
    if part.baseline < own[0].top - _MOST_RISE * part.points:
        return False
    if len(own) > 1:
        first_cell = [row.cells[0][0] for row in own]
        rows[-len(own) :] = [_Row([first_cell], [line for row in own for line in row.drawn])]
    rows[-1].cells.append([part])
    return True


def _lines_of_first_cell(second: Line, rows: list[_Row]) -> int:
    """Until the second cell comes, the first one's lines pass for ordinary text."""
    baselines = [rows[-1].top]
    level = second.baseline - _SAME_LINE * second.points
    for row in reversed(rows[-_MOST_LINES:-1]):
        if len(row.cells) > 1:
            is_centred = level - baselines[-1] <= baselines[0] - second.baseline
            if is_centred:
                return len(baselines)
            break
        line = row.cells[0][0]
        if line.right >= second.left or not 0 < baselines[-1] - line.baseline < _NEXT_LINE * line.points:
            break
        baselines.append(line.baseline)
    return max(sum(baseline >= level for baseline in baselines), 1)


def _divides_table(rows: list[_Row], number: int) -> bool:
    """Whether a lone line is a row with one cell filled, such as the name of a group of rows."""
    if not 0 < number < len(rows) - 1:
        return False
    above, line, below = rows[number - 1], rows[number].cells[0][0], rows[number + 1]
    return (
        len(above.cells) == len(below.cells) > 1
        and _follows(line, above.bottom)
        and 0 < below.top - line.baseline < _NEXT_LINE * line.points
        and line.points <= below.cells[0][0].points
    )


def _in_columns(cells: list[_Cell], columns: list[tuple[float, float]]) -> list[_Cell]:
    """An empty cell draws nothing, so only the places of the others show that it is there."""
    placed: list[_Cell] = []
    for number, cell in enumerate(cells):
        left, right = _extent(cell)
        free = columns[len(placed) : len(columns) - len(cells) + number + 1]
        skipped = next((n for n, (start, end) in enumerate(free) if left < end and start < right), 0)
        placed += [[]] * skipped + [cell]
    return placed + [[]] * (len(columns) - len(placed))


def _follows(line: Line, baseline: float) -> bool:
    return 0 < line.baseline - baseline < _NEXT_LINE * line.points


def _extent(lines: list[Line]) -> tuple[float, float]:
    return min(line.left for line in lines), max(line.right for line in lines)
