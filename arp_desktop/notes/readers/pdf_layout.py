"""A PDF has only characters in places. This finds its lines, paragraphs, headings, lists and tables."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from arp_desktop.notes.readers import rendered
from arp_desktop.notes.readers.pdf_sight import Character

# Word's own bullets are in the private use area.
_BULLET = re.compile(r"[•◦▪▫■□●○‣⁃∙\uf000-\uf0ff]\s*|[-–*·]\s+")
_NUMBERING = re.compile(r"\(?(\d{1,3}(\.\d+)*\.?|[a-z]\.|[ivx]+\.|\w{1,3}\))\s")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_WITHOUT_SPACES = re.compile("[\u0e00-\u0eff\u1780-\u17ff\u3000-\u9fff\uff00-\uffef]{2}")
_SENTENCE_ENDS = tuple(".!?:。！？")
# A header or footer has at most this many lines.
_EDGE_LINES = 2


class Line(NamedTuple):
    # A tab stands for a gap as wide as one between columns.
    text: str
    left: float
    right: float
    baseline: float
    points: float
    is_bold: bool
    # The left, right and baseline of each part between tabs.
    places: tuple[tuple[float, float, float], ...]


def is_slanted(character: Character) -> bool:
    """As watermarks are."""
    return abs(character.run.cos * character.run.sin) > 0.1


def lines_of(characters: list[Character]) -> list[Line]:
    groups: list[list[Character]] = []
    for each in characters:
        last = groups[-1][-1] if groups else None
        if last and abs(each.baseline - last.baseline) < 0.6 * max(each.run.points, last.run.points):
            groups[-1].append(each)
        else:
            groups.append([each])
    return [_line(group) for group in groups if any(each.is_seen for each in group)]


def _extent(character: Character) -> tuple[float, float]:
    (left, bottom, right, top), run = character.box, character.run
    one, other = left * run.cos + bottom * run.sin, right * run.cos + top * run.sin
    return (one, other) if one < other else (other, one)


def _is_raised(character: Character, last: Character) -> bool:
    return last.baseline - character.baseline > 0.2 * last.run.points


def _line(characters: list[Character]) -> Line:
    extents = list(map(_extent, characters))
    text, last = "", characters[0]
    parts: list[list[tuple[float, float, float]]] = [[]]
    for each, (start, end), (last_start, last_end) in zip(
        characters, extents, [extents[0], *extents], strict=False
    ):
        is_apart = max(start - last_end, last_start - end) > 1.5 * each.run.points
        if each.is_seen and (is_apart or (each.opens_cell and start > last_end)):
            text += "\t"
            parts.append([])
        elif each.follows_space:
            text += " "
        if each.is_seen and text[-1:].isdigit() and _is_raised(each, last):
            text += rendered.raised(each.text)
        elif each.is_seen and each.is_struck:
            text += f"~~{each.text}~~"
        else:
            text += each.text if each.is_seen else "\0"
        parts[-1].append((start, end, each.baseline))
        last = each
    if any(each.is_struck for each in characters):
        text = text.replace("~~~~", "").replace("~~ ~~", " ")
    # What is left of a half-covered word or number must not pass for the whole.
    text = re.sub(r"(?<!\S)\0+(?!\S) ?", "", text)
    text = re.sub("\0+", "…", text).strip()
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    # In a table's row, a number is the first cell.
    if marker := _BULLET.match(text) or (text.count("\t") < 2 and _NUMBERING.match(text)):
        text = ("- " if marker.re is _BULLET else f"{marker[0].strip()} ") + text[marker.end() :].lstrip()
    seen = sorted((each for each in characters if each.is_seen), key=lambda each: each.run.points)
    typical = seen[len(seen) // 2]
    left, right = min(extents)[0], max(extents)[1]
    is_bold = all(each.run.is_bold for each in seen)
    # The tab after a bullet, or after unseen text that opened the line, is gone.
    kept = parts[-text.count("\t") - 1 :]
    places = tuple((min(part)[0], max(part)[1], part[len(part) // 2][2]) for part in kept)
    return Line(text, left, right, typical.baseline, round(typical.run.points, 1), is_bold, places)


def without_margins(pages: list[list[Line]]) -> tuple[list[list[Line]], list[str]]:
    """The pages less their running headers, footers and numbers, and all that stands at their edges."""
    edges = list(map(_edges, pages))
    forms = [{line: _forms(line, number) for line in edge} for number, edge in enumerate(edges)]
    repeats = Counter(form for page in forms for form in set().union(*page.values()))
    often = max(2, len(pages) / 3)
    margins = [
        {line for line in page if any(repeats[form] >= often for form in page[line])} for page in forms
    ]
    bodies = [
        [line for line in page if line not in margin] for page, margin in zip(pages, margins, strict=True)
    ]
    return bodies if any(bodies) else pages, [line.text for edge in edges for line in edge]


def _forms(line: Line, page_number: int) -> set[tuple[int, str]]:
    """What is the same on each page if the line is a running one, whichever of its numbers counts pages."""
    counted = (
        f"{line.text[: found.start()]}<{int(found[0]) - page_number}>{line.text[found.end() :]}"
        for found in re.finditer(r"\d{1,4}", line.text[:200])
    )
    return {(round(line.baseline), text) for text in (line.text, *counted)}


def _edges(page: list[Line]) -> list[Line]:
    """The first and last few lines, where they stand apart from the rest."""
    ordered, found = sorted(page, key=lambda line: line.baseline), []
    for lines in (ordered, ordered[::-1]):
        for count, (line, further) in enumerate(pairwise(lines[: _EDGE_LINES + 1]), 1):
            if abs(further.baseline - line.baseline) > 2.2 * line.points:
                found += lines[:count]
                break
    return found


def blocks_of(lines: list[Line]) -> Iterator[str]:
    if not lines:
        return
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.points] += len(line.text)
    body = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size > 1.12 * body), reverse=True)
    words = words_in(lines)

    for is_table, group in groupby(_paragraphs(lines), key=lambda each: "\t" in each[0].text):
        texts = [(rejoined(each, words), each[0]) for each in group]
        if is_table and len(texts) > 1:
            yield rendered.table(text.split("\t") for text, _ in texts)
            continue
        for text, first in texts:
            is_short = len(text) < 120 and not text.endswith((".", ",")) and not text.startswith("- ")
            if is_short and first.points in larger:
                yield rendered.heading(min(larger.index(first.points) + 1, 4), text)
            elif is_short and first.is_bold and first.points >= body:
                yield rendered.heading(min(len(larger), 4) + 1, text)
            else:
                yield text.replace("\t", " | ")


def _paragraphs(lines: list[Line]) -> Iterator[list[Line]]:
    # How far apart the lines of a paragraph are, as a multiple of their size.
    steps = sorted(step for pair in pairwise(lines) if 0.9 < (step := _step(*pair)) < 2.6 and _runs_on(*pair))
    spacing = steps[len(steps) // 2] if steps else 1.2
    paragraph = [lines[0]]
    for index, (last, line) in enumerate(pairwise(lines), 1):
        nearby = lines[max(index - 4, 0) : index + 3]
        right = max(each.right for each in nearby if each.left < last.right or each is last)
        if _continues(last, line, spacing, right):
            paragraph.append(line)
        else:
            yield paragraph
            paragraph = [line]
    yield paragraph


def _step(last: Line, line: Line) -> float:
    return (line.baseline - last.baseline) / line.points


def _runs_on(last: Line, line: Line) -> bool:
    return not last.text.endswith(_SENTENCE_ENDS) and line.text[:1].isalpha() and not line.text[0].isupper()


def _continues(last: Line, line: Line, spacing: float, right: float) -> bool:
    """`right` is where the lines around them end."""
    if "\t" in line.text or line.text.startswith("- ") or abs(line.points - last.points) > 0.08 * last.points:
        return False
    if (step := _step(last, line)) < 0:  # In the next column, or on the next page.
        return _runs_on(last, line)
    if step > 1.2 * spacing:
        return False
    if _runs_on(last, line):
        return True
    if "\t" in last.text or last.is_bold != line.is_bold:
        return False
    if _NUMBERING.match(line.text) and (last.text.endswith(_SENTENCE_ENDS) or _NUMBERING.match(last.text)):
        return False
    # A line was ended on purpose if the next word would have fitted.
    first_word = min(len(line.text.partition(" ")[0]), 20) + 2
    return last.right + (line.right - line.left) * first_word / max(len(line.text), 1) > right


def words_in(lines: list[Line]) -> set[str]:
    return set(re.findall(r"\w+(?:-\w+)*", " ".join(line.text for line in lines).lower()))


def rejoined(lines: list[Line], words: set[str]) -> str:
    """`words` are the document's own, which tell a split word from one with a hyphen."""
    pieces = [lines[0].text]
    for last, line in pairwise(lines):
        if last.text.endswith("-") and last.text[-2:-1].isalnum():
            start, end = re.split(r"[^\w-]", last.text)[-1], re.split(r"\W", line.text)[0]
            is_split = start[:-1].isalpha() and end.isalpha() and end.islower()
            if is_split and (start + end).lower() not in words:
                pieces[-1] = pieces[-1][:-1]
        elif not _WITHOUT_SPACES.fullmatch(last.text[-1:] + line.text[:1]):
            pieces.append(" ")
        pieces.append(line.text)
    return "".join(pieces)
