"""One of KyberBot's memories: its labels, and what of it may leave."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from arp_desktop.control.notes import Part
from arp_desktop.errors import Problem
from arp_desktop.notes.document import Document, Finding, Kind, in_force, in_parts, on_note, without_held
from arp_desktop.notes.kyberbot.originals import Original, original_of
from arp_desktop.notes.kyberbot.overrides import Kept, Override
from arp_desktop.notes.kyberbot.rows import Row
from arp_desktop.notes.kyberbot.tags import Tags, tags_of
from arp_desktop.notes.marks import marks_in_tags
from arp_desktop.notes.model import Hold, Note
from arp_desktop.notes.readers import read_typed
from arp_desktop.policy.access import OPEN_TIERS, EffectiveLabels, Tier, strictest
from arp_desktop.protocol.encoding import within_calendar

COPIED_SUMMARY = "it was copied from a summary that KyberBot rewrote, which may quote other memories"
TAGS_LOST = "KyberBot replaced its tags, and you may have tagged it private"

_AFTER_SENTENCE = re.compile(r"(?<=[.!?]) ")
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Memory:
    """One conversation and the facts drawn from it. Its events come first."""

    conversation: str
    rows: Sequence[Row]
    kept: Kept
    # 0.1.0 made it by remembering another again, whose summary the sleep cycle may have rewritten by then.
    copies_a_summary: bool = False

    @property
    def override(self) -> Override:
        return self.kept.override

    @cached_property
    def stored_labels(self) -> EffectiveLabels:
        """The labels in KyberBot's database. Where rows disagree the stricter wins; two projects are none."""
        tagged = [row for row in self.rows if not row.never_tagged] or self.rows
        projects = {row.project or None for row in tagged}
        tier = strictest(Tier.of(row.classification) for row in tagged)
        return EffectiveLabels(projects.pop() if len(projects) == 1 else None, tier)

    @cached_property
    def shareable_at_all(self) -> bool:
        """Whether it is in a project and not hidden. Only then is it searched for secrets and marks."""
        return bool(self.override.apply(self.stored_labels).project) and not self.override.hidden

    @cached_property
    def originals(self) -> dict[Row, Original]:
        return {
            row: original_of(row, self.kept.originals.get(row.path)) for row in self.rows if not row.is_fact
        }

    @cached_property
    def tags(self) -> tuple[str, ...]:
        """The owner's tags, and any that restricts whoever wrote it, since the sleep cycle replaces tags."""
        own = [tag for each in self._tags for tag in each.own or ()]
        anyones = dict.fromkeys((*own, *(tag for each in self._tags for tag in each.restricting)))
        restricting = [tag for tag in anyones if marks_in_tags([tag])]
        return tuple(
            dict.fromkeys((*(own if self.override.tags is None else self.override.tags), *restricting))
        )

    @cached_property
    def _tags(self) -> list[Tags]:
        return [tags_of(row, self.kept.tags.get(row.path)) for row in self.rows]

    @property
    def _tags_are_lost(self) -> bool:
        """A fact that was drawn while remembering got the same tags, and the sleep cycle leaves those."""
        has_such_a_fact = any(row.path.startswith("realtime://") for row in self.rows)
        return not has_such_a_fact and any(each.own is None for each in self._tags)

    @cached_property
    def stated_tier(self) -> Tier:
        """The guarded tier that its text gives itself, else the most open."""
        stated = (document.tier for document in self._documents.values() if document.tier not in OPEN_TIERS)
        return strictest((Tier.PUBLIC, *stated))

    def labels_of(self, row: Row) -> EffectiveLabels:
        """A row's labels, without regard to any fact that has replaced it."""
        if row.always_private:
            return replace(self.override.apply(self.stored_labels), project=None)
        return replace(self.override.apply(self.stored_labels), tier=self._tier, held=bool(self._marks))

    def note(self, rows: Sequence[Row], effective_labels: EffectiveLabels) -> Note:
        """Join rows that have the same labels into one note."""
        holds: list[Hold] = []
        shareable: list[str] = []
        if effective_labels.project and self.shareable_at_all:
            holds += (Hold(mark.reason, mark.key) for mark in self._marks)
            holds += (hold for row in rows for hold in self._held_paragraphs(row))
            # A fact may say in other words what its conversation keeps back.
            leaving = [row for row in rows if not (row.is_fact and self._keeps_words_back)]
            shareable += (self._shareable(row) for row in leaving if not effective_labels.held)
        return Note(
            id=rows[0].note_id,
            text=_without_repeats([self._text(row) for row in rows]),
            shareable=_without_repeats(shareable),
            holds=tuple(
                replace(each, kept=each.key in self.override.kept_held) for each in dict.fromkeys(holds)
            ),
            source_paths=tuple(row.path for row in rows),
            effective_labels=effective_labels,
            tags=self.tags,
            created_at=seconds(rows[0].timestamp),
            source_did=next((row.source_did for row in self.rows if row.source_did), None),
            connection_id=next((row.connection_id for row in self.rows if row.connection_id), None),
        )

    def parts(self, note: Note) -> list[Part]:
        """What a reader sees of one of its notes, row after row, without what only repeats."""
        if not (note.effective_labels.project and self.shareable_at_all):
            return [Part(note.text)]
        parts: list[Part] = []
        for row in (row for row in self.rows if row.path in note.source_paths):
            visible = self._documents[row].visible
            if " ".join(visible.split()) in " ".join("".join(part.text for part in parts).split()):
                continue
            if row.is_fact and self._keeps_words_back:
                parts.append(Part(visible, ("it may repeat what its conversation keeps back",)))
            else:
                parts += in_parts(visible, self._held(row))
            parts.append(Part("\n\n"))
        return parts

    def _text(self, row: Row) -> str:
        return self.originals.get(row, row).text

    @cached_property
    def _documents(self) -> dict[Row, Document]:
        return {
            row: _read_recovered(self._text(row))
            if row in self.originals and self.originals[row].recovered
            else _read(self._text(row))
            for row in self.rows
            if self.shareable_at_all and not row.always_private
        }

    @cached_property
    def _tier(self) -> Tier:
        return strictest((self.override.apply(self.stored_labels).tier, self.stated_tier))

    @cached_property
    def _marks(self) -> tuple[Finding, ...]:
        """The findings, in any row, that hold back the whole memory."""
        if not self.shareable_at_all:
            return ()
        found = [each for document in self._documents.values() for each in document.findings if not each.span]
        found += marks_in_tags(self.tags)
        found += [on_note(COPIED_SUMMARY)] if self.copies_a_summary else []
        found += [on_note(TAGS_LOST)] if self._tags_are_lost else []
        return in_force(dict.fromkeys(found), self._tier, self.kept.released)

    @cached_property
    def _keeps_words_back(self) -> bool:
        """Whether the conversation has a held paragraph, or words that a reader does not see."""
        return any(
            self._held(event) or set(_WORD.findall(document.text)) - set(_WORD.findall(document.visible))
            for event, document in self._documents.items()
            if not event.is_fact
        )

    def _held(self, row: Row) -> tuple[Finding, ...]:
        paragraphs = (finding for finding in self._documents[row].findings if finding.span)
        return in_force(paragraphs, self._tier, self.kept.released)

    def _held_paragraphs(self, row: Row) -> list[Hold]:
        visible = self._documents[row].visible
        return [
            Hold(each.reason, each.key, visible[slice(*each.span)]) for each in self._held(row) if each.span
        ]

    def _shareable(self, row: Row) -> str:
        return without_held(self._documents[row].visible, self._held(row))


def seconds(timestamp: str) -> float:
    with suppress(ValueError, OverflowError, OSError):
        return within_calendar(datetime.fromisoformat(timestamp).timestamp())
    return 0


def _read(text: str) -> Document:
    try:
        return read_typed(text)
    except Problem:
        return Document(text=text, visible="")


def _read_recovered(text: str) -> Document:
    """Read a text that lost its line breaks both as it is and a sentence to a line, taking the stricter.

    Marks and some comments count only at the start of a line.
    """
    readings = _read(text), _read(_AFTER_SENTENCE.sub("\n\n", text))
    stricter = min(readings, key=_words_seen)
    marks = (finding for reading in readings for finding in reading.findings if not finding.span)
    tier = strictest(reading.tier for reading in readings)
    return replace(stricter, findings=(*stricter.findings, *marks), tier=tier)


def _words_seen(reading: Document) -> tuple[int, int]:
    """Now, and once the owner has released any unclosed text."""
    unclosed = (finding for finding in reading.findings if finding.kind is Kind.UNCLOSED)
    return len(_WORD.findall(without_held(reading.visible, unclosed))), len(_WORD.findall(reading.visible))


def _without_repeats(parts: Sequence[str]) -> str:
    text = ""
    for part in parts:
        if " ".join(part.split()) not in " ".join(text.split()):
            text = f"{text}\n\n{part}".strip()
    return text
