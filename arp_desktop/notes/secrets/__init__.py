"""Finds the paragraphs of a note that hold a secret, or a particular person's private matters."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from arp_desktop.notes.document import Finding, Kind, on_paragraph
from arp_desktop.notes.secrets import keys, numbers, passwords, personal, phrases, unlabelled
from arp_desktop.notes.secrets.rule import Lines, Rule, with_column_names

# The cues of a group are looked for in one pass. Those that count characters keep apart from those that
# are words: together they make an automaton too large to keep, which is a hundred times slower.
# Where two rules of a kind find the same paragraph, the earlier one gives the reason.
_GROUPS: tuple[tuple[Rule, ...], ...] = (
    (*keys.RULES, *numbers.BY_SHAPE),
    phrases.RULES,
    (*numbers.BY_LABEL, *passwords.RULES, *personal.RULES),
    unlabelled.RULES,
)
_UNSEEN = re.compile(r"[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")
_DASH = re.compile(r"[\u2010-\u2015\u2212]")
_STRUCK = re.compile(r"~~([^~\n]++)~~")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
# Normalizing is quadratic in a run of accents, so it is done in pieces.
_PIECE = re.compile(r"(?s).{1,500}\S{0,30}")


def find_secrets(text: str) -> tuple[Finding, ...]:
    plain = _plain(text)
    hits = [*_hits(plain), *_hits(with_column_names(plain))]
    if not hits:
        return ()
    lines = Lines(text)
    spans = [(lines.paragraphs(first, last), rule) for first, last, rule in hits]
    findings = []
    held_to = dict.fromkeys(Kind, 0)
    for (start, end), rule in sorted(spans, key=lambda hit: (hit[0][0], -hit[0][1])):
        if end > held_to[rule.kind]:
            held_to[rule.kind] = end
            findings.append(on_paragraph(rule.kind, rule.reason, text, start, end))
    return tuple(findings)


def _plain(text: str) -> str:
    """The same lines, with one way to write each letter, digit, space and dash."""
    if not text.isascii():
        text = "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))
        text = _DASH.sub("-", _UNSEEN.sub("", text)).replace("’", "'")
        text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    text = _STRUCK.sub(r" \1 ", text)
    return text.replace("\\_", "_").replace("\\-", "-").replace("&nbsp;", " ").replace("**", "")


def _hits(text: str) -> Iterator[tuple[int, int, Rule]]:
    """The first and last line of everything that a rule finds."""
    cued = _cued_rules(text) if text else []
    if not cued:
        return
    lines = Lines(text)
    for rule in cued:
        cue_lines = set()
        for cue in _compiled(rule.cue).finditer(text):
            cue_lines.add(lines.number(cue.start()))
            if span := rule.confirm(text, *cue.span()):
                yield lines.number(span[0]), lines.number(span[1] - 1), rule
        if rule.listed:
            yield from ((n, n, rule) for n, line in lines.under(cue_lines) if rule.listed(line))


def _cued_rules(text: str) -> list[Rule]:
    """The rules whose cue is in the text. For most notes there is none, and this is all the work."""
    encoded = text.encode()
    return [group[index] for group, cues in _cue_sets() for index in sorted(cues.Match(encoded) or ())]


@cache
def _cue_sets() -> list[tuple[tuple[Rule, ...], Any]]:
    sets = [(group, re2.Set.SearchSet()) for group in _GROUPS]
    for group, cues in sets:
        for rule in group:
            cues.Add(rule.cue)
        cues.Compile()
    return sets


_compiled = cache(re2.compile)
