"""What a note's front matter says of it: its project, tier, tags, date and names."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from arp_desktop.errors import Problem
from arp_desktop.notes.document import Finding, Kind, digest, on_note
from arp_desktop.notes.marks import marks_in_properties, plain, plain_set
from arp_desktop.notes.names import MAX_TAG_LENGTH, MAX_TAGS, checked_tags, project_slug
from arp_desktop.notes.readers.front_matter import Field
from arp_desktop.notes.readers.limits import refusal
from arp_desktop.policy.access import OPEN_TIERS, Tier, strictest
from arp_desktop.wording import storable

_SYNONYMS = {
    "projectid": "project",
    "dataclassification": "classification",
    "securityclassification": "classification",
    "tag": "tags",
    "filetags": "tags",
    "alias": "aliases",
    "roamaliases": "aliases",
    "createdat": "created",
    "datecreated": "created",
    "creationdate": "created",
}
_TIERS = {tier.value: tier for tier in Tier}
# Plans, customers and games have tiers too.
_RANK = re.compile(r"(?:tier |level |[a-z])?\d+|[a-z]|[iv]+")
_PLANS = plain_set(
    """free, basic, starter, standard, plus, pro, premium, ultimate, enterprise, business, core, paid, bronze,
    silver, gold, platinum, one, two, three"""
)
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#]*+)[^\[\]]*+\]\]")
_PLACEHOLDER = re.compile(r"\{\{|<%")
_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_NOTE_ID = re.compile(r"[0-9a-f-]{36}")


class Stated:
    def __init__(self, fields: list[Field]) -> None:
        self._fields = fields
        self._values: dict[str, list[str]] = {}
        for key, value, of_note in fields:
            if of_note and value.strip() and not _PLACEHOLDER.match(value):
                self._values.setdefault(_name(key), []).append(storable(value).replace("\0", "").strip())
        note_id = self.first("arpid")
        self.arp_id = note_id if note_id and _NOTE_ID.fullmatch(note_id) else None
        self.exported_private = bool(
            self.arp_id and self.first("private") == "true" and not self.first("project")
        )

    def first(self, name: str) -> str | None:
        return self._values[name][0] if name in self._values else None

    def marks(self) -> tuple[Finding, ...]:
        left_out = ("classification", "tier", "private" if self.exported_private else None)
        return marks_in_properties(
            (key, value) for key, value, _ in self._fields if _name(key) not in left_out
        )

    def project(self) -> tuple[str | None, list[Finding]]:
        names = [name for value in self._values.get("project", ()) for name in _listed(value)]
        names = [name.partition(" #")[0] for name in names]
        try:
            slugs = sorted({project_slug(name, ()) for name in names})
        except Problem:
            return None, [_doubt("has a project that is not a project's name", names)]
        if len(slugs) > 1:
            return None, [_doubt("names more than one project", slugs)]
        return next(iter(names), None), []

    def tier(self, strays: Iterable[Field]) -> tuple[Tier, list[Finding]]:
        own: set[Tier] = set()
        elsewhere: set[Tier] = set()
        findings: list[Finding] = []
        for key, value, of_note in (*self._fields, *strays):
            name = _name(key)
            if name not in ("classification", "tier"):
                continue
            said = plain(value)
            if said in _TIERS:
                (own if of_note else elsewhere).add(_TIERS[said])
            elif said and not (name == "tier" and (_RANK.fullmatch(said) or said in _PLANS)):
                findings.append(_doubt("has an unknown tier", [said]))
        stated = strictest(own) if own else Tier.INTERNAL
        tier = strictest([stated, *(elsewhere - OPEN_TIERS)])
        if tier is not stated:
            findings.append(on_note(f"marked classification: {tier}, in an unusual place"))
        elif len(own) > 1:
            findings.append(_doubt("names more than one tier", sorted(own)))
        return tier, findings

    def tags(self) -> tuple[str, ...]:
        if "tags" not in self._values:
            return ()
        tags = self._values["tags"]
        if not self.arp_id:
            tags = [tag for value in tags for tag in _listed(value)]
            tags = [
                part for tag in tags for part in (tag.split(":") if tag.startswith(":") else tag.split(" #"))
            ]
        try:
            return checked_tags(tags)
        except Problem:
            raise refusal(
                f"has more than {MAX_TAGS} tags, or one unprintable or over {MAX_TAG_LENGTH} characters"
            ) from None

    def aliases(self) -> list[str]:
        return [name for value in self._values.get("aliases", ()) for name in _listed(value)]

    def created_at(self) -> float | None:
        for written in filter(None, (self.first("created"), self.first("date"))):
            with suppress(ValueError, OverflowError, OSError):
                return max(datetime.fromisoformat(written).timestamp(), 0)
            with suppress(ValueError, OverflowError, OSError):
                if day := _DAY.search(written):
                    return max(datetime(int(day[1]), int(day[2]), int(day[3])).astimezone().timestamp(), 0)
        return None


@lru_cache(maxsize=1024)
def _name(key: str) -> str:
    name = plain(key.rpartition(".")[2]).replace(" ", "")
    return _SYNONYMS.get(name, name)


def _listed(value: str) -> list[str]:
    """`tea, [[Drinks/Coffee|beans]]` gives tea and Coffee."""
    unlinked = _WIKI_LINK.sub(lambda link: f",{link[1].rpartition('/')[2]},", value)
    return [name.strip() for name in unlinked.split(",") if name.strip(" #")]


def _doubt(reason: str, values: Iterable[str]) -> Finding:
    """The values may be secrets, so only the key depends on them."""
    return Finding(Kind.NOTE, reason, digest(reason, *values))
