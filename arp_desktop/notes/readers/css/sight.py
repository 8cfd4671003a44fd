"""Which of a page's text a reader sees, and what leaves that in doubt."""

import math
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_plus

from selectolax.lexbor import LexborHTMLParser, LexborNode

from arp_desktop.notes.readers.css.boxes import Box, Lines, box_of
from arp_desktop.notes.readers.css.cascade import Cascade
from arp_desktop.notes.readers.css.flow import OVERLAPS, PICTURES, Flow, Frame, shares_of
from arp_desktop.notes.readers.css.look import Look, blank_look, look_of, styled
from arp_desktop.notes.readers.css.properties import NUDGE, WINDOW
from arp_desktop.notes.readers.css.sheets import PARTS, Declaration, Stylesheets

# What these mean by convention, in a stylesheet that we do not have.
_HIDDEN_BY_CONVENTION = """.hidden, .hide, .is-hidden, .d-none, .invisible, .sr-only, .visually-hidden,
    .visuallyhidden, .screen-reader-text, .modal"""
# Their stylesheets define nothing but the fonts that the address names.
_FONT_SERVICE = re.compile(
    r"""(url\()?["' ]*(https?:)?//fonts\.(googleapis\.com|bunny\.net)/(css2?|icon)\?"""
)
_FONT_IN_ADDRESS = re.compile(r"(?:family=|\|)([\w -]+)")
# Browsers show only the elements within these.
_TAKE_NO_TEXT = ("math", "mrow", "mstyle", "semantics")


class Sight:
    """Of a page in light mode, or in dark. Nodes are known by their `mem_id`."""

    def __init__(self, page: LexborHTMLParser, left_out: str, *, in_dark_mode: bool) -> None:
        assert page.root
        # The elements that are shown, and the texts that can be read.
        self.seen: set[int] = set()
        # Those of these texts that are more than spaces.
        self.texts: set[int] = set()
        # Those of them that have a style whose value is unclear, and its name.
        self.unclear: dict[int, str] = {}
        # Texts that are not seen, though some readers may see them.
        self.glimpsed: list[str] = []
        self.doubts: set[str] = set()
        self.sheets = Stylesheets(page, in_dark_mode=in_dark_mode)
        self._fonts = {_plain(name) for name in self.sheets.fonts}
        links = page.css("link[rel~=stylesheet i]:not([media=print i])")
        for address in (*self.sheets.imported, *(link.attributes.get("href") or "" for link in links)):
            if _FONT_SERVICE.match(address):
                self._fonts.update(map(_plain, _FONT_IN_ADDRESS.findall(unquote_plus(address))))
            else:
                self.doubts.add("takes styles from another file")
        selector = f"{left_out}, {_HIDDEN_BY_CONVENTION}" if self.doubts else left_out
        self._left_out = {element.mem_id for element in page.css(selector)}
        self._flow = Flow()
        self._columns: dict[Frame, list[float]] = {}

        look = blank_look(self.sheets)
        window = Frame("", look, Box((), look, Lines(), WINDOW, is_item=False))
        # Not by recursion, since each `List<String>` in a Markdown note opens an element.
        pending = [self._read([page.root], window, is_wanted=True)]
        while pending:
            if inner := next(pending[-1], None):
                pending.append(inner)
            else:
                pending.pop()
        self.doubts |= self._flow.doubts()

    def _read(self, nodes: list[LexborNode], outer: Frame, *, is_wanted: bool) -> Iterator[Iterator[Any]]:
        """Reads these siblings. Within each element, it yields the reading of that one's children."""
        frames = {node.mem_id: self._frame(node, outer) for node in nodes if node.is_element_node}
        shares = self._shares([frame for frame in frames.values() if not frame.box.is_gone], outer)
        for node in nodes:
            if node.is_text_node:
                self._read_text(node, outer, is_wanted=is_wanted)
            elif frame := frames.get(node.mem_id):
                if is_wanted and frame.tag in ("col", "colgroup"):
                    self._read_column(frame)
                if frame.box.is_gone:
                    continue
                # What is left out is still drawn, and what may be hidden may be shown. Either can cover text.
                self._flow.enter(frame, shares.get(frame))
                self._read_parts(node, frame)
                wants_inside = is_wanted and node.mem_id not in self._left_out
                if wants_inside and not frame.is_hidden:
                    self.seen.add(node.mem_id)
                self._read_added(node, "before", frame)
                if frame.tag not in PICTURES:
                    yield self._read(list(node.iter(include_text=True)), frame, is_wanted=wants_inside)
                self._read_added(node, "after", frame)

    def _frame(self, element: LexborNode, outer: Frame) -> Frame:
        declared = self.sheets.declared_for(element)
        look = look_of(element, declared, outer.look, self.sheets)
        return Frame(element.tag or "", look, _box(declared, look, outer), outer)

    def _shares(self, frames: list[Frame], outer: Frame) -> dict[Frame, float]:
        """The widths of those that stand side by side."""
        cells = [each for each in frames if outer.box.sets_side_by_side or "table-cell" in each.box.displays]
        if not cells:
            return {}
        widths = [each.box.widest or each.box.width for each in cells]
        if outer.tag == "tr":
            table = _table_of(outer)
            # In a table with fixed columns, the `col` elements or else the first row set all the widths.
            columns = self._columns.setdefault(table, widths) if table.box.has_fixed_columns else widths
            widths = columns if len(columns) == len(cells) else [min(columns)] * len(cells)
        return shares_of(cells, widths, outer)

    def _read_column(self, frame: Frame) -> None:
        """A column lends its ground and its width to cells that are not within it."""
        table = _table_of(frame)
        is_lost = table.look.is_legible and not (frame.look.is_legible and frame.look.shows_on_its_ground)
        if (is_lost or frame.is_hidden) and not table.is_hidden:
            self.doubts.add("has a table with a hidden column")
        if frame.tag == "col":
            self._columns.setdefault(table, []).append(frame.box.width)

    def _read_parts(self, element: LexborNode, frame: Frame) -> None:
        for part in PARTS:
            if declared := self.sheets.declared_for_part(element, part):
                box = _box(declared, frame.look, frame)
                frame.is_hidden |= box.is_hidden
                is_bounded = box.down != {"spill"} or box.height != math.inf
                is_pulled = min(box.margins.values()) < -NUDGE
                if is_bounded or is_pulled or box.is_moved or box.is_placed or box.reaches_out:
                    self.doubts.add(OVERLAPS)

    def _read_added(self, element: LexborNode, part: str, outer: Frame) -> None:
        if not (declared := self.sheets.declared_for_part(element, part)):
            return
        look = styled(outer.look, declared, part)
        contents = list(filter(None, Cascade(declared, outer.look.variables).amounts("content", None)))
        frame = Frame(part, look, _box(declared, look, outer), outer)
        if contents and not frame.box.is_gone:
            self._flow.enter(frame)
            self._flow.write(frame, "".join(content.text for content in contents), is_seen=False)

    def _read_text(self, node: LexborNode, frame: Frame, *, is_wanted: bool) -> None:
        text, look = node.text_content or "", frame.look
        is_seen = is_wanted and look.is_legible and not frame.is_hidden and frame.tag not in _TAKE_NO_TEXT
        self._flow.write(frame, text, is_seen=is_seen)
        if is_seen:
            self.seen.add(node.mem_id)
        if not is_wanted or not text.strip():
            return
        if not is_seen:
            self.glimpsed.append(text)
            return
        self.texts.add(node.mem_id)
        if look.doubt:
            self.unclear[node.mem_id] = look.doubt
        if not look.shows_on_its_ground:
            self.doubts.add("has a picture or a gradient behind its words")
        if self._fonts and not self._fonts.isdisjoint(map(_plain, look.families)):
            self.doubts.add("uses a font of its own")


def sight_of(page: LexborHTMLParser, left_out: str) -> Sight:
    """`left_out` selects the elements whose text is not wanted."""
    sight = Sight(page, left_out, in_dark_mode=False)
    if sight.sheets.heeds_mode:
        dark = Sight(page, left_out, in_dark_mode=True)
        sight.doubts |= dark.doubts
        sight.unclear |= dark.unclear
        if sight.texts - dark.texts:
            sight.doubts.add("has styles for dark mode")
    return sight


def _box(declared: tuple[Declaration, ...], look: Look, outer: Frame) -> Box:
    return box_of(declared, look, outer.box.lines, outer.room, outer.box.has_items)


def _table_of(frame: Frame) -> Frame:
    while frame.tag != "table" and frame.parent is not frame:
        frame = frame.parent
    return frame


def _plain(family: str) -> str:
    """One service writes "Open Sans" as "open-sans"."""
    return re.sub(r"[\s-]", "", family.casefold())
