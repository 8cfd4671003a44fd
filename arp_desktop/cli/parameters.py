"""The values of `--param name=value`."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from arp_desktop.control.messages import TEXT_PARAMETERS
from arp_desktop.errors import Problem
from arp_desktop.protocol.encoding import MAX_NESTING, Json, too_deep


def read_parameters(pairs: list[str]) -> Json:
    parameters: Json = {}
    for pair in pairs:
        name, equals, typed = pair.partition("=")
        if not (name and equals):
            raise _usage(f"--param {pair} is not of the form name=value.")
        if name in parameters:
            raise _usage(f"--param {name} is given twice.", f"""Write a list as {name}='["a", "b"]'.""")
        if name in ("action", "connection_id"):
            raise _usage(f"{name} is no parameter.", "Name the action after the peer, or use --connection.")
        parameters[name] = typed if name in TEXT_PARAMETERS else _value(typed)
    if too_deep(parameters):
        raise _usage(f"A parameter nests more than {MAX_NESTING} levels deep.")
    return parameters


def _value(typed: str) -> Any:
    """Digits with a leading zero are a code, such as 02134, and stay text."""
    with suppress(ValueError, RecursionError):
        if re.fullmatch(r"-?(0|[1-9][0-9]*)", typed):
            return int(typed)
        if re.fullmatch(r"-?(0|[1-9][0-9]{0,299})\.[0-9]+", typed):
            return float(typed)
        if typed in ("true", "false", "null") or typed.startswith(("[", "{")):
            return msgspec.json.decode(typed)
    return typed


def _usage(cause: str, remedy: str = "") -> Problem:
    return Problem(cause, remedy, code="usage")
