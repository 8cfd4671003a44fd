"""Colours and gradients, from tinycss2's tokens."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from tinycss2.color4 import D50, D65, parse_color

from arp_desktop.notes.readers.css.values import (
    MATHS,
    Invalid,
    Token,
    Unclear,
    arguments,
    degrees,
    function,
    not_understood,
    only,
    pixels,
    tokens_of,
    word,
)


class Tint(NamedTuple):
    """The channels go up to 255."""

    red: float
    green: float
    blue: float
    alpha: float = 1

    def over(self, ground: "Tint") -> "Tint":
        channels = zip(self[:3], ground[:3], strict=True)
        return Tint(*(round(own * self.alpha + other * (1 - self.alpha)) for own, other in channels))


BLACK, WHITE, CLEAR = Tint(0, 0, 0), Tint(255, 255, 255), Tint(0, 0, 0, 0)
DARK_PAPER = Tint(18, 18, 18)

# The system's colours, which tinycss2 does not know.
_PAPERS = str.split("""canvas window field buttonface buttonhighlight buttonshadow threedface threedhighlight
    menu infobackground background scrollbar appworkspace activecaption inactivecaption""")
_INKS = str.split("""canvastext windowtext fieldtext buttontext captiontext infotext menutext marktext""")
_OTHER_SYSTEM_COLOURS = str.split("""highlight highlighttext selecteditem selecteditemtext accentcolor
    accentcolortext mark buttonborder activeborder inactiveborder windowframe threedshadow threeddarkshadow
    threedlightshadow activetext visitedtext inactivecaptiontext""")
_XYZ_TO_RGB = ((3.080, -1.537, -0.543), (-0.921, 1.876, 0.045), (0.053, -0.204, 1.151))
_GRADIENTS = ("gradient", "linear-gradient", "radial-gradient", "conic-gradient")


def colour(token: Token, current: Tint = BLACK, *, is_dark: bool = False) -> Tint:
    """`current` is the text's colour, and `is_dark` tells the colour scheme."""
    name = word(token) or function(token)
    if name == "currentcolor":
        return current
    if name in _PAPERS:
        return DARK_PAPER if is_dark else WHITE
    if name in _INKS:
        return WHITE if is_dark else BLACK
    if name in ("linktext", "-webkit-link"):
        return Tint(158, 158, 255) if is_dark else Tint(0, 0, 238)
    if name in _OTHER_SYSTEM_COLOURS:
        raise Unclear
    if function(token) == "light-dark" and len(arguments(token)) == 2:
        return [colour(only(part), current, is_dark=is_dark) for part in arguments(token)][is_dark]
    if function(token) == "color-mix":
        return _mix(arguments(token), current, is_dark=is_dark)
    if function(token) and not tokens_of(token.arguments):
        raise Invalid
    if not (parsed := parse_color("gray" if name == "graytext" else token)):
        is_plain = function(token) in ("rgb", "rgba", "hsl", "hsla") and not any(
            word(each) in ("from", "none") or function(each) for each in token.arguments
        )
        raise Invalid if is_plain else not_understood(token)
    _check_commas(token)
    red, green, blue = (255 * min(max(channel, 0), 1) for channel in _channels(parsed))
    return Tint(red, green, blue, parsed.alpha)


def _check_commas(token: Token) -> None:
    """tinycss2 allows commas where browsers do not."""
    if function(token) and "," in token.arguments and not function(token).startswith("rgb"):
        shares = {only(part).type for part in arguments(token)[1:3]}
        if not function(token).startswith("hsl") or shares != {"percentage"}:
            raise Invalid


def _channels(parsed: Any) -> list[float]:
    if parsed.space in ("srgb", "hsl", "hwb"):
        return list(parsed.to("srgb").coordinates)
    if parsed.space == "display-p3":  # Near enough.
        return [each or 0 for each in parsed.coordinates]
    is_far_out = any(abs(each or 0) > 1000 for each in parsed.coordinates)
    if is_far_out or parsed.space not in ("lab", "lch", "oklab", "oklch"):
        raise Unclear
    # tinycss2 gets no further than XYZ, which is taken relative to its white.
    space, white = ("xyz-d65", D65) if parsed.space.startswith("ok") else ("xyz-d50", D50)
    xyz = [own / full for own, full in zip(parsed.to(space).coordinates, white, strict=True)]
    linear = (sum(weight * each for weight, each in zip(row, xyz, strict=True)) for row in _XYZ_TO_RGB)
    return [12.92 * each if each < 0.0031 else 1.055 * each ** (1 / 2.4) - 0.055 for each in linear]


def _mix(parts: list[list[Token]], current: Tint, *, is_dark: bool) -> Tint:
    if len(parts) != 3 or not parts[0] or word(parts[0][0]) != "in":
        raise Unclear
    tints, shares = [], []
    for part in parts[1:]:
        tints.append(
            colour(only([each for each in part if each.type != "percentage"]), current, is_dark=is_dark)
        )
        shares.append(next((each.value / 100 for each in part if each.type == "percentage"), None))
    first = shares[0] if shares[0] is not None else 0.5 if shares[1] is None else 1 - shares[1]
    second = shares[1] if shares[1] is not None else 1 - first
    if min(first, second) < 0:
        raise Invalid
    return _blend(tints, [share / max(first + second, 1) for share in (first, second)])


def _blend(tints: list[Tint], shares: list[float]) -> Tint:
    weights = [tint.alpha * share for tint, share in zip(tints, shares, strict=True)]
    if not (alpha := sum(weights)):
        return CLEAR
    red, green, blue = (
        sum(tint[channel] * weight for tint, weight in zip(tints, weights, strict=True)) / alpha
        for channel in range(3)
    )
    return Tint(red, green, blue, alpha)


def is_image(token: Token) -> bool:
    name = function(token).removeprefix("-webkit-").removeprefix("repeating-")
    return token.type == "url" or name in ("url", "image-set", *_GRADIENTS)


def colours_in(token: Token, current: Tint = BLACK, *, is_dark: bool = False) -> list[Tint]:
    """Each colour of this image lies between these. A picture may have any."""
    if not is_image(token):
        raise not_understood(token)
    if not function(token).endswith("gradient"):
        return [BLACK, WHITE]
    first, *rest = arguments(token)
    stops = list(_stops(first, current, is_dark=is_dark))
    if function(token) == "linear-gradient" and not stops and word(only(first[:1])) not in ("to", "in"):
        degrees(first[0])  # So "top", as it was written before "to top", is invalid.
    for part in rest:
        own = list(_stops(part, current, is_dark=is_dark))
        if not own and not function(token).startswith("-webkit-"):
            pixels(only(part))  # Anything but a place between two colours is invalid.
        stops += own
    if not stops:
        raise Invalid
    # Mixed in another colour space, they pass through other hues.
    return [BLACK, WHITE] if "in" in map(word, first) else stops


def _stops(tokens: list[Token], current: Tint, *, is_dark: bool) -> Iterator[Tint]:
    for token in tokens:
        if function(token) in ("from", "to", "color-stop"):
            yield from _stops(tokens_of(token.arguments), current, is_dark=is_dark)
        elif function(token) not in MATHS:
            with suppress(Invalid):
                yield colour(token, current, is_dark=is_dark)


def from_attribute(written: str) -> str:
    """As CSS. HTML makes a colour of any text at all, by the steps of its "legacy colour value"."""
    written = written.strip().lower()
    if re.fullmatch(r"#[\da-f]{3}|[a-z]+", written) and written != "currentcolor" and parse_color(written):
        return "" if written == "transparent" else written
    digits = re.sub(r"[^\da-f]", "0", written[:128].removeprefix("#"), flags=re.ASCII)
    size = -(-len(digits) // 3)
    parts = [digits.ljust(3 * size, "0")[each * size :][:size][-8:] for each in range(3)]
    while len(parts[0]) > 2 and all(part[0] == "0" for part in parts):
        parts = [part[1:] for part in parts]
    return "#" + "".join(part[:2].zfill(2) for part in parts) if written else ""
