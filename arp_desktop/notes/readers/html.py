"""A web page, as a browser shows it before any script has run."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from arp_desktop.notes.document import Document
from arp_desktop.notes.marks import marks_in_comments, marks_in_text
from arp_desktop.notes.readers import limits, rendered
from arp_desktop.notes.readers.css.sight import sight_of

_LEFT_OUT = """head, title, script, style, template, noscript, noembed, noframes, iframe, object, canvas,
    video, audio, svg, map, datalist, select, textarea, meter, progress, rp, rt, annotation, annotation-xml,
    mphantom, nav, del, dialog:not([open]), [hidden], [popover], [aria-hidden=true i], .msoDel, .msocomtxt,
    :is(semantics, maction) > :not(:first-child), .jp-InputPrompt, .jp-OutputPrompt"""
_MAY_HIDE_A_SLOT = f"template, *:is({_LEFT_OUT}, slot, [color], [bgcolor], [background]) slot, slot[hidden]"
# A label may stand in these, run together with other words or too faint to count as text.
_MARGINS = "footer, nav, [aria-hidden=true i], [class*=watermark i], [id*=watermark i]"
_BLOCK = re.compile(
    "address|article|aside|blockquote|caption|center|d[dlt]|details|div|fieldset|figcaption|figure|footer|form"
    "|header|hr|legend|main|menu|[ou]l|p|section|summary|t[dhr]"
)
_DATES = ("date", "created", "published_time")
# In the text being built, this parts two blocks, and a line break is a <br>. HTML itself cannot hold it.
_BREAK = "\0"
_MAX_SPAN = 100

_Cell = tuple[LexborNode, str]


def read_html(data: bytes, name: str) -> Document:
    page = LexborHTMLParser(data, encoding=True)
    assert page.root and page.root.parent
    sight = sight_of(page, _LEFT_OUT)
    reader = _Page(sight.seen)
    text = reader.text_of(page.root)
    visible = rendered.join(_blocks(text))
    # UTF-16 with no byte order mark is parsed as UTF-8, in which its tags, and what they hide, are text.
    has_zeros = b"\0" in data[:100] and not data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if has_zeros or ("\ufffd" in visible and "\ufffd".encode() not in data):
        raise limits.refusal("is not in UTF-8, nor in an encoding that it names")

    comments = (node.comment_content or "" for node in page.root.parent.traverse() if node.is_comment_node)
    findings = list(marks_in_comments(comments))
    findings += marks_in_text("\n\n".join(map(rendered.one_line, sight.glimpsed)))
    unclear = {f'has an unclear "{style}" style' for style in sight.unclear.values()}
    findings += rendered.findings_of(sight.doubts | unclear | reader.doubts)
    title = "".join(element.text() for element in page.css("head > title")[:1])
    properties = [("title", title), *_properties(page)]
    return rendered.document_of(
        visible,
        name,
        properties=properties,
        shown_title=title,
        margins=[*_margins(page), *sight.sheets.written],
        findings=findings,
        created_at=next((rendered.time_of(value) for key, value in properties if key in _DATES), None),
    )


def _margins(page: LexborHTMLParser) -> Iterator[str]:
    """Without links, which speak of other pages."""
    for element in page.css(f":is({_MARGINS}, *:is({_MARGINS}) *):not(a, a *, script, style)"):
        yield rendered.one_line(element.text(deep=False))


def _properties(page: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    for meta in page.css("meta[content]"):
        key = meta.attributes.get("name") or meta.attributes.get("property") or ""
        # Without a prefix such as "dc." or "article:".
        yield re.split("[.:]", key.lower())[-1], meta.attributes["content"] or ""


def _blocks(text: str) -> list[str]:
    return [block for block in text.split(_BREAK) if block.strip()]


def _tidy(text: str) -> str:
    """Inline text as one block, or as several where empty lines part it."""
    lines = "\n".join(map(rendered.one_line, text.split("\n")))
    return re.sub(r"\n{2,}", _BREAK, lines.strip())


def _grid(rows: list[list[_Cell]]) -> Iterator[list[str]]:
    """Cells that a merged one covers are left empty, so that the rest stay in their columns."""
    covered_until: dict[int, int] = {}
    for number, row in enumerate(rows):
        texts: list[str] = []
        for cell, text in row:
            while covered_until.get(len(texts), 0) > number:
                texts.append("")
            for column in range(_span(cell, "colspan")):
                covered_until[len(texts)] = number + _span(cell, "rowspan")
                texts.append("" if column else " ".join(_blocks(text)))
        yield texts


def _span(cell: LexborNode, attribute: str) -> int:
    written = cell.attributes.get(attribute) or ""
    return min(int(written) or 1, _MAX_SPAN) if written.isdecimal() else 1


def _is_shadow_root(node: LexborNode) -> bool:
    return node.tag == "template" and "shadowrootmode" in node.attributes


class _Page:
    def __init__(self, seen: set[int]) -> None:
        self._seen = seen
        self.doubts: set[str] = set()

    def text_of(self, element: LexborNode) -> str:
        if not self._is_shown(element):
            return ""
        tag = element.tag or ""
        if tag == "br":
            return "\n"
        if tag == "pre":
            code = self._verbatim(element).strip("\n")
            return f"{_BREAK}```\n{code}\n```{_BREAK}" if code.strip() else ""
        if tag == "table" and not element.css_first("td table, td h1, td h2, td h3"):  # Else it is a layout.
            return self._table(element)
        text = self._inside(element)
        if re.fullmatch("h[1-6]", tag) and (words := " ".join(_blocks(text))):
            return _BREAK + rendered.heading(int(tag[1]), words) + _BREAK
        if tag == "li" and (blocks := _blocks(text)):
            return _BREAK + "- " + "\n".join(blocks).strip().replace("\n", "\n  ") + _BREAK
        if tag in ("s", "strike") and text.strip() and _BREAK not in text:
            return f"~~{text}~~"
        if tag == "sup":
            return rendered.raised(text)
        if tag == "button":
            return f" {text} "
        return _BREAK + text + _BREAK if _BLOCK.fullmatch(tag) else text

    def _is_shown(self, node: LexborNode) -> bool:
        return node.is_element_node and node.mem_id in self._seen

    def _children(self, element: LexborNode) -> list[LexborNode]:
        """A shadow root takes the place of its parent's children, except those that it has a slot for."""
        children = list(element.iter(include_text=True))
        shadow = next(filter(_is_shadow_root, children), None)
        if shadow is None:
            return children
        inside = LexborHTMLParser(re.sub(r"^<template", "<div", shadow.html or ""))
        slots = {slot.attributes.get("name") or "" for slot in inside.css("slot")}
        slotted = [
            child
            for child in children
            if ((child.is_element_node and child.attributes.get("slot")) or "") in slots
        ]
        may_hide = inside.css_first(_MAY_HIDE_A_SLOT) and any(child.text().strip() for child in slotted)
        if may_hide or inside.css_first("style, link, dialog, [style]"):
            self.doubts.add("has a shadow root with styles of its own")
        return slotted

    def _words(self, node: LexborNode) -> str:
        return (node.text_content or "") if node.mem_id in self._seen else ""

    def _inside(self, element: LexborNode) -> str:
        """Blocks are tidy already, and must keep their indents. Only the text between them is tidied."""
        done: list[str] = []
        inline: list[str] = []
        for child in self._children(element):
            if child.is_text_node:
                inline.append(re.sub(r"\s+", " ", self._words(child) or " "))
            elif _BREAK in (text := self.text_of(child)):
                done += [_tidy("".join(inline)), text]
                inline = []
            else:
                inline.append(text)
        rest = "".join(inline)
        is_block = done or re.fullmatch(f"{_BLOCK.pattern}|li|body", element.tag or "")
        return _BREAK.join([*done, _tidy(rest)]) if is_block else rest

    def _verbatim(self, element: LexborNode) -> str:
        pieces = []
        for child in self._children(element):
            if child.is_text_node:
                pieces.append(self._words(child))
            elif self._is_shown(child):
                pieces.append("\n" if child.tag == "br" else self._verbatim(child))
        return "".join(pieces)

    def _table(self, table: LexborNode) -> str:
        caption = "".join(self.text_of(child) for child in table.iter() if child.tag == "caption")
        rows = list(self._rows(table))
        if all(len(row) < 2 for row in rows):  # A frame around ordinary text.
            return caption + "".join(text for row in rows for _, text in row)
        return caption + _BREAK + rendered.table(_grid(rows)) + _BREAK

    def _rows(self, parent: LexborNode) -> Iterator[list[_Cell]]:
        for child in filter(self._is_shown, parent.iter()):
            if child.tag == "tr":
                yield [(cell, text) for cell in child.iter() if (text := self.text_of(cell))]
            elif child.tag in ("thead", "tbody", "tfoot"):
                yield from self._rows(child)
