"""Words and amounts, from tinycss2's tokens."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tinycss2

Token = Any


class Invalid(Exception):
    """Browsers skip this value."""


class Unclear(Exception):
    """Browsers may use this value, and its effect cannot be worked out here."""


# Pixels in each unit, on a small screen.
_FIXED = {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "q": 0.95}
_OF_SCREEN = {
    prefix + side: 10
    for prefix in ("v", "sv", "lv", "dv", "cq")
    for side in ("w", "h", "i", "b", "min", "max")
}
_OF_FONT = {"em": 1, "ex": 0.5, "ch": 0.5, "cap": 0.7, "ic": 1, "lh": 1.2}
_DEGREES = {"deg": 1, "grad": 0.9, "rad": 180 / math.pi, "turn": 360}
_CHOICES: dict[str, Callable[[Sequence[float]], float]] = {
    "min": min,
    "max": max,
    "clamp": lambda three: sorted(three)[len(three) // 2],
}
MATHS = ("calc", "-webkit-calc", *_CHOICES)
# Other browsers' dialects, which those of today skip.
_OBSOLETE = ("-moz-", "-ms-", "-o-", "expression", "alpha", "chroma")


def tokens_of(value: str | list[Token]) -> list[Token]:
    tokens = tinycss2.parse_component_value_list(value) if isinstance(value, str) else value
    return [token for token in tokens if token.type not in ("whitespace", "comment")]


def split(tokens: list[Token]) -> list[list[Token]]:
    """At commas."""
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token == ",":
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def only(tokens: list[Token]) -> Token:
    if len(tokens) != 1:
        raise Invalid
    return tokens[0]


def word(token: Token) -> str:
    return str(token.lower_value) if token.type == "ident" else ""


def function(token: Token) -> str:
    return str(token.lower_name) if token.type == "function" else ""


def arguments(token: Token) -> list[list[Token]]:
    return split(tokens_of(token.arguments))


def not_understood(token: Token) -> Exception:
    """CSS gains functions faster than anything else, so an unknown one is not taken for a typing mistake."""
    return Unclear() if function(token) and not function(token).startswith(_OBSOLETE) else Invalid()


def pixels(token: Token, *, em: float = 16, rem: float = 16, whole: float = 100) -> float:
    """`whole` is what 100% comes to."""
    if token.type == "number" and token.value == 0:
        return 0
    fonts = {unit: size * em for unit, size in _OF_FONT.items()}
    root_fonts = {f"r{unit}": size * rem for unit, size in _OF_FONT.items()}
    return _with_unit(token, {**_FIXED, **_OF_SCREEN, **fonts, **root_fonts, "%": whole / 100})


def degrees(token: Token) -> float:
    return 0 if token.type == "number" and token.value == 0 else _with_unit(token, _DEGREES)


def number(token: Token) -> float:
    """Or a percentage."""
    return _finite(_amount(token, {"%": 0.01})[0])


def _with_unit(token: Token, units: Mapping[str, float]) -> float:
    amount, power = _amount(token, units)
    if power != 1:
        raise Invalid
    return _finite(amount)


def _finite(amount: float) -> float:
    if not math.isfinite(amount):
        raise Unclear
    return amount


def _amount(token: Token, units: Mapping[str, float]) -> tuple[float, int]:
    """With the power of its unit, which is 0 for a plain number."""
    if token.type == "number":
        return token.value, 0
    if (unit := "%" if token.type == "percentage" else getattr(token, "lower_unit", "")) in units:
        return token.value * units[unit], 1
    if function(token) in ("calc", "-webkit-calc"):
        return _sum(only(arguments(token)), units)
    if function(token) in _CHOICES:
        amounts, powers = zip(*(_sum(part, units) for part in arguments(token)), strict=True)
        return _CHOICES[function(token)](amounts), _same(powers)
    if function(token) == "env" and word(only(arguments(token)[0])).startswith("safe-area"):
        return 0, 1
    raise not_understood(token)


def _sum(tokens: list[Token], units: Mapping[str, float]) -> tuple[float, int]:
    if len(tokens) % 2 == 0:
        raise Invalid
    terms: list[tuple[float, int]] = []
    for sign, token in zip(["+", *tokens[1::2]], tokens[::2], strict=True):
        if word(token):  # Such as pi.
            raise Unclear
        amount, power = (
            _sum(tokens_of(token.content), units) if token.type == "() block" else _amount(token, units)
        )
        if sign in ("+", "-"):
            terms.append((amount if sign == "+" else -amount, power))
        elif sign == "*":
            terms[-1] = terms[-1][0] * amount, terms[-1][1] + power
        elif sign == "/" and amount:
            terms[-1] = terms[-1][0] / amount, terms[-1][1] - power
        else:
            raise Unclear if sign == "/" else Invalid
    amounts, powers = zip(*terms, strict=True)
    return sum(amounts), _same(powers)


def _same(powers: tuple[int, ...]) -> int:
    if len(set(powers)) > 1:
        raise Invalid
    return powers[0]
