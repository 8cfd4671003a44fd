"""A row of KyberBot's database."""

import re
from contextlib import suppress

import msgspec

# KyberBot's database keeps this much of a memory's text, and this much of the response.
TITLE_LENGTH = 100
RESPONSE_LENGTH = 2000
MOST_SEGMENTS = 101
SEGMENT = re.compile(r"/seg_(100|[1-9]?[0-9])\Z")

_decode_words = msgspec.json.Decoder(tuple[str, ...]).decode


class Row(msgspec.Struct, frozen=True):
    """A timeline event or, with no title, a fact."""

    number: int
    path: str
    timestamp: str
    project: str | None
    classification: object
    tags_json: str | None
    source_did: str | None
    connection_id: str | None
    text: str
    title: str | None
    # When the sleep cycle was last over this event, whose text and tags may since be a model's. That model
    # is shown related memories of any project and tier.
    rewritten: str | None = None
    topics_json: str | None = None
    parent: str | None = None
    superseded_by: int | None = None
    outdated: bool = False
    retracted: bool = False
    expires: bool = False

    @property
    def is_fact(self) -> bool:
        return self.title is None

    @property
    def note_id(self) -> str:
        return f"{'f' if self.is_fact else 'm'}{self.number}"

    @property
    def conversation(self) -> str:
        """Its conversation's id, from [<channel>/]<id> in a fact or channel://<channel>/<id>[/seg_<n>]."""
        if self.parent:
            return self.parent.rpartition("/")[2]
        if self.path.startswith("channel://"):
            return SEGMENT.sub("", self.path).rpartition("/")[2]
        return self.path

    @property
    def tags(self) -> tuple[str, ...]:
        return _words_in(self.tags_json)

    @property
    def topics(self) -> tuple[str, ...]:
        return _words_in(self.topics_json)

    @property
    def never_tagged(self) -> bool:
        """Whether KyberBot derived it while asleep. It copies no tags then, so their absence says nothing."""
        return self.path.startswith("fact://") and self.project is None and self.classification is None

    @property
    def always_private(self) -> bool:
        """Whether it is a fact from a rewritten summary, or an event known by a path on this computer."""
        return self.never_tagged or not (self.is_fact or self.path.startswith("channel://"))

    @property
    def retired(self) -> bool:
        return bool(self.outdated or self.retracted or self.superseded_by is not None)


def _words_in(listed: str | None) -> tuple[str, ...]:
    with suppress(ValueError):
        return _decode_words(listed or "[]")
    return ()
