"""How a Word file's text looks, once its styles are applied."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from arp_desktop.notes.readers.rendered import BLACK, MIN_POINTS, Colour, stands_out
from arp_desktop.notes.readers.word_parts import is_on, value_of

_HEX = re.compile(r"[0-9a-fA-F]{6}")
_HIGHLIGHTS = {
    "black": "000000",
    "white": "FFFFFF",
    "yellow": "FFFF00",
    "red": "FF0000",
    "green": "00FF00",
    "blue": "0000FF",
    "cyan": "00FFFF",
    "magenta": "FF00FF",
    "lightGray": "C0C0C0",
    "darkGray": "808080",
    "darkRed": "800000",
    "darkGreen": "008000",
    "darkBlue": "000080",
    "darkCyan": "008080",
    "darkMagenta": "800080",
    "darkYellow": "808000",
}


class Setting(NamedTuple):
    """What a run takes from the paragraph and table around it."""

    ground: Colour
    # The nearest first.
    styles: tuple[Element, ...] = ()

    def within(self, styles: Iterable[Element] = (), shades: Iterable[Element | None] = ()) -> "Setting":
        ground = next(filter(None, map(_fill, shades)), self.ground)
        return Setting(ground, (*styles, *self.styles))


class Styles:
    def __init__(self, parts: Iterable[Element]) -> None:
        self._by_id: dict[str | None, Element] = {}
        self._default_of_type: dict[str | None, Element] = {}
        self._defaults: list[Element] = []
        for part in parts:
            self._defaults += part.findall("docDefaults/rPrDefault")
            for style in part.iter("style"):
                self._by_id[style.get("styleId", "")] = style
                if style.get("default") in ("1", "true", "on"):
                    self._default_of_type[style.get("type")] = style

    def lineage(self, style_id: str | None, style_type: str) -> list[Element]:
        """The style, then those that it is based on."""
        found: list[Element] = []
        style = self._by_id.get(style_id, self._default_of_type.get(style_type))
        while style is not None and style not in found:
            found.append(style)
            style = self._by_id.get(value_of(style, "basedOn"))
        return found

    def look_of(self, run: Element, setting: Setting) -> dict[str, Element]:
        """Each property that is in force, by its tag."""
        own_styles = self.lineage(value_of(run.find("rPr"), "rStyle"), "character")
        look: dict[str, Element] = {}
        for source in reversed((run, *own_styles, *setting.styles, *self._defaults)):
            for properties in source.findall("rPr"):
                for each in properties:
                    # Whether one style undoes another's hiding differs between programs, so only the run can.
                    if each.tag != "vanish" or source is run or is_on(each):
                        look[each.tag] = each
        return look


def is_seen(look: dict[str, Element], ground: Colour) -> bool:
    if is_on(look.get("vanish")) or "del" in look or "moveFrom" in look:
        return False
    values = {tag: look[tag].get("val", "") for tag in ("sz", "color", "highlight") if tag in look}
    if values.get("sz", "").isdecimal() and int(values["sz"]) / 2 < MIN_POINTS:
        return False
    ink = colour_of(values.get("color"))
    if cover := colour_of(_HIGHLIGHTS.get(values.get("highlight", ""))) or _fill(look.get("shd")):
        return stands_out(ink or BLACK, cover)  # People black words out this way.
    # Text with no colour of its own turns white on a dark ground.
    return ink is None or stands_out(ink, ground)


def colour_of(written: str | None) -> Colour | None:
    return tuple(bytes.fromhex(written)) if written and _HEX.fullmatch(written) else None


def _fill(shade: Element | None) -> Colour | None:
    if shade is None:
        return None
    if shade.get("val") == "solid":
        return colour_of(shade.get("color")) or BLACK
    return colour_of(shade.get("fill"))
