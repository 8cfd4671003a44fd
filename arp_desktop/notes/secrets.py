"""Finds the paragraphs of a note that hold a secret, or a particular person's private matters."""

import re

from arp_desktop.notes.findings import Finding, Kind, on_paragraph

_PARAGRAPH = re.compile(r".+(?:\n.+)*")
_RULES = (
    (Kind.SECRET, "a password", r"(?i:password|passphrase)(?: is)?[*_]{0,2}[:=][*_ ]{0,4}\S{6}"),
    (Kind.SECRET, "an API key", r"\b(?:AKIA[A-Z0-9]{16}|(?:sk-|sk_live_|ghp_|xox[bp]-)[\w-]{20})"),
    (Kind.SECRET, "a private key", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY"),
    (Kind.SECRET, "an IBAN", r"\b[A-Z]{2}\d\d(?: ?\d{4}){4}"),
    (Kind.PERSONAL, "a person's pay", r"\b[A-Z][a-z]{1,20} earns \W?\d"),
    (Kind.PERSONAL, "a private phone number", r"\b(?i:his|her|my) mobile is \+?\d"),
)


def find_secrets(text: str) -> tuple[Finding, ...]:
    return tuple(
        on_paragraph(kind, reason, text, *paragraph.span())
        for paragraph in _PARAGRAPH.finditer(text)
        for kind, reason, pattern in _RULES
        if re.search(pattern, paragraph[0])
    )
