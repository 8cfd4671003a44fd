"""The colours of an element's letters and of the ground behind them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from arp_desktop.notes.readers.css import properties
from arp_desktop.notes.readers.css.cascade import Cascade
from arp_desktop.notes.readers.css.cases import Possible, gathered, together
from arp_desktop.notes.readers.css.colours import BLACK, CLEAR, DARK_PAPER, WHITE, Tint, colour, colours_in
from arp_desktop.notes.readers.css.sheets import PARTS
from arp_desktop.notes.readers.css.values import Unclear
from arp_desktop.notes.readers.rendered import MIN_CONTRAST


class Ground(NamedTuple):
    """In each channel, all its colours lie between these two. A picture's run from black to white."""

    low: Tint
    high: Tint

    def under(self, *tints: Tint) -> "Ground":
        """With any of these laid over it."""
        return _spanning(*(tint.over(end) for tint in tints for end in self))

    def shows(self, letters: "Ground", opacity: float) -> bool:
        gaps = (
            max(letters.low[channel] - self.high[channel], self.low[channel] - letters.high[channel])
            for channel in range(3)
        )
        return round(max(gaps) * opacity) >= MIN_CONTRAST


def _spanning(*tints: Tint) -> Ground:
    return Ground(Tint(*map(min, *tints)), Tint(*map(max, *tints)))


class Paint(NamedTuple):
    ink: Tint = BLACK
    ground: Ground = Ground(WHITE, WHITE)
    # All the grounds so far, on to any of which text may stray. None until the page paints one.
    grounds_around: Ground | None = None
    # It paints the letters whatever `ink` is.
    fill: Tint | None = None
    # A background that shows only through the letters.
    under_letters: Ground | None = None
    prefers_dark: bool = False
    is_dark: bool = False
    # The body's, which a table goes back to on a page with quirks.
    page_ink: Tint = BLACK

    def shows_on(self, ground: Ground, opacity: float) -> bool:
        return ground.shows((self.under_letters or ground).under(self.fill or self.ink), opacity)

    def is_lost(self, opacity: float) -> bool:
        """On all of its ground."""
        ways = (self._replace(under_letters=end and Ground(end, end)) for end in self.under_letters or [None])
        return not any(way.shows_on(Ground(end, end), opacity) for way in ways for end in self.ground)


def paints_of(cascade: Cascade, around: Possible[Paint], tag: str) -> Possible[Paint]:
    if cascade.styles.keys().isdisjoint(properties.PAINTING):
        return around
    # An element without a box of its own has no background.
    may_lack_box = "contents" in cascade.values("display")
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
    if (
        True in (style["background-size"], style["background-repeat"])
        and style["background-clip"] is not True
    ):
        yield style | {"background-image": None}
    if may_lack_box:
        yield style | {"background-image": None, "background-color": None}


def _painted(around: Paint, style: dict[str, Any], tag: str) -> Paint:
    is_dark = around.is_dark
    if isinstance(schemes := style["color-scheme"], frozenset):
        is_dark = "dark" in schemes and (around.prefers_dark or "light" not in schemes)
    if tag == "html" and is_dark:
        around = around._replace(ink=WHITE, ground=Ground(DARK_PAPER, DARK_PAPER))

    def tint(name: str, current: Tint, otherwise: Any, initial: Any) -> Any:
        if style[name] is None or isinstance(style[name], str):
            return initial if style[name] == "initial" else otherwise
        return colour(style[name], current, is_dark=is_dark)

    ink = tint("color", around.ink, around.ink, WHITE if is_dark else BLACK)
    ground = around.ground.under(tint("background-color", ink, CLEAR, CLEAR))
    for image in reversed(images if isinstance(images := style["background-image"], tuple) else ()):
        ground = ground.under(*colours_in(image, ink, is_dark=is_dark))
    is_in_letters = style["background-clip"] is True and tag not in PARTS
    own = around.ground if is_in_letters else ground
    grounds = around.grounds_around
    if style["background-color"] or style["background-image"]:
        # The root's ground fills the window, as the body's does if the root has none.
        fills_window = tag in ("html", "body") and not grounds
        grounds = own if fills_window else _spanning(*own, *(grounds or around.ground))
    return around._replace(
        ink=ink,
        ground=own,
        grounds_around=grounds,
        fill=tint("-webkit-text-fill-color", ink, around.fill, None),
        under_letters=ground if is_in_letters else around.under_letters,
        is_dark=is_dark,
        page_ink=ink if tag in ("html", "body") else around.page_ink,
    )
