"""A note's project, tier and tags: what the owner typed, what its file says, and which of the two wins."""

from collections.abc import Collection

import msgspec
from msgspec.structs import astuple, replace

from arp_desktop.control.notes import Relabel
from arp_desktop.errors import Problem
from arp_desktop.notes.marks import marks_in_tags
from arp_desktop.notes.model import Labels
from arp_desktop.notes.names import checked_tags as checked_tags
from arp_desktop.notes.names import project_slug, similar_project
from arp_desktop.policy.access import OPEN_TIERS, Tier, strictest

MAX_NOTE_LENGTH = 250_000


def checked_text(text: str) -> str:
    if not text.strip():
        raise Problem("The note is empty.", "Give it some text.", code="bad_note")
    if len(text) > MAX_NOTE_LENGTH:
        raise Problem(f"The note has more than {MAX_NOTE_LENGTH:,} characters.", "Split it.", code="bad_note")
    if "\0" in text:
        raise Problem("The note is not plain text.", "Save it as UTF-8 text.", code="bad_note")
    return text.replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()


def relabelled(labels: Labels, change: Relabel, projects: Collection[str]) -> Labels:
    if change.private and change.project is not None:
        raise Problem("A note cannot be both private and in a project.", "Choose one.", code="usage")
    project = labels.project if change.project is None else project_slug(change.project, projects)
    tags = labels.tags if change.tags is None else checked_tags(change.tags)
    if change.add_tags:
        tags = checked_tags((*tags, *change.add_tags))
    removed = {tag.casefold() for tag in checked_tags(change.remove_tags)}
    return Labels(
        None if change.private else project,
        Tier(change.tier or labels.tier),
        tuple(tag for tag in tags if tag.casefold() not in removed),
    )


def hint_for(typed: str | None, projects: Collection[str]) -> str:
    if typed is None:
        return ""
    slug = project_slug(typed, projects)
    similar = similar_project(slug, projects)
    return f"{slug} is a new project. Did you mean {similar}?" if similar else ""


class Retags(msgspec.Struct, frozen=True, omit_defaults=True):
    private: bool = False
    project: str | None = None
    tier: Tier | None = None
    added_tags: tuple[str, ...] = ()
    removed_tags: tuple[str, ...] = ()

    @property
    def restrict(self) -> bool:
        """Whether they keep the note from someone who would otherwise get it."""
        guarded = self.tier is not None and self.tier not in OPEN_TIERS
        return self.private or bool(self.project) or guarded or bool(marks_in_tags(self.added_tags))


class Labelling(msgspec.Struct, frozen=True, omit_defaults=True):
    """Stored as JSON."""

    # By the file's front matter.
    stated: Labels = Labels()
    # By that and its folder or import, or as they were typed.
    given: Labels = Labels()
    retags: Retags = Retags()

    @property
    def labels(self) -> Labels:
        given, retags = self.given, self.retags
        if retags == Retags():
            return given
        kept = (tag for tag in given.tags if tag.casefold() not in retags.removed_tags)
        return Labels(
            None if retags.private else retags.project or given.project,
            retags.tier or given.tier,
            tuple({tag.casefold(): tag for tag in (*kept, *retags.added_tags)}.values()),
        )

    def retagged(self, to: Labels) -> "Labelling":
        """Going back to what was given ends a retag, so the note follows its file again."""
        now, given, retags = self.labels, self.given, self.retags
        if to.project != now.project:
            differs = to.project != given.project
            retags = replace(
                retags, private=differs and not to.project, project=to.project if differs else None
            )
        if to.tier != now.tier:
            retags = replace(retags, tier=None if to.tier == given.tier else to.tier)
        if to.tags != now.tags:
            wanted = {tag.casefold() for tag in to.tags}
            retags = replace(
                retags,
                added_tags=tuple(tag for tag in to.tags if tag not in given.tags),
                removed_tags=tuple(tag.casefold() for tag in given.tags if tag.casefold() not in wanted),
            )
        return replace(self, retags=retags)

    def restated(self, stated: Labels) -> Labels:
        """The given labels, with only what has changed in the front matter changed."""
        parts = zip(astuple(self.given), astuple(self.stated), astuple(stated), strict=True)
        return Labels(*(given if old == new else new for given, old, new in parts))

    def read_again(self, stated: Labels, given: Labels) -> "Labelling":
        """Retags survive. Where the file has since moved against one, the stricter of the two wins."""
        retags = self.retags
        left_its_project = self.given.project and not given.project
        names_another = stated.project not in (self.stated.project, retags.project)
        if retags.project and (left_its_project or names_another):
            retags = replace(retags, private=True, project=None)
        if retags.tier and given.tier != self.given.tier:
            retags = replace(retags, tier=strictest((retags.tier, given.tier)))
        return Labelling(stated, given, retags)

    def only_narrowing(self) -> "Labelling":
        """For a file that may be another than the one that was retagged."""
        retags = self.retags
        return replace(
            self,
            retags=Retags(
                private=retags.private or retags.project not in (None, self.given.project),
                tier=retags.tier and strictest((retags.tier, self.given.tier)),
                added_tags=retags.added_tags,
            ),
        )
