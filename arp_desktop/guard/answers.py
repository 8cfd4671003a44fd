"""Meeting obligations on whatever a Python function returns."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from arp_desktop.policy import obligations as duty
from arp_desktop.policy.egress import fulfil
from arp_desktop.policy.obligations import Duty, Unmeetable
from arp_desktop.protocol.encoding import Json

_RESULT = "result"
_LEAVE_CONTENT = duty.RateLimit | duty.Confirm | duty.Notify | duty.AuditLevel | duty.LogDisclosure


def as_answer(value: object) -> Json | str:
    """Text or a JSON object, which anything else is put into. Raises Unmeetable."""
    try:
        plain = msgspec.json.decode(msgspec.json.encode(dict(value) if isinstance(value, Mapping) else value))
    except (TypeError, ValueError, RecursionError):
        raise Unmeetable(f"The answer, a {type(value).__name__}, is neither text nor JSON.") from None
    return plain if isinstance(plain, str | dict) else {_RESULT: plain}


def fulfilled(value: object, duties: Sequence[Duty], recipient: str) -> Any:
    """`value` itself where no obligation touches it. Raises Unmeetable."""
    if all(isinstance(each, _LEAVE_CONTENT) for each in duties):
        return value
    answer = as_answer(value)
    met = fulfil(answer, duties, recipient)
    if isinstance(answer, str):
        return met
    data = msgspec.json.decode(met)
    return data[_RESULT] if not isinstance(value, Mapping) and data.keys() == {_RESULT} else data


def result_duties(on_call: Sequence[Duty], on_answer: Sequence[Duty]) -> tuple[Duty, ...]:
    """What the answer will meet is left to it. But a field is known by its name only until it is retold."""
    return tuple(
        each
        for each in on_call
        if each not in on_answer or isinstance(each, duty.RedactFields | duty.KeepFields)
    )
