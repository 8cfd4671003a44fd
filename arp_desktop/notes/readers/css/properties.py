"""What each property that bears on visibility means.

A reader takes a value's tokens. It raises Invalid or Unclear, or else browsers are sure to use the value.
"""

import math
import re
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from itertools import dropwhile
from typing import Any

from arp_desktop.notes.readers.css.colours import colour, image_colour, is_image
from arp_desktop.notes.readers.css.values import (
    Invalid,
    Token,
    Unclear,
    arguments,
    degrees,
    function,
    not_understood,
    number,
    only,
    pixels,
    split,
    tokens_of,
    word,
)

Reader = Callable[[list[Token]], Any]

# Any property may have these.
RESETS = ("inherit", "initial", "unset", "revert", "revert-layer")
# In pixels. Text that is moved this far back, or this far on, is off the page.
FAR_BACK, _FAR_ON = -100, 1000
# Pages made from PDFs place each line by itself, on a sheet up to this tall.
_TALLEST_SHEET = 1700
# The left margin in pixels, which a first line may hang into.
ROOM = "room"
# In pixels. A smaller box shows no text.
NOTHING = 2


class Overflow(IntEnum):
    SHOWS = 0
    SCROLLS = 1
    IS_CUT = 2


_NUMERIC = ("number", "dimension", "percentage")
_DISPLAYS = (
    "contents|inline|block|flow-root|(inline-)?(flex|grid|table)|inline-block|list-item|ruby(-text)?|math"
    "|-webkit-(inline-)?(box|flex)|table-(row|cell|caption|(row|header|footer)-group)"
    "|(block|inline) (flow|flow-root|flex|grid|table)"
)
_OVERFLOWS = {
    "visible": Overflow.SHOWS,
    **dict.fromkeys(("scroll", "auto", "overlay"), Overflow.SCROLLS),
    **dict.fromkeys(("hidden", "clip"), Overflow.IS_CUT),
}
_FONT_SIZES = {
    "xx-small": "9px", "x-small": "10px", "small": "13px", "medium": "16px", "large": "18px",
    "x-large": "24px", "xx-large": "32px", "xxx-large": "48px", "smaller": "83%", "larger": "120%",
}  # fmt: skip
_SYSTEM_FONTS = ("caption", "icon", "menu", "message-box", "small-caption", "status-bar")
_BEFORE_FONT_SIZE = re.compile(
    r"normal|italic|oblique|small-caps|bold(er)?|lighter|(\w+-)?(condensed|expanded)"
)
# A letter for each part of `background`, in which to check their order.
_BACKGROUND_WORDS = {
    name: letter
    for letter, names in {
        "i": "none",
        "p": "left right top bottom center",
        "s": "auto cover contain",
        "r": "repeat repeat-x repeat-y no-repeat space round",
        "a": "scroll fixed local",
        "b": "border-box padding-box content-box text",
    }.items()
    for name in names.split()
}


def _keywords(yes: str, no: str) -> Reader:
    def read(tokens: list[Token]) -> bool:
        words = " ".join(word(token) or "?" for token in tokens)
        if not re.fullmatch(f"{yes}|{no}", words):
            raise not_understood(tokens[0])
        return bool(re.fullmatch(yes, words))

    return read


def _unless(keywords: str, read: Reader, otherwise: Any = False) -> Reader:
    return lambda tokens: (
        otherwise if len(tokens) == 1 and word(tokens[0]) in keywords.split() else read(tokens)
    )


def _unclear(_: list[Token]) -> bool:
    raise Unclear


def _lengths(tokens: list[Token], most: int) -> list[float]:
    if not 0 < len(tokens) <= most:
        raise Invalid
    return [0 if word(token) == "auto" else pixels(token) for token in tokens]


def _is_far(tokens: list[Token]) -> bool:
    return not FAR_BACK < _lengths(tokens, 1)[0] < _FAR_ON


def _is_off_sheet(tokens: list[Token]) -> bool:
    return not FAR_BACK < _lengths(tokens, 1)[0] < _TALLEST_SHEET


def _any_is_far(tokens: list[Token]) -> bool:
    """A shorthand's negative sides often make up for padding."""
    return any(abs(length) >= _FAR_ON for length in _lengths(tokens, 4))


def _sides(tokens: list[Token]) -> list[float]:
    """Top, right, bottom and left."""
    given = _lengths(tokens, 4)
    return [*given, given[1]] if len(given) == 3 else (given * 4)[:4]


def _indent(tokens: list[Token]) -> float:
    token = only([each for each in tokens if word(each) not in ("hanging", "each-line")])
    indent = pixels(token, whole=_FAR_ON if token.type == "percentage" and token.value > 0 else 100)
    return -math.inf if indent >= _FAR_ON else indent


def _size(tokens: list[Token]) -> float:
    if function(only(tokens)) in ("fit-content", "calc-size"):
        return math.inf
    size = pixels(tokens[0], whole=_FAR_ON)
    if size < 0 and not function(tokens[0]):
        raise Invalid
    # A share of something else tells only whether it is nothing.
    return math.inf if size >= NOTHING and "%" in tokens[0].serialize() else size


def _has_no_lines(tokens: list[Token]) -> bool:
    return 0 <= number(tokens[0]) < 0.1 if only(tokens).type == "number" else _size(tokens) < NOTHING


def _line_count(tokens: list[Token]) -> float:
    if (count := number(only(tokens))) < 1:
        raise Invalid
    return count


def _overflow(tokens: list[Token]) -> Overflow:
    words = [word(token) for token in tokens]
    if len(words) > 2 or not set(words) <= _OVERFLOWS.keys():
        raise Invalid
    return max(_OVERFLOWS[each] for each in words)


def _contain(tokens: list[Token]) -> Overflow:
    words = set(map(word, tokens))
    if words & {"strict", "size"}:
        raise Unclear
    if not words <= {"none", "inline-size", "layout", "style", "paint", "content"}:
        raise Invalid
    return Overflow.IS_CUT if words & {"paint", "content"} else Overflow.SHOWS


def _is_thick(tokens: list[Token]) -> bool:
    return any(token.type in ("dimension", "percentage") and pixels(token, whole=16) >= 8 for token in tokens)


def _line(tokens: list[Token]) -> bool:
    """A thick line through text blacks it out."""
    if _is_thick(tokens):
        raise Unclear
    return False


def _shadows(tokens: list[Token]) -> bool:
    """A thick one on the inside is a ground of its own."""
    for shadow in split(tokens):
        lengths = [token for token in shadow if token.type in ("number", "dimension")]
        tints = [token for token in shadow if token not in lengths and word(token) != "inset"]
        is_inside = "inset" in map(word, shadow) and _is_thick([*lengths[:2], *lengths[3:]])
        if is_inside and all(colour(token).alpha > 0.8 for token in tints):
            raise Unclear
    return False


def _may_not_cover(tokens: list[Token]) -> bool:
    """Of a background's size."""
    return any(
        not word(token) and not (token.type == "percentage" and token.value >= 100) for token in tokens
    )


def _is_behind(tokens: list[Token]) -> bool:
    if number(only(tokens)) < 0:
        raise Unclear
    return False


def _filter(tokens: list[Token]) -> float:
    """The share of contrast that is left."""
    left = 1.0
    for token in tokens:
        name = function(token)
        given = tokens_of(token.arguments) if name else []
        if name == "blur":
            left *= not given or pixels(only(given)) < 1
        elif name in ("opacity", "contrast", "brightness"):
            amount = number(only(given)) if given else 1
            if name == "brightness" and amount > 1.5:
                raise Unclear
            left *= min(max(amount, 0), 1)
        elif name in ("grayscale", "saturate", "sepia"):
            left *= not given or number(only(given)) >= 0
        elif name not in ("drop-shadow", "hue-rotate"):
            raise Unclear if token.type == "url" else not_understood(token)
    return left


def _clips(tokens: list[Token]) -> bool:
    if function(only(tokens)) != "rect":
        raise not_understood(tokens[0])
    return True


def _clips_path(tokens: list[Token]) -> bool:
    shape = function(tokens[0])
    given = tokens_of(tokens[0].arguments) if shape else []
    if shape == "inset":
        end = next((index for index, each in enumerate(given) if word(each) == "round"), None)
        top, right, bottom, left = _sides(given[:end])
        return max(top + bottom, left + right) >= 98
    if shape in ("circle", "ellipse") and given and not word(given[0]) and pixels(given[0]) < 2:
        return True
    if shape == "polygon" and all(getattr(each, "value", None) in (0, ",") for each in given):
        return True
    raise Unclear if shape or tokens[0].type == "url" else Invalid


def _scale(tokens: list[Token]) -> float:
    if not 0 < len(tokens) <= 3:
        raise Invalid
    return min(abs(number(token)) for token in tokens[:2])


def _zoom(tokens: list[Token]) -> float:
    if (amount := number(only(tokens))) < 0:
        raise Invalid
    return amount


def _is_moved_off(tokens: list[Token]) -> bool:
    """By far, or by all its own size, as a drawer is."""
    return any(
        abs(length) >= (100 if token.type == "percentage" else _FAR_ON)
        for token, length in zip(tokens, _lengths(tokens, 3), strict=True)
    )


def _facing(angle: Token) -> float:
    """How much of its width is left after a turn. From behind it cannot be read."""
    return max(math.cos(math.radians(degrees(angle) % 360)), 0)


def _rotate(tokens: list[Token]) -> float:
    if len(tokens) > 2:
        raise Unclear
    facing = _facing(only([token for token in tokens if word(token) not in ("x", "y", "z")]))
    return facing if {"x", "y"} & set(map(word, tokens)) else 1


def _transform(tokens: list[Token]) -> float:
    """How large the text is left, which is 0 if it is out of sight."""
    size = 1.0
    for token in tokens:
        if not (name := function(token)):
            raise Invalid
        given = [only(part) for part in arguments(token)]
        if name.startswith(("scale", "translate")):
            counts = (3,) if name.endswith("3d") else (1,) if name[-1] in "xyz" else (1, 2)
            if len(given) not in counts:
                raise Invalid
        if name in ("scale", "scalex", "scaley", "scalez", "scale3d"):
            size *= _scale(given)
        elif name in ("translate", "translatex", "translatey", "translatez", "translate3d"):
            size *= not _is_moved_off(given)
        elif name in ("rotatex", "rotatey", "skewx", "skewy", "skew"):
            size *= min(map(_facing, given))
        elif name in ("rotate", "rotatez"):
            degrees(only(given))
        elif name == "matrix" and len(given) == 6:
            a, b, c, d, x, y = map(number, given)
            longest = max(math.hypot(a, b), math.hypot(c, d))
            size *= abs(a * d - b * c) / longest if longest and max(abs(x), abs(y)) < _FAR_ON else 0
        elif name == "perspective":
            pixels(only(given))
        else:
            raise not_understood(token)
    return size


def _colour(tokens: list[Token]) -> Token:
    """Left as it is, since its meaning may depend on the text's colour and the colour scheme."""
    colour(only(tokens))
    return tokens[0]


def _images(tokens: list[Token]) -> tuple[Token, ...]:
    images = tuple(token for token in map(only, split(tokens)) if word(token) != "none")
    for image in images:
        image_colour(image)
    return images


def _background(tokens: list[Token]) -> dict[str, Any]:
    layers = split(tokens)
    for layer in layers:
        parts = re.sub("p{1,4}(/[ps]{1,2})?", "P", "".join(map(_background_part, layer)))
        parts = parts.replace("rr", "r", 1).replace("b", "B", 1)
        is_repeated = len(set(parts)) < len(parts)
        if not parts or is_repeated or set(parts) & set("ps/") or ("c" in parts and layer is not layers[-1]):
            raise Invalid
        places = [word(token) for token in layer]
        if max(sum(map(places.count, sides)) for sides in (("left", "right"), ("top", "bottom"))) > 1:
            raise Invalid
    after_slash = dropwhile(lambda token: token != "/", tokens)
    return {
        "background-color": next(
            (token for token in tokens if token != "," and _background_part(token) == "c"), None
        ),
        "background-image": tuple(filter(is_image, tokens)),
        "background-clip": "text" in map(word, tokens),
        "background-size": _may_not_cover([token for token in after_slash if token.type in _NUMERIC]),
    }


def _background_part(token: Token) -> str:
    if token == "/":
        return "/"
    if word(token) in _BACKGROUND_WORDS:
        return _BACKGROUND_WORDS[word(token)]
    if is_image(token):
        image_colour(token)
        return "i"
    if token.type in _NUMERIC or function(token) in ("calc", "min", "max"):
        pixels(token)
        return "p"
    colour(token)
    return "c"


def _font_size(tokens: list[Token]) -> Token:
    """Left as a length, since it may depend on the size around it."""
    token = only(tokens_of(_FONT_SIZES[word(only(tokens))]) if word(only(tokens)) in _FONT_SIZES else tokens)
    if pixels(token) < 0 and not function(token):
        raise Invalid
    return token


def _font(tokens: list[Token]) -> Token:
    if len(tokens) == 1 and word(tokens[0]) in _SYSTEM_FONTS:
        return _font_size(tokens_of("small"))
    rest = list(
        dropwhile(
            lambda token: (
                _BEFORE_FONT_SIZE.fullmatch(word(token)) or (token.type == "number" and token.value)
            ),
            tokens,
        )
    )
    before = [word(token) for token in tokens[: len(tokens) - len(rest)] if word(token) != "normal"]
    if len(set(before)) < len(before):
        raise Invalid
    if has_line_height := rest[1:2] == ["/"]:
        _READERS["line-height"](rest[2:3])
    for family in split(rest[3:] if has_line_height else rest[1:]):
        is_named = family and all(word(token) not in ("", *RESETS) for token in family)
        if not is_named and only(family).type != "string":
            raise Invalid
    return _font_size(rest[:1])


def _is_dark(tokens: list[Token]) -> bool:
    words = set(map(word, tokens))
    if "" in words:
        raise Invalid
    return "dark" in words and "light" not in words


def _each(names: str, read: Reader) -> dict[str, Reader]:
    return dict.fromkeys(names.split(), read)


# True hides the element and all within it.
HIDING = {
    "display": _keywords("none|table-column(-group)?", _DISPLAYS),
    "visibility": _keywords("hidden|collapse", "visible"),
    "content-visibility": _keywords("hidden", "visible|auto"),
    "content": lambda tokens: any(map(is_image, tokens)),
    "clip": _unless("auto", _clips),
    "clip-path": _unless("none", _clips_path),
    "translate": _unless("none", _is_moved_off),
    "letter-spacing": _unless("normal", lambda tokens: pixels(only(tokens)) <= -6),
    "-webkit-text-security": _keywords("disc|circle|square", "none"),
    "z-index": _unless("auto", _is_behind),
    "box-shadow": _shadows,
    **_each("text-decoration text-decoration-thickness", _line),
    "mix-blend-mode": _unless("normal multiply darken", _unclear),
    **_each("mask mask-image mask-box-image offset offset-path", _unless("none", _unclear)),
    **_each("left right margin-left margin-inline-start inset-inline-start inset-inline-end", _is_far),
    **_each("top bottom margin-top margin-block-start inset-block-start inset-block-end", _is_off_sheet),
    **_each("inset inset-inline inset-block", lambda tokens: any(_is_far([each]) for each in tokens)),
    **_each("margin margin-inline margin-block margin-right", _any_is_far),
    # Word and Outlook act on these.
    "mso-hide": _keywords("all|screen", "none"),
    "mso-element": lambda tokens: word(tokens[0]).startswith("comment"),
}
OVERFLOWS = {
    **_each("overflow overflow-x overflow-y overflow-block overflow-inline", _overflow),
    "contain": _contain,
}
_SIZE = _unless(
    "auto none min-content max-content fit-content stretch -webkit-fill-available", _size, math.inf
)
WIDTHS = _each("width max-width inline-size max-inline-size", _SIZE)
HEIGHTS = _each("height max-height block-size max-block-size", _SIZE)
# These multiply the contrast, and the size, of all text within.
FADING = {
    "opacity": lambda tokens: min(max(number(only(tokens)), 0), 1),
    "filter": _unless("none", _filter, 1),
}
SCALING = {
    "transform": _unless("none", _transform, 1),
    "scale": _unless("none", _scale, 1),
    "rotate": _unless("none", _rotate, 1),
    "zoom": _unless("normal", _zoom, 1),
}
PAINTING = {
    **_each("color -webkit-text-fill-color background-color", _colour),
    "background-image": _images,
    "background-clip": _keywords("text", "(border|padding|content)-box"),
    "background-size": _may_not_cover,
    "color-scheme": _is_dark,
}
_READERS: dict[str, Reader] = {
    **HIDING,
    **OVERFLOWS,
    **WIDTHS,
    **HEIGHTS,
    **FADING,
    **SCALING,
    **PAINTING,
    "font-size": _font_size,
    "text-indent": _indent,
    "position": _keywords("absolute|fixed", "static|relative|sticky"),
    "float": _keywords("left|right|inline-start|inline-end", "none"),
    "line-height": _unless("normal", _has_no_lines),
    "white-space": _keywords("nowrap|pre", "normal|pre-wrap|pre-line|break-spaces"),
    "-webkit-line-clamp": _unless("none", _line_count, math.inf),
}
_SHORTHANDS = {
    "background": ("background-color", "background-image", "background-clip", "background-size"),
    "font": ("font-size",),
    "margin": ("margin", ROOM),
    "margin-left": ("margin-left", ROOM),
    "all": tuple(_READERS),
}
_PREFIXED = "transform filter opacity clip-path mask mask-image mask-box-image background-clip"
_ALIASES = {f"-webkit-{name}": name for name in _PREFIXED.split()}


def styles_set_by(name: str) -> tuple[str, ...]:
    """Those that bear on visibility."""
    name = _ALIASES.get(name, name)
    return _SHORTHANDS.get(name) or ((name,) if name in _READERS else ())


@lru_cache(maxsize=4096)
def meaning(style: str, name: str, value: str) -> Any:
    """What the declaration `name: value` makes of `style`. One of RESETS stays a word."""
    if not (tokens := tokens_of(value)):
        raise Invalid
    if len(tokens) == 1 and word(tokens[0]) in RESETS:
        return word(tokens[0])
    if name == "all":
        raise Invalid
    if name == "background":
        return _background(tokens)[style]
    if name == "font":
        return _font(tokens)
    if style == ROOM:
        return _sides(tokens)[3]
    return _READERS[style](tokens)
