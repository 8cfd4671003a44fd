"""Text, tags and projects as the owner gives them."""

from collections.abc import Collection

from arp_desktop.control.notes import Relabel
from arp_desktop.errors import Problem
from arp_desktop.notes.model import Labels
from arp_desktop.notes.projects import project_slug, similar_project
from arp_desktop.notes.tags import checked_tags as checked_tags
from arp_desktop.policy.access import Tier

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
