"""How the text within an element looks, in every case that may arise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from selectolax.lexbor import LexborNode

from arp_desktop.notes.readers.css import properties
from arp_desktop.notes.readers.css.cascade import Cascade, Variables
from arp_desktop.notes.readers.css.cases import ALWAYS, Possible, gathered
from arp_desktop.notes.readers.css.paint import Paint, paints_of
from arp_desktop.notes.readers.css.sheets import PARTS, Declaration, Stylesheets
from arp_desktop.notes.readers.css.values import Unclear, pixels
from arp_desktop.notes.readers.rendered import MIN_CONTRAST, MIN_POINTS

_USUAL_PIXELS = 16
_POINTS_PER_PIXEL = 0.75
_STYLES = {
    *("font-size", "font-family", "content"),
    *(properties.HIDING | properties.FADING | properties.SCALING | properties.PAINTING),
}


@dataclass(frozen=True, eq=False)
class Look:
    """What an element hands down to the text within it. Each amount is the least that it may be."""

    variables: Variables
    paints: Possible[Paint]
    families: frozenset[str] = frozenset()
    opacity: float = 1
    font_size: float = _USUAL_PIXELS
    # The most that it may be.
    largest_font_size: float = _USUAL_PIXELS
    root_font_size: float = _USUAL_PIXELS
    scale: float = 1
    # Nothing within can undo this.
    is_hidden: bool = False
    # A property that may hide the text, and whose value is unclear.
    doubt: str = ""

    @cached_property
    def is_legible(self) -> bool:
        """At least on some of its ground."""
        is_large_enough = self.font_size * self.scale * _POINTS_PER_PIXEL >= MIN_POINTS
        is_lost = any(paint.is_lost(self.opacity) for paint in self.paints)
        return is_large_enough and not is_lost and not self.is_hidden

    @cached_property
    def shows_on_its_ground(self) -> bool:
        return all(paint.shows_on(paint.ground, self.opacity) for paint in self.paints)

    @cached_property
    def shows_off_its_ground(self) -> bool:
        return all(
            paint.shows_on(paint.grounds_around or paint.ground, self.opacity) for paint in self.paints
        )

    def shows_on(self, other: "Look") -> bool:
        return all(own.shows_on(paint.ground, self.opacity) for own in self.paints for paint in other.paints)


def blank_look(sheets: Stylesheets) -> Look:
    return Look(Variables({}, sheets.defaults), {Paint(prefers_dark=sheets.in_dark_mode): ALWAYS})


def look_of(
    element: LexborNode, declared: tuple[Declaration, ...], around: Look, sheets: Stylesheets
) -> Look:
    if element.tag == "table" and sheets.has_quirks:
        around = _in_the_pages_ink(around)
    look = styled(around, declared, element.tag or "")
    for part in PARTS:
        if of_part := sheets.declared_for_part(element, part):
            look = styled(look, of_part, part)
            # Browsers differ in whether the elements within can take their own colours back.
            look = replace(look, is_hidden=not look.is_legible)
    return look


# Looks are compared by identity, so a new one for each table would have all its cells worked out again.
@lru_cache(maxsize=1024)
def _in_the_pages_ink(look: Look) -> Look:
    paints = ((paint._replace(ink=paint.page_ink), case) for paint, case in look.paints.items())
    return replace(look, paints=gathered(paints))


# Exports repeat a few styles thousands of times.
@lru_cache(maxsize=1024)
def styled(around: Look, declared: tuple[Declaration, ...], tag: str) -> Look:
    if not any(each.style in _STYLES or each.style.startswith("--") for each in declared):
        return around
    cascade = Cascade(declared, around.variables)
    opacity = around.opacity * _product(cascade, properties.FADING)
    sizes = cascade.values("font-size")
    font_size = min(_font_size(size, around.font_size, around.root_font_size) for size in sizes)
    # A picture as `content` takes the place of all that is within.
    is_replaced = any(content and content.has_picture for content in cascade.amounts("content", None))
    is_hidden = is_replaced or any(cascade.all_amounts(properties.HIDING, False))
    look = replace(
        around,
        variables=cascade.variables,
        paints=paints_of(cascade, around.paints, tag),
        families=frozenset().union(*cascade.inherited("font-family", around.families, ())),
        opacity=opacity,
        font_size=font_size,
        largest_font_size=max(
            _font_size(size, around.largest_font_size, around.root_font_size) for size in sizes
        ),
        root_font_size=font_size if tag == "html" else around.root_font_size,
        scale=around.scale * _product(cascade, properties.SCALING),
        is_hidden=around.is_hidden or is_hidden or opacity * 255 < MIN_CONTRAST,
    )
    return replace(look, doubt=around.doubt or cascade.doubt)


def _product(cascade: Cascade, styles: dict[str, Any]) -> float:
    return math.prod(min(cascade.amounts(style, 1)) for style in styles if style in cascade.styles)


def _font_size(value: Any, outer: float, root: float) -> float:
    if value is None or isinstance(value, str):
        return _USUAL_PIXELS if value == "initial" else outer
    try:
        return max(pixels(value, em=outer, rem=root, whole=outer), 0)
    except Unclear:  # It comes to no finite size.
        return 0
