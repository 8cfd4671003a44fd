"""Whether all of a page's text is sure to lie in the open: under nothing, over nothing and not cut off.

Boxes that follow each other, and grow with what is in them, keep text in the open. Each way out of that is a
doubt, wherever the box would end up, unless it plainly does no harm.
"""

import math
import re
from collections.abc import Hashable, Iterator

from arp_desktop.notes.readers.css.boxes import Box
from arp_desktop.notes.readers.css.look import Look
from arp_desktop.notes.readers.css.properties import NOTHING, NUDGE, WINDOW

OVERLAPS = "has a box that can lie over or under others"
_TOO_SMALL = "has a box that can be too small for its contents"

# Their insides are not HTML, or not shown.
PICTURES = str.split("img svg video audio iframe embed object canvas input select textarea meter progress")
_ALWAYS_DRAWN = {*PICTURES, "hr", "button", "fieldset", "details", "dialog", "li"}
_PAGE = ("html", "body")
_ENDS = ("left", "right")
# In ems. Lines that are closer than this run into each other.
_TIGHTEST_LINES = 0.6
# Each is compared with every later ground, so more are a doubt.
_MOST_STRAY_COLOURS = 32
_WIDE_LETTER = re.compile(r"[MW@\u1100-\U0010ffff]")
_CAPITAL = re.compile("[A-Z]")
_SPACES = re.compile(r"[ \t\n\r]+")
# Chinese and Japanese wrap after any character.
_PLACE_TO_WRAP = re.compile(rf"{_SPACES.pattern}|(?<=[\u3040-\u9fff])")


class Frame:
    """An element, or a pseudo-element, among those around it."""

    def __init__(self, tag: str, look: Look, box: Box, parent: "Frame | None" = None) -> None:
        self.tag, self.look, self.box = tag, look, box
        self.parent: Frame = parent or self
        self.is_hidden: bool = box.is_hidden or look.is_hidden or bool(parent and parent.is_hidden)
        # The nearest that starts new lines, and in that one the width of the last unbroken run of text.
        self.block: Frame = parent.block if parent and box.is_inline else self
        self.run = 0.0
        # The least width that its lines have, and the empty space at each end of them.
        self.room: float = WINDOW
        self.slack = dict.fromkeys(_ENDS, 0.0)
        # A longer line is "cut" off, runs into a "neighbour", is in the "open", or makes a box "scroll".
        self.edge = "open"
        self.height: float = WINDOW
        # It may hang out of the box that gives it its ground.
        self.may_stray = False
        # Then its lines may be shorter than they seem, or further down.
        self.follows_float = False
        # The rest sum up what is in it: the things that are drawn, and their size if all are on one line.
        self.drawn = 0
        self.has_text = False
        self.length = 0.0
        self.tallest = 0.0


class Flow:
    """Takes the frames and texts of a page in the order in which they are written."""

    def __init__(self) -> None:
        self._frames: list[Frame] = []
        self._doubts: set[str] = set()
        self._has_floats = False
        # One for each colour of the texts so far that may stray from their ground.
        self._strays: dict[Hashable, Look] = {}

    def enter(self, frame: Frame, share: float | None = None) -> None:
        """`share` is its width among boxes that stand side by side."""
        box, outer = frame.box, frame.parent
        self._frames.append(frame)
        is_beside = share is not None or box.floats or box.is_on_a_line
        _measure(frame, share, is_beside=is_beside)
        # A block may hang into the empty space beside it, as may the marker that starts one.
        for end in _ENDS:
            free = (0 if is_beside and frame.tag != "before" else outer.slack[end]) + box.margins[end]
            if free < -NUDGE and not box.is_apart:
                self._doubts.add(OVERLAPS)
            frame.slack[end] = box.paddings[end] + (0 if box.has_ground or box.across != {"spill"} else free)
        if box.reaches_out:
            self._doubts.add(OVERLAPS)
        # The blocks that follow a float run on under it.
        if box.has_ground and not is_beside and not self._strays_show_on(frame.look):
            self._doubts.add(OVERLAPS)
        frame.follows_float = self._has_floats
        self._has_floats |= box.floats

        if frame.tag == "br" or not box.is_on_a_line:
            outer.block.run = 0
        elif not outer.box.lines.wrap:
            # The width of an inline block is not known until all in it has been read.
            own = 0 if box.is_inline else _widest(frame) or outer.room
            outer.block.run += own + _ends(box.margins) + _ends(box.paddings) * box.is_inline
            if outer.edge == "cut" and outer.block.run > outer.room + NOTHING:
                frame.room = 0

    def write(self, frame: Frame, text: str, *, is_seen: bool) -> None:
        lines, size = frame.box.lines, frame.look.largest_font_size
        has_letters = bool(text.strip())
        needs_ground = is_seen and not frame.look.shows_off_its_ground
        if has_letters:
            frame.drawn += 1
            frame.has_text |= is_seen
            is_one_line = not lines.keep_breaks or "\n" not in text.strip()
            frame.length += _width(_SPACES.sub(" ", text), frame) if is_one_line else math.inf
            frame.tallest = max(frame.tallest, (size + max(_line_heights(frame))) / 2)
            if is_seen and frame.may_stray:
                self._strays[frozenset(frame.look.paints), frame.look.opacity] = frame.look
            block = frame.block
            hangs_out = block.slack[_ENDS[lines.right_to_left]] + block.box.lines.indent < -NUDGE
            if (needs_ground and frame.may_stray) or (hangs_out and (is_seen or block.edge != "cut")):
                self._doubts.add(OVERLAPS)
        if has_letters or (frame.box.has_ground and frame.box.is_inline):
            spacing = max(min(_line_heights(frame)), min(_line_heights(frame.block)))
            if spacing < size * _TIGHTEST_LINES - NOTHING:
                self._doubts.add("has lines that can run into each other")

        must_fit = {"neighbour": True, "cut": is_seen, "open": needs_ground, "scroll": False}[frame.edge]
        for number, run in enumerate(_runs(text, frame) if must_fit or not lines.wrap else ()):
            frame.block.run = _width(run, frame) + (0 if number else frame.block.run)
            needed = size if lines.wrap and lines.break_words else frame.block.run
            if must_fit and run.strip() and needed > frame.room + NOTHING:
                self._doubts.add(_TOO_SMALL)

    def doubts(self) -> set[str]:
        for frame in reversed(self._frames):
            _add_to_parent(frame)
        for frame in self._frames:
            if frame.drawn:
                self._doubts.update(_doubts_about(frame, is_alone=frame.drawn == self._frames[0].drawn))
        return self._doubts

    def _strays_show_on(self, ground: Look) -> bool:
        strays = self._strays.values()
        return len(strays) <= _MOST_STRAY_COLOURS and all(look.shows_on(ground) for look in strays)


def shares_of(frames: list[Frame], widths: list[float], outer: Frame) -> dict[Frame, float]:
    """Of the width of `outer`, for boxes that stand side by side. Those with no width share what is left."""
    if not outer.box.has_items:  # A cell that asks for all of it gets the rest.
        widths = [math.inf if width == outer.room else width for width in widths]
    left = outer.room - sum(filter(math.isfinite, widths)) - outer.box.gap * (len(frames) - 1)
    if left < -NUDGE and outer.edge == "cut":
        return dict.fromkeys(frames, 0)
    shares = {}
    for frame, width in zip(frames, widths, strict=True):
        share = width if width < math.inf else left / widths.count(math.inf)
        # A flex item does not give way to the others, unless it is told that it may.
        keeps_room = frame.box.across == {"spill"} and not frame.box.may_be_squeezed
        if keeps_room and width == math.inf and outer.edge != "cut":
            share = max(share, outer.room / len(frames))
        shares[frame] = min(share, frame.box.width, outer.room)
    return shares


def _measure(frame: Frame, share: float | None, *, is_beside: bool) -> None:
    box, outer = frame.box, frame.parent
    width = outer.room - sum(max(box.margins[end], 0) for end in _ENDS)
    if share is not None:
        width = share - (outer.room - width)
    elif box.width < math.inf and not box.is_inline:
        width = box.width if outer.edge == "open" else min(box.width, width)
    frame.room = max(width - _ends(box.paddings) - (0 if box.is_inline else max(box.lines.indent, 0)), 0)
    frame.height = outer.height if box.height is None or box.is_inline else box.height
    frame.edge = _edge(frame, is_beside=is_beside)
    frame.drawn = frame.tag not in _PAGE and (box.paints or frame.tag in _ALWAYS_DRAWN)
    # A box that scrolls or cuts grows around its floats.
    leaves_parent = box.is_placed or (box.floats and "spill" in outer.box.down)
    frame.may_stray = (
        (box.is_round and box.has_ground)
        or (frame.tag == "body" and frame.height < math.inf)
        or ((leaves_parent or outer.may_stray) and not box.has_ground)
    )


def _edge(frame: Frame, *, is_beside: bool) -> str:
    box, outer = frame.box, frame.parent
    if box.is_inline:
        return outer.edge
    if "cut" in box.across or ("scroll" in box.across and frame.room < frame.look.font_size):
        return "cut"
    if "spill" not in box.across:
        return "scroll"
    if outer.edge == "cut":
        return "cut"
    if box.is_of_table:  # Its cells grow with their contents, unless its columns are fixed.
        return "neighbour" if box.has_fixed_columns else outer.edge
    is_sized = box.width < math.inf or box.may_be_squeezed
    is_aligned_back = outer.box.grows_back and outer.box.has_items
    is_penned = (
        (is_sized and (is_beside or box.grows_back)) or box.floats or box.has_tracks or is_aligned_back
    )
    return "neighbour" if is_penned else outer.edge


def _add_to_parent(frame: Frame) -> None:
    box, outer = frame.box, frame.parent
    outer.drawn += frame.drawn
    outer.has_text |= frame.has_text
    if box.is_apart:
        return
    is_picture = frame.tag in PICTURES
    is_on_same_line = frame.tag != "br" and (box.is_on_a_line or not outer.length)
    length = (0 if box.height is None else _widest(frame)) if is_picture else max(frame.length, box.widest)
    outer.length += length + _ends(box.paddings) if is_on_same_line else math.inf
    if box.is_inline and not is_picture:
        outer.tallest = max(outer.tallest, frame.tallest + box.lift)
    else:
        own = box.height if box.height and (is_picture or box.height < math.inf) else 0
        outer.tallest += max(own, frame.tallest) + box.lift + box.paddings["top"] + max(box.margins["top"], 0)


def _doubts_about(frame: Frame, *, is_alone: bool) -> Iterator[str]:
    """It is alone if nothing is drawn outside it, so that it has nothing to lie over."""
    box, outer = frame.box, frame.parent
    # As the frame of a video is.
    is_boxed_in = box.fills_parent and "static" not in outer.box.positions and not outer.has_text
    if box.is_moved or (box.is_placed and not is_boxed_in and not (is_alone and outer.edge == "open")):
        yield OVERLAPS
    if frame.tag in PICTURES and box.is_let_out:
        yield OVERLAPS
    may_grow_back = box.floats or outer.box.grows_back
    is_bounded = outer.edge == "neighbour" or (frame.has_text and (outer.edge == "cut" or may_grow_back))
    if is_bounded and not is_boxed_in and _widest(frame) > outer.room + NUDGE:
        yield _TOO_SMALL
    if frame.has_text and box.is_round and "cut" in box.across:
        yield _TOO_SMALL
    if not (frame.tag in PICTURES or box.is_inline or box.is_of_table):
        # A page that cuts off its contents does so at the foot of the window.
        is_window = frame.tag in _PAGE and "cut" in box.down
        height = 0 if is_boxed_in else min(frame.height, WINDOW if is_window else math.inf)
        if height < math.inf and not _is_tall_enough(frame, height, is_alone=is_alone):
            yield _TOO_SMALL


def _is_tall_enough(frame: Frame, height: float, *, is_alone: bool) -> bool:
    """Only one line is sure to fit, since the height of more depends on where they wrap."""
    box = frame.box
    is_pushed = frame.follows_float and frame.has_text and not (box.is_on_a_line or box.floats)
    needed = frame.tallest if frame.length <= frame.room + NOTHING and not is_pushed else math.inf
    # A flex or grid box squeezes its items into its height.
    is_free = frame.tag in _PAGE or (is_alone and not box.has_ground)
    does_no_harm = {
        "cut": not frame.has_text or needed + box.paddings["top"] <= height,
        "scroll": not frame.has_text or frame.look.font_size <= height,
        "spill": needed <= height + NUDGE or (is_free and not box.has_items),
    }
    return all(does_no_harm[way] for way in box.down)


def _ends(lengths: dict[str, float]) -> float:
    return lengths["left"] + lengths["right"]


def _widest(frame: Frame) -> float:
    """A picture that is given no width may have any."""
    return frame.box.widest or (frame.box.max_width if frame.tag in PICTURES else 0)


def _line_heights(frame: Frame) -> list[float]:
    return [times * frame.look.largest_font_size + length for times, length in frame.box.lines.heights]


def _runs(text: str, frame: Frame) -> list[str]:
    """The stretches that a line cannot be broken within."""
    if frame.box.lines.wrap:
        return _PLACE_TO_WRAP.split(text)
    return text.expandtabs().split("\n") if frame.box.lines.keep_breaks else [_SPACES.sub(" ", text)]


def _width(text: str, frame: Frame) -> float:
    """On the wide side, in any usual font."""
    lines = frame.box.lines
    ems = 0.62 * len(text) + 0.12 * len(_CAPITAL.findall(text)) + 0.38 * len(_WIDE_LETTER.findall(text))
    spacing = max(lines.letter_spacing, 0) * len(text) + max(lines.word_spacing, 0) * text.count(" ")
    return ems * frame.look.largest_font_size + spacing
