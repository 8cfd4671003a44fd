"""What can be told without laying the page out of whether a box hides, cuts off or covers text."""

import math
import re
import sys
from functools import partial
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from arp_desktop.notes.readers.css import properties
from arp_desktop.notes.readers.css.cascade import Cascade
from arp_desktop.notes.readers.css.colours import colour
from arp_desktop.notes.readers.css.properties import Overflow
from arp_desktop.notes.readers.css.sheets import Stylesheets

_OPAQUE = 0.9
_AT_THE_EDGE = r"((0|-[\d.]++)[a-z%]*+ ?)+"
_A_WINDOW_AWAY = r"(?i)(.* )?[1-9]\d{2,}+(\.\d+)?(%|[sld]?v[wh])( .*)?"
_HOLD_FLOATS = ("html", "body", "td", "th", "button", "fieldset")
_MAY_GIVE_HEIGHT = {"display", "float", "inset", "bottom", *properties.HEIGHTS, *properties.OVERFLOWS}
# In ems.
_NARROW_LETTER = 0.4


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


def is_hidden(cascade: Cascade) -> bool:
    if any(cascade.all_amounts(properties.HIDING, False)):
        return True
    # Scrolling does not move a fixed box.
    if _has(cascade, "position", "(?i)fixed") and any(
        _has(cascade, side, _A_WINDOW_AWAY) for side in ("top", "right", "bottom", "left", "inset")
    ):
        return True
    if any(cascade.all_amounts(properties.OVERFLOWS, Overflow.SHOWS)):
        sizes = cascade.all_amounts(properties.WIDTHS | properties.HEIGHTS, math.inf)
        if min(sizes) < properties.NOTHING or any(cascade.amounts("line-height", False)):
            return True
    indent = min(cascade.amounts("text-indent", 0))
    return bool(
        indent < 0 and indent + max(min(cascade.amounts(properties.ROOM, 0)), 0) <= properties.FAR_BACK
    )


def box_of(cascade: Cascade, font_size: float) -> Box | None:
    if Overflow.IS_CUT not in cascade.all_amounts(properties.OVERFLOWS, Overflow.SHOWS):
        return None
    if Overflow.SCROLLS in cascade.all_amounts(properties.OVERFLOWS, Overflow.SHOWS) or not font_size:
        return None
    width, height = (
        min(cascade.all_amounts(sizes, math.inf)) / font_size
        for sizes in (properties.WIDTHS, properties.HEIGHTS)
    )
    height = min(height, *cascade.amounts("-webkit-line-clamp", math.inf), sys.maxsize)
    return Box(width, height, wraps=not any(cascade.amounts("white-space", False)))


def is_cover(cascade: Cascade, opacity: float) -> bool:
    """An opaque box that is laid over the whole of another, as one that blacks text out is."""

    has = partial(_has, cascade)

    def is_stretched(size: str, *sides: str) -> bool:
        return (
            has(size, "100(%|v[wh])")
            or has("inset", _AT_THE_EDGE)
            or all(has(side, _AT_THE_EDGE) for side in sides)
        )

    return (
        opacity > _OPAQUE
        and any(cascade.amounts("position", False))
        and not has("z-index", "-.*")
        and is_stretched("width", "left", "right")
        and is_stretched("height", "top", "bottom")
        and any(
            token and colour(token).alpha > _OPAQUE for token in cascade.amounts("background-color", None)
        )
    )


def may_be_flat(element: LexborNode, sheets: Stylesheets) -> bool:
    """Whether all in it floats or is placed apart, and nothing gives it a height for its background."""

    def sets(node: LexborNode, style: str, pattern: str) -> bool:
        return any(
            each.style == style and re.match(pattern, each.value) for each in sheets.declared_for(node)
        )

    def takes_room(child: LexborNode) -> bool:
        if child.is_element_node:
            return not (
                sets(child, "float", "(?i)left|right|inline") or sets(child, "position", "(?i)abs|fixed")
            )
        return child.is_text_node and bool(child.text().strip())

    return not (
        element.tag in _HOLD_FLOATS
        or any(map(takes_room, element.iter(include_text=True)))
        or any(each.style in _MAY_GIVE_HEIGHT for each in sheets.declared_for(element))
        or sheets.declared_for_part(element, "after")
    )


def _has(cascade: Cascade, style: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, each.value) for each in cascade.styles.get(style, ()))
