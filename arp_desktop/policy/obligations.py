"""Which of a connection's obligations bind a request, and what each demands."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from arp_desktop.policy.scope_effects import FORCES, with_implied
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.grant import Obligation, ScopeSelection

Whole = Annotated[int, msgspec.Meta(ge=0, le=2**31)]

WINDOW_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+?)(?:_json)?\s*\}\}")
# Many scopes force these with the same parameters, so seeing one says nothing about where it came from.
_COMMONPLACE = {"require_principal_confirmation", "notify_principal", "insert_watermark", "audit_level"}


class Unmeetable(Exception):
    """Its message is a sentence that names the obligation and reveals no note."""


class Duty(msgspec.Struct, frozen=True, tag_field="type"):
    """An obligation that we know, with its parameters filled in and checked."""

    def as_obligation(self) -> Obligation:
        params = msgspec.to_builtins(self)
        return Obligation(params.pop("type"), params)


class RateLimit(Duty, frozen=True, tag="rate_limit"):
    max: Whole
    window: Literal["second", "minute", "hour", "day"]
    # The action whose requests count, or "" for all on the connection.
    counts: str = ""


class Confirm(Duty, frozen=True, tag="require_principal_confirmation"):
    max_age_seconds: Whole = 0


class Notify(Duty, frozen=True, tag="notify_principal"):
    pass


class AuditLevel(Duty, frozen=True, tag="audit_level"):
    level: str = "verbose"


class LogDisclosure(Duty, frozen=True, tag="log_zk_disclosure"):
    pass


class Summarize(Duty, frozen=True, tag="summarize_only"):
    max_words: Whole


class RedactFields(Duty, frozen=True, tag="redact_fields"):
    fields: tuple[str, ...]


class KeepFields(Duty, frozen=True, tag="redact_fields_except"):
    allowlist: tuple[str, ...]


class RedactPattern(Duty, frozen=True, tag="redact_regex"):
    pattern: Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]
    replacement: Annotated[str, msgspec.Meta(max_length=100)] = "[redacted]"


class Aggregate(Duty, frozen=True, tag="aggregate_only"):
    pass


class Watermark(Duty, frozen=True, tag="insert_watermark"):
    pass


class NoSharing(Duty, frozen=True, tag="no_downstream_share"):
    pass


class MaxSize(Duty, frozen=True, tag="max_size_mb"):
    max: Annotated[float, msgspec.Meta(ge=0, le=2**31)]


D = TypeVar("D", bound=Duty)

_KINDS = {kind.__struct_config__.tag: kind for kind in Duty.__subclasses__()}


@dataclass(frozen=True)
class Source:
    """A list of obligations, and the scopes that explain some of them."""

    obligations: Sequence[Obligation]
    scopes: Sequence[ScopeSelection]
    # The gateway's list also has those of the other direction, whose scopes it does not show.
    both_directions: bool = False


def duties_for(action: str, source: Source, defaults: Json) -> tuple[Duty, ...]:
    """An obligation binds the scope that forced it, and every scope when that is not known.

    `defaults` fills a placeholder that no scope does. Raises Unmeetable.
    """
    unexplained = list(source.obligations)
    duties = []
    all_params = dict(defaults)
    for scope in with_implied(source.scopes):
        all_params |= scope.params
        for forced in FORCES.get(scope.id, ()):
            filled = _fill(forced, defaults | scope.params)
            found = next((each for each in unexplained if each in (forced, filled)), None)
            if found is not None:
                unexplained.remove(found)
                duties += [_duty(filled, counts=action)] if scope.id == action else []
    if source.both_directions:
        unexplained = _less_other_scopes(unexplained, action)
    for obligation in unexplained:
        forcers = _forcers(obligation) if source.both_directions else set()
        if not forcers or action in forcers:
            duties.append(_duty(_fill(obligation, all_params), counts=action if forcers else ""))
    return tuple(dict.fromkeys(duties))


def of_kind(duties: Iterable[Duty], kind: type[D]) -> list[D]:
    return [duty for duty in duties if isinstance(duty, kind)]


def _less_other_scopes(obligations: list[Obligation], action: str) -> list[Obligation]:
    """Leaves out what the scopes of the unlisted half forced, known by the trace that each leaves.

    That trace is the scope's own obligations in a row, with those of the scopes that it implies somewhere
    in the list. A single obligation is no trace: an owner may have added it to bind everything.
    """
    left = list(obligations)
    for scope, own in sorted(FORCES.items(), key=lambda each: -len(each[1])):
        trace = [each for s in with_implied([ScopeSelection(scope)]) for each in FORCES.get(s.id, ())]
        if len(trace) < 2 or not all(each in obligations for each in trace):
            continue
        for start in range(len(left)):
            if tuple(left[start : start + len(own)]) == own:
                left[start : start + len(own)] = [each for each in own if each in FORCES.get(action, ())]
                break
    return left


def _forcers(obligation: Obligation) -> set[str]:
    if obligation.type in _COMMONPLACE:
        return set()
    return {scope for scope, forced in FORCES.items() if obligation in forced}


def _fill(obligation: Obligation, params: Json) -> Obligation:
    def filled(value: Any) -> Any:
        placeholder = _PLACEHOLDER.fullmatch(value) if isinstance(value, str) else None
        return params.get(placeholder[1], value) if placeholder else value

    return Obligation(obligation.type, {name: filled(value) for name, value in obligation.params.items()})


def _duty(obligation: Obligation, counts: str) -> Duty:
    kind = _KINDS.get(obligation.type)
    if kind is None:
        raise Unmeetable(f"The obligation {obligation.type[:60]!r} is not one that this app knows.")
    # The official SDK calls the allowlist "fields".
    params = {"allowlist": obligation.params.get("fields")} | obligation.params
    try:
        if any(isinstance(value, str) and _PLACEHOLDER.fullmatch(value) for value in params.values()):
            raise Unmeetable(f"The obligation {obligation.type} has a placeholder that no scope fills.")
        return msgspec.convert(params | {"type": obligation.type, "counts": counts}, kind, strict=False)
    except msgspec.ValidationError:
        raise Unmeetable(f"The obligation {obligation.type} has parameters that cannot be read.") from None
