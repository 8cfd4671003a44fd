"""A PDF's pages, through PDFium, and its properties, which only pypdf can list."""

import ctypes
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import pypdfium2
import pypdfium2.raw as pdfium
from pypdf import PdfReader

from arp_desktop.notes.document import Document, Finding, on_note
from arp_desktop.notes.marks import marks_in_text
from arp_desktop.notes.readers import limits, pdf_layout, pdf_tables, rendered
from arp_desktop.notes.readers.pdf_rules import mark_by_rules
from arp_desktop.notes.readers.pdf_sight import Box, characters_of

_LOCKED = (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)


def read_pdf(data: bytes, name: str) -> Document:
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            pages, watermarks, comments = _read_pages(pdf)
    except pypdfium2.PdfiumError as error:
        raise limits.refusal(
            "is encrypted" if error.err_code in _LOCKED else "is broken, or is not a PDF"
        ) from None
    if not any(pages):
        raise limits.refusal("is a scan, or has no text that a reader can see")
    bodies, edges = pdf_layout.without_margins(pages)
    lines = list(pdf_tables.with_whole_rows([line for body in bodies for line in body]))

    findings: list[Finding] = [mark for comment in comments for mark in marks_in_text(comment)]
    try:
        properties, created_at = _properties(PdfReader(BytesIO(data)))
    except Exception:  # pypdf raises anything at a broken file.
        properties, created_at = [], None
        findings.append(on_note("has properties that cannot be read, and may mark it private"))
    return rendered.document_of(
        rendered.join(pdf_layout.blocks_of(lines)),
        name,
        properties=properties,
        margins=[*watermarks, *(edge for edge in edges if not edge.endswith("."))],
        findings=[*findings, *(mark for edge in dict.fromkeys(edges) for mark in marks_in_text(edge))],
        created_at=created_at,
    )


def _read_pages(pdf: Any) -> tuple[list[list[pdf_layout.Line]], list[str], list[str]]:
    if len(pdf) > limits.MAX_PAGES:
        raise limits.refusal(f"has more than {limits.MAX_PAGES:,} pages")
    pages, watermarks, comments, count = [], [], [], 0
    for page in pdf:
        with closing(page):
            redactions, said = _annotations(page)
            characters = characters_of(page, redactions)
            mark_by_rules(page, characters)
        limits.check_characters(count := count + len(characters))
        comments += said
        slanted = filter(pdf_layout.is_slanted, characters)
        watermarks.append("".join(" " * each.follows_space + each.text for each in slanted))
        pages.append(pdf_layout.lines_of([each for each in characters if not pdf_layout.is_slanted(each)]))
    return pages, watermarks, comments


def _annotations(page: Any) -> tuple[list[Box], list[str]]:
    """The areas that are marked for redaction, and what comments and stamps say."""
    redactions, said = [], []
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation, area = pdfium.FPDFPage_GetAnnot(page, index), pdfium.FS_RECTF()
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        if kind == pdfium.FPDF_ANNOT_REDACT and pdfium.FPDFAnnot_GetRect(annotation, area):
            (left, right), (bottom, top) = sorted((area.left, area.right)), sorted((area.bottom, area.top))
            redactions.append((left, bottom, right, top))
        elif kind == pdfium.FPDF_ANNOT_STAMP:  # Acrobat's are named like SBNotForPublicRelease.
            said.append(" ".join(re.findall("[A-Z][a-z]+", _string(annotation, b"Name"))))
        if kind != pdfium.FPDF_ANNOT_LINK:
            said.append(_string(annotation, b"Contents"))
        pdfium.FPDFPage_CloseAnnot(annotation)
    return redactions, said


def _string(annotation: Any, key: bytes) -> str:
    buffer = (ctypes.c_ushort * (pdfium.FPDFAnnot_GetStringValue(annotation, key, None, 0) // 2))()
    pdfium.FPDFAnnot_GetStringValue(annotation, key, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0")


def _properties(pdf: PdfReader) -> tuple[list[tuple[str, str]], float | None]:
    properties, created_at = [], None
    if info := pdf.metadata:
        properties += [(key.lstrip("/"), _text_of(info[key])) for key in info]
        with suppress(ValueError, OverflowError, OSError):
            created_at = info.creation_date.timestamp() if info.creation_date else None
    if (xmp := _xmp(pdf)) is not None:
        properties += _xmp_properties(fromstring(xmp.strip(b"\0 \r\n")))
    return properties, created_at


def _xmp(pdf: PdfReader) -> bytes | None:
    # A locked file may leave it unencrypted, which only `xmp_metadata` knows. But that refuses padding.
    if pdf.is_encrypted and (parsed := pdf.xmp_metadata):
        return parsed.stream.get_data()
    stream = pdf.root_object.get("/Metadata")
    return bytes(stream.get_object().get_data()) if stream else None


def _text_of(value: Any) -> str:
    """Many programs write plain UTF-8, which pypdf takes for PDF's own encoding, or else for UTF-16."""
    written = getattr(value, "original_bytes", None)
    if written is None or b"\0" in written.rstrip(b"\0") or written.startswith((BOM_UTF16_BE, BOM_UTF16_LE)):
        return str(value)
    try:
        return str(written.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return str(value if isinstance(value, str) else written.decode("latin-1"))


def _xmp_properties(xmp: Element) -> Iterator[tuple[str, str]]:
    for description in xmp.iterfind(".//{*}Description"):
        pairs = [
            *description.items(),
            *((each.tag, text) for each in description for text in each.itertext()),
        ]
        yield from ((key.rpartition("}")[2], value.strip()) for key, value in pairs)
