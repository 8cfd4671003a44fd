"""The words of a question, as full-text search needs them."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from arp_desktop.errors import Problem
from arp_desktop.policy.projects import project_slug

MAX_WORDS = 24

# In capitals, as in IT or WHO, they name things and count.
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about all am an and any anything are as at be been but by can could d did do does for from had
        has have how i if in is it its know ll m me my of on or our please re s should so t tell than that the
        their them there these they this to us ve was we were what when where which who whom why will with
        would you your""",
    )
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Thai, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+)")
_NOT_PLAIN = re.compile(r"[^\w\s]|_")


def question_words(question: str) -> list[str]:
    """Without punctuation, and without filler unless there is nothing else."""
    words = _unpunctuated(unicodedata.normalize("NFC", question)).split()
    shouted = question.isupper()
    telling = [w for w in words if w.lower() not in _FILLER or (len(w) > 1 and w.isupper() and not shouted)]
    return list(dict.fromkeys(word.lower() for word in telling or words))[:MAX_WORDS]


def folded(text: str) -> str:
    """Without case, accents or punctuation. A script with no spaces becomes overlapping pairs of letters."""
    if text.isascii():
        return _NOT_PLAIN.sub(" ", text.lower())
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_STROKED)
    return _UNSPACED.sub(_pairs, _unpunctuated(unicodedata.normalize("NFC", bare)))


def project_named(query: str, existing: Collection[str]) -> str | None:
    """The slug that the whole query would be, as a project's name."""
    try:
        return project_slug(query, existing)
    except Problem:
        return None


def quoted(words: Iterable[str], operator: str) -> str:
    """An FTS5 expression. Words from this module hold no quote."""
    return f" {operator} ".join(f'"{word}"' for word in words)


def _unpunctuated(text: str) -> str:
    return _NOT_PLAIN.sub(lambda found: found[0] if unicodedata.category(found[0])[0] == "M" else " ", text)


def _pairs(run: re.Match[str]) -> str:
    return "".join(f" {run[0][start : start + 2]} " for start in range(max(len(run[0]) - 1, 1)))


def terms(text: str) -> list[str]:
    """What is indexed for a text. The forms of a word give the same term."""
    return [word[:5] for word in folded(text).split()]


def question_terms(question: str) -> list[str]:
    return list(dict.fromkeys(terms(" ".join(question_words(question)))))[:48]
