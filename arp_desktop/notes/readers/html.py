"""A web page, as a browser shows it before any script has run."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from arp_desktop.notes.document import Document, on_note
from arp_desktop.notes.marks import marks_in_comments
from arp_desktop.notes.readers import limits, rendered
from arp_desktop.notes.readers.css.look import Look, blank_look, look_of
from arp_desktop.notes.readers.css.sheets import Stylesheets

_LEFT_OUT = """head, title, script, style, template, noscript, noembed, noframes, iframe, object, canvas,
    video, audio, svg, map, datalist, select, textarea, meter, progress, rp, rt, annotation, annotation-xml,
    mphantom, nav, del, dialog:not([open]), [hidden], [popover], [aria-hidden=true i], .msoDel, .msocomtxt,
    :is(semantics, maction) > :not(:first-child)"""
# What these mean by convention, in a stylesheet that we do not have.
_HIDDEN_BY_CONVENTION = """.hidden, .hide, .is-hidden, .d-none, .invisible, .sr-only, .visually-hidden,
    .visuallyhidden, .screen-reader-text, .modal"""
_MAY_HIDE_A_SLOT = f"""style, link, template, *:is({_LEFT_OUT}, slot, [style], [color], [bgcolor]) slot,
    slot:is([style], [hidden])"""
# Browsers show only the elements within these.
_TAKE_NO_TEXT = ("math", "mrow", "mstyle", "semantics")
# A label may stand in these, run together with other words or too faint to count as text.
_MARGINS = "footer, nav, [aria-hidden=true i], [class*=watermark i], [id*=watermark i]"
_BLOCK = re.compile(
    "address|article|aside|blockquote|caption|center|d[dlt]|details|div|fieldset|figcaption|figure|footer|form"
    "|header|hr|legend|main|menu|[ou]l|p|section|summary|t[dhr]"
)
_FONTS_ONLY = re.compile(r"//fonts\.(googleapis\.com|bunny\.net)/")
_DATES = ("date", "created", "published_time")
# In the text being built, this parts two blocks, and a line break is a <br>. HTML itself cannot hold it.
_BREAK = "\0"
_MAX_SPAN = 100

_Cell = tuple[LexborNode, str]


def read_html(data: bytes, name: str) -> Document:
    page = LexborHTMLParser(data, encoding=True)
    assert page.root and page.root.parent
    sheets = Stylesheets(page)
    links = page.css("link[rel~=stylesheet i]:not([media=print i])")
    elsewhere = [*sheets.imported, *(link.attributes.get("href") or "" for link in links)]
    lacks_styles = not all(map(_FONTS_ONLY.search, elsewhere))
    left_out = page.css(f"{_LEFT_OUT}, {_HIDDEN_BY_CONVENTION}" if lacks_styles else _LEFT_OUT)

    reader = _Page(sheets, {element.mem_id for element in left_out})
    text = reader.text_of(page.root, blank_look(sheets))
    visible = rendered.join(_blocks(text))
    # UTF-16 with no byte order mark is parsed as UTF-8, in which its tags, and what they hide, are text.
    has_zeros = b"\0" in data[:100] and not data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if has_zeros or ("\ufffd" in visible and "\ufffd".encode() not in data):
        raise limits.refusal("is not in UTF-8, nor in an encoding that it names")

    comments = (node.comment_content or "" for node in page.root.parent.traverse() if node.is_comment_node)
    findings = list(marks_in_comments(comments))
    if lacks_styles:
        findings.append(on_note("takes styles from another file, which may hide some of its text"))
    findings += (on_note(f"{doubt}, which may hide some of its text") for doubt in sorted(reader.doubts))
    title = "".join(element.text() for element in page.css("head > title")[:1])
    properties = [("title", title), *_properties(page)]
    return rendered.document_of(
        visible,
        name,
        properties=properties,
        shown_title=title,
        margins=[*_margins(page), *sheets.written],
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
    def __init__(self, sheets: Stylesheets, left_out: set[int]) -> None:
        self._sheets = sheets
        self._left_out = left_out
        # What bears on some of the text that was kept, in a way that cannot be worked out.
        self.doubts: set[str] = set()

    def text_of(self, element: LexborNode, around: Look) -> str:
        if (look := self._look_of(element, around)) is None:
            return ""
        tag = element.tag or ""
        if look.covers_others and self._has_text_beside(element):
            self.doubts.add("has a box that lies over others")
        if tag == "table":
            self._check_columns(element, look)
        if tag == "br":
            return "\n"
        if tag == "pre":
            code = self._verbatim(element, look).strip("\n")
            self._check_fit(code, look)
            return f"{_BREAK}```\n{code}\n```{_BREAK}" if code.strip() else ""
        if tag == "table" and not element.css_first("td table, td h1, td h2, td h3"):  # Else it is a layout.
            return self._table(element, look)
        text = self._inside(element, look)
        self._check_fit(text, look)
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

    def _look_of(self, element: LexborNode, around: Look) -> Look | None:
        is_shown = element.is_element_node and element.mem_id not in self._left_out
        return look_of(element, around, self._sheets) if is_shown else None

    def _has_text_beside(self, element: LexborNode) -> bool:
        siblings = element.parent.iter(include_text=True) if element.parent else ()
        return any(
            each.mem_id != element.mem_id and each.mem_id not in self._left_out and each.text().strip()
            for each in siblings
            if not each.is_comment_node
        )

    def _check_columns(self, table: LexborNode, look: Look) -> None:
        for column in table.css("col, colgroup"):
            own = self._look_of(column, look)
            if not own or (look.is_legible and not own.is_legible):
                self.doubts.add("has a table with a hidden column")

    def _check_fit(self, text: str, look: Look) -> None:
        if look.box and not look.box.may_fit(
            [line for line in re.split(f"[{_BREAK}\n]", text) if line.strip()]
        ):
            self.doubts.add("has a box that is too small for what is in it")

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
        if inside.css_first(_MAY_HIDE_A_SLOT) and any(child.text().strip() for child in slotted):
            self.doubts.add("has a shadow root with styles of its own")
        return slotted

    def _words(self, node: LexborNode, look: Look) -> str:
        if not look.is_legible or (node.parent and node.parent.tag in _TAKE_NO_TEXT):
            return ""
        text = node.text_content or ""
        if look.doubt and text.strip():
            self.doubts.add(f'has an unclear "{look.doubt}" style')
        return text

    def _inside(self, element: LexborNode, look: Look) -> str:
        """Blocks are tidy already, and must keep their indents. Only the text between them is tidied."""
        done: list[str] = []
        inline: list[str] = []
        for child in self._children(element):
            if child.is_text_node:
                inline.append(re.sub(r"\s+", " ", self._words(child, look) or " "))
            elif _BREAK in (text := self.text_of(child, look)):
                done += [_tidy("".join(inline)), text]
                inline = []
            else:
                inline.append(text)
        rest = "".join(inline)
        is_block = done or re.fullmatch(f"{_BLOCK.pattern}|li|body", element.tag or "")
        return _BREAK.join([*done, _tidy(rest)]) if is_block else rest

    def _verbatim(self, element: LexborNode, look: Look) -> str:
        pieces = []
        for child in self._children(element):
            if child.is_text_node:
                pieces.append(self._words(child, look))
            elif inner := self._look_of(child, look):
                pieces.append("\n" if child.tag == "br" else self._verbatim(child, inner))
        return "".join(pieces)

    def _table(self, table: LexborNode, look: Look) -> str:
        caption = "".join(self.text_of(child, look) for child in table.iter() if child.tag == "caption")
        rows = list(self._rows(table, look))
        if all(len(row) < 2 for row in rows):  # A frame around ordinary text.
            return caption + "".join(text for row in rows for _, text in row)
        return caption + _BREAK + rendered.table(_grid(rows)) + _BREAK

    def _rows(self, parent: LexborNode, around: Look) -> Iterator[list[_Cell]]:
        for child in parent.iter():
            if (look := self._look_of(child, around)) is None:
                continue
            if child.tag == "tr":
                yield [(cell, text) for cell in child.iter() if (text := self.text_of(cell, look))]
            elif child.tag in ("thead", "tbody", "tfoot"):
                yield from self._rows(child, look)


def unseen_numbers(html: str) -> set[int]:
    """Takes a Markdown note's tags, with a number for each text between them. Gives the hidden ones."""
    page = LexborHTMLParser(html.encode(errors="replace"))
    assert page.root
    sheets = Stylesheets(page)
    unseen: set[int] = set()
    pending: list[tuple[LexborNode, Look | None]] = [(page.root, blank_look(sheets))]
    while pending:
        node, look = pending.pop()
        if node.is_text_node and not (look and look.is_legible and not look.doubt):
            unseen.update(int(each) for each in (node.text_content or "").split() if each.isdecimal())
        elif node.is_element_node and node.tag != "style":
            inner = look and look_of(node, look, sheets)
            # A dark page may go with colours for the tags that a renderer adds, which are not here.
            if node.tag in ("html", "body") and not (inner and inner.is_legible and not inner.doubt):
                inner = Look(inner.variables) if inner else look
            pending += ((child, inner) for child in node.iter(include_text=True))
    return unseen
