"""Cutting a note into passages that are short enough to leave whole, and a text to the part that matched."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from arp_desktop.notes import outline
from arp_desktop.notes.words import UNSPACED, is_english, question_terms, terms

# The limit that most grants set. A word is whatever stands between spaces, as it is for that limit.
MAX_WORDS = 100
MAX_CHARACTERS = 750

_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n")
# Neither after a line that introduces what follows, nor within a list's item.
_SUBJECT_END = re.compile(r"(?<!:)\n[^\S\n]*\n(?=\S)")
_OUTER_ITEM_END = re.compile(r"(?<=[^:\n])\n(?=[-*+•] |\d{1,3}[.)] )")
_ITEM_END = re.compile(r"\n(?=[ \t]*(?:[-*+•] |\||\d{1,3}[.)] ))")
# Not after an initial or a short title, as in "J. Smith" and "Dr. Smith", nor before a small letter.
_SENTENCE_END = re.compile(
    r"[.!?…؟।။។](?<!\b\w\.)(?<!\b[A-Z][a-z]\.)[\"'”’»)\]*_]{0,3}\s(?![a-zà-ÿа-я])|[。！？][”」』）]?"
)
# Where a text that is too long is cut, from the best place to the worst.
_CUTS = (
    _SUBJECT_END,
    _OUTER_ITEM_END,
    _PARAGRAPH_END,
    _ITEM_END,
    _SENTENCE_END,
    re.compile(r"\n"),
    re.compile(r"[,;:|]\s|[，、；]"),
    re.compile(r"\s+"),
    re.compile(r".{40}\W{0,4}"),
)
_COLUMN_NAMES = re.compile(r"^(\|.*+)\n\|[ :]*+-[|: -]*+$(?:\n++\|.*+)*+", re.MULTILINE)
_STRESSED = re.compile(r"(\*\*?|__?)([^*_]++)\1")
_LINK_TARGET = re.compile(r"(?<=\])\(https?://[^\s()]*+\)")
# The steps by which an excerpt can move: a word, or a few letters where there are no spaces.
_STEP = re.compile(rf"[{UNSPACED}]{{1,4}}(?:[^\w\s]{{1,4}})?|[^\s{UNSPACED}]{{1,40}}")


class Passage(NamedTuple):
    # The headings that it stands under, the nearest last.
    headings: tuple[str, ...]
    text: str


def split(text: str) -> list[Passage]:
    return [Passage(headings, piece) for headings, body in _sections(text) for piece in _packed(body)]


def wording(text: str) -> str:
    """What a passage says, for finding it. A link's address is not read, and matches by chance."""
    return _LINK_TARGET.sub("", text)


def excerpt(
    text: str, question: str, *, max_words: int | None = None, max_characters: int | None = None
) -> str:
    """The part that fits the limits and has most of the question's words, with … where it is cut."""
    most_words = len(text) if max_words is None else max_words
    most_characters = len(text) if max_characters is None else max_characters
    if _fits(text, most_words, most_characters):
        return text
    steps = [step.span() for step in _STEP.finditer(text)]
    room = most_characters - len("……")
    if not steps or most_words < 1 or room < 1:
        return ""
    windows = list(_windows(text, steps, question, most_words, room))
    most = max(score for score, _, _ in windows)
    best = [(start, end) for score, start, end in windows if score == most]
    if most:
        ends = (
            cut.end()
            for pattern in (_PARAGRAPH_END, _ITEM_END, _SENTENCE_END)
            for cut in pattern.finditer(text)
        )
        sentences = {steps[0][0], *ends}
        # From the start of the sentence that matched, or else with the match in the middle.
        best = [window for window in best if window[0] in sentences][-1:] or best[len(best) // 2 :]
    start, end = best[0]
    return "…" * (start > steps[0][0]) + text[start:end] + "…" * (end < steps[-1][1])


def _sections(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """A heading with nothing under it is its own text, so that it can be found."""
    above: dict[int, str] = {}
    start = level = 0
    for line in (*outline.headings(text), None):
        following = len(line["level"]) if line else 0
        if body := text[start : line.start() if line else None].strip():
            yield tuple(above.values()), body
        elif level and following <= level:
            yield tuple(above.values()), above[level]
        if line:
            start, level = line.end(), following
            above = {outer: heading for outer, heading in above.items() if outer < level}
            heading = re.sub(r" #+$", "", line["heading"].strip()).rstrip()
            above[level] = stressed[2] if (stressed := _STRESSED.fullmatch(heading)) else heading


def _packed(text: str) -> Iterator[str]:
    """A passage that begins within a table repeats the names of its columns, if there is room."""
    parts: list[str] = []
    words = characters = position = 0
    tables = _COLUMN_NAMES.finditer(text)
    table = next(tables, None)
    for part in _parts(text):
        while table and table.end() <= position:
            table = next(tables, None)
        more = len(part.split())
        if words + more > MAX_WORDS or characters + len(part.rstrip()) > MAX_CHARACTERS:
            if words:
                yield "".join(parts).strip()
            names = ""
            if table and table.start() < position and text[position - 1 : position + 1] == "\n|":
                names = f"{table[1][:MAX_CHARACTERS]}\n"
            parts = [names] if _fits(names + part.rstrip(), MAX_WORDS, MAX_CHARACTERS) else [""]
            words, characters = len(parts[0].split()), len(parts[0])
        parts.append(part)
        position += len(part)
        words, characters = words + more, characters + len(part)
    if words:
        yield "".join(parts).strip()


def _parts(text: str, depth: int = 0) -> Iterator[str]:
    """The whole text, in the largest parts that each fit a passage."""
    if _fits(text.strip(), MAX_WORDS, MAX_CHARACTERS):
        yield text
    else:
        for start, end in pairwise((0, *(cut.end() for cut in _CUTS[depth].finditer(text)), len(text))):
            yield from _parts(text[start:end], depth + 1)


def _fits(text: str, most_words: int, most_characters: int) -> bool:
    return len(text) <= most_characters and len(text.split()) <= most_words


def _windows(
    text: str, steps: list[tuple[int, int]], question: str, most_words: int, most_characters: int
) -> Iterator[tuple[int, int, int]]:
    """The score, start and end of the longest stretch that fits from each step."""
    asked = {term: forms[0] for forms in question_terms(question) for term in forms}
    english = is_english(text)
    matches = [
        {asked[term] for term in terms(text[start:end], english=english).split() if term in asked}
        for start, end in steps
    ]
    uses = Counter(word for words in matches for word in words)
    weights = {word: round(100 / math.sqrt(times)) + 1 for word, times in uses.items()}
    # 1 where a space comes before the step.
    spaced = [0, *(int(before[1] < after[0]) for before, after in pairwise(steps))]
    inside: Counter[str] = Counter()
    after = spaces = score = 0
    for first, (start, _) in enumerate(steps):
        while after == first or (
            after < len(steps)
            and spaces + spaced[after] - spaced[first] < most_words
            and steps[after][1] - start <= most_characters
        ):
            score += sum(weights[word] for word in matches[after] if not inside[word])
            inside.update(matches[after])
            spaces, after = spaces + spaced[after], after + 1
        yield score, start, min(steps[after - 1][1], start + most_characters)
        inside.subtract(matches[first])
        score -= sum(weights[word] for word in matches[first] if not inside[word])
        spaces -= spaced[first]
