"""The hash chain of an audit log, in the official format."""

import hashlib
from collections.abc import Iterable

import rfc8785

from arp_desktop.protocol.encoding import Json

FIRST_PREV_HASH = "sha256:" + "0" * 64

_HASHED_FIELDS = (
    "seq",
    "timestamp",
    "msg_id",
    "decision",
    "policies_fired",
    "obligations",
    "spend_delta_cents",
    "reason",
    "prev_hash",
)


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def self_hash(entry: Json) -> str:
    return digest(rfc8785.dumps({name: entry.get(name) for name in _HASHED_FIELDS}))


def first_altered(entries: Iterable[Json], start: int = 0, previous: str = FIRST_PREV_HASH) -> int | None:
    """Checks a chain, oldest first. Returns the seq of the first entry that does not fit, if any.

    To check only a later part, give its `start` and the hash of the entry before it.
    """
    for seq, entry in enumerate(entries, start):
        try:
            if (entry["seq"], entry["prev_hash"], entry["self_hash"]) != (seq, previous, self_hash(entry)):
                return seq
        except (KeyError, rfc8785.CanonicalizationError):
            return seq
        previous = entry["self_hash"]
    return None
