"""A rule's selectors, rewritten so that the parser matches every element that a browser might."""

from itertools import dropwhile
from typing import NamedTuple

import tinycss2

from arp_desktop.notes.readers.css.values import Token, function, split, tokens_of, word

Weight = tuple[int, int, int]

# Each weighs as much as the pseudo-class that it stands in for.
_NO_ELEMENT, _ANY_ELEMENT = "[_]", ":not([_])"
_LISTS = ("is", "where", "not", "has")
_COUNTING = ("nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type")
_MATCHED = str.split("""root first-child last-child only-child first-of-type last-of-type only-of-type empty
    link any-link checked disabled""")
# No text is in these states on a page that has just been opened.
_NOT_AT_REST = str.split("""hover active focus focus-within focus-visible target visited fullscreen modal
    popover-open autofill placeholder-shown user-invalid user-valid host""")
_OLD_PARTS = ("before", "after", "first-line", "first-letter")
_PARTS = (*_OLD_PARTS, "selection", "marker", "placeholder", "backdrop", "file-selector-button")


class Selector(NamedTuple):
    text: str
    weight: Weight
    # Its pseudo-element, such as "before".
    part: str
    # That browsers accept it, and match just what `text` does.
    is_sure: bool


def selectors_in(prelude: list[Token], outer: list[Selector]) -> list[Selector]:
    """`outer` are those of the rule that this one is nested in."""
    around = ", ".join(each.text for each in outer if not each.part) or _NO_ELEMENT
    found = []
    for tokens in split([token for token in prelude if token.type != "comment"]):
        if outer and "&" not in (written := tinycss2.serialize(tokens)) and ":scope" not in written:
            tokens = [*tinycss2.parse_component_value_list("& "), *tokens]
        rewriter = _Rewriter(f":is({around})" if outer else ":root")
        text = rewriter.rewritten(tokens).strip()
        weight = _weight(tinycss2.parse_component_value_list(text) if rewriter.is_sure or outer else tokens)
        found.append(Selector(text, weight, rewriter.part, rewriter.is_sure))
    return found


class _Rewriter:
    def __init__(self, outer: str) -> None:
        self._outer = outer
        self.part = ""
        self.is_sure = True

    def rewritten(self, tokens: list[Token], *, is_negated: bool = False) -> str:
        pieces, colons = [], 0
        for token in tokens:
            if self.part and token.type != "whitespace":
                self.is_sure = False
            if token == ":":
                colons += 1
                continue
            name = word(token) or function(token)
            if colons > 1 or (colons and name in _OLD_PARTS):
                self.part = name or "?"
                self.is_sure &= colons < 3 and (name in _PARTS or name.startswith("-webkit-"))
                pieces.append(":where(*)")
            elif colons:
                pieces.append(self._pseudo_class(token, is_negated=is_negated))
            else:
                self.is_sure &= _is_standard(token)
                pieces.append(self._outer if token == "&" else token.serialize())
            colons = 0
        self.is_sure &= not colons
        # Unless something stands before `:is(a)`, the parser tries only the nearest ancestor for it.
        return "".join(
            f"*{piece}" if piece[0] == ":" and not before.strip().strip(",>+~") else piece
            for before, piece in zip(["", *pieces], pieces, strict=False)
        )

    def _pseudo_class(self, token: Token, *, is_negated: bool) -> str:
        name = word(token) or function(token)
        if function(token) in _LISTS:
            self.is_sure &= name != "has" or ":has(" not in tinycss2.serialize(token.arguments).lower()
            return f":{name}({self.rewritten(token.arguments, is_negated=is_negated != (name == 'not'))})"
        if word(token) in _MATCHED or (function(token) in _COUNTING and ":" not in token.arguments):
            return f":{token.serialize()}"
        if word(token) == "scope":
            return self._outer
        if word(token) in _NOT_AT_REST:
            return _NO_ELEMENT
        self.is_sure = False
        # A browser's own pseudo-classes are states of its controls.
        is_state = not name or name.startswith("host") or (name[0] == "-" and "-any" not in name)
        return _NO_ELEMENT if is_state or is_negated else _ANY_ELEMENT


def _is_standard(token: Token) -> bool:
    """The parser accepts some selectors that browsers do not."""
    if token.type == "[] block":
        inside = tokens_of(token.content)
        return "|" not in inside and not (len(inside) > 3 and word(inside[-1]) != "i")
    return token not in ("|", "||") and token.type != "error" and getattr(token, "is_identifier", True)


def _weight(tokens: list[Token]) -> Weight:
    ids = classes = tags = 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        inner: list[Token] = []
        if function(token) in _LISTS:
            inner = [] if function(token) == "where" else token.arguments
        elif token.type == "hash":
            ids += 1
        elif token.type == "[] block" or (before in (".", ":") and token != ":"):
            classes += 1
            if function(token) in _COUNTING:
                inner = list(dropwhile(lambda each: word(each) != "of", token.arguments))[1:]
        elif word(token):
            tags += 1
        if inner:
            more = max(map(_weight, split(inner)))
            ids, classes, tags = ids + more[0], classes + more[1], tags + more[2]
    return ids, classes, tags
