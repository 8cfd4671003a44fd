"""Recovery phrases: twelve or more words in a row from the lists of BIP 39."""

import re
import unicodedata
from functools import cache
from itertools import groupby

from arp_desktop.notes.document import Kind
from arp_desktop.notes.secrets.rule import Rule, Span

_SHORTEST_PHRASE = 12
_PHRASE_WORD = r"(?:[A-Za-zà-üğışА-яё]{3,9}|[ぁ-ん가-힣]{2,7}|[一-龥])"
_PHRASE_GAP = r"""[\s\d,;.:()|*>"'`-]+"""
_CUE = rf"(?:{_PHRASE_WORD}{_PHRASE_GAP}){{{_SHORTEST_PHRASE - 1},}}{_PHRASE_WORD}"


def _phrase(text: str, start: int, end: int) -> Span | None:
    known = _phrase_words()
    words = re.finditer(r"[^\W\d_]+", text[start:end])
    runs = (list(run) for listed, run in groupby(words, lambda word: word[0].lower() in known) if listed)
    # A phrase may repeat a word or two. A table's column of "yes" repeats one throughout.
    phrases = [run for run in runs if len(run) >= _SHORTEST_PHRASE and len({word[0] for word in run}) >= 9]
    return (start + phrases[0][0].start(), start + phrases[-1][-1].end()) if phrases else None


@cache
def _phrase_words() -> frozenset[str]:
    from mnemonic import Mnemonic

    lists = (Mnemonic(language).wordlist for language in Mnemonic.list_languages())
    return frozenset(unicodedata.normalize("NFKC", word) for words in lists for word in words)


RULES = (Rule(Kind.SECRET, "a recovery phrase", _CUE, _phrase),)
