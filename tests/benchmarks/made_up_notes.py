"""Notes of made-up words, as frequent as Zipf's law has them."""

import itertools
import random

from arp_desktop.notes.model import Labels
from arp_desktop.policy.access import Tier

# The most frequent words: "team" is in about two notes in three.
COMMON = ["team", "plan", "hiring", "launch", "budget", "customer", "meeting", "review", "design", "release"]
_FILLER = ["the", "the", "the", "and", "that", "we", "a", "to", "is", "of", "in", "for"]
_LETTERS = random.Random(5)
WORDS = COMMON + [
    "".join(_LETTERS.choices("bcdfgklmnprstvaeiou", k=_LETTERS.randint(4, 9))) for _ in range(30_000)
]
_WEIGHTS = list(itertools.accumulate(1 / (rank + 2) for rank in range(len(WORDS))))


def made_up_notes(dice, count):
    """Each text with its labels. Most are one paragraph, and one in twenty has ten. Half are in alpha."""
    for _ in range(count):
        paragraphs = [_paragraph(dice) for _ in range(10 if dice.random() < 0.05 else 1)]
        project = dice.choices(["alpha", None, "beta", "small"], [50, 30, 19, 1])[0]
        tier = dice.choices(list(Tier), [10, 75, 10, 5])[0]
        yield "\n\n".join(paragraphs), Labels(project, tier, (dice.choice(COMMON),))


def _paragraph(dice):
    length = dice.randint(10, 60)
    words = dice.choices(WORDS, cum_weights=_WEIGHTS, k=length * 2 // 3) + dice.choices(
        _FILLER, k=length // 3
    )
    dice.shuffle(words)
    return " ".join(words).capitalize() + "."
