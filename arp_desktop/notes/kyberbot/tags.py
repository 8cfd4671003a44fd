"""The tags that the owner gave a conversation, which the sleep cycle replaces with a model's."""

import msgspec
from msgspec.structs import replace

from arp_desktop.notes.kyberbot.rows import Row
from arp_desktop.notes.marks import marks_in_tags


class Tags(msgspec.Struct, frozen=True):
    """Of one timeline event. Stored as JSON, so renaming a field changes the format."""

    # None when they were replaced before we saw them.
    own: tuple[str, ...] | None
    # Seen on it since. The owner may have added one by hand, and tags are replaced again every week.
    restricting: tuple[str, ...] = ()


def tags_of(event: Row, kept: Tags | None) -> Tags:
    if not event.rewritten:
        return Tags(event.tags)
    kept = kept or Tags(None if _may_be_a_models(event) else event.tags)
    seen = (*kept.restricting, *(tag for tag in event.tags if marks_in_tags([tag])))
    return replace(kept, restricting=tuple(dict.fromkeys(seen)))


def merged(saved: Tags, now: Tags) -> Tags:
    """A backup's, with every tag that restricts on this computer."""
    seen = (*saved.restricting, *now.restricting, *(tag for tag in now.own or () if marks_in_tags([tag])))
    return Tags(now.own if saved.own is None else saved.own, tuple(dict.fromkeys(seen)))


def _may_be_a_models(event: Row) -> bool:
    """Rewriting only the summary stamps the event too. Retagging gives lower case, and adds the topics."""
    tags = set(event.tags)
    if not tags:
        return event.tags_json not in (None, "[]")
    return all(tag == tag.lower() for tag in tags) and tags >= {topic.lower() for topic in event.topics}
