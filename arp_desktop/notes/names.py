"""Projects' slugs and tags, from their names as people type them."""

import unicodedata
from collections.abc import Collection, Iterable

from arp_desktop.errors import Problem

MAX_SLUG_LENGTH = 64


def project_slug(typed: str, existing: Collection[str]) -> str:
    """Q2 Launch gives q2-launch and Project Alpha gives alpha. An existing slug stays as it is."""
    name = typed.strip()
    if name in existing:
        return name
    words = _words(name)
    if "-".join(words) not in existing and len(words) > 1 and words[0] == "project":
        words = words[1:]
    slug = "-".join(words)
    if not slug or len(slug) > MAX_SLUG_LENGTH:
        raise Problem(
            f"{typed[:80]!r} is not a project's name.",
            f"Use up to {MAX_SLUG_LENGTH} letters and digits, such as alpha or Q2 Launch.",
            code="bad_project",
        )
    return slug


def similar_project(slug: str, existing: Collection[str]) -> str | None:
    """An existing project that a new slug may have been meant for."""
    if slug in existing:
        return None
    import difflib

    spellings = {"-".join(_words(name)): name for name in sorted(existing)}
    close = difflib.get_close_matches(slug, spellings, n=1, cutoff=0.75) or [
        other for other in spellings if f"-{slug}-" in f"-{other}-" or f"-{other}-" in f"-{slug}-"
    ]
    return spellings[close[0]] if close else None


def _words(name: str) -> list[str]:
    letters = ""
    for character in unicodedata.normalize("NFKD", name.casefold()):
        # Only Latin letters lose their accents: in other scripts a mark makes another letter.
        if character in "'’" or (unicodedata.combining(character) and letters[-1:].isascii()):
            continue
        letters += character if unicodedata.category(character)[0] in "LNM" else " "
    return unicodedata.normalize("NFC", letters).lower().split()


MAX_TAGS = 64
MAX_TAG_LENGTH = 64


def checked_tags(typed: Iterable[str]) -> tuple[str, ...]:
    """A comma separates tags, and a leading # or another case makes no new one."""
    names = (" ".join(part.split()).lstrip("#") for each in typed for part in each.split(","))
    tags: dict[str, str] = {}
    for name in filter(None, names):
        tags.setdefault(name.casefold(), name)
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_TAG_LENGTH or not tag.isprintable() for tag in tags):
        raise Problem(
            f"A note takes up to {MAX_TAGS} tags of up to {MAX_TAG_LENGTH} printable characters.",
            "Use fewer or shorter ones.",
            code="bad_note",
        )
    return tuple(tags.values())
