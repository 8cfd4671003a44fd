"""What each property that bears on visibility means.

A reader takes a value's tokens. It raises Invalid or Unclear, or else browsers are sure to use the value.
"""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import dropwhile
from typing import Any, NamedTuple

from arp_desktop.notes.readers.css.colours import colour, colours_in, is_image
from arp_desktop.notes.readers.css.values import (
    MATHS,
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
# In pixels: the width and the height of the window that a page is taken to be read in.
WINDOW = 1000
# In pixels. A smaller box shows no text, and what reaches no further than a nudge covers none.
NOTHING, NUDGE = 2, 6
# Shadows with less colour than this, of 1, only tint what is under them.
_FAINT = 0.25
USUAL_LINE_HEIGHT = 1.2
SIDES = ("top", "right", "bottom", "left")


class Content(NamedTuple):
    # With a digit in place of each counter, or the like.
    text: str
    has_picture: bool


_NUMERIC = ("number", "dimension", "percentage")
_DISPLAYS = (
    "none|table-column(-group)?|contents|inline|block|flow-root|(inline-)?(flex|grid|table)|inline-block"
    "|list-item|ruby(-text)?|math|-webkit-(inline-)?(box|flex)"
    "|table-(row|cell|caption|(row|header|footer)-group)"
    "|(block|inline) (flow|flow-root|flex|grid|table)"
)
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


def _one_of(keywords: str) -> Reader:
    def read(tokens: list[Token]) -> str:
        words = " ".join(word(token) or "?" for token in tokens)
        if not re.fullmatch(keywords, words):
            raise not_understood(tokens[0])
        return words

    return read


def _keywords(yes: str, no: str) -> Reader:
    return lambda tokens: bool(re.fullmatch(yes, _one_of(f"{yes}|{no}")(tokens)))


def _unless(keywords: str, read: Reader, otherwise: Any = False) -> Reader:
    return lambda tokens: (
        otherwise if len(tokens) == 1 and word(tokens[0]) in keywords.split() else read(tokens)
    )


def _is_set(tokens: list[Token]) -> bool:
    return not {"none", "auto"} >= set(map(word, tokens))


def _is_amount(token: Token) -> bool:
    return token.type in _NUMERIC or function(token) in MATHS


def _unclear(_: list[Token]) -> bool:
    raise Unclear


def _lengths(tokens: list[Token], most: int) -> list[float]:
    if not 0 < len(tokens) <= most:
        raise Invalid
    return [0 if word(token) == "auto" else pixels(token) for token in tokens]


def _sides(given: list[Any]) -> list[Any]:
    """Top, right, bottom and left."""
    return [*given, given[1]] if len(given) == 3 else (given * 4)[:4]


def _length(tokens: list[Token]) -> Token:
    """Left as it is, since it may depend on the font and on the box around it."""
    pixels(only(tokens))
    return tokens[0]


def _size(tokens: list[Token]) -> Token | None:
    if function(only(tokens)) in ("fit-content", "calc-size"):
        return None
    if pixels(tokens[0]) < 0 and not function(tokens[0]):
        raise Invalid
    return tokens[0]


def _line_height(tokens: list[Token]) -> Token | float | None:
    if only(tokens).type != "number" and (
        not function(tokens[0]) or re.search(r"\d[a-z%]", tokens[0].serialize())
    ):
        return _size(tokens)
    if (times := number(tokens[0])) < 0:
        raise Invalid
    return times


def _basis(tokens: list[Token]) -> Token | None:
    """The size that `flex` keeps a box to, which is none if it may grow."""
    numbers = [token for token in tokens if token.type == "number"]
    sizes = [token for token in tokens if token.type != "number" and not word(token)] or numbers[:1]
    return None if (numbers and numbers[0].value) or any(map(word, tokens)) else _size(sizes)


def _narrowest_track(tokens: list[Token]) -> Token | None:
    tracks = re.findall(
        r"\d*\.?\d+(?:px|r?em|%)|(?<![\d.])0(?![\d.])", " ".join(each.serialize() for each in tokens)
    )
    return min(tokens_of(" ".join(tracks)), key=pixels, default=None)


def _column(tokens: list[Token]) -> Token | None:
    counts = [token.value for token in tokens if token.type == "number" and token.value > 0]
    return _narrowest_track(tokens_of(f"{100 / counts[0]:f}%") if counts else tokens)


def _spacing(tokens: list[Token]) -> Token:
    """Letters that are drawn together lie over each other."""
    if -NUDGE < pixels(only(tokens)) < -NOTHING:
        raise Unclear
    return tokens[0]


def _contains_paint(tokens: list[Token]) -> bool:
    words = set(map(word, tokens))
    if words & {"strict", "size", "inline-size"}:
        raise Unclear
    if not words <= {"none", "layout", "style", "paint", "content"}:
        raise Invalid
    return bool(words & {"paint", "content"})


def _thickness(tokens: list[Token]) -> float:
    """Of a line, which has one of its own unless it is given a length."""
    lengths = [abs(pixels(token, whole=16)) for token in tokens if _is_amount(token)]
    return max(lengths, default=0 if {"none", "hidden"} >= set(map(word, tokens)) else 3)


def _thinner_than(limit: float) -> Reader:
    def read(tokens: list[Token]) -> bool:
        if any(_thickness([token]) >= limit for token in tokens if _is_amount(token)):
            raise Unclear
        return False

    return read


def _shadows_reach(tokens: list[Token]) -> bool:
    strength = 0.0
    for shadow in split(tokens):
        lengths = [token for token in shadow if _is_amount(token)]
        tints = [token for token in shadow if token not in lengths and word(token) != "inset"]
        x, y, blur, spread, *_ = *map(pixels, lengths), 0, 0, 0, 0
        if max(abs(x), abs(y)) + blur / 2 + spread > NUDGE:
            strength += colour(only(tints)).alpha if tints else 1
    return strength > _FAINT


def _may_not_cover(tokens: list[Token]) -> bool:
    """Of a background's size."""
    return any(
        not word(token) and not (token.type == "percentage" and token.value >= 100) for token in tokens
    )


def _leaves_gaps(tokens: list[Token]) -> bool:
    return not {"no-repeat", "repeat-x", "repeat-y", "space"}.isdisjoint(map(word, tokens))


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
        top, right, bottom, left = _sides(_lengths(given[:end], 4))
        if max(top + bottom, left + right) >= 98:
            return True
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
        abs(length) >= (100 if token.type == "percentage" else WINDOW)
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
            size *= abs(a * d - b * c) / longest if longest and max(abs(x), abs(y)) < WINDOW else 0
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
        colours_in(image)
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
        "background-repeat": _leaves_gaps(tokens),
    }


def _background_part(token: Token) -> str:
    if token == "/":
        return "/"
    if word(token) in _BACKGROUND_WORDS:
        return _BACKGROUND_WORDS[word(token)]
    if is_image(token):
        colours_in(token)
        return "i"
    if _is_amount(token):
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


def families(tokens: list[Token]) -> frozenset[str]:
    names = set()
    for family in split(tokens):
        is_named = family and all(word(token) not in ("", *RESETS) for token in family)
        if not is_named and only(family).type != "string":
            raise Invalid
        names.add(" ".join(token.value for token in family).casefold())
    return frozenset(names)


def _font(tokens: list[Token]) -> dict[str, Any]:
    if len(tokens) == 1 and word(tokens[0]) in _SYSTEM_FONTS:
        return _font(tokens_of("small system-ui"))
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
    has_height = rest[1:2] == ["/"]
    return {
        "font-size": _font_size(rest[:1]),
        "line-height": _READERS["line-height"](rest[2:3]) if has_height else USUAL_LINE_HEIGHT,
        "font-family": families(rest[3:] if has_height else rest[1:]),
    }


def _content(tokens: list[Token]) -> Content:
    text = "".join(token.value if token.type == "string" else "0" for token in tokens)
    return Content(text, any(map(is_image, tokens)))


def _schemes(tokens: list[Token]) -> frozenset[str]:
    if "" in (words := frozenset(map(word, tokens))):
        raise Invalid
    return words


def _each(names: str, read: Reader) -> dict[str, Reader]:
    return dict.fromkeys(names.split(), read)


# True hides the element and all within it.
HIDING = {
    "visibility": _keywords("hidden|collapse", "visible"),
    "content-visibility": _keywords("hidden", "visible|auto"),
    "clip": _unless("auto", _clips),
    "clip-path": _unless("none", _clips_path),
    "translate": _unless("none", _is_moved_off),
    "-webkit-text-security": _keywords("disc|circle|square", "none"),
    "z-index": _unless("auto", _is_behind),
    # A thick line through letters, or around them, blacks them out.
    **_each("text-decoration text-decoration-thickness", _thinner_than(NUDGE)),
    **_each("-webkit-text-stroke -webkit-text-stroke-width", _thinner_than(NOTHING)),
    **_each("mix-blend-mode background-blend-mode", _unless("normal", _unclear)),
    **_each("mask mask-image mask-box-image font-size-adjust", _unless("none", _unclear)),
    "container-type": _unless("normal inline-size", _unclear),
    # Word and Outlook act on these.
    "mso-hide": _keywords("all|screen", "none"),
    "mso-element": lambda tokens: word(tokens[0]).startswith("comment"),
}
_SIZE = _unless("auto none min-content max-content fit-content stretch -webkit-fill-available", _size, None)
_LOGICAL_SIDES = str.split("block block-start block-end inline inline-start inline-end")
BORDERS = {
    border + part: _thickness
    for border in ("border", *(f"border-{side}" for side in (*SIDES, *_LOGICAL_SIDES)))
    for part in ("", "-width", "-style")
}
# True draws outside the box, or over what is in it.
REACHING = {
    **_each("box-shadow text-shadow", _unless("none", _shadows_reach)),
    **_each(
        "outline outline-width outline-offset column-rule column-rule-width text-underline-offset",
        lambda tokens: _thickness(tokens) > NUDGE,
    ),
    **_each(
        "border-image border-image-source -webkit-box-reflect shape-outside offset offset-path",
        _is_set,
    ),
}
OF_UNKNOWN_HEIGHT = _each("-webkit-line-clamp grid grid-template grid-template-rows grid-auto-rows", _is_set)
# Boxes that choose their rows may share one.
IN_A_CHOSEN_ROW = _each(
    "grid-area grid-row grid-row-start grid-row-end",
    lambda tokens: word(tokens[0]) not in ("auto", "span") or "/" in tokens,
)
CORNERS = {
    f"border{corner}-radius": lambda tokens: tuple(_length([token]) for token in tokens if token != "/")
    for corner in ("", "-top-left", "-top-right", "-bottom-left", "-bottom-right")
}
# These give the width of the narrowest column.
TRACKS = {"grid-template-columns": _narrowest_track, **_each("columns column-count column-width", _column)}
_BOXES = {
    **TRACKS,
    **OF_UNKNOWN_HEIGHT,
    **IN_A_CHOSEN_ROW,
    **CORNERS,
    **BORDERS,
    **REACHING,
    "display": _one_of(_DISPLAYS),
    "position": _one_of("static|relative|absolute|fixed|(-webkit-)?sticky"),
    "float": _keywords("left|right|inline-start|inline-end", "none"),
    "flex-direction": lambda tokens: " ".join(map(word, tokens)),
    **_each(
        "justify-content align-items", lambda tokens: bool(re.search("center|end|right", word(tokens[-1])))
    ),
    "box-sizing": _keywords("border-box", "content-box"),
    "vertical-align": lambda tokens: None if word(only(tokens)) else _length(tokens),
    "table-layout": _keywords("fixed", "auto"),
    "direction": _keywords("rtl", "ltr"),
    "writing-mode": lambda tokens: word(tokens[0]) != "horizontal-tb",
    **_each("overflow-x overflow-y", _one_of("visible|scroll|auto|overlay|hidden|clip")),
    "contain": _contains_paint,
    **_each("width min-width max-width height max-height flex-basis", _SIZE),
    "flex": _basis,
    "aspect-ratio": _is_set,
    "column-gap": _unless("normal", lambda tokens: _size(tokens[-1:]), None),
    **{f"{kind}{side}": _unless("auto", _length, None) for kind in ("", "margin-") for side in SIDES},
    **{f"padding-{side}": _size for side in SIDES},
    "text-indent": lambda tokens: _length(
        [each for each in tokens if word(each) not in ("hanging", "each-line")]
    ),
    "letter-spacing": _unless("normal", _spacing, 0),
    "word-spacing": _unless("normal", _length, 0),
    "line-height": _unless("normal", _line_height, USUAL_LINE_HEIGHT),
    "white-space": _one_of("nowrap|pre|normal|pre-wrap|pre-line|break-spaces"),
    "overflow-wrap": _keywords("break-word|anywhere", "normal"),
    "word-break": _keywords("break-all|break-word", "normal|keep-all"),
    "text-wrap": lambda tokens: "nowrap" in map(word, tokens),
    "backdrop-filter": _is_set,
    "content": _unless("none normal", _content, None),
}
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
    "background-repeat": _leaves_gaps,
    "color-scheme": _schemes,
}
_READERS: dict[str, Reader] = {
    **HIDING,
    **_BOXES,
    **FADING,
    **SCALING,
    **PAINTING,
    "font-size": _font_size,
    "font-family": families,
}
# These share their values out among their styles, in this order.
_SHARING = {
    "overflow": ("overflow-x", "overflow-y"),
    **{
        f"{name}{axis}": tuple(prefix + side for side in sides)
        for name, prefix in (("inset", ""), ("margin", "margin-"), ("padding", "padding-"))
        for axis, sides in (("", SIDES), ("-block", ("top", "bottom")), ("-inline", ("left", "right")))
    },
}
_SHORTHANDS = {
    **_SHARING,
    "background": tuple(style for style in PAINTING if style.startswith("background")),
    "font": ("font-size", "line-height", "font-family"),
    "all": tuple(_READERS),
}
_PREFIXED = """transform filter backdrop-filter opacity clip-path mask mask-image mask-box-image
    background-clip box-shadow border-image border-radius"""
_ALIASES = {
    **{f"-webkit-{name}": name for name in _PREFIXED.split()},
    **{
        f"{name}-{end}": style
        for name, styles in _SHARING.items()
        if "-" in name
        for end, style in zip(("start", "end"), styles, strict=True)
    },
    "inline-size": "width", "min-inline-size": "min-width", "max-inline-size": "max-width",
    "block-size": "height", "max-block-size": "max-height",
    "overflow-inline": "overflow-x", "overflow-block": "overflow-y",
    "word-wrap": "overflow-wrap", "text-wrap-mode": "text-wrap", "flex-flow": "flex-direction",
    "gap": "column-gap", "grid-gap": "column-gap", "grid-column-gap": "column-gap",
    "line-clamp": "-webkit-line-clamp", "grid-auto-columns": "grid-template-columns",
}  # fmt: skip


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
        return _font(tokens)[style]
    if styles := _SHARING.get(name):
        given = [_READERS[style]([token]) for token in tokens]
        if len(given) > len(styles):
            raise Invalid
        return _sides(given)[styles.index(style)]
    return _READERS[style](tokens)
