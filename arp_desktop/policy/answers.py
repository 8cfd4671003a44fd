"""A typed answer, in KyberBot's shapes, built from the notes that may leave and from nothing else."""

from collections.abc import Sequence

from arp_desktop.policy.requests import Lookup, Query, Read
from arp_desktop.policy.tiers import Hit
from arp_desktop.protocol.encoding import Json

_CHARACTERS_PER_TOKEN = 4
_MOST_SOURCES = 10


def choose(request: Lookup, hits: Sequence[Hit]) -> list[Hit]:
    """As many as the request has room for."""
    if isinstance(request, Read):
        return [hit for hit in hits if hit.source_path == request.source_path][:1]
    if not isinstance(request, Query):
        return list(hits[: request.most_results])
    room = request.max_tokens * _CHARACTERS_PER_TOKEN
    chosen: list[Hit] = []
    for hit in hits:
        if len(hit.content) <= room and len(chosen) < _MOST_SOURCES:
            chosen.append(hit)
            room -= len(hit.content) + len("\n\n")
    return chosen


def build_answer(request: Lookup, hits: Sequence[Hit]) -> Json:
    if isinstance(request, Query):
        sources = [
            {"source_path": hit.source_path, "content": hit.content, "project_id": request.project}
            for hit in hits
        ]
        found: Json = {"answer": "\n\n".join(hit.content for hit in hits), "sources": sources}
    elif not isinstance(request, Read):
        found = {"items": [_item(hit, request.project) for hit in hits]}
    elif hits:
        found = {"item": _item(hits[0], request.project)}
    else:
        return {
            "ok": False,
            "error": "not_found",
            "reason": "No note has that source_path in this collection.",
        }
    return {"ok": True, **found, "redactions_applied": False}


def _item(hit: Hit, project: str) -> Json:
    return {
        "id": hit.id,
        "content": hit.content,
        "source_path": hit.source_path,
        "timestamp": hit.timestamp,
        "project_id": project,
        "classification": hit.placement and hit.placement.tier.value,
    }
