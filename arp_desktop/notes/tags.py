"""A note's tags."""

from collections.abc import Iterable

from arp_desktop.errors import Problem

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
