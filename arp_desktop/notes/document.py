"""What a reader makes of a file or a typed note: its text, and the findings that hold parts of it back."""

import hashlib
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum

import msgspec

from arp_desktop.control.notes import Part
from arp_desktop.notes import outline
from arp_desktop.policy.access import OPEN_TIERS, Tier


class Kind(StrEnum):
    # The owner marked the note, as with `private: true`, or something about its file is in doubt.
    NOTE = "note"
    # Text that a reader may not see, after a comment or tag that is never closed.
    UNCLOSED = "unclosed"
    # A credential, key, recovery phrase, card, IBAN or national id.
    SECRET = "secret"
    # A particular person's pay, health or private number.
    PERSONAL = "personal"


class Finding(msgspec.Struct, frozen=True):
    """Stored as JSON, so renaming a field changes the database's format."""

    kind: Kind
    # For the owner, and the same for all findings of its sort: "marked draft: true", "a password".
    # It never quotes a secret.
    reason: str
    # What the owner's "Share anyway" is kept under, so that it ends when the finding changes.
    key: str
    # Where the held paragraph starts and ends in the note's visible text. None holds the whole note.
    span: tuple[int, int] | None = None


def on_note(reason: str) -> Finding:
    return Finding(Kind.NOTE, reason, digest(reason))


def on_paragraph(kind: Kind, reason: str, text: str, start: int, end: int) -> Finding:
    return Finding(kind, reason, digest(reason, *text[start:end].split()), (start, end))


def in_force(findings: Iterable[Finding], tier: Tier, released: Collection[str]) -> tuple[Finding, ...]:
    """The findings that hold something back. Whoever was granted a guarded tier may have personal data."""
    return tuple(
        finding
        for finding in findings
        if finding.key not in released and (finding.kind is not Kind.PERSONAL or tier in OPEN_TIERS)
    )


def holds_whole_note(findings: Iterable[Finding]) -> bool:
    return any(finding.span is None for finding in findings)


def without_held(visible: str, findings: Iterable[Finding]) -> str:
    """The text less its held paragraphs, with no sign of where they were."""
    spans = sorted(finding.span for finding in findings if finding.span)
    if not spans:
        return visible
    kept, position = [], 0
    fences = deque(outline.fences(visible))
    for start, end in spans:
        kept.append(visible[position:start])
        # A block of code that lost one of its fences would turn the rest of the note inside out.
        while fences and fences[0].start() < end:
            if (fence := fences.popleft()).start() >= start:
                kept.append(fence[0])
        position = max(position, end)
    kept.append(visible[position:])
    return _joined(_around_empty_code(_joined(kept)))


def _around_empty_code(text: str) -> Iterator[str]:
    fences, position = outline.fences(text), 0
    for opening, closing in zip(fences[::2], fences[1::2], strict=False):
        if not text[opening.end() : closing.start()].partition("\n")[2].strip():
            yield text[position : opening.start()]
            position = closing.end()
    yield text[position:]


def _joined(parts: Iterable[str]) -> str:
    return "\n\n".join(part.lstrip("\n").rstrip() for part in parts if part.strip())


def in_parts(visible: str, findings: Iterable[Finding]) -> list[Part]:
    """The whole text, with each held paragraph as a part of its own."""
    parts: list[Part] = []
    position = 0
    for (start, end), reason in sorted((each.span, each.reason) for each in findings if each.span):
        if start < position:
            last = parts.pop()
            parts.append(Part(last.text + visible[position:end], tuple(sorted({*last.held_for, reason}))))
        else:
            parts += Part(visible[position:start]), Part(visible[start:end], (reason,))
        position = max(position, end)
    return [part for part in (*parts, Part(visible[position:])) if part.text]


def digest(*parts: str) -> str:
    return hashlib.blake2s("\0".join(parts).encode(errors="replace"), digest_size=12).hexdigest()


class Document(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    # The owner's text: with comments, and without front matter.
    text: str
    # What a reader of the rendered page sees, with `#` before headings and a blank line between paragraphs.
    # Nothing else can leave, and the findings' spans lie in it. It ends with any UNCLOSED text.
    visible: str
    # Its own title, else its file's name without the ending.
    title: str = ""
    # Other names that find it, and do not leave: its aliases and its file's name.
    names: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    # What it says of itself. The project is as written, not yet a slug.
    project: str | None = None
    tier: Tier = Tier.INTERNAL
    tags: tuple[str, ...] = ()
    created_at: float | None = None

    # Only in an export. A note that was in no project stays in none, wherever it is imported.
    arp_id: str | None = None
    exported_private: bool = False
    source_did: str | None = None
    connection_id: str | None = None
