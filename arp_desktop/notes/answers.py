"""The answer to a search, a read or a query, in KyberBot's shapes."""

from collections.abc import Sequence

from msgspec.structs import replace

from arp_desktop.notes.passages import excerpt
from arp_desktop.notes.source import Passage, PermittedNotes
from arp_desktop.policy.access import Answer
from arp_desktop.policy.obligations import RedactFields, fulfil, of_kind
from arp_desktop.policy.requests import Lookup, Query, Read
from arp_desktop.protocol.encoding import Json


async def answer_lookup(request: Lookup, notes: PermittedNotes) -> Answer:
    """Raises Unmeetable when an obligation cannot be met."""
    passages = await notes.find(request)
    access, question = notes.access, "" if isinstance(request, Read) else request.query
    if any(
        "content" in path.split(".")
        for each in of_kind(access.obligations, RedactFields)
        for path in each.fields
    ):
        # A title and a heading are part of the note's text.
        passages = [replace(passage, title="", heading="") for passage in passages]

    def cut(text: str, max_words: int) -> str:
        return excerpt(text, question, max_words=max_words)

    return notes.answer(
        fulfil(_shaped(request, passages), access.obligations, access.peer, cut if question else None)
    )


def _shaped(request: Lookup, passages: Sequence[Passage]) -> Json:
    if isinstance(request, Query):
        sources = [_source(passage, request.project) for passage in passages]
        found: Json = {"answer": "\n\n".join(passage.text for passage in passages), "sources": sources}
    elif not isinstance(request, Read):
        found = {"items": [_item(passage, request.project) for passage in passages]}
    elif passages:
        found = {"item": _item(passages[0], request.project)}
    else:
        return {
            "ok": False,
            "error": "not_found",
            "reason": "No note has that source_path in this collection.",
        }
    return {"ok": True, **found, "redactions_applied": False}


def _source(passage: Passage, project: str) -> Json:
    return {
        "source_path": passage.note.path,
        "content": passage.text,
        "title": passage.title,
        "heading": passage.heading,
        "date": passage.timestamp[: len("2026-01-31")],
        "project_id": project,
    }


def _item(passage: Passage, project: str) -> Json:
    return {
        "id": passage.id,
        **_source(passage, project),
        "timestamp": passage.timestamp,
        "classification": passage.placement and passage.placement.tier.value,
    }
