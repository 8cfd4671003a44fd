"""Meeting obligations on an answer."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec

from arp_desktop.policy import obligations as duty
from arp_desktop.policy.obligations import Duty, Unmeetable, of_kind
from arp_desktop.protocol.encoding import Json

MAX_ANSWER_BYTES = 2 * 1024 * 1024

_IDENTIFIERS = {"id", "source_path", "timestamp", "date", "project_id", "classification"}
# These names hide nothing, and a peer needs them to read an answer.
_OWN_FIELDS = _IDENTIFIERS | {
    *("ok", "error", "reason", "result", "redactions_applied"),
    *("answer", "sources", "items", "item", "content", "title", "heading"),
}
_WORD = re.compile(r"\S+")

# Picks the part of a text to keep, within a number of words.
Cut = Callable[[str, int], str]


def check_meetable(duties: Sequence[Duty], *, on_text: bool) -> None:
    """So that a model is not run for an answer that could never leave."""
    for each in duties:
        if on_text and isinstance(each, duty.RedactFields | duty.KeepFields | duty.Aggregate):
            raise Unmeetable(f"The obligation {each.as_obligation().type} cannot be met on free text.")
        if isinstance(each, duty.RedactPattern):
            _compile(each.pattern)


def fulfil(answer: Json | str, duties: Sequence[Duty], recipient: str, cut: Cut | None = None) -> str:
    """The text that may be sent. Raises Unmeetable. Without `cut`, a long text keeps its start."""
    check_meetable(duties, on_text=isinstance(answer, str))
    text = (
        _on_text(answer, duties, recipient)
        if isinstance(answer, str)
        else _on_data(answer, duties, recipient, cut)
    )
    if any(len(text.encode()) > limit.max * 1_000_000 for limit in of_kind(duties, duty.MaxSize)):
        raise Unmeetable("The answer is larger than the obligation max_size_mb allows.")
    if len(text.encode()) > MAX_ANSWER_BYTES:
        raise Unmeetable(f"The answer is larger than {MAX_ANSWER_BYTES // 2**20} MiB.")
    return text


def _on_text(text: str, duties: Sequence[Duty], recipient: str) -> str:
    marks = f"\n\n[Shared with {recipient} over ARP]" if of_kind(duties, duty.Watermark) else ""
    marks += "\n\n[Not to be shared further]" if of_kind(duties, duty.NoSharing) else ""
    # A bot may have built the text from one that was marked already.
    return _shorten(redact_patterns(text.replace(marks, ""), duties), duties) + marks


def _on_data(whole: Json, duties: Sequence[Duty], recipient: str, cut: Cut | None) -> str:
    answer = whole
    for redaction in of_kind(duties, duty.RedactFields):
        for path in redaction.fields:
            answer = _without(answer, path.split("."))
    for keeping in of_kind(duties, duty.KeepFields):
        answer = _only(answer, {"ok", *(path.rpartition(".")[2] for path in keeping.allowlist)})
    if answer is not whole and "answer" in answer and isinstance(sources := answer.get("sources"), list):
        # A knowledge answer is its sources joined, so it would give back what they have lost.
        contents = [source.get("content") for source in sources if isinstance(source, dict)]
        answer = answer | {"answer": "\n\n".join(str(content) for content in contents if content)}
    if of_kind(duties, duty.RedactPattern):
        answer = _redact_data(answer, duties)
    if of_kind(duties, duty.Summarize):
        answer = _each_text(
            answer, lambda name, text: text if name in _IDENTIFIERS else _shorten(text, duties, cut)
        )
    if of_kind(duties, duty.Aggregate) and whole.get("ok", True):
        rows = next((value for value in whole.values() if isinstance(value, list)), [whole])
        answer = {"ok": True, "aggregate": "count", "count": len(rows)}
    if "redactions_applied" in whole:
        answer = answer | {"redactions_applied": answer != whole}
    if of_kind(duties, duty.Watermark):
        answer = answer | {"_watermark": {"shared_with": recipient}}
    if of_kind(duties, duty.NoSharing):
        answer = answer | {"_no_downstream_share": True}
    return msgspec.json.encode(answer).decode()


def _without(value: Any, path: list[str]) -> Any:
    """A path matches at any depth, and through lists."""
    if isinstance(value, list):
        return [_without(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {name: _without(item, path) for name, item in value.items() if [name] != path}
    if path[0] in kept:
        kept[path[0]] = _without(kept[path[0]], path[1:])
    return kept


def _only(value: Any, allowed: set[str]) -> Any:
    """Allowed fields, and the objects and lists that lead to them."""
    if isinstance(value, list):
        return [_only(item, allowed) for item in value if isinstance(item, dict | list)]
    return {
        name: _only(item, allowed) if _has_fields(item) or name not in allowed else item
        for name, item in value.items()
        if name in allowed or isinstance(item, dict | list)
    }


def _has_fields(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_has_fields, value)))


def _each_text(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    if isinstance(value, str):
        return change(name, value)
    if isinstance(value, list):
        return [_each_text(item, change, name) for item in value]
    if isinstance(value, dict):
        return {key: _each_text(item, change, key) for key, item in value.items()}
    return value


def _shorten(text: str, duties: Sequence[Duty], cut: Cut | None = None) -> str:
    for summary in of_kind(duties, duty.Summarize):
        if len(text) > summary.max_words:
            first_extra = next(islice(_WORD.finditer(text), summary.max_words, None), None)
            if first_extra:
                text = cut(text, summary.max_words) if cut else text[: first_extra.start()].rstrip() + "…"
    return text


def _redact_data(value: Any, duties: Sequence[Duty]) -> Any:
    """Redacts texts, field names and numbers. A number with a match becomes text."""
    if isinstance(value, list):
        return [_redact_data(item, duties) for item in value]
    if isinstance(value, dict):
        names = _distinct([name if name in _OWN_FIELDS else redact_patterns(name, duties) for name in value])
        return {name: _redact_data(item, duties) for name, item in zip(names, value.values(), strict=True)}
    if value is None or isinstance(value, bool):
        return value
    written = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    redacted = redact_patterns(written, duties)
    return value if redacted == written else redacted


def _distinct(names: list[str]) -> list[str]:
    """Numbers the repeats, so that fields which were redacted to one name keep their values."""
    taken, times, distinct = set(names), Counter[str](), []
    for name in names:
        times[name] += 1
        if times[name] > 1:
            while f"{name} ({times[name]})" in taken:
                times[name] += 1
            name = f"{name} ({times[name]})"
        distinct.append(name)
    return distinct


def redact_patterns(text: str, duties: Sequence[Duty]) -> str:
    for redaction in of_kind(duties, duty.RedactPattern):
        text = _compile(redaction.pattern).sub(lambda _, r=redaction: r.replacement, text)
    return text


@lru_cache(maxsize=64)
def _compile(pattern: str) -> Any:
    # Other people write these patterns, and RE2 cannot be made to backtrack for ever.
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        raise Unmeetable("The obligation redact_regex has a pattern that cannot be used.") from None
