"""Obligations: the kinds that this app knows, which of them bind a request, and meeting them on an answer."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from arp_desktop.policy.scopes import FORCES, with_implied
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.grant import RawObligation, ScopeSelection

Whole = Annotated[int, msgspec.Meta(ge=0, le=2**31)]

WINDOW_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+?)(?:_json)?\s*\}\}")
# Many scopes force these with the same parameters, so seeing one says nothing about where it came from.
_COMMONPLACE = {"require_principal_confirmation", "notify_principal", "insert_watermark", "audit_level"}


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


class Unmeetable(Exception):
    """An obligation cannot be read or met. The message is a sentence that names it and reveals no note."""


class Obligation(msgspec.Struct, frozen=True, tag_field="type"):
    """An obligation that we know, with its parameters filled in and checked."""

    def as_raw(self) -> RawObligation:
        params = msgspec.to_builtins(self)
        return RawObligation(params.pop("type"), params)


class RateLimit(Obligation, frozen=True, tag="rate_limit"):
    max: Whole
    window: Literal["second", "minute", "hour", "day"]
    # The action whose requests count, or "" for all on the connection.
    counts: str = ""


class Confirm(Obligation, frozen=True, tag="require_principal_confirmation"):
    max_age_seconds: Whole = 0


class Notify(Obligation, frozen=True, tag="notify_principal"):
    pass


class AuditLevel(Obligation, frozen=True, tag="audit_level"):
    level: str = "verbose"


class LogDisclosure(Obligation, frozen=True, tag="log_zk_disclosure"):
    pass


class Summarize(Obligation, frozen=True, tag="summarize_only"):
    max_words: Whole


class RedactFields(Obligation, frozen=True, tag="redact_fields"):
    fields: tuple[str, ...]


class KeepFields(Obligation, frozen=True, tag="redact_fields_except"):
    allowlist: tuple[str, ...]


class RedactPattern(Obligation, frozen=True, tag="redact_regex"):
    pattern: Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]
    replacement: Annotated[str, msgspec.Meta(max_length=100)] = "[redacted]"


class Aggregate(Obligation, frozen=True, tag="aggregate_only"):
    pass


class Watermark(Obligation, frozen=True, tag="insert_watermark"):
    pass


class NoSharing(Obligation, frozen=True, tag="no_downstream_share"):
    pass


class MaxSize(Obligation, frozen=True, tag="max_size_mb"):
    max: Annotated[float, msgspec.Meta(ge=0, le=2**31)]


# These can be met on data, and not on free text.
NEED_FIELDS = RedactFields | KeepFields | Aggregate

D = TypeVar("D", bound=Obligation)

_KINDS = {kind.__struct_config__.tag: kind for kind in Obligation.__subclasses__()}


def of_kind(obligations: Iterable[Obligation], kind: type[D]) -> list[D]:
    return [obligation for obligation in obligations if isinstance(obligation, kind)]


# Which obligations bind a request


@dataclass(frozen=True)
class ObligationList:
    """A list of obligations, and the scopes that explain some of them."""

    obligations: Sequence[RawObligation]
    scopes: Sequence[ScopeSelection]
    # The gateway's list also has those of the other direction, whose scopes it does not show.
    both_directions: bool = False


def obligations_for(action: str, source: ObligationList, defaults: Json) -> tuple[Obligation, ...]:
    """Picks from the list what binds this action, with its parameters filled in. Raises Unmeetable.

    An obligation binds the scope that forced it, and every scope when that is not known. `defaults` fills a
    placeholder that no scope does.
    """
    unexplained = list(source.obligations)
    obligations = []
    all_params = dict(defaults)
    for scope in with_implied(source.scopes):
        all_params |= scope.params
        for forced in FORCES.get(scope.id, ()):
            filled = _fill(forced, defaults | scope.params)
            found = next((each for each in unexplained if each in (forced, filled)), None)
            if found is not None:
                unexplained.remove(found)
                obligations += [_read(filled, counts=action)] if scope.id == action else []
    if source.both_directions and len(unexplained) > 1:
        unexplained = _without_other_direction(unexplained, action)
    for raw in unexplained:
        forcers = scopes_forcing(raw) if source.both_directions else set()
        if not forcers or action in forcers:
            obligations.append(_read(_fill(raw, all_params), counts=action if forcers else ""))
    return tuple(dict.fromkeys(obligations))


# What each scope forces, and that with what its implied scopes force. Those that force most come first.
_TRACES = [
    (own, [each for s in with_implied([ScopeSelection(scope)]) for each in FORCES.get(s.id, ())])
    for scope, own in sorted(FORCES.items(), key=lambda each: -len(each[1]))
]


def _without_other_direction(listed: list[RawObligation], action: str) -> list[RawObligation]:
    """Leaves out what the scopes of the unlisted half forced, known by the trace that each leaves.

    That trace is the scope's own obligations in a row, with those of the scopes that it implies somewhere
    in the list. A single obligation is no trace: an owner may have added it to bind everything.
    """
    left = list(listed)
    for own, trace in _TRACES:
        if len(trace) < 2 or not all(each in listed for each in trace):
            continue
        for start in range(len(left)):
            if tuple(left[start : start + len(own)]) == own:
                left[start : start + len(own)] = [each for each in own if each in FORCES.get(action, ())]
                break
    return left


def scopes_forcing(raw: RawObligation) -> set[str]:
    """Returns the scopes that may have put it in a list, or none where that cannot be told."""
    if raw.type in _COMMONPLACE:
        return set()
    return {scope for scope, forced in FORCES.items() if raw in forced}


def _fill(raw: RawObligation, params: Json) -> RawObligation:
    """Replaces each parameter that is a {{placeholder}} with its value, where `params` has one."""

    def filled(value: Any) -> Any:
        placeholder = _PLACEHOLDER.fullmatch(value) if isinstance(value, str) else None
        return params.get(placeholder[1], value) if placeholder else value

    return RawObligation(raw.type, {name: filled(value) for name, value in raw.params.items()})


def _read(raw: RawObligation, counts: str) -> Obligation:
    """Checks its type and parameters, and returns it as its own class. Raises Unmeetable."""
    kind = _KINDS.get(raw.type)
    if kind is None:
        raise Unmeetable(f"The obligation {raw.type[:60]!r} is not one that this app knows.")
    # The official SDK calls the allowlist "fields".
    params = {"allowlist": raw.params.get("fields")} | raw.params
    try:
        if any(isinstance(value, str) and _PLACEHOLDER.fullmatch(value) for value in params.values()):
            raise Unmeetable(f"The obligation {raw.type} has a placeholder that no scope fills.")
        return msgspec.convert(params | {"type": raw.type, "counts": counts}, kind, strict=False)
    except msgspec.ValidationError:
        raise Unmeetable(f"The obligation {raw.type} has parameters that cannot be read.") from None


# Meeting them on an answer


def check_meetable(obligations: Sequence[Obligation], *, on_text: bool) -> None:
    """Raises Unmeetable for what no answer could meet, so that a model is not run for nothing."""
    for each in obligations:
        if on_text and isinstance(each, NEED_FIELDS):
            raise Unmeetable(f"The obligation {each.as_raw().type} cannot be met on free text.")
        if isinstance(each, RedactPattern):
            _compile(each.pattern)


def fulfil(
    answer: Json | str, obligations: Sequence[Obligation], recipient: str, cut: Cut | None = None
) -> str:
    """Meets the obligations on an answer, and returns the text that may be sent. Raises Unmeetable.

    Without `cut`, a text that is too long keeps its start.
    """
    check_meetable(obligations, on_text=isinstance(answer, str))
    text = (
        _on_text(answer, obligations, recipient)
        if isinstance(answer, str)
        else _on_data(answer, obligations, recipient, cut)
    )
    if any(len(text.encode()) > limit.max * 1_000_000 for limit in of_kind(obligations, MaxSize)):
        raise Unmeetable("The answer is larger than the obligation max_size_mb allows.")
    if len(text.encode()) > MAX_ANSWER_BYTES:
        raise Unmeetable(f"The answer is larger than {MAX_ANSWER_BYTES // 2**20} MiB.")
    return text


def redact_patterns(text: str, obligations: Sequence[Obligation]) -> str:
    for redaction in of_kind(obligations, RedactPattern):
        text = _compile(redaction.pattern).sub(lambda _, r=redaction: r.replacement, text)
    return text


def _on_text(text: str, obligations: Sequence[Obligation], recipient: str) -> str:
    marks = f"\n\n[Shared with {recipient} over ARP]" if of_kind(obligations, Watermark) else ""
    marks += "\n\n[Not to be shared further]" if of_kind(obligations, NoSharing) else ""
    # A bot may have built the text from one that was marked already.
    return _shorten(redact_patterns(text.replace(marks, ""), obligations), obligations) + marks


def _on_data(whole: Json, obligations: Sequence[Obligation], recipient: str, cut: Cut | None) -> str:
    answer = whole
    for redaction in of_kind(obligations, RedactFields):
        for path in redaction.fields:
            answer = _without(answer, path.split("."))
    for keeping in of_kind(obligations, KeepFields):
        answer = _only(answer, {"ok", *(path.rpartition(".")[2] for path in keeping.allowlist)})
    if answer is not whole and "answer" in answer and isinstance(sources := answer.get("sources"), list):
        # A knowledge answer is its sources joined, so it would give back what they have lost.
        contents = [source.get("content") for source in sources if isinstance(source, dict)]
        answer = answer | {"answer": "\n\n".join(str(content) for content in contents if content)}
    if of_kind(obligations, RedactPattern):
        answer = _redact_data(answer, obligations)
    if of_kind(obligations, Summarize):
        answer = _each_text(
            answer, lambda name, text: text if name in _IDENTIFIERS else _shorten(text, obligations, cut)
        )
    if of_kind(obligations, Aggregate) and whole.get("ok", True):
        rows = next((value for value in whole.values() if isinstance(value, list)), [whole])
        answer = {"ok": True, "aggregate": "count", "count": len(rows)}
    if "redactions_applied" in whole:
        answer = answer | {"redactions_applied": answer != whole}
    if of_kind(obligations, Watermark):
        answer = answer | {"_watermark": {"shared_with": recipient}}
    if of_kind(obligations, NoSharing):
        answer = answer | {"_no_downstream_share": True}
    return msgspec.json.encode(answer).decode()


def _without(value: Any, path: list[str]) -> Any:
    """Removes the field at `path`, which matches at any depth and through lists."""
    if isinstance(value, list):
        return [_without(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {name: _without(item, path) for name, item in value.items() if [name] != path}
    if path[0] in kept:
        kept[path[0]] = _without(kept[path[0]], path[1:])
    return kept


def _only(value: Any, allowed: set[str]) -> Any:
    """Keeps the allowed fields, and the objects and lists that lead to them."""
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


def _shorten(text: str, obligations: Sequence[Obligation], cut: Cut | None = None) -> str:
    for summary in of_kind(obligations, Summarize):
        if len(text) > summary.max_words:
            first_extra = next(islice(_WORD.finditer(text), summary.max_words, None), None)
            if first_extra:
                text = cut(text, summary.max_words) if cut else text[: first_extra.start()].rstrip() + "…"
    return text


def _redact_data(value: Any, obligations: Sequence[Obligation]) -> Any:
    """Redacts texts, field names and numbers. A number with a match becomes text."""
    if isinstance(value, list):
        return [_redact_data(item, obligations) for item in value]
    if isinstance(value, dict):
        names = _distinct(
            [name if name in _OWN_FIELDS else redact_patterns(name, obligations) for name in value]
        )
        return {
            name: _redact_data(item, obligations) for name, item in zip(names, value.values(), strict=True)
        }
    if value is None or isinstance(value, bool):
        return value
    written = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    redacted = redact_patterns(written, obligations)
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
