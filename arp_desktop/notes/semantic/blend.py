"""Putting passages in order by their words and their meaning together.

Each figure is taken from the passages that the asker may have, so no withheld one shapes the outcome.
"""

import heapq
import math
import re
import sqlite3
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from arp_desktop.notes import search
from arp_desktop.notes.semantic import subjects, vectors
from arp_desktop.notes.semantic.process import ModelProcess
from arp_desktop.notes.words import PLAINLY_ENGLISH, question_words

# How many of the best by words, and of the nearest by meaning, are blended.
_BLENDED = 50
# A question is on the notes' subject if its cosine with some passage reaches the sum of these: a base, a
# step for each tenfold of passages, since among more one comes nearer by chance, and a share of its cosine
# with the nearest general subject.
_ON_SUBJECT, _PER_TENFOLD, _OF_GENERAL = 0.03, 0.07, 0.3
# A passage with none of the words must be this near, and no further behind the nearest than this.
_LEAST_NEAR, _MOST_BEHIND = 0.2, 0.15
# What having all of the question's words adds to a cosine.
_FOR_WORDS = 0.3
# If the best match by words has more than this share of them, the first few by words keep their places.
# Otherwise two of them are still among those few.
_MOST_WORDS, _FIRST_FEW, _ALWAYS_KEPT = 0.7, 5, 2
# Keywords have none of these, nor has a question in another language.
_IN_ENGLISH_SENTENCES = PLAINLY_ENGLISH | {"why", "are", "for", "my"}
# A word with a capital, unless it begins a sentence.
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+")
# A search makes up to this many missing vectors for itself, so that a new note is found at once.
_MADE_ON_THE_SPOT = 16
# The model reads no more of a question than this.
_QUESTION_CHARACTERS = 2000


class Nearness(NamedTuple):
    # By passage. One without a vector has none.
    cosines: dict[int, float]
    # The passages that the question seems to be about, nearest first. Empty if it is on another subject.
    nearest: list[int]


def measure(
    db: sqlite3.Connection, model: ModelProcess, question: str, within: str, also: Sequence[int] = ()
) -> Nearness:
    """Compares the question with each passage `within`. Keeps the nearest cosines, and those of `also`."""
    (asked,) = model.embed([question[:_QUESTION_CHARACTERS]])
    cosines: dict[int, float] = {}
    waiting: list[int] = []
    compared = 0

    def compare(passages: Sequence[int], theirs: bytes) -> None:
        nonlocal cosines, compared
        compared += len(passages)
        cosines.update(zip(passages, model.compare(asked, theirs), strict=True))
        kept = (*heapq.nlargest(_BLENDED, cosines, key=cosines.__getitem__), *also)
        cosines = {passage: cosines[passage] for passage in kept if passage in cosines}

    for some in vectors.within(db, within):
        compare(some.passages, some.vectors)
        waiting = (waiting + some.waiting)[-_MADE_ON_THE_SPOT:]
    if waiting:
        made = model.embed(list(map(vectors.for_model, search.matches(db, waiting))), only_english=True)
        compare([passage for passage, vector in zip(waiting, made, strict=True) if vector], b"".join(made))
    best = max(cosines.values(), default=0)
    general = max(subjects.cosines(model, asked))
    if best < _ON_SUBJECT + _PER_TENFOLD * math.log10(compared or 1) + _OF_GENERAL * general:
        return Nearness(cosines, [])
    least = max(_LEAST_NEAR, best - _MOST_BEHIND)
    return Nearness(cosines, [passage for passage, cosine in cosines.items() if cosine >= least])


def blended(
    db: sqlite3.Connection, model: ModelProcess, question: str, within: str, by_words: Sequence[int]
) -> list[int]:
    """Best first. `by_words` is what word search found among the passages `within`."""
    likely = by_words[:_BLENDED]
    cosines, nearest = measure(db, model, question, within, likely)
    if not likely:
        return nearest
    words = question_words(question)
    had = search.words_had(db, likely, words)
    # The model knows only English. Rare words can make a sentence of it seem foreign.
    can_judge = likely[0] in cosines and (
        _is_english_sentence(question)
        or all(model.embed([question[:_QUESTION_CHARACTERS]], only_english=True))
    )
    if not nearest:
        return [] if can_judge and _match_by_chance(model, question, had[:_FIRST_FEW]) else list(by_words)
    if not can_judge or len(had[0]) > _MOST_WORDS * len(words):
        return _once_each(by_words[:_FIRST_FEW], nearest, by_words)
    scores = {passage: cosines[passage] for passage in nearest}
    cosine = 0.0
    for passage, its_words in zip(likely, had, strict=True):
        cosine = cosines.get(passage, cosine)  # One without a vector stays with the one before it.
        scores[passage] = cosine + _FOR_WORDS * (len(its_words) / len(words)) ** 2
    best = sorted(scores, key=scores.__getitem__, reverse=True)
    # The first to have each word come before others that only repeat a word.
    with_new_word = [each for n, each in enumerate(likely[:_FIRST_FEW]) if set(had[n]).difference(*had[:n])]
    kept = _once_each(with_new_word, likely)[:_ALWAYS_KEPT]
    return _once_each(best[: _FIRST_FEW - _ALWAYS_KEPT], kept, best, by_words)


def _once_each(*lists: Sequence[int]) -> list[int]:
    return list(dict.fromkeys(chain(*lists)))


def _is_english_sentence(question: str) -> bool:
    return not _IN_ENGLISH_SENTENCES.isdisjoint(re.findall(r"\w+", question.lower()))


def _match_by_chance(model: ModelProcess, question: str, had: Sequence[Sequence[str]]) -> bool:
    """Whether each passage, given as the question's words that it has, lacks the question's subject."""
    if not _is_english_sentence(question):
        return False  # Keywords ask for any of them.
    words = question_words(question)
    names = {name.lower() for name in _NAME.findall(question)}.intersection(words)
    if any(set(its_words).issuperset(names or words) for its_words in had):
        return False  # It is no chance to have every word, or every name.
    if not all(model.embed([" ".join(its_words) for its_words in had if its_words], only_english=True)):
        return False  # Nor to have a term of art, which the model does not know.
    lacking = [" ".join(word for word in words if word not in its_words) for its_words in had]
    return subjects.lies_in_each(model, question[:_QUESTION_CHARACTERS], lacking)
