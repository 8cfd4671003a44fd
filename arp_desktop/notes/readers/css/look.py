"""How the text within an element looks, in every case that may arise."""

import math
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from arp_desktop.notes.readers.css import properties
from arp_desktop.notes.readers.css.cascade import Cascade, Variables
from arp_desktop.notes.readers.css.cases import ALWAYS, Possible, gathered, together
from arp_desktop.notes.readers.css.colours import BLACK, CLEAR, DARK_PAPER, WHITE, Tint, colour, image_colour
from arp_desktop.notes.readers.css.properties import Overflow
from arp_desktop.notes.readers.css.sheets import ADDED_PARTS, PARTS, Declaration, Stylesheets
from arp_desktop.notes.readers.css.values import Unclear, pixels
from arp_desktop.notes.readers.rendered import MIN_CONTRAST, MIN_POINTS, stands_out

_USUAL_PIXELS = 16
_POINTS_PER_PIXEL = 0.75
_OPAQUE = 0.9
_AT_THE_EDGE = r"((0|-[\d.]+)[a-z%]* ?)+"
# In ems.
_NARROW_LETTER = 0.4


class _Paint(NamedTuple):
    ink: Tint = BLACK
    ground: Tint = WHITE
    # It paints the letters whatever `ink` is.
    fill: Tint | None = None
    # A background that shows only through the letters.
    under_letters: Tint = CLEAR
    is_dark: bool = False
    # The body's, which a table goes back to on a page with quirks.
    page_ink: Tint = BLACK

    def is_legible(self, opacity: float) -> bool:
        letters = (self.fill or self.ink).over(self.under_letters.over(self.ground))
        seen = letters._replace(alpha=opacity).over(self.ground)
        return stands_out(tuple(map(round, seen[:3])), tuple(map(round, self.ground[:3])))


class Box(NamedTuple):
    """Its sizes are in ems."""

    width: float
    height: float
    wraps: bool

    def may_fit(self, lines: list[str]) -> bool:
        """With narrow letters and no space between the lines, so that False is sure."""
        widths = [len(line) * _NARROW_LETTER / self.width for line in lines]
        if not self.wraps and max(widths, default=0) > 1:
            return False
        return sum(max(math.ceil(width), 1) for width in widths) <= math.ceil(self.height)


class Look(NamedTuple):
    """What an element hands down to the text within it. Each amount is the least that it may be."""

    variables: Variables
    paints: Possible[_Paint] = {_Paint(): ALWAYS}
    opacity: float = 1
    font_size: float = _USUAL_PIXELS
    root_font_size: float = _USUAL_PIXELS
    scale: float = 1
    is_legible: bool = True
    # A property that may hide the text, and whose value is unclear.
    doubt: str = ""
    # These two are not handed down. The box is there only if it cuts off what does not fit.
    box: Box | None = None
    covers_others: bool = False


def blank_look(sheets: Stylesheets) -> Look:
    return Look(Variables({}, sheets.defaults))


def look_of(element: LexborNode, around: Look, sheets: Stylesheets) -> Look | None:
    """None if the element may be hidden with all that is in it."""
    tag = element.tag or ""
    if tag == "table" and sheets.has_quirks:
        paints = ((paint._replace(ink=paint.page_ink), case) for paint, case in around.paints.items())
        around = _judged(around._replace(paints=gathered(paints)))
    if around.box or around.covers_others:
        around = around._replace(box=None, covers_others=False)
    look = _styled(around, sheets.declared_for(element), tag)
    for part in ADDED_PARTS:
        declared = sheets.declared_for_part(element, part)
        if look and any(each.style == "position" for each in declared):
            added = _styled(look, declared, part)
            look = look._replace(doubt=f"::{part}") if added and added.covers_others else look
    for part in PARTS:
        if look and (declared := sheets.declared_for_part(element, part)):
            inner = _styled(look, declared, part)
            # Browsers differ in whether the elements within can take their own colours back.
            look = (
                inner._replace(box=look.box, covers_others=look.covers_others)
                if inner and inner.is_legible
                else None
            )
    return look


def _styled(around: Look, declared: list[Declaration], tag: str) -> Look | None:
    if not declared:
        return around
    cascade = Cascade(declared, around.variables)
    opacity = around.opacity * _product(cascade, properties.FADING)
    if _is_hidden(cascade) or opacity * 255 < MIN_CONTRAST:
        return None
    font_size = min(_font_size(value, around) for value in cascade.values("font-size"))
    look = around._replace(
        variables=cascade.variables,
        paints=_paints(cascade, around.paints, tag),
        opacity=opacity,
        font_size=font_size,
        root_font_size=font_size if tag == "html" else around.root_font_size,
        scale=around.scale * _product(cascade, properties.SCALING),
        box=_box(cascade, font_size),
        covers_others=opacity > _OPAQUE and _is_cover(cascade),
    )
    return _judged(look._replace(doubt=around.doubt or cascade.doubt))


def _judged(look: Look) -> Look:
    is_large_enough = look.font_size * look.scale * _POINTS_PER_PIXEL >= MIN_POINTS
    return look._replace(
        is_legible=is_large_enough and all(paint.is_legible(look.opacity) for paint in look.paints)
    )


def _is_hidden(cascade: Cascade) -> bool:
    if any(_amounts(cascade, properties.HIDING, False)):
        return True
    if any(_amounts(cascade, properties.OVERFLOWS, Overflow.SHOWS)):
        sizes = _amounts(cascade, properties.WIDTHS | properties.HEIGHTS, math.inf)
        if min(sizes) < properties.NOTHING or any(cascade.amounts("line-height", False)):
            return True
    indent = min(cascade.amounts("text-indent", 0))
    return bool(
        indent < 0 and indent + max(min(cascade.amounts(properties.ROOM, 0)), 0) <= properties.FAR_BACK
    )


def _box(cascade: Cascade, font_size: float) -> Box | None:
    if Overflow.IS_CUT not in _amounts(cascade, properties.OVERFLOWS, Overflow.SHOWS):
        return None
    if Overflow.SCROLLS in _amounts(cascade, properties.OVERFLOWS, Overflow.SHOWS) or not font_size:
        return None
    width, height = (
        min(_amounts(cascade, sizes, math.inf)) / font_size
        for sizes in (properties.WIDTHS, properties.HEIGHTS)
    )
    height = min(height, *cascade.amounts("-webkit-line-clamp", math.inf), sys.maxsize)
    return Box(width, height, wraps=not any(cascade.amounts("white-space", False)))


def _is_cover(cascade: Cascade) -> bool:
    """An opaque box that is laid over the whole of another, as one that blacks text out is."""

    def has(style: str, pattern: str) -> bool:
        return any(re.fullmatch(pattern, each.value) for each in cascade.styles.get(style, ()))

    def is_stretched(size: str, *sides: str) -> bool:
        return (
            has(size, "100(%|v[wh])")
            or has("inset", _AT_THE_EDGE)
            or all(has(side, _AT_THE_EDGE) for side in sides)
        )

    return (
        any(cascade.amounts("position", False))
        and not has("z-index", "-.*")
        and is_stretched("width", "left", "right")
        and is_stretched("height", "top", "bottom")
        and any(
            token and colour(token).alpha > _OPAQUE for token in cascade.amounts("background-color", None)
        )
    )


def _amounts(cascade: Cascade, styles: dict[str, Any], usual: Any) -> list[Any]:
    """All that any of these styles may have."""
    return [
        usual,
        *(each for style in cascade.styles if style in styles for each in cascade.amounts(style, usual)),
    ]


def _product(cascade: Cascade, styles: dict[str, Any]) -> float:
    return math.prod(min(cascade.amounts(style, 1)) for style in styles if style in cascade.styles)


def _font_size(value: Any, around: Look) -> float:
    if value is None or isinstance(value, str):
        return _USUAL_PIXELS if value == "initial" else around.font_size
    try:
        return max(pixels(value, em=around.font_size, rem=around.root_font_size, whole=around.font_size), 0)
    except Unclear:  # It comes to no finite size.
        return 0


def _paints(cascade: Cascade, around: Possible[_Paint], tag: str) -> Possible[_Paint]:
    if cascade.styles.keys().isdisjoint(properties.PAINTING):
        return around
    # An element without a box of its own has no background.
    may_lack_box = any(each.value.lower() == "contents" for each in cascade.styles.get("display", ()))
    try:
        return gathered(
            (_painted(paint, style, tag), case)
            for (paint, *values), case in together(around, *map(cascade.values, properties.PAINTING)).items()
            for style in _ways(dict(zip(properties.PAINTING, values, strict=True)), may_lack_box=may_lack_box)
        )
    except Unclear:
        cascade.doubt = "color"
        return around


def _ways(style: dict[str, Any], *, may_lack_box: bool) -> Iterator[dict[str, Any]]:
    """With its background, and without what of it may not lie behind the text."""
    yield style
    if style["background-size"] is True and style["background-clip"] is not True:
        yield style | {"background-image": None}
    if may_lack_box:
        yield style | {"background-image": None, "background-color": None}


def _painted(around: _Paint, style: dict[str, Any], tag: str) -> _Paint:
    is_dark = scheme if isinstance(scheme := style["color-scheme"], bool) else around.is_dark
    if tag == "html" and is_dark:
        around = _Paint(WHITE, DARK_PAPER)

    def tint(name: str, current: Tint, otherwise: Any, initial: Any) -> Any:
        if style[name] is None or isinstance(style[name], str):
            return initial if style[name] == "initial" else otherwise
        return colour(style[name], current, is_dark=is_dark)

    ink = tint("color", around.ink, around.ink, WHITE if is_dark else BLACK)
    ground = tint("background-color", ink, CLEAR, CLEAR).over(around.ground)
    for image in reversed(images if isinstance(images := style["background-image"], tuple) else ()):
        ground = image_colour(image, ink, is_dark=is_dark).over(ground)
    is_in_letters = style["background-clip"] is True and tag not in PARTS
    return _Paint(
        ink,
        around.ground if is_in_letters else ground,
        tint("-webkit-text-fill-color", ink, around.fill, None),
        ground if is_in_letters else around.under_letters,
        is_dark,
        ink if tag in ("html", "body") else around.page_ink,
    )
