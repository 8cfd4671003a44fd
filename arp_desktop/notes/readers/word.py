"""A Word file, as it reads with every tracked change accepted."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from arp_desktop.notes.document import Document, on_note
from arp_desktop.notes.marks import marks_in_comments
from arp_desktop.notes.readers import limits, rendered
from arp_desktop.notes.readers.rendered import BLACK, MIN_POINTS, Colour, stands_out

# Word wraps an encrypted .docx in the container of its old format.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")


class Parts:
    """Tags and attributes lose their namespaces, which differ between Word's two dialects."""

    def __init__(self, data: bytes) -> None:
        if data.startswith(_OLD_CONTAINER):
            raise limits.refusal(
                "is encrypted" if _ENCRYPTED_STREAM in data else "is in Word's old format: save it as .docx"
            )
        try:
            self._zip = ZipFile(BytesIO(data))
        except BadZipFile:
            raise limits.refusal("is broken, or is not a Word file") from None
        self._entries = {entry.filename.lower(): entry for entry in self._zip.infolist()}
        self._unzipped = 0

    def paths(self, source: str, *kinds: str) -> list[str]:
        """Of the parts that `source` refers to as one of `kinds`. The file as a whole is the source ""."""
        folder, name = posixpath.split(source)
        return [
            posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/")
            for link in self.read(posixpath.join(folder, "_rels", f"{name}.rels"))
            if link.get("Type", "").rpartition("/")[2] in kinds
        ]

    def related(self, source: str, *kinds: str) -> Iterator[Element]:
        return map(self.read, self.paths(source, *kinds))

    def read(self, path: str) -> Element:
        """A part that is missing reads as an empty one."""
        if not (entry := self._entries.get(path.lower())):
            return Element("missing")
        self._unzipped += entry.file_size
        if self._unzipped > limits.MAX_UNZIPPED_BYTES:
            raise limits.refusal(f"unzips to more than {limits.MAX_UNZIPPED_BYTES // limits.MIB} MiB")
        try:
            with self._zip.open(entry) as part:
                root = fromstring(part.read(entry.file_size))
        except (BadZipFile, ParseError):
            raise limits.refusal("is broken") from None
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            if element.keys():
                element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        return root


def value_of(element: Element | None, path: str, attribute: str = "val") -> str | None:
    found = None if element is None else element.find(path)
    return None if found is None else found.get(attribute)


def is_on(switch: Element | None) -> bool:
    return switch is not None and switch.get("val") not in ("0", "false", "off")


_HEX = re.compile(r"[0-9a-fA-F]{6}")
# In half points, unless it has a unit.
_SIZE = re.compile(r"(\d+(?:\.\d+)?)(pt)?")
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
    size = _SIZE.fullmatch(values.get("sz", ""))
    if size and float(size[1]) / (1 if size[2] else 2) < MIN_POINTS:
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


# Text is taken only from within these, so that an unknown element gives none.
_WRAPPERS = frozenset(
    {"sdt", "sdtContent", "customXml", "smartTag", "ins", "moveTo", "hyperlink", "fldSimple", "dir", "bdo"}
)
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HEADING_STYLE = re.compile(r"title|heading (\d)", re.IGNORECASE)
_MAX_COLUMNS = 63
_PROPERTY_PARTS = ("core-properties", "custom-properties", "customProperties")


def read_word(data: bytes, name: str) -> Document:
    parts = Parts(data)
    main = next(iter(parts.paths("", "officeDocument")), "")
    root = parts.read(main)
    if (body := root.find("body")) is None:
        raise limits.refusal("is broken, or is not a Word file")
    style_parts = list(parts.related(main, "styles"))
    if any(part.tag == "missing" for part in style_parts):
        raise limits.refusal("is broken: its styles are missing")

    _empty_moved_ranges(body)
    story = _Story(Styles(style_parts))
    page = Setting(colour_of(value_of(root, "background", "color")) or rendered.WHITE)
    blocks = list(story.blocks(body, page))
    for part in parts.related(main, "footnotes", "endnotes"):
        for note in part:
            if number := story.note_numbers.get((note.tag, note.get("id"))):
                blocks.append(f"[^{number}]: {' '.join(story.blocks(note, page))}")

    properties = list(_properties(parts))
    comments = [text for part in parts.related(main, "comments") for text in _all_text(part)]
    findings = list(marks_in_comments(comments))
    if _has_unnamed_label(parts, properties):
        findings.append(on_note("has a sensitivity label whose name is not in the file"))
    margins = [text for part in parts.related(main, "header", "footer") for text in _all_text(part)]
    return rendered.document_of(
        rendered.join(blocks),
        name,
        properties=properties,
        margins=[*margins, *_word_art(root)],
        findings=findings,
        created_at=rendered.time_of(dict(properties).get("created", "")),
    )


def _empty_moved_ranges(body: Element) -> None:
    """Text that was moved away may be marked only by where it starts and ends."""
    open_ranges = set()
    for element in body.iter():
        if element.tag == "moveFromRangeStart":
            open_ranges.add(element.get("id"))
        elif element.tag == "moveFromRangeEnd":
            open_ranges.discard(element.get("id"))
        elif open_ranges:
            element.text = ""


def _properties(parts: Parts) -> Iterator[tuple[str, str]]:
    for part in parts.related("", *_PROPERTY_PARTS):
        for each in part:
            key = each.get("name") or each.tag.replace("contentStatus", "status")
            value = "".join(each.itertext()).strip()
            if key == "keywords" and not re.search("[,;]", value):  # LibreOffice parts them with spaces.
                yield from ((key, word) for word in value.split())
            if key != "ShareDoc":  # LibreOffice copies this here. It is about editing together.
                yield key, value


def _has_unnamed_label(parts: Parts, properties: list[tuple[str, str]]) -> bool:
    keys = {key.lower() for key, _ in properties}
    return any(
        label.get("removed") not in ("1", "true")
        and f"msip_label_{label.get('id', '').strip('{}').lower()}_name" not in keys
        for part in parts.related("", "classificationlabels")
        for label in part.iter("label")
    )


def _all_text(part: Element) -> Iterator[str]:
    for paragraph in part.iter("p"):
        pieces = (each for run in paragraph.iter("r") for each in run)
        yield "".join(
            each.text or "" if each.tag == "t" else _CHARACTERS.get(each.tag, "") for each in pieces
        )
    yield from _word_art(part)


def _word_art(part: Element) -> Iterator[str]:
    """Watermarks are made of it."""
    return (path.get("string", "") for path in part.iter("textpath"))


def _children(parent: Element) -> Iterator[Element]:
    for child in parent:
        if child.tag in _WRAPPERS:
            yield from _children(child)
        elif child.tag == "AlternateContent":  # The same content, written for newer and older programs.
            for version in child[:1]:
                yield from _children(version)
        else:
            yield child


def _text_boxes(drawing: Element) -> Iterator[Element]:
    is_hidden = any(value_of(drawing, tag, "hidden") in ("1", "true") for tag in ("docPr", "cNvPr"))
    if drawing.tag == "txbxContent":
        yield drawing
    elif not is_hidden and "visibility:hidden" not in drawing.get("style", "").replace(" ", ""):
        for child in _children(drawing):
            yield from _text_boxes(child)


class _Story:
    """Reads in order, since a field may span paragraphs and notes are numbered as they are met."""

    def __init__(self, styles: Styles) -> None:
        self._styles = styles
        # For each open field, whether we are still in its code, which comes before its result.
        self._in_code: list[bool] = []
        # Word keeps a paragraph's large first letter in a paragraph of its own.
        self._drop_cap = ""
        self.note_numbers: dict[tuple[str, str | None], int] = {}

    def blocks(self, parent: Element, setting: Setting) -> Iterator[str]:
        for child in _children(parent):
            if child.tag == "p":
                yield from self._paragraph(child, setting)
            elif child.tag == "tbl":
                yield from self._table(child, setting)

    def _paragraph(self, paragraph: Element, around: Setting) -> Iterator[str]:
        styles = self._styles.lineage(value_of(paragraph.find("pPr"), "pStyle"), "paragraph")
        formats = [each for source in (paragraph, *styles) for each in source.findall("pPr")]
        setting = around.within(styles, (each.find("shd") for each in formats))
        boxes: list[Element] = []
        text = "".join(self._inline(paragraph, setting, boxes)).replace("~~~~", "")
        text, self._drop_cap = self._drop_cap + text, ""
        if value_of(paragraph, "pPr/framePr", "dropCap") in ("drop", "margin"):
            self._drop_cap = text
        elif text := "\n".join(filter(None, map(rendered.one_line, text.splitlines()))):
            yield _shaped(text, styles, formats)
        for box in boxes:
            yield from self.blocks(box, around)

    def _inline(self, parent: Element, setting: Setting, boxes: list[Element]) -> Iterator[str]:
        for child in _children(parent):
            if child.tag == "r":
                yield self._run(child, setting, boxes)
            elif child.tag in ("oMath", "oMathPara"):
                yield from self._formula(child, setting)
            elif child.tag in ("del", "moveFrom"):  # A field may be deleted only in part.
                for border in child.iter("fldChar"):
                    self._follow_field(border.get("fldCharType"))

    def _formula(self, formula: Element, setting: Setting) -> Iterator[str]:
        for child in formula:
            if child.tag == "r":
                yield self._run(child, setting, [])
            elif child.tag not in ("del", "moveFrom"):
                # A space keeps a fraction's or a power's numbers from reading as one.
                yield " " + "".join(self._formula(child, setting))

    def _run(self, run: Element, setting: Setting, boxes: list[Element]) -> str:
        look = self._styles.look_of(run, setting)
        seen, text = is_seen(look, setting.ground), ""
        for child in _children(run):
            if child.tag == "fldChar":
                self._follow_field(child.get("fldCharType"))
            elif not seen or any(self._in_code):
                continue
            elif child.tag == "t":
                text += (child.text or "").replace("\n", " ")
            elif child.tag in ("footnoteReference", "endnoteReference"):
                note = (child.tag.removesuffix("Reference"), child.get("id"))
                text += f"[^{self.note_numbers.setdefault(note, len(self.note_numbers) + 1)}]"
            elif child.tag in ("drawing", "pict"):
                boxes += _text_boxes(child)
            elif child.tag == "ruby":
                text += "".join(
                    t for base in child.findall("rubyBase") for t in self._inline(base, setting, [])
                )
            else:
                text += _CHARACTERS.get(child.tag, "")
        if "vertAlign" in look and look["vertAlign"].get("val") == "superscript":
            text = rendered.raised(text)
        is_struck = is_on(look.get("strike")) or is_on(look.get("dstrike"))
        return f"~~{text}~~" if is_struck and text.strip() else text

    def _follow_field(self, step: str | None) -> None:
        if step == "begin":
            self._in_code.append(True)
        else:
            self._in_code[-1:] = [False] if step == "separate" else []

    def _table(self, table: Element, around: Setting) -> Iterator[str]:
        styles = self._styles.lineage(value_of(table, "tblPr/tblStyle"), "table")
        setting = around.within(styles, (each.find("tblPr/shd") for each in (table, *styles)))
        # A style can also format some rows or columns only. If that hides text, we do not work out where.
        if any(is_on(each) for style in styles for each in style.findall("tblStylePr/rPr/vanish")):
            return
        header_shades = [style.find("tblStylePr[@type='firstRow']/tcPr/shd") for style in styles]
        rows: list[list[list[str]]] = []
        for row in _children(table):
            if row.tag == "tr" and row.find("trPr/del") is None and not is_on(row.find("trPr/hidden")):
                in_row = setting if rows else setting.within(shades=header_shades)
                cells = [cell for cell in _children(row) if cell.tag == "tc"]
                rows.append(_empty_cells(value_of(row, "trPr/gridBefore") or "0"))
                rows[-1] += (each for cell in cells for each in self._cell(cell, in_row))
        if any(len(row) > 1 for row in rows):
            yield rendered.table([" ".join(cell) for cell in row] for row in rows)
        else:  # A frame around ordinary text.
            yield from (block for row in rows for cell in row for block in cell)

    def _cell(self, cell: Element, in_row: Setting) -> Iterator[list[str]]:
        is_deleted = cell.find("tcPr/cellDel") is not None
        yield [] if is_deleted else list(self.blocks(cell, in_row.within(shades=[cell.find("tcPr/shd")])))
        yield from _empty_cells(value_of(cell, "tcPr/gridSpan") or "1")[1:]


def _empty_cells(count: str) -> list[list[str]]:
    return [[]] * min(int(count), _MAX_COLUMNS)


def _shaped(text: str, styles: list[Element], formats: list[Element]) -> str:
    def first(path: str) -> int | None:
        return next((int(value) for each in formats if (value := value_of(each, path))), None)

    if (level := first("outlineLvl")) is not None:
        if level < 9:  # 9 is body text.
            return rendered.heading(level + 1, text)
    elif named := styles and _HEADING_STYLE.fullmatch(value_of(styles[0], "name") or ""):
        return rendered.heading(int(named[1] or 1), text)
    if first("numPr/numId"):
        return f"{'  ' * min(first('numPr/ilvl') or 0, 8)}- {text}"
    return text
