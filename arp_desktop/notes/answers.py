"""The answer to a search, a read or a query, in KyberBot's shapes."""

from collections.abc import Sequence

from arp_desktop.notes.source import Passage, PermittedNotes
from arp_desktop.policy.access import Answer
from arp_desktop.policy.egress import fulfil
from arp_desktop.policy.requests import Lookup, Query, Read
from arp_desktop.protocol.encoding import Json


async def answer_lookup(request: Lookup, notes: PermittedNotes) -> Answer:
    """Raises Unmeetable when an obligation cannot be met."""
    passages = await notes.find(request)
    return notes.answer(fulfil(_shaped(request, passages), notes.access.obligations, notes.access.peer))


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
