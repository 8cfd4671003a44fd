"""Meeting obligations on whatever a Python function returns."""

import dataclasses
import os
from collections import deque
from collections.abc import Mapping, Sequence, Set, ValuesView
from typing import Any

import msgspec

from arp_desktop.policy.obligations import (
    AuditLevel,
    Confirm,
    KeepFields,
    LogDisclosure,
    Notify,
    Obligation,
    RateLimit,
    RedactFields,
    Unmeetable,
    fulfil,
)
from arp_desktop.protocol.encoding import Json

_RESULT = "result"
_LEAVE_CONTENT = RateLimit | Confirm | Notify | AuditLevel | LogDisclosure


def as_answer(value: object) -> Json | str:
    """Text or a JSON object, which anything else is put into. Raises Unmeetable."""
    try:
        plain = msgspec.json.decode(msgspec.json.encode(_as_data(value), enc_hook=_as_scalar))
    except (TypeError, ValueError, RecursionError):
        raise Unmeetable(f"The answer, a {type(value).__name__}, is neither text nor JSON.") from None
    return plain if isinstance(plain, str | dict) else {_RESULT: plain}


def _as_data(value: Any) -> Any:
    """Turns each kind of record into a dict, so that an obligation can find its fields by name."""
    if hasattr(value, "model_dump"):  # A pydantic model.
        value = value.model_dump(mode="json")
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):  # A named tuple.
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: _as_data(item) for name, item in value.items()}
    if isinstance(value, list | tuple | deque | Set | ValuesView):
        return [_as_data(item) for item in value]
    return value


def _as_scalar(value: object) -> object:
    """msgspec takes no path, and no subclass of a text or a number."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return value.real
    raise TypeError


def fulfilled(value: object, obligations: Sequence[Obligation], recipient: str) -> Any:
    """`value` itself where no obligation touches it. Raises Unmeetable."""
    if all(isinstance(each, _LEAVE_CONTENT) for each in obligations):
        return value
    answer = as_answer(value)
    met = fulfil(answer, obligations, recipient)
    if isinstance(answer, str):
        return met
    data = msgspec.json.decode(met)
    return data[_RESULT] if not isinstance(value, Mapping) and data.keys() == {_RESULT} else data


def result_obligations(
    on_call: Sequence[Obligation], on_answer: Sequence[Obligation]
) -> tuple[Obligation, ...]:
    """What the answer will meet is left to it. But a field is known by its name only until it is retold."""
    return tuple(
        each for each in on_call if each not in on_answer or isinstance(each, RedactFields | KeepFields)
    )
