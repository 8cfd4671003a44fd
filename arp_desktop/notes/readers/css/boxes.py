"""What an element's styles say of its box. Lengths are in pixels, and each is the worst that it may be."""

import math
import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from arp_desktop.notes.readers.css.cascade import Cascade
from arp_desktop.notes.readers.css.colours import colour
from arp_desktop.notes.readers.css.look import Look
from arp_desktop.notes.readers.css.properties import (
    BORDERS,
    CORNERS,
    IN_A_CHOSEN_ROW,
    NOTHING,
    NUDGE,
    OF_UNKNOWN_HEIGHT,
    REACHING,
    SIDES,
    TRACKS,
    USUAL_LINE_HEIGHT,
    WINDOW,
)
from arp_desktop.notes.readers.css.sheets import Declaration
from arp_desktop.notes.readers.css.values import Token, Unclear, pixels

# Text that is moved this far back, or down past the tallest sheet of paper, is off the page.
_FAR_BACK, _FAR_DOWN = -100, 1700
_NO_LARGER = r"(1(\.0+)?|0?\.\d+|(100|\d\d?(\.\d+)?)%)"
# The values of these that neither move nor enlarge anything. Any other counts, even if it is outranked.
_STILL = {
    "transform": rf"((rotate|translate|skew)\w*\((0[.0]*+[a-z%]*+,? ?)+\) ?|scale\({_NO_LARGER}\) ?)+",
    "translate": r"(0[a-z%]*+ ?)+",
    "rotate": r"0[a-z]*+",
    "scale": _NO_LARGER,
    "zoom": f"normal|{_NO_LARGER}",
    "filter": r"(?!.*(drop-shadow|url|var|blur)\().*",
}
_INLINE = frozenset({"inline", "contents", "ruby", "ruby-text", "math", "inline flow"})
_HEIGHTS = ("height", "max-height")


class Lines(NamedTuple):
    """How text is set. An element inherits this."""

    # Each is a multiple of the font's size plus a length, of which one is 0.
    heights: frozenset[tuple[float, float]] = frozenset({(USUAL_LINE_HEIGHT, 0)})
    wrap: bool = True
    keep_breaks: bool = False
    break_words: bool = False
    right_to_left: bool = False
    indent: float = 0
    letter_spacing: float = 0
    word_spacing: float = 0


class Box:
    def __init__(
        self, declared: tuple[Declaration, ...], look: Look, lines: Lines, room: float, is_item: bool
    ) -> None:
        """`lines` and `room`, a width, are those around it. An item is a child of a flex or grid box."""
        self._styles = styles = Cascade(declared, look.variables)
        self._look = look
        self._room = room
        self.lines = self._lines(lines)
        self.positions = set(styles.amounts("position", "fixed" if self._inherits("position") else "static"))
        self.floats = self._has("float")
        self.is_apart = self.positions <= {"absolute", "fixed"}
        self._displays = set(styles.amounts("display", "inline"))
        is_blocked = self.floats or is_item or "absolute" in self.positions
        self.displays = {
            "block" if is_blocked and each in _INLINE else each for each in self._displays - {"none"}
        }
        self.is_inline = self.displays <= _INLINE
        self.is_on_a_line = any(each in _INLINE or "inline" in each for each in self.displays)
        self.is_of_table = all(re.search("table(?!-caption)", each) for each in self.displays)
        self.has_items = any(re.search("flex|grid|box", each) for each in self.displays)
        directions = styles.amounts("flex-direction", "row")
        self.sets_side_by_side = self.has_items and not all("column" in each for each in directions)
        is_reversed = any("reverse" in each for each in directions)
        # Contents that are too wide then grow to the left, where scrolling does not reach.
        self.grows_back = self.lines.right_to_left or (
            self.has_items and (is_reversed or self._has("justify-content", "align-items"))
        )
        self.has_fixed_columns = self._has("table-layout")
        # What it may do with contents that are too wide, and too tall: "spill", "scroll" or "cut".
        self.across = self._overflow("overflow-x", "overflow-y")
        self.down = self._overflow("overflow-y", "overflow-x")

        self.may_be_squeezed = is_item and bool(self._lengths("min-width"))
        # Its text stands in columns, as vertical text does too.
        self.has_tracks = bool(self._lengths(*TRACKS)) or self._has("writing-mode")
        # A flex item's size, across or down. It grows with its contents unless it is told that it need not.
        basis = self._lengths("flex", "flex-basis") if is_item else []
        limit = basis if self.may_be_squeezed or self.across | self.down != {"spill"} else []
        widths = self._lengths("width", "max-width", *TRACKS) + limit
        self.width = 0 if self._has("writing-mode") else min(widths, default=math.inf)
        self.max_width = max(self._lengths("max-width", usual=math.inf))
        asked = max(self._lengths("width", usual=0) + basis)
        self.widest = max([min(asked, self.max_width), *self._lengths("min-width")])
        # None if it is as tall as its parent.
        self.height = self._height(limit)
        self.gap = max(self._lengths("column-gap", usual=0))
        self.lift = max(map(abs, self._lengths("vertical-align", usual=0, whole=look.largest_font_size)))
        self.margins = {side: _worst(self._lengths(f"margin-{side}", usual=0)) for side in SIDES}
        border = max(styles.all_amounts(BORDERS, 0))
        # With its border.
        self.paddings: dict[str, float] = {
            side: max(self._lengths(f"padding-{side}", usual=0)) + border for side in SIDES
        }
        if self.widest and not self.is_of_table and not all(styles.amounts("box-sizing", False)):
            self.widest += self.paddings["left"] + self.paddings["right"] - 2 * border
        self._offsets = {side: self._lengths(side) if self.positions != {"static"} else [] for side in SIDES}
        self.has_ground = self._has_ground()
        self.paints = self.has_ground or bool(border)

    @cached_property
    def is_gone(self) -> bool:
        """Under any conditions, it draws nothing and takes no room."""
        # As a box of words for screen readers is.
        is_a_dot = max(*self._lengths("width", "height", usual=math.inf), *self.paddings.values()) < NOTHING
        is_unseen = (is_a_dot and "spill" not in self.down) or not any(self._styles.amounts("opacity", 1))
        return not self.displays or (self.is_apart and is_unseen)

    @cached_property
    def is_hidden(self) -> bool:
        """It may be out of sight, with all that is in it."""
        sizes = self._lengths("width", "max-width", *_HEIGHTS, whole=WINDOW)
        # Scrolling does not move a fixed box.
        down, on = (self._room, self._room) if "fixed" in self.positions else (_FAR_DOWN, WINDOW)
        indent = _worst(self._lengths("text-indent", usual=0))
        start = "right" if self.lines.right_to_left else "left"
        return (
            any(each == "none" or each.startswith("table-column") for each in self._displays)
            or (self.down | self.across != {"spill"} and min(sizes, default=NOTHING) < NOTHING)
            or (
                self.down != {"spill"}
                and min(map(sum, self.lines.heights)) == 0
                and "line-height" in self._styles.styles
            )
            or any(not _FAR_BACK < each < down for each in self._offsets["top"] + self._offsets["bottom"])
            or any(not _FAR_BACK < each < on for each in self._offsets["left"] + self._offsets["right"])
            or any(not -WINDOW < self.margins[side] < _FAR_DOWN for side in ("top", "left", "right"))
            or indent + max(self.margins[start], 0) + self.paddings[start] <= _FAR_BACK
            or indent >= max(self._room, -_FAR_BACK)
            or self.lines.letter_spacing <= -NUDGE
        )

    @cached_property
    def is_placed(self) -> bool:
        """Nothing makes way for it, but it goes only down or to the right."""
        onwards = self._offsets["top"] + self._offsets["left"]
        return "absolute" in self.positions or max(onwards, default=0) > NUDGE

    @cached_property
    def is_moved(self) -> bool:
        """It may be anywhere."""
        return (
            not self.positions <= {"static", "relative", "absolute"}
            or min(self._offsets["top"] + self._offsets["left"], default=0) < -NUDGE
            or max(map(abs, self._offsets["bottom"] + self._offsets["right"]), default=0) > NUDGE
            or (self.is_apart and min(self.margins.values()) < -NUDGE)
            or self._has(*IN_A_CHOSEN_ROW)
            or any(
                not re.fullmatch(f"(?is)none|initial|unset|{still}", each.value)
                for style, still in _STILL.items()
                for each in self._styles.styles.get(style, ())
            )
            or bool(self._styles.doubt)
        )

    @cached_property
    def reaches_out(self) -> bool:
        """It draws outside itself, or pulls its neighbours together, even if it is empty."""
        is_padded = max(self.paddings["top"], self.paddings["bottom"]) > NUDGE
        return (
            self._has(*REACHING)
            or (min(self.margins["top"], self.margins["bottom"]) < -NUDGE and not self.is_apart)
            or self.lines.word_spacing < -NUDGE
            # The lines around an inline box do not make way for its padding.
            or (self.paints and is_padded and not self.displays.isdisjoint(_INLINE))
            or (bool(self._styles.doubt) and not self.is_apart)
        )

    @cached_property
    def fills_parent(self) -> bool:
        return (
            self.positions == {"absolute"}
            and (self.width, self.widest, self.height) == (self._room, self._room, None)
            and self._offsets["top"] == self._offsets["left"] == [0]
            and max(*map(abs, self.margins.values()), *self.paddings.values()) <= NUDGE
        )

    @cached_property
    def is_round(self) -> bool:
        """Its corners may reach its text. Those of a single line's box cannot be larger than the line."""
        tokens = [token for each in self._styles.all_amounts(CORNERS, ()) for token in each]
        radii = [self._pixels(each) for each in tokens if each.type == "percentage" or not self.is_on_a_line]
        # A corner takes less than a third of its radius off the diagonal.
        return max(radii, default=0) / 3 > min(self.paddings.values()) + NUDGE

    @cached_property
    def is_let_out(self) -> bool:
        """Of a picture, which otherwise keeps within its box."""
        return any("visible" in self._styles.values(style) for style in ("overflow-x", "overflow-y"))

    def _has(self, *styles: str) -> bool:
        return any(self._styles.all_amounts(styles, False))

    def _inherits(self, style: str) -> bool:
        return "inherit" in self._styles.values(style)

    def _lengths(self, *styles: str, usual: float | None = None, whole: float | None = None) -> list[float]:
        """Where a style has no length, it has the usual one or none."""
        tokens = (token for style in styles for token in self._styles.amounts(style, None))
        lengths = (usual if token is None else self._pixels(token, whole) for token in tokens)
        return [length for length in lengths if length is not None]

    def _pixels(self, token: Token, whole: float | None = None) -> float:
        em, rem = self._look.largest_font_size, self._look.root_font_size
        try:
            return pixels(token, em=em, rem=rem, whole=self._room if whole is None else whole)
        except Unclear:  # It comes to no finite length.
            self._styles.doubt = "font-size"
            return 0

    def _overflow(self, style: str, other: str) -> set[str]:
        ways = {"cut"} if self._has("contain") or self._inherits(style) else set()
        for value in self._styles.amounts(style, "visible"):
            if value != "visible":
                ways.add("cut" if value in ("hidden", "clip") else "scroll")
            else:  # A box that is bounded in one direction scrolls in the other.
                others = self._styles.amounts(other, "visible")
                ways.update("spill" if each in ("visible", "clip") else "scroll" for each in others)
        return ways

    def _height(self, limit: list[float]) -> float | None:
        if self._has(*OF_UNKNOWN_HEIGHT) or (self.down != {"spill"} and self._has("aspect-ratio")):
            return 0
        tokens = [each for each in self._styles.all_amounts(_HEIGHTS, None) if each is not None]
        heights = [self._pixels(token, whole=0) for token in tokens if token.serialize() != "100%"]
        return min(heights + limit, default=None if tokens else math.inf)

    def _has_ground(self) -> bool:
        tints = self._styles.amounts("background-color", None)
        return (
            any(token is not None and colour(token).alpha for token in tints)
            or self._has("background-image", "backdrop-filter")
            or any(map(self._inherits, ("background-color", "background-image")))
        )

    def _lines(self, outer: Lines) -> Lines:
        inherited = self._styles.inherited

        def spacing(style: str, around: float) -> float:
            values = inherited(style, around, 0)
            return _worst([each if isinstance(each, int | float) else self._pixels(each) for each in values])

        def heights(value: Token) -> frozenset[tuple[float, float]]:
            if value is None:
                return outer.heights
            is_multiple = isinstance(value, int | float)
            return frozenset({(value, 0) if is_multiple else (0, self._pixels(value, self._look.font_size))})

        spaces = inherited("white-space", None, "normal")
        return Lines(
            heights=frozenset().union(*map(heights, inherited("line-height", None, USUAL_LINE_HEIGHT))),
            wrap=all(each not in ("nowrap", "pre") if each else outer.wrap for each in spaces)
            and not self._has("text-wrap"),
            keep_breaks=all(
                each not in ("normal", "nowrap") if each else outer.keep_breaks for each in spaces
            ),
            break_words=all(inherited("overflow-wrap", outer.break_words, False))
            or all(self._styles.amounts("word-break", False)),
            right_to_left=any(inherited("direction", outer.right_to_left, False)),
            indent=spacing("text-indent", outer.indent),
            letter_spacing=spacing("letter-spacing", outer.letter_spacing),
            word_spacing=spacing("word-spacing", outer.word_spacing),
        )


# Exports repeat a few styles thousands of times.
box_of = lru_cache(maxsize=1024)(Box)


def _worst(lengths: list[float]) -> float:
    return min(lengths) if min(lengths) < 0 else max(lengths)
