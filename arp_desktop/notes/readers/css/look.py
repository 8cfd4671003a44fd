"""How the text within an element looks, in every case that may arise."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from selectolax.lexbor import LexborNode

from arp_desktop.notes.readers.css import properties
from arp_desktop.notes.readers.css.boxes import Box, box_of, is_cover, is_hidden, may_be_flat
from arp_desktop.notes.readers.css.cascade import Cascade, Variables
from arp_desktop.notes.readers.css.cases import ALWAYS, Possible, gathered, together
from arp_desktop.notes.readers.css.paint import Paint, paints_of
from arp_desktop.notes.readers.css.sheets import ADDED_PARTS, PARTS, Declaration, Stylesheets
from arp_desktop.notes.readers.css.values import Unclear, pixels
from arp_desktop.notes.readers.rendered import MIN_CONTRAST, MIN_POINTS

_USUAL_PIXELS = 16
_POINTS_PER_PIXEL = 0.75


@dataclass(frozen=True, eq=False)
class Look:
    """What an element hands down to the text within it. Each amount is the least that it may be."""

    variables: Variables
    paints: Possible[Paint] = field(default_factory=lambda: {Paint(): ALWAYS})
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
        around = _judged(replace(around, paints=gathered(paints)))
    if around.box or around.covers_others:
        around = replace(around, box=None, covers_others=False)
    look = _styled(around, sheets.declared_for(element), tag)
    if look and look.paints is not around.paints and may_be_flat(element, sheets):
        look = _on_either_ground(look, around)
    for part in ADDED_PARTS:
        declared = sheets.declared_for_part(element, part)
        if look and any(each.style == "position" for each in declared):
            added = _styled(look, declared, part)
            look = replace(look, doubt=f"::{part}") if added and added.covers_others else look
    for part in PARTS:
        if look and (declared := sheets.declared_for_part(element, part)):
            inner = _styled(look, declared, part)
            # Browsers differ in whether the elements within can take their own colours back.
            look = (
                replace(inner, box=look.box, covers_others=look.covers_others)
                if inner and inner.is_legible
                else None
            )
    return look


# Exports repeat a few styles thousands of times.
@lru_cache(maxsize=1024)
def _styled(around: Look, declared: tuple[Declaration, ...], tag: str) -> Look | None:
    if not declared:
        return around
    cascade = Cascade(declared, around.variables)
    opacity = around.opacity * _product(cascade, properties.FADING)
    if is_hidden(cascade) or opacity * 255 < MIN_CONTRAST:
        return None
    font_size = min(_font_size(value, around) for value in cascade.values("font-size"))
    look = replace(
        around,
        variables=cascade.variables,
        paints=paints_of(cascade, around.paints, tag),
        opacity=opacity,
        font_size=font_size,
        root_font_size=font_size if tag == "html" else around.root_font_size,
        scale=around.scale * _product(cascade, properties.SCALING),
        box=box_of(cascade, font_size),
        covers_others=is_cover(cascade, opacity),
    )
    return _judged(replace(look, doubt=around.doubt or cascade.doubt))


def _judged(look: Look) -> Look:
    is_large_enough = look.font_size * look.scale * _POINTS_PER_PIXEL >= MIN_POINTS
    return replace(
        look, is_legible=is_large_enough and all(paint.is_legible(look.opacity) for paint in look.paints)
    )


def _on_either_ground(look: Look, around: Look) -> Look:
    try:
        pairs = together(look.paints, around.paints).items()
        on_outer = ((own._replace(ground=outer.ground), case) for (own, outer), case in pairs)
        return _judged(replace(look, paints=gathered((*look.paints.items(), *on_outer))))
    except Unclear:
        return replace(look, doubt="float")


def _product(cascade: Cascade, styles: dict[str, Any]) -> float:
    return math.prod(min(cascade.amounts(style, 1)) for style in styles if style in cascade.styles)


def _font_size(value: Any, around: Look) -> float:
    if value is None or isinstance(value, str):
        return _USUAL_PIXELS if value == "initial" else around.font_size
    try:
        return max(pixels(value, em=around.font_size, rem=around.root_font_size, whole=around.font_size), 0)
    except Unclear:  # It comes to no finite size.
        return 0
