"""Which addresses behind a note's links may leave. A reader sees only the words of a link."""

import re
from urllib.parse import unquote

_WEB_ADDRESS = re.compile(r"\s*+<?(https?://([^\s<>]++))", re.IGNORECASE)
_LONGEST = 300
# A query, also after a #, a user's name, or a video call, whose code is made of short groups of letters.
_MAY_LET_IN = re.compile(r"[?=@]|^meet\.", re.IGNORECASE)
_PART = re.compile(r"[^\W_]++")
# As in "v2", "2024", "README", "1password" and "FirstBoot".
_READABLE = re.compile(r".{1,4}|\d{5,6}|\d?(?:[A-Z]{2,12}+|(?:[A-Z]?[^\W\dA-Z]{3,24}+){1,4}+)\d{0,4}")
_UNSPEAKABLE = re.compile(r"[b-df-hj-np-tv-xz]{6}", re.IGNORECASE)


def shareable_address(target: str) -> str:
    """Empty unless it is on the web and made of plain words.

    A path tells where things lie on this machine. An address that nobody could guess is often all that it
    takes to open a document or join a call.
    """
    found = _WEB_ADDRESS.match(target)
    if not found or len(found[1]) > _LONGEST or _MAY_LET_IN.search(found[2]):
        return ""
    host, _, path = unquote(found[2]).partition("/")
    parts = _PART.findall(f"{host} {path}")
    return found[1] if all(map(_READABLE.fullmatch, parts)) and not _UNSPEAKABLE.search(path) else ""
