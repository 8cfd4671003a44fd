"""Which of a PDF page's characters a reader sees.

Text can be white, transparent, clipped, in a hidden layer or under a black box. Rather than tell these apart,
we draw the page with and without it: a character is seen if that changes the pixels where it stands.
"""

import ctypes
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import sub
from typing import Any

import pypdfium2.raw as pdfium

from arp_desktop.notes.readers.rendered import MIN_CONTRAST, MIN_POINTS

# Left, bottom, right and top, in points.
Box = tuple[float, float, float, float]

_PIXELS_PER_POINT = 1.5
_MAX_PIXELS = 8_000_000
_PIXEL_BYTES = 3
# Text that lies over this many other texts counts as unseen.
_MAX_LAYERS = 8
# Latin, Greek and Cyrillic come before this.
_END_OF_ALPHABETS = "\u0530"
# The most characters that one drawn glyph, or one cluster of them, is believed to stand for.
_LONGEST_LIGATURE, _LONGEST_CLUSTER = 3, 32


@dataclass(slots=True)
class Run:
    """Characters that are drawn together: one of PDFium's text objects."""

    handle: Any
    points: float
    is_bold: bool
    # Of the direction in which it is written.
    cos: float
    sin: float
    characters: list["Character"] = field(default_factory=list)


@dataclass(slots=True)
class Character:
    text: str
    box: Box
    run: Run
    # How far down the page its line stands, whichever way that runs.
    baseline: float
    follows_space: bool
    is_seen: bool = False
    is_struck: bool = False
    opens_cell: bool = False


def characters_of(page: Any, redactions: list[Box]) -> list[Character]:
    """In reading order. `redactions` are areas marked for removal, whose text is still drawn."""
    text_objects = list(page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT]))
    for each_object in text_objects:
        _drop_actual_words(each_object.raw)
    characters, runs = _extract_upright(page)
    if not characters:
        return []
    # Some programs embolden text by drawing it again. PDFium extracts it once, and the copies would mask it.
    for each_object in text_objects:
        pdfium.FPDFPageObj_SetIsActive(each_object.raw, ctypes.addressof(each_object.raw.contents) in runs)
    canvas = _Canvas(page)
    whole = canvas.draw(without=[])
    for layer in _layers((run for run in runs.values() if run.points >= MIN_POINTS), canvas):
        bare = canvas.draw(without=layer)
        for run in layer:
            for each in run.characters:
                is_redacted = any(_overlap(each.box, area) for area in redactions)
                each.is_seen = not is_redacted and canvas.differs(whole, bare, _telling_part(each))
    return characters


def _drop_actual_words(text_object: Any) -> None:
    """PDFium extracts a mark's ActualText in place of what is drawn, and a redaction may have left it whole.

    It stays where it only spells out a glyph: a ligature, or a cluster of an Indic or another such script.
    """
    for index in range(pdfium.FPDFPageObj_CountMarks(text_object)):
        mark, size = pdfium.FPDFPageObj_GetMark(text_object, index), ctypes.c_ulong()
        buffer = (ctypes.c_ushort * _LONGEST_CLUSTER)()
        if pdfium.FPDFPageObjMark_GetParamStringValue(
            mark, b"ActualText", buffer, ctypes.sizeof(buffer), size
        ):
            # The buffer stays empty if it is too short.
            text = bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0")
            has_words = len(text) > _LONGEST_LIGATURE and min(text) < _END_OF_ALPHABETS
            if has_words or size.value > ctypes.sizeof(buffer):
                pdfium.FPDFPageObjMark_RemoveParam(text_object, mark, b"ActualText")


def _extract_upright(page: Any) -> tuple[list[Character], dict[int, Run]]:
    """PDFium orders text as the page is shown, and so shuffles the lines of one that is sideways."""
    characters, runs = _extract(page.get_textpage())
    turns = Counter(round(math.atan2(each.run.sin, each.run.cos) / (math.pi / 2)) % 4 for each in characters)
    if turns and (upright := 90 * turns.most_common(1)[0][0]) != page.get_rotation():
        page.set_rotation(upright)
        return _extract(page.get_textpage())
    return characters, runs


def _extract(text_page: Any) -> tuple[list[Character], dict[int, Run]]:
    """The runs are by the address of their text object."""
    handle = text_page.raw
    characters: list[Character] = []
    runs: dict[int, Run] = {}
    left, bottom, right, top, x, y = (ctypes.c_double() for _ in range(6))
    follows_space = False
    for index in range(text_page.count_chars()):
        text = chr(min(pdfium.FPDFText_GetUnicode(handle, index), 0x10FFFF))
        if text.isspace() or not (text_object := pdfium.FPDFText_GetTextObject(handle, index)):
            follows_space = True
            continue
        if not (run := runs.get(address := ctypes.addressof(text_object.contents))):
            run = runs[address] = _run_at(handle, index, text_object)
        pdfium.FPDFText_GetCharBox(handle, index, left, right, bottom, top)
        pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
        box = (left.value, bottom.value, right.value, top.value)
        baseline = x.value * run.sin - y.value * run.cos
        # PDFium gives a hyphen that ends a line as \2.
        characters.append(Character("-" if text == "\2" else text, box, run, baseline, follows_space))
        run.characters.append(characters[-1])
        follows_space = False
    return characters, runs


def _run_at(text_page: Any, index: int, text_object: Any) -> Run:
    matrix, font = pdfium.FS_MATRIX(), ctypes.create_string_buffer(200)
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    pdfium.FPDFText_GetFontInfo(text_page, index, font, len(font), None)
    points = abs(pdfium.FPDFText_GetFontSize(text_page, index)) * math.hypot(matrix.c, matrix.d)
    angle = math.atan2(matrix.b, matrix.a)
    return Run(text_object, points, b"bold" in font.value.lower(), math.cos(angle), math.sin(angle))


def _telling_part(character: Character) -> Box:
    """A letter whose tip alone sticks out from under a black box is not seen."""
    left, bottom, right, top = character.box
    if not (character.text.isalnum() and character.text < _END_OF_ALPHABETS):
        return character.box
    rim = (top - bottom) / 4
    return left, bottom + rim, right, top - rim


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _layers(runs: Iterable[Run], canvas: "_Canvas") -> list[list[Run]]:
    """No runs of one layer overlap, so new text typed over old cannot make the old seem drawn."""
    layers: list[list[Run]] = [[] for _ in range(_MAX_LAYERS)]
    # For each layer and row of pixels, a bit for each column that is taken.
    taken: list[dict[int, int]] = [defaultdict(int) for _ in layers]
    for run in runs:
        lefts, bottoms, rights, tops = zip(*(each.box for each in run.characters), strict=True)
        columns, rows = canvas.pixels((min(lefts), min(bottoms), max(rights), max(tops)))
        mask = ((1 << len(columns)) - 1) << columns.start
        for layer, bits in zip(layers, taken, strict=True):
            if not any(bits[row] & mask for row in rows):
                layer.append(run)
                bits.update({row: bits[row] | mask for row in rows})
                break
    return [layer for layer in layers if layer]


class _Canvas:
    """In colour, since in grey PDFium moves each glyph to a whole pixel."""

    def __init__(self, page: Any) -> None:
        page.set_rotation(0)
        self._page = page
        self._left, bottom, right, self._top = page.get_bbox()
        width, height = max(right - self._left, 1), max(self._top - bottom, 1)
        self._scale = min(_PIXELS_PER_POINT, math.sqrt(_MAX_PIXELS / (width * height)))
        self._width, self._height = math.ceil(width * self._scale), math.ceil(height * self._scale)
        self._across, self._down = self._width / width, self._height / height

    def draw(self, *, without: list[Run]) -> bytes:
        for run in without:
            pdfium.FPDFPageObj_SetIsActive(run.handle, False)
        pixels = (ctypes.c_ubyte * (self._width * self._height * _PIXEL_BYTES))()
        size = (self._width, self._height)
        bitmap = pdfium.FPDFBitmap_CreateEx(*size, pdfium.FPDFBitmap_BGR, pixels, self._width * _PIXEL_BYTES)
        pdfium.FPDFBitmap_FillRect(bitmap, 0, 0, *size, 0xFFFFFFFF)
        # With annotations, since one may cover text.
        pdfium.FPDF_RenderPageBitmap(bitmap, self._page, 0, 0, *size, 0, pdfium.FPDF_ANNOT)
        pdfium.FPDFBitmap_Destroy(bitmap)
        for run in without:
            pdfium.FPDFPageObj_SetIsActive(run.handle, True)
        return bytes(pixels)

    def pixels(self, box: Box) -> tuple[range, range]:
        """Its columns and rows on the page."""
        left, right = (box[0] - self._left) * self._across, (box[2] - self._left) * self._across
        top, bottom = (self._top - box[3]) * self._down, (self._top - box[1]) * self._down
        return _span(left, right, self._width), _span(top, bottom, self._height)

    def differs(self, one: bytes, other: bytes, box: Box) -> bool:
        columns, rows = self.pixels(box)
        for row in rows:
            start = (row * self._width + columns.start) * _PIXEL_BYTES
            line = slice(start, start + len(columns) * _PIXEL_BYTES)
            if columns and max(map(abs, map(sub, one[line], other[line]))) >= MIN_CONTRAST:
                return True
        return False


def _span(start: float, end: float, limit: int) -> range:
    first, last = round(start), round(end)
    if last - first < 3:  # PDFium moves glyphs a little, which can take a thin one out of its box.
        first, last = first - 1, last + 1
    return range(min(max(first, 0), limit), min(last, limit))
