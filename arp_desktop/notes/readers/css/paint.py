"""The colours of an element's letters and of the ground behind them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from arp_desktop.notes.readers.css import properties
from arp_desktop.notes.readers.css.cascade import Cascade
from arp_desktop.notes.readers.css.cases import Possible, gathered, together
from arp_desktop.notes.readers.css.colours import BLACK, CLEAR, DARK_PAPER, WHITE, Tint, colour, image_colour
from arp_desktop.notes.readers.css.sheets import PARTS
from arp_desktop.notes.readers.css.values import Unclear
from arp_desktop.notes.readers.rendered import stands_out


class Paint(NamedTuple):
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


def paints_of(cascade: Cascade, around: Possible[Paint], tag: str) -> Possible[Paint]:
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


def _painted(around: Paint, style: dict[str, Any], tag: str) -> Paint:
    is_dark = scheme if isinstance(scheme := style["color-scheme"], bool) else around.is_dark
    if tag == "html" and is_dark:
        around = Paint(WHITE, DARK_PAPER)

    def tint(name: str, current: Tint, otherwise: Any, initial: Any) -> Any:
        if style[name] is None or isinstance(style[name], str):
            return initial if style[name] == "initial" else otherwise
        return colour(style[name], current, is_dark=is_dark)

    ink = tint("color", around.ink, around.ink, WHITE if is_dark else BLACK)
    ground = tint("background-color", ink, CLEAR, CLEAR).over(around.ground)
    for image in reversed(images if isinstance(images := style["background-image"], tuple) else ()):
        ground = image_colour(image, ink, is_dark=is_dark).over(ground)
    is_in_letters = style["background-clip"] is True and tag not in PARTS
    return Paint(
        ink,
        around.ground if is_in_letters else ground,
        tint("-webkit-text-fill-color", ink, around.fill, None),
        ground if is_in_letters else around.under_letters,
        is_dark,
        ink if tag in ("html", "body") else around.page_ink,
    )
