"""A Markdown, plain text, reStructuredText or Org note."""

import os
import re

from msgspec.structs import replace

from arp_desktop.errors import Problem
from arp_desktop.notes.document import Document, Finding, Kind, on_paragraph
from arp_desktop.notes.marks import marks_in_comments, marks_in_name, marks_in_tags, marks_in_text, words_of
from arp_desktop.notes.readers import front_matter, markdown, org, rendered, rst
from arp_desktop.notes.readers.front_matter import Field
from arp_desktop.notes.readers.markdown import Page
from arp_desktop.notes.readers.markdown_html import without_html
from arp_desktop.notes.readers.stated import Stated
from arp_desktop.policy.access import strictest
from arp_desktop.protocol.names import is_did

_STRAY_TIER = re.compile(
    r"^[^\w\n]*+(?:classification|tier)[^\w\n:=]*+[:=][^\w\n]*+(confidential|pii)[^\w\n]*+$",
    re.IGNORECASE | re.MULTILINE,
)
_FILE_ADDRESS = re.compile(r"(?<=<)file:/[^\n<>]*+|\bfile:/[^\s<>]*+", re.IGNORECASE)
_NAME_OF_ANY_PAGE = re.compile(r"_?index|readme", re.IGNORECASE)
_SHORT_NAME = re.compile(r"([a-z]++)[a-z_-]*+")
# Up to any link or code, so that it stays a part of its paragraph, and is held with it.
_OPENING_HEADING = re.compile(r"##? ([^\n\[\0]{1,200})")
# Saved from a terminal. One between a label and its secret would hide both from the rules.
_COLOUR_CODE = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}+[A-Za-z]|\(B)")
_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n)++")


def read_text(text: str, name: str = "") -> Document:
    """`name` is the file's, without its folder. A note that was typed has none, and is read as Markdown."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").replace("\0", "")
    text = _COLOUR_CODE.sub("", text)
    stem, dot, ending = name.rpartition(".")
    stem, suffix = (stem, f".{ending.lower()}") if dot else (name, "")
    fields, body = front_matter.split(text, suffix)
    body = body.strip("\n").rstrip()
    page = Page()
    misplaced, prose = _rendered(body, page, suffix)

    stated = Stated(fields)
    # What an export wraps may be a peer's words, which must not label it.
    if misplaced and not stated.arp_id:
        stated, misplaced = Stated(fields + misplaced), []
    own_title = _title(stated.first("title"))
    title = own_title or _opening_heading(prose, stem) or stem
    if not body and not (fields and title):
        raise Problem("is empty", "Give it some text.", code="bad_note")

    project, project_doubts = stated.project()
    tier, tier_doubts = stated.tier([] if stated.arp_id else _stray_tiers(prose, page))
    findings = (
        *stated.marks(),
        *(Stated(misplaced).marks() if misplaced else ()),
        *project_doubts,
        *tier_doubts,
        *_marks(prose, page),
        *marks_in_name(stem),
        *marks_in_name(own_title),
    )
    peer = stated.first("sourcedid")
    document = Document(
        # A note that has only properties is still found by its name.
        text=body or title,
        visible=page.with_code(prose) or title,
        title=title,
        names=tuple(filter(None, dict.fromkeys((stem, *stated.aliases())))),
        findings=tuple(dict.fromkeys(findings)),
        project=project,
        tier=tier,
        tags=stated.tags(),
        created_at=stated.created_at(),
        arp_id=stated.arp_id,
        exported_private=stated.exported_private,
        source_did=peer if peer and is_did(peer) else None,
        connection_id=stated.first("connectionid"),
    )
    if not page.unclosed:
        return document
    return _with_rest_held(document, stated, body, suffix, page.with_code(prose), page.unclosed)


def _marks(prose: str, page: Page) -> tuple[Finding, ...]:
    return (
        *marks_in_tags(page.tags),
        # A line that repeats the note's tier adds nothing to it, or is among the doubts.
        *marks_in_text(_STRAY_TIER.sub("", prose)),
        *marks_in_comments(_STRAY_TIER.sub("", comment) for comment in page.comments),
        *rendered.findings_of(page.doubts),
    )


def _with_rest_held(
    document: Document, stated: Stated, body: str, suffix: str, before: str, opening: str
) -> Document:
    """An opening that is never closed may be a slip of the hand, so the owner decides on what follows it."""
    page = Page(reads_on=True)
    misplaced, prose = _rendered(body, page, suffix)
    tier, tier_doubts = stated.tier([] if stated.arp_id else _stray_tiers(prose, page))
    findings = [*document.findings, *Stated(misplaced).marks(), *tier_doubts, *_marks(prose, page)]
    visible = page.with_code(prose)
    # The readings can part before the opening, as where a style or a link's definition follows it.
    shown = len(os.path.commonprefix([before, visible]))  # noqa: RUF071
    if (rest := visible[shown:].lstrip()).removeprefix(opening):
        reason = f'text after a "{opening}" that is never closed'
        findings.append(on_paragraph(Kind.UNCLOSED, reason, visible, len(visible) - len(rest), len(visible)))
    else:
        visible = visible[:shown].rstrip() or document.title
    tier = strictest((document.tier, tier))
    return replace(document, visible=visible, tier=tier, findings=tuple(dict.fromkeys(findings)))


def _rendered(body: str, page: Page, suffix: str) -> tuple[list[Field], str]:
    """Any misplaced front matter, and what a reader sees, with its code set aside in `page`."""
    if suffix == ".org":
        misplaced, text = front_matter.take_misplaced(org.rendered(body, page), suffix)
    elif suffix == ".rst":
        text = rst.rendered(rst.without_code_and_comments(body, page), page)
        misplaced, text = front_matter.take_misplaced(text, suffix)
    else:
        misplaced, text = front_matter.take_misplaced(markdown.without_code_and_comments(body, page), suffix)
        text = markdown.rendered(without_html(text, page, suffix), page, suffix)
    if ":/" in text:
        text = _FILE_ADDRESS.sub(lambda found: markdown.file_name(found[0]), text)
    misplaced = [field._replace(value=page.with_code(field.value)) for field in misplaced]
    return misplaced, _BLANK_LINES.sub("\n\n", text).strip()


def _title(written: str | None) -> str:
    """It leaves with every passage, so it loses its comments and paths too."""
    if not written:
        return ""
    page = Page()
    return " ".join(page.with_code(_rendered(written, page, "")[1]).split())


def _opening_heading(prose: str, stem: str) -> str:
    """For a file whose name does not say what it is about, or stands for that heading in an address."""
    heading = found[1].strip(" *_#") if (found := _OPENING_HEADING.match(prose)) else ""
    is_slug = bool(stem) and " " not in stem and _letters(stem) == _letters(heading)
    is_short_form = (short := _SHORT_NAME.fullmatch(stem)) and short[1] in words_of(heading)
    return heading if is_slug or is_short_form or _NAME_OF_ANY_PAGE.fullmatch(stem) else ""


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _stray_tiers(prose: str, page: Page) -> list[Field]:
    return [Field("tier", tier, False) for tier in _STRAY_TIER.findall("\n".join([prose, *page.comments]))]
