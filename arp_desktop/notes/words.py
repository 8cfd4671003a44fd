"""The words of a note or a question, as full-text search needs them.

Neither says what language it is in. So a word is known by its English stem and, unless its text is plainly
English, by its roots: how its stem begins in each language that uses its script.
"""

# ruff: noqa: SIM905

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from functools import cache
from itertools import accumulate
from operator import add

from Stemmer import Stemmer

from arp_desktop.errors import Problem
from arp_desktop.notes.names import project_slug

# About a sixth of English prose. Words that other languages use too, such as "in" and "was", are left out.
PLAINLY_ENGLISH = frozenset(
    """about and any been could does from how if it its our should than that the their them there these they
    this were what when where which who with would you your""".split()
)
_OTHER_ENGLISH = """a all am an anything are as at be but by can d did do for had has have i in is know ll m
    me my of on or please re s so t tell to us ve was we whom why will"""
# Notes seldom ask, so these would pass for rare and telling. Those that are also common names or English
# words, such as "kim" and "come", are left out.
_ASKING = """wer wem wessen wie wieso wann wo woher wohin warum weshalb welche welcher welches welchen
    welchem viel viele wat waar wanneer waarom welk welke hoeveel vad vem hur varför vilken vilket vilka
    qui que quoi où quand pourquoi combien quel quelle quels quelles qué quién quiénes cuál cuáles cuándo
    dónde cómo cuánto cuánta cuántos cuántas quem qual quais quando onde quanto quanta quantos quantas
    quale quali quanti quante perché kto gdzie kiedy dlaczego jaki jaka jakie hangi nedir nerede kaç nasıl
    кто что где когда почему как сколько какой какая какое какие каких какую каком
    ما ماذا متى أين كيف لماذا كم هل
    क्या कौन कब कहाँ कहां कैसे क्यों किस कितना कितनी कितने gì nào đâu"""
FILLER = PLAINLY_ENGLISH.union(_OTHER_ENGLISH.split(), _ASKING.split())
_SIGNS_OF_ASKING = frozenset(
    f"""{_ASKING} what when where which who whom why how about tell show give list find search explain
    describe summarize summarise""".split()
)
_QUESTION_MARK = re.compile("[?？؟¿]")
UNSPACED_FILLER = re.compile(
    "为什么|為什麼|什么|什麼|多少|怎么|怎麼|哪|谁|誰|"
    "อะไร|ใคร|ที่ไหน|เมื่อไหร่|เมื่อใด|เท่าไหร่|เท่าไร|เท่าใด|อย่างไร|ทำไม"
)


MAX_WORDS = 24
# Scripts without spaces give two terms for each letter.
_MAX_QUESTION_TERMS = 96
_LONGEST_WORD = 48
_ROOT_LETTERS = 6
# The terms of this many words are kept for English text, and as many for other text: 2 MiB in all.
_REMEMBERED, _LONGEST_REMEMBERED = 8000, 24
# Keeps roots apart from stems. Folding drops it, so no word has it.
_ROOT = "·"

# With no cache of its own, a stemmer holds the interpreter's lock throughout, so threads can share it.
_ENGLISH_STEMMER = Stemmer("english", 0)
_LANGUAGES = {
    "LATIN": (
        *("german", "dutch", "swedish", "french", "spanish", "portuguese", "italian", "romanian"),
        *("turkish", "finnish", "indonesian"),
    ),
    "CYRILLIC": ("russian",),
    "GREEK": ("greek",),
    "ARABIC": ("arabic",),
    "DEVANAGARI": ("hindi",),
    "TAMIL": ("tamil",),
    "ARMENIAN": ("armenian",),
}
# Hebrew joins "and", "the", "in" and the like to the front of a word.
_HEBREW_PREFIX = re.compile("^[והבלמשכ]{1,2}(?=...)")
# The share of a text's words that makes it English.
_LEAST_ENGLISH = 0.06

# Accents, the optional vowels of Hebrew and Arabic, and characters that do not show.
_OPTIONAL = re.compile("[\xad\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u0640\u064b-\u065f\u200d\ufe00-\ufe0f]")
_DIGIT = re.compile(r"\d")
# A version, or a section's number. Its parts alone are in every other one too.
_DOTTED = re.compile(r"(?<![0-9.])[0-9]{1,4}+(?:\.[0-9]{1,4}+){1,3}+")
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
# Vowel signs and the like belong to their word, though `\w` leaves them out.
_MARKS = "".join(mark for mark in map(chr, range(0x3100)) if unicodedata.category(mark)[0] == "M")
_NOT_PLAIN = re.compile(rf"[^\w\s{_MARKS}]|_")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, nor Korean before particles.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
    "\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"
)
_UNSPACED_RUN = re.compile(f"([{UNSPACED}]+)")
_FIRST_IDEOGRAPH = "\u3400"
# Some vowels of Thai and Lao are letters, which stand before or after their consonant.
_LETTER_WITH_MARKS = re.compile(r"[เ-ไເ-ໄ]?.[\Wะาະາ]*")


def question_words(question: str) -> list[str]:
    """Without punctuation, and without filler unless there is nothing else."""
    bare = _NOT_PLAIN.sub(" ", unicodedata.normalize("NFC", question))
    words, shouted = UNSPACED_FILLER.sub(" ", bare).split(), question.isupper()
    # In capitals, as in IT or WHO, filler names things.
    telling = [w for w in words if w.lower() not in FILLER or (len(w) > 1 and w.isupper() and not shouted)]
    return list(dict.fromkeys(word.lower() for word in telling or bare.split()))[:MAX_WORDS]


def asks_something(text: str) -> bool:
    """Whether it has a question mark, or a word such as "when" or "explain"."""
    words = _NOT_PLAIN.sub(" ", unicodedata.normalize("NFC", text)).lower().split()
    return bool(
        _QUESTION_MARK.search(text) or UNSPACED_FILLER.search(text) or _SIGNS_OF_ASKING.intersection(words)
    )


def question_terms(question: str) -> list[tuple[str, ...]]:
    """For each word of a question, the terms that find it. The first is the surest."""
    found: dict[str, tuple[str, ...]] = {}
    for word in _words(" ".join(question_words(_OPTIONAL.sub("", question)))):
        if _UNSPACED_RUN.match(word):
            letters = _LETTER_WITH_MARKS.findall(word[:_MAX_QUESTION_TERMS])
            # Two letters are one word. More may be several, some of a single letter.
            found |= {term: (term,) for term in ([word] if len(letters) == 2 else _with_pairs(letters))}
        else:
            found.setdefault(_stem(word), (_stem(word), *_roots(word)))
    for number in _DOTTED.findall(question):
        whole = _beginnings(number)[-1]
        found[whole] = (whole,)
    return list(found.values())[:_MAX_QUESTION_TERMS]


def terms(text: str, *, english: bool = False) -> str:
    """What is indexed for a text, between spaces."""
    return " ".join(map(_KNOWN[english].__getitem__, text.split()))


def is_root(term: str) -> bool:
    return term.startswith(_ROOT)


def words_found(question: str, text: str, *, english: bool = False) -> list[bool]:
    """For each word of the question, whether the text has some form of it."""
    present = set(terms(text, english=english).split())
    return [not present.isdisjoint(forms) for forms in question_terms(question)]


def subject_terms(heading: str, asked: set[str]) -> set[str]:
    """The heading's terms if each of its words, filler aside, has some form in `asked`. Otherwise none."""
    found: set[str] = set()
    for word in folded(heading).split():
        if not asked.isdisjoint(forms := terms(word, english=True).split()):
            found.update(forms)
        elif word not in FILLER:
            return set()
    return found


def forget_words() -> None:
    """Frees the remembered terms, which pay only while many notes are read."""
    for known in _KNOWN.values():
        known.clear()


def is_english(text: str) -> bool:
    words = text[:20_000].lower().split()
    return sum(map(PLAINLY_ENGLISH.__contains__, words)) > max(_LEAST_ENGLISH * len(words), 1)


def folded(text: str) -> str:
    """Without case, accents or punctuation. A script with no spaces becomes overlapping pairs of letters."""
    return _UNSPACED_RUN.sub(_pairs, _plain(text))


def project_named(query: str, existing: Collection[str]) -> str | None:
    """The slug that the whole query would be, as a project's name."""
    try:
        return project_slug(query, existing)
    except Problem:
        return None


def quoted(words: Iterable[str], operator: str) -> str:
    """An FTS5 expression. Words from this module hold no quote."""
    return f" {operator} ".join(f'"{word}"' for word in words)


def any_of(words: Iterable[str]) -> str:
    return f"({quoted(words, 'OR')})"


class _Terms(dict[str, str]):
    """The terms for what stands between two spaces. Most of a text has been seen before."""

    def __init__(self, *, english: bool) -> None:
        self._english = english

    def __missing__(self, written: str) -> str:
        found = []
        for word in _words(written):
            if _UNSPACED_RUN.match(word):
                found += _with_pairs(_LETTER_WITH_MARKS.findall(word))
            else:
                found += [_stem(word), *(() if self._english and word.isascii() else _roots(word))]
        if "." in written:
            found += [term for number in _DOTTED.findall(written) for term in _beginnings(number)]
        joined = " ".join(found)
        if len(written) <= _LONGEST_REMEMBERED:
            if len(self) >= _REMEMBERED:
                self.clear()
            self[written] = joined
        return joined


_KNOWN = {english: _Terms(english=english) for english in (False, True)}


def _words(text: str) -> list[str]:
    """A stretch of a script without spaces counts as one."""
    if text.isascii():
        return [text.lower()] if text.isalnum() else _NOT_PLAIN.sub(" ", text.lower()).split()
    return " ".join(_UNSPACED_RUN.split(_plain(text))).split()


def _plain(text: str) -> str:
    # The Russian stemmer needs й, which is a letter of its own.
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold().replace("и\u0306", "й"))
    for letter, plain in _STROKED.items():
        bare = bare.replace(letter, plain)
    return _NOT_PLAIN.sub(" ", unicodedata.normalize("NFC", bare))


def _pairs(run: re.Match[str]) -> str:
    return "".join(f" {run[0][start : start + 2]} " for start in range(max(len(run[0]) - 1, 1)))


def _with_pairs(letters: list[str]) -> list[str]:
    """A kana, or a bare letter of Thai or its neighbours, is in every text and is no word."""
    alone = [letter for letter in letters if len(letter) > 1 or letter >= _FIRST_IDEOGRAPH]
    return [*map(add, letters, letters[1:]), *alone] or letters


def _beginnings(number: str) -> list[str]:
    """So that 5.2 finds 5.2.4."""
    return list(accumulate(number.split("."), lambda before, part: before + _ROOT + part))[1:]


def _stem(word: str) -> str:
    return str(_ENGLISH_STEMMER.stemWord(word[:_LONGEST_WORD]))


def _roots(word: str) -> list[str]:
    if not 2 < len(word) <= _LONGEST_WORD or _DIGIT.search(word):
        return []
    script = unicodedata.name(word[0], "").partition(" ")[0]
    # Without its accents the Portuguese stemmer does not know this plural.
    word = word.removesuffix("oes") + "ao" if word.endswith("oes") and len(word) > 5 else word
    stems = {stem(word) for stem in _stemmers(script)} or {word, _HEBREW_PREFIX.sub("", word)}
    return sorted({_ROOT + stem[:_ROOT_LETTERS] for stem in stems if len(stem) > 2})


@cache
def _stemmers(script: str) -> list[Callable[[str], str]]:
    return [Stemmer(language, 0).stemWord for language in _LANGUAGES.get(script, ())]
