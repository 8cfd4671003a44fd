"""Cutting a note into passages that are short enough to leave whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_WORDS = 100
MAX_CHARACTERS = 750


class Passage(NamedTuple):
    heading: str
    text: str


def split(text: str) -> list[Passage]:
    passages = []
    heading = ""
    for block in re.split(r"\n\s*\n", text):
        if found := re.match(r"#{1,6} +(.*)", block):
            heading, block = found[1][:200], block[found.end() :]
        passages += [Passage(heading, piece) for piece in _pieces(block, MAX_WORDS, MAX_CHARACTERS)]
    return passages


def excerpt(
    text: str, question: str, *, max_words: int | None = None, max_characters: int | None = None
) -> str:
    """The part of the text that fits the limits and best matches the question."""
    wanted = set(question.lower().split())
    pieces = _pieces(text, max_words or len(text), max_characters or len(text))
    return max(pieces, key=lambda piece: len(wanted.intersection(piece.lower().split())), default="")


def _pieces(text: str, max_words: int, max_characters: int) -> Iterator[str]:
    start = end = words = 0
    for word in re.finditer(rf"\S{{1,{max(max_characters, 1)}}}", text):
        if words and (words == max_words or word.end() - start > max_characters):
            yield text[start:end]
            words = 0
        start = start if words else word.start()
        end, words = word.end(), words + 1
    if words:
        yield text[start:end]
