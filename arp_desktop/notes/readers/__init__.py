"""From a file's bytes to a Document. Each format's libraries load when its first file is read.

A Problem raised here has a cause that goes on from the file's name, as in "is encrypted".
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from arp_desktop.errors import Problem
from arp_desktop.notes.document import Document, on_note
from arp_desktop.notes.readers import limits


class Format(NamedTuple):
    # Takes the file's bytes and its name.
    read: Callable[[bytes, str], Document]
    max_bytes: int


def _read_text(data: bytes, name: str) -> Document:
    from arp_desktop.notes.readers.text import read_text

    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise limits.refusal("is not UTF-8 or UTF-16 text, or is cut short") from None
    if "\0" in text:
        raise limits.refusal("is not plain text")
    # TextEdit and WordPad save it under any name, and its markup holds comments and deleted text.
    if text.startswith("{\\rtf"):
        raise limits.refusal("is rich text (RTF): save it as plain text or .docx")
    limits.check_characters(len(text))
    return read_text(text, name)


def _read_pdf(data: bytes, name: str) -> Document:
    from arp_desktop.notes.readers.pdf import read_pdf

    return read_pdf(data, name)


def _read_word(data: bytes, name: str) -> Document:
    from arp_desktop.notes.readers.word import read_word

    return read_word(data, name)


def _read_html(data: bytes, name: str) -> Document:
    from arp_desktop.notes.readers.html import read_html

    return read_html(data, name)


_TEXT = Format(_read_text, limits.MAX_TEXT_BYTES)
_MARKDOWN = (".md", ".markdown", ".txt", ".text", ".mdx")
_FORMATS = {
    **dict.fromkeys((*_MARKDOWN, ".rst", ".org"), _TEXT),
    **dict.fromkeys((".html", ".htm"), Format(_read_html, limits.MAX_HTML_BYTES)),
    ".pdf": Format(_read_pdf, limits.MAX_DOCUMENT_BYTES),
    ".docx": Format(_read_word, limits.MAX_DOCUMENT_BYTES),
}
SUFFIXES = frozenset(_FORMATS)
KINDS = "Markdown, text, PDF, HTML or Word (.docx)"
_QUICK_BYTES = 256 * 1024


def format_of(name: str) -> Format:
    try:
        return _FORMATS[os.path.splitext(name)[1].lower()]  # noqa: PTH122
    except KeyError:
        raise Problem(f"is not {KINDS}", code="bad_note") from None


def may_take_long(name: str, size: int) -> bool:
    """The size of a compressed format says little about that."""
    return size > _QUICK_BYTES or name.lower().endswith((".pdf", ".docx"))


def read_document(data: bytes, name: str) -> Document:
    """May take long or much memory. The host reads files through `process.FileReader`, which limits both."""
    printable_name = name.encode(errors="replace").decode()
    return _with_secrets(format_of(name).read(data, printable_name))


def read_typed(text: str) -> Document:
    from arp_desktop.notes.readers.text import read_text

    return _with_secrets(read_text(text))


def read_stored(text: str, visible: str, name: str) -> Document:
    """For a note without its file. Only Markdown is stored as it was written, and can be rendered afresh."""
    from arp_desktop.notes.readers.text import read_text

    document = Document(text=text, visible=visible)
    if not name or name.lower().endswith(_MARKDOWN):
        with suppress(Problem):
            fresh = read_text(text, name)
            document = Document(text=text, visible=fresh.visible, findings=fresh.findings)
    return _with_secrets(document)


def _with_secrets(document: Document) -> Document:
    from arp_desktop.notes.secrets import find_secrets

    in_text = find_secrets(document.visible)
    # A name has no paragraph to hold, unless it repeats one that is held anyway.
    held = [document.visible[slice(*finding.span)] for finding in in_text if finding.span]
    names = [
        name
        for name in dict.fromkeys((document.title, *document.names))
        if not any(name in paragraph for paragraph in held)
    ]
    in_names = (
        # Keeps the finding's own key, so that "Share anyway" ends when the name changes.
        replace(on_note(f"{finding.reason} in its title or name"), key=finding.key)
        for finding in find_secrets("\n\n".join(names))
    )
    return replace(document, findings=(*document.findings, *in_text, *in_names))
